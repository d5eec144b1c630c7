//! Decides whether an open pull request goes back to the agent, goes to a person, or waits.

use itertools::Itertools;

use super::findings::quoted;
use super::wait::Wait;
use crate::model::forge::{
    BaseRules, Check, CheckState, CommitChecks, Mergeability, PullRequest, Stop,
};
use crate::model::text;

/// What is known of an open pull request that is at the card's commit.
pub struct Facts<'a> {
    pub pull: &'a PullRequest,
    pub checks: &'a CommitChecks,
    pub rules: &'a BaseRules,
    pub has_a_conflict: bool,
    /// A review asks for changes, and the agent has not been given it.
    pub has_a_new_request: bool,
    /// Those whose requests the agent has been given, and who have not approved since.
    pub unsatisfied_reviewers: &'a [String],
    pub has_left_the_queue: bool,
}

/// What is to happen to a pull request's card.
#[derive(Debug)]
pub enum NextStep<'a> {
    /// The agent gets these checks, with any conflict and new requests.
    SendBack {
        failed: Vec<&'a Check>,
    },
    AskAPerson(String),
    Wait(Wait),
}

/// What the agent can mend comes first, since its next push starts every check again.
pub fn next_step<'a>(facts: &Facts<'a>) -> NextStep<'a> {
    let required = &facts.rules.required_checks;
    let mut counted: Vec<&Check> = facts.checks.checks.iter().collect();
    if !required.is_empty() {
        counted.retain(|check| required.iter().any(|one| one.is_met_by(check)));
    }
    let failed: Vec<_> =
        counted.iter().copied().filter(|check| check.state == CheckState::Failed).collect();
    if !failed.is_empty() || facts.has_a_conflict || facts.has_a_new_request {
        return NextStep::SendBack { failed };
    }
    let stopped: Vec<_> = counted.iter().copied().filter_map(describe_a_stop).collect();
    if !stopped.is_empty() {
        return NextStep::AskAPerson(format!(
            "{} has a check that will not finish by itself: {}. Approve it or run it again there, \
             or merge without it, and retry.",
            facts.pull.url,
            text::some_of(&stopped)
        ));
    }
    NextStep::Wait(what_it_waits_for(facts, &counted))
}

fn what_it_waits_for(facts: &Facts, counted: &[&Check]) -> Wait {
    let Facts { pull, checks, .. } = facts;
    if pull.is_a_draft {
        return Wait::Draft;
    }
    let unreported = unreported_checks(facts);
    let mut running = names_of_running(counted.iter().copied());
    // A job that needs another is not reported until that one has ended.
    if !unreported.is_empty() {
        running = names_of_running(checks.checks.iter());
    }
    if !running.is_empty() {
        return Wait::Checks(running);
    }
    if !unreported.is_empty() {
        let stopped = checks.checks.iter().filter_map(describe_a_stop).collect();
        return Wait::Unreported {
            names: unreported,
            stopped,
            may_be_hidden: checks.is_incomplete,
        };
    }
    if facts.has_left_the_queue {
        return Wait::LeftTheQueue;
    }
    if !facts.unsatisfied_reviewers.is_empty() {
        return Wait::Reviewers(facts.unsatisfied_reviewers.to_vec());
    }
    match pull.mergeability {
        Mergeability::Behind => Wait::Behind,
        Mergeability::Blocked => Wait::Rules,
        Mergeability::Ready | Mergeability::Unknown | Mergeability::Conflicting => Wait::Merge,
    }
}

/// The required checks that have no result. If the forge would merge, it has seen them elsewhere,
/// such as on its trial merge.
fn unreported_checks(facts: &Facts) -> Vec<String> {
    if facts.pull.mergeability == Mergeability::Ready {
        return Vec::new();
    }
    let required = facts.rules.required_checks.iter();
    let unreported = required.filter(|one| !facts.checks.checks.iter().any(|it| one.is_met_by(it)));
    unreported.map(|one| quoted(&one.name)).unique().collect()
}

fn names_of_running<'a>(checks: impl Iterator<Item = &'a Check>) -> Vec<String> {
    let running = checks.filter(|check| check.state == CheckState::Running);
    running.map(|check| quoted(&check.name)).unique().collect()
}

/// Says why a check, or a workflow's jobs, will give no verdict, if that is so.
fn describe_a_stop(check: &Check) -> Option<String> {
    let how = match check.state {
        CheckState::Stopped(Stop::Cancelled) => "was cancelled or ran out of time",
        CheckState::Stopped(Stop::NeedsAction) => "needs a person's approval or action",
        CheckState::Stopped(Stop::Stale) => "went stale before it ended",
        CheckState::Stopped(Stop::Unknown) => "ended with no verdict",
        CheckState::Failed if check.is_a_workflow => "failed before its jobs could run",
        CheckState::Failed | CheckState::Running | CheckState::Passed => return None,
    };
    Some(format!("{} {how}", quoted(&check.name)))
}
