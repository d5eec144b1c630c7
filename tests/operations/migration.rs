//! Migrating a board that the first release was killed in the middle of. `fixtures/busy-board` has
//! it, with the script that made it and the tokens that its runner held.

use std::path::Path;

use rusqlite::Connection;
use rusqlite::types::Value as SqlValue;
use serde_json::{Value, json};

use crate::support::http::Api;
use crate::support::sandbox::{TestSandbox, loopback};
use crate::support::team::Team;
use crate::support::{assert_has, wait_until};

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/busy-board");

/// Makes sure that the migration writes to disk before its end, and then never gets there. The
/// checkpoint is more than SQLite caches, and one of the last statements reads `card_texts`.
const TRAP: &str = "
    INSERT INTO checkpoints VALUES (1, 'padding', '', '', NULL, 0, 0, hex(zeroblob(4000000)));
    ALTER TABLE card_texts RENAME TO real_texts;
    CREATE VIEW card_texts AS SELECT * FROM real_texts WHERE (
        WITH RECURSIVE endless (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM endless)
        SELECT count(*) FROM endless
    );";
const REMOVE_THE_TRAP: &str = "
    DELETE FROM checkpoints WHERE git_sha = 'padding';
    DROP VIEW card_texts;
    ALTER TABLE real_texts RENAME TO card_texts;";

/// Has the stored data directory, and a fresh clone of the stored remote.
fn busy_board() -> TestSandbox {
    let sandbox = TestSandbox::new();
    sandbox.sh(&format!(
        "cp -r '{FIXTURE}/data' ..
        git clone --quiet --bare '{FIXTURE}/remote.bundle' ../remote.git
        git -C ../remote.git symbolic-ref HEAD refs/heads/main"
    ));
    sandbox
}

fn held() -> Value {
    serde_json::from_slice(&std::fs::read(format!("{FIXTURE}/held.json")).unwrap()).unwrap()
}

fn rows(database: &Connection, query: &str) -> Vec<Vec<SqlValue>> {
    let mut statement = database.prepare(query).unwrap();
    let columns = statement.column_count();
    let rows = statement.query_map([], |row| (0..columns).map(|index| row.get(index)).collect());
    rows.unwrap().map(Result::unwrap).collect()
}

/// The format, the schema and every row of a database.
fn contents(path: &Path) -> Vec<Vec<SqlValue>> {
    let database = Connection::open(path).unwrap();
    let mut contents = rows(&database, "PRAGMA user_version");
    contents.extend(rows(&database, "SELECT name, sql FROM sqlite_schema ORDER BY name"));
    for table in rows(&database, "SELECT name FROM sqlite_schema WHERE type = 'table' ORDER BY 1") {
        let SqlValue::Text(name) = &table[0] else { panic!("{table:?}") };
        contents.extend(rows(&database, &format!("SELECT * FROM {name}")));
    }
    contents
}

fn talk(team: &Team, card: &str) -> Vec<String> {
    let turns = team.api().call("GET", &format!("/api/cards/{card}/talk"), &Value::Null).data();
    let line = |turn: &Value| format!("{} {} {}", turn["prompt"], turn["status"], turn["reply"]);
    turns.as_array().unwrap().iter().map(line).collect()
}

/// Goes on as the old runner, with the tokens that the first release gave it, and then leaves.
fn finish_as_the_old_runner(team: &Team) {
    let held = held();
    let post = |path: String, body: Value| {
        let reply = team.api().post(&format!("/api/{path}"), body);
        assert_eq!(reply.status, 200, "{path}: {}", reply.body);
        reply.body
    };
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let node = text(&held["node"]["id"]);
    let turn = text(&held["turn"]["id"]);

    for (job, may_comment) in [("node", 201), ("turn", 403)] {
        let agent = Api { url: team.url.clone(), key: Some(text(&held[job]["job_token"])) };
        let path = format!("/api/cards/{}/comments", text(&held[job]["ref"]));
        assert_eq!(agent.post(&path, json!({"body": "Still here."})).status, may_comment);
    }
    let lease_token = &held["turn"]["lease_token"];
    let reply =
        json!({"lease_token": lease_token, "outcome": "done", "detail": "It was asked for."});
    post(format!("talk/turns/{turn}/outcome"), reply);
    let lease_token = &held["node"]["lease_token"];
    let log = json!({"lease_token": lease_token, "offset": 0, "text": "From before."});
    post(format!("node-jobs/{node}/logs"), log);
    let failure = json!({"lease_token": lease_token, "outcome": "failed"});
    assert_eq!(post(format!("node-jobs/{node}/outcome"), failure)["outcome"], "failed");

    // The job in the fan-out died with the runner, so its list is empty.
    let last_heartbeat = json!({
        "runner": held["runner"], "capacity": {}, "running": [], "claim_seq": i64::MAX,
        "leaving": true,
    });
    post("node-jobs/heartbeat".to_owned(), last_heartbeat);
}

#[test]
fn a_busy_board_of_the_first_format_goes_on_and_lands_every_card() {
    let team = Team::reopen(busy_board());
    let database = Connection::open(team.path("data/relay.db")).unwrap();
    assert!(rows(&database, "PRAGMA foreign_key_check").is_empty());
    let workspaces = "
        SELECT group_concat(concat_ws(' ', id, base, branch, start_sha IS NOT NULL, head_sha IS NOT NULL,
            (SELECT group_concat(flow_key) FROM runs WHERE workspace_id = workspaces.id)), '; ')
        FROM workspaces WHERE card_id = 2";
    let reopened: String = database.query_row(workspaces, [], |row| row.get(0)).unwrap();
    assert_eq!(reopened, "2 main rly-2-reopened 1 1 code; 11 1 1 code,ship");
    assert_eq!(talk(&team, "3"), [r#""Is it ready?" "queued" null"#]);

    finish_as_the_old_runner(&team);
    assert_eq!(
        talk(&team, "2"),
        [
            r#""What does it do?" "done" "It adds a line.""#,
            r#""And why?" "done" "It was asked for.""#
        ]
    );
    assert_has(&team.ok(&["logs", "9"]), "From before.");

    let _runner = team.runner_in("after");
    wait_until("the queued turn is answered", || {
        talk(&team, "3") == [r#""Is it ready?" "done" "It adds a line.""#]
    });
    team.ok(&["answer", "4", "The second."]);
    team.ok(&["retry", "5"]);
    team.ok(&["own", "6"]);
    team.ok(&["restore", "10"]);
    team.ok(&["move", "10", "Next up"]);
    for card in ["2", "4", "5", "6", "7", "8", "9", "10"] {
        team.approve_and_land(card);
    }
    team.rests("3", "Done ready");

    // The reopened card and the rejected one have each been through their agent twice.
    let lines = team.sh("git -C ../remote.git grep --count line main -- '*.txt' | sort -t- -k2n");
    let expected = (1..=10).map(|card| {
        let lines = if card == 2 || card == 3 { 2 } else { 1 };
        format!("main:RLY-{card}.txt:{lines}")
    });
    assert_eq!(lines.lines().collect::<Vec<_>>(), expected.collect::<Vec<_>>());
    assert_has(&team.history("8"), "lint:succeeded review:lost review:succeeded join:succeeded");
}

#[test]
fn a_kill_in_mid_migration_leaves_the_old_data_as_it_was() {
    let sandbox = busy_board();
    let database = sandbox.path("data/relay.db");
    Connection::open(&database).unwrap().execute_batch(TRAP).unwrap();
    let before = contents(&database);

    let mut daemon = sandbox.spawn(&["serve", "--data", "../data", "--listen", &loopback()]);
    wait_until("the migration has written part of its work", || {
        assert!(daemon.is_running());
        let log = sandbox.path("data/relay.db-wal").metadata();
        log.is_ok_and(|about| about.len() > 2_000_000)
    });
    daemon.kill();

    assert!(contents(&database) == before, "the database has changed");
    assert!(contents(&sandbox.path("data/backups/format-1.db")) == before, "its copy differs");
    Connection::open(&database).unwrap().execute_batch(REMOVE_THE_TRAP).unwrap();
    let team = Team::reopen(sandbox);
    assert!(contents(&database) != before);
    assert_eq!(team.json(&["card", "2"])["status"], "in_review");
}

#[test]
fn the_copy_from_before_a_migration_can_be_restored_with_its_files() {
    let mut team = Team::reopen(busy_board());
    let diff = team.ok(&["diff", "2"]);
    team.daemon.kill();
    team.sh("mv ../data ../old");
    team.ok(&["restore-backup", "../old/backups/format-1.db", "--data", "../data"]);
    team.restart_the_daemon();
    assert_eq!(team.ok(&["diff", "2"]), diff);
}

#[test]
fn no_command_migrates_a_board_under_an_older_daemon() {
    let sandbox = busy_board();
    let backup = ["backup", "../board.tar", "--data", "../data"];
    let daemons_lock = std::fs::File::create(sandbox.path("data/daemon.lock")).unwrap();
    daemons_lock.lock().unwrap();
    let before = contents(&sandbox.path("data/relay.db"));
    assert_has(&sandbox.fails(&backup), "An older Relay daemon is using it.");
    assert!(contents(&sandbox.path("data/relay.db")) == before, "the database has changed");

    daemons_lock.unlock().unwrap();
    sandbox.ok(&backup);
}
