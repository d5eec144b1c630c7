//! An issue on a forge, as a runner has read it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::card::source::SourceItem;
use crate::model::ids::CommitId;
use crate::model::time::Time;
use crate::model::vocabulary::vocabulary;

/// How each status comment begins, whichever board wrote it.
pub const STATUS_MARK: &str = "<!-- relay-status:";
/// The trailer that names a landed commit's card, and the commit that was approved.
pub const CARD_TRAILER: &str = "Relay-Card";

vocabulary! {
    /// A forge whose issues a trigger can poll.
    Forge { GitHub = "github" }
}

/// An entry in the list of a repository's open issues that have a label.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct IssueVersion {
    /// The forge's own id, which outlives a change of the repository's name.
    pub id: String,
    /// It changes whenever the issue does. A blank one matches none.
    pub version: String,
}

/// All that Relay needs to know of an issue.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Issue {
    pub id: String,
    /// What the list said just before the issue was read. It is blank for one that was not listed.
    #[serde(default)]
    pub version: String,
    pub number: u32,
    pub url: String,
    pub title: String,
    pub body: String,
    pub author: Person,
    pub is_open: bool,
    pub has_the_label: bool,
    /// The last time that it was given the label.
    pub labelling: Option<Act>,
    /// The last edit of its title and the last of its body, where there has been one.
    pub edits: Vec<Act>,
    /// The last time that it was closed, even if it is open again.
    pub closure: Option<Closure>,
    /// Oldest first.
    pub comments: Vec<IssueComment>,
}

/// An account on a forge.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Person {
    pub login: String,
    /// Whether they may push to the repository. Everyone else is a stranger.
    pub can_write: bool,
}

/// Who did something to an issue, and when by the forge's clock.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Act {
    pub by: Person,
    pub at: Time,
}

/// What closed an issue.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Closure {
    pub login: String,
    /// The commit that closed it, or that the pull request which closed it was merged as.
    pub commit: Option<CommitId>,
    /// The end of that commit's message.
    pub message: Option<String>,
    /// That pull request's branch, unless it is a fork's.
    pub branch: Option<String>,
}

/// A comment on an issue.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct IssueComment {
    pub id: String,
    pub author: Person,
    pub body: String,
}

impl Forge {
    /// Its name for people.
    pub fn label(self) -> &'static str {
        match self {
            Forge::GitHub => "GitHub",
        }
    }

    /// An issue's key and text as a card holds them. `None` if the address is not an issue's.
    pub fn item(self, url: &str, title: &str, body: &str) -> Option<SourceItem> {
        match self {
            Forge::GitHub => SourceItem::github_issue(url, title, body),
        }
    }
}

impl Issue {
    /// The status comments that begin with a board's mark, oldest first.
    pub fn status_comments(&self, mark: &str) -> Vec<&IssueComment> {
        let is_the_boards = |comment: &&IssueComment| {
            comment.is_a_status_comment() && comment.body.starts_with(mark)
        };
        self.comments.iter().filter(is_the_boards).collect()
    }
}

impl IssueComment {
    /// Whether a board wrote it. Anyone can copy the mark, so the author must have write access too.
    pub fn is_a_status_comment(&self) -> bool {
        self.author.can_write && self.body.starts_with(STATUS_MARK)
    }
}
