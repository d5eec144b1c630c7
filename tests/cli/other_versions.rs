//! The command line against a board that is newer than it, or that is down for a moment.

use serde_json::{Value, json};

use crate::support::assert_has;
use crate::support::sandbox::TestSandbox;
use crate::support::team::Team;
use crate::support::web::Receiver;

/// A card as a real board gives it.
fn a_card() -> Value {
    Team::simple().json(&["create", "A card"])
}

fn signed_in_to(board: &Receiver) -> TestSandbox {
    let mut sandbox = TestSandbox::new();
    sandbox.set("RELAY_URL", &board.url);
    sandbox.set("RELAY_API_KEY", "a-key");
    sandbox
}

#[test]
fn what_only_a_newer_board_knows_is_printed_as_json_and_stops_no_verb_that_does_not_show_it() {
    let mut card = a_card();
    card["added_later"] = json!({"any": ["thing"]});
    card["timeline"][0]["type"] = json!("added_later");
    let reply = format!("200||{}", json!({"data": card}));
    let board = Receiver::answering(&[reply.as_str(); 3]);
    let sandbox = signed_in_to(&board);

    assert_eq!(sandbox.json(&["card", "1"]), card);
    assert_has(&sandbox.ok(&["archive", "1"]), "Archived");
    assert_has(&sandbox.fails(&["card", "1"]), "not what this version of Relay expects");
}

#[test]
fn a_job_sends_a_comment_again_under_one_key_and_does_not_repeat_a_move() {
    let board = Receiver::answering(&["502", r#"201||{"data": {}}"#, "502"]);
    let mut sandbox = signed_in_to(&board);
    let outcome_file = sandbox.path("outcome.json");
    sandbox.set("RELAY_NODE_OUTCOME", outcome_file.to_str().unwrap());

    assert_eq!(sandbox.ok(&["comment", "1", "Once"]), "Commented.");
    assert_has(&sandbox.fails(&["move", "1", "Done"]), "answered 502");

    let requests = board.wait_for(3);
    let targets: Vec<_> = requests.iter().map(|request| request.target.as_str()).collect();
    assert_eq!(targets, ["/api/cards/1/comments", "/api/cards/1/comments", "/api/cards/1/move"]);
    assert_eq!(requests[0].headers["idempotency-key"], requests[1].headers["idempotency-key"]);
}
