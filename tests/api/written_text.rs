//! Replaced text is kept, a stale edit is held back, and a repeated request counts once.

use serde_json::{Value, json};

use super::{claim_a_job, new_card};
use crate::support::assert_has;
use crate::support::http::Api;
use crate::support::team::Team;

/// The first card's earlier texts, oldest first.
fn history(api: &Api) -> Vec<String> {
    let versions = api.get("/api/cards/1/history");
    let line = |version: &Value| {
        let parts = [&version["field"], &version["replaced_by"]["name"], &version["text"]];
        parts.map(|part| part.as_str().unwrap()).join(" | ")
    };
    versions.as_array().unwrap().iter().rev().map(line).collect()
}

#[test]
fn every_replaced_text_is_kept_and_can_be_put_back() {
    let team = Team::simple();
    let api = team.api();
    let brief = "Größe\r\n\r\n  計画 \n";
    let first = json!({
        "title": "First", "tag": "ui", "description": brief, "spec": "A spec",
        "acceptance_criteria": "It works", "plan": "A plan", "ai_result": {"n": 1},
        "sub_tasks": [
            {"title": "Edited", "body": "One\n\nTwo"},
            {"title": "Removed"},
            {"title": "Replaced"},
        ],
    });
    team.ok(&["create", "First"]);
    api.patch("/api/cards/1", first.clone()).data();
    team.ok(&["describe", "1", brief]);
    api.patch("/api/cards/1/sub-tasks/1", json!({"done": true})).data();
    api.patch("/api/cards/1", json!({"spec": "Refused", "depends_on": ["9"]}))
        .refused(422, "unknown_refs");
    assert_eq!(history(&api), [""; 0], "nothing has been replaced yet");

    team.ok(&["describe", "1", "Shorter"]);
    let second = json!({
        "title": "Second", "tag": null, "spec": "", "acceptance_criteria": "x", "plan": "y",
        "ai_result": null,
    });
    api.patch("/api/cards/1", second).data();
    api.patch("/api/cards/1/tasks/1", json!({"body": null})).data();
    api.call("DELETE", "/api/cards/1/tasks/2", &Value::Null).data();
    api.patch("/api/cards/1", json!({"sub_tasks": [{"id": 1, "title": "Edited"}]})).data();
    assert_eq!(
        history(&api),
        [
            &format!("description | admin | {brief}"),
            "title | admin | First",
            "tag | admin | ui",
            "spec | admin | A spec",
            "acceptance_criteria | admin | It works",
            "plan | admin | A plan",
            r#"ai_result | admin | {"n":1}"#,
            "task | admin | Edited\n\nOne\n\nTwo",
            "task | admin | Removed",
            "task | admin | Replaced",
        ]
    );

    team.ok(&["export", "../out"]);
    assert_has(
        &team.read("out/cards/RLY-1.md"),
        "The acceptance criteria, until admin replaced it",
    );
    assert_has(&team.read("out/cards/RLY-1.md"), "\n\n  It works\n");
    let exported: Value = serde_json::from_str(&team.read("out/cards/RLY-1.json")).unwrap();
    let versions = api.get("/api/cards/1/history");
    assert_eq!(exported["history"], versions);

    let ids: Vec<_> =
        versions.as_array().unwrap().iter().map(|one| one["id"].to_string()).collect();

    assert_eq!(team.ok(&["history", "1", &ids[0]]).trim(), "Replaced");
    for id in ids.iter().rev().chain([&ids[0]]) {
        team.ok(&["history", "1", id, "--restore"]);
    }
    let mut card = api.get("/api/cards/1");
    for task in card["sub_tasks"].as_array_mut().unwrap() {
        task.as_object_mut().unwrap().retain(|name, _| name == "title" || name == "body");
    }
    for (name, text) in first.as_object().unwrap() {
        assert_eq!(&card[name], text, "{name}");
    }
    assert!(history(&api).contains(&"description | admin | Shorter".to_owned()));

    team.ok(&["create", "Another"]);
    assert_has(&team.fails(&["history", "2", &ids[0], "--restore"]), "RLY-2 has no earlier text");
}

#[test]
fn an_agent_replaces_only_what_it_could_have_seen_and_that_is_kept() {
    let mut team = Team::simple();
    let person = team.api();
    let token = claim_a_job(&person)["job_token"].clone();
    team.ok(&["describe", "1", "A person's brief"]);
    team.sandbox.set("RELAY_API_KEY", token.as_str().unwrap());

    let refusal = team.fails(&["describe", "1", "The agent's"]);
    assert_has(&refusal, "admin changed the description after this job began");
    assert_eq!(person.get("/api/cards/1")["description"], "A person's brief");
    team.ok(&["spec", "1", "Nobody else has touched this"]);
    assert_has(&team.fails(&["describe", "1", "Both", "--expect", "0"]), "Read it again first");

    let digest = refusal.split("--expect ").nth(1).unwrap().split('`').next().unwrap();
    team.ok(&["describe", "1", "Both", "--expect", digest]);
    team.ok(&["describe", "1", "Both, reworded"]);
    assert_eq!(
        history(&person),
        ["description | Agent | A person's brief", "description | Agent | Both"]
    );
}

#[test]
fn any_write_that_is_sent_again_under_its_key_counts_once() {
    let team = Team::simple();
    let api = team.api();
    new_card(&api, "Backlog");
    let post = |path: &str, key: &str, body: &Value| {
        api.call_with("POST", path, &[("Idempotency-Key", key)], body.to_string())
    };
    for (path, body) in [
        ("/api/cards/1/tasks", json!({"tasks": [{"title": "Once"}]})),
        ("/api/cards/1/steer", json!({"body": "Once"})),
        ("/api/story-map/activities", json!({"name": "Once"})),
        ("/api/keys", json!({"name": "Once", "role": "runner"})),
    ] {
        post(path, "a", &body).data();
        post(path, "a", &body).refused(409, "already_done");
    }

    let tasks = |title: &str| json!({"tasks": [{"title": title}]});
    post("/api/cards/1/tasks", "b", &tasks(" ")).refused(422, "invalid");
    post("/api/cards/1/tasks", "b", &tasks("A refusal does not use the key up")).data();
    assert_eq!(api.get("/api/cards/1")["sub_task_progress"]["total"], 2);

    let is_replayed = || {
        let reply = post("/api/cards", "a", &json!({"title": "Once"}));
        reply.headers.contains_key("idempotent-replayed")
    };
    assert!(!is_replayed());
    assert!(is_replayed());
}

#[test]
fn a_new_card_takes_the_uploads_that_it_links_to() {
    let team = Team::simple();
    let api = team.api();
    let upload = api.call_with("POST", "/api/uploads", &[], "pixels".to_owned()).data();
    let create = |sha256: &str| {
        let description = format!("See ![Image](upload:{sha256}.png), é");
        api.post("/api/cards", json!({"title": "Pictured", "description": description}))
    };
    assert_has(&create(&"0".repeat(64)).refused(422, "invalid"), "paste it again");
    let card = create(upload["sha256"].as_str().unwrap()).data();
    assert_eq!(card["ref"], "RLY-1");
    assert_eq!(card["description"], "See ![Image](/api/attachments/1), é");
    assert_eq!(card["attachments"][0]["content_type"], "image/png");
    assert_eq!(api.get("/api/attachments/1"), "pixels");
}
