//! The Runners page and `relay runners` say what keeps a runner from working.

use serde_json::{Value, json};

use super::{check_in, claim_a_job, job_path, new_card};
use crate::support::team::Team;
use crate::support::{assert_has, flow, loose_json, words_of};

fn heartbeat(team: &Team, name: &str, facts: &str) {
    let mut body = check_in(name);
    for (field, value) in loose_json(facts).as_object().unwrap() {
        body[field] = value.clone();
    }
    team.api().post("/api/node-jobs/heartbeat", body).data();
}

/// The words of the page, and of the command.
fn both(team: &Team) -> [String; 2] {
    let command = team.ok(&["runners"]).replace('`', "");
    [words_of(team.api().get("/runners").as_str().unwrap()), words_of(&command)]
}

#[test]
fn only_a_runner_that_can_work_is_called_connected() {
    let team = Team::with_flow(flow(
        "a: {type: 'agent', llm: 'Claude'}, b: {type: 'agent', llm: 'Codex'}",
        "start>a a.succeeded>b b.succeeded>done",
    ));
    let cases = [
        ("{harnesses: ['claude-code', 'codex']}", "connected"),
        ("{base_trials: {'1': {status: 'green', detail: '`make` passes.'}}}", "connected"),
        ("{harnesses: []}", "cannot start an agent The flows use claude-code, which is not"),
        (
            "{harnesses: ['opencode']}",
            "cannot start an agent The flows use claude-code, which is not",
        ),
        (
            "{harnesses: ['claude-code', {key: 'codex', installed: true, signed_in: false}]}",
            "cannot start some agents The flows use codex, which is signed out there.",
        ),
        (
            "{base_trials: {'1': {status: 'red', detail: 'The tests fail.', fix: 'Use `relay retry`.'}}}",
            "the base is red The tests fail.",
        ),
        (
            "{base_trials: {'1': {status: 'cannot_run', detail: 'bun is missing.', fix: 'Run `npm i`.'}}}",
            "cannot run the tests No job starts. bun is missing.",
        ),
        (
            "{sandbox: {status: 'broken', problem: '`unshare` fails.'}, harnesses: []}",
            "sandbox broken The sandbox does not work, so no job starts. unshare fails.",
        ),
        ("{free: {disk_mb: 1}}", "short of disk or memory No job starts. It is short of disk"),
        ("{capacity: {}}", "takes no job It offers no slot."),
        ("{leaving: true}", "stopped, last seen"),
    ];
    for (index, (facts, _)) in cases.iter().enumerate() {
        heartbeat(&team, &format!("runner-{index:02}"), facts);
    }
    for shown in both(&team) {
        for (index, (_, expected)) in cases.iter().enumerate() {
            assert_has(&shown, &format!("runner-{index:02} {expected}"));
        }
        assert!(!shown.contains('`'), "{shown}");
    }
    assert_eq!(team.api().get("/runners").as_str().unwrap().matches("pill good").count(), 2);
    assert_eq!(team.json(&["runners"])[2]["state"], "no_agent_cli");

    // With no flow that needs one, a runner lacks nothing for having no agent CLI.
    team.ok(&["flow", "work", "--disable"]);
    assert_eq!(team.json(&["runners"])[2]["state"], "connected");
}

#[test]
fn a_release_is_only_asked_for_until_the_runner_has_done_it() {
    const HELD: &str = "held: [{ref: 'RLY-1', state: 'retained'}]";
    let team = Team::with_flow(flow("a: {}", "start>a a.succeeded>done"));
    let api = team.api();
    let job = claim_a_job(&api);
    let report = json!({"lease_token": job["lease_token"], "outcome": "failed"});
    api.post(&job_path(&job, "outcome"), report).data();
    heartbeat(&team, "by-hand", &format!("{{{HELD}, leaving: true}}"));
    assert_has(&both(&team)[0], "RLY-1 retained Release");

    let waits = "It is not connected, so the tree stays until it is back.";
    assert_has(&team.ok(&["release-worktree", "1"]), waits);
    assert_has(&team.ok(&["card", "1"]), waits);
    for shown in both(&team) {
        assert_has(&shown, "RLY-1 to be released when the runner is back");
    }
    heartbeat(&team, "by-hand", &format!("{{{HELD}}}"));
    for shown in both(&team) {
        assert_has(&shown, "RLY-1 being released");
    }
    heartbeat(&team, "by-hand", "{}");
    assert_eq!(team.json(&["runners"])[0]["releasing"], Value::Array(Vec::new()));

    let never_ran = new_card(&api, "Backlog");
    assert_has(&team.ok(&["release-worktree", &never_ran]), "No runner has a worktree");
}
