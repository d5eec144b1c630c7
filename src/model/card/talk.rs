//! Talk: a person asks a card's agent something, and it answers without changing anything.

use crate::model::ids::{CardId, JobId};
use crate::model::run::spend::Spend;
use crate::model::time::Time;
use crate::model::vocabulary::vocabulary;

/// One message to a card's agent, and its reply. A job carries it to a runner.
#[derive(Clone, Debug, Default)]
pub struct TalkTurn {
    pub job_id: JobId,
    pub card_id: CardId,
    pub author: String,
    pub prompt: String,
    /// `None` for as long as its job is live.
    pub ending: Option<TalkTurnEnding>,
    /// The agent's last words, or why there are none.
    pub reply: Option<String>,
    pub harness: Option<String>,
    pub session_id: Option<String>,
    pub session_spend: Spend,
    pub cost: Option<f64>,
    pub tokens: Option<i64>,
    pub created_at: Time,
    pub started_at: Option<Time>,
}

vocabulary! {
    /// How a talk turn ended.
    TalkTurnEnding { Done = "done", Stopped = "stopped", Failed = "failed" }
}

vocabulary! {
    /// Where a talk turn stands, as the API shows it.
    TalkTurnStatus {
        Queued = "queued",
        Claimed = "claimed",
        Done = "done",
        Stopped = "stopped",
        Failed = "failed",
    }
}

impl TalkTurn {
    pub fn status(&self) -> TalkTurnStatus {
        match self.ending {
            None if self.started_at.is_none() => TalkTurnStatus::Queued,
            None => TalkTurnStatus::Claimed,
            Some(TalkTurnEnding::Done) => TalkTurnStatus::Done,
            Some(TalkTurnEnding::Stopped) => TalkTurnStatus::Stopped,
            Some(TalkTurnEnding::Failed) => TalkTurnStatus::Failed,
        }
    }
}

impl TalkTurnStatus {
    pub fn is_live(self) -> bool {
        matches!(self, Self::Queued | Self::Claimed)
    }
}
