//! What the log and the budget have of an agent that is stopped before it ends.

use serde_json::{Value, json};

use super::AGENT;
use super::harnesses::with_sessions;
use super::real_agents::studio;
use crate::support::{assert_has, eventually, wait_until};

/// The stub counts this many for each answer.
const TOKENS_AN_ANSWER: u64 = 1050;

/// The agent makes a call that fails and starts a sub-agent. It is then steered, and then cancelled.
/// `answers` is how many of the model's answers each of the two attempts must be charged with.
fn check(cli: &str, failing_call: Value, sub_agent: &[Value], answers: [u64; 2]) {
    let wait = |mark: &str| json!(format!("relay comment RLY-1 {mark}; while :; do sleep 1; done"));
    let mut steps = vec![json!("echo 42 apples"), failing_call];
    steps.extend_from_slice(sub_agent);
    steps.push(wait("First"));
    let finish = json!({"tool": "complete_task", "input": {"result": {"response": "Looked."}}});
    let rules = json!([
        {"match": "Hurry", "shell": ["true", wait("Second")]},
        {"match": "Anything", "shell": steps},
        {"match": "", "shell": if cli == "gemini" { vec![finish] } else { Vec::new() }},
    ]);
    let studio = studio(cli, rules);
    let sandbox = &studio.sandbox;
    let card = sandbox.card("Anything", "");
    let wait_for = |mark: &str| {
        wait_until(mark, || sandbox.ok(&["card", &card]).contains(mark));
    };
    wait_for("First");
    sandbox.ok(&["steer", &card, "Hurry"]);
    wait_for("Second");
    sandbox.ok(&["cancel", &card]);

    let tokens = eventually("both attempts have their tokens", || {
        let attempts = sandbox.attempts(&card);
        Some([attempts[0]["tokens"].as_u64()?, attempts[1]["tokens"].as_u64()?])
    });
    let log = sandbox.ok(&["logs", &card]);
    assert_eq!(tokens, answers.map(|count| count * TOKENS_AN_ANSWER), "{log}");
    assert_has(&sandbox.ok(&["budget"]), &(tokens[0] + tokens[1]).to_string());
    assert_has(&log, "← Done.\n    42 apples\n");
    assert_has(&log, "! The call failed, or was refused.");
}

#[test]
fn claude_code_is_charged_for_sub_agents_and_stopped_attempts() {
    let refused = json!({"tool": "Write", "input": {"file_path": "/proc/a", "content": ""}});
    let input = json!({"description": "Look", "prompt": "Look", "run_in_background": false});
    check("claude", refused, &[json!({"tool": "Agent", "input": input})], [5, 2]);
}

#[test]
fn codex_is_charged_for_sub_agents_and_stopped_attempts() {
    let patch = "*** Begin Patch\n*** Add File: /proc/a\n+a\n*** End Patch";
    let failing = json!({"tool": "exec", "input": format!("await tools.apply_patch({patch:?})")});
    let input = json!({"message": "Look", "task_name": "look", "fork_turns": "none"});
    let sub_agent = [
        json!({"tool": "collaboration.spawn_agent", "input": input}),
        json!(
            "until [ $(grep -l token_usage_record $CODEX_HOME/sessions/*/*/*/* | wc -l) = 2 ]
            do sleep 0.1; done"
        ),
    ];
    check("codex", failing, &sub_agent, [6, 2]);
}

#[test]
fn gemini_cli_is_charged_for_sub_agents_and_stopped_attempts() {
    let refused = json!({"tool": "read_file", "input": {"file_path": "/etc/hosts"}});
    let input = json!({"agent_name": "generalist", "prompt": "Look"});
    check("gemini", refused, &[json!({"tool": "invoke_agent", "input": input})], [5, 2]);
}

/// It records an answer only once that answer's tool calls have ended, so the last one is missing.
#[test]
fn opencode_is_charged_for_sub_agents_and_stopped_attempts() {
    let failing = json!({"tool": "read", "input": {"filePath": "/missing"}});
    let input = json!({"description": "Look", "prompt": "Look", "subagent_type": "general"});
    check("opencode", failing, &[json!({"tool": "task", "input": input})], [4, 1]);
}

#[test]
fn a_stopped_talk_turn_counts_against_the_days_budget() {
    let tokens = json!({"when": ".used != null", "sum": [".used"]});
    let mut harness = json!({"stream": {"tokens": tokens}});
    harness["talk_command"] =
        json!(r#"sh -c 'echo "{\"used\": 4321}"; touch $SHARED/talks; sleep 600'"#);
    let team = with_sessions(AGENT, harness);
    let _runner = team.runner();
    let card = team.ok(&["create", "Ask", "--field", "ref"]);
    wait_until("the runner has called in", || team.ok(&["runners"]).contains("cli"));
    let _talk = team.spawn(&["talk", &card, "Why?"]);
    team.wait_for_file("shared/talks");
    team.ok(&["talk", &card, "--stop"]);
    wait_until("its tokens count", || team.ok(&["budget"]).contains("4321"));
}

#[test]
fn an_agent_that_goes_on_after_it_has_handed_over_is_stopped_and_that_stands() {
    let team = with_sessions(AGENT, json!({"finish_within_s": 1}));
    let _runner = team.runner();
    for (hand_over, history) in [
        ("relay outcome succeeded", "a:succeeded"),
        ("relay needs-input $RELAY_REF Well?", "a:needs_input"),
    ] {
        let card =
            team.card("Chatter", &format!("{hand_over}; while :; do say More; sleep 0.1; done"));
        wait_until("it has ended", || team.history(&card) == history);
        assert_has(&team.ok(&["logs", &card]), "went on after its outcome or question");
    }
}
