//! Making, finding, ordering and editing cards.

use serde_json::{Value, json};

use super::new_card;
use crate::support::team::Team;
use crate::support::{assert_has, field};

fn each<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    list.as_array().unwrap().iter().map(|item| item[field].as_str().unwrap()).collect()
}

#[test]
fn the_board_lists_sublanes_after_their_parent_and_done_cards_on_request() {
    let team = Team::simple();
    let api = team.api();
    let open = new_card(&api, "backlog");
    let done = new_card(&api, "DONE");
    let board = api.get("/api/board");
    assert_eq!(
        each(&board["stages"], "name"),
        ["Backlog", "Next up", "Code", "Code:Review", "Code:Done", "Ship", "Done"]
    );
    assert_eq!(board["stages"][3]["parent_id"], board["stages"][2]["id"]);
    assert_eq!(board["stages"][2]["ai_enabled"], true);
    assert_eq!(board["stages"][2]["category"], "in_progress");
    assert_eq!(each(&board["cards"], "ref"), [&open]);
    assert_eq!(each(&api.get("/api/board?include_done=1")["cards"], "ref"), [&open, &done]);
    assert_eq!(api.get("/api/cards/rly2")["done"], true);
}

#[test]
fn a_card_or_comment_sent_twice_with_one_key_happens_once() {
    let team = Team::simple();
    let post = |path, key, body: Value| {
        team.api().call_with("POST", path, &[("Idempotency-Key", key)], body.to_string())
    };
    let refs = ["a", "a", "b"]
        .map(|key| post("/api/cards", key, json!({"title": "Once"})).data()["ref"].clone());
    assert_eq!(refs, ["RLY-1", "RLY-1", "RLY-2"]);
    let comment = || post("/api/cards/1/comments", "a", json!({"body": "Once"})).data();
    assert_eq!(field(&comment(), "id"), field(&comment(), "id"));
    assert_eq!(each(&team.api().get("/api/cards/1")["timeline"], "kind"), ["activity", "comment"]);
}

#[test]
fn search_takes_any_text_and_follows_edits() {
    let team = Team::simple();
    let api = team.api();
    api.post("/api/cards", json!({"title": "fix-login for Café", "spec": "It times out"})).data();
    api.post("/api/cards", json!({"title": "Other"})).data();
    let found = |words: &str| {
        each(&api.get(&format!("/api/cards?q={}", relay::model::text::segment(words))), "ref")
            .join(" ")
    };
    for words in ["fix-login", "CAFE tim", "\"login\"", "rly-1", "login -"] {
        assert_eq!(found(words), "RLY-1", "{words}");
    }
    for words in ["login OR other", "title:other", "*", "(", "'; DROP TABLE cards; --", "\0"] {
        assert_eq!(found(words), "", "{words}");
    }
    api.patch("/api/cards/1", json!({"spec": null, "tag": "auth"})).data();
    assert_eq!(found("times"), "");
    assert_eq!(found("auth"), "RLY-1");
    team.ok(&["archive", "1"]);
    assert_eq!(found("login"), "");
    assert_eq!(each(&api.get("/api/cards?q=login&archived=1"), "ref"), ["RLY-1"]);
}

#[test]
fn cards_come_in_pages_and_keep_the_order_that_people_give_them() {
    let team = Team::simple();
    let api = team.api();
    for _ in 0..4 {
        new_card(&api, "Backlog");
    }
    assert_eq!(each(&api.get("/api/cards?limit=2&after=RLY-4"), "ref"), ["RLY-3", "RLY-2"]);
    for (card, position) in [(4, 0), (1, 2), (2, 99)] {
        api.post(
            &format!("/api/cards/{card}/move"),
            json!({"stage": "Backlog", "position": position}),
        )
        .data();
    }
    assert_eq!(each(&api.get("/api/board")["cards"], "ref"), ["RLY-4", "RLY-1", "RLY-3", "RLY-2"]);
}

#[test]
fn blockers_refuse_cycles_and_unknown_refs() {
    let team = Team::simple();
    let api = team.api();
    for _ in 0..3 {
        new_card(&api, "Backlog");
    }
    let depend = |card: u32, on: &[&str]| {
        api.patch(&format!("/api/cards/{card}"), json!({"depends_on": on}))
    };
    depend(1, &["2"]).data();
    assert_eq!(each(&depend(2, &["RLY-3", "3"]).data()["blocks"], "ref"), ["RLY-1"]);
    assert_has(
        &depend(3, &["1"]).refused(422, "dependency_cycle"),
        "RLY-3 → RLY-1 → RLY-2 → RLY-3",
    );
    assert_has(&depend(3, &["3"]).refused(422, "dependency_cycle"), "RLY-3 → RLY-3");
    assert_has(&depend(1, &["3", "RLY-9"]).refused(422, "unknown_refs"), "RLY-9");
    api.post("/api/cards", json!({"title": "Never made", "depends_on": ["9"]}))
        .refused(422, "unknown_refs");
    assert_eq!(
        api.get("/api/cards/1")["depends_on"],
        json!([{"ref": "RLY-2", "title": "A card", "satisfied": false}])
    );
    assert_eq!(new_card(&api, "Backlog"), "RLY-4");
}

#[test]
fn an_attachment_comes_back_whole_and_cannot_run_as_the_board() {
    let team = Team::simple();
    new_card(&team.api(), "Backlog");
    let bytes: Vec<u8> = (0..5_000_000u32).map(|number| (number % 251) as u8).collect();
    team.ok(&["mockups", "1", &team.write("pâge \"1\".html", &bytes)]);
    team.ok(&["attachment", "1", "--output", "../back"]);
    assert!(std::fs::read(team.path("back")).unwrap() == bytes);
    assert_eq!(each(&team.api().get("/api/cards/1")["mockups"], "content_type"), ["text/html"]);
    let headers = team.api().call("HEAD", "/api/attachments/1", &Value::Null).headers;
    assert_eq!(
        headers["content-disposition"],
        "attachment; filename*=UTF-8''p%C3%A2ge%20%221%22%2Ehtml"
    );
    assert_eq!(headers["content-security-policy"], "default-src 'none'; sandbox");
}

#[test]
fn bad_input_names_its_cause_and_changes_nothing() {
    let team = Team::simple();
    let api = team.api();
    new_card(&api, "Backlog");
    let before = api.get("/api/cards/1");
    let deep = (0..70).fold(json!(1), |inner, _| json!([inner]));
    for (patch, status, code, words) in [
        (json!({"title": " "}), 422, "invalid", "title is empty"),
        (json!({"title": "é".repeat(1001)}), 413, "too_large", "1000 characters"),
        (json!({"tag": "kept?", "spec": "x".repeat((1 << 20) + 1)}), 413, "too_large", "1 MiB"),
        (json!({"ai_result": deep}), 413, "too_large", "limit of 64"),
        (json!({"titel": "x"}), 422, "invalid", "unknown field `titel`"),
        (json!({"title": 7}), 422, "invalid", "title: invalid type"),
        (json!({"branch": "--force"}), 422, "invalid", "cannot be a branch's name"),
        (json!({"branch": "main"}), 422, "invalid", "base branch"),
        (json!({"pr_url": "javascript:alert(1)"}), 422, "invalid", "https://"),
        (json!({"title": "kept?", "owners": ["agent", "user:1"]}), 422, "invalid", "never both"),
        (json!({"owners": ["user:99"]}), 422, "invalid", "is no owner"),
        (json!({"sub_tasks": vec![json!({"title": "t"}); 501]}), 413, "too_large", "500 tasks"),
    ] {
        assert_has(&api.patch("/api/cards/1", patch).refused(status, code), words);
    }
    api.call_with("PATCH", "/api/cards/1", &[], "{".to_owned()).refused(400, "bad_request");
    assert_eq!(api.get("/api/cards/1"), before);
}

#[test]
fn writes_from_many_clients_are_each_kept_or_refused_alone() {
    let mut team = Team::simple();
    let api = team.api();
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                for _ in 0..20 {
                    new_card(&api, "Backlog");
                    api.post("/api/cards", json!({"title": "Undone", "depends_on": ["9999"]}))
                        .refused(422, "unknown_refs");
                }
            });
        }
    });
    team.restart_the_daemon();
    assert_eq!(each(&api.get("/api/board")["cards"], "title"), ["A card"; 160]);
}
