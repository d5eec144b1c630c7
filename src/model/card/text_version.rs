//! What people and agents have written on a card, and its earlier versions.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::card::timeline::Author;
use crate::model::ids::{EntryId, TaskId, TextVersionId};
use crate::model::time::Time;
use crate::model::vocabulary::vocabulary;

vocabulary! {
    /// A part of a card whose earlier versions are kept.
    TextField {
        Title = "title",
        Tag = "tag",
        Description = "description",
        Spec = "spec",
        AcceptanceCriteria = "acceptance_criteria",
        Plan = "plan",
        AiResult = "ai_result",
        Task = "task",
    }
}

impl TextField {
    /// The field's name in a sentence.
    pub fn label(self) -> &'static str {
        match self {
            Self::AcceptanceCriteria => "acceptance criteria",
            Self::AiResult => "result",
            other => other.as_str(),
        }
    }
}

/// What one field or task of a card holds at some moment.
#[derive(Clone, Debug, PartialEq)]
pub struct FieldText {
    pub field: TextField,
    pub task_id: Option<TaskId>,
    pub text: Option<String>,
}

/// A text that was replaced or removed.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TextVersion {
    pub id: TextVersionId,
    pub field: TextField,
    pub task_id: Option<TaskId>,
    /// For a task, its title, then a blank line and its body. For a result, its JSON.
    pub text: String,
    /// The timeline entry of the change that replaced it.
    pub entry_id: EntryId,
    pub replaced_by: Author,
    pub replaced_at: Time,
}

/// A version without its text, which is enough to link to it.
#[derive(Clone, Debug)]
pub struct TextVersionSummary {
    pub id: TextVersionId,
    pub entry_id: EntryId,
    pub field: TextField,
}
