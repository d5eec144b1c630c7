//! What was said and what happened on a card.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::ids::{AttemptId, EntryId};
use crate::model::time::Time;
use crate::model::vocabulary::vocabulary;

/// One thing that was said or done on a card.
#[derive(Clone, Debug)]
pub struct TimelineEntry {
    pub id: EntryId,
    pub kind: EntryType,
    pub author: Author,
    pub text: String,
    /// How much of the text is prose, if a program's output, the list of questions or the comments
    /// on a diff follow that.
    pub prose_bytes: Option<u32>,
    pub questions: Option<Vec<Question>>,
    /// For a steer: the attempt that was first given it.
    pub delivered_to: Option<AttemptId>,
    pub inserted_at: Time,
}

vocabulary! {
    /// What kind of thing an entry of the timeline records.
    EntryType {
        Comment = "comment",
        Question = "question",
        Answer = "answer",
        ChangesRequested = "changes_requested",
        Steer = "steer",
        Created = "created",
        Edited = "edited",
        Moved = "moved",
        OwnersChanged = "owners_changed",
        AgentChanged = "agent_changed",
        Tried = "tried",
        Attached = "attached",
        Approved = "approved",
        Archived = "archived",
        Restored = "restored",
        RunStarted = "run_started",
        NodeFinished = "node_finished",
        Receipt = "receipt",
        RunWaiting = "run_waiting",
        RunParked = "run_parked",
        RunResumed = "run_resumed",
        RunFailed = "run_failed",
        RunCancelled = "run_cancelled",
        Salvaged = "salvaged",
        TookIn = "took_in",
        SteppedIn = "stepped_in",
        Landed = "landed",
        Alarm = "alarm",
        Restacked = "restacked",
        Rewound = "rewound",
        Reverted = "reverted",
        RevertedWithGit = "reverted_with_git",
        OutsideComment = "outside_comment",
        IssueChanged = "issue_changed",
    }
}

impl TimelineEntry {
    pub fn new(kind: EntryType, author: Author, text: String, inserted_at: Time) -> TimelineEntry {
        TimelineEntry {
            id: EntryId::default(),
            kind,
            author,
            text,
            prose_bytes: None,
            questions: None,
            delivered_to: None,
            inserted_at,
        }
    }
}

/// The questions and troubles that a card has put to people since it was last answered, started
/// or resumed. An answer goes to the last of them.
pub fn unanswered(timeline: &[TimelineEntry]) -> impl Iterator<Item = &TimelineEntry> {
    let went_on = |entry: &TimelineEntry| {
        matches!(entry.kind, EntryType::Answer | EntryType::RunStarted | EntryType::RunResumed)
    };
    let since = timeline.rsplit(went_on).next().unwrap_or_default();
    since.iter().filter(|entry| matches!(entry.kind, EntryType::Question | EntryType::RunParked))
}

impl EntryType {
    pub fn is_comment(self) -> bool {
        matches!(
            self,
            Self::Comment
                | Self::OutsideComment
                | Self::Question
                | Self::Answer
                | Self::ChangesRequested
                | Self::Steer
        )
    }

    /// Whether an entry of this kind by this author is a person's approval or rejection.
    pub fn is_a_review(self, author: &Author) -> bool {
        matches!(self, Self::Approved | Self::ChangesRequested) && author.kind == AuthorType::User
    }
}

/// Who wrote an entry of the timeline.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Author {
    #[serde(rename = "type")]
    pub kind: AuthorType,
    pub name: String,
}

vocabulary! {
    /// Whether an author is a person on the team, an agent, Relay itself, or a stranger on an issue.
    AuthorType { User = "user", Agent = "agent", Relay = "relay", Outsider = "outsider" }
}

impl Author {
    pub fn relay() -> Self {
        Author { kind: AuthorType::Relay, name: "Relay".to_owned() }
    }

    pub fn agent() -> Self {
        Author { kind: AuthorType::Agent, name: "Agent".to_owned() }
    }
}

/// One question from an agent, with the options that it offers.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Question {
    pub prompt: String,
    #[serde(default)]
    pub options: Vec<String>,
    #[serde(default = "text_is_allowed")]
    pub allow_text: bool,
}

impl Question {
    /// The questions as a numbered list, which ends the text of the entry that asks them.
    pub fn written_out(questions: &[Question]) -> String {
        let mut lines = Vec::new();
        for (index, question) in questions.iter().enumerate() {
            lines.push(format!("{}. {}", index + 1, question.prompt.trim()));
            for option in &question.options {
                lines.push(format!("   - {option}"));
            }
        }
        lines.join("\n")
    }
}

fn text_is_allowed() -> bool {
    true
}
