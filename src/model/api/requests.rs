//! The bodies that people and their programs send. An unknown field is an error, never ignored.

use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use crate::model::board::access::Role;
use crate::model::board::stage::{Category, StageName, StageType, Sublane};
use crate::model::card::source::CardSource;
use crate::model::card::timeline::Question;
use crate::model::ids::{AttemptId, EntryId, TaskId};
use crate::model::repository::CloneIdentity;
use crate::model::rewind::RewindTarget;
use crate::model::terminal::TerminalMode;

macro_rules! requests {
    ($($(#[$doc:meta])* pub struct $name:ident $fields:tt)+) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub struct $name $fields
    )+};
}

/// A change to a field that can be empty. `None` leaves a field as it is, and `Some(None)` clears
/// it.
pub type Edit<T> = Option<Option<T>>;

fn edit<'de, D: Deserializer<'de>, T: Deserialize<'de>>(input: D) -> Result<Edit<T>, D::Error> {
    Option::deserialize(input).map(Some)
}

requests! {
    /// A card to create.
    #[derive(Default)]
    pub struct NewCard {
        pub title: String,
        pub stage: Option<StageName>,
        pub description: Option<String>,
        pub spec: Option<String>,
        pub acceptance_criteria: Option<String>,
        pub plan: Option<String>,
        pub tag: Option<String>,
        pub branch: Option<String>,
        pub pr_url: Option<String>,
        pub depends_on: Option<Vec<String>>,
        /// The name of its repository. It is needed only on a board that has several.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub repo: Option<String>,
        /// The branch that it starts from and lands on. The default is its repository's.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub base: Option<String>,
        /// The ref of a card that has not landed, and that this one builds on.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub on: Option<String>,
        /// The agent for its steps that name none. The default is the board's.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub agent: Option<String>,
    }

    /// Changes to a card. A field that is left out stays as it is.
    #[derive(Default)]
    pub struct CardPatch {
        pub title: Option<String>,
        #[serde(default, deserialize_with = "edit", skip_serializing_if = "Option::is_none")]
        pub description: Edit<String>,
        #[serde(default, deserialize_with = "edit", skip_serializing_if = "Option::is_none")]
        pub spec: Edit<String>,
        #[serde(default, deserialize_with = "edit", skip_serializing_if = "Option::is_none")]
        pub acceptance_criteria: Edit<String>,
        #[serde(default, deserialize_with = "edit", skip_serializing_if = "Option::is_none")]
        pub plan: Edit<String>,
        #[serde(default, deserialize_with = "edit", skip_serializing_if = "Option::is_none")]
        pub tag: Edit<String>,
        #[serde(default, deserialize_with = "edit", skip_serializing_if = "Option::is_none")]
        pub branch: Edit<String>,
        #[serde(default, deserialize_with = "edit", skip_serializing_if = "Option::is_none")]
        pub pr_url: Edit<String>,
        /// Any JSON.
        #[serde(default, deserialize_with = "edit", skip_serializing_if = "Option::is_none")]
        pub ai_result: Edit<Value>,
        pub status: Option<crate::model::card::CardStatus>,
        pub owners: Option<Vec<String>>,
        pub depends_on: Option<Vec<String>>,
        /// The name of its repository, which can change until work has begun.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub repo: Option<String>,
        /// The branch that it starts from and lands on, which can change until work has begun.
        #[serde(default, deserialize_with = "edit", skip_serializing_if = "Option::is_none")]
        pub base: Edit<String>,
        /// The ref of the card that it builds on.
        #[serde(default, deserialize_with = "edit", skip_serializing_if = "Option::is_none")]
        pub on: Edit<String>,
        /// The agent for its steps that name none, from the next one on. Null is the board's default.
        #[serde(default, deserialize_with = "edit", skip_serializing_if = "Option::is_none")]
        pub agent: Edit<String>,
        pub sub_tasks: Option<Vec<TaskDraft>>,
        /// For each text field named, the SHA-256 of what it must still hold.
        #[serde(default)]
        pub expect: std::collections::BTreeMap<String, String>,
    }

    /// A task to add or keep. In a list that replaces a card's tasks, `id` keeps an existing one.
    #[derive(Default)]
    pub struct TaskDraft {
        pub id: Option<TaskId>,
        pub title: String,
        pub body: Option<String>,
        pub done: Option<bool>,
        /// Accepted so that a card's own list can be sent back; the order decides.
        pub position: Option<u32>,
    }

    /// Tasks to add to a card.
    pub struct NewTasks { pub tasks: Vec<TaskDraft> }

    /// Changes to a task's title or body.
    pub struct TaskPatch {
        pub title: Option<String>,
        #[serde(default, deserialize_with = "edit", skip_serializing_if = "Option::is_none")]
        pub body: Edit<String>,
    }

    /// Whether a task is done.
    pub struct TaskCheck { pub done: bool }

    /// Where to put a card. `position` counts from 0 at the top of the stage. The default is the
    /// bottom. The last stage keeps its cards in order of arrival.
    pub struct MoveRequest { pub stage: StageName, pub position: Option<u32> }

    /// A comment or a steer.
    pub struct NewComment { pub body: String }

    /// A person's wish to work in a card's tree. `clones` are the ids of the clones whose runners
    /// they can reach, which are those that they run on their own machine.
    pub struct TerminalRequest { pub mode: TerminalMode, pub clones: Vec<String> }

    /// A file to attach to a card.
    pub struct NewAttachment {
        pub filename: String,
        pub content_type: Option<String>,
        pub data_base64: String,
        #[serde(default)]
        pub mockup: bool,
    }

    /// What an agent asks a person: a question in words, a list of them, or both.
    pub struct AskRequest { pub question: Option<String>, pub questions: Option<Vec<Question>> }

    /// A message to a card's agent.
    pub struct TalkRequest { pub prompt: String }

    /// A person's answer to what a card asks.
    pub struct AnswerRequest {
        pub answer: String,
        /// The card's `question_id` as it was read. The answer is refused if that has changed.
        pub question_id: Option<EntryId>,
    }

    /// An approval, with what it was of.
    #[derive(Default)]
    pub struct ApproveRequest {
        /// The commit that was read. The approval is refused if the card has another.
        pub git_sha: Option<String>,
        /// The card's `fingerprint` as it was read. The approval is refused if that has changed.
        pub fingerprint: Option<String>,
    }

    /// A request to undo a card's landing.
    pub struct RevertRequest { pub reason: String }

    /// A person's word that they have seen a card's alarms.
    #[derive(Default)]
    pub struct AcknowledgeRequest {
        /// The commit of the newest alarm that was read. It is refused if there is a newer one.
        pub git_sha: Option<String>,
    }

    /// A request for changes, with what it was of.
    #[derive(Default)]
    pub struct RejectRequest {
        pub note: Option<String>,
        pub to: Option<StageName>,
        #[serde(default)]
        pub comments: Vec<LineComment>,
        /// Also keep the note as a rule of the card's repository.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        pub remember: bool,
        /// The commit that was read. The rejection is refused if the card has another.
        pub git_sha: Option<String>,
        /// The card's `fingerprint` as it was read. The rejection is refused if that has changed.
        pub fingerprint: Option<String>,
    }

    /// A comment on a line or a file of a diff, which goes with a rejection.
    #[derive(Default)]
    pub struct LineComment {
        pub path: String,
        /// Without it, the comment is on the whole file.
        pub line: Option<u32>,
        pub side: Option<String>,
        pub body: String,
        /// The commit that it was written on, if that may not be the card's own.
        pub git_sha: Option<String>,
        /// For the old side: the commit that the diff began at.
        pub base_sha: Option<String>,
        /// Also keep it as a rule of the card's repository.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        pub remember: bool,
    }

    /// A rule for every later agent step.
    pub struct NewRule {
        pub text: String,
        /// The repository whose cards it is for. The default is the whole board.
        pub repo: Option<String>,
    }

    /// A request to go back to where an earlier attempt began.
    pub struct RewindRequest {
        /// The attempt's id, or "start" to begin again from the base.
        pub to: RewindTarget,
        /// Guidance for the next agent.
        pub note: Option<String>,
    }

    /// A request to go on with a run that has stopped.
    #[derive(Default)]
    pub struct RetryRequest {
        /// The node to go on from. The default is where the run stopped.
        pub at: Option<String>,
        /// The agent to give the card to first.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub agent: Option<String>,
        /// The card's latest attempt as it was read. The retry is refused if there is a later one.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub attempt_id: Option<AttemptId>,
    }

    /// A request for tries at a card.
    pub struct NewTries {
        /// One try is started for each, up to four. A name may repeat.
        pub agents: Vec<String>,
    }

    /// The try whose work is to be its card's.
    pub struct PickRequest { pub number: u32 }

    /// A request to stop a run.
    #[derive(Default)]
    pub struct CancelRequest { pub reason: Option<String> }

    /// A stage to add. With neither `before` nor `after`, it goes just before the last stage.
    pub struct NewStage {
        pub name: String,
        #[serde(rename = "type")]
        pub kind: StageType,
        pub category: Option<Category>,
        pub wip_limit: Option<NonZeroU32>,
        #[serde(default)]
        pub sublanes: Vec<Sublane>,
        pub reject_to: Option<StageName>,
        pub before: Option<StageName>,
        pub after: Option<StageName>,
    }

    /// Changes to a stage. A field that is left out stays as it is.
    #[derive(Default)]
    pub struct StagePatch {
        pub name: Option<String>,
        #[serde(rename = "type")]
        pub kind: Option<StageType>,
        pub category: Option<Category>,
        #[serde(default, deserialize_with = "edit", skip_serializing_if = "Option::is_none")]
        pub wip_limit: Edit<NonZeroU32>,
        pub sublanes: Option<Vec<Sublane>>,
        #[serde(default, deserialize_with = "edit", skip_serializing_if = "Option::is_none")]
        pub reject_to: Edit<StageName>,
        pub before: Option<StageName>,
        pub after: Option<StageName>,
    }

    /// A repository to add. It needs a `clone` or a `remote`.
    #[derive(Default)]
    pub struct NewRepo {
        /// The default is the name of its folder, its clone or its remote.
        pub name: Option<String>,
        pub clone: Option<CloneIdentity>,
        /// The address of its remote.
        pub remote: Option<String>,
        /// The repository of this name is on the board, and has moved to this remote.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        pub has_moved: bool,
        /// For a folder of a larger repository: its path from the top.
        pub folder: Option<String>,
        /// The default is each runner's own, which is usually the remote's default branch.
        pub base: Option<String>,
        pub verify_command: Option<String>,
        pub setup_command: Option<String>,
        pub preview_command: Option<String>,
        pub test_paths: Option<String>,
    }

    /// Changes to a repository. A field that is left out stays as it is.
    #[derive(Default)]
    pub struct RepoPatch {
        pub name: Option<String>,
        #[serde(default, deserialize_with = "edit", skip_serializing_if = "Option::is_none")]
        pub base: Edit<String>,
        #[serde(default, deserialize_with = "edit", skip_serializing_if = "Option::is_none")]
        pub verify_command: Edit<String>,
        #[serde(default, deserialize_with = "edit", skip_serializing_if = "Option::is_none")]
        pub setup_command: Edit<String>,
        #[serde(default, deserialize_with = "edit", skip_serializing_if = "Option::is_none")]
        pub preview_command: Edit<String>,
        #[serde(default, deserialize_with = "edit", skip_serializing_if = "Option::is_none")]
        pub test_paths: Edit<String>,
    }

    /// Cards to create, unless they were imported before.
    pub struct ImportRequest {
        pub cards: Vec<ImportedCard>,
        /// The name of their repository. The default is the first.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub repo: Option<String>,
    }

    /// One card of an import.
    #[derive(Default, PartialEq)]
    pub struct ImportedCard {
        pub title: String,
        pub description: Option<String>,
        pub acceptance_criteria: Option<String>,
        pub tag: Option<String>,
        pub stage: Option<String>,
        /// The address of the issue that it comes from. That tells it from others, and makes its
        /// text untrusted.
        pub source: Option<String>,
        /// The item that it stands for in the team's own tracker. A later import of that item
        /// updates its card, with each text that is not null.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub item: Option<CardSource>,
        /// The title and description as they stand in the file, if they were changed in reading.
        /// A card that was imported with those words is not made again.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub raw_text: Option<String>,
    }

    /// A key or a sign-in link to make.
    pub struct NewKey { pub name: String, pub role: Role }

    /// The token of a sign-in link.
    pub struct SignIn { pub token: String }
}
