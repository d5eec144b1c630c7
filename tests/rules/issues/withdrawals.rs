//! What becomes of a card whose issue is closed, unlabelled or gone.

use relay::model::forge::issue::Closure;
use serde_json::json;

use super::{LANDED, Project};
use crate::support::assert_has;
use crate::support::world::request;

/// Something that is done to issue 1, and what its card is then told.
type Withdrawal = (fn(&Project), &'static str);

const WITHDRAWALS: [Withdrawal; 3] = [
    (|project| project.forge.close_by_hand(1, "ada"), "acme/shop#1 has been closed by ada."),
    (|project| project.forge.unlabel(1), "acme/shop#1 no longer has its label."),
    (|project| project.forge.issues.borrow_mut().clear(), "has been deleted, or transferred"),
];

fn answer(project: &Project) {
    project.world.as_person(|tx| tx.answer("1", request(json!({"answer": "Go on"})))).unwrap();
    project.world.tick();
}

#[test]
fn a_card_that_has_not_begun_is_archived() {
    for (withdraw, news) in WITHDRAWALS {
        let project = Project::with_a_card();
        withdraw(&project);
        project.poll();
        assert_eq!(project.place(), "archived");
        assert_has(&project.timeline(), news);
    }
}

#[test]
fn a_card_at_work_asks_a_person_once() {
    for (withdraw, news) in WITHDRAWALS {
        let project = Project::at_work();
        withdraw(&project);
        project.poll();
        assert_eq!(project.place(), "Work needs_input");
        assert_has(&project.timeline(), news);
        answer(&project);
        project.poll();
        project.land();
    }
}

#[test]
fn a_card_in_review_is_told_at_once_and_asks_before_it_ships() {
    for is_reopened in [false, true] {
        let project = Project::at_work();
        project.finish_a_node(json!({}));
        project.forge.close_by_hand(1, "sam");
        project.poll();
        assert_eq!(project.place(), "Work:Review in_review");
        assert_has(&project.timeline(), "closed by sam. Archive the card, unless");
        if is_reopened {
            project.forge.reopen(1);
            project.poll();
        }
        project.approve();
        if !is_reopened {
            assert_eq!(project.place(), "Ship needs_input");
            answer(&project);
        }
        assert_eq!(project.place(), "Ship working");
    }
}

#[test]
fn only_a_collaborator_brings_an_archived_card_back() {
    let project = Project::with_a_card();
    project.forge.unlabel(1);
    project.poll();
    project.forge.label(1, "sam");
    project.poll();
    assert_eq!((project.place().as_str(), project.sync("issues").passed_over), ("archived", 1));
    project.forge.label(1, "ada");
    project.poll();
    assert_eq!((project.place().as_str(), project.count_cards()), ("Backlog ready", 1));
}

#[test]
fn a_card_that_a_person_archived_stays_so_until_its_issue_is_labelled_again() {
    let project = Project::with_a_card();
    project.world.as_person(|tx| tx.archive("1")).unwrap();
    project.forge.close_by_hand(1, "sam");
    project.poll();
    project.forge.reopen(1);
    project.poll();
    assert_eq!(project.place(), "archived");
    project.forge.label(1, "ada");
    project.poll();
    assert_eq!(project.place(), "Backlog ready");
}

#[test]
fn an_issue_that_slips_between_two_pages_is_not_taken_for_closed() {
    let project = Project::with_a_card();
    project.forge.unlisted.set(Some(1));
    project.poll();
    assert_eq!(project.place(), "Backlog ready");
}

#[test]
fn another_label_on_the_trigger_archives_nothing() {
    let project = Project::with_a_card();
    project.set_trigger("issues", json!({"poll": "github", "label": "agents"}));
    project.forge.unlabel(1);
    project.poll();
    assert_eq!(project.place(), "Backlog ready");
}

#[test]
fn a_closing_by_the_cards_own_work_asks_nobody_even_before_the_landing_is_reported() {
    let by_commit = |card: &str| Closure {
        commit: Some(LANDED.parse().unwrap()),
        message: Some(format!("Mend\n\nCloses: acme/shop#1\nRelay-Card: {card} abc")),
        ..Closure::default()
    };
    let by_pull_request =
        |branch: &str| Closure { branch: Some(branch.to_owned()), ..Closure::default() };
    for (closure, place) in [
        (by_commit("RLY-1"), "Ship working"),
        (by_commit("RLY-11"), "Ship needs_input"),
        (by_pull_request("mend-the-cart"), "Ship working"),
        (by_pull_request("someone-elses"), "Ship needs_input"),
    ] {
        let project = Project::with_a_card();
        let branch = json!({"branch": "mend-the-cart"});
        project.world.as_person(|tx| tx.edit_card("1", request(branch))).unwrap();
        project.start_work();
        project.finish_a_node(json!({}));
        project.approve();
        project.forge.close(1, closure);
        project.poll();
        assert_eq!(project.place(), place);
    }
}

#[test]
fn a_card_with_tries_is_told_and_they_hear_its_collaborators() {
    let project = Project::at_work();
    let tries = json!({"agents": ["Claude", "Codex"]});
    project.world.as_person(|tx| tx.start_tries("1", &request(tries))).unwrap();
    project.forge.comment(1, "ada", "For each try");
    project.forge.close_by_hand(1, "ada");
    project.poll();
    assert_eq!(project.place(), "Work working");
    assert_has(&project.timeline(), "closed by ada. Archive the card, unless");
    let first_try = project.world.read(|tx| tx.card_view("1.1"));
    assert!(first_try.timeline.iter().any(|entry| entry.text() == "For each try"));
}

#[test]
fn the_inbox_and_the_review_tell_of_a_closed_issue_until_it_is_reopened() {
    let project = Project::at_work();
    project.finish_a_node(json!({}));
    let places_that_tell = || {
        let shown = [
            project.world.read(|tx| tx.inbox())[0].why.detail.to_string(),
            project.world.read(|tx| relay::web::pages::card::page(tx, "RLY-1")),
            project.card().issue_notice.unwrap_or_default(),
        ];
        let banner = r#"<p class="banner bad">The issue acme/shop#1 has been closed"#;
        let [inbox, page, notice] = shown;
        [inbox.contains("closed by sam"), page.contains(banner), notice.contains("closed by sam")]
    };
    project.forge.close_by_hand(1, "sam");
    project.poll();
    assert_eq!(places_that_tell(), [true; 3]);
    project.forge.reopen(1);
    project.poll();
    assert_eq!(places_that_tell(), [false; 3]);
}

#[test]
fn a_card_that_asks_about_its_issue_leaves_its_place_in_ship_to_the_next() {
    let close: fn(&Project) = |project| {
        project.forge.close_by_hand(1, "sam");
        project.poll();
    };
    let ask: fn(&Project) = |project| {
        project.world.as_person(|tx| tx.ask("1", request(json!({"question": "Now?"})))).unwrap();
    };
    let nothing: fn(&Project) = |_| {};
    for (in_review, in_ship, next_stage) in
        [(close, nothing, "Ship"), (nothing, close, "Ship"), (nothing, ask, "Work:Done")]
    {
        let project = Project::at_work();
        project.finish_a_node(json!({}));
        let next = json!({"title": "Next", "stage": "Next up"});
        project.world.as_person(|tx| tx.create_card(request(next), None)).unwrap();
        project.world.tick();
        project.finish_a_node(json!({}));
        in_review(&project);
        project.approve();
        in_ship(&project);
        assert_eq!(project.place(), "Ship needs_input");
        project.world.as_person(|tx| tx.approve("2", &request(json!({})))).unwrap();
        project.world.tick();
        assert_eq!(project.world.read(|tx| tx.card_view("2")).summary.stage, next_stage);
    }
}

#[test]
fn the_question_goes_once_the_issue_is_wanted_again() {
    let close: fn(&Project) = |project| project.forge.close_by_hand(1, "ada");
    let reopen: fn(&Project) = |project| project.forge.reopen(1);
    let unlabel: fn(&Project) = |project| project.forge.unlabel(1);
    for (withdraw, undo, place) in [
        (close, reopen, "Work working"),
        (unlabel, |project| project.forge.label(1, "ada"), "Work working"),
        (unlabel, |project| project.forge.label(1, "sam"), "Work needs_input"),
    ] {
        let project = Project::at_work();
        withdraw(&project);
        project.poll();
        undo(&project);
        project.poll();
        assert_eq!(project.place(), place);
    }

    let project = Project::at_work();
    project.finish_a_node(json!({}));
    close(&project);
    project.poll();
    project.approve();
    reopen(&project);
    project.poll();
    assert_eq!(project.place(), "Ship working");
}

#[test]
fn a_reopened_issue_answers_no_other_question() {
    let project = Project::at_work();
    project.forge.close_by_hand(1, "sam");
    project.poll();
    project.world.as_person(|tx| tx.ask("1", request(json!({"question": "Which key?"})))).unwrap();
    project.forge.reopen(1);
    project.poll();
    assert_eq!(project.place(), "Work needs_input");
}

#[test]
fn a_card_says_why_a_reopened_issue_does_not_bring_it_back() {
    let project = Project::with_a_card();
    project.forge.close_by_hand(1, "sam");
    project.poll();
    project.forge.edit(1, "sam", "Something else");
    project.forge.reopen(1);
    project.poll();
    assert_eq!(project.place(), "archived");
    assert_has(&project.timeline(), "reopened, but is passed over: #1 has been edited");
}
