//! What the first release kept only inside its sentences becomes data when its board is migrated.

use serde_json::{Value, json};

use crate::support::sandbox::TestSandbox;
use crate::support::team::Team;

const RELEASED_DATA: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/formats/1/data");

/// The release's own sentences, put on its stored board's first card.
const SENTENCES: &str = r#"
    UPDATE runs SET failure_detail = 'It went round. (loop_budget_exhausted)' WHERE id = 1;
    UPDATE executions SET outcome = 'failed' WHERE id IN (1, 2);
    UPDATE executions SET detail = 'Größe.' || char(10, 10) || 'Its last words:' || char(10) || '# Out'
    WHERE id = 1;
    UPDATE executions SET detail = 'The node a committed nothing. (no_commits)' WHERE id = 2;
    INSERT INTO timeline (card_id, kind, author, inserted_at, text, questions)
    SELECT 1, column1, '{"type": "relay", "name": "Relay"}', 0, column2, column3 FROM (VALUES
        ('question', 'Größe!' || char(10, 10) || '1. Which?', '[{"prompt": " Which? "}]'),
        ('question', '1. Which?', '[{"prompt": "Which?"}]'),
        ('node_finished', 'a: Ok.' || char(10, 10) || 'The check''s output ends:' || char(10) || '#', NULL),
        ('owners_changed', 'Took the card. `relay own RLY-1` hands it to the agent.', NULL),
        ('run_parked', 'No test command. Set one with `relay settings verify_command "COMMAND"`.', NULL));
"#;

fn prose(view: &Value, field: &str) -> String {
    let text = view[field].as_str().unwrap();
    text[..view["prose_bytes"].as_u64().map_or(text.len(), |bytes| bytes as usize)].to_owned()
}

#[test]
fn codes_output_and_commands_are_taken_out_of_stored_sentences() {
    let sandbox = TestSandbox::new();
    sandbox.sh(&format!("cp -r '{RELEASED_DATA}' .."));
    let database = rusqlite::Connection::open(sandbox.path("data/relay.db")).unwrap();
    database.execute_batch(SENTENCES).unwrap();
    drop(database);
    let team = Team::reopen(sandbox);

    let runs = team.json(&["runs", "1"]);
    let run = runs.as_array().unwrap().last().unwrap();
    let attempts = &run["node_executions"];
    assert_eq!(run["failure_code"], "loop_budget_exhausted");
    assert_eq!(attempts[0]["failure_code"], Value::Null);
    assert_eq!(attempts[1]["failure_code"], json!("no_commits"));
    assert_eq!(prose(&attempts[0], "detail"), "Größe.\n\nIts last words:\n");

    let card = team.json(&["card", "1"]);
    let [remark, list, checked, taken, parked] =
        card["timeline"].as_array().unwrap().last_chunk().unwrap();
    assert_eq!(prose(remark, "body"), "Größe!\n\n");
    assert_eq!(prose(list, "body"), "");
    assert_eq!(prose(checked, "text"), "a: Ok.\n\nThe check's output ends:\n");
    assert_eq!(prose(taken, "text"), "Took the card.");
    assert_eq!(prose(parked, "text"), "No test command.");
}
