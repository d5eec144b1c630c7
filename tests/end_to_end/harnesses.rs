//! What a harness's rules make of its CLI's limits, sign-in, sub-agents and sessions.

use serde_json::{Value, json};

use super::{AGENT, one_node};
use crate::support::sandbox::TestSandbox;
use crate::support::team::Team;
use crate::support::{assert_has, template_with, wait_until};

/// Makes a board whose scripted agent has sessions, and more fields in its harness.
///
/// In a card's script, `$1` is the session that it resumes, and `say` is the agent's reply.
pub fn with_sessions(node: &str, more: Value) -> Team {
    let sandbox = TestSandbox::new();
    let script = r#"
        session=${1:-s$$}
        echo "{\"id\": \"$session\"}"
        say() { echo "{\"said\": \"$*\"}"; }
        . $SHARED/agent.sh"#;
    let command = format!("sh {}", sandbox.write("cli.sh", script));
    let mut template = template_with(one_node(node));
    template["harnesses"] = json!([{
        "key": "cli",
        "command": command,
        "resume_command": format!("{command} {{session}}"),
        "session_id_path": ".id",
        "stream": {
            "text": [{"when": ".said != null", "path": ".said"}],
            "errors": [{
                "when": ".limit != null", "message": ".limit",
                "refusal": "usage", "retry_after": ".wait",
            }],
        },
    }]);
    template["harnesses"][0].as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    Team::serve(sandbox, template)
}

#[test]
fn a_usage_limit_spends_no_try_and_work_resumes_at_the_reset() {
    let team = with_sessions(AGENT, json!({}));
    let _runner = team.runner();
    let script = r#"
        if [ -z "$1" ]; then
            echo '{"limit": "Used up", "wait": 1}'
            exit 1
        fi
        relay outcome succeeded"#;
    let card = team.card("Limit", script);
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
            json!({"source": "command", "command": "cat $SHARED/usage", "windows": [window]}),
            format!("{reading} > $SHARED/usage"),
        ),
    ] {
        let team = with_sessions(
            AGENT,
            json!({"usage": usage, "stream": null, "session_id_path": null, "resume_command": null}),
        );
        let _runner = team.runner();
        team.rests(
            &team.card("First", &format!("{script}; relay outcome succeeded")),
            "Work:Review in_review",
        );
        let next = team.card("Second", "relay outcome succeeded");
        wait_until("the card says why it waits", || {
            team.ok(&["why", &next]).contains("usage limit")
        });
        assert_has(&team.ok(&["runners"]), "cli (5h 93% used) (paused until");
        assert_eq!(team.json(&["runners"])[0]["state"], "at_a_usage_limit");
    }
}

#[test]
fn a_signed_out_cli_gets_no_job_until_it_is_signed_in() {
    let team = with_sessions(
        AGENT,
        json!({"signed_in_check": "sh -c 'test -e $SHARED/signed-in'", "sign_in": "cli login"}),
    );
    team.write("repo/.relay/runner.json", r#"{"heartbeat_interval": 1}"#);
    let mut runner = team.runner();
    runner.wait_for("cli, which is not signed in: run `cli login`");
    let card = team.card("Wait", "relay outcome succeeded");
    wait_until("the card says why it waits", || {
        team.ok(&["why", &card]).contains("cli is signed out")
    });
    team.write("shared/signed-in", "");
    wait_until("it has run", || team.history(&card) == "a:succeeded");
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
    assert!(lacks.contains("critic"), "{page}");
    assert!(lacks.contains("review"), "{page}");

    team.write("repo/.cli/agents/any.md", "---\r\nname: critic\r\n---\r\n");
    team.write("repo/.cli/skills/review/SKILL.md", "");
    wait_until("the runner is ready", || team.ok(&["flow", "work"]).contains("is ready to run it"));
}

#[test]
fn a_session_that_cannot_be_resumed_is_replaced_once() {
    let team = with_sessions(AGENT, json!({}));
    let _runner = team.runner();
    let script = r#"
        [ -z "$1" ] || exit 1
        if told ANSWER; then
            relay outcome succeeded
        else
            relay needs-input 1 Well?
        fi"#;
    let card = team.card("Lost", script);
    team.rests(&card, "Work needs_input");
    team.ok(&["answer", &card, "Yes"]);
    team.rests(&card, "Work:Review in_review");
    assert_eq!(team.history(&card), "a:needs_input a:succeeded");
    assert_eq!(team.ok(&["logs", &card]).matches("a new one begins").count(), 1);
}
