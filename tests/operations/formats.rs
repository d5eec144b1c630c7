//! A data directory of each stored format is in `fixtures/formats`, with all that the API said of
//! it. Every later release must say the same, and may say more.

use std::path::{Path, PathBuf};

use relay::model::flow::prompts;
use serde_json::{Map, Value, json};

use crate::support::sandbox::TestSandbox;
use crate::support::team::Team;

const OF_THE_BOARD: &str = "/board?include_done=1 /cards?archived=1 /template /story-map \
                            /keys /triggers /channels /flows/code/versions /attachments/1";
const OF_A_CARD: [&str; 7] = ["", "/history", "/runs", "/tasks", "/logs", "/diff", "/talk"];
const FORMATS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/formats");

fn schema(database: &Path) -> (u32, String) {
    let query = "SELECT user_version, group_concat(sql, ';' ORDER BY name)
        FROM sqlite_schema, pragma_user_version";
    rusqlite::Connection::open(database)
        .unwrap()
        .query_row(query, [], |row| row.try_into())
        .unwrap()
}

fn answer(team: &Team, path: &str) -> Value {
    let reply = team.api().call("GET", &format!("/api{path}"), &Value::Null);
    json!({"status": reply.status, "body": reply.body})
}

fn store_a_board() {
    let mut team = Team::simple();
    let mut runner = team.runner();
    let landed = team.card("Landed", "echo A line of the log; echo new > b.txt; finish");
    team.approve_and_land(&landed);
    let rejected = team.card("Rejected once", "echo more >> c.txt; finish");
    team.rests(&rejected, "Code:Review in_review");
    team.ok(&["reject", &rejected, "Once more"]);
    team.rests(&rejected, "Code:Review in_review");
    team.rests(
        &team.card("Asking", "relay needs-input $RELAY_REF 'Which one?'"),
        "Code needs_input",
    );
    team.rests(
        &team.card("Failing", "relay outcome failed --detail 'It broke.'"),
        "Code needs_input",
    );
    team.ok(&["cancel", "4"]);
    runner.kill();
    let commit = team.json(&["card", &rejected])["git_sha"].clone();
    let alarm =
        json!({"runner": {"name": "a"}, "ref": rejected, "git_sha": commit, "base": "main"});
    team.api().post("/api/node-jobs/alarm", alarm).data();
    team.write("harness.json", r#"{"key": "script", "command": "sh agent.sh"}"#);
    team.write("note.json", r#"{"attached": true}"#);
    team.install_relay();
    team.sh("relay create 'Größe 計画' --description Described --tag ui --depends-on 2
        relay spec 5 Specified
        relay criteria 5 Met
        relay plan 5 Sketched
        relay plan 5 Planned
        relay tasks add 5 --task One Body --task Two Body
        relay comment 5 Remarked
        relay attach 5 ../note.json
        relay create Archived
        relay archive 6
        relay user add member
        relay key create machine --role runner
        relay settings daily_budget_usd 12.5
        relay harness set ../harness.json
        relay trigger set issues --preset github-issue
        relay notify set team webhook https://receiver.invalid/hook --events landed
        relay pause");
    let activity = team.api().post("/api/story-map/activities", json!({"name": "Buy"})).data();
    let step = team
        .api()
        .post("/api/story-map/steps", json!({"name": "Pay", "activity_id": activity["id"]}))
        .data();
    team.api().post("/api/cards/5/map", json!({"step_id": step["id"]})).data();

    let of_cards = (1..=6).flat_map(|card| OF_A_CARD.map(|part| format!("/cards/{card}{part}")));
    let mut answers = Map::new();
    for path in OF_THE_BOARD.split(' ').map(str::to_owned).chain(of_cards) {
        let answer = answer(&team, &path);
        if answer["status"] == 200 {
            answers.insert(path, answer);
        }
    }
    team.daemon.kill();
    rusqlite::Connection::open(team.path("data/relay.db"))
        .unwrap()
        .execute_batch("VACUUM")
        .unwrap();
    let folder = PathBuf::from(FORMATS).join(schema(&team.path("data/relay.db")).0.to_string());
    team.sh(&format!(
        "rm -rf '{0}'
        mkdir -p '{0}/data'
        cd ../data
        cp -r relay.db blobs logs '{0}/data'",
        folder.display()
    ));
    std::fs::write(folder.join("answers.json"), format!("{}\n", Value::from(answers))).unwrap();
}

#[track_caller]
fn assert_holds(now: &Value, then: &Value, place: &str) {
    match then {
        // This is where the daemon listens, which is not stored.
        _ if place.starts_with("/triggers") && place.ends_with("/url") => {}
        // An unedited copy of a built-in prompt has become a reference to it.
        Value::String(copy) if place.ends_with("/run") => {
            let reference = prompts::reference_for_a_copy(copy);
            assert_eq!(now, reference.as_ref().unwrap_or(copy), "{place}");
        }
        Value::Object(fields) => {
            for (name, then) in fields {
                let place = format!("{place}/{name}");
                assert_holds(
                    now.get(name).unwrap_or_else(|| panic!("{place} is gone")),
                    then,
                    &place,
                );
            }
        }
        Value::Array(items) => {
            assert_eq!(now.as_array().map(Vec::len), Some(items.len()), "{place}");
            for (index, then) in items.iter().enumerate() {
                assert_holds(&now[index], then, &format!("{place}/{index}"));
            }
        }
        _ => assert_eq!(now, then, "{place}"),
    }
}

/// `RELAY_STORE_FORMAT=1` first stores a board in the current format.
#[test]
fn every_stored_format_opens_and_reads_back_whole() {
    if std::env::var_os("RELAY_STORE_FORMAT").is_some() {
        store_a_board();
    }
    let fresh = Team::simple();
    let current = schema(&fresh.path("data/relay.db"));
    for format in 1..=current.0 {
        let sandbox = TestSandbox::new();
        sandbox
            .sh(&format!("cp -r '{FORMATS}/{format}/data' '{FORMATS}/{format}/answers.json' .."));
        let team = Team::reopen(sandbox);
        assert!(
            schema(&team.path("data/relay.db")) == current,
            "format {format} was changed in place: add a migration instead"
        );
        let answers: Map<String, Value> = serde_json::from_str(&team.read("answers.json")).unwrap();
        assert!(answers.len() > 35, "only {:?}", answers.keys().collect::<Vec<_>>());
        for (path, then) in &answers {
            assert_holds(&answer(&team, path), then, path);
        }
        team.ok(&["create", "It can be written too"]);
    }
}

#[test]
fn unedited_prompts_of_the_first_format_become_references_and_edited_ones_stay() {
    let sandbox = TestSandbox::new();
    sandbox.sh(&format!("cp -r '{FORMATS}/1/data' '{FORMATS}/1/answers.json' .."));
    let edit = "UPDATE flow_versions SET document = replace(document, 'Find the cause', 'Find it')";
    rusqlite::Connection::open(sandbox.path("data/relay.db")).unwrap().execute(edit, []).unwrap();
    let team = Team::reopen(sandbox);
    let answers: Value = serde_json::from_str(&team.read("answers.json")).unwrap();
    let saved = &answers["/template"]["body"]["data"]["flows"][0];
    let edited = saved["nodes"][2]["run"].as_str().unwrap().replace("Find the cause", "Find it");
    let runs = || {
        let flow = team.api().get("/api/flows/code");
        json!([flow["nodes"][0]["run"], flow["nodes"][1]["run"], flow["nodes"][2]["run"]])
    };
    assert_eq!(runs(), json!(["@implement", null, edited]));

    team.api().call("PUT", "/api/flows/code", saved).data();
    assert_eq!(runs(), json!(["@implement", null, "@fix"]));
}

#[test]
fn a_trigger_from_the_first_formats_preset_is_mended_and_an_edited_one_stays() {
    let sandbox = TestSandbox::new();
    sandbox.sh(&format!("cp -r '{FORMATS}/1/data' .."));
    let mut old = r#".action == "completed""#.to_owned();
    for conclusion in ["success", "cancelled", "skipped", "neutral", "action_required", "stale"] {
        old += &format!(r#" and .workflow_run.conclusion != "{conclusion}""#);
    }
    old += r#" and .workflow_run.head_branch == "trunk""#;
    for event in ["pull_request", "pull_request_target"] {
        old += &format!(r#" and .workflow_run.event != "{event}""#);
    }
    let edited = old.replace("stale", "timed_out");
    let database = rusqlite::Connection::open(sandbox.path("data/relay.db")).unwrap();
    for (name, when) in [("a", &old), ("b", &edited)] {
        let description = "{.workflow_run.path} failed at commit";
        let rule = json!({"event": "workflow_run", "when": when, "title": "Red", "description": description});
        let insert = "INSERT INTO triggers (name, rule, secret) VALUES (?1, ?2, 'secret')";
        database.execute(insert, (name, rule.to_string())).unwrap();
    }
    drop(database);
    let team = Team::reopen(sandbox);
    let new =
        team.json(&["trigger", "set", "new", "--preset", "github-workflow", "--branch", "trunk"]);
    let triggers = team.api().get("/api/triggers");
    assert_eq!(triggers[0]["when"], new["when"]);
    assert!(
        new["description"].as_str().unwrap().contains(triggers[0]["description"].as_str().unwrap())
    );
    assert_eq!(triggers[1]["when"], edited);
}
