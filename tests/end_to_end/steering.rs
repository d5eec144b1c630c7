//! Steering an agent, talking to one, and what a harness's rules make of its refusals.

use serde_json::{Value, json};

use super::one_node;
use crate::support::sandbox::Sandbox;
use crate::support::team::Team;
use crate::support::{assert_has, eventually, template_with};

/// The scripted agent as a CLI with sessions: `$1` is the one that it resumes.
fn with_sessions(node: &str, more: Value) -> Team {
    let sandbox = Sandbox::new();
    let script = "session=${1:-s$$}; echo \"{\\\"id\\\": \\\"$session\\\"}\"; say() { echo \"{\\\"said\\\": \\\"$*\\\"}\"; }; . $SANDBOX/agent.sh";
    let command = format!("sh {}", sandbox.write("cli.sh", script));
    let mut template = template_with(one_node(node));
    template["harnesses"] = json!([{
        "key": "cli", "command": command, "resume_command": format!("{command} {{session}}"), "session_id_path": ".id",
        "stream": {
            "text": [{"when": ".said != null", "path": ".said"}],
            "errors": [{"when": ".limit != null", "message": ".limit", "refusal": "usage", "retry_after": ".wait"}],
        },
    }]);
    template["harnesses"][0].as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    Team::serve(sandbox, template)
}

const AGENT: &str = "{type: 'agent', run: 'Work.'}";

#[test]
fn a_steer_restarts_the_agent_in_its_session_with_its_edits_and_leaves_a_receipt() {
    let team = with_sessions(AGENT, json!({}));
    let _runner = team.runner();
    let card = team.card("Steer", "echo $session >> $SANDBOX/sessions; if told 'Turn left'; then finish; else touch half.txt; hold first; fi");
    team.wait_for_file("first.reached");
    assert_has(&team.ok(&["steer", &card, "Turn left"]), "Stopping a, to go on with your note");
    team.rests(&card, "Work:Review in_review");
    assert_eq!(team.history(&card), "a:steered a:succeeded");
    assert_eq!(team.sh("wc -l < ../sessions; sort -u ../sessions | wc -l"), "2\n1");
    assert_has(&team.ok(&["diff", &card, "--stat"]), "half.txt");
    assert_has(&team.ok(&["card", &card]), "Given to a, in its own session. It said: Did a.");
}

#[test]
fn a_steer_stops_an_agent_that_has_asked_and_works_on_and_says_if_no_agent_got_it() {
    let team = with_sessions(AGENT, json!({}));
    let _runner = team.runner();
    let card = team.card("Ask", "if told 'Turn left'; then relay outcome succeeded; else relay needs-input RLY-1 Well?; hold first; fi");
    team.wait_for_file("first.reached");
    team.ok(&["answer", &card, "Yes"]);
    team.ok(&["steer", &card, "Turn left"]);
    team.rests(&card, "Work:Review in_review");
    assert_eq!(team.history(&card), "a:needs_input a:succeeded");
    team.ok(&["steer", &card, "Too late"]);
    assert_has(&team.ok(&["card", &card]), "Too late\n      Not given to an agent yet.");
}

#[test]
fn talk_sees_the_work_in_hand_keeps_its_session_and_can_only_read() {
    let team = with_sessions(AGENT, json!({}));
    let _runner = team.runner();
    let script = "case $node:$prompt in .talk:*Forever) hold talk;; \
                  .talk:*) say $session $(ls *.txt) $(relay comment RLY-1 Hello 2> /dev/null || echo refused);; \
                  *) touch half.txt; hold first; finish;; esac";
    let card = team.card("Talk", script);
    team.wait_for_file("first.reached");
    let reply = team.ok(&["talk", &card, "What have you done?"]);
    assert_has(&reply, " half.txt shared.txt refused");

    let mut waiting = team.spawn(&["talk", &card, "Forever"]);
    team.wait_for_file("talk.reached");
    assert_has(&team.fails(&["talk", &card, "And?"]), "has yet to reply");
    team.ok(&["talk", &card, "--stop"]);
    assert_eq!(waiting.exit_code(), Some(1));

    team.write("first.go", "");
    team.rests(&card, "Work:Review in_review");
    team.wait_until_no_tree_is_left();
    assert_eq!(team.ok(&["talk", &card, "And now?"]), reply);
    assert_has(&team.ok(&["talk", &card]), "What have you done?");
    assert_eq!(team.history(&card), "a:succeeded");
    team.wait_until_no_tree_is_left();
}

#[test]
fn a_usage_limit_spends_no_try_and_work_resumes_at_the_reset() {
    let team = with_sessions(AGENT, json!({}));
    let _runner = team.runner();
    let card = team.card("Limit", r#"if [ -z "$1" ]; then echo '{"limit": "Used up", "wait": 1}'; exit 1; fi; relay outcome succeeded"#);
    team.rests(&card, "Work:Review in_review");
    assert_eq!(team.history(&card), "a:blocked a:succeeded");
}

#[test]
fn a_harness_pauses_before_its_limit_and_the_next_card_says_why() {
    let window =
        json!({"label": "5h", "used_path": ".used", "resets_path": ".reset", "pause_at": 90});
    let reading = r#"echo '{"used": 93, "reset": 99999999999}'"#;
    for (usage, script) in [
        (json!({"source": "output", "windows": [window]}), reading.to_owned()),
        (
            json!({"source": "command", "command": "cat $SANDBOX/usage", "windows": [window]}),
            format!("{reading} > $SANDBOX/usage"),
        ),
    ] {
        let team = with_sessions(AGENT, json!({"usage": usage}));
        let _runner = team.runner();
        team.rests(
            &team.card("First", &format!("{script}; relay outcome succeeded")),
            "Work:Review in_review",
        );
        let next = team.card("Second", "relay outcome succeeded");
        eventually("the card says why it waits", || {
            team.ok(&["why", &next]).contains("usage limit").then_some(())
        });
        assert_has(&team.ok(&["runners"]), "cli (5h 93% used) (paused until");
    }
}

#[test]
fn a_signed_out_cli_gets_no_job_until_it_is_signed_in() {
    let team = with_sessions(
        AGENT,
        json!({"signed_in_check": "sh -c 'test -e $SANDBOX/signed-in'", "sign_in": "cli login"}),
    );
    team.write("repo/.relay/runner.json", r#"{"heartbeat_interval": 1}"#);
    let mut runner = team.runner();
    runner.wait_for("cli, which is not signed in: run `cli login`");
    let card = team.card("Wait", "relay outcome succeeded");
    eventually("the card says why it waits", || {
        team.ok(&["why", &card]).contains("cli is signed out").then_some(())
    });
    team.write("signed-in", "");
    eventually("it has run", || (team.history(&card) == "a:succeeded").then_some(()));
}

#[test]
fn a_missing_sub_agent_shows_in_the_preflight_and_blocks_before_the_cli_starts() {
    let team = with_sessions(
        "{type: 'agent', run: '/review it', agent: 'critic'}",
        json!({"finds": {"agents": [".cli/agents"], "skills": [".cli/skills"]}}),
    );
    team.write("repo/.relay/runner.json", r#"{"heartbeat_interval": 1}"#);
    let _runner = team.runner();
    let card = team.card("Check", "relay outcome succeeded");
    team.rests(&card, "Work needs_input");
    assert_has(&team.last_detail(&card), "has no sub-agent \"critic\"");
    let page = team.ok(&["flow", "work"]);
    let lacks = page.split_once(" lacks ").unwrap().1;
    assert!(lacks.contains("critic") && lacks.contains("review"), "{page}");

    team.write("repo/.cli/agents/any.md", "---\r\nname: critic\r\n---\r\n");
    team.write("repo/.cli/skills/review/SKILL.md", "");
    eventually("the runner is ready", || {
        team.ok(&["flow", "work"]).contains("is ready to run it").then_some(())
    });
}

#[test]
fn an_agent_that_lingers_after_its_last_event_is_stopped_and_its_outcome_stands() {
    let team = with_sessions(AGENT, json!({"stream": {"last_events": [".said != null"]}}));
    let _runner = team.runner();
    let card = team.card("Linger", "relay outcome succeeded > /dev/null; say Goodbye; hold never");
    team.rests(&card, "Work:Review in_review");
    assert_eq!(team.history(&card), "a:succeeded");
}

#[test]
fn a_session_that_cannot_be_resumed_is_replaced_once() {
    let team = with_sessions(AGENT, json!({}));
    let _runner = team.runner();
    let card = team.card("Lost", r#"[ -z "$1" ] || exit 1; if told ANSWER; then relay outcome succeeded; else relay needs-input 1 Well?; fi"#);
    team.rests(&card, "Work needs_input");
    team.ok(&["answer", &card, "Yes"]);
    team.rests(&card, "Work:Review in_review");
    assert_eq!(team.history(&card), "a:needs_input a:succeeded");
    assert_eq!(team.ok(&["logs", &card]).matches("a new one begins").count(), 1);
}
