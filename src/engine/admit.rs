//! Decides whether a runner may take a job. A refusal here spends no attempt.

use crate::model::flow::Isolation;
use crate::model::ids::RunnerId;
use crate::model::protocol::{Capacity, HarnessState, slots_used};
use crate::model::run::{JobState, LiveJob, Runner};
use crate::model::time::Time;

/// From the one that concerns every runner to the one that is nearest to letting the job go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Obstacle {
    NotDue(Time),
    EarlierJobStopping,
    HeldByAnother(RunnerId),
    Outdated,
    HarnessMissing,
    NoSlot,
}

/// What keeps a queued job from every runner alike.
pub fn wait(queued: &LiveJob, now: Time) -> Option<Obstacle> {
    let not_due = queued.job.not_before.filter(|due| *due > now).map(Obstacle::NotDue);
    not_due.or(queued.behind_a_stopping_job.then_some(Obstacle::EarlierJobStopping))
}

/// What keeps a queued job from this runner, however many slots it has free.
pub fn mismatch(queued: &LiveJob, runner: &Runner) -> Option<Obstacle> {
    let lacks = |key: &String| {
        let has =
            |states: &Vec<HarnessState>| states.iter().any(|s| s.installed_key() == Some(key));
        !runner.harnesses.as_ref().is_none_or(has)
    };
    match queued.pinned_to {
        Some(holder) if holder != runner.id => Some(Obstacle::HeldByAnother(holder)),
        _ if runner.is_outdated() => Some(Obstacle::Outdated),
        _ => queued.harness.iter().any(lacks).then_some(Obstacle::HarnessMissing),
    }
}

pub fn obstacle(
    queued: &LiveJob,
    live: &[LiveJob],
    runner: &Runner,
    free: Capacity,
    now: Time,
) -> Option<Obstacle> {
    let job = &queued.job;
    let shares_a_tree = || {
        job.isolation == Isolation::Exclusive
            && claimed_by(live, runner.id).any(|sibling| sibling.job.card_id == job.card_id)
    };
    let no_slot = || (free.of(job.isolation) == 0 && !shares_a_tree()).then_some(Obstacle::NoSlot);
    wait(queued, now).or_else(|| mismatch(queued, runner)).or_else(no_slot)
}

pub fn claimed_by(live: &[LiveJob], runner: RunnerId) -> impl Iterator<Item = &LiveJob> {
    live.iter().filter(move |l| l.job.state == JobState::Claimed && l.job.runner_id == Some(runner))
}

pub fn slots_of<'a>(jobs: impl IntoIterator<Item = &'a LiveJob>) -> Capacity {
    slots_used(jobs.into_iter().map(|live| (live.job.isolation, live.job.card_id)))
}
