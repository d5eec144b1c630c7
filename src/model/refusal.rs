//! A request that Relay will not carry out: a code for programs and a sentence for people.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::ids::InvalidId;
use crate::model::remedy::{Message, Remedy};
use crate::model::vocabulary::vocabulary;

/// The header by which a request asks to hear of a change's consequences first, or agrees to them.
pub const CONFIRM_HEADER: &str = "Relay-Confirm";

/// The header by which a request that is sent again is carried out only once.
pub const IDEMPOTENCY_HEADER: &str = "Idempotency-Key";

/// The answer to a request that was not carried out. Its message names the cause, and then the
/// next step.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    pub code: RefusalCode,
    pub message: Message,
    /// With `unconfirmed`: what to send in `Relay-Confirm` to agree to the message.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub confirmation: Option<String>,
}

vocabulary! {
    /// The kind of a refusal, for programs to act on.
    RefusalCode {
        BadRequest = "bad_request",
        Unauthorized = "unauthorized",
        Forbidden = "forbidden",
        NotFound = "not_found",
        MethodNotAllowed = "method_not_allowed",
        RequestTimeout = "request_timeout",
        Conflict = "conflict",
        AlreadyDone = "already_done",
        WouldStrandRun = "would_strand_run",
        Unconfirmed = "unconfirmed",
        StaleReview = "stale_review",
        StaleQuestion = "stale_question",
        StaleRetry = "stale_retry",
        TurnActive = "turn_active",
        StaleVersion = "stale_version",
        RunnerOutdated = "runner_outdated",
        RunnerNameTaken = "runner_name_taken",
        LengthRequired = "length_required",
        TooLarge = "too_large",
        Invalid = "invalid",
        InvalidDocument = "invalid_document",
        KeyMismatch = "key_mismatch",
        UnknownStages = "unknown_stages",
        StageOccupied = "stage_occupied",
        InUse = "in_use",
        UnknownRefs = "unknown_refs",
        UnknownOutcome = "unknown_outcome",
        UnknownNode = "unknown_node",
        DependencyCycle = "dependency_cycle",
        NotGated = "not_gated",
        NoDiff = "no_diff",
        MissingNote = "missing_note",
        NoQuestion = "no_question",
        NoActiveRun = "no_active_run",
        NoFlow = "no_flow",
        NotFailed = "not_failed",
        AwaitingAnswer = "awaiting_answer",
        ActiveRunExists = "active_run_exists",
        RunnerUnavailable = "runner_unavailable",
        NotAdvanceable = "not_advanceable",
        NoForeach = "no_foreach",
        NoExhaustedEdge = "no_exhausted_edge",
        NotDelivered = "not_delivered",
        NotBound = "not_bound",
        HeadTooLarge = "head_too_large",
        Internal = "internal",
        Unavailable = "unavailable",
        DiskFull = "disk_full",
    }
}

impl RefusalCode {
    pub fn because(self, message: impl Into<Message>) -> Refusal {
        Refusal { code: self, message: message.into(), confirmation: None }
    }

    pub fn http_status(self) -> u16 {
        match self {
            Self::BadRequest => 400,
            Self::Unauthorized => 401,
            Self::Forbidden => 403,
            Self::NotFound => 404,
            Self::MethodNotAllowed => 405,
            Self::RequestTimeout => 408,
            Self::Conflict
            | Self::AlreadyDone
            | Self::WouldStrandRun
            | Self::Unconfirmed
            | Self::StaleReview
            | Self::StaleQuestion
            | Self::StaleRetry
            | Self::StaleVersion
            | Self::TurnActive
            | Self::RunnerOutdated
            | Self::RunnerNameTaken => 409,
            Self::LengthRequired => 411,
            Self::TooLarge => 413,
            Self::HeadTooLarge => 431,
            Self::Internal => 500,
            Self::Unavailable => 503,
            Self::DiskFull => 507,
            _ => 422,
        }
    }
}

impl Refusal {
    /// Adds what the caller can do about it.
    pub fn with(self, remedy: Remedy) -> Refusal {
        Refusal { message: self.message.with(remedy), ..self }
    }
}

impl From<InvalidId> for Refusal {
    fn from(error: InvalidId) -> Refusal {
        RefusalCode::Invalid.because(format!("{error}."))
    }
}
