//! What a runner sends about a job: its branch, log, checkpoint and outcome.

use std::num::NonZeroU16;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::check_in::RunnerInfo;
use super::terminals::TerminalReport;
use super::{BaseCheck, TreeToRelease};
use crate::model::api::lenient;
use crate::model::evidence::measurement::{ExperimentReport, ReportedCounts};
use crate::model::harness::ServiceRefusal;
use crate::model::ids::{BranchName, CommitId, UncheckedCommitId};
use crate::model::run::spend::Spend;
use crate::model::run::{Outcome, RunStatus};
use crate::model::time::Time;

/// A runner's report of how a job ended.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct JobReport {
    pub lease_token: String,
    #[serde(alias = "status")]
    pub outcome: String,
    pub detail: Option<String>,
    /// How much of the detail is prose, if a program's output follows that.
    pub prose_bytes: Option<u32>,
    #[serde(deserialize_with = "lenient::commit_id")]
    pub git_sha: Option<CommitId>,
    pub session_id: Option<String>,
    pub no_changes: Option<bool>,
    pub resume_at: Option<serde_json::Value>,
    /// With `blocked`: why the model's service would not work. Another agent or runner may take over.
    #[serde(deserialize_with = "lenient::if_readable", skip_serializing_if = "Option::is_none")]
    pub refusal: Option<ServiceRefusal>,
    pub cost: Option<f64>,
    pub tokens: Option<i64>,
    pub session_spend: Spend,
    /// The commit that `relay land` put on the base.
    #[serde(deserialize_with = "lenient::commit_id")]
    pub landed_sha: Option<CommitId>,
    /// The commit that the node pushed to the card's branch on the remote.
    #[serde(deserialize_with = "lenient::commit_id")]
    pub remote_sha: Option<CommitId>,
    /// With `blocked`: the node is to be tried again after its interval, as the same attempt.
    pub not_yet: bool,
    /// With `blocked`: a remote was out of reach, so the same attempt is to be tried again soon.
    pub outage: bool,
    #[serde(deserialize_with = "lenient::if_readable")]
    pub base_check: Option<BaseCheck>,
    /// How the `success_check` last exited, if it did.
    pub check_exit: Option<i32>,
    /// The check passed before any agent ran.
    pub skipped_the_agent: bool,
    /// A link that the agent gave.
    pub artifact: Option<String>,
    /// What the test command counted, from a job that has run it.
    #[serde(deserialize_with = "lenient::if_readable", skip_serializing_if = "Option::is_none")]
    pub tests: Option<ReportedCounts>,
    /// The results of an `evidence` job.
    #[serde(deserialize_with = "lenient::list", skip_serializing_if = "Vec::is_empty")]
    pub experiments: Vec<ExperimentReport>,
    /// The result of a `terminal` job.
    #[serde(deserialize_with = "lenient::if_readable", skip_serializing_if = "Option::is_none")]
    pub terminal: Option<TerminalReport>,
}

impl JobReport {
    /// `prose_bytes` for the detail as it is stored, which is without white space at its start.
    pub fn prose_bytes_once_trimmed(&self) -> Option<u32> {
        let detail = self.detail.as_ref()?;
        let trimmed_bytes = detail.len() - detail.trim_start().len();
        Some(self.prose_bytes?.saturating_sub(trimmed_bytes as u32))
    }

    /// When a blocked job may be tried again. A time that cannot be read is dropped, since refusing
    /// it would lose the whole result.
    pub fn resume_at(&self) -> Option<Time> {
        let given = self.resume_at.as_ref()?;
        let timestamp = match given.as_str() {
            Some(text) => text.parse().ok()?,
            None => jiff::Timestamp::from_second(given.as_i64()?).ok()?,
        };
        Some(Time::from(timestamp))
    }
}

/// What an agent used in a job that was stopped. The fields are those of a [`JobReport`].
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SpendNotice {
    pub lease_token: String,
    pub cost: Option<f64>,
    pub tokens: Option<i64>,
    pub session_id: Option<String>,
    pub session_spend: Spend,
}

/// What the board made of a report.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ReportReply {
    pub status: String,
    #[serde(default, deserialize_with = "lenient::optional")]
    pub run_state: Option<RunStatus>,
    /// What the board recorded, after its guards and any question.
    #[serde(default, deserialize_with = "lenient::optional")]
    pub outcome: Option<Outcome>,
    #[serde(default, deserialize_with = "lenient::optional")]
    pub release: Option<TreeToRelease>,
}

/// Where a card's branch stands before a node runs. It is sent when the branch is new, or people
/// have added to it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct BranchStart {
    pub lease_token: String,
    pub branch: BranchName,
    pub git_sha: CommitId,
    #[serde(default)]
    pub took_in_commits: bool,
    /// Those commits are the base's, merged cleanly, so an approval still holds.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub only_caught_up_with_the_base: bool,
    #[serde(default, deserialize_with = "lenient::commit_id")]
    pub remote_sha: Option<CommitId>,
}

/// A piece of a job's log. It is numbered by its offset, which makes it safe to send twice.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct LogBatch {
    pub lease_token: String,
    pub offset: u64,
    pub text: String,
}

/// A card's commit with its diffs, as a runner sends it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct CheckpointUpload {
    pub lease_token: String,
    #[serde(flatten)]
    pub change: CommitDiff,
    /// The same from `reviewed_sha` on, leaving out what came from the base.
    #[serde(default)]
    pub since_review: Option<CommitDiff>,
    /// The same from each of `earlier_reviews`.
    #[serde(default)]
    pub since_earlier_reviews: Vec<CommitDiff>,
    /// The commit at which this attempt found the branch.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step_start_sha: Option<CommitId>,
    /// The same from that commit on, unless one of the other diffs begins there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub since_step_start: Option<CommitDiff>,
    /// The name that the board gave the archive of the changed files' contents, which is sent first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub contents: Option<String>,
    /// The name that the board gave the bundle, which is sent first.
    #[serde(default)]
    pub bundle: Option<String>,
    /// The bundle and the remote's base together hold all that the commit needs.
    #[serde(default)]
    pub is_portable: bool,
}

impl CheckpointUpload {
    /// A checkpoint with nothing but the whole change.
    pub fn of(change: CommitDiff, lease_token: &str) -> CheckpointUpload {
        CheckpointUpload {
            lease_token: lease_token.to_owned(),
            change,
            since_review: None,
            since_earlier_reviews: Vec::new(),
            step_start_sha: None,
            since_step_start: None,
            contents: None,
            bundle: None,
            is_portable: false,
        }
    }

    /// The changes since each review, and since the step began.
    pub fn partial_changes(&self) -> impl Iterator<Item = &CommitDiff> {
        self.since_review.iter().chain(&self.since_earlier_reviews).chain(&self.since_step_start)
    }

    /// The whole change, and then the partial ones.
    pub fn changes(&self) -> impl Iterator<Item = &CommitDiff> {
        std::iter::once(&self.change).chain(self.partial_changes())
    }

    /// The same, in the same order.
    pub fn changes_mut(&mut self) -> impl Iterator<Item = &mut CommitDiff> {
        let since_reviews = self.since_review.iter_mut().chain(&mut self.since_earlier_reviews);
        std::iter::once(&mut self.change).chain(since_reviews).chain(&mut self.since_step_start)
    }
}

/// What a card's commit changes, measured from `base_sha`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct CommitDiff {
    pub git_sha: CommitId,
    pub base_sha: UncheckedCommitId,
    pub files: Vec<ChangedFile>,
    /// `diff` leaves out the largest files. `files` still has them all.
    pub truncated: bool,
    pub diff: String,
    /// The name of the whole patch, byte for byte, where `diff` is not that.
    #[serde(default)]
    pub patch: Option<String>,
    /// The commits that make the change, oldest first. Of very many, these are the newest.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub commits: Vec<CommitSummary>,
    /// For the change since a review: the files in which that commit conflicts with the base.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conflicts: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub special_cases: Vec<TestedSpecialCase>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub earlier_versions: Vec<EarlierVersion>,
}

/// A version of a file that gains a secret or much size in one commit, and that a later one replaces.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct EarlierVersion {
    pub git_sha: CommitId,
    pub path: String,
    pub has_a_secret: bool,
    pub added_bytes: u64,
}

/// A new line of code that gives the input of one of the base's tests its expected result.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TestedSpecialCase {
    pub path: String,
    pub line: u32,
    pub test_path: String,
    pub test_line: u32,
}

/// One commit of a change.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct CommitSummary {
    pub git_sha: CommitId,
    pub author: String,
    pub message: String,
}

impl CommitDiff {
    /// The change from a commit to itself.
    pub fn empty(commit: &CommitId) -> CommitDiff {
        CommitDiff {
            git_sha: commit.clone(),
            base_sha: commit.clone().into(),
            files: Vec::new(),
            truncated: false,
            diff: String::new(),
            patch: None,
            commits: Vec::new(),
            conflicts: Vec::new(),
            special_cases: Vec::new(),
            earlier_versions: Vec::new(),
        }
    }

    /// Whether `diff` is the whole patch, as `git apply` needs it.
    pub fn diff_is_exact(&self) -> bool {
        !self.truncated
            && !self.diff.contains(char::REPLACEMENT_CHARACTER)
            && self.files.iter().all(|file| file.additions.is_some())
    }
}

/// One file of a change. The counts are `None` for a binary file.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ChangedFile {
    pub path: String,
    /// The path that it had before it was renamed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub old_path: Option<String>,
    pub additions: Option<u32>,
    pub deletions: Option<u32>,
    /// Its size before the change, if it was there and the runner says.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub old_bytes: Option<u64>,
    /// Its size after the change, likewise.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bytes: Option<u64>,
    /// Git's id for its content before the change, likewise.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub old_blob: Option<String>,
    /// Git's id for its content after the change, likewise.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blob: Option<String>,
    /// Git's mode for it after the change, unless that is `100644`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mode: Option<String>,
    /// Its `linguist-generated` attribute on the base, if it has that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub generated: Option<bool>,
}

impl ChangedFile {
    /// Its path, and its old one if it was renamed.
    pub fn paths(&self) -> impl Iterator<Item = &String> {
        std::iter::once(&self.path).chain(&self.old_path)
    }
}

/// Work that a runner put under a ref before it cleared a tree.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SalvageNotice {
    pub runner: RunnerInfo,
    #[serde(rename = "ref")]
    pub card_ref: String,
    pub text: String,
}

/// One of a card's own commits, which a runner found on the base. Neither Relay nor the card's
/// pull request landed it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct AlarmNotice {
    pub runner: RunnerInfo,
    #[serde(rename = "ref")]
    pub card_ref: String,
    /// The commit, in full.
    pub git_sha: CommitId,
    /// The branch that it is on, such as `origin/main`.
    pub base: String,
}

/// The reply to something that a runner only tells the board.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct NoticeReply {
    pub status: String,
    /// For a batch of a log: how much of it the board now has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size: Option<u64>,
}

/// The name that the board gave a bundle.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct StoredBundle {
    pub bundle: String,
}

/// The name that the board gave an archive of files' contents.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct StoredContents {
    pub contents: String,
}

/// The name that the board gave a patch.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct StoredPatch {
    pub patch: String,
}

/// A runner's word that a preview's port answers.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct PreviewNotice {
    pub lease_token: String,
    pub port: NonZeroU16,
    /// The name or address at which browsers reach it. Without one, it is served on loopback.
    pub host: Option<String>,
    /// The HTTP status of its answer to `GET /`.
    pub http_status: Option<u16>,
}
