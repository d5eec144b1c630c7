//! Decides whether a runner may take a job. A refusal here spends no attempt.

use super::allowance::{BoardHold, BoardLimits};
use crate::model::flow::{Isolation, NodeType};
use crate::model::ids::{CardId, RepoId, RunnerId};
use crate::model::preview;
use crate::model::protocol::{Capacity, JobKind, slots_used};
use crate::model::run::job::{JobState, LiveJob, Work};
use crate::model::runner::Runner;
use crate::model::time::Time;
use crate::model::workspace::WorkspaceLocation;

/// What keeps a runner from taking a job. They are in order, from the one that concerns every
/// runner to the one that is nearest to letting the job go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ClaimObstacle {
    Alarm,
    Held(BoardHold),
    NotDue(Time),
    EarlierJobStopping,
    BehindARevert(CardId),
    LacksTheRepository,
    HeldByAnother(RunnerId),
    /// The runner lands on another branch than the workspace's base.
    OtherBase,
    Outdated,
    SandboxBroken,
    CommandsCannotRun,
    Short(RunnerId),
    HarnessMissing,
    SignedOut,
    /// Its service has just refused this job, and has not said for how long.
    Refused(Time),
    RateLimited(Time),
    AtItsCap(u32),
    NoSlot,
}

/// What keeps a queued job from every runner alike.
pub fn wait(queued: &LiveJob, allowance: &BoardLimits) -> Option<ClaimObstacle> {
    let held = match &queued.job.work {
        Work::Node(_) if queued.has_an_alarm => Some(ClaimObstacle::Alarm),
        Work::Node(node) => {
            allowance.on_a_job(node.node_type == NodeType::Agent).map(ClaimObstacle::Held)
        }
        Work::Evidence | Work::Restack | Work::Revert => {
            allowance.on_a_job(false).map(ClaimObstacle::Held)
        }
        // The day's budget was checked when it was asked.
        Work::Talk => None,
        // A person is waiting for it, and it costs nothing.
        Work::Preview | Work::Terminal => None,
    };
    let not_due =
        queued.job.not_before.filter(|due| *due > allowance.now).map(ClaimObstacle::NotDue);
    held.or(not_due)
        .or(queued.behind_a_stopping_job.then_some(ClaimObstacle::EarlierJobStopping))
        .or(queued.behind_a_revert.map(ClaimObstacle::BehindARevert))
}

/// Has the steps of other cards wait for each revert that is on its way to the same base. One that
/// itself waits, as for its pull request, holds none back.
pub fn put_behind_reverts(jobs: &mut [LiveJob]) {
    let is_under_way = |live: &&LiveJob| {
        live.is_urgent && live.job.work.holds_its_card() && live.job.not_before.is_none()
    };
    let reverts: Vec<_> = jobs.iter().filter(is_under_way).cloned().collect();
    for live in jobs.iter_mut().filter(|live| live.job.node().is_some()) {
        let is_ahead = |revert: &&LiveJob| {
            revert.stage_id == live.stage_id
                && revert.location.may_land_with(&live.location)
                && (!live.is_urgent || revert.job.card_id < live.job.card_id)
        };
        live.behind_a_revert = reverts.iter().find(is_ahead).map(|revert| revert.job.card_id);
    }
}

/// Only jobs that fill a slot count against a harness's cap.
fn cap(queued: &LiveJob, live: &[LiveJob], allowance: &BoardLimits) -> Option<ClaimObstacle> {
    queued.job.slot()?;
    let cap = allowance.settings.harness_caps.get(queued.harness.as_ref()?)?.get();
    let at_work = live
        .iter()
        .filter(|other| other.job.state == JobState::Claimed && other.job.slot().is_some())
        .filter(|other| other.harness == queued.harness);
    (at_work.count() >= cap as usize).then_some(ClaimObstacle::AtItsCap(cap))
}

/// The only runner that may work in a workspace's tree now, if there is just one.
///
/// A workspace stays with the runner that has its tree for as long as that one can do its work. Then
/// it may move to a runner that has its repository and can land on its base. A clone with no remote
/// shares nothing, so it gets every card of that repository.
pub fn pin(
    location: &WorkspaceLocation,
    may_move: bool,
    should_move: bool,
    connected: &[Runner],
) -> Option<RunnerId> {
    let working = connected
        .iter()
        .filter(|runner| runner.capacity.exclusive > 0 && !runner.has_a_broken_sandbox())
        .filter_map(|runner| Some((runner.id, runner.repo(location.repo_id)?)));
    let mut on_its_base =
        working.clone().filter(|(_, served)| !location.conflicts_with_base(served));
    if let Some(holder) = location.holder {
        let is_wanted_there = !should_move && working.clone().any(|(runner, _)| runner == holder);
        let all_have_other_bases = working.count() > 0 && on_its_base.clone().count() == 0;
        if is_wanted_there || !may_move || all_have_other_bases {
            return Some(holder);
        }
    }
    on_its_base.find(|(_, served)| served.has_no_remote).map(|(runner, _)| runner)
}

/// Whether a job should leave the runner that has its card's tree, because that one cannot run it
/// and another can: now, or else after a usage limit's reset.
pub fn needs_another_runner(
    queued: &LiveJob,
    connected: &[Runner],
    allowance: &BoardLimits,
) -> bool {
    let Some(holder) = connected.iter().find(|runner| Some(runner.id) == queued.location.holder)
    else {
        return false;
    };
    let Some(obstacle) = lack(queued, holder, allowance) else { return false };
    let ends_by_itself = matches!(obstacle, ClaimObstacle::RateLimited(_));
    let is_better = |runner: &Runner| match lack(queued, runner, allowance) {
        None => true,
        Some(ClaimObstacle::RateLimited(_)) => !ends_by_itself,
        Some(_) => false,
    };
    connected.iter().any(|runner| runner.capacity.exclusive > 0 && is_better(runner))
}

/// What keeps a queued job from this runner, however many slots it has free.
pub fn mismatch(
    queued: &LiveJob,
    runner: &Runner,
    allowance: &BoardLimits,
) -> Option<ClaimObstacle> {
    match queued.pinned_to {
        _ if runner.repo(queued.location.repo_id).is_none() => {
            Some(ClaimObstacle::LacksTheRepository)
        }
        Some(holder) if holder != runner.id => Some(ClaimObstacle::HeldByAnother(holder)),
        _ => lack(queued, runner, allowance),
    }
}

/// What the runner itself lacks for a job.
fn lack(queued: &LiveJob, runner: &Runner, allowance: &BoardLimits) -> Option<ClaimObstacle> {
    let is_in_the_cards_tree = queued.job.work.isolation() == Isolation::Exclusive;
    let builds_the_project = match queued.job.work {
        Work::Node(_) | Work::Evidence | Work::Preview | Work::Restack => true,
        Work::Talk | Work::Revert | Work::Terminal => false,
    };
    let Some(served) = runner.repo(queued.location.repo_id) else {
        return Some(ClaimObstacle::LacksTheRepository);
    };
    if is_in_the_cards_tree && queued.location.conflicts_with_base(served) {
        Some(ClaimObstacle::OtherBase)
    } else if runner.is_outdated() || !knows_how(queued, runner) {
        Some(ClaimObstacle::Outdated)
    } else if runner.has_a_broken_sandbox() {
        Some(ClaimObstacle::SandboxBroken)
    } else if builds_the_project && served.failed_trial().is_some() {
        Some(ClaimObstacle::CommandsCannotRun)
    } else if builds_the_project && allowance.shortage(runner).is_some() {
        Some(ClaimObstacle::Short(runner.id))
    } else if let Some(refusal) = queued.refusal_on(runner.id, allowance.now) {
        Some(match refusal.resets_at {
            Some(reset) => ClaimObstacle::RateLimited(reset),
            None => ClaimObstacle::Refused(refusal.ends_at()),
        })
    } else {
        harness_obstacle(queued.harness.as_deref()?, runner, allowance.now)
    }
}

/// Whether a runner could begin a run in a repository, slots and agents aside.
pub fn is_fit(runner: &Runner, repo: RepoId, allowance: &BoardLimits) -> bool {
    !runner.is_outdated()
        && !runner.has_a_broken_sandbox()
        && allowance.shortage(runner).is_none()
        && runner.repo(repo).is_some_and(|served| served.failed_trial().is_none())
}

/// Whether a runner can do this kind of job. One that cannot restack knows nothing of stacks, and
/// would start a card from the base instead of its parent.
fn knows_how(queued: &LiveJob, runner: &Runner) -> bool {
    runner.can_do(queued.job.work.kind())
        && (!queued.location.is_stacked || runner.can_do(JobKind::Restack))
}

/// What keeps a runner from starting an agent on this harness.
pub fn harness_obstacle(key: &str, runner: &Runner, now: Time) -> Option<ClaimObstacle> {
    match runner.harnesses.as_ref()?.iter().find(|state| state.installed_key() == Some(key)) {
        None => Some(ClaimObstacle::HarnessMissing),
        Some(state) if state.is_signed_out() => Some(ClaimObstacle::SignedOut),
        Some(state) => state.usage()?.paused_until(now).map(ClaimObstacle::RateLimited),
    }
}

/// What keeps this runner from taking a queued job now, if anything does.
pub fn obstacle(
    queued: &LiveJob,
    live: &[LiveJob],
    runner: &Runner,
    free: Capacity,
    allowance: &BoardLimits,
) -> Option<ClaimObstacle> {
    let no_slot = || {
        let (class, card) = queued.job.slot()?;
        let shares_a_tree = class == Isolation::Exclusive
            && claimed_by(live, runner.id).any(|other| other.job.slot() == Some((class, card)));
        (free.of(class) == 0 && !shares_a_tree).then_some(ClaimObstacle::NoSlot)
    };
    wait(queued, allowance)
        .or_else(|| mismatch(queued, runner, allowance))
        .or_else(|| cap(queued, live, allowance))
        .or_else(no_slot)
        .or_else(|| no_room_for_a_preview(queued, live, runner))
}

/// Previews fill no slot, and have a limit of their own.
fn no_room_for_a_preview(
    queued: &LiveJob,
    live: &[LiveJob],
    runner: &Runner,
) -> Option<ClaimObstacle> {
    let is_a_preview = |other: &&LiveJob| matches!(other.job.work, Work::Preview);
    let is_full =
        || claimed_by(live, runner.id).filter(is_a_preview).count() >= preview::PER_RUNNER_MAX;
    (is_a_preview(&queued) && is_full()).then_some(ClaimObstacle::NoSlot)
}

/// The jobs that a runner has.
pub fn claimed_by(live: &[LiveJob], runner: RunnerId) -> impl Iterator<Item = &LiveJob> {
    live.iter().filter(move |l| l.job.state == JobState::Claimed && l.job.runner_id == Some(runner))
}

/// The slots that these jobs fill.
pub fn slots_of<'a>(jobs: impl IntoIterator<Item = &'a LiveJob>) -> Capacity {
    slots_used(jobs.into_iter().filter_map(|live| live.job.slot()))
}
