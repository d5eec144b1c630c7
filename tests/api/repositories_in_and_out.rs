//! How triggers, imports, notifications, the export and the pages take and name a repository.

use serde_json::{Value, json};

use crate::support::http::Api;
use crate::support::served_board::ServedBoard;
use crate::support::team::Team;
use crate::support::web::Receiver;
use crate::support::{assert_has, words_of};

/// Names a board's repository `api`, and adds `web`, whose base is `trunk`.
fn add_a_second_repository(api: &Api) {
    let first = json!({"name": "api", "remote": "git@git.example:acme/api", "base": "main"});
    api.post("/api/repos", first).data();
    api.post("/api/repos", json!({"remote": "git@git.example:acme/web", "base": "trunk"})).data();
}

fn two_repositories() -> ServedBoard {
    let board = ServedBoard::simple();
    add_a_second_repository(&board.api);
    board
}

fn page(board: &ServedBoard, path: &str) -> String {
    board.api.get(path).as_str().unwrap().to_owned()
}

#[test]
fn a_trigger_keeps_its_repository_and_holds_back_its_removal() {
    let board = two_repositories();
    let relay = &board.sandbox;
    let set = ["trigger", "set", "ci", "--preset", "github-workflow"];
    let saved = relay.ok(&[&set[..], &["--repo", "web"]].concat());
    assert_has(&saved, "Its cards go to Backlog, in web.");
    assert_has(&saved, r#""trunk""#);
    assert_has(&relay.fails(&[&set[..], &["--repo", "wbe"]].concat()), r#"no repository "wbe""#);

    board.api.patch("/api/repos/web", json!({"name": "site"})).data();
    assert_eq!(relay.json(&set)["repo"], "site");
    relay.ok(&["trigger", "fire", "ci"]);
    assert_eq!(board.api.get("/api/cards/1")["repo"], "site");

    relay.ok(&["archive", "1"]);
    let remove = || board.api.call("DELETE", "/api/repos/site", &Value::Null);
    assert_has(&remove().refused(422, "in_use"), "Triggers make cards in site: ci.");
    relay.ok(&[&set[..], &["--repo", "api"]].concat());
    remove().data();
}

#[test]
fn a_row_is_imported_once_into_each_repository() {
    let board = two_repositories();
    let file = board.sandbox.write("backlog.md", "- Update the licence\n");
    let import = |repo| board.sandbox.json(&["import", &file, "--repo", repo])[0].clone();
    for (repo, card, is_new) in
        [("web", "RLY-1", true), ("api", "RLY-2", true), ("web", "RLY-1", false)]
    {
        let result = import(repo);
        assert_eq!(result["ref"], card);
        assert_eq!(result["is_new"], is_new);
        assert_eq!(board.api.get(&format!("/api/cards/{card}"))["repo"], repo);
    }
    assert_has(&board.sandbox.fails(&["import", &file, "--repo", "wbe"]), "no repository");
}

#[test]
fn the_default_repository_is_that_of_the_clone() {
    let board = two_repositories();
    let relay = &board.sandbox;
    let file = relay.write("backlog.md", "- Update the licence\n");
    let set_a_trigger = ["trigger", "set", "issues", "--preset", "github-issue"];
    let create = |card| super::call_over_mcp(relay, "create", card);
    let created = |card| serde_json::from_str::<Value>(&create(card)).unwrap();

    assert_has(&relay.fails(&["import", &file]), "Name one with --repo: api, web.");
    assert_has(&relay.fails(&set_a_trigger), "Name one with --repo: api, web.");
    assert_has(&create(json!({"title": "Lost"})), r#"The argument "repo" is needed"#);

    relay.ok(&["repo", "add", "--name", "here"]);
    assert_has(&relay.ok(&["import", &file]), "added 1 card to the repository here.");
    assert_eq!(relay.json(&set_a_trigger)["repo"], "here");
    assert_eq!(created(json!({"title": "Plain"}))["repo"], "here");
    let lower = created(json!({"title": "Lower", "repo": "web", "base": "v2"}));
    let upper = created(json!({"title": "Upper", "on": lower["ref"]}));
    assert_eq!([&upper["repo"], &upper["base"], &upper["on"]], ["web", "v2", "RLY-3"]);
    assert_has(&super::call_over_mcp(relay, "inbox", json!({"repo": "wbe"})), "no repository");
}

#[test]
fn the_audit_compares_a_clones_ci_with_its_own_test_command() {
    let board = two_repositories();
    let relay = &board.sandbox;
    relay.write("repo/.gitlab-ci.yml", "check:\n  script:\n    - pytest\n");
    relay.ok(&["repo", "add", "--name", "here", "--verify", "cargo test"]);
    assert_has(&relay.ok(&["audit", "code"]), "1 finding");
    board.api.patch("/api/repos/here", json!({"verify_command": "pytest"})).data();
    assert_has(&relay.ok(&["audit", "code"]), "0 findings");
}

#[test]
fn lists_name_a_repository_among_several_and_a_base_that_is_not_the_usual_one() {
    let board = two_repositories();
    for (title, repo, base) in [("Usual", "web", "trunk"), ("Hotfix", "api", "release/2.2")] {
        let card = json!({"title": title, "repo": repo, "base": base, "stage": "Code:Review"});
        board.api.post("/api/cards", card).data();
    }
    let mut lists = vec![board.sandbox.ok(&["board"]), board.sandbox.ok(&["inbox"])];
    lists.extend(["/", "/inbox", "/search"].map(|path| words_of(&page(&board, path))));
    board.sandbox.ok(&["export", "../export"]);
    lists.push(board.sandbox.read("export/README.md"));
    for list in lists {
        assert_has(&list, "api → release/2.2");
        assert!(!list.contains("trunk"), "{list}");
    }
    let exported = board.sandbox.read("export/cards/RLY-1.md");
    assert_has(&exported, "- Repository: web\n- Base: trunk\n");

    for list in ["inbox", "cards"] {
        let cards = board.api.get(&format!("/api/{list}?repo=WEB"));
        assert_eq!(cards.as_array().unwrap().len(), 1);
        assert_eq!(cards[0]["repo_label"], "web");
    }
    let unknown = board.api.call("GET", "/api/board?repo=wbe", &Value::Null);
    assert_has(&unknown.refused(404, "not_found"), r#"no repository "wbe". It has api, web."#);
}

#[test]
fn a_board_with_one_repository_shows_no_label_and_no_menu_for_it() {
    let one = ServedBoard::simple();
    let two = two_repositories();
    for board in [&one, &two] {
        board.add_card("A card", "Code:Review");
    }
    for path in ["/", "/inbox", "/search", "/cards/1"] {
        for markup in ["repo-label", r#"name="repo""#] {
            assert!(!page(&one, path).contains(markup), "{path} has {markup}");
            assert_has(&page(&two, path), markup);
        }
    }
    let test_commands =
        |board| page(board, "/settings").matches(r#"name="verify_command""#).count();
    assert_eq!(test_commands(&one), 1);
    assert_eq!(test_commands(&two), 2);
}

#[test]
fn a_landing_stage_gives_its_limit_for_each_base() {
    let one = ServedBoard::simple();
    let two = two_repositories();
    for (board, repo) in [(&one, "default"), (&two, "api"), (&two, "web")] {
        let card = json!({"title": "A card", "repo": repo, "stage": "Ship"});
        board.api.post("/api/cards", card).data();
    }
    assert_has(&words_of(&page(&one, "/")), "Ship 1 of 1");
    assert_has(&words_of(&page(&two, "/")), "Ship 2, max 1 per base");
    assert_has(&two.sandbox.ok(&["board"]), "Ship  2, max 1 per base");
    assert_has(&two.sandbox.ok(&["board"]), "Code  0 of 20");
}

#[test]
fn a_notification_names_the_repository_and_the_base() {
    let team = Team::simple();
    let receiver = Receiver::answering(&[]);
    add_a_second_repository(&team.api());
    team.ok(&["notify", "add", "team", "webhook", &receiver.url]);
    let card = json!({"title": "Hotfix", "repo": "web", "base": "v2", "stage": "Code:Review"});
    team.api().post("/api/cards", card).data();
    let sent = receiver.wait_for(1)[0].json();
    assert_eq!([&sent["repo"], &sent["base"]], ["web", "v2"]);
    assert_eq!(sent["text"], "RLY-1 (web → v2) is ready for review: Hotfix");
}
