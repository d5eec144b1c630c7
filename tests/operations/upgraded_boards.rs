//! What a board of the first format gains when it is opened.

use serde_json::json;

use crate::support::assert_has;
use crate::support::sandbox::TestSandbox;
use crate::support::team::Team;

/// The stored board has no run that sent its card back, so one is made to look as if it had.
const SEND_BACK: &str = r#"
    INSERT INTO timeline (card_id, kind, author, inserted_at, text)
    SELECT card_id, 'changes_requested', '{"type":"relay","name":"Relay"}', finished_at, 'It failed.'
    FROM runs WHERE flow_key = 'ship'"#;

#[test]
fn its_cards_are_indexed_again_and_its_runs_say_how_they_ended() {
    let sandbox = TestSandbox::new();
    sandbox.sh(concat!("cp -r '", env!("CARGO_MANIFEST_DIR"), "/fixtures/formats/1/data' .."));
    let database = rusqlite::Connection::open(sandbox.path("data/relay.db")).unwrap();
    assert_eq!(database.execute(SEND_BACK, []).unwrap(), 1);
    drop(database);
    let team = Team::reopen(sandbox);

    for words in ["画", "計画", "größ 画 specif"] {
        assert_has(&team.ok(&["search", words]), "RLY-5  Größe 計画");
    }
    assert_has(&team.ok(&["search", "reject"]), "RLY-2");

    let sent_back = |card: &str| {
        let runs = team.json(&["runs", card]);
        json!([runs[0]["sent_back"], runs[1]["sent_back"]])
    };
    assert_eq!(sent_back("1"), json!([true, false]));
    // A person rejected this one, after its first run was done.
    assert_eq!(sent_back("2"), json!([false, false]));
    assert_eq!(team.json(&["why", "4"])["detail"], "admin cancelled the run.");
    let redone = team.json(&["flow-stats", "code", "--card", "2"]);
    assert_eq!(redone["nodes"][0]["work_count"], 1);
    assert_eq!(redone["nodes"][0]["rework_count"], 1);
}
