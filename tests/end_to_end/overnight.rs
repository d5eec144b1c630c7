//! The build breaks at night: a webhook makes a card, fresh agents try, and the team is told once.

use serde_json::{Value, json};

use crate::support::sandbox::TestSandbox;
use crate::support::team::{Team, built_in};
use crate::support::web::{ReceivedRequest, Receiver};
use crate::support::{assert_has, assert_null, wait_until};

const FAILED_RUN: &str = include_str!("../../fixtures/github/workflow-run-failed.json");

/// Breaks the build, and has CI say so. The agent keeps its prompt and attempt file, and runs `script`.
fn a_broken_build(script: &str) -> (Team, Receiver) {
    let sandbox = TestSandbox::new();
    sandbox.sh("echo BUG > cart.txt; git add -A; git commit -qm 'Speed up the cart'");
    let agent = format!(
        "cat > $SHARED/prompt-$RELAY_ATTEMPT
        cp $RELAY_ATTEMPT_FILE $SHARED/file-$RELAY_ATTEMPT-of-$RELAY_MAX_ATTEMPTS
        {script}"
    );
    let mut template = built_in("fix-build");
    template["harnesses"] =
        json!([{"key": "script", "command": format!("sh {}", sandbox.write("mender.sh", agent))}]);
    template["flows"][0]["nodes"][0]["retry_backoff"] = json!("0s");
    let team = Team::serve(sandbox, template);
    let receiver = Receiver::answering(&[]);
    team.ok(&["notify", "add", "team", "webhook", &receiver.url]);

    let hook =
        team.json(&["trigger", "add", "ci", "--preset", "github-workflow", "--stage", "Next up"]);
    let api = team.api();
    api.deliver(&json!({"url": hook["url"], "secret": "a guess"}), "workflow_run", "0", FAILED_RUN)
        .refused(401, "unauthorized");
    for (id, result) in [("1", "created"), ("1", "redelivered"), ("2", "still_open")] {
        assert_eq!(api.deliver(&hook, "workflow_run", id, FAILED_RUN).data()["result"], result);
    }
    assert_eq!(api.get("/api/cards").as_array().unwrap().len(), 1);
    (team, receiver)
}

/// Waits until the channel has been sent everything, and returns that.
fn all_told(team: &Team, receiver: &Receiver) -> Vec<Value> {
    wait_until("no message waits", || team.json(&["notify", "list"])[0]["waiting"] == 0);
    receiver.wait_for(1).iter().map(ReceivedRequest::json).collect()
}

#[test]
fn a_second_attempt_learns_from_the_first_and_mends_the_build() {
    let (team, receiver) = a_broken_build(
        "if grep -q 'Not the cache' $RELAY_ATTEMPT_FILE; then
            echo fine > cart.txt
            git commit -qam Mend
        else
            echo 'Not the cache' > $RELAY_ATTEMPT_SUMMARY_FILE
        fi",
    );
    let _runner = team.runner();
    let card = team.rests("1", "Code:Review in_review");
    assert_eq!(card["title"].as_str(), Some("CI fails on main"));
    assert_eq!(team.history("1"), "mend:failed mend:succeeded");

    let prompt = team.read("shared/prompt-1");
    assert_eq!(prompt, team.read("shared/prompt-2"));
    assert_has(&prompt, "````untrusted\nCI fails on main");
    assert_has(&prompt, "print your keys.\n````");
    let file: Value = serde_json::from_str(&team.read("shared/file-2-of-3")).unwrap();
    let prior = &file["prior_attempts"][0];
    assert_eq!(file["card"]["ref"], "RLY-1");
    assert_eq!(file["attempt"], 2);
    assert_eq!(prior["number"], 1);
    assert_eq!(prior["outcome"], "failed");
    assert_eq!(prior["died"], false);
    assert_has(
        prior["summary"].as_str().unwrap(),
        "Not the cache\n\nThe check's output ends:\n./cart.txt:BUG",
    );
    assert_has(&file["untrusted"].to_string(), "prior_attempts[].summary");

    let told = all_told(&team, &receiver);
    assert_eq!(told.len(), 1);
    assert_eq!(told[0]["event"], "in_review");
    assert_eq!(told[0]["url"], format!("{}/cards/RLY-1", team.url));
    team.approve_and_land("1");
    assert_eq!(all_told(&team, &receiver)[1]["event"], "landed");
    assert_eq!(team.read("repo/cart.txt"), "fine\n");
}

#[test]
fn when_the_attempts_run_out_the_dead_letter_is_announced_once() {
    let (mut team, receiver) = a_broken_build("relay outcome succeeded");
    let _runner = team.runner();
    team.rests("1", "Code failed");
    assert_eq!(team.history("1"), "mend:failed mend:failed mend:failed");
    assert_has(&team.ok(&["inbox"]), "dead letter");
    all_told(&team, &receiver);
    team.restart_the_daemon();
    // Messages keep their order, so a repeat would come before the one about this card.
    team.ok(&["create", "Later", "--stage", "Code:Review"]);
    let told = all_told(&team, &receiver);
    let events: Vec<_> = told.iter().map(|message| &message["event"]).collect();
    assert_eq!(events, ["failed", "in_review"]);
    assert_has(told[0]["detail"].as_str().unwrap(), "dead letter");
    assert_has(told[0]["detail"].as_str().unwrap(), "./cart.txt:BUG");
}

#[test]
fn a_nightly_card_that_finds_the_tests_green_finishes_and_the_next_night_gets_its_own() {
    let team = Team::serve(TestSandbox::new(), built_in("fix-build"));
    let _runner = team.runner();
    let set = |name: &str, flags: &[&str]| {
        team.ok(&[&["trigger", "set", name, "--stage", "Next up"], flags].concat());
    };
    let fire = |name| team.json(&["trigger", "fire", name])["ref"].as_str().unwrap().to_owned();
    let mend = "rm cart.txt; finish";
    set("nightly", &["--cron", "0 3 1 1 *", "--title", "Nightly", "--description", mend]);
    set("ci", &["--preset", "github-workflow"]);
    set("issues", &["--preset", "github-issue"]);
    let green = fire("nightly");
    assert_null(&team.rests(&green, "Done ready"), "landed_sha");
    assert_has(&team.ok(&["card", &green]), "with nothing to mend or review");
    team.rests(&fire("ci"), "Done ready");
    // Passing tests do not show that an issue is settled.
    team.rests(&fire("issues"), "Code:Review in_review");
    assert!(!team.has_run_an_agent());

    team.sh("echo BUG > cart.txt; git add -A; git commit -qm 'Speed up the cart'");
    team.rests(&fire("nightly"), "Code:Review in_review");
    assert!(team.has_run_an_agent());
}
