//! Webhooks, as their senders see them.

use serde_json::json;

use crate::support::team::Team;
use crate::support::{assert_has, wait_until};

const LABELED: &str = include_str!("../../fixtures/github/issue-labeled.json");
const FAILED_RUN: &str = include_str!("../../fixtures/github/workflow-run-failed.json");

#[test]
fn each_labelled_issue_makes_one_card_in_the_first_stage() {
    let team = Team::simple();
    let hook = team.json(&["trigger", "add", "issues", "--preset", "github-issue"]);
    let api = team.api();
    let as_a_form = form_urlencoded::Serializer::new(String::new())
        .append_pair("payload", &LABELED.replace("issues/7", "issues/8"))
        .finish();
    let deliveries = [
        ("ping", r#"{"zen": "Keep it simple."}"#, "filtered"),
        ("pull_request", LABELED, "filtered"),
        ("issues", &LABELED.replace("\"relay\"", "\"question\""), "filtered"),
        ("issues", LABELED, "created"),
        ("issues", LABELED, "still_open"),
        ("issues", &as_a_form, "created"),
    ];
    for (id, (event, body, result)) in deliveries.into_iter().enumerate() {
        assert_eq!(
            api.deliver(&hook, event, &id.to_string(), body).data()["result"],
            result,
            "{id}"
        );
    }
    let card = api.get("/api/cards/1");
    assert_eq!(
        [&card["title"], &card["stage"], &card["description"]],
        ["The cart is empty", "Backlog", "From https://github.example/shop/shop/issues/7"]
    );

    team.ok(&["archive", "1"]);
    assert_eq!(api.deliver(&hook, "issues", "3", LABELED).data()["result"], "redelivered");
    let labelled_again = api.deliver(&hook, "issues", "9", LABELED).data();
    assert_eq!([&labelled_again["result"], &labelled_again["ref"]], ["restored", "RLY-1"]);
    api.deliver(&hook, "issues", "10", "not JSON").refused(400, "bad_request");
    api.post("/api/hooks/issues", json!({})).refused(401, "unauthorized");
    assert!(!team.ok(&["trigger", "list", "--json"]).contains(hook["secret"].as_str().unwrap()));
    team.ok(&["trigger", "rm", "issues"]);
    api.deliver(&hook, "issues", "11", LABELED).refused(404, "not_found");
}

#[test]
fn only_a_failure_on_the_base_itself_is_a_broken_build() {
    let team = Team::simple();
    let hook = team.json(&["trigger", "add", "ci", "--preset", "github-workflow"]);
    for (field, other) in [
        ("failure", "success"),
        ("failure", "skipped"),
        ("failure", "action_required"),
        ("push", "dynamic"),
        ("push", "workflow_run"),
        ("push", "pull_request_review"),
        ("\"main\"", "\"rly-1-fix\""),
        ("push", "pull_request"),
        ("\"completed\"", "\"requested\""),
    ] {
        let body = FAILED_RUN.replace(field, other);
        let firing = team.api().deliver(&hook, "workflow_run", other, &body).data();
        assert_eq!(firing["result"], "filtered", "{other}");
    }
    team.ok(&["trigger", "set", "ci", "--preset", "github-workflow", "--branch", "release"]);
    let body = FAILED_RUN.replace("\"main\"", "\"release\"").replace("failure", "timed_out");
    assert_eq!(team.api().deliver(&hook, "workflow_run", "1", &body).data()["result"], "created");
    team.ok(&["trigger", "fire", "ci"]);
    assert_eq!(team.ok(&["title", "2"]), "ci, fired by hand");

    // A job's timeout ends its run as cancelled.
    for (field, other) in
        [("timed_out", "cancelled"), ("push", "schedule"), ("push", "workflow_dispatch")]
    {
        let firing = team.api().deliver(&hook, "workflow_run", other, &body.replace(field, other));
        assert_eq!(firing.data()["result"], "still_open", "{other}");
    }
}

#[test]
fn a_trigger_of_ones_own_fills_its_text_once_and_can_be_fired_by_hand() {
    let team = Team::simple();
    let condition = r#".status == "firing""#;
    let title = "{.alerts[].name}: {.count}";
    team.ok(&["trigger", "add", "alerts", "--when", condition, "--title", title]);
    let fire = |body: &str| team.ok(&["trigger", "fire", "alerts", "--body", body]);
    assert_has(&fire("{status: 'resolved'}"), "did not match");
    assert_eq!(
        fire("{status: 'firing', count: 2, alerts: [{name: 'Disk'}, {name: '{.status}'}]}"),
        "Created RLY-1."
    );
    assert_eq!(team.ok(&["title", "1"]), "Disk, {.status}: 2");
    fire(&json!({"status": "firing", "count": "long ".repeat(999)}).to_string());
    assert_eq!(team.ok(&["title", "2"]).chars().count(), 1000);
}

#[test]
fn the_daemon_fires_a_schedule_by_itself() {
    let team = Team::simple();
    team.ok(&["trigger", "add", "tick", "--cron", "* * * * * *", "--title", "Tick"]);
    wait_until("it has fired twice", || {
        team.api().get("/api/triggers")[0]["last_firing"]["result"] == "still_open"
    });
    assert_eq!(team.api().get("/api/cards").as_array().unwrap().len(), 1);
}
