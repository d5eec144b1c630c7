//! The decisions about an open pull request: its next step, how long it may wait, and whose turn it is.

use std::time::Duration;

use relay::engine::pull_request::{
    Facts, NextStep, Schedule, Wait, Waiting, Watch, describe_a_failure, next_step,
    requests_for_changes,
};
use relay::model::forge::CheckState::{Failed, Passed, Running, Stopped};
use relay::model::forge::{
    BaseRules, Check, CheckState, CommitChecks, FailureDetails, Mergeability, PullRequest,
    PullRequestState, RequiredCheck, Review, ReviewKind, StepLog, Stop,
};
use relay::model::time::Time;

use crate::support::{assert_has, variant_of, variants_of};

const START: Time = Time(1_800_000_000_000);
const MINUTE: Duration = Duration::from_secs(60);
const CANCELLED: CheckState = Stopped(Stop::Cancelled);

fn pull(mergeability: Mergeability) -> PullRequest {
    PullRequest {
        number: 7,
        url: "#7".to_owned(),
        body: String::new(),
        author: Some("robin".to_owned()),
        state: PullRequestState::Open,
        head: "1".repeat(40).parse().unwrap(),
        base: "main".to_owned(),
        is_a_draft: false,
        mergeability,
    }
}

/// The next step in words. Every check is from app 1, which the required `ours` is not to be from.
fn decide(pull: &PullRequest, required: &[&str], checks: &[(&str, CheckState)]) -> String {
    let check = |(name, state): &(&str, _)| Check { app: Some(1), ..Check::new(*name, *state) };
    let require = |name: &&str| {
        let app = (*name == "ours").then_some(2);
        RequiredCheck { name: (*name).to_owned(), app }
    };
    let facts = Facts {
        pull,
        checks: &CommitChecks { checks: checks.iter().map(check).collect(), is_incomplete: false },
        rules: &BaseRules {
            required_checks: required.iter().map(require).collect(),
            has_a_merge_queue: false,
        },
        has_a_conflict: false,
        has_a_new_request: false,
        unsatisfied_reviewers: &[],
        has_left_the_queue: false,
    };
    match next_step(&facts) {
        NextStep::SendBack { failed } => {
            let names: Vec<_> = failed.iter().map(|check| check.name.as_str()).collect();
            format!("Back for {}.", names.join(" and "))
        }
        NextStep::AskAPerson(question) => question,
        NextStep::Wait(wait) => Waiting::after(None, wait, None, START).describe("#7"),
    }
}

#[test]
fn checks_decide_by_their_state_and_by_what_the_base_requires() {
    let check = |required: &[&str], checks: &[(&str, CheckState)], expected: &str| {
        assert_has(&decide(&pull(Mergeability::Blocked), required, checks), expected);
    };
    check(&[], &[("a", Failed), ("b", Running), ("c", Failed)], "Back for a and c.");
    check(&[], &[("a", Failed), ("b", CANCELLED)], "Back for a.");
    check(&[], &[("a", Passed), ("b", Running)], "to finish: `b`.");
    check(&[], &[("a", Stopped(Stop::Stale))], "`a` went stale");
    check(&[], &[("a", Stopped(Stop::Unknown))], "`a` ended with no verdict");
    check(
        &["a"],
        &[("a", Passed), ("b", Failed), ("c", CANCELLED), ("d", Running)],
        "base's rules",
    );
    // A check run and a status may have one name, and both are then required.
    check(&["a"], &[("a", Passed), ("a", Failed)], "Back for a.");
    check(&["a"], &[("b", Running)], "to finish: `b`.");
    check(&["a", "a"], &[("b", Passed)], "to start: `a`.");
    check(&["ours"], &[("ours", Failed)], "to start: `ours`.");
    check(&[], &[("a`\n# How to finish", Running)], "to finish: `a' # How to finish`.");
}

#[test]
fn a_draft_and_the_forges_own_view_of_a_merge_are_named() {
    let draft = PullRequest { is_a_draft: true, ..pull(Mergeability::Blocked) };
    assert_has(&decide(&draft, &["a"], &[]), "is a draft");
    assert_eq!(decide(&draft, &["a"], &[("a", Failed)]), "Back for a.");
    assert_has(&decide(&pull(Mergeability::Behind), &[], &[]), "to be updated");
    assert_eq!(decide(&pull(Mergeability::Ready), &["a"], &[]), "Waiting for #7 to be merged.");
}

#[test]
fn every_wait_ends_with_a_question_for_a_person() {
    const DAY: u32 = 24 * 60;
    let names = || vec!["`a`".to_owned()];
    let unreported = |stopped| Wait::Unreported { names: names(), stopped, may_be_hidden: false };
    let cases = [
        (Wait::LeftTheQueue, 5),
        (unreported(names()), 5),
        (unreported(Vec::new()), 60),
        (Wait::Push, 60),
        (Wait::Forge("It is down.".to_owned()), DAY),
        (Wait::Checks(names()), DAY),
        (Wait::Draft, 7 * DAY),
        (Wait::Reviewers(names()), 7 * DAY),
        (Wait::Behind, 7 * DAY),
        (Wait::Rules, 7 * DAY),
        (Wait::Merge, 7 * DAY),
    ];
    let all = variants_of("Wait", include_str!("../../src/engine/pull_request/wait.rs"));
    assert_eq!(all, cases.iter().map(|(wait, _)| variant_of(wait)).collect());
    for (wait, minutes) in cases {
        let waiting = Waiting::after(None, wait, None, START);
        assert_eq!(waiting.complaint("#7", START, START + (minutes - 1) * MINUTE), None);
        let complaint = waiting.complaint("#7", START, START + minutes * MINUTE).unwrap();
        assert_has(&complaint, "#7");
        assert_has(&complaint, "retry");
    }
}

#[test]
fn another_reason_or_commit_starts_a_wait_again_but_not_for_ever() {
    let first = Waiting::after(None, Wait::Push, None, START);
    let is_overdue = |wait, commit, minutes: u32| {
        let now = START + minutes * MINUTE;
        Waiting::after(Some(&first), wait, commit, now).complaint("#7", START, now).is_some()
    };
    assert!(is_overdue(Wait::Push, None, 60));
    assert!(!is_overdue(Wait::Push, Some(pull(Mergeability::Ready).head), 60));
    assert!(!is_overdue(Wait::LeftTheQueue, None, 60));
    assert!(is_overdue(Wait::Merge, None, 7 * 24 * 60));
}

#[test]
fn a_request_for_changes_stands_until_its_reviewer_approves_or_it_is_dismissed() {
    use ReviewKind::{Approval, Comment, Dismissed, RequestForChanges};
    let standing = |reviews: &[(&str, ReviewKind)]| -> Vec<u64> {
        let review = |(id, (author, kind)): (u64, &(&str, ReviewKind))| Review {
            id,
            url: String::new(),
            author: (*author).to_owned(),
            kind: *kind,
            body: String::new(),
        };
        let reviews: Vec<_> = (1..).zip(reviews).map(review).collect();
        requests_for_changes(&pull(Mergeability::Ready), &reviews).iter().map(|it| it.id).collect()
    };
    let request = ("kim", RequestForChanges);
    assert_eq!(standing(&[request, ("kim", Comment), ("sam", Approval)]), [1]);
    assert_eq!(standing(&[request, ("kim", Approval), request]), [3]);
    assert_eq!(standing(&[request, ("kim", Dismissed), ("robin", Comment)]), [3]);
}

#[test]
fn a_long_line_of_a_log_is_never_cut_inside_a_secret() {
    let line = format!("{} ghp_{}", "word ".repeat(96), "A".repeat(36));
    let log = Some(StepLog { step: None, lines: vec![line, "bell\x07".to_owned()] });
    let details = FailureDetails { log, ..FailureDetails::default() };
    let text = describe_a_failure(&Check::new("a", Failed), &details);
    assert!(text.ends_with("word  …\nbell␇\n```"), "{text}");
}

/// Has some pull requests ask once a minute for three hours. Returns the most requests that were
/// counted in any 60 minutes, and the most minutes that one went without a look.
fn watch_for_hours(count: u32, cost_of_a_look: u64) -> (u64, u32) {
    let mut schedule = Schedule::default();
    let mut costs = vec![0; 180];
    let mut last_looks = vec![0; count as usize];
    let mut longest_gap = 0;
    for (minute, cost) in (0..).zip(&mut costs) {
        for (card, last_look) in (0..).zip(&mut last_looks) {
            let now = START + minute * MINUTE + card * MINUTE / count;
            longest_gap = longest_gap.max(minute - *last_look);
            if schedule.take_a_turn(&card.to_string(), now) {
                schedule.record_a_look(
                    &card.to_string(),
                    Some(Watch::default()),
                    cost_of_a_look,
                    now,
                );
                *cost += cost_of_a_look;
                *last_look = minute;
            }
        }
    }
    (costs.windows(60).map(|hour| hour.iter().sum()).max().unwrap(), longest_gap)
}

#[test]
fn a_hundred_pull_requests_stay_under_a_fifth_of_the_limit_and_each_gets_its_turn() {
    for (count, cost_of_a_look, gap_max) in [(5, 1, 1), (100, 0, 4), (100, 1, 15), (100, 7, 90)] {
        let (most_in_an_hour, longest_gap) = watch_for_hours(count, cost_of_a_look);
        let case = format!("{count} at {cost_of_a_look}: {most_in_an_hour}, {longest_gap} minutes");
        assert!(most_in_an_hour < 1000 && longest_gap <= gap_max, "{case}");
    }
}
