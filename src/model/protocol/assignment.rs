//! What a claim brings back.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::api::lenient;
use crate::model::flow::{Isolation, NodeType};
use crate::model::harness::Harness;
use crate::model::ids::{BranchName, CardRef, CommitId, JobId, RunId};
use crate::model::run::Outcome;
use crate::model::run::spend::Spend;
use crate::model::vocabulary::vocabulary;

/// A claimed job: all that a runner needs to run one attempt.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Assignment {
    pub id: JobId,
    pub kind: JobKind,
    /// A talk turn has none.
    pub run_id: Option<RunId>,
    #[serde(rename = "ref")]
    pub card_ref: CardRef,
    pub node_id: String,
    pub node_type: NodeType,
    pub isolation: Isolation,
    /// Other jobs may be at work in the same tree.
    pub in_fan_out: bool,
    pub run: String,
    pub vars: Vars,
    pub agent: Option<String>,
    #[serde(default, deserialize_with = "lenient::known_fields")]
    pub harness: Option<Harness>,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub resume_session: Option<String>,
    pub session_spend: Spend,
    pub git_sha: Option<CommitId>,
    /// `vars.branch` is only a wish: the runner picks a free name and tells the board.
    pub branch_is_new: bool,
    pub commits: Commits,
    pub setup_command: Option<String>,
    /// Exit 75 is to be reported as `not_yet`.
    pub may_say_not_yet: bool,
    /// For a gate that runs the board's test command: how that has fared on the base so far.
    pub base_checks: Option<Vec<BaseCheck>>,
    pub success_check: Option<SuccessCheck>,
    pub timeout_s: f64,
    /// Where this claim's output goes in the attempt's log.
    pub log_offset: u64,
    pub lease_token: String,
    pub lease_ttl_s: u64,
    pub job_token: String,
}

impl Assignment {
    /// Whether it is a gate that runs the board's test command.
    pub fn runs_the_verify_command(&self) -> bool {
        self.base_checks.is_some()
    }
}

vocabulary! {
    JobKind { Node = "node", Talk = "talk" }
}

/// The command that judges an agent's attempt, and what the attempt may know of earlier ones.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SuccessCheck {
    pub argv: Vec<String>,
    /// It is the board's test command, and so runs in a judging tree.
    #[serde(default)]
    pub is_the_verify_command: bool,
    pub before: bool,
    pub interval_s: f64,
    pub timeout_s: f64,
    pub attempt: u32,
    pub max_attempts: u32,
    /// Newest first.
    pub prior_attempts: Vec<PriorAttempt>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct PriorAttempt {
    pub number: u32,
    #[serde(default, deserialize_with = "lenient::optional")]
    pub outcome: Option<Outcome>,
    /// Its runner went away, so nothing is known of how it did.
    pub died: bool,
    pub runner: Option<String>,
    pub summary: Option<String>,
    pub artifact: Option<String>,
}

/// What a runner must know to put the card's branch right, besides the card's own commit.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Commits {
    pub approved_sha: Option<CommitId>,
    pub reviewed_sha: Option<CommitId>,
    /// Other commits that people have reviewed, and may want to see the change since.
    #[serde(default)]
    pub earlier_reviews: Vec<CommitId>,
    /// The board has no checkpoint of the card's commit, and wants one even if the branch stays.
    #[serde(default)]
    pub lacks_checkpoint: bool,
    /// The remote's copy of the branch, as last pushed or taken in.
    pub remote_sha: Option<CommitId>,
    /// What the card's blockers landed as. The base that it starts from must hold these.
    pub blockers: Vec<CommitId>,
    /// The commit that this runner last reported for the card.
    pub last_reported_here: Option<CommitId>,
    /// This runner's last attempt at the card gave no result, so its branch may be ahead.
    pub was_interrupted_here: bool,
    /// Another runner has had the card since this one did.
    pub has_been_elsewhere: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct BaseCheck {
    pub base_sha: CommitId,
    pub passed: bool,
    #[serde(default)]
    pub is_known_to_this_card: bool,
}

/// The card's side of placeholders and prompts.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Vars {
    #[serde(rename = "ref")]
    pub card_ref: CardRef,
    pub branch: BranchName,
    pub title: String,
    pub description: Option<String>,
    pub spec: Option<String>,
    pub acceptance_criteria: Option<String>,
    pub plan: Option<String>,
    /// A checklist of the card's tasks.
    pub tasks: Option<String>,
    /// A list of the card's attachments.
    pub attachments: Option<String>,
    /// What people said before this run.
    pub discussion: Option<String>,
    /// In a talk turn, the end of the earlier turns.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub conversation: Option<String>,
    pub task: Option<String>,
    pub task_id: Option<String>,
    pub task_body: Option<String>,
    pub findings: Option<String>,
    pub prior_detail: Option<String>,
    pub guidance: Option<String>,
    /// The title and description were written outside the team.
    #[serde(default)]
    pub untrusted: bool,
}
