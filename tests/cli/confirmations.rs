//! A change that stops other work asks a person first, and warns a program.

use serde_json::json;

use crate::support::assert_has;
use crate::support::sandbox::{CommandOutput, RELAY};
use crate::support::team::Team;

const SHIP_STOPS: &str = "The flow ship will stop. Ship is the last column.";

/// Runs the command at a terminal, where the person types `answer`.
fn at_a_terminal(team: &Team, arguments: &str, answer: &str) -> CommandOutput {
    let line = format!("'{RELAY}' {arguments}");
    CommandOutput::of(team.command("script", &["-qec", &line, "/dev/null"]), answer)
}

#[test]
fn a_person_is_asked_and_a_program_is_warned() {
    let team = Team::simple();
    team.add_tool("script");
    let last_stage =
        || team.json(&["stage", "list"]).as_array().unwrap().last().unwrap()["name"].clone();
    let put_done_back = || team.ok(&["stage", "edit", "Done", "--after", "Ship", "--json"]);

    let declined = at_a_terminal(&team, "stage edit Done --before Code", "\n");
    assert_has(&declined.stdout, SHIP_STOPS);
    assert_has(&declined.stdout, "Nothing was changed.");
    assert_eq!(declined.code, 1);
    assert_eq!(last_stage(), json!("Done"));

    for (flag, answer) in [("", "y\n"), ("--yes", "")] {
        let agreed = at_a_terminal(&team, &format!("stage edit Done --before Code {flag}"), answer);
        assert_eq!(agreed.stdout.contains("Go ahead?"), flag.is_empty(), "{}", agreed.stdout);
        assert_eq!(agreed.code, 0);
        assert_eq!(last_stage(), json!("Ship"));
        put_done_back();
    }

    let piped = team.relay(&["stage", "edit", "Done", "--before", "Code", "--field", "name"]);
    assert_has(&piped.stderr, &format!("warning: {SHIP_STOPS}"));
    assert_eq!(piped.code, 0);
    assert_eq!(piped.stdout.as_str(), "Done\n");
    assert_eq!(last_stage(), json!("Ship"));
    put_done_back();

    team.api().patch("/api/stages/Done", json!({"before": "Code"})).data();
    assert_eq!(last_stage(), "Ship", "a request that does not ask is carried out");
}

#[test]
fn each_verb_that_can_stop_work_warns_first() {
    let team = Team::simple();
    let warns = |arguments: &[&str], words: &str| {
        let ran = team.relay(arguments);
        assert_eq!(ran.code, 0, "{arguments:?}: {}", ran.stderr);
        assert_has(&ran.stderr, words);
    };
    team.ok(&["create", "Blocker"]);
    team.ok(&["create", "Dependant", "--depends-on", "1"]);
    warns(&["move", "1", "Done"], "RLY-2 will no longer wait for RLY-1");

    team.ok(&["agent", "set", "Quick", "--harness", "script"]);
    let mut code = team.json(&["flow", "code"]);
    code["nodes"][0]["llm"] = json!("Quick");
    team.ok(&["flow-push", "code", &team.write("code.json", code.to_string())]);
    warns(&["agent", "rm", "Quick"], "It needs the agent Quick.");
    warns(&["settings", "verify_command", ""], "It needs a test command.");

    let source = "The flow code will take its cards from Plan:Done";
    assert_has(&team.ok(&["template", "apply", "planned", "--dry-run"]), source);
    warns(&["template", "apply", "planned"], source);
    warns(&["flow", "spec", "--disable"], "The flow spec will stop.");
    warns(&["flow", "plan", "--delete"], "The flow plan will be removed.");
}
