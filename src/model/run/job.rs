//! Jobs, which carry attempts to runners.

use crate::model::flow::{Isolation, NodeType};
use crate::model::ids::{AttemptId, CardId, FanOutBranchId, JobId, RunId, RunnerId};
use crate::model::time::Time;
use crate::model::vocabulary::vocabulary;

/// An attempt on its way to a runner, or in one's hands.
#[derive(Clone, Debug)]
pub struct Job {
    pub id: JobId,
    pub attempt_id: AttemptId,
    pub run_id: RunId,
    pub fan_out_branch_id: Option<FanOutBranchId>,
    pub card_id: CardId,
    pub state: JobState,
    pub isolation: Isolation,
    pub node_type: NodeType,
    pub llm: Option<String>,
    pub not_before: Option<Time>,
    /// Who has it, or had it last.
    pub runner_id: Option<RunnerId>,
    /// Since it last gave any result.
    pub claims: u32,
    /// How many times in a row it has found its remote out of reach.
    pub outages: u32,
    pub claim_seq: Option<i64>,
    pub claimed_at: Option<Time>,
    /// Outlives the lease, so that a late result counts until the job is given out again.
    pub lease_hash: Option<String>,
    /// Set for as long as the job's processes may be alive, also after it is revoked.
    pub lease_until: Option<Time>,
    pub token_hash: Option<String>,
}

/// A queued or claimed job, with what decides who may take it.
#[derive(Clone, Debug)]
pub struct LiveJob {
    pub job: Job,
    /// The runner that had the card last.
    pub holder: Option<RunnerId>,
    /// Another runner could go on from the card's checkpoint.
    pub is_portable: bool,
    pub has_lost_its_runner: bool,
    /// The only runner that may take it now, if there is just one.
    pub pinned_to: Option<RunnerId>,
    /// A revoked job of the same card may still have processes.
    pub behind_a_stopping_job: bool,
    /// Its card has an alarm that no person has acknowledged.
    pub has_an_alarm: bool,
    pub harness: Option<String>,
}

vocabulary! {
    JobState { Queued = "queued", Claimed = "claimed", Done = "done", Revoked = "revoked" }
}
