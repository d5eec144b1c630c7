//! Tries: several agents each take a card through its flow, and a person picks one.

use crate::model::card::CardStatus;
use crate::model::ids::CardId;
use crate::model::run::label::{StatusLabel, Tone};
use crate::model::run::{Run, RunStatus};
use crate::model::vocabulary::vocabulary;

/// How many tries of one card may be under way at once.
pub const AT_ONCE_MAX: usize = 4;

/// What is stored of a try, besides the card that holds its workspace, tasks and timeline.
#[derive(Clone, Debug)]
pub struct Try {
    /// That card, which no list of cards shows.
    pub card_id: CardId,
    /// The card that it is a try of.
    pub of_card: CardId,
    pub number: u32,
    /// The tries of one round are compared with one another, and at most one of them is picked.
    pub round: u32,
    pub flow_key: String,
    pub is_picked: bool,
}

vocabulary! {
    /// How far a try has come.
    TryState {
        Waiting = "waiting", Working = "working", NeedsInput = "needs_input",
        Finished = "finished", Failed = "failed", Stopped = "stopped",
    }
}

impl TryState {
    /// The state of a try that has this status and this latest run.
    pub fn of(status: CardStatus, run: Option<&Run>) -> TryState {
        match (status, run) {
            (CardStatus::NeedsInput, _) => TryState::NeedsInput,
            (CardStatus::Failed, Some(run)) if run.status == RunStatus::Failed => TryState::Failed,
            (CardStatus::Failed, _) => TryState::Stopped,
            (CardStatus::Working, _) => TryState::Working,
            (_, Some(_)) => TryState::Finished,
            (_, None) => TryState::Waiting,
        }
    }

    pub fn has_ended(self) -> bool {
        matches!(self, Self::Finished | Self::Failed | Self::Stopped)
    }

    pub fn label(self) -> StatusLabel {
        match self {
            Self::Waiting => StatusLabel::new(Tone::Plain, "Waiting"),
            Self::Working => StatusLabel::new(Tone::Live, "Working"),
            Self::NeedsInput => StatusLabel::new(Tone::Waiting, "Needs input"),
            Self::Finished => StatusLabel::new(Tone::Good, "Finished"),
            Self::Failed => StatusLabel::new(Tone::Bad, "Failed"),
            Self::Stopped => StatusLabel::new(Tone::Plain, "Stopped"),
        }
    }
}
