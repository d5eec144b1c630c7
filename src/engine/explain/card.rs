//! Finds what a card waits for: a person, its job, or its place in line.

use super::jobs::{held, no_runner, queued_job, runner_tie};
use super::persons_work::PersonsWorkFacts;
use super::reason::Reason;
use crate::engine::plan::{BoardSnapshot, CardDecision, StartDecision};
use crate::engine::shape;
use crate::model::board::stage::Stage;
use crate::model::card::alarm::Alarm;
use crate::model::card::diagnosis::{Diagnosis, LatestRun};
use crate::model::card::tries::TryState;
use crate::model::card::{Card, CardStatus};
use crate::model::evidence::EvidenceConcern;
use crate::model::flow::FlowHead;
use crate::model::ids::{AttemptId, CardRef, EntryId};
use crate::model::refusal::{Refusal, RefusalCode};
use crate::model::remedy::{Message, Remedy, ReviewTarget};
use crate::model::run::job::{JobState, LiveJob};
use crate::model::run::{ParkedReason, Run, RunStatus};
use crate::model::runner::Runner;
use crate::model::stack::ParentState;

/// All that is needed to say why one card waits.
pub struct CardFacts<'a> {
    pub card: &'a Card,
    pub card_ref: CardRef,
    pub owners: Vec<String>,
    /// The alarms that no person has acknowledged.
    pub open_alarms: Vec<Alarm>,
    pub open_blockers: Vec<String>,
    /// The card that it builds on.
    pub parent: Option<(CardRef, ParentState)>,
    /// The card that its parent waits for in turn, however far down the stack that is.
    pub first_in_its_stack: Option<CardRef>,
    pub latest_run: Option<Run>,
    /// The attempt that it was rewound to, while the run that began there is under way.
    pub rewound_to: Option<AttemptId>,
    /// What its last attempt said, which may be why the next is delayed.
    pub latest_detail: Option<String>,
    /// Left empty unless its status is `needs_input` or `failed`.
    pub stop: StoppedCardFacts,
    /// What a review of it would name. It is `None` unless the card is in review and can be shown.
    pub under_review: Option<ReviewTarget>,
    /// It is `None` unless the card is in review.
    pub concern: Option<EvidenceConcern>,
    /// The revert that has taken its place, if it is an archived one.
    pub replaced_by: Option<CardRef>,
    /// Its open tries.
    pub tries: Vec<TryFacts>,
    /// Its number and its state, if it is itself a try.
    pub as_a_try: Option<(u32, TryState)>,
    /// An agent has begun on its code, so `relay shell` has something to open.
    pub has_a_tree_to_open: bool,
    pub persons_work: Option<PersonsWorkFacts>,
    /// Says that its issue has been withdrawn, if nobody has been asked about that yet.
    pub issue_notice: Option<String>,
    pub snapshot: &'a BoardSnapshot,
    /// Disabled ones too.
    pub flows: &'a [FlowHead],
    /// Disconnected ones too.
    pub runners: &'a [Runner],
}

/// One of a card's open tries.
pub struct TryFacts {
    pub card_ref: CardRef,
    pub state: TryState,
    pub why: Diagnosis,
}

/// The facts about a card that has stopped for a person.
#[derive(Default)]
pub struct StoppedCardFacts {
    /// Each question and trouble that it has put to people since it last went on.
    pub last_words: Vec<String>,
    /// The timeline's entry for what an answer would be to.
    pub question: Option<EntryId>,
    /// One of its attempts has asked something.
    pub awaits_an_answer: bool,
    pub latest_attempt: Option<AttemptId>,
    /// What a retry would be refused with, if it would be.
    pub retry_refusal: Option<Refusal>,
    /// Its stage's flow works task by task, and it has none.
    pub lacks_tasks: bool,
    /// What the board must be given before the node that it stopped at can run.
    pub missing_set_up: Vec<Remedy>,
    /// An agent that could go on, if it stopped because its own was refused.
    pub idle_agent: Option<String>,
}

/// Says why a card is where it is, with the evidence.
pub fn explain(facts: &CardFacts) -> Diagnosis {
    let mut flow_key = None;
    let reason = if let Some(reason) = facts.at_rest() {
        reason
    } else if let Some(live) = facts.live_job() {
        facts.with_a_job(live)
    } else if let Some(decision) = facts.snapshot.decision_on(facts.card.id) {
        flow_key = Some(facts.snapshot.lines[decision.line].flow.key.clone());
        facts.in_line(decision)
    } else {
        facts.outside_every_line()
    };

    let could_use_a_person = matches!(
        reason,
        Reason::Trouble { .. } | Reason::RunFailed { .. } | Reason::OwnedByPeople { .. }
    );
    let mut diagnosis = Diagnosis::from(reason);
    if could_use_a_person && facts.has_a_tree_to_open {
        diagnosis.step_in = Some(Remedy::StepIn { card: facts.card_ref.clone() }.into());
    }
    if let Some(attempt) = facts.rewound_to {
        diagnosis.detail = diagnosis.detail.after(format!("It was rewound to attempt {attempt}."));
    }
    if let Some(notice) = &facts.issue_notice {
        diagnosis.detail = diagnosis.detail.after(notice);
    }
    if let Some(work) = &facts.persons_work {
        work.add_to(&mut diagnosis, facts.card, &facts.owners);
    }
    let evidence = &mut diagnosis.evidence;
    evidence.flow_key = flow_key;
    evidence.stage = Some(facts.stage().name.clone());
    evidence.status = Some(facts.card.status);
    evidence.connected_runners =
        Some(facts.snapshot.runners.iter().map(|runner| runner.name.clone()).collect());
    evidence.run = facts.latest_run.as_ref().map(LatestRun::from);
    diagnosis
}

impl CardFacts<'_> {
    fn stage(&self) -> &Stage {
        self.snapshot.columns.get(self.card.stage_id)
    }

    /// The reason, if the card is finished or waits for a person.
    fn at_rest(&self) -> Option<Reason> {
        let card = self.card;
        if let Some(reason) = self.as_a_try_that_has_ended() {
            return Some(reason);
        }
        if let Some(by) = self.replaced_by.clone() {
            return Some(Reason::ReplacedRevert { by });
        }
        if card.archived {
            return Some(Reason::Archived { card: self.card_ref.clone() });
        }
        if !self.open_alarms.is_empty() {
            return Some(self.alarm());
        }
        if !self.tries.is_empty() {
            return Some(self.with_open_tries());
        }
        let is_in_the_last_stage = card.stage_id == self.snapshot.columns.last().id;
        match card.status {
            CardStatus::Ready if is_in_the_last_stage => Some(self.done()),
            CardStatus::InReview => Some(self.in_review()),
            CardStatus::NeedsInput => Some(self.needs_input()),
            _ if card.is_owned_by_a_person() => Some(self.owned()),
            CardStatus::Failed => Some(self.failed()),
            CardStatus::Ready | CardStatus::Queued | CardStatus::Working => None,
        }
    }

    /// The reason for a try that only a pick could move.
    fn as_a_try_that_has_ended(&self) -> Option<Reason> {
        let (number, state) = self.as_a_try?;
        let card = self.card_ref.tried_card()?;
        if self.card.archived {
            return Some(Reason::TrySetAside { card });
        }
        let can_go_no_further = state.has_ended() && self.stop.retry_refusal.is_some();
        let has_finished = state == TryState::Finished;
        (has_finished || can_go_no_further).then_some(Reason::TryHasEnded {
            card,
            number,
            has_finished,
        })
    }

    fn with_open_tries(&self) -> Reason {
        let total = self.tries.len();
        let under_way: Vec<_> = self.tries.iter().filter(|one| !one.state.has_ended()).collect();
        let that_asks = under_way.iter().find(|one| one.state == TryState::NeedsInput);
        let that_is_held_up = under_way.iter().find(|one| one.why.fix.is_some());
        match that_asks.or(that_is_held_up).or(under_way.first()) {
            Some(one) => Reason::BehindATry {
                ended: total - under_way.len(),
                total,
                name: one.card_ref.clone(),
                why: Box::new(one.why.clone()),
            },
            None => {
                let finished =
                    self.tries.iter().filter(|one| one.state == TryState::Finished).count();
                Reason::AwaitsAPick { card: self.card_ref.clone(), finished, total }
            }
        }
    }

    fn alarm(&self) -> Reason {
        Reason::Alarm { card: self.card_ref.clone(), alarms: self.open_alarms.clone() }
    }

    fn owned(&self) -> Reason {
        Reason::OwnedByPeople { card: self.card_ref.clone(), owners: self.owners.clone() }
    }

    fn done(&self) -> Reason {
        let has_unlanded_work = self.card.workspace.unlanded_commit().is_some();
        match self.card.workspace.branch.clone() {
            Some(branch) if has_unlanded_work => Reason::DoneWithoutLanding { branch },
            _ => Reason::Done,
        }
    }

    fn in_review(&self) -> Reason {
        let card = self.card_ref.clone();
        match self.under_review.clone() {
            Some(subject) => {
                let has_stopped = |(_, state): &(CardRef, ParentState)| {
                    matches!(state, ParentState::Cancelled | ParentState::Archived)
                };
                let stopped_parent = self.parent.clone().filter(has_stopped);
                Reason::InReview { card, subject, concern: self.concern, stopped_parent }
            }
            None => Reason::InReviewWithoutItsDiff { card },
        }
    }

    fn needs_input(&self) -> Reason {
        let card = self.card_ref.clone();
        let last_words = self.stop.last_words.clone();
        let question = self.stop.question;
        let attempt = self.stop.latest_attempt;
        let is_parked = self.latest_run.as_ref().is_some_and(|run| run.parked_reason.is_some());

        if !is_parked || self.stop.awaits_an_answer || self.card.is_owned_by_a_person() {
            let lacks_tasks = self.stop.lacks_tasks && !is_parked;
            return Reason::Question { card, last_words, question, lacks_tasks };
        }
        let may_retry = self.stop.retry_refusal.is_none();
        if self.card.is_over_budget {
            return Reason::CardBudgetSpent { card, last_words, question, attempt, may_retry };
        }
        let mut first = self.stop.missing_set_up.clone();
        if let Some(agent) = self.stop.idle_agent.clone() {
            first.push(Remedy::UseAgent { card: card.clone(), agent });
        }
        Reason::Trouble { card, last_words, question, attempt, may_retry, first }
    }

    fn failed(&self) -> Reason {
        let card = self.card_ref.clone();
        let last_words = self.stop.last_words.clone();
        let next: Message = match &self.stop.retry_refusal {
            None => Remedy::Retry { card, attempt: self.stop.latest_attempt }.into(),
            // It has no run that failed, so its status was set by hand.
            Some(Refusal { code: RefusalCode::NotFailed | RefusalCode::NotFound, .. }) => {
                Remedy::MarkReady { card }.into()
            }
            Some(refusal) => refusal.message.clone(),
        };
        if let Some(run) = &self.latest_run
            && run.status == RunStatus::Cancelled
            && let Some(ending) = run.ending()
        {
            return Reason::RunCancelled { ending, last_words, next };
        }
        Reason::RunFailed { last_words, next }
    }

    /// The card's job that a runner has, or else the first that is queued.
    fn live_job(&self) -> Option<&LiveJob> {
        let mut jobs =
            self.snapshot.jobs_that_hold_cards().filter(|live| live.job.card_id == self.card.id);
        let claimed = jobs.clone().find(|live| live.job.state == JobState::Claimed);
        claimed.or_else(|| jobs.next())
    }

    fn with_a_job(&self, live: &LiveJob) -> Reason {
        let holder = self.runners.iter().find(|runner| Some(runner.id) == live.job.runner_id);
        if live.job.state == JobState::Claimed
            && let Some(holder) = holder
        {
            return self.running_on(holder, live);
        }
        match queued_job(live, self.snapshot, self.runners) {
            Reason::NotDue { due, remaining, .. } => {
                Reason::NotDue { due, remaining, because: self.latest_detail.clone() }
            }
            Reason::NoRunner { fault, .. } => {
                let parked_reason = self.latest_run.as_ref().and_then(|run| run.parked_reason);
                let lost_in_mid_job = parked_reason == Some(ParkedReason::RunnerGone);
                Reason::NoRunner { fault, lost_in_mid_job }
            }
            reason @ (Reason::HarnessMissing { .. }
            | Reason::HarnessSignedOut { .. }
            | Reason::HarnessAtItsUsageLimit { .. })
                if let Some(agent) = &live.agent.idle =>
            {
                Reason::AnotherAgentIsIdle {
                    wait: Box::new(reason),
                    card: self.card.id.to_ref(&self.snapshot.board_key),
                    agent: agent.clone(),
                }
            }
            reason => reason,
        }
    }

    fn running_on(&self, holder: &Runner, live: &LiveJob) -> Reason {
        let node = match (live.job.node(), &self.latest_run) {
            (Some(_), Some(run)) => run.current_node.clone(),
            _ => format!("Its {}", live.job.work.kind()),
        };
        let runner = holder.name.clone();
        let lease_until = live.job.lease_until;
        if self.snapshot.runners.iter().any(|connected| connected.id == holder.id) {
            return Reason::Running { node, runner, lease_until };
        }
        let since = self.snapshot.allowance.settings.local(holder.last_seen_at);
        Reason::RunnerSilent { node, runner, lease_until, since }
    }

    fn in_line(&self, decision: CardDecision) -> Reason {
        let line = &self.snapshot.lines[decision.line];
        let flow = line.flow.key.clone();
        let stage = self.snapshot.columns.get(line.flow.stage_id);
        let repo = self.card.workspace.repo_id;
        match decision.ruling {
            StartDecision::Start => Reason::AboutToStart { flow },
            StartDecision::OwnedByAPerson => self.owned(),
            StartDecision::Alarm => self.alarm(),
            StartDecision::Held(hold) => held(hold, &self.snapshot.allowance),
            StartDecision::FlowPaused => {
                let problem = shape::problem(&self.snapshot.columns, stage.id);
                Reason::FlowPaused { flow, problem: problem.expect("the plan found it paused") }
            }
            StartDecision::Blocked => Reason::Blocked {
                card: self.card_ref.clone(),
                blockers: self.open_blockers.clone(),
            },
            StartDecision::HasAJob => Reason::JobAboutToStart,
            StartDecision::BehindItsParent => self.behind_its_parent(&stage.name),
            StartDecision::WipFull(cards) => Reason::WipFull {
                stage: stage.name.clone(),
                limit: stage.wip_limit.unwrap_or_default(),
                cards,
            },
            StartDecision::NoSlot => {
                match no_runner(decision.pin, repo, self.snapshot, self.runners) {
                    Some(reason) => reason,
                    None => Reason::NoFreeSlot {
                        isolation: line.flow.isolation,
                        tie: runner_tie(decision.pin, repo, &self.snapshot.runners),
                        has_a_job: false,
                    },
                }
            }
        }
    }

    fn behind_its_parent(&self, stage: &str) -> Reason {
        let (parent, state) = self.parent.clone().expect("the plan found that it has one");
        Reason::BehindItsParent {
            card: self.card_ref.clone(),
            first: self.first_in_its_stack.clone().unwrap_or(parent.clone()),
            parent,
            state,
            stage: stage.to_owned(),
        }
    }

    fn outside_every_line(&self) -> Reason {
        if let Some(reason) = self.left_by_a_change_of_stages() {
            return reason;
        }
        let card = self.card_ref.clone();
        let stage = self.stage();
        let next = self.snapshot.columns.after(stage.id);
        let flow_in = |stage: &Stage| self.flows.iter().find(|flow| flow.stage_id == stage.id);
        let mut flow = flow_in(stage);
        if flow.is_none() && !stage.kind.is_worked() {
            flow = next.and_then(flow_in);
        }
        match flow {
            Some(flow) if !flow.enabled => Reason::FlowDisabled { flow: flow.key.clone() },
            Some(_) => Reason::StatusSetByHand { card, status: self.card.status },
            None => Reason::NoFlow {
                card,
                stage: stage.name.clone(),
                next_stage: next.unwrap_or(stage).name.clone(),
            },
        }
    }

    /// The reason for a landed or finished card that stands where a flow now takes cards.
    fn left_by_a_change_of_stages(&self) -> Option<Reason> {
        let card = self.card;
        let work_stage = self.snapshot.columns.work_stage_for(card.stage_id)?;
        let has_ended = card.is_finished || card.workspace.has_landed();
        if !has_ended || card.next_work_stage_id == Some(work_stage.id) {
            return None;
        }
        if card.is_finished && card.next_work_stage_id.is_none() {
            return Some(Reason::DoneBeforeTheStagesChanged);
        }
        Some(Reason::LeftByAChangeOfStages { card: self.card_ref.clone() })
    }
}
