//! Brings one issue up to date, so that doing it twice does no harm.

use super::stop::{Reporter, Stop};
use crate::client::issue_tracker::IssueTracker;
use crate::model::forge::issue::IssueVersion;
use crate::model::protocol::{IssueWrite, SyncReport};

/// Closes or reopens the issue if that is asked for, writes its status comment, and returns that
/// comment's id.
pub(super) fn carry_out(
    write: &IssueWrite,
    mark: &str,
    label: &str,
    tracker: &dyn IssueTracker,
    report: Reporter,
) -> Result<String, Stop> {
    if let Some(is_open) = write.open {
        tracker.set_open(write.number, is_open)?;
    }
    if let Some(id) = &write.comment_id
        && tracker.edit_comment(id, &write.comment)?
    {
        return Ok(id.clone());
    }
    // An earlier try may have added the comment, and never got to say so.
    let wanted = IssueVersion { id: write.issue_id.clone(), version: String::new() };
    let issue = tracker.read(&[wanted], label)?.pop().flatten();
    let existing = issue.as_ref().map(|issue| issue.status_comments(mark)).unwrap_or_default();
    if let [first, others @ ..] = &existing[..] {
        for other in others {
            tracker.delete_comment(&other.id)?;
        }
        if first.body == write.comment || tracker.edit_comment(&first.id, &write.comment)? {
            return Ok(first.id.clone());
        }
    }
    // This machine may have slept since it looked, and another have added the comment.
    report(SyncReport::default())?;
    Ok(tracker.add_comment(write.number, &write.comment)?)
}
