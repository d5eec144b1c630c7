//! What a sync needs of a forge. Each forge implements it, and the runner uses nothing else.

use crate::model::forge::issue::{Issue, IssueVersion};
use crate::model::protocol::SyncTrouble;

pub type TrackerResult<T> = Result<T, TrackerError>;

/// Why a call to a forge has failed.
#[derive(Debug)]
pub struct TrackerError {
    pub trouble: SyncTrouble,
    /// The forge will not do this one thing, and may still do others.
    pub is_a_refusal: bool,
}

/// The issues of one repository, for the length of one sync.
pub trait IssueTracker {
    /// The open issues that have a label, oldest first. One may be missed if the list changes while
    /// it is read.
    fn list(&self, label: &str) -> TrackerResult<Vec<IssueVersion>>;

    /// Reads a few issues, in order. One that has been deleted or transferred is `None`.
    fn read(&self, issues: &[IssueVersion], label: &str) -> TrackerResult<Vec<Option<Issue>>>;

    fn can_write(&self, login: &str) -> TrackerResult<bool>;

    /// Adds a comment to an issue, and returns its id.
    fn add_comment(&self, number: u32, body: &str) -> TrackerResult<String>;

    /// Replaces a comment's text, and says whether the comment was still there.
    fn edit_comment(&self, id: &str, body: &str) -> TrackerResult<bool>;

    fn delete_comment(&self, id: &str) -> TrackerResult<()>;

    /// Reopens an issue, or closes it as completed.
    fn set_open(&self, number: u32, is_open: bool) -> TrackerResult<()>;
}
