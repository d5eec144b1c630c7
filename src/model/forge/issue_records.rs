//! What the board keeps of a forge's issues, and of the runners' work on them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::model::ids::{CardId, CommitId, EntryId, RunnerId};
use crate::model::protocol::SyncTrouble;
use crate::model::time::Time;

/// An issue that was open and had a trigger's label when it was last read.
#[derive(Clone, Debug)]
pub struct ListedIssue {
    pub trigger_name: String,
    pub issue_id: String,
    pub version: String,
    /// Says why it has no card, if it has none.
    pub passed_over: Option<String>,
}

/// An issue whose card is kept in step with it, and that is told of the card's progress.
#[derive(Clone, Debug, Default)]
pub struct FollowedIssue {
    pub card_id: CardId,
    pub trigger_name: String,
    pub issue_id: String,
    pub number: u32,
    pub seen: SeenIssue,
    /// What has become of the issue, if a person is to be asked about that before the card's next run.
    pub question: Option<String>,
    /// The status comment's id, if that is known.
    pub comment_id: Option<String>,
    /// The digest of what the status comment says.
    pub comment_digest: Option<String>,
    /// The last landing that the issue has been told of.
    pub told_sha: Option<CommitId>,
    /// Why the forge refused the last write to this issue, if it did.
    pub refusal: Option<Setback>,
}

/// What has been seen of a followed issue, so that only news is acted on.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SeenIssue {
    pub state: IssueState,
    /// When it was last given the label by someone with write access.
    pub labelled_at: Option<Time>,
    /// The digest of its title and body.
    pub text_digest: String,
    /// A digest of each comment, by its id.
    pub comments: BTreeMap<String, String>,
    /// How many of strangers' comments and edits have come for the card.
    pub outside_entries: usize,
    /// The card's own commit that closed it.
    pub closed_as: Option<CommitId>,
    /// Its card was archived because it was withdrawn.
    pub has_archived_its_card: bool,
    /// The timeline's entry in which a person was asked about its withdrawal.
    pub asked_in: Option<EntryId>,
}

/// Whether an issue still asks for work, or why not.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum IssueState {
    /// It is open and has the label.
    #[default]
    Wanted,
    Unlabelled,
    Closed,
    /// It has been deleted, or transferred to another repository.
    Gone,
}

/// An issue that a webhook delivered, and that waits for a runner to check who labelled it.
#[derive(Clone, Debug)]
pub struct HeldIssue {
    pub trigger_name: String,
    pub url: String,
    pub labeller: String,
    pub title: String,
    pub description: Option<String>,
}

/// Where a trigger's syncs stand. A sync is one runner's round of reading and writing for it.
#[derive(Clone, Debug, Default)]
pub struct SyncRecord {
    pub trigger_name: String,
    /// `None` for a webhook that holds no issue.
    pub due_at: Option<Time>,
    pub lease: Option<SyncLease>,
    /// When the last sync that met no trouble ended, and whose it was.
    pub synced_at: Option<Time>,
    pub runner_id: Option<RunnerId>,
    /// One for each runner whose last sync met trouble, oldest first.
    pub setbacks: Vec<Setback>,
}

/// A runner's right to a sync, which its reports renew.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SyncLease {
    pub runner_id: RunnerId,
    pub runner: String,
    pub token_hash: String,
    pub until: Time,
}

/// Trouble that a runner has met, and when it is tried again.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Setback {
    pub runner_id: RunnerId,
    pub runner: String,
    pub trouble: SyncTrouble,
    /// How many tries in a row have failed.
    pub failures: u32,
    pub at: Time,
    pub retry_at: Time,
}

impl SyncRecord {
    pub fn setback_of(&self, runner: RunnerId) -> Option<&Setback> {
        self.setbacks.iter().find(|setback| setback.runner_id == runner)
    }
}
