//! Finds why work that could start has not: the board's holds, and what its runners lack.

use super::reason::{Reason, RunnerFault, RunnerTie};
use crate::engine::admit::{self, ClaimObstacle};
use crate::engine::allowance::{BoardHold, BoardLimits};
use crate::engine::plan::BoardSnapshot;
use crate::model::board::setting::Setting;
use crate::model::ids::{RepoId, RunnerId};
use crate::model::protocol::Capacity;
use crate::model::run::job::LiveJob;
use crate::model::runner::{Runner, RunnerRepo};
use crate::model::text;

/// What keeps a queued job from the runner that is nearest to taking it.
pub fn queued_job(queued: &LiveJob, snapshot: &BoardSnapshot, all_runners: &[Runner]) -> Reason {
    let BoardSnapshot { jobs, runners, allowance, .. } = snapshot;
    let mut obstacles = Vec::new();
    for runner in runners.iter() {
        let used = admit::slots_of(admit::claimed_by(jobs, runner.id));
        let free =
            Capacity::from_fn(|class| runner.capacity.of(class).saturating_sub(used.of(class)));
        match admit::obstacle(queued, jobs, runner, free, allowance) {
            Some(obstacle) => obstacles.push(obstacle),
            None => return Reason::JobAboutToStart,
        }
    }
    let smallest = obstacles.into_iter().max().or(admit::wait(queued, allowance));

    let harness = queued.harness.clone().unwrap_or_default();
    let repo = queued.location.repo_id;
    let tie = runner_tie(queued.pinned_to, repo, runners);
    let isolation = queued.job.work.isolation();
    match smallest {
        Some(ClaimObstacle::Alarm) => Reason::JobBehindAnAlarm,
        Some(ClaimObstacle::Held(hold)) => held(hold, allowance),
        Some(ClaimObstacle::NotDue(due) | ClaimObstacle::Refused(due)) => {
            Reason::NotDue { due, remaining: due.since(allowance.now), because: None }
        }
        Some(ClaimObstacle::EarlierJobStopping) => Reason::EarlierJobStopping,
        Some(ClaimObstacle::BehindARevert(revert)) => {
            Reason::BehindARevert { revert: revert.to_ref(&snapshot.board_key) }
        }
        Some(ClaimObstacle::Outdated) if runners.iter().any(|runner| !runner.is_outdated()) => {
            Reason::RunnerOutdated { disconnected: None }
        }
        Some(ClaimObstacle::AtItsCap(cap)) => Reason::HarnessAtItsCap { harness, cap },
        Some(ClaimObstacle::HarnessMissing) => {
            let tied_to = if queued.can_move() { None } else { tie.map(|tie| tie.runner) };
            let card = queued.job.card_id.to_ref(&snapshot.board_key);
            let other_agents = queued.agent.others.clone();
            Reason::HarnessMissing { harness, tied_to, card, other_agents }
        }
        Some(ClaimObstacle::SignedOut) => Reason::HarnessSignedOut { harness },
        Some(ClaimObstacle::RateLimited(until)) => {
            Reason::HarnessAtItsUsageLimit { harness, resets_at: allowance.settings.local(until) }
        }
        Some(ClaimObstacle::NoSlot) => Reason::NoFreeSlot { isolation, tie, has_a_job: true },
        Some(ClaimObstacle::OtherBase) => {
            let base = queued.location.base.clone().unwrap_or_default();
            Reason::NoRunner { fault: RunnerFault::NoneOnItsBase { base }, lost_in_mid_job: false }
        }
        None
        | Some(
            ClaimObstacle::LacksTheRepository
            | ClaimObstacle::HeldByAnother(_)
            | ClaimObstacle::Outdated
            | ClaimObstacle::SandboxBroken
            | ClaimObstacle::CommandsCannotRun
            | ClaimObstacle::Short(_),
        ) => no_runner(queued.pinned_to, repo, snapshot, all_runners)
            .unwrap_or(Reason::NoFreeSlot { isolation, tie, has_a_job: true }),
    }
}

/// The reason for work that the board's pause, hours or budgets hold back.
pub fn held(hold: BoardHold, allowance: &BoardLimits) -> Reason {
    let BoardLimits { settings, today, runs_today, now, .. } = allowance;
    let limit_reached = |setting: Setting, used: String| Reason::DailyLimitReached {
        setting,
        used,
        limit: settings.value(setting).to_string(),
        today: *today,
        resets_at: settings.local(settings.day(*now).end),
    };
    match hold {
        BoardHold::Paused => Reason::BoardPaused,
        BoardHold::RestoredUntil(until) => {
            Reason::BoardRestored { resumes_at: until, remaining: until.since(*now) }
        }
        BoardHold::ClosedUntil(opens) => Reason::OutsideHours { opens_at: settings.local(opens) },
        BoardHold::Dollars => {
            let used = format!("Agents have cost {}", text::dollars(today.cost));
            limit_reached(Setting::DailyBudgetUsd, used)
        }
        BoardHold::Tokens => {
            let used = format!("Agents have used {} tokens", today.tokens);
            limit_reached(Setting::DailyBudgetTokens, used)
        }
        BoardHold::Runs => {
            let used = format!("Agents have begun {}", text::count(*runs_today as usize, "run"));
            limit_reached(Setting::DailyRunLimit, used)
        }
    }
}

/// Why no runner could take the work even with every slot free, if that is so.
pub(super) fn no_runner(
    pin: Option<RunnerId>,
    repo: RepoId,
    snapshot: &BoardSnapshot,
    all_runners: &[Runner],
) -> Option<Reason> {
    // A runner that is draining is connected, with no slots.
    let is_staying =
        |runner: &Runner| runner.capacity.exclusive > 0 || runner.has_a_broken_sandbox();
    let has_the_repository = |runner: &Runner| runner.repo(repo).is_some();
    let could_take_it = |runner: &&Runner| {
        has_the_repository(runner) && pin.is_none_or(|pin| pin == runner.id && is_staying(runner))
    };
    let connected: Vec<_> = snapshot.runners.iter().filter(could_take_it).collect();
    if !connected.is_empty() {
        return none_is_fit(&connected, repo, &snapshot.allowance);
    }
    let is_pinned_to_an_absent_runner =
        pin.is_some_and(|pin| snapshot.runners.iter().all(|runner| runner.id != pin));
    let is_the_only_repository = snapshot.repositories.len() == 1 && snapshot.runners.is_empty();
    let is_had_by_its_runner = snapshot
        .runners
        .iter()
        .any(|runner| has_the_repository(runner) && pin.is_none_or(|pin| pin == runner.id));
    if !is_pinned_to_an_absent_runner && !is_the_only_repository && !is_had_by_its_runner {
        let holder = runner_tie(pin, repo, &snapshot.runners).map(|tie| tie.runner);
        let fault = RunnerFault::NoneHasItsRepository { repo: snapshot.name_of(repo), holder };
        return Some(Reason::NoRunner { fault, lost_in_mid_job: false });
    }

    let eligible = all_runners.iter().filter(|runner| pin.is_none_or(|pin| pin == runner.id));
    let fault = match eligible.max_by_key(|runner| runner.last_seen_at) {
        // An outdated runner that cannot update itself stops, and starting it would not help.
        Some(last) if last.is_outdated() => {
            return Some(Reason::RunnerOutdated { disconnected: Some(last.name.clone()) });
        }
        Some(pinned) if pin.is_some() => RunnerFault::Away {
            runner: pinned.name.clone(),
            has_left: pinned.has_left,
            since: snapshot.allowance.settings.local(pinned.last_seen_at),
        },
        _ => RunnerFault::NoneConnected,
    };
    Some(Reason::NoRunner { fault, lost_in_mid_job: false })
}

/// The one connected runner that the work is tied to, if it is tied to one.
pub(super) fn runner_tie(
    pin: Option<RunnerId>,
    repo: RepoId,
    connected: &[Runner],
) -> Option<RunnerTie> {
    let runner = connected.iter().find(|runner| Some(runner.id) == pin)?;
    let has_no_remote = runner.repo(repo).is_some_and(|served| served.has_no_remote);
    Some(RunnerTie { runner: runner.name.clone(), has_no_remote })
}

/// Why none of these connected runners takes any job, if that is so.
fn none_is_fit(connected: &[&Runner], repo: RepoId, allowance: &BoardLimits) -> Option<Reason> {
    let mut faults = Vec::new();
    for runner in connected.iter().filter(|runner| !runner.is_outdated()) {
        faults.push(fault_of(runner, repo, allowance)?);
    }
    Some(match faults.into_iter().next() {
        Some(fault) => Reason::NoRunner { fault, lost_in_mid_job: false },
        None => Reason::RunnerOutdated { disconnected: None },
    })
}

fn fault_of(connected: &Runner, repo: RepoId, allowance: &BoardLimits) -> Option<RunnerFault> {
    let runner = connected.name.clone();
    if let Some(problem) = connected.sandbox_problem() {
        return Some(RunnerFault::SandboxBroken { runner, problem });
    }
    if let Some(trial) = connected.repo(repo).and_then(RunnerRepo::failed_trial) {
        return Some(RunnerFault::CannotRunTheTests { runner, trial: trial.clone() });
    }
    let shortage = allowance.shortage(connected)?;
    Some(RunnerFault::Short { runner, shortage })
}
