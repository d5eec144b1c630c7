//! What each reviewer is shown of a card's commits, however many, large or odd they are.

use std::sync::Arc;
use std::sync::atomic::{AtomicU16, Ordering};

use serde_json::{Value, json};

use super::checkpoints::act_minutes_later;
use crate::support::http::Api;
use crate::support::sandbox::{RELAY, TestSandbox};
use crate::support::team::Team;
use crate::support::{assert_has, web};

const IN_REVIEW: &str = "Code:Review in_review";

fn expire_what_is_not_needed(team: &mut Team) {
    act_minutes_later(team, 2 * 24 * 60, |board| board.expire().unwrap());
}

fn paths(diff: &Value) -> Vec<&str> {
    diff["files"].as_array().unwrap().iter().map(|file| file["path"].as_str().unwrap()).collect()
}

fn member(team: &Team, name: &str) -> Api {
    let key = team.ok(&["key", "create", name, "--role", "member", "--field", "key"]);
    Api { url: team.url.clone(), key: Some(key) }
}

fn what_is_new(person: &Api, card: &str) -> String {
    let path = format!("/api/cards/{card}/diff?since_review=1");
    paths(&person.call("GET", &path, &Value::Null).data()).join(" ")
}

#[test]
fn what_is_new_is_since_this_persons_own_review_whichever_runner_goes_on() {
    let mut team = Team::simple_with_a_remote();
    let mut first = team.runner_in("one");
    // Each round amends, so that a reviewed commit is in no later commit's history.
    let script = "for name in a b c; do [ -e $name ] || break; done; echo $name > $name; git add -A
        [ $name = a ] && finish || { git commit -q --amend -m More; relay outcome succeeded; }";
    let card = team.card("Three rounds", script);
    let [bob, newcomer] = ["Bob", "Newcomer"].map(|name| member(&team, name));
    let a = team.rests(&card, IN_REVIEW)["git_sha"].as_str().unwrap().to_owned();
    team.ok(&["reject", &card, "More", "--sha", &a]);
    team.rests(&card, IN_REVIEW);
    assert_has(&team.fails(&["reject", &card, "Late", "--sha", &a]), "is not the commit");

    first.stop();
    bob.post(&format!("/api/cards/{card}/reject"), json!({"note": "More"})).data();
    expire_what_is_not_needed(&mut team);
    let _second = team.runner_in("two");
    team.rests(&card, IN_REVIEW);
    assert_eq!(what_is_new(&team.api(), &card), "b c");
    assert_eq!(what_is_new(&bob, &card), "c");
    assert_eq!(what_is_new(&newcomer, &card), "a b c");
    assert_eq!(paths(&team.json(&["diff", &card, "--since", &a[..8]])), ["b", "c"]);
    let unknown = team.relay(&["diff", &card, "--since", "0000000", "--stat"]);
    assert_eq!(unknown.stdout.lines().count(), 3);
    assert_has(&unknown.stderr, "this is the whole change");
}

#[test]
fn a_review_of_the_released_format_stays_its_reviewers_own() {
    let sandbox = TestSandbox::new();
    sandbox.sh(concat!("cp -r '", env!("CARGO_MANIFEST_DIR"), "/fixtures/formats/1/data' .."));
    let team = Team::reopen(sandbox);
    let start = |person: &Api| {
        person.call("GET", "/api/cards/2/diff?since_review=1", &Value::Null).data()["base_sha"]
            .clone()
    };
    assert_eq!(start(&team.api()), team.json(&["card", "2"])["reviewed_sha"]);
    assert_eq!(start(&member(&team, "Other")), team.json(&["diff", "2"])["base_sha"]);
}

#[test]
fn a_piped_diff_rebuilds_the_commit_whatever_its_files_hold() {
    let mut team = Team::simple();
    team.sh(r"printf 'one\r\ntwo\r\n' > dos; printf 'caf\351\n' > latin; printf '\0\1' > binary; seq 50 > old
        git add -A; git commit -qm Files");
    let _runner = team.runner();
    let script = r#"if told Text; then
            printf 'd\351j\340\n' >> latin
            printf '\0\2\377' > binary
            printf 'x\n' > "$(printf 'n\351\nx')"
            mv old new
            seq -f '%070.0f' 90000 > a.lock
            echo last > z
        else printf 'one\r\n\033[2J\r\nno end' > dos; fi; finish"#;
    let card = team.card("Odd files", script);
    let tree_after = |start: &str, flag: &str| {
        team.sh(&format!(
            "export GIT_INDEX_FILE=$SANDBOX/index; git read-tree {start}
            '{RELAY}' diff 1 {flag} > ../patch; git apply --cached ../patch; git write-tree"
        ))
    };
    let in_review = || {
        let commit = team.rests(&card, IN_REVIEW)["git_sha"].as_str().unwrap().to_owned();
        let tree = team.sh(&format!("git rev-parse {commit}^{{tree}}"));
        (commit, tree)
    };
    let (reviewed, tree) = in_review();
    assert_eq!(tree_after("main", ""), tree);

    team.ok(&["reject", &card, "Text is not all"]);
    let (_, tree) = in_review();
    assert_eq!(tree_after("main", ""), tree);
    assert_eq!(tree_after(&reviewed, "--since-review"), tree);
    assert_eq!(
        team.ok(&["diff", &card, "--stat"]),
        "a.lock      +90000  -0\n\
         binary      binary\n\
         dos         +2      -1\n\
         latin       +1      -0\n\
         old => new  +0      -0\n\
         n\u{fffd}\u{240a}x        +1      -0\n\
         z           +1      -0"
    );
    let diff = team.json(&["diff", &card]);
    assert_eq!(diff["truncated"], true);
    assert!(diff["diff"].as_str().unwrap().ends_with("+last\n"));

    let patch = team.ok(&["diff", &card, "--field", "patch"]);
    expire_what_is_not_needed(&mut team);
    assert!(team.path("data/blobs").join(patch).is_file());
}

#[test]
fn a_checkpoint_that_a_proxy_refuses_blocks_the_card_until_it_gets_through() {
    let team = Team::simple_with_a_remote();
    let refusal = Arc::new(AtomicU16::new(413));
    let daemon = team.url.clone();
    let status = Arc::clone(&refusal);
    let proxy = web::serve(move |request, body| match status.load(Ordering::SeqCst) {
        status @ 400.. if request.url().ends_with("/checkpoint") => {
            Some((status, b"<h1>No</h1>".to_vec()))
        }
        _ => web::forward(&daemon, request, &body),
    });
    let _runner = team.runner_through("one", &proxy);
    let card = team.card("Unseen", "touch a.txt; finish || relay outcome succeeded --no-changes");
    for next in [403, 0] {
        team.rests(&card, "Code needs_input");
        let answered = format!(
            "A proxy in front of the board answered {}",
            refusal.swap(next, Ordering::SeqCst)
        );
        assert_has(&team.ok(&["why", &card]), &answered);
        assert_has(&team.fails(&["diff", &card]), "has no diff of RLY-1's commit");
        team.ok(&["retry", &card]);
    }
    team.rests(&card, IN_REVIEW);
    assert_eq!(team.ok(&["diff", &card, "--stat"]), "a.txt  +0  -0");
}
