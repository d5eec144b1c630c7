//! What a review is of, and the comments that a reviewer has not sent yet.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::model::api::requests::LineComment;
use crate::model::card::{CardText, Task};
use crate::model::ids::CommitId;
use crate::model::text;
use crate::model::vocabulary::vocabulary;

const FINGERPRINT_CHARS: usize = 12;

/// All that a reviewer decides on.
pub struct ReviewSubject<'a> {
    pub git_sha: Option<&'a CommitId>,
    pub has_a_diff: bool,
    pub title: &'a str,
    pub text: &'a CardText,
    pub tasks: &'a [Task],
}

impl ReviewSubject<'_> {
    /// A short name for the subject, which changes whenever any part of it does.
    pub fn fingerprint(&self) -> String {
        short_digest(json!(self.parts()))
    }

    /// The fingerprint of each part, by the part's name.
    pub fn parts(&self) -> BTreeMap<&'static str, String> {
        // Tasks are under review only until there is a commit to review instead.
        let tasks = if self.git_sha.is_none() { self.tasks } else { &[] };
        let tasks: Vec<_> = tasks.iter().map(|task| (&task.title, &task.body)).collect();
        let parts = [
            ("commit", json!([self.git_sha, self.has_a_diff])),
            ("title", json!(self.title)),
            ("description", json!(self.text.description)),
            ("spec", json!(self.text.spec)),
            ("acceptance_criteria", json!(self.text.acceptance_criteria)),
            ("plan", json!(self.text.plan)),
            ("tasks", json!(tasks)),
        ];
        parts.into_iter().map(|(name, part)| (name, short_digest(part))).collect()
    }
}

/// Whether a card has a commit to land that the board cannot show, and so nobody may approve.
pub fn lacks_its_diff(head: Option<&CommitId>, has_landed: bool, has_a_diff: bool) -> bool {
    head.is_some() && !has_landed && !has_a_diff
}

fn short_digest(value: Value) -> String {
    text::head(&text::digest(value.to_string()), FINGERPRINT_CHARS).to_owned()
}

/// A comment on a line of a diff, which only its writer sees until it goes with a rejection.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DraftComment {
    /// The card's commit that the diff led to.
    pub git_sha: CommitId,
    /// For the old side: the commit that the diff began at, whose lines it counts.
    pub base_sha: Option<CommitId>,
    pub path: String,
    pub side: Side,
    pub line: u32,
    pub body: String,
}

vocabulary! {
    /// The side of a diff: before the change, or after it.
    Side { Old = "old", New = "new" }
}

impl DraftComment {
    /// Whether this comment is the draft, word for word and in the same place.
    pub fn is_sent_as(&self, comment: &LineComment) -> bool {
        comment.git_sha.as_deref() == Some(self.git_sha.as_str())
            && comment.base_sha.as_deref() == self.base_sha.as_ref().map(CommitId::as_str)
            && comment.path == self.path
            && comment.side() == self.side
            && comment.line == self.line
            && comment.body == self.body
    }
}

impl LineComment {
    fn side(&self) -> Side {
        match self.side.as_deref().map(str::to_ascii_lowercase).as_deref() {
            Some("old" | "left") => Side::Old,
            _ => Side::New,
        }
    }

    /// The comment as an agent reads it. It names the commit whose lines it counts, unless that is
    /// the card's own.
    pub fn written_out(&self, card_commit: Option<&CommitId>) -> String {
        let place = match (self.side(), &self.base_sha, &self.git_sha) {
            (Side::Old, Some(base), _) => {
                format!(" (before the change, in {})", text::short_sha(base))
            }
            (Side::Old, None, _) => " (before the change)".to_owned(),
            (Side::New, _, Some(commit))
                if Some(commit.as_str()) != card_commit.map(CommitId::as_str) =>
            {
                format!(" (in the earlier commit {})", text::short_sha(commit))
            }
            (Side::New, ..) => String::new(),
        };
        format!("{}:{}{place}: {}", self.path, self.line, self.body)
    }
}
