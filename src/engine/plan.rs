//! The scheduler's decision: which cards start a run, and why each of the others does not.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::admit::{self, ClaimObstacle};
use super::allowance::{BoardHold, BoardLimits};
use super::shape;
use crate::model::board::stage::BoardStages;
use crate::model::card::RunCandidate;
use crate::model::flow::{FlowHead, Isolation};
use crate::model::ids::{CardId, RepoId, RunnerId};
use crate::model::repository::Repository;
use crate::model::run::job::{JobState, LiveJob};
use crate::model::runner::Runner;
use crate::model::stack::Parent;
use crate::model::workspace::{WorkspaceLocation, WorkspaceUse};

/// All that the scheduler decides from, at one instant.
pub struct BoardSnapshot {
    /// What its cards' refs begin with.
    pub board_key: String,
    pub columns: BoardStages,
    pub allowance: BoardLimits,
    pub lines: Vec<FlowQueue>,
    /// The removed ones too.
    pub repositories: Rc<[Repository]>,
    /// Only those that are connected.
    pub runners: Rc<[Runner]>,
    pub jobs: Rc<[LiveJob]>,
    /// Filled by [`Self::decision_on`], so that explaining every card takes one plan.
    pub decisions: OnceCell<BTreeMap<CardId, CardDecision>>,
}

impl BoardSnapshot {
    /// The live jobs that their cards wait for.
    pub fn jobs_that_hold_cards(&self) -> impl Iterator<Item = &LiveJob> + Clone {
        self.jobs.iter().filter(|live| live.job.work.holds_its_card())
    }

    pub fn name_of(&self, repo: RepoId) -> String {
        let found = self.repositories.iter().find(|other| other.id == repo);
        found.map(|repo| repo.name.clone()).unwrap_or_default()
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
    pub occupancy: Occupancy,
    /// Those already in its stage, then those in the column before, each in column order.
    pub candidates: Vec<RunCandidate>,
    /// The parent of each of those that builds on one.
    pub parents: BTreeMap<CardId, Parent>,
    /// The flow takes cards to the base. It is worked out only where a candidate has a parent.
    pub ships: bool,
}

/// The cards in a stage and its sub-lanes, as they count against its WIP limit.
#[derive(Clone)]
pub enum Occupancy {
    Total(u32),
    /// Where cards land, only those for the same repository and base are in one another's way.
    ForEachBase(Vec<WorkspaceLocation>),
}

impl Occupancy {
    /// How many of the cards count against one whose work goes to this place.
    pub fn against(&self, location: &WorkspaceLocation) -> u32 {
        match self {
            Occupancy::Total(total) => *total,
            Occupancy::ForEachBase(all) => {
                all.iter().filter(|other| other.may_land_with(location)).count() as u32
            }
        }
    }

    /// Whether any card at all could be let in.
    pub fn may_have_room(&self, limit: u32) -> bool {
        !matches!(self, Occupancy::Total(total) if *total >= limit)
    }

    fn add(&mut self, location: &WorkspaceLocation) {
        match self {
            Occupancy::Total(total) => *total += 1,
            Occupancy::ForEachBase(all) => all.push(location.clone()),
        }
    }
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
    /// It is being restacked, or is a revert whose commit is being made.
    HasAJob,
    BehindItsParent,
    Held(BoardHold),
    /// This many cards count against it.
    WipFull(u32),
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
    let with_a_job: BTreeSet<_> =
        snapshot.jobs_that_hold_cards().map(|live| live.job.card_id).collect();
    let mut decisions = Vec::new();
    let mut starting = 0;
    for (line, FlowQueue { flow, occupancy, candidates, parents, ships }) in lines {
        let stage = snapshot.columns.get(flow.stage_id);
        let is_paused = shape::problem(&snapshot.columns, stage.id).is_some();
        let mut occupancy = occupancy.clone();
        let mut hold = snapshot.allowance.on_a_run(flow.uses_agents, starting);
        for card in candidates {
            let is_a_pull = card.stage_id != stage.id;
            let pin = pin(card, flow, snapshot);
            let repo = card.location.repo_id;
            let in_its_way = occupancy.against(&card.location);
            let ruling = if card.is_owned_by_a_person {
                StartDecision::OwnedByAPerson
            } else if card.has_an_alarm {
                StartDecision::Alarm
            } else if is_paused {
                StartDecision::FlowPaused
            } else if is_a_pull && card.is_blocked {
                StartDecision::Blocked
            } else if with_a_job.contains(&card.id) {
                StartDecision::HasAJob
            } else if parents.get(&card.id).is_some_and(|parent| parent.state.holds_back(*ships)) {
                StartDecision::BehindItsParent
            } else if let Some(hold) = hold {
                StartDecision::Held(hold)
            } else if is_a_pull && stage.wip_limit.is_some_and(|limit| in_its_way >= limit) {
                StartDecision::WipFull(in_its_way)
            } else if slots.can_share(card.id, flow.isolation, pin)
                || slots.take(flow.isolation, pin, repo)
            {
                StartDecision::Start
            } else {
                StartDecision::NoSlot
            };
            if ruling == StartDecision::Start {
                if is_a_pull {
                    occupancy.add(&card.location);
                }
                starting += u32::from(flow.uses_agents);
                hold = snapshot.allowance.on_a_run(flow.uses_agents, starting);
            }
            decisions.push(CardDecision { card_id: card.id, line, pin, ruling });
        }
    }
    decisions
}

fn pin(card: &RunCandidate, flow: &FlowHead, snapshot: &BoardSnapshot) -> Option<RunnerId> {
    if flow.isolation != Isolation::Exclusive {
        return None;
    }
    let mut location = card.location.clone();
    if location.has_landed {
        // The run will get another workspace.
        location.holder = None;
    }
    let is_fit = |runner: &Runner| {
        runner.capacity.exclusive > 0
            && admit::is_fit(runner, location.repo_id, &snapshot.allowance)
    };
    let connected = &snapshot.runners;
    let holder = connected.iter().find(|runner| Some(runner.id) == location.holder);
    let should_move = holder.is_some_and(|holder| !is_fit(holder)) && connected.iter().any(is_fit);
    let may_move = location.can_move(WorkspaceUse::NewRun) && !location.has_a_persons_work;
    admit::pin(&location, may_move, should_move, connected)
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
    /// The repositories whose jobs it can do.
    repos: Vec<RepoId>,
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
        for runner in runners.iter() {
            let used = admit::slots_of(committed.remove(&Some(runner.id)).unwrap_or_default());
            let mut repos: Vec<_> = runner.repos.iter().map(|served| served.repo_id).collect();
            repos.retain(|repo| admit::is_fit(runner, *repo, allowance));
            for &class in Isolation::ALL {
                let free = runner.capacity.of(class).saturating_sub(used.of(class));
                slots.by_runner.push(RunnerSlots {
                    runner: runner.id,
                    repos: repos.clone(),
                    class,
                    free,
                });
            }
        }
        let mut cards_with_a_tree = BTreeSet::new();
        for live in committed.remove(&None).unwrap_or_default() {
            if let Some((class, card)) = live.job.slot()
                && (class == Isolation::SharedClean || cards_with_a_tree.insert(card))
            {
                slots.take(class, None, live.location.repo_id);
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
    fn take(&mut self, class: Isolation, pin: Option<RunnerId>, repo: RepoId) -> bool {
        let fitting = self.by_runner.iter_mut().filter(|slots| {
            slots.class == class
                && slots.free > 0
                && slots.repos.contains(&repo)
                && pin.is_none_or(|pin| pin == slots.runner)
        });
        let Some(most) = fitting.max_by_key(|slots| slots.free) else { return false };
        most.free -= 1;
        true
    }
}
