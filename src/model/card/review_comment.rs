//! Comments on a diff: a draft, a comment that has been sent, and the agent's reply to it.

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::api::requests::{LineComment, RejectRequest};
use crate::model::card::review::Side;
use crate::model::diff::{DiffLine, FileDiff};
use crate::model::ids::{CommitId, EntryId, ReviewCommentId};
use crate::model::text;

/// How many lines are quoted above the one that a comment is on.
const QUOTED_LINES_ABOVE: usize = 3;
/// A line of minified code is not worth quoting whole.
const QUOTED_LINE_BYTES: usize = 300;

/// A comment on a line or a file, which went to the agent with a request for changes.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ReviewComment {
    pub id: ReviewCommentId,
    /// The timeline's entry for that request, which has its author and its time.
    pub entry_id: EntryId,
    pub path: String,
    pub side: Side,
    /// It is null for a comment on the whole file.
    pub line: Option<u32>,
    /// Its path and line as they are shown, with the commit if that was not the one under review.
    pub place: String,
    /// The lines of the diff that end with its own, each after a `+`, a `-` or a space.
    pub quote: Option<String>,
    pub body: String,
    /// What the agent has answered.
    pub reply: Option<String>,
}

/// A comment on a line or a file, which only its writer sees until it goes with a rejection.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DraftComment {
    /// The card's commit that the diff led to.
    pub git_sha: CommitId,
    /// For the old side: the commit that the diff began at, whose lines it counts.
    pub base_sha: Option<CommitId>,
    pub path: String,
    pub side: Side,
    /// It is null for a comment on the whole file.
    pub line: Option<u32>,
    pub body: String,
    /// Its writer means it to become a rule when it is sent.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub remember: bool,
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

impl RejectRequest {
    /// Whether its note or any of its comments is to become a rule.
    pub fn remembers_anything(&self) -> bool {
        self.remember || self.comments.iter().any(|comment| comment.remember)
    }

    /// Says of its note and of all its comments whether they are to become rules.
    pub fn remember_everything(&mut self, remember: bool) {
        self.remember = remember;
        for comment in &mut self.comments {
            comment.remember = remember;
        }
    }
}

impl LineComment {
    pub fn side(&self) -> Side {
        match self.side.as_deref().map(str::to_ascii_lowercase).as_deref() {
            Some("old" | "left") => Side::Old,
            _ => Side::New,
        }
    }

    /// Its path and line. It names the commit whose lines it counts, unless that is the card's own.
    pub fn place(&self, card_commit: Option<&CommitId>) -> String {
        let Some(line) = self.line else { return self.path.clone() };
        let commit = match (self.side(), &self.base_sha, &self.git_sha) {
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
        format!("{}:{line}{commit}", self.path)
    }

    /// The line that it is on and the few above that, if these files have the line.
    pub fn quote_from(&self, files: &[FileDiff]) -> Option<String> {
        let number = self.line?;
        let side = self.side();
        let number_of = |line: &DiffLine| match side {
            Side::Old => line.old,
            Side::New => line.new,
        };
        let lines = &files.iter().find(|file| file.path == self.path)?.lines;
        let index = lines.iter().position(|line| number_of(line) == Some(number))?;
        // A hunk's heading has no number, and the lines above it are far away.
        let upwards =
            lines[..=index].iter().rev().take_while(|line| line.old.or(line.new).is_some());
        let mut quoted: Vec<_> = upwards.take(1 + QUOTED_LINES_ABOVE).collect();
        quoted.reverse();
        let is_blank_above =
            |line: &&DiffLine| line.text.trim().is_empty() && number_of(line) != Some(number);
        Some(quoted.into_iter().skip_while(is_blank_above).map(quoted_line).join("\n"))
    }
}

fn quoted_line(line: &DiffLine) -> String {
    let sign = match (line.old, line.new) {
        (None, _) => '+',
        (_, None) => '-',
        _ => ' ',
    };
    let start = text::head(line.text, QUOTED_LINE_BYTES);
    let ellipsis = if start.len() < line.text.len() { "…" } else { "" };
    format!("{sign}{start}{ellipsis}")
}
