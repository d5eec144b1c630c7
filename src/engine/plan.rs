//! The scheduler's decision: which cards start a run, and why each of the others does not.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use super::admit::{self, ClaimObstacle};
use super::allowance::{BoardHold, BoardLimits};
use super::shape;
use crate::model::board::stage::BoardStages;
use crate::model::card::RunCandidate;
use crate::model::flow::{FlowHead, Isolation};
use crate::model::ids::{CardId, RunnerId};
use crate::model::run::job::{JobState, LiveJob};
use crate::model::runner::Runner;
use crate::model::workspace::WorkspaceUse;

/// All that the scheduler decides from, at one instant.
pub struct BoardSnapshot {
    pub columns: BoardStages,
    pub allowance: BoardLimits,
    pub lines: Vec<FlowQueue>,
    /// Only those that are connected.
    pub runners: Rc<[Runner]>,
    pub jobs: Rc<[LiveJob]>,
    /// Filled by [`Self::decision_on`], so that explaining every card takes one plan.
    pub decisions: OnceCell<BTreeMap<CardId, CardDecision>>,
}

impl BoardSnapshot {
    /// The live jobs that belong to runs.
    pub fn node_jobs(&self) -> impl Iterator<Item = &LiveJob> + Clone {
        self.jobs.iter().filter(|live| live.job.node().is_some())
    }

    /// The decision on one card. Where two flows both list it, that of the one in its own stage
    /// counts.
    pub fn decision_on(&self, card: CardId) -> Option<CardDecision> {
        let by_card =
            || plan(self).into_iter().map(|decision| (decision.card_id, decision)).collect();
        self.decisions.get_or_init(by_card).get(&card).copied()
    }
}

/// An enabled flow and the cards that stand in line for it.
pub struct FlowQueue {
    pub flow: FlowHead,
    /// Cards in its stage and that stage's sub-lanes.
    pub occupancy: u32,
    /// Those already in its stage, then those in the column before, each in column order.
    pub candidates: Vec<RunCandidate>,
}

/// What the scheduler has decided about one card.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CardDecision {
    pub card_id: CardId,
    /// An index into the snapshot's lines.
    pub line: usize,
    /// The only runner that may take the card, if there is just one.
    pub pin: Option<RunnerId>,
    pub ruling: StartDecision,
}

/// Whether a card starts a run now, or why not.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StartDecision {
    Start,
    OwnedByAPerson,
    Alarm,
    FlowPaused,
    Blocked,
    Held(BoardHold),
    WipFull,
    NoSlot,
}

/// Decides on each card in each line. Flows nearer to Done draw first, so that started work is
/// finished before more is begun.
pub fn plan(snapshot: &BoardSnapshot) -> Vec<CardDecision> {
    let mut lines: Vec<_> = snapshot.lines.iter().enumerate().collect();
    lines.sort_by_key(|(_, line)| {
        std::cmp::Reverse(snapshot.columns.get(line.flow.stage_id).position)
    });
    let mut slots = FreeSlots::after_live_jobs(snapshot);
    let mut decisions = Vec::new();
    let mut starting = 0;
    for (line, FlowQueue { flow, occupancy, candidates }) in lines {
        let stage = snapshot.columns.get(flow.stage_id);
        let is_paused = shape::problem(&snapshot.columns, stage.id).is_some();
        let mut occupancy = *occupancy;
        let mut hold = snapshot.allowance.on_a_run(flow.uses_agents, starting);
        for card in candidates {
            let is_a_pull = card.stage_id != stage.id;
            let pin = pin(card, flow, &snapshot.runners);
            let ruling = if card.is_owned_by_a_person {
                StartDecision::OwnedByAPerson
            } else if card.has_an_alarm {
                StartDecision::Alarm
            } else if is_paused {
                StartDecision::FlowPaused
            } else if is_a_pull && card.is_blocked {
                StartDecision::Blocked
            } else if let Some(hold) = hold {
                StartDecision::Held(hold)
            } else if is_a_pull && stage.wip_limit.is_some_and(|limit| occupancy >= limit) {
                StartDecision::WipFull
            } else if slots.can_share(card.id, flow.isolation, pin)
                || slots.take(flow.isolation, pin)
            {
                StartDecision::Start
            } else {
                StartDecision::NoSlot
            };
            if ruling == StartDecision::Start {
                occupancy += u32::from(is_a_pull);
                starting += u32::from(flow.uses_agents);
                hold = snapshot.allowance.on_a_run(flow.uses_agents, starting);
            }
            decisions.push(CardDecision { card_id: card.id, line, pin, ruling });
        }
    }
    decisions
}

fn pin(card: &RunCandidate, flow: &FlowHead, connected: &[Runner]) -> Option<RunnerId> {
    if flow.isolation != Isolation::Exclusive {
        return None;
    }
    let mut location = card.location.clone();
    if location.has_landed {
        // The run will get another workspace.
        location.holder = None;
    }
    admit::pin(&location, location.can_move(WorkspaceUse::NewRun), false, connected)
}

/// How many slots of each kind each runner has left to give.
struct FreeSlots {
    by_runner: Vec<RunnerSlots>,
    /// The cards whose jobs have an exclusive slot, with its runner if that is settled.
    holders: BTreeMap<CardId, Option<RunnerId>>,
}

/// The free slots of one kind on one runner.
struct RunnerSlots {
    runner: RunnerId,
    class: Isolation,
    free: u32,
}

impl FreeSlots {
    /// The slots that are left once the jobs of runs under way have theirs. Runs under way come
    /// before new ones, but one that cannot go on now holds no slot.
    fn after_live_jobs(BoardSnapshot { runners, jobs, allowance, .. }: &BoardSnapshot) -> Self {
        let wants_a_slot = |live: &&LiveJob| {
            live.job.state == JobState::Queued
                && matches!(
                    admit::wait(live, allowance),
                    None | Some(ClaimObstacle::EarlierJobStopping)
                )
                && runners.iter().any(|runner| admit::mismatch(live, runner, allowance).is_none())
        };
        let mut slots = FreeSlots { by_runner: Vec::new(), holders: BTreeMap::new() };
        let mut committed = BTreeMap::<_, Vec<_>>::new();
        for live in jobs.iter() {
            let is_claimed = live.job.state == JobState::Claimed;
            let runner = if is_claimed { live.job.runner_id } else { live.pinned_to };
            if is_claimed || wants_a_slot(&live) {
                committed.entry(runner).or_default().push(live);
                if let Some((Isolation::Exclusive, card)) = live.job.slot() {
                    slots.holders.insert(card, runner);
                }
            }
        }
        let mut used_by = |runner| admit::slots_of(committed.remove(&runner).unwrap_or_default());
        let takes_jobs = |runner: &&Runner| {
            !runner.is_outdated()
                && !runner.has_a_broken_sandbox()
                && runner.failed_trial().is_none()
                && allowance.shortage(runner).is_none()
        };
        for runner in runners.iter().filter(takes_jobs) {
            let used = used_by(Some(runner.id));
            for &class in Isolation::ALL {
                let free = runner.capacity.of(class).saturating_sub(used.of(class));
                slots.by_runner.push(RunnerSlots { runner: runner.id, class, free });
            }
        }
        let promised = used_by(None);
        for &class in Isolation::ALL {
            for _ in 0..promised.of(class) {
                slots.take(class, None);
            }
        }
        slots
    }

    /// Whether a run can use the slot that its card already has, for its experiments.
    fn can_share(&self, card: CardId, class: Isolation, pin: Option<RunnerId>) -> bool {
        let Some(holder) = self.holders.get(&card) else { return false };
        class == Isolation::Exclusive && (holder.is_none() || pin.is_none() || *holder == pin)
    }

    /// Takes a slot from the runner that has the most, and says whether there was one.
    fn take(&mut self, class: Isolation, pin: Option<RunnerId>) -> bool {
        let fitting = self.by_runner.iter_mut().filter(|slots| {
            slots.class == class && slots.free > 0 && pin.is_none_or(|pin| pin == slots.runner)
        });
        let Some(most) = fitting.max_by_key(|slots| slots.free) else { return false };
        most.free -= 1;
        true
    }
}
