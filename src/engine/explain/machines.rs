//! Why work that could start has not: the board's holds, and what its runners lack.

use std::time::Duration;

use serde_json::json;

use super::says;
use crate::engine::admit::{self, Obstacle};
use crate::engine::allowance::{Allowance, Hold};
use crate::engine::plan::Snapshot;
use crate::model::card::diagnosis::{Diagnosis, Verdict};
use crate::model::flow::Isolation;
use crate::model::ids::RunnerId;
use crate::model::protocol::{Capacity, SandboxState};
use crate::model::run::job::LiveJob;
use crate::model::runner::Runner;
use crate::model::text;
use crate::model::time::span;

const START_A_RUNNER: &str = "Run `relay start` in a clone of the repository.";

/// What keeps a queued job from the runner that is nearest to taking it.
pub fn queued_job(queued: &LiveJob, snapshot: &Snapshot, all_runners: &[Runner]) -> Diagnosis {
    let Snapshot { jobs, runners, allowance, .. } = snapshot;
    let obstacles = runners.iter().map(|runner| {
        let used = admit::slots_of(admit::claimed_by(jobs, runner.id));
        let free =
            Capacity::from_fn(|class| runner.capacity.of(class).saturating_sub(used.of(class)));
        admit::obstacle(queued, jobs, runner, free, allowance)
    });
    let obstacle = match obstacles.collect::<Option<Vec<_>>>() {
        None => return says(Verdict::RunActive, "Its next job is queued, and a runner is free."),
        Some(obstacles) => obstacles.into_iter().max().or(admit::wait(queued, allowance)),
    };
    let harness = queued.harness.as_deref().unwrap_or_default();
    let awaits_a_slot = || {
        no_slot(Verdict::JobAwaitingSlot, queued.job.work.isolation(), queued.pinned_to, runners)
    };
    match obstacle {
        Some(Obstacle::Alarm) => says(Verdict::BlockedOnInput, "Its card has an alarm."),
        Some(Obstacle::Held(hold)) => held(hold, allowance),
        Some(Obstacle::AtItsCap(cap)) => says(
            Verdict::JobAwaitingSlot,
            format!("{harness} is at its cap of {} at once.", text::count(cap as usize, "job")),
        )
        .with("harness", json!(harness))
        .fix(format!(
            "Wait for one to end, or: relay settings harness_caps.{harness} {}",
            cap.saturating_add(1)
        )),
        Some(Obstacle::NotDue(due)) => says(
            Verdict::WaitingToRetry,
            format!(
                "Its next attempt is due in {}.",
                span(Duration::from_secs(due.since(allowance.now).as_secs() + 1))
            ),
        )
        .with("not_before", json!(due))
        .fix("It goes on by itself then."),
        Some(Obstacle::EarlierJobStopping) => {
            says(Verdict::JobAwaitingSlot, "Its last job has not yet been seen to stop.")
                .fix("It goes on when that runner reports in, or when the lease ends.")
        }
        Some(Obstacle::HarnessMissing) => {
            let detail = match runners.iter().find(|runner| Some(runner.id) == queued.pinned_to) {
                Some(Runner { name, .. }) if !queued.can_move() => {
                    format!("It cannot leave {name}, which does not have {harness}.")
                }
                _ => format!("No runner that can take it has {harness}."),
            };
            says(Verdict::HarnessMissing, detail)
                .with("harness", json!(harness))
                .fix("Install that CLI on the runner, or choose another agent: `relay agent list`.")
        }
        Some(Obstacle::SignedOut) => says(
            Verdict::HarnessMissing,
            format!("{harness} is signed out on each runner that could take it."),
        )
        .with("harness", json!(harness))
        .fix("Sign it in there. `relay runners` shows which, and it is noticed within a minute."),
        Some(Obstacle::RateLimited(until)) => says(
            Verdict::RunnerRateLimited,
            format!("{harness} is at its usage limit on each runner that could take it."),
        )
        .with("resumes_at", json!(until))
        .fix(format!("It goes on by itself by {}.", allowance.settings.local(until))),
        Some(Obstacle::NoSlot) => awaits_a_slot(),
        None
        | Some(
            Obstacle::HeldByAnother(_)
            | Obstacle::OtherBase
            | Obstacle::Outdated
            | Obstacle::SandboxBroken
            | Obstacle::CommandsCannotRun
            | Obstacle::Short(_),
        ) => no_runner(queued.pinned_to, snapshot, all_runners).unwrap_or_else(awaits_a_slot),
    }
}

/// Why no runner could take the work even with every slot free, if that is so.
pub(super) fn no_runner(
    pin: Option<RunnerId>,
    snapshot: &Snapshot,
    all: &[Runner],
) -> Option<Diagnosis> {
    // A runner that is draining is connected, with no slots.
    let is_staying =
        |runner: &Runner| runner.capacity.exclusive > 0 || runner.has_a_broken_sandbox();
    let is_eligible =
        |runner: &&Runner| pin.is_none_or(|pin| pin == runner.id && is_staying(runner));
    let connected: Vec<_> = snapshot.runners.iter().filter(is_eligible).collect();
    if !connected.is_empty() {
        return none_is_fit(&connected, &snapshot.allowance);
    }
    // An outdated runner that cannot update itself stops, and starting it again would not help.
    let eligible = all.iter().filter(|runner| pin.is_none_or(|pin| pin == runner.id));
    if let Some(last) = eligible.max_by_key(|runner| runner.last_seen_at)
        && last.is_outdated()
    {
        let detail = format!("{} is too old for this board, and is not connected.", last.name);
        let diagnosis = says(Verdict::RunnerOutdated, detail).with("runner", json!(last.name));
        return Some(diagnosis.fix("Run `relay update` there, and then `relay start`."));
    }
    Some(match all.iter().find(|runner| Some(runner.id) == pin) {
        Some(Runner { name, last_seen_at, has_left, .. }) => says(
            Verdict::NoRunner,
            format!(
                "Its branch is on {name}, {} since {}.",
                if *has_left { "stopped" } else { "silent" },
                snapshot.allowance.settings.local(*last_seen_at)
            ),
        )
        .with("runner", json!(name))
        .fix(format!("Run `relay start` on {name} again.")),
        None => says(Verdict::NoRunner, "No runner is connected.").fix(START_A_RUNNER),
    })
}

/// Why none of these connected runners takes any job, if that is so.
fn none_is_fit(connected: &[&Runner], allowance: &Allowance) -> Option<Diagnosis> {
    let mut first_fault = None;
    for runner in connected.iter().filter(|runner| !runner.is_outdated()) {
        let fault = match runner.sandbox_problem() {
            Some(problem) => says(Verdict::NoRunner, problem).fix(SandboxState::REMEDY),
            None if let Some(trial) = runner.failed_trial() => {
                let detail = format!("No job starts on {}. {}", runner.name, trial.detail);
                says(Verdict::NoRunner, detail).fix(trial.fix.clone().unwrap_or_default())
            }
            None => {
                let shortage = allowance.shortage(runner)?;
                says(Verdict::NoRunner, format!("{} is short of {shortage}.", runner.name))
                    .fix("Free some there. Work goes on by itself then.")
            }
        };
        first_fault.get_or_insert(fault.with("runner", json!(runner.name)));
    }
    Some(first_fault.unwrap_or_else(|| {
        says(Verdict::RunnerOutdated, "Each runner that could take it is too old for this board.")
            .fix("Run `relay update` there, and restart `relay start`.")
    }))
}

pub(super) fn no_slot(
    verdict: Verdict,
    class: Isolation,
    pin: Option<RunnerId>,
    connected: &[Runner],
) -> Diagnosis {
    let diagnosis = match connected.iter().find(|runner| Some(runner.id) == pin) {
        Some(Runner { name, has_no_remote, .. }) => {
            let tie = if *has_no_remote {
                "has no remote, so it runs every card"
            } else {
                "has the card's tree"
            };
            says(verdict, format!("{name} {tie}, and has no free {class} slot.")).fix(format!(
                "Wait for a job to end, or raise \"capacity\" in .relay/runner.json on {name}."
            ))
        }
        None => says(verdict, format!("No runner that could take it has a free {class} slot."))
            .fix(
                "Wait for a job to end, raise \"capacity\" in .relay/runner.json, or add a runner.",
            ),
    };
    diagnosis.with("isolation", json!(class))
}

pub fn held(
    hold: Hold,
    Allowance { settings, today, runs_today, now, .. }: &Allowance,
) -> Diagnosis {
    let (used, setting) = match hold {
        Hold::Paused => {
            return says(Verdict::BoardPaused, "The board is paused.").fix("relay resume");
        }
        Hold::RestoredUntil(until) => {
            return says(
                Verdict::BoardPaused,
                "The board was restored, and waits until any job from before must have stopped.",
            )
            .with("resumes_at", json!(until))
            .fix(format!("It goes on by itself in {}.", span(until.since(*now))));
        }
        Hold::ClosedUntil(opens) => {
            return says(
                Verdict::OutsideHours,
                format!("It is outside operating hours until {}.", settings.local(opens)),
            )
            .with("resumes_at", json!(opens))
            .fix("It goes on by itself then, or now with: relay settings operating_hours none");
        }
        Hold::Dollars => {
            (format!("Agents have cost {}", text::dollars(today.cost)), "daily_budget_usd")
        }
        Hold::Tokens => {
            (format!("Agents have used {} tokens", today.tokens), "daily_budget_tokens")
        }
        Hold::Runs => (
            format!("Agents have begun {}", text::count(*runs_today as usize, "run")),
            "daily_run_limit",
        ),
    };
    let tomorrow = settings.day(*now).end;
    says(
        Verdict::OverBudget,
        format!("{used} today, and {setting} is {}.", json!(settings)[setting]),
    )
    .with("today", json!(today))
    .with("resumes_at", json!(tomorrow))
    .fix(format!(
        "It goes on by itself at {}, or now with: relay settings {setting} AMOUNT",
        settings.local(tomorrow)
    ))
}
