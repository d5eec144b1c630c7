//! The words and colour for the state of a run or an attempt. Pages and the command line share them.

use crate::model::run::{Outcome, ParkedReason, Run, RunStatus};

/// A state in a word or a few.
#[derive(Clone, Debug, PartialEq)]
pub struct StatusLabel {
    pub tone: Tone,
    pub words: String,
}

/// What a state means to a person, which decides its colour.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tone {
    Plain,
    Live,
    Good,
    Waiting,
    Bad,
}

impl StatusLabel {
    pub fn new(tone: Tone, words: impl Into<String>) -> StatusLabel {
        StatusLabel { tone, words: words.into() }
    }
}

impl Run {
    pub fn label(&self) -> StatusLabel {
        match self.status {
            RunStatus::Running => StatusLabel::new(Tone::Live, "running"),
            RunStatus::Parked => match self.parked_reason {
                Some(ParkedReason::Claimed) => StatusLabel::new(Tone::Plain, "taken over"),
                Some(ParkedReason::RunnerGone) => {
                    StatusLabel::new(Tone::Waiting, "lost its runner")
                }
                Some(ParkedReason::NeedsInput) | None => {
                    StatusLabel::new(Tone::Waiting, "needs input")
                }
            },
            RunStatus::Done if self.sent_back => StatusLabel::new(Tone::Waiting, "sent back"),
            RunStatus::Done => StatusLabel::new(Tone::Good, "done"),
            RunStatus::Failed => StatusLabel::new(Tone::Bad, "failed"),
            RunStatus::Cancelled => StatusLabel::new(Tone::Plain, "cancelled"),
        }
    }

    /// A sentence on how it ended, if it was cancelled or sent its card back.
    pub fn ending(&self) -> Option<String> {
        if self.sent_back {
            return Some(format!("The run sent the card back, at {}.", self.current_node));
        }
        let name = self.cancelled_by.as_ref()?;
        Some(match &self.cancel_reason {
            Some(reason) => format!("{name} cancelled the run: {reason}"),
            None => format!("{name} cancelled the run."),
        })
    }
}

impl Outcome {
    pub fn label(self) -> StatusLabel {
        let tone = match self {
            Outcome::Succeeded => Tone::Good,
            Outcome::Failed => Tone::Bad,
            Outcome::NeedsInput | Outcome::Blocked | Outcome::Lost => Tone::Waiting,
            Outcome::Partial | Outcome::Steered => Tone::Plain,
        };
        StatusLabel::new(tone, self.as_str().replace('_', " "))
    }
}
