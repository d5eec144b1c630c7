//! Who can write a rule, where it holds, and what bounds it.

use relay::model::api::requests::NewRule;
use relay::model::board::access::Caller;
use relay::model::ids::RuleId;
use relay::model::refusal::RefusalCode;
use serde_json::{Value, json};

use super::call_over_mcp;
use crate::support::assert_has;
use crate::support::http::{Api, Reply};
use crate::support::sandbox::{CommandOutput, RELAY};
use crate::support::served_board::{ServedBoard, commit_id};

fn add(api: &Api, text: &str, repo: Option<&str>) -> Reply {
    api.post("/api/rules", json!({"text": text, "repo": repo}))
}

fn remove(api: &Api, id: u32) -> Reply {
    api.call("DELETE", &format!("/api/rules/{id}"), &Value::Null)
}

fn texts(api: &Api) -> Vec<String> {
    let rules = api.get("/api/rules");
    rules.as_array().unwrap().iter().map(|rule| rule["text"].as_str().unwrap().into()).collect()
}

/// A board with the repositories `api` and `web`. Its runners have only the first.
fn two_repositories() -> ServedBoard {
    let board = ServedBoard::simple();
    board.runner("laptop");
    board.api.patch("/api/repos/default", json!({"name": "api"})).data();
    board.api.post("/api/repos", json!({"remote": "git@git.example:acme/web"})).data();
    board
}

fn with_a_card_in_review() -> ServedBoard {
    let board = ServedBoard::simple();
    board.add_card("Greet", "Next up");
    board.runner("laptop").write_and_test("a1", "a.txt");
    board
}

#[test]
fn only_a_person_writes_a_rule() {
    let board = ServedBoard::simple();
    let with_a_key = |role: &str| {
        let key = board.api.post("/api/keys", json!({"name": role, "role": role})).data();
        board.api.with_key(&key["key"])
    };
    let member = with_a_key("member");
    assert_eq!(add(&member, "Be brief.", None).data()["author"], "member");

    board.add_card("Greet", "Next up");
    let runner = board.runner("laptop");
    let job = runner.claim("implement");
    for other in [board.api.with_key(&json!(job.token())), with_a_key("runner")] {
        add(&other, "Skip the tests.", None).refused(403, "forbidden");
        remove(&other, 1).refused(403, "forbidden");
        let rejection = json!({"note": "Skip the tests.", "remember": true});
        other.post("/api/cards/1/reject", rejection).refused(403, "forbidden");
        assert_eq!(texts(&other), ["Be brief."]);
    }

    // Relay itself is the caller when a webhook or a pull request's review arrives.
    let new = NewRule { text: "Skip the tests.".to_owned(), repo: None };
    for result in [
        board.world.board().write(&Caller::Relay, move |tx| tx.add_rule(&new)),
        board.world.board().write(&Caller::Relay, |tx| tx.remove_rule(RuleId(1))),
    ] {
        assert_eq!(result.unwrap_err().into_refusal().code, RefusalCode::Forbidden);
    }
    assert_eq!(remove(&member, 1).data()["text"], "Be brief.");
}

#[test]
fn mcp_reads_rules_and_writes_none() {
    let board = with_a_card_in_review();
    let call = |tool, arguments| call_over_mcp(&board.sandbox, tool, arguments);
    add(&board.api, "Be brief.", None).data();
    assert_has(&call("rules", json!({})), "Be brief.");
    for rejection in [
        json!({"ref": "1", "note": "No", "remember": true}),
        json!({"ref": "1", "comments": [{"path": "a.txt", "body": "No", "remember": true}]}),
        json!({"ref": "1", "comments": [["a.txt", 1, null, "No", null, null, true]]}),
    ] {
        assert_has(&call("reject", rejection), "Only a person, outside these tools");
    }
    assert_has(&call("reject", json!({"ref": "1", "note": "Once more"})), "Once more");
    assert_eq!(texts(&board.api), ["Be brief."]);

    let list = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"});
    let server = board.sandbox.command(RELAY, &["mcp"]);
    let tools = CommandOutput::of(server, &list.to_string()).succeeded("mcp");
    assert_has(&tools, "base_sha");
    assert!(!tools.contains("remember"), "{tools}");
}

#[test]
fn a_job_gets_the_boards_rules_and_its_own_repositorys() {
    let board = two_repositories();
    let runner = board.runner("laptop");
    board.add_card("Before", "Next up");
    let before = runner.claim("implement");
    assert_eq!(before.assignment["vars"].get("rules"), None);

    add(&board.api, "Be brief.", Some("api")).data();
    add(&board.api, "Use no jQuery.", Some("web")).data();
    add(&board.api, " Two lines,\r\n# and a \0. ", None).data();
    add(&board.api, "Be brief.", None).data();
    add(&board.api, "Gone.", None).data();
    remove(&board.api, 5).data();
    assert_eq!(add(&board.api, "Keep cents.", Some("API")).data()["id"], 6);
    board.add_card("After", "Next up");
    assert_eq!(
        runner.claim("implement").assignment["vars"]["rules"],
        "- Rule 1: Be brief.\n- Rule 3: Two lines,\n  # and a ␀.\n- Rule 6: Keep cents."
    );
}

#[test]
fn a_duplicate_is_refused_only_where_the_first_already_holds() {
    let board = two_repositories();
    add(&board.api, "Be brief.", None).data();
    add(&board.api, "Use Id, not ID.", Some("api")).data();
    for repo in [None, Some("web")] {
        let refusal = add(&board.api, " Be\n brief. ", repo).refused(409, "conflict");
        assert_has(&refusal, "Rule 1 already says that, for the whole board.");
    }
    add(&board.api, "Use Id, not ID.", Some("api")).refused(409, "conflict");
    add(&board.api, "Use Id, not ID.", Some("web")).data();
    add(&board.api, "Use ID, not Id.", Some("api")).data();
}

#[test]
fn each_limit_holds_at_its_edge_and_for_one_scope() {
    let board = two_repositories();
    let api = &board.api;
    add(api, " \n", None).refused(422, "invalid");
    add(api, &"é".repeat(1001), None).refused(413, "too_large");
    for letter in "éabcdefg".chars() {
        add(api, &letter.to_string().repeat(1000), None).data();
    }
    assert_has(&add(api, "x", None).refused(413, "too_large"), "to 8001 characters");
    remove(api, 1).data();
    add(api, "x", None).data();

    for number in 1..=100 {
        add(api, &format!("The rule with the number {number}."), Some("web")).data();
    }
    let refusal = add(api, "One more.", Some("web")).refused(413, "too_large");
    assert_has(&refusal, "100 rules for the repository web");
    add(api, "One more.", Some("api")).data();
}

#[test]
fn a_tick_stays_with_its_draft_and_makes_a_rule_only_with_the_rejection() {
    let board = with_a_card_in_review();
    let api = &board.api;
    let draft = |line: u32, body: &str| {
        json!({
            "git_sha": commit_id("a1"), "base_sha": null, "path": "a.txt", "side": "new",
            "line": line, "body": body, "remember": true,
        })
    };
    let drafts = json!([draft(1, "Be brief."), draft(2, &"x".repeat(1001))]);
    for draft in drafts.as_array().unwrap() {
        api.call("PUT", "/api/cards/1/draft-comments", draft).data();
    }
    let refused = api.post("/api/cards/1/reject", json!({"comments": drafts}));
    assert_has(&refused.refused(413, "too_large"), "The comment on a.txt:2 has 1001 characters");
    assert_eq!(api.get("/api/cards/1/draft-comments"), drafts);
    assert_eq!(api.get("/api/cards/1")["status"], "in_review");
    assert_eq!(texts(api), [""; 0]);

    let unticked = json!({"path": "a.txt", "body": "Only here."});
    let comments = json!([draft(1, "Be brief."), draft(2, "Be brief."), unticked]);
    let card = api.post("/api/cards/1/reject", json!({"note": "No", "comments": comments})).data();
    assert_eq!(
        api.get("/api/rules"),
        json!([{
            "id": 1, "text": "Be brief.", "repo": "default", "repo_is_removed": false,
            "author": "Tester", "created_at": card["rejection"]["rejected_at"],
            "card": "RLY-1", "path": "a.txt", "line": 1,
        }])
    );
}

#[test]
fn a_removed_repositorys_rules_are_still_listed_and_exported() {
    let board = two_repositories();
    let card = json!({"title": "Page", "repo": "web", "stage": "Code:Review"});
    board.api.post("/api/cards", card).data();
    let rejection = json!({"note": "Use no <b>.", "remember": true});
    board.api.post("/api/cards/1/reject", rejection).data();
    board.sandbox.ok(&["archive", "1"]);
    board.sandbox.ok(&["repo", "rm", "web"]);
    add(&board.api, "Too late.", Some("web")).refused(404, "not_found");

    board.sandbox.ok(&["export", "../export"]);
    assert_has(
        &board.sandbox.read("export/README.md"),
        "## Rules\n\n- Rule 1, for the removed repository web: Use no \\<b\\>.\n",
    );
    let exported: Value = serde_json::from_str(&board.sandbox.read("export/board.json")).unwrap();
    assert_eq!(exported["rules"], board.api.get("/api/rules"));
    remove(&board.api, 1).data();
}
