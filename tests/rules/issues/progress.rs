//! The one status comment, and the closing and reopening of an issue.

use relay::model::forge::issue::Closure;
use serde_json::json;

use super::forge::RELAYS_ACCOUNT;
use super::{LANDED, Project};
use crate::support::assert_has;
use crate::support::world::request;

const WORKING: &str = "RLY-1 is being worked on.";

#[track_caller]
fn assert_status_after_a_poll(project: &Project, expected: &str) {
    project.poll();
    assert_eq!(project.forge.status(1), [expected]);
}

fn landed() -> Project {
    let project = Project::at_work();
    project.land();
    project
}

fn close_by_the_landing_commit(project: &Project) {
    project.forge.close(1, Closure { commit: Some(LANDED.parse().unwrap()), ..Closure::default() });
}

#[test]
fn one_comment_follows_the_card_and_holds_nothing_that_was_said_on_it() {
    let project = Project::with_a_card();
    assert!(project.forge.status(1).is_empty());
    project.start_work();
    assert_status_after_a_poll(&project, WORKING);
    project.world.as_person(|tx| tx.ask("1", request(json!({"question": "Which key?"})))).unwrap();
    assert_status_after_a_poll(&project, "RLY-1 needs a person.");
    project.world.as_person(|tx| tx.answer("1", request(json!({"answer": "This"})))).unwrap();
    project.finish_a_node(json!({}));
    assert_status_after_a_poll(&project, "RLY-1 is in review.");
    project.world.as_person(|tx| tx.archive("1")).unwrap();
    assert_status_after_a_poll(&project, "RLY-1 has been archived, so work on it has stopped.");

    project.poll();
    let calls = project.forge.calls.get();
    project.poll();
    assert_eq!(project.forge.calls.get(), calls);
    assert!(project.forge.issue(1).is_open);
    assert!(!project.timeline().contains("**Relay:**"), "{}", project.timeline());
}

#[test]
fn a_comment_whose_reply_was_lost_is_found_again() {
    let project = Project::at_work();
    project.forge.loses_a_reply.set(true);
    project.poll();
    project.finish_a_node(json!({}));
    assert_status_after_a_poll(&project, "RLY-1 is in review.");
}

#[test]
fn a_comment_whose_reply_was_lost_is_found_on_an_issue_that_is_no_longer_listed() {
    let project = landed();
    project.forge.loses_a_reply.set(true);
    project.poll();
    project.poll();
    project.poll();
    assert_eq!(project.forge.status(1).len(), 1);
    assert!(project.sync("issues").problem.is_none());
}

#[test]
fn a_strangers_copy_of_the_comment_is_neither_taken_for_it_nor_hidden() {
    let project = Project::at_work();
    project.poll();
    let copy = project.forge.issue(1).comments[0].body.clone();
    project.forge.change(1, |issue, _| issue.comments.clear());
    project.forge.comment(1, "sam", &copy);
    project.forge.comment(1, "ada", &format!("> {copy}"));
    project.finish_a_node(json!({}));
    assert_status_after_a_poll(&project, "RLY-1 is in review.");
    let comments = project.forge.issue(1).comments;
    assert_eq!([&comments[0].body, &comments[1].body], [&copy, &format!("> {copy}")]);
    assert_has(&project.timeline(), "outside_comment sam on GitHub");
}

#[test]
fn a_second_status_comment_is_deleted() {
    let project = Project::at_work();
    project.poll();
    project.forge.comment(1, RELAYS_ACCOUNT, &project.forge.issue(1).comments[0].body);
    assert_status_after_a_poll(&project, WORKING);
}

#[test]
fn a_landing_that_the_forge_does_not_close_the_issue_for_closes_it_once() {
    let project = landed();
    project.poll();
    assert!(!project.forge.issue(1).is_open);
    assert_has(&project.forge.status(1)[0], &format!("as {LANDED}."));
    let timeline = project.timeline();
    project.poll();
    assert_eq!(project.timeline(), timeline);

    project.forge.reopen(1);
    project.poll();
    project.poll();
    assert!(project.forge.issue(1).is_open);
    assert_eq!((project.place().as_str(), project.count_cards()), ("Done ready", 1));
    assert_has(&project.timeline(), "acme/shop#1 is open, and has its label.");
}

#[test]
fn an_issue_that_was_closed_by_its_landing_and_reopened_while_relay_was_off_stays_open() {
    let project = landed();
    close_by_the_landing_commit(&project);
    project.forge.reopen(1);
    project.poll();
    assert!(project.forge.issue(1).is_open);
    assert_eq!(project.forge.status(1).len(), 1);
}

#[test]
fn a_revert_reopens_the_issue_that_the_landing_closed_and_no_other() {
    /// How the issue comes to be closed, and whether a revert then reopens it.
    type Case = (fn(&Project), bool);
    let cases: [Case; 3] = [
        (close_by_the_landing_commit, true),
        (|_| {}, true),
        (
            |project| {
                project.poll();
                project.forge.reopen(1);
                project.poll();
                project.forge.close_by_hand(1, "ada");
            },
            false,
        ),
    ];
    for (close, is_reopened) in cases {
        let project = landed();
        close(&project);
        project.poll();
        assert!(!project.forge.issue(1).is_open);
        let notice = json!({
            "repo_id": 1, "base": "main", "author": "Ada",
            "reverted_sha": LANDED, "git_sha": "d".repeat(40),
        });
        project.world.as_runner(|tx| tx.note_a_git_revert(request(notice))).unwrap();
        assert_status_after_a_poll(&project, "RLY-1 landed, but that has been undone.");
        project.poll();
        assert_eq!(project.forge.issue(1).is_open, is_reopened);
    }
}

#[test]
fn a_card_that_is_worked_on_again_after_its_landing_reopens_its_issue() {
    let project = landed();
    project.poll();
    project.start_work();
    assert_status_after_a_poll(&project, WORKING);
    project.poll();
    assert!(project.forge.issue(1).is_open);
    assert_eq!(project.place(), "Work working");
}

#[test]
fn an_issue_whose_card_had_landed_before_the_poll_was_set_is_left_alone() {
    let project = Project::without_a_poll();
    project.set_trigger("hook", json!({"preset": "github-issue"}));
    project.forge.open("sam");
    project.forge.label(1, "ada");
    project.deliver(1, "acme");
    project.start_work();
    project.land();
    project.set_trigger("issues", json!({"poll": "github"}));
    project.poll();
    assert_eq!((project.count_cards(), project.sync("issues").with_a_card), (1, 1));
    assert!(project.forge.issue(1).is_open && project.forge.status(1).is_empty());
}

#[test]
fn a_refused_write_shows_and_is_tried_again_while_polls_go_on() {
    let project = Project::at_work();
    project.forge.locked.set(Some(1));
    project.poll();
    assert_has(&project.sync("issues").problem.unwrap().detail, "could not write to #1");
    project.forge.locked.set(None);
    project.forge.open("sam");
    project.forge.label(2, "ada");
    project.poll();
    assert_eq!((project.count_cards(), project.forge.status(1).len()), (2, 0));
    project.pass(15 * 60);
    assert_status_after_a_poll(&project, WORKING);
    assert!(project.sync("issues").problem.is_none());
}

#[test]
fn a_card_whose_pull_request_awaits_its_merge_is_in_review() {
    let project = Project::at_work();
    let link = json!({"pr_url": "https://github.com/acme/shop/pull/2"});
    project.world.as_person(|tx| tx.edit_card("1", request(link))).unwrap();
    assert_status_after_a_poll(&project, WORKING);
    project.finish_a_node(json!({}));
    project.approve();
    assert_eq!(project.place(), "Ship working");
    assert_status_after_a_poll(&project, "RLY-1 is in review.");
}
