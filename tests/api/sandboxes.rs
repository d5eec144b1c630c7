//! Where people see what runners say of their sandboxes.

use relay::model::protocol::SandboxState;
use serde_json::{Value, json};

use super::check_in;
use crate::support::team::Team;
use crate::support::{assert_has, assert_null};

fn heartbeat(team: &Team, name: &str, sandbox: Value) {
    let mut body = check_in(name);
    body["sandbox"] = sandbox;
    team.api().post("/api/node-jobs/heartbeat", body).data();
}

fn item_with(list: &Value, field: &str, value: &str) -> Value {
    list.as_array().unwrap().iter().find(|item| item[field] == value).unwrap().clone()
}

#[test]
fn the_list_of_runners_says_what_agents_can_reach() {
    let team = Team::simple();
    heartbeat(&team, "a", json!({"status": "on", "allowed": ["write /srv"]}));
    heartbeat(&team, "b", json!({"status": "off"}));
    heartbeat(&team, "c", json!({"status": "broken", "problem": "It has no Landlock."}));
    heartbeat(&team, "d", Value::Null);

    let page = team.api().get("/runners");
    for shown in [&team.ok(&["runners"]), page.as_str().unwrap()] {
        assert_has(shown, "They are also allowed to write /srv.");
        assert_has(shown, "The sandbox is off");
        assert_has(shown, "no job starts. It has no Landlock.");
        assert_has(shown, "relay up --unconfined");
        assert_has(shown, "It has not said what its agents can reach.");
    }
    let runners = team.json(&["runners"]);
    assert_eq!(runners[2]["sandbox"]["status"], "broken");
    assert_eq!(runners[2]["connected"], true);
    assert_has(runners[1]["reach"].as_str().unwrap(), "The sandbox is off");
    assert_null(&runners[3], "sandbox");
}

#[test]
fn the_checklist_the_health_checks_and_talk_name_a_broken_sandbox() {
    const PROBLEM: &str = "The sandbox on a does not work, so no job starts there. It is old.";
    let team = Team::simple();
    let api = team.api();
    let step = || item_with(&api.get("/api/setup")["steps"], "id", "runner");
    let check = || item_with(&api.get("/api/doctor")["checks"], "check", "runners");
    let both = format!("{PROBLEM} {}", SandboxState::REMEDY);

    heartbeat(&team, "a", json!({"status": "broken", "problem": "It is old."}));
    assert_eq!(step()["status"], "failed");
    assert_eq!(step()["evidence"], both);
    assert_eq!(check()["status"], "warn");
    assert_eq!(check()["detail"], PROBLEM);
    assert_eq!(check()["fix"], SandboxState::REMEDY);
    team.ok(&["settings", "default_agent", "Claude"]);
    let card = super::new_card(&api, "Backlog");
    assert_has(&team.fails(&["talk", &card, "Why?"]), &both);

    heartbeat(&team, "a", json!({"status": "on"}));
    assert_eq!(step()["status"], "done");
    assert_eq!(check()["status"], "ok");
}
