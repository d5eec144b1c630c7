//! A card and its parts, as they are stored.

pub mod alarm;
pub mod diagnosis;
pub mod filter;
pub mod review;
pub mod review_comment;
pub mod source;
pub mod talk;
pub mod text_version;
pub mod timeline;
pub mod tries;
pub mod viewing;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::ids::{AttachmentId, AttemptId, CardId, StageId, TaskId};

use crate::model::time::Time;
use crate::model::vocabulary::vocabulary;
use crate::model::workspace::{Workspace, WorkspaceLocation};

/// The short fields, which scheduling and the board's page need.
#[derive(Clone, Debug)]
pub struct Card {
    pub id: CardId,
    pub title: String,
    pub tag: Option<String>,
    /// The agent that stands in for the board's default on this card.
    pub agent: Option<String>,
    pub stage_id: StageId,
    pub position: i64,
    pub status: CardStatus,
    pub status_since: Time,
    pub active_owner: Option<OwnerKind>,
    pub archived: bool,
    /// It entered its stage as done, and stays so whatever becomes of that stage.
    pub is_finished: bool,
    /// The stage that was to work on it next, when it entered its own. No other stage's flow takes
    /// a card that has landed or is finished.
    pub next_work_stage_id: Option<StageId>,
    /// Its current workspace. A card that is read for a job has that job's instead.
    pub workspace: Workspace,
    pub rejection: Option<Rejection>,
    /// Its title and description came from outside the team.
    pub is_untrusted: bool,
    /// Its budget counts the attempts after this one.
    pub budget_since: AttemptId,
    pub is_over_budget: bool,
    pub created_at: Time,
}

/// A card's long texts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CardText {
    pub description: Option<String>,
    pub spec: Option<String>,
    pub acceptance_criteria: Option<String>,
    pub plan: Option<String>,
    pub ai_result: Option<Value>,
}

vocabulary! {
    /// Where a card stands within its stage.
    CardStatus {
        Ready = "ready", Queued = "queued", Working = "working", NeedsInput = "needs_input",
        InReview = "in_review", Failed = "failed",
    }
}

vocabulary! {
    /// Whether a card is the agent's or people's.
    OwnerKind { Ai = "ai", Human = "human" }
}

/// Why a card was last sent back, and by whom.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Rejection {
    pub note: String,
    pub from_stage: String,
    pub to_stage: String,
    pub rejected_by: String,
    pub rejected_at: Time,
}

/// One step of the work on a card.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Task {
    pub id: TaskId,
    pub title: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub body: Option<String>,
    pub done: bool,
    pub position: u32,
}

/// A file on a card.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Attachment {
    pub id: AttachmentId,
    pub filename: String,
    pub content_type: String,
    pub size: i64,
    pub sha256: String,
    pub mockup: bool,
}

impl CardStatus {
    pub fn needs_you(self) -> bool {
        matches!(self, Self::NeedsInput | Self::InReview | Self::Failed)
    }
}

/// A `ready` or `queued` card without an active run, in or just before a flow's stage.
#[derive(Clone, Debug)]
pub struct RunCandidate {
    pub id: CardId,
    pub stage_id: StageId,
    pub is_owned_by_a_person: bool,
    pub is_blocked: bool,
    pub has_an_alarm: bool,
    pub location: WorkspaceLocation,
}

impl Card {
    pub fn is_owned_by_a_person(&self) -> bool {
        self.active_owner == Some(OwnerKind::Human)
    }
}
