//! Turns a reason into the diagnosis that the API gives: its sentences and its evidence.

use std::time::Duration;

use itertools::Itertools;

use super::reason::{Reason, RunnerFault, RunnerTie};
use crate::model::card::alarm::Alarm;
use crate::model::card::diagnosis::{Diagnosis, DiagnosisEvidence, WipUse};
use crate::model::evidence::EvidenceConcern;
use crate::model::stack::ParentState;
use crate::model::text;
use crate::model::time::span;

const QUOTE_CHARS_MAX: usize = 600;

impl From<Reason> for Diagnosis {
    fn from(reason: Reason) -> Diagnosis {
        Diagnosis {
            verdict: reason.verdict(),
            detail: reason.detail().trim().into(),
            fix: reason.fix(),
            step_in: None,
            evidence: reason.into_evidence(),
        }
    }
}

impl Reason {
    fn detail(&self) -> String {
        match self {
            Self::Archived { .. } => "It is archived.".into(),
            Self::ReplacedRevert { by } => {
                format!(
                    "It is archived, and {by} has taken its place as the revert of that landing."
                )
            }
            Self::Done => "It is done.".into(),
            Self::DoneWithoutLanding { branch } => {
                format!("It is done, but Relay has landed nothing from its branch {branch}.")
            }
            Self::DoneBeforeTheStagesChanged => {
                "It was done before the stages changed, and stays so.".into()
            }

            Self::Alarm { alarms, .. } => alarms.iter().map(Alarm::describe).join(" "),
            Self::InReview { concern, stopped_parent: None, .. } => in_review(*concern),
            Self::InReview { concern, stopped_parent: Some((parent, state)), .. } => {
                let stop = how_it_stopped(state);
                format!(
                    "{} It cannot land yet, since {parent}, which it builds on, {stop}.",
                    in_review(*concern)
                )
            }
            Self::InReviewWithoutItsDiff { .. } => {
                "The board has no diff of its commit, so it cannot be approved. Send it back, and \
                 its runner sends the diff again."
                    .into()
            }
            Self::Question { last_words, .. } if last_words.is_empty() => {
                "It is marked as needing input.".into()
            }
            Self::Question { last_words, .. } => format!("It asks: {}", quote(last_words)),
            Self::Trouble { last_words, .. } | Self::CardBudgetSpent { last_words, .. } => {
                quote(last_words)
            }
            Self::RunFailed { last_words, .. } => format!("It has stopped. {}", quote(last_words)),
            Self::RunCancelled { ending, .. } => ending.clone(),
            Self::OwnedByPeople { owners, .. } => {
                format!("It belongs to {}, so no flow touches it.", owners.join(" and "))
            }

            Self::AwaitsAPick { finished, total, .. } => {
                format!(
                    "{finished} of its {total} tries finished. It waits for a person to pick one."
                )
            }
            Self::BehindATry { ended, total, name, why } => {
                format!("{ended} of its {total} tries have ended. {name}: {}", why.detail)
            }
            Self::TryHasEnded { card, has_finished, .. } => {
                let ending = if *has_finished { "has finished" } else { "was stopped" };
                format!("It {ending}, and is kept until a person picks among the tries of {card}.")
            }
            Self::TrySetAside { card } => {
                format!("It was set aside, and {card} went on without it. Its commits are kept.")
            }

            Self::NoFlow { stage, .. } => format!("No flow works in {stage} or pulls from it."),
            Self::FlowDisabled { flow } => {
                format!("The flow {flow} would take it, but is disabled.")
            }
            Self::StatusSetByHand { status, .. } => {
                format!("It is marked {status}, but no run is under way.")
            }
            Self::LeftByAChangeOfStages { .. } => {
                "It had landed or was finished before the stages changed, so no flow takes it."
                    .into()
            }

            Self::AboutToStart { flow } => format!("The flow {flow} is about to start it."),
            Self::FlowPaused { flow, problem } => {
                format!("The flow {flow} is paused. {} {}", problem.what, problem.why)
            }
            Self::Blocked { blockers, .. } => {
                format!("It waits for {} to be done.", blockers.join(", "))
            }
            Self::BehindItsParent { parent, state, stage, .. } => match state {
                ParentState::Cancelled | ParentState::Archived => {
                    format!(
                        "It waits, since {parent}, which it builds on, {}.",
                        how_it_stopped(state)
                    )
                }
                ParentState::NotReady => {
                    format!("It builds on {parent}, and waits until that has a commit in review.")
                }
                ParentState::Offers(_) | ParentState::Landed => {
                    format!(
                        "It builds on {parent}, and stays out of {stage} until that has landed."
                    )
                }
            },
            Self::BehindARevert { revert } => {
                format!("The revert {revert} goes to the base first.")
            }
            Self::WipFull { stage, limit, .. } => {
                format!("{stage} is at its WIP limit of {limit}.")
            }

            Self::BoardPaused => "The board is paused.".into(),
            Self::BoardRestored { .. } => {
                "The board was restored, and waits until any job from before must have stopped."
                    .into()
            }
            Self::OutsideHours { opens_at } => {
                format!("It is outside operating hours until {opens_at}.")
            }
            Self::DailyLimitReached { setting, used, limit, .. } => {
                format!("{used} today, and {setting} is {limit}.")
            }

            Self::Running { node, runner, .. } => format!("{node} is running on {runner}."),
            Self::RunnerSilent { node, runner, since, .. } => {
                format!("{node} is with {runner}, silent since {since}.")
            }
            Self::JobAboutToStart => "Its next job is queued, and a runner is free.".into(),
            Self::JobBehindAnAlarm => "Its card has an alarm.".into(),
            Self::NotDue { remaining, because, .. } => not_due(*remaining, because.as_deref()),
            Self::EarlierJobStopping => "Its last job has not yet been seen to stop.".into(),

            Self::HarnessAtItsCap { harness, cap } => {
                let jobs = text::count(*cap as usize, "job");
                format!("{harness} is at its cap of {jobs} at once.")
            }
            Self::HarnessMissing { harness, tied_to: Some(runner), .. } => {
                format!("It cannot leave {runner}, which does not have {harness}.")
            }
            Self::HarnessMissing { harness, tied_to: None, .. } => {
                format!("No runner that can take it has {harness}.")
            }
            Self::AnotherAgentIsIdle { wait, agent, .. } => {
                format!("{} {agent} is idle, but the board has no fallback agents.", wait.detail())
            }
            Self::HarnessSignedOut { harness } => {
                format!("{harness} is signed out on each runner that could take it.")
            }
            Self::HarnessAtItsUsageLimit { harness, .. } => {
                format!("{harness} is at its usage limit on each runner that could take it.")
            }
            Self::NoFreeSlot { isolation, tie: Some(tie), .. } => {
                format!("{}, and has no free {isolation} slot.", tie.describe())
            }
            Self::NoFreeSlot { isolation, tie: None, .. } => {
                format!("No runner that could take it has a free {isolation} slot.")
            }
            Self::NoRunner { fault, .. } => fault.describe(),
            Self::RunnerOutdated { disconnected: Some(runner) } => {
                format!("{runner} is too old for this board, and is not connected.")
            }
            Self::RunnerOutdated { disconnected: None } => {
                "Each runner that could take it is too old for this board.".into()
            }
        }
    }

    fn into_evidence(self) -> DiagnosisEvidence {
        let mut evidence = DiagnosisEvidence::default();
        match self {
            Self::Alarm { alarms, .. } => evidence.alarms = Some(alarms),
            Self::Question { last_words, .. }
            | Self::Trouble { last_words, .. }
            | Self::CardBudgetSpent { last_words, .. }
            | Self::RunFailed { last_words, .. }
            | Self::RunCancelled { last_words, .. } => evidence.last_words = Some(last_words),
            Self::OwnedByPeople { owners, .. } => evidence.owners = Some(owners),
            Self::NoFlow { next_stage, .. } => evidence.next_stage = Some(next_stage),
            Self::FlowPaused { problem, .. } => evidence.problem = Some(problem),
            Self::Blocked { blockers, .. } => evidence.blockers = Some(blockers),
            Self::BehindItsParent { parent: other, .. } | Self::BehindARevert { revert: other } => {
                evidence.blockers = Some(vec![other.to_string()]);
            }
            Self::WipFull { limit, cards, .. } => evidence.wip = Some(WipUse { limit, cards }),
            Self::BoardRestored { resumes_at, .. } => evidence.resumes_at = Some(resumes_at),
            Self::OutsideHours { opens_at } => evidence.resumes_at = Some(opens_at.time),
            Self::DailyLimitReached { today, resets_at, .. } => {
                evidence.today = Some(today);
                evidence.resumes_at = Some(resets_at.time);
            }
            Self::Running { runner, lease_until, .. }
            | Self::RunnerSilent { runner, lease_until, .. } => {
                evidence.runner = Some(runner);
                evidence.lease_until = lease_until;
            }
            Self::AnotherAgentIsIdle { wait, .. } => return wait.into_evidence(),
            Self::BehindATry { why, .. } => return why.evidence,
            Self::NotDue { due, .. } => evidence.not_before = Some(due),
            Self::HarnessAtItsCap { harness, .. }
            | Self::HarnessMissing { harness, .. }
            | Self::HarnessSignedOut { harness } => evidence.harness = Some(harness),
            Self::HarnessAtItsUsageLimit { resets_at, .. } => {
                evidence.resumes_at = Some(resets_at.time);
            }
            Self::NoFreeSlot { isolation, .. } => evidence.isolation = Some(isolation),
            Self::NoRunner { fault, .. } => evidence.runner = fault.into_runner(),
            Self::RunnerOutdated { disconnected } => evidence.runner = disconnected,
            Self::Archived { .. }
            | Self::Done
            | Self::DoneWithoutLanding { .. }
            | Self::DoneBeforeTheStagesChanged
            | Self::AwaitsAPick { .. }
            | Self::TryHasEnded { .. }
            | Self::TrySetAside { .. }
            | Self::ReplacedRevert { .. }
            | Self::InReview { .. }
            | Self::InReviewWithoutItsDiff { .. }
            | Self::FlowDisabled { .. }
            | Self::StatusSetByHand { .. }
            | Self::LeftByAChangeOfStages { .. }
            | Self::AboutToStart { .. }
            | Self::BoardPaused
            | Self::JobAboutToStart
            | Self::JobBehindAnAlarm
            | Self::EarlierJobStopping => {}
        }
        evidence
    }
}

impl RunnerTie {
    fn describe(&self) -> String {
        if self.has_no_remote {
            format!("{} has no remote, so it runs every card", self.runner)
        } else {
            format!("{} has the card's tree", self.runner)
        }
    }
}

impl RunnerFault {
    fn describe(&self) -> String {
        match self {
            Self::NoneConnected => "No runner is connected.".into(),
            Self::NoneHasItsRepository { repo, holder: None } => {
                format!("No connected runner has its repository, {repo}.")
            }
            Self::NoneHasItsRepository { repo, holder: Some(runner) } => {
                format!("Its branch is on {runner}, which no longer serves its repository, {repo}.")
            }
            Self::NoneOnItsBase { base } => {
                format!("Its base is {base}, and each connected runner has another.")
            }
            Self::Away { runner, has_left, since } => {
                let state = if *has_left { "stopped" } else { "silent" };
                format!("Its branch is on {runner}, {state} since {since}.")
            }
            Self::SandboxBroken { problem, .. } => problem.clone(),
            Self::CannotRunTheTests { runner, trial } => {
                format!("No job starts on {runner}. {}", trial.detail)
            }
            Self::Short { runner, shortage } => format!("{runner} is short of {shortage}."),
        }
    }

    fn into_runner(self) -> Option<String> {
        match self {
            Self::NoneConnected | Self::NoneOnItsBase { .. } => None,
            Self::NoneHasItsRepository { holder, .. } => holder,
            Self::Away { runner, .. }
            | Self::SandboxBroken { runner, .. }
            | Self::CannotRunTheTests { runner, .. }
            | Self::Short { runner, .. } => Some(runner),
        }
    }
}

/// The first line of each of a card's last words.
fn quote(last_words: &[String]) -> String {
    last_words.iter().map(|words| text::first_line(words, QUOTE_CHARS_MAX)).join(" And: ")
}

fn not_due(remaining: Duration, because: Option<&str>) -> String {
    let rounded_up = Duration::from_secs(remaining.as_secs() + 1);
    let when = format!("Its next attempt is due in {}.", span(rounded_up));
    let Some(because) = because else { return when };
    let cause = text::first_line(because, QUOTE_CHARS_MAX);
    format!("{}. {when}", cause.trim_end_matches('.'))
}

fn how_it_stopped(parent: &ParentState) -> &'static str {
    if *parent == ParentState::Archived { "is archived" } else { "was cancelled" }
}

fn in_review(concern: Option<EvidenceConcern>) -> String {
    let waits = "It waits for a person's review";
    match concern {
        None => format!("{waits}."),
        Some(EvidenceConcern::Pending) => format!("{waits}. Its evidence is pending."),
        Some(EvidenceConcern::Warnings { count, is_pending }) => {
            let rest = if is_pending { " so far. More evidence is pending" } else { "" };
            format!("{waits}, with {}{rest}.", text::count(count, "warning"))
        }
    }
}
