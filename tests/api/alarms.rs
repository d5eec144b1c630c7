//! An alarm, from a runner's call to what people see.

use serde_json::json;

use super::{claim_a_job, job_path};
use crate::support::http::Reply;
use crate::support::team::Team;
use crate::support::{assert_has, flow};

const FOUND: &str = "is on main, and neither Relay nor";

fn raise(team: &Team, card: &str, git_sha: &str, base: &str) -> Reply {
    let notice = json!({"runner": {"name": "a"}, "ref": card, "git_sha": git_sha, "base": base});
    team.api().post("/api/node-jobs/alarm", notice)
}

fn with_a_card_in_review() -> Team {
    let team = Team::with_flow(flow("a: {}", "start>a a.succeeded>done"));
    let job = claim_a_job(&team.api());
    let report = json!({"lease_token": job["lease_token"], "outcome": "succeeded"});
    team.api().post(&job_path(&job, "outcome"), report).data();
    team
}

#[test]
fn an_alarm_shows_wherever_the_card_does_until_it_is_acknowledged() {
    let team = with_a_card_in_review();
    let page = |path| team.api().get(path).as_str().unwrap().to_owned();
    assert_eq!(raise(&team, "RLY-1", &"a".repeat(40), "main").data(), json!({"status": "ok"}));

    team.ok(&["move", "1", "Done"]);
    for path in ["/inbox", "/cards/1", "/cards/1/review"] {
        assert_has(&page(path), FOUND);
        assert_has(&page(path), "POST /api/cards/RLY-1/acknowledge");
    }
    assert_has(&page("/"), ">Alarm<");
    assert_eq!(team.relay(&["wait", "1"]).code, 3);

    team.ok(&["acknowledge", "1"]);
    assert_eq!(team.json(&["inbox"]), json!([]));
    assert_eq!(team.relay(&["wait", "1"]).code, 0);
    assert_has(&page("/cards/1/review"), FOUND);
}

#[test]
fn a_page_cannot_acknowledge_an_alarm_that_it_did_not_show() {
    let team = with_a_card_in_review();
    let first = "a".repeat(40);
    let second = "b".repeat(40);
    raise(&team, "RLY-1", &first, "main").data();
    let page = team.api().get("/cards/1");
    assert_has(page.as_str().unwrap(), &format!(r#"name="git_sha" value="{first}""#));

    raise(&team, "RLY-1", &second, "main").data();
    let acknowledge = |seen| team.api().post("/api/cards/1/acknowledge", json!({"git_sha": seen}));
    acknowledge(&first).refused(409, "stale_review");
    assert_eq!(acknowledge(&second).data()["has_an_alarm"], false);
}

#[test]
fn a_notice_that_makes_no_sense_is_refused() {
    let team = with_a_card_in_review();
    let commit = "a".repeat(40);
    raise(&team, "RLY-2", &commit, "main").refused(404, "not_found");
    raise(&team, "RLY-1", "abc", "main").refused(422, "invalid");
    raise(&team, "RLY-1", &commit, " ").refused(422, "invalid");
    assert_eq!(team.json(&["card", "1"])["alarms"], json!([]));
}
