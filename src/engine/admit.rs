//! Decides whether a runner may take a job. A refusal here spends no attempt.

use super::allowance::{Allowance, Hold};
use crate::model::flow::{Isolation, NodeType};
use crate::model::ids::RunnerId;
use crate::model::protocol::{Capacity, slots_used};
use crate::model::run::job::{JobState, LiveJob};
use crate::model::runner::Runner;
use crate::model::time::Time;

/// From the one that concerns every runner to the one that is nearest to letting the job go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Obstacle {
    Alarm,
    Held(Hold),
    NotDue(Time),
    EarlierJobStopping,
    HeldByAnother(RunnerId),
    Outdated,
    SandboxBroken,
    CommandsCannotRun,
    Short(RunnerId),
    HarnessMissing,
    SignedOut,
    RateLimited(Time),
    AtItsCap(u32),
    NoSlot,
}

/// What keeps a queued job from every runner alike.
pub fn wait(queued: &LiveJob, allowance: &Allowance) -> Option<Obstacle> {
    if queued.has_an_alarm {
        return Some(Obstacle::Alarm);
    }
    let held = allowance.on_a_job(queued.job.node_type == NodeType::Agent).map(Obstacle::Held);
    let not_due = queued.job.not_before.filter(|due| *due > allowance.now).map(Obstacle::NotDue);
    held.or(not_due).or(queued.behind_a_stopping_job.then_some(Obstacle::EarlierJobStopping))
}

fn cap(queued: &LiveJob, live: &[LiveJob], allowance: &Allowance) -> Option<Obstacle> {
    let cap = allowance.settings.harness_caps.get(queued.harness.as_ref()?)?.get();
    let at_work = live
        .iter()
        .filter(|other| other.job.state == JobState::Claimed && other.harness == queued.harness);
    (at_work.count() >= cap as usize).then_some(Obstacle::AtItsCap(cap))
}

/// The only runner that may have a card's exclusive work now, if there is just one.
///
/// A card stays with the runner that has its tree for as long as that one can do its work. Then it may
/// move if its commits can. A clone with no remote shares nothing, so it gets every card.
pub fn pin(
    holder: Option<RunnerId>,
    may_move: bool,
    should_move: bool,
    connected: &[Runner],
) -> Option<RunnerId> {
    let mut working = connected
        .iter()
        .filter(|runner| runner.capacity.exclusive > 0 && !runner.has_a_broken_sandbox());
    let is_here = !should_move && working.clone().any(|runner| Some(runner.id) == holder);
    holder
        .filter(|_| is_here || !may_move)
        .or_else(|| working.find(|runner| runner.has_no_remote).map(|runner| runner.id))
}

/// Whether a job should leave the runner that has its card's tree, because that one cannot run it
/// and another can. A usage limit ends by itself, and is not worth losing the agent's session for.
pub fn needs_another_runner(queued: &LiveJob, connected: &[Runner], allowance: &Allowance) -> bool {
    let can_run_it = |runner: &Runner| {
        matches!(lack(queued, runner, allowance), None | Some(Obstacle::RateLimited(_)))
    };
    let holder = connected.iter().find(|runner| Some(runner.id) == queued.holder);
    holder.is_some_and(|holder| !can_run_it(holder))
        && connected.iter().any(|runner| runner.capacity.exclusive > 0 && can_run_it(runner))
}

/// What keeps a queued job from this runner, however many slots it has free.
pub fn mismatch(queued: &LiveJob, runner: &Runner, allowance: &Allowance) -> Option<Obstacle> {
    match queued.pinned_to {
        Some(holder) if holder != runner.id => Some(Obstacle::HeldByAnother(holder)),
        _ => lack(queued, runner, allowance),
    }
}

/// What the runner itself lacks for a job.
fn lack(queued: &LiveJob, runner: &Runner, allowance: &Allowance) -> Option<Obstacle> {
    if runner.is_outdated() {
        Some(Obstacle::Outdated)
    } else if runner.has_a_broken_sandbox() {
        Some(Obstacle::SandboxBroken)
    } else if runner.failed_trial().is_some() {
        Some(Obstacle::CommandsCannotRun)
    } else if allowance.shortage(runner).is_some() {
        Some(Obstacle::Short(runner.id))
    } else {
        harness_obstacle(queued.harness.as_deref()?, runner, allowance.now)
    }
}

pub fn harness_obstacle(key: &str, runner: &Runner, now: Time) -> Option<Obstacle> {
    match runner.harnesses.as_ref()?.iter().find(|state| state.installed_key() == Some(key)) {
        None => Some(Obstacle::HarnessMissing),
        Some(state) if state.is_signed_out() => Some(Obstacle::SignedOut),
        Some(state) => state.usage()?.paused_until(now).map(Obstacle::RateLimited),
    }
}

pub fn obstacle(
    queued: &LiveJob,
    live: &[LiveJob],
    runner: &Runner,
    free: Capacity,
    allowance: &Allowance,
) -> Option<Obstacle> {
    let job = &queued.job;
    let shares_a_tree = || {
        job.isolation == Isolation::Exclusive
            && claimed_by(live, runner.id).any(|sibling| sibling.job.card_id == job.card_id)
    };
    let no_slot = || (free.of(job.isolation) == 0 && !shares_a_tree()).then_some(Obstacle::NoSlot);
    wait(queued, allowance)
        .or_else(|| mismatch(queued, runner, allowance))
        .or_else(|| cap(queued, live, allowance))
        .or_else(no_slot)
}

pub fn claimed_by(live: &[LiveJob], runner: RunnerId) -> impl Iterator<Item = &LiveJob> {
    live.iter().filter(move |l| l.job.state == JobState::Claimed && l.job.runner_id == Some(runner))
}

pub fn slots_of<'a>(jobs: impl IntoIterator<Item = &'a LiveJob>) -> Capacity {
    slots_used(jobs.into_iter().map(|live| (live.job.isolation, live.job.card_id)))
}
