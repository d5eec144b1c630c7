//! A decision names what it was made on, and is refused if that has changed.

use relay::board::{DiffStart, Result, WriteTx};
use relay::model::api::requests::NewKey;
use relay::model::board::access::{Caller, Role};
use relay::model::card::review_comment::DraftComment;
use relay::model::refusal::RefusalCode;
use relay::web::pages;
use serde_json::{Value, json};

use super::script::{run, simple};
use super::{ESCALATING, board_cases};
use crate::support::world::{World, request};
use crate::support::{assert_has, assert_null, flow, template_with, words_of};

const TO_REVIEW: &str = "runner 1\nnew\nimplement succeeded +commit\ntests succeeded";

board_cases! {
    a_commit_with_no_diff_cannot_be_approved_until_a_runner_sends_one(simple()) "
        runner 1
        new
        implement succeeded +commit +no_checkpoint
        tests succeeded +no_checkpoint => at=Code:Review in_review; because~no diff of its commit
        approve => !no_diff; approved_sha=none
        reject => reviewed_sha=none
        implement succeeded +no_changes
        tests succeeded
        pause
        approve => at=Code:Done ready"

    work_that_has_landed_does_not_prove_no_changes_once_the_card_is_reopened(simple()) "
        runner 1
        new
        implement succeeded +commit
        tests succeeded
        approve
        rebase succeeded
        tests succeeded
        land succeeded +landed => at=Done ready
        move Code
        implement succeeded +no_changes => details~(no_changes_unproven)
        implement succeeded +commit
        tests succeeded
        reject
        implement succeeded +no_changes => jobs=tests 1.1"
}

fn card(world: &World) -> Value {
    json!(world.read(|tx| tx.card_view("1")))
}

fn fix(world: &World) -> String {
    world.read(|tx| tx.diagnose("1")).fix.unwrap().to_string()
}

fn code<T>(result: Result<T>) -> Option<RefusalCode> {
    result.err().map(|error| error.into_refusal().code)
}

fn approve(world: &World, body: Value) -> Option<RefusalCode> {
    code(world.as_person(|tx| tx.approve("1", &request(body))))
}

fn reject(world: &World, body: Value) -> Option<RefusalCode> {
    code(world.as_person(|tx| tx.reject("1", request(body))))
}

fn answer(world: &World, question_id: &Value) -> Option<RefusalCode> {
    let body = json!({"answer": "Yes", "question_id": question_id});
    code(world.as_person(|tx| tx.answer("1", request(body))))
}

#[test]
fn a_review_of_a_spec_is_refused_once_the_spec_has_changed() {
    let world = run(&simple(), "new Backlog\npatch {spec: 'Keep the data'}\nmove Code:Review");
    let first = card(&world)["fingerprint"].clone();
    assert!(
        fix(&world).contains(&format!("approve RLY-1 --fingerprint {}", first.as_str().unwrap()))
    );
    world.as_person(|tx| tx.comment("1", "A comment changes nothing".into(), None)).unwrap();
    assert_eq!(card(&world)["fingerprint"], first);

    world.as_person(|tx| tx.edit_card("1", request(json!({"spec": "Drop the data"})))).unwrap();
    assert_eq!(approve(&world, json!({"fingerprint": first})), Some(RefusalCode::StaleReview));
    assert_eq!(
        reject(&world, json!({"note": "No", "fingerprint": first})),
        Some(RefusalCode::StaleReview)
    );
    assert_eq!(approve(&world, json!({"fingerprint": card(&world)["fingerprint"]})), None);
}

#[test]
fn a_review_of_a_plan_shows_its_tasks_and_is_refused_once_they_or_the_title_change() {
    let world = run(&simple(), "new Backlog\nmove Code:Review");
    let add_a_task = || {
        let tasks = json!([{"title": "Drop the table", "body": "With no backup"}]);
        world.as_person(|tx| tx.add_tasks("1", request(tasks))).unwrap();
    };
    let retitle = || {
        world.as_person(|tx| tx.edit_card("1", request(json!({"title": "Another"})))).unwrap();
    };
    for change in [&add_a_task as &dyn Fn(), &retitle] {
        let seen = card(&world)["fingerprint"].clone();
        change();
        assert_eq!(approve(&world, json!({"fingerprint": seen})), Some(RefusalCode::StaleReview));
    }
    let page = world.read(|tx| pages::review::page(tx, "1", Some(&DiffStart::Base), None));
    assert_has(&words_of(&page), "Tasks 1. Drop the table With no backup");
    assert_eq!(approve(&world, json!({"fingerprint": card(&world)["fingerprint"]})), None);
}

#[test]
fn too_little_of_the_right_commit_is_not_called_another_commit() {
    let world = run(&simple(), TO_REVIEW);
    let commit = card(&world)["git_sha"].as_str().unwrap().to_owned();
    assert_eq!(approve(&world, json!({"git_sha": commit[..6]})), Some(RefusalCode::Invalid));
    assert_eq!(approve(&world, json!({"git_sha": commit[..7]})), None);
}

#[test]
fn a_review_of_a_card_with_no_commit_is_refused_once_it_has_one() {
    let without_a_commit = card(&run(&simple(), "new"))["fingerprint"].clone();
    let world = run(&simple(), TO_REVIEW);
    assert_eq!(
        approve(&world, json!({"fingerprint": without_a_commit})),
        Some(RefusalCode::StaleReview)
    );
    assert_eq!(
        reject(&world, json!({"note": "No", "git_sha": "1111111"})),
        Some(RefusalCode::StaleReview)
    );
    assert_null(&card(&world), "reviewed_sha");
    assert_eq!(reject(&world, json!({"note": "No", "git_sha": card(&world)["git_sha"]})), None);
}

#[test]
fn an_answer_goes_only_to_the_question_that_it_names() {
    let template = template_with(flow(ESCALATING.0, ESCALATING.1));
    for stop in ["a asks", "a failed"] {
        let world = run(&template, &format!("runner 1\nnew\n{stop}"));
        let ask = || world.as_person(|tx| tx.ask("1", request(json!({"question": "Which one?"}))));
        let first = card(&world)["question_id"].clone();
        assert!(fix(&world).ends_with(&format!("--question {first}")), "{}", fix(&world));
        assert_eq!(answer(&world, &first), None);
        assert_null(&card(&world), "question_id");

        ask().unwrap();
        assert_eq!(answer(&world, &first), Some(RefusalCode::StaleQuestion));
        let second = card(&world)["question_id"].clone();
        ask().unwrap();
        assert_eq!(answer(&world, &second), Some(RefusalCode::StaleQuestion));
        assert_eq!(answer(&world, &Value::Null), None);
    }
}

#[test]
fn drafts_are_one_persons_on_one_card_and_go_only_when_they_are_sent() {
    let world = run(&simple(), &format!("{TO_REVIEW}\nnew Backlog"));
    let commit = card(&world)["git_sha"].clone();
    let draft = |commit: &Value, base: Option<String>, line: u32, body: &str| {
        let side = if base.is_some() { "old" } else { "new" };
        json!({"git_sha": commit, "base_sha": base, "path": "a.rs", "side": side, "line": line, "body": body})
    };
    let save = |draft: &Value| {
        let draft = request(draft.clone());
        code(world.as_person(|tx| tx.save_draft_comment("1", draft)))
    };
    let sent = [
        draft(&commit, None, 1, "On a new line"),
        draft(&commit, Some("b".repeat(40)), 2, "On a removed line"),
        draft(&json!("c".repeat(40)), None, 3, "On an earlier commit"),
    ];
    let kept = draft(&commit, None, 4, "Not sent");
    let edits = [
        draft(&commit, None, 1, "Replaced"),
        draft(&commit, None, 5, "Removed"),
        draft(&commit, None, 5, " "),
    ];
    for draft in edits.iter().chain(&sent).chain([&kept]) {
        assert_eq!(save(draft), None);
    }
    let on_no_commit = draft(&json!("undefined"), None, 1, "On no commit");
    assert!(serde_json::from_value::<DraftComment>(on_no_commit).is_err());

    let new_key =
        |tx: &mut WriteTx| tx.mint_key(&NewKey { name: "Other".into(), role: Role::Member });
    let other = Caller::Key(world.as_person(new_key).unwrap().record);
    let drafts =
        |caller, card| json!(world.board().read(caller, |tx| tx.draft_comments(card)).unwrap());
    assert_eq!(drafts(&world.person, "1"), json!([sent[0], sent[1], sent[2], kept]));
    assert_eq!([drafts(&other, "1"), drafts(&world.person, "2")], [json!([]), json!([])]);

    assert_eq!(reject(&world, json!({"comments": []})), Some(RefusalCode::MissingNote));
    assert_eq!(reject(&world, json!({"comments": sent})), None);
    assert_eq!(
        card(&world)["rejection"]["note"],
        "a.rs:1: On a new line\n\n\
         a.rs:2 (before the change, in bbbbbbbb): On a removed line\n\n\
         a.rs:3 (in the earlier commit cccccccc): On an earlier commit"
    );
    assert_eq!(drafts(&world.person, "1"), json!([kept]));
}
