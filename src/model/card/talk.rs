//! Talk: a person asks a card's agent something, and it answers without changing anything.

use crate::model::ids::{CardId, JobId, RunnerId};
use crate::model::run::spend::Spend;
use crate::model::time::Time;
use crate::model::vocabulary::vocabulary;

/// One message and its reply. It goes to a runner as a job does, but belongs to no run.
#[derive(Clone, Debug, Default)]
pub struct TalkTurn {
    pub id: JobId,
    pub card_id: CardId,
    pub status: TalkTurnStatus,
    pub author: String,
    pub prompt: String,
    /// The agent's last words, or why there are none.
    pub reply: Option<String>,
    pub harness: Option<String>,
    pub session_id: Option<String>,
    pub session_spend: Spend,
    pub cost: Option<f64>,
    pub tokens: Option<i64>,
    pub runner_id: Option<RunnerId>,
    pub claim_seq: Option<i64>,
    pub claimed_at: Option<Time>,
    pub lease_hash: Option<String>,
    pub lease_until: Option<Time>,
    pub token_hash: Option<String>,
    pub created_at: Time,
}

vocabulary! {
    #[derive(Default)]
    TalkTurnStatus {
        #[default] Queued = "queued", Claimed = "claimed", Done = "done", Stopped = "stopped", Failed = "failed",
    }
}

impl TalkTurnStatus {
    pub fn is_live(self) -> bool {
        matches!(self, Self::Queued | Self::Claimed)
    }
}
