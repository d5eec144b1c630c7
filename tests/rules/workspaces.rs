//! A card's work in a repository: its base, and what a reopened card starts from.

use std::time::Duration;

use relay::model::card::diagnosis::Verdict;
use relay::model::protocol::{Assignment, CheckIn, RUNNER_VERSION};
use serde_json::{Value, json};

use crate::support::world::{World, request};
use crate::support::{assert_null, flow, template_with};

const COMMIT: &str = "1111111111111111111111111111111111111111";
const LANDED: &str = "2222222222222222222222222222222222222222";

/// A runner's name, its base, and whether that is the remote's default branch.
type Runner = (&'static str, &'static str, bool);

const ON_MAIN: Runner = ("a", "main", true);

/// Has card 1 in a flow of two nodes. `runner` has done the first, and sent its commit.
fn board_with_work_begun_by(runner: Runner) -> World {
    let two_nodes = flow("a: {}, b: {}", "start>a a.succeeded>b b.succeeded>done");
    let world = World::new(&template_with(two_nodes));
    let card = request(json!({"title": "A card", "stage": "Next up"}));
    world.as_person(move |tx| tx.create_card(card, None)).unwrap();
    let job = claim(&world, runner).unwrap();
    let checkpoint = json!({
        "lease_token": job.lease_token, "git_sha": COMMIT, "base_sha": "e".repeat(40),
        "files": [], "truncated": false, "diff": "", "is_portable": true,
    });
    world.board().store_checkpoint(&world.machine, job.id.clone(), request(checkpoint)).unwrap();
    succeed(&world, job, json!({"git_sha": COMMIT}));
    world
}

fn check_in((name, base, follows): Runner) -> CheckIn {
    request(json!({
        "runner": {
            "name": name, "version": RUNNER_VERSION, "base": base,
            "follows_the_default_branch": follows,
        },
        "capacity": {"exclusive": 1},
    }))
}

fn claim(world: &World, runner: Runner) -> Option<Assignment> {
    world.as_runner(move |tx| tx.claim(&check_in(runner))).unwrap()
}

fn succeed(world: &World, job: Assignment, mut report: Value) {
    report["lease_token"] = json!(job.lease_token);
    report["outcome"] = json!("succeeded");
    world.as_runner(move |tx| tx.report(&job.id, request(report))).unwrap();
}

fn let_every_runner_fall_silent(world: &World) {
    world.pass(Duration::from_secs(3600));
}

/// What the card's timeline says of its base.
fn news_of_the_base(world: &World) -> Vec<String> {
    let card = world.read(|tx| tx.card_view("1"));
    let texts = card.timeline.iter().map(|entry| entry.text().to_owned());
    texts.filter(|text| text.contains("base")).collect()
}

#[test]
fn a_card_moves_only_to_a_runner_with_its_base() {
    let world = board_with_work_begun_by(ON_MAIN);
    let_every_runner_fall_silent(&world);
    let on_a_release = ("b", "release", false);
    assert!(claim(&world, on_a_release).is_none());
    let why = world.read(|tx| tx.diagnose("1"));
    assert_eq!(why.verdict, Verdict::NoRunner);
    assert!(why.detail.to_string().starts_with("Its branch is on a,"), "{}", why.detail);

    // With a runner to go to, it is no longer tied to its own. That must not open it to any.
    let on_main = ("c", "main", false);
    world.as_runner(move |tx| tx.heartbeat(&check_in(on_main))).unwrap();
    assert!(claim(&world, on_a_release).is_none());
    assert_eq!(claim(&world, on_main).unwrap().name(), "b");
    assert_eq!(news_of_the_base(&world), [""; 0]);
}

#[test]
fn a_card_follows_its_own_runner_to_a_new_base() {
    let world = board_with_work_begun_by(("a", "mian", false));
    assert_eq!(claim(&world, ("a", "main", false)).unwrap().name(), "b");
    assert_eq!(news_of_the_base(&world), ["Its base is now main, in place of mian."]);
}

#[test]
fn a_card_on_the_default_branch_follows_a_rename_that_its_runner_missed() {
    let world = board_with_work_begun_by(("a", "master", true));
    let_every_runner_fall_silent(&world);
    assert_eq!(claim(&world, ("b", "main", true)).unwrap().name(), "b");
    assert_eq!(news_of_the_base(&world), ["Its base is now main, in place of master."]);
}

#[test]
fn a_card_on_a_named_base_does_not_follow_the_default_branch() {
    let world = board_with_work_begun_by(("a", "release", false));
    let_every_runner_fall_silent(&world);
    assert!(claim(&world, ("b", "main", true)).is_none());
    assert_eq!(claim(&world, ("a", "release", false)).unwrap().name(), "b");
    assert_eq!(news_of_the_base(&world), [""; 0]);
}

#[test]
fn a_card_whose_runner_was_removed_keeps_its_base_and_says_so() {
    let world = board_with_work_begun_by(("a", "release", false));
    let_every_runner_fall_silent(&world);
    world.as_person(|tx| tx.remove_runner("a")).unwrap();
    assert!(claim(&world, ("b", "main", false)).is_none());
    let why = world.read(|tx| tx.diagnose("1"));
    assert_eq!(why.verdict, Verdict::NoRunner);
    let expected = "Its base is release, and each connected runner has another.";
    assert_eq!(why.detail.to_string(), expected);
    assert_eq!(claim(&world, ("c", "release", false)).unwrap().name(), "b");
}

#[test]
fn a_card_whose_runner_was_removed_follows_a_rename_of_the_default_branch() {
    let world = board_with_work_begun_by(("a", "master", true));
    let_every_runner_fall_silent(&world);
    world.as_person(|tx| tx.remove_runner("a")).unwrap();
    assert_eq!(claim(&world, ("b", "main", true)).unwrap().name(), "b");
}

#[test]
fn a_runner_that_has_yet_to_hear_of_a_rename_does_not_undo_it() {
    let world = board_with_work_begun_by(("a", "master", true));
    for runner in [("b", "master", true), ("a", "main", true), ("b", "master", true)] {
        world.as_runner(move |tx| tx.heartbeat(&check_in(runner))).unwrap();
    }
    assert_eq!(news_of_the_base(&world), ["Its base is now main, in place of master."]);
}

#[test]
fn a_reopened_card_starts_with_nothing_from_the_workspace_that_landed() {
    let world = board_with_work_begun_by(ON_MAIN);
    let landing = claim(&world, ON_MAIN).unwrap();
    let result = json!({"git_sha": COMMIT, "landed_sha": LANDED, "remote_sha": COMMIT});
    succeed(&world, landing.clone(), result.clone());
    let landed = json!(world.read(|tx| tx.card_view("1")));
    assert_eq!(landed["landed_sha"], LANDED);

    world.as_person(|tx| tx.move_card("1", &request(json!({"stage": "Next up"})))).unwrap();
    let job = json!(claim(&world, ("b", "release", false)).unwrap());
    assert_eq!(job["branch_is_new"], true);
    assert_eq!(job["commits"]["has_been_elsewhere"], false);

    // Late repeats from the landing belong to the old workspace.
    let start = json!({"lease_token": landing.lease_token, "branch": "old", "git_sha": COMMIT});
    let id = landing.id.clone();
    world.as_runner(move |tx| tx.start_branch(&id, request(start))).unwrap();
    succeed(&world, landing, result);
    let reopened = json!(world.read(|tx| tx.card_view("1")));
    for field in ["branch", "git_sha", "remote_sha", "landed_sha"] {
        assert_null(&reopened, field);
    }
}

#[test]
fn a_card_that_is_rewound_to_its_base_has_an_empty_diff_before_a_runner_sends_one() {
    let world = World::new(&template_with(flow("a: {}", "start>a a.succeeded>done")));
    let card = request(json!({"title": "A card", "stage": "Next up"}));
    world.as_person(move |tx| tx.create_card(card, None)).unwrap();
    let job = claim(&world, ON_MAIN).unwrap();
    let base = "e".repeat(40);
    let start = json!({"lease_token": job.lease_token, "branch": "rly-1-a-card", "git_sha": base});
    let id = job.id.clone();
    world.as_runner(move |tx| tx.start_branch(&id, request(start))).unwrap();
    world.send_a_checkpoint(&job.id, &job.lease_token, Some(COMMIT)).unwrap();
    succeed(&world, job, json!({"git_sha": COMMIT}));
    let_every_runner_fall_silent(&world);

    world.as_person(|tx| tx.rewind("1", request(json!({"to": 1})))).unwrap();
    let card = json!(world.read(|tx| tx.card_view("1")));
    assert_eq!(card["git_sha"], base);
    assert_eq!(card["has_a_diff"], true);
}
