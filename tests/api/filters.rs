//! The filter of the board, the inbox, search and Insights, in the API, the commands and MCP.

use itertools::Itertools;
use serde_json::{Value, json};

use crate::support::served_board::ServedBoard;
use crate::support::{assert_has, words_of};

/// Cards 1 and 2 are in review, by Claude and by Second. Card 3 is Tester's, and 4 is nobody's.
/// Cards 1 and 3 have the tag `ui`.
fn four_cards() -> ServedBoard {
    let board = ServedBoard::simple();
    let api = &board.api;
    let runner = board.runner("a");
    board.add_card("Card one", "Next up");
    runner.write_and_test("a1", "one.txt");
    api.call("PUT", "/api/agents/Second", &json!({"harness": "claude-code"})).data();
    api.patch("/api/settings", json!({"default_agent": "Second"})).data();
    board.add_card("Card two", "Next up");
    runner.write_and_test("a2", "two.txt");
    board.add_card("Card three", "Backlog");
    board.add_card("Card four", "Backlog");
    api.patch("/api/cards/1", json!({"tag": "ui"})).data();
    api.patch("/api/cards/3", json!({"tag": "UI", "owners": ["user:1"]})).data();
    api.patch("/api/cards/4", json!({"tag": "docs & more"})).data();
    board
}

/// The ids of a list of cards, in its order.
fn ids(cards: &Value) -> String {
    cards.as_array().unwrap().iter().map(|card| &card["id"]).join(" ")
}

fn page(board: &ServedBoard, path: &str) -> String {
    board.api.get(path).as_str().unwrap().to_owned()
}

#[test]
fn each_list_holds_the_cards_that_meet_every_part_of_the_filter() {
    let board = four_cards();
    let api = &board.api;
    for (filter, on_the_board, in_the_inbox, found) in [
        ("repo=&tag=&owner=&agent=", "3 4 1 2", "1 2", "4 3 2 1"),
        ("tag=ui", "3 1", "1", "3 1"),
        ("tag=docs%20%26%20more", "4", "", "4"),
        ("tag=unused", "", "", ""),
        ("owner=tester", "3", "", "3"),
        ("owner=user:1", "3", "", "3"),
        ("owner=agent", "1 2", "1 2", "2 1"),
        ("owner=none", "4", "", "4"),
        ("agent=second", "2", "2", "2"),
        ("agent=Codex", "", "", ""),
        ("tag=ui&owner=agent", "1", "1", "1"),
        ("tag=ui&agent=Second", "", "", ""),
    ] {
        let get = |path: &str| api.get(&format!("/api/{path}{filter}"));
        assert_eq!(ids(&get("board?")["cards"]), on_the_board, "{filter}");
        assert_eq!(get("board?")["needs_you"], 2, "{filter}");
        assert_eq!(ids(&get("inbox?")), in_the_inbox, "{filter}");
        assert_eq!(ids(&get("cards?")), found, "{filter}");
        assert_eq!(ids(&get("cards?q=card&")), found, "{filter}");
        // Each card in the inbox has had one run.
        let runs = in_the_inbox.split_whitespace().count();
        assert_eq!(get("flows/code/metrics?")["summary"]["total_runs"], runs, "{filter}");
        assert_eq!(get("flows/code/audit?")["runs"], runs, "{filter}");
    }
    assert_eq!(ids(&api.get("/api/cards?q=RLY-1&tag=ui")), "1");
    assert_eq!(ids(&api.get("/api/cards?q=RLY-2&tag=ui")), "");
}

#[test]
fn a_name_that_the_board_does_not_know_is_refused() {
    let board = four_cards();
    for path in ["board", "inbox", "cards", "flows/code/metrics", "flows/code/audit"] {
        for (filter, message) in [
            ("agent=Secnod", r#"There is no agent "Secnod". Did you mean "Second"?"#),
            ("owner=Zed", r#"There is no owner "Zed". Choose from: Tester, agent, none."#),
        ] {
            let reply = board.api.call("GET", &format!("/api/{path}?{filter}"), &Value::Null);
            assert_eq!(reply.refused(404, "not_found"), message);
        }
    }
}

#[test]
fn an_agent_that_has_been_removed_still_finds_its_cards() {
    let board = four_cards();
    board.api.patch("/api/settings", json!({"default_agent": null})).data();
    board.api.call("DELETE", "/api/agents/Second", &Value::Null).data();
    assert_eq!(ids(&board.api.get("/api/cards?agent=Second")), "2");
}

#[test]
fn a_list_that_is_cut_short_is_filtered_first() {
    let board = ServedBoard::simple();
    let card = |number: u32| {
        let tag = if number <= 3 { "old" } else { "new" };
        json!({"title": format!("Card {number}"), "tag": tag, "stage": "Done"})
    };
    let cards: Vec<_> = (1..=130).map(card).collect();
    board.api.post("/api/import", json!({"cards": cards})).data();

    assert_eq!(ids(&board.api.get("/api/cards?include_done=1&tag=old&limit=2")), "3 2");
    assert_eq!(ids(&board.api.get("/api/cards?include_done=1&tag=old&after=2")), "1");
    assert_eq!(ids(&board.api.get("/api/board?include_done=1&tag=old")["cards"]), "1 2 3");
    assert_has(&words_of(&page(&board, "/?tag=old")), "Done 3 RLY-3");
    assert_has(&words_of(&page(&board, "/?tag=new")), "Done latest 20 RLY-130");
    assert_has(&page(&board, "/search?tag=new"), "/search?q=&amp;tag=new&amp;after=RLY-31");
}

#[test]
fn pages_and_commands_say_what_a_filter_hides() {
    let board = four_cards();
    let columns = words_of(&page(&board, "/?owner=Tester"));
    assert_has(&columns, "Inbox 2");
    assert_has(&columns, "The filter hides 3 open cards. 2 hidden cards need you");
    assert_has(&columns, "Backlog 2, 1 hidden");
    assert_has(&words_of(&page(&board, "/inbox?tag=ui")), "1 hidden card needs you");
    assert_has(&words_of(&page(&board, "/inbox?owner=none")), "hides all that needs you");

    let relay = |arguments: &[&str]| board.sandbox.ok(arguments);
    assert_has(&relay(&["board", "--tag", "ui"]), "Backlog  1 hidden");
    assert_has(&relay(&["inbox", "--agent", "Second"]), "The filter hides 1 card waiting for you");
    assert_eq!(ids(&board.sandbox.json(&["search", "--owner", "none"])), "4");
    assert_has(&relay(&["audit", "code", "--tag", "ui"]), "in 1 run");
    let figures = board.sandbox.json(&["flow-stats", "code", "--tag", "ui"]);
    assert_eq!(figures["summary"]["total_runs"], 1);
}

#[test]
fn a_page_offers_only_menus_with_something_to_choose_between() {
    let plain = ServedBoard::simple();
    plain.add_card("Card one", "Next up");
    plain.runner("a").write_and_test("a1", "one.txt");
    plain.api.patch("/api/cards/1", json!({"tag": "ui"})).data();
    let varied = four_cards();
    for path in ["/", "/inbox", "/search", "/insights"] {
        assert!(!page(&plain, path).contains(r#"id="filter""#), "{path}");
        let with_menus = page(&varied, path);
        assert_has(&with_menus, r#"id="filter""#);
        assert_has(
            &words_of(&with_menus),
            "Any tag docs &amp; more ui Any owner The agent Tester Nobody Any agent Claude Second",
        );
    }
}

#[test]
fn mcp_lists_take_the_filter_and_refuse_a_misspelt_one() {
    let board = four_cards();
    let call = |name, arguments| super::call_over_mcp(&board.sandbox, name, arguments);
    let json_of = |name, arguments| serde_json::from_str::<Value>(&call(name, arguments)).unwrap();
    assert_eq!(ids(&json_of("board", json!({"tag": "ui"}))["cards"]), "3 1");
    assert_eq!(ids(&json_of("inbox", json!({"agent": "Second"}))), "2");
    assert_eq!(ids(&json_of("search", json!({"words": "card", "owner": "none"}))), "4");
    assert_has(&call("inbox", json!({"tags": "ui"})), r#"Did you mean "tag"?"#);
}
