//! The runner's side of the API, spoken by hand.

use serde_json::{Value, json};

use super::{check_in, claim_a_job, job_path};
use crate::support::team::Team;
use crate::support::{assert_has, eventually, flow, wait_until};

fn two_steps() -> Team {
    Team::with_flow(flow("a: {}, b: {}", "start>a a.succeeded>b b.succeeded>done"))
}

fn with(mut body: Value, more: Value) -> Value {
    body.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    body
}

#[test]
fn an_outcome_needs_its_lease_token_and_counts_once() {
    let team = two_steps();
    let api = team.api();
    let job = claim_a_job(&team.api());
    let report = |token: &Value, outcome| {
        api.post(&job_path(&job, "outcome"), json!({"lease_token": token, "outcome": outcome}))
    };
    api.post(&job_path(&job, "outcome"), json!({"outcome": "succeeded"})).refused(409, "conflict");
    report(&job["job_token"], "succeeded").refused(409, "conflict");
    report(&job["lease_token"], "great").refused(422, "unknown_outcome");
    report(&job["lease_token"], "lost").refused(422, "unknown_outcome");
    for outcome in ["succeeded", "failed"] {
        let reply = report(&job["lease_token"], outcome).data();
        assert_eq!(reply["status"], "ok");
        assert_eq!(reply["run_state"], "running");
    }
    assert_eq!(team.history("1"), "a:succeeded b:none");
}

#[test]
fn a_waiting_heartbeat_hears_of_a_cancel_and_the_result_is_refused() {
    let team = two_steps();
    let api = team.api();
    let job = claim_a_job(&team.api());
    let beat = with(check_in("by-hand"), json!({"running": [job["id"]], "harnesses": ["seen"]}));
    let waiting =
        std::thread::spawn(move || api.post("/api/node-jobs/heartbeat?wait=25", beat).data());
    eventually("the heartbeat has arrived", || {
        team.api().get("/api/runners")[0]["harnesses"].get(0).cloned()
    });
    team.ok(&["cancel", "1"]);
    assert_eq!(waiting.join().unwrap()["revoked"], json!([job["id"]]));
    let late = json!({"lease_token": job["lease_token"], "outcome": "succeeded"});
    team.api().post(&job_path(&job, "outcome"), late).refused(409, "conflict");
}

#[test]
fn the_reaper_ends_a_lease_that_nobody_renews() {
    let team = two_steps();
    team.ok(&["settings", "lease_exclusive_s", "1"]);
    claim_a_job(&team.api());
    wait_until("the run is parked", || {
        team.json(&["runs", "1"])[0]["parked_reason"] == "runner_gone"
    });
}

#[test]
fn log_batches_are_safe_to_send_twice() {
    let team = two_steps();
    let api = team.api();
    let job = claim_a_job(&team.api());
    let send = |offset, text| {
        api.post(
            &job_path(&job, "logs"),
            json!({"lease_token": job["lease_token"], "offset": offset, "text": text}),
        )
    };
    for (offset, text) in [(0, "é\n"), (3, "two\n"), (0, "é\n"), (3, "two\nthree\n")] {
        send(offset, text).data();
    }
    send(99, "a gap").refused(422, "invalid");
    assert_eq!(api.get("/api/cards/1/logs")[0]["text"], "é\ntwo\nthree\n");
    let from_inside_a_character = &api.get("/api/cards/1/logs?execution=1&offset=1")[0];
    assert_eq!(from_inside_a_character["offset"], 2);
    assert_eq!(from_inside_a_character["text"], "\ntwo\nthree\n");
}

#[test]
fn an_outdated_runner_is_listed_but_given_nothing() {
    let team = two_steps();
    super::new_card(&team.api(), "Next up");
    let old = json!({"runner": {"name": "old"}, "capacity": {"exclusive": 1}});
    team.api().post("/api/node-jobs/claim", old.clone()).refused(409, "runner_outdated");
    assert_eq!(team.api().post("/api/node-jobs/heartbeat", old).data()["runner_outdated"], true);
    assert_eq!(team.json(&["runners"])[0]["outdated"], true);
    assert_eq!(team.json(&["why", "1"])["verdict"], "runner_outdated");
}

#[test]
fn a_runner_of_the_first_release_is_given_no_harness_and_told_to_update() {
    let team = two_steps();
    super::new_card(&team.api(), "Next up");
    let call = |release: &str, method, path: &str| {
        let agent = format!("relay/{release}");
        let body = if method == "GET" { String::new() } else { check_in("old").to_string() };
        team.api().call_with(method, path, &[("User-Agent", &agent)], body)
    };
    let list = call("0.1.0", "GET", "/api/harnesses").data();
    assert_eq!(list["harnesses"], json!([]));
    let news = call("0.1.0", "POST", "/api/node-jobs/heartbeat").data();
    assert_eq!(news["runner_outdated"], true);
    assert_eq!(news["harnesses_digest"], list["digest"], "or it would ask again and again");
    call("0.1.0", "POST", "/api/node-jobs/claim").refused(409, "runner_outdated");
    assert_eq!(team.json(&["runners"])[0]["outdated"], true);
    assert_eq!(team.json(&["why", "1"])["verdict"], "runner_outdated");

    let last_heartbeat = with(check_in("old"), json!({"leaving": true})).to_string();
    let headers = [("User-Agent", "relay/0.1.0")];
    team.api().call_with("POST", "/api/node-jobs/heartbeat", &headers, last_heartbeat).data();
    assert_has(&team.ok(&["why", "1"]), "old is too old for this board");
    assert_has(&team.ok(&["runners"]), "outdated");

    assert_ne!(call("0.2.0", "GET", "/api/harnesses").data()["harnesses"], json!([]));
    assert_eq!(call("0.2.0", "POST", "/api/node-jobs/claim").data()["ref"], "RLY-1");
}

#[test]
fn a_person_is_still_told_of_a_typo_in_a_harness() {
    let team = two_steps();
    let harness = json!({"key": "mine", "command": "cli", "finds": {"skils": []}});
    let reply = team.api().call("PUT", "/api/harnesses/mine", &harness);
    assert_eq!(reply.status, 422);
    assert_has(&reply.body.to_string(), "skils");
    let file = team.write("harness.json", harness.to_string());
    assert_has(&team.fails(&["harness", "set", &file]), "skils");
}

#[test]
fn a_second_live_runner_under_one_name_is_refused() {
    let team = two_steps();
    let claim = |id| {
        let mut body = check_in("twin");
        body["runner"]["id"] = json!(id);
        team.api().post("/api/node-jobs/claim?wait=0", body)
    };
    assert_eq!(claim("one").status, 204);
    claim("two").refused(409, "runner_name_taken");
}

#[test]
fn a_copy_of_a_runners_clone_is_refused_until_that_runner_has_left() {
    let team = two_steps();
    let call = |verb: &str, name, more| {
        let mut body = with(check_in(name), more);
        body["runner"]["id"] = json!("copied");
        team.api().post(&format!("/api/node-jobs/{verb}?wait=0"), body)
    };
    assert_eq!(call("claim", "first", json!({})).status, 204);
    assert_has(&call("claim", "copy", json!({})).refused(409, "runner_name_taken"), "git clone");
    call("heartbeat", "first", json!({"leaving": true})).data();
    assert_eq!(call("claim", "renamed", json!({})).status, 204);
}

#[test]
fn a_lost_reply_is_made_good_for_a_runner_that_does_not_number_its_claims() {
    let team = two_steps();
    let lost = claim_a_job(&team.api());
    let claim = || {
        team.api().post("/api/node-jobs/claim", with(check_in("by-hand"), json!({"running": []})))
    };
    let again = std::iter::repeat_with(claim).take(2).find(|reply| reply.status == 200).unwrap();
    assert_eq!(again.data()["id"], lost["id"]);
}

#[test]
fn a_cancelled_attempts_spend_needs_its_lease_token_and_counts_once() {
    let team = two_steps();
    let job = claim_a_job(&team.api());
    team.ok(&["cancel", "1"]);
    let tell = |token: &Value| {
        let notice = json!({"lease_token": token, "tokens": 70, "session_spend": {"tokens": 70}});
        team.api().post(&job_path(&job, "spend"), notice)
    };
    tell(&job["job_token"]).refused(409, "conflict");
    tell(&job["lease_token"]).data();
    tell(&job["lease_token"]).data();
    assert_eq!(team.attempts("1")[0]["tokens"], 70);
}
