//! Each reason that a card can have for being where it is, with its verdict and its remedies.

use std::time::Duration;

use crate::model::board::setting::Setting;
use crate::model::card::CardStatus;
use crate::model::card::alarm::Alarm;
use crate::model::card::diagnosis::{Diagnosis, ShapeProblem, Verdict};
use crate::model::evidence::EvidenceConcern;
use crate::model::flow::Isolation;
use crate::model::ids::{AttemptId, BranchName, CardRef, EntryId};
use crate::model::protocol::BaseTrial;
use crate::model::remedy::{Message, Remedy, ReviewTarget, ShowTarget};
use crate::model::run::spend::SpendTotal;
use crate::model::stack::ParentState;
use crate::model::time::{LocalTime, Time, span};

/// Why a card is where it is.
///
/// `last_words` are the questions and troubles that it has put to people since it last went on.
#[derive(Clone, Debug)]
pub enum Reason {
    // It is finished.
    Archived {
        card: CardRef,
    },
    ReplacedRevert {
        by: CardRef,
    },
    Done,
    DoneWithoutLanding {
        branch: BranchName,
    },
    DoneBeforeTheStagesChanged,

    // It waits for a person.
    Alarm {
        card: CardRef,
        alarms: Vec<Alarm>,
    },
    InReview {
        card: CardRef,
        subject: ReviewTarget,
        concern: Option<EvidenceConcern>,
        /// The card that it builds on, if that has been cancelled or archived.
        stopped_parent: Option<(CardRef, ParentState)>,
    },
    InReviewWithoutItsDiff {
        card: CardRef,
    },
    Question {
        card: CardRef,
        last_words: Vec<String>,
        question: Option<EntryId>,
        lacks_tasks: bool,
    },
    /// Its run is parked on trouble that a person must mend.
    Trouble {
        card: CardRef,
        last_words: Vec<String>,
        question: Option<EntryId>,
        attempt: Option<AttemptId>,
        may_retry: bool,
        /// What the board lacks for the node, such as a test command, or an agent that could go on.
        first: Vec<Remedy>,
    },
    CardBudgetSpent {
        card: CardRef,
        last_words: Vec<String>,
        question: Option<EntryId>,
        attempt: Option<AttemptId>,
        may_retry: bool,
    },
    RunFailed {
        last_words: Vec<String>,
        next: Message,
    },
    RunCancelled {
        ending: String,
        last_words: Vec<String>,
        next: Message,
    },
    OwnedByPeople {
        card: CardRef,
        owners: Vec<String>,
    },

    // It has tries, or is one.
    AwaitsAPick {
        card: CardRef,
        finished: usize,
        total: usize,
    },
    /// `why` is the diagnosis of the try that has this name.
    BehindATry {
        ended: usize,
        total: usize,
        name: CardRef,
        why: Box<Diagnosis>,
    },
    /// Here and below, `card` is the one that it is a try of.
    TryHasEnded {
        card: CardRef,
        number: u32,
        has_finished: bool,
    },
    TrySetAside {
        card: CardRef,
    },

    // No flow would take it.
    NoFlow {
        card: CardRef,
        stage: String,
        next_stage: String,
    },
    FlowDisabled {
        flow: String,
    },
    StatusSetByHand {
        card: CardRef,
        status: CardStatus,
    },
    LeftByAChangeOfStages {
        card: CardRef,
    },

    // It stands in line for a flow.
    AboutToStart {
        flow: String,
    },
    FlowPaused {
        flow: String,
        problem: ShapeProblem,
    },
    Blocked {
        card: CardRef,
        blockers: Vec<String>,
    },
    /// `stage` is the one that it is to enter.
    BehindItsParent {
        card: CardRef,
        parent: CardRef,
        state: ParentState,
        /// The card at the bottom of those that wait for one another. It may be the parent.
        first: CardRef,
        stage: String,
    },
    WipFull {
        stage: String,
        limit: u32,
        cards: u32,
    },

    // The board holds all such work back.
    BoardPaused,
    BoardRestored {
        resumes_at: Time,
        remaining: Duration,
    },
    OutsideHours {
        opens_at: LocalTime,
    },
    /// `used` says how much, and `limit` is the setting's value.
    DailyLimitReached {
        setting: Setting,
        used: String,
        limit: String,
        today: SpendTotal,
        resets_at: LocalTime,
    },

    // It has a job.
    Running {
        node: String,
        runner: String,
        lease_until: Option<Time>,
    },
    RunnerSilent {
        node: String,
        runner: String,
        lease_until: Option<Time>,
        since: LocalTime,
    },
    JobAboutToStart,
    /// The queue's view of a job whose card has an alarm.
    JobBehindAnAlarm,
    /// `because` is what its last attempt said.
    NotDue {
        due: Time,
        remaining: Duration,
        because: Option<String>,
    },
    EarlierJobStopping,
    BehindARevert {
        revert: CardRef,
    },

    // The runners cannot take it.
    HarnessAtItsCap {
        harness: String,
        cap: u32,
    },
    /// `tied_to` is the runner that the card cannot leave.
    HarnessMissing {
        harness: String,
        tied_to: Option<String>,
        card: CardRef,
        /// The agents that the card could be given instead.
        other_agents: Vec<String>,
    },
    HarnessSignedOut {
        harness: String,
    },
    HarnessAtItsUsageLimit {
        harness: String,
        resets_at: LocalTime,
    },
    /// `wait` is why its own agent cannot work. The board has no fallbacks, or `agent` would.
    AnotherAgentIsIdle {
        wait: Box<Reason>,
        card: CardRef,
        agent: String,
    },
    NoFreeSlot {
        isolation: Isolation,
        tie: Option<RunnerTie>,
        has_a_job: bool,
    },
    /// `lost_in_mid_job`: its run is parked, since the runner that had its job went away.
    NoRunner {
        fault: RunnerFault,
        lost_in_mid_job: bool,
    },
    /// `disconnected` names the runner, if the last one to be seen has stopped for it.
    RunnerOutdated {
        disconnected: Option<String>,
    },
}

/// Why only one runner can take a card.
#[derive(Clone, Debug)]
pub struct RunnerTie {
    pub runner: String,
    /// If not, it is because the runner has the card's tree.
    pub has_no_remote: bool,
}

/// Why no runner can take a card, even with every slot free.
#[derive(Clone, Debug)]
pub enum RunnerFault {
    NoneConnected,
    /// `holder` is the runner that has the card's only commits, and no longer serves the repository.
    NoneHasItsRepository {
        repo: String,
        holder: Option<String>,
    },
    /// Each connected runner lands on another branch than the card's base.
    NoneOnItsBase {
        base: String,
    },
    /// The runner that has the card's branch is not connected.
    Away {
        runner: String,
        has_left: bool,
        since: LocalTime,
    },
    SandboxBroken {
        runner: String,
        problem: String,
    },
    CannotRunTheTests {
        runner: String,
        trial: BaseTrial,
    },
    Short {
        runner: String,
        shortage: String,
    },
}

impl Reason {
    /// The documented word for it. Several reasons may share one.
    pub fn verdict(&self) -> Verdict {
        match self {
            Self::Archived { .. } | Self::ReplacedRevert { .. } | Self::TrySetAside { .. } => {
                Verdict::Archived
            }
            Self::AwaitsAPick { .. } | Self::TryHasEnded { .. } => Verdict::AwaitingReview,
            Self::BehindATry { why, .. } => why.verdict,
            Self::Done | Self::DoneWithoutLanding { .. } | Self::DoneBeforeTheStagesChanged => {
                Verdict::Done
            }
            Self::Alarm { .. }
            | Self::JobBehindAnAlarm
            | Self::Question { .. }
            | Self::Trouble { .. } => Verdict::BlockedOnInput,
            Self::InReview { .. } | Self::InReviewWithoutItsDiff { .. } => Verdict::AwaitingReview,
            Self::CardBudgetSpent { .. } | Self::DailyLimitReached { .. } => Verdict::OverBudget,
            Self::RunFailed { .. } | Self::RunCancelled { .. } => Verdict::RunFailed,
            Self::OwnedByPeople { .. } => Verdict::OwnedByHuman,
            Self::NoFlow { .. } | Self::FlowDisabled { .. } => Verdict::NoEnabledFlow,
            Self::StatusSetByHand { .. } | Self::LeftByAChangeOfStages { .. } => {
                Verdict::NotEligible
            }
            Self::AboutToStart { .. } => Verdict::Dispatchable,
            Self::FlowPaused { .. } => Verdict::FlowPaused,
            Self::Blocked { .. } | Self::BehindItsParent { .. } | Self::BehindARevert { .. } => {
                Verdict::BlockedByDependencies
            }
            Self::WipFull { .. } => Verdict::WipFull,
            Self::BoardPaused | Self::BoardRestored { .. } => Verdict::BoardPaused,
            Self::OutsideHours { .. } => Verdict::OutsideHours,
            Self::Running { .. } | Self::RunnerSilent { .. } | Self::JobAboutToStart => {
                Verdict::RunActive
            }
            Self::NotDue { .. } => Verdict::WaitingToRetry,
            Self::EarlierJobStopping
            | Self::HarnessAtItsCap { .. }
            | Self::NoFreeSlot { has_a_job: true, .. } => Verdict::JobAwaitingSlot,
            Self::NoFreeSlot { has_a_job: false, .. } => Verdict::AwaitingCapacity,
            Self::HarnessMissing { .. } | Self::HarnessSignedOut { .. } => Verdict::HarnessMissing,
            Self::HarnessAtItsUsageLimit { .. } => Verdict::RunnerRateLimited,
            Self::AnotherAgentIsIdle { wait, .. } => wait.verdict(),
            Self::NoRunner { lost_in_mid_job: true, .. } => Verdict::ResumeRefused,
            Self::NoRunner { lost_in_mid_job: false, .. } => Verdict::NoRunner,
            Self::RunnerOutdated { .. } => Verdict::RunnerOutdated,
        }
    }

    /// What would move the card, unless it is moving or finished.
    pub fn fix(&self) -> Option<Message> {
        let remedy = match self.clone() {
            Self::Done
            | Self::DoneWithoutLanding { .. }
            | Self::DoneBeforeTheStagesChanged
            | Self::AboutToStart { .. }
            | Self::Running { .. }
            | Self::JobAboutToStart
            | Self::JobBehindAnAlarm
            | Self::ReplacedRevert { .. }
            | Self::TrySetAside { .. } => return None,

            Self::AwaitsAPick { card, .. } => Remedy::PickATry { card },
            Self::BehindATry { ended, name, why, .. } => match (why.fix, name.tried_card()) {
                (Some(fix), Some(card)) if ended > 0 => {
                    return Some(fix.with(Remedy::PickATry { card }));
                }
                (fix, _) => return fix,
            },
            Self::TryHasEnded { card, number, .. } => Remedy::PickThisTry { card, number },

            Self::Archived { card } => Remedy::Restore { card },
            Self::Alarm { card, alarms } => Remedy::Acknowledge { card, alarms },
            Self::InReview { card, subject, concern, .. } => {
                Remedy::Review { card, subject, needs_a_look: concern.is_some() }
            }
            Self::InReviewWithoutItsDiff { card } => Remedy::RejectForTheDiff { card },
            Self::Question { card, question, lacks_tasks: true, .. } => {
                let add_tasks = Message::from(Remedy::AddTasks { card: card.clone() });
                return Some(add_tasks.with(Remedy::Answer { card, question }));
            }
            Self::Question { card, question, .. } => Remedy::Answer { card, question },
            Self::Trouble { card, question, attempt, may_retry, first, .. } => {
                let last = if may_retry {
                    Remedy::RetryOrAdvise { card, attempt, question }
                } else {
                    Remedy::Answer { card, question }
                };
                return Some(first.into_iter().fold(Message::default(), Message::with).with(last));
            }
            Self::CardBudgetSpent { card, attempt, may_retry: true, .. } => {
                Remedy::Retry { card, attempt }
            }
            Self::CardBudgetSpent { card, question, .. } => Remedy::Answer { card, question },
            Self::RunFailed { next, .. } | Self::RunCancelled { next, .. } => return Some(next),
            Self::OwnedByPeople { card, .. } => Remedy::HandToTheAgent { card },

            Self::NoFlow { card, next_stage, .. } => Remedy::MoveTo { card, stage: next_stage },
            Self::FlowDisabled { flow } => Remedy::EnableFlow { flow },
            Self::StatusSetByHand { card, .. } => Remedy::MarkReady { card },
            Self::LeftByAChangeOfStages { card } => Remedy::MoveToAnotherStage { card },

            Self::FlowPaused { problem, .. } => return Some(problem.fix),
            Self::Blocked { card, .. } => Remedy::ClearBlockers { card },
            Self::BehindItsParent { card, parent, state, first, .. } => {
                let take_it_off = Remedy::TakeOffTheStack { card };
                let see_why = Remedy::See(ShowTarget::WhyItWaits(first));
                return Some(match state {
                    ParentState::Archived => {
                        Message::from(Remedy::Restore { card: parent }).with(take_it_off)
                    }
                    ParentState::Cancelled => Message::from(see_why).with(take_it_off),
                    _ => see_why.into(),
                });
            }
            Self::BehindARevert { revert } => Remedy::See(ShowTarget::WhyItWaits(revert)),
            Self::WipFull { stage, limit, .. } => {
                Remedy::RaiseWipLimit { stage, to: limit.saturating_add(1) }
            }

            Self::BoardPaused => Remedy::ResumeBoard,
            Self::BoardRestored { remaining, .. } => {
                Remedy::WaitAfterARestore { remaining: span(remaining) }
            }
            Self::OutsideHours { .. } => Remedy::LiftOperatingHours,
            Self::DailyLimitReached { setting, resets_at, .. } => {
                Remedy::RaiseDailyLimit { setting, resets_at: resets_at.to_string() }
            }

            Self::RunnerSilent { .. } => Remedy::CheckSilentRunner,
            Self::NotDue { .. } => Remedy::WaitUntilDue,
            Self::EarlierJobStopping => Remedy::WaitForTheJobToStop,

            Self::HarnessAtItsCap { harness, cap } => {
                Remedy::RaiseHarnessCap { harness, to: cap.saturating_add(1) }
            }
            Self::AnotherAgentIsIdle { wait, card, agent } => {
                let mut fix =
                    Message::from(format!("It can wait for its own agent, or go to {agent}."));
                let mut remedies = wait.fix().unwrap_or_default().remedies().to_vec();
                let menu = remedies.pop_if(|last| matches!(last, Remedy::ChooseAgent { .. }));
                remedies.push(Remedy::UseAgent { card, agent });
                for remedy in remedies.into_iter().chain(menu) {
                    fix = fix.with(remedy);
                }
                return Some(fix);
            }
            Self::HarnessMissing { card, other_agents: agents, .. } if !agents.is_empty() => {
                let install = Message::from(Remedy::InstallAgentCli);
                return Some(install.with(Remedy::ChooseAgent { card, agents }));
            }
            Self::HarnessMissing { .. } => Remedy::InstallAgentCli,
            Self::HarnessSignedOut { .. } => Remedy::SignAgentCliIn,
            Self::HarnessAtItsUsageLimit { resets_at, .. } => {
                Remedy::WaitForTheUsageLimit { resets_at: resets_at.to_string() }
            }
            Self::NoFreeSlot { tie, .. } => {
                Remedy::RaiseCapacity { runner: tie.map(|tie| tie.runner) }
            }
            Self::NoRunner { fault, .. } => return Some(fault.fix()),
            Self::RunnerOutdated { .. } => Remedy::UpdateRunner,
        };
        Some(remedy.into())
    }
}

impl RunnerFault {
    fn fix(self) -> Message {
        match self {
            Self::NoneConnected => Remedy::StartRunner { runner: None }.into(),
            Self::NoneHasItsRepository { repo, holder: None } => {
                Remedy::ServeRepository { repo }.into()
            }
            Self::NoneHasItsRepository { repo, holder: Some(runner) } => {
                format!("Start {runner} again with its clone of {repo}.").into()
            }
            Self::NoneOnItsBase { base } => {
                format!("Start a runner that has {base:?} as \"base\" in its .relay/runner.json.")
                    .into()
            }
            Self::Away { runner, .. } => Remedy::StartRunner { runner: Some(runner) }.into(),
            Self::SandboxBroken { .. } => Remedy::RunUnconfined.into(),
            Self::CannotRunTheTests { trial, .. } => trial.fix.unwrap_or_default().into(),
            Self::Short { .. } => Remedy::FreeDiskOrMemory.into(),
        }
    }
}
