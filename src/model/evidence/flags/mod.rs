//! Finds the flags that a diff alone shows.

use super::Flag;
use super::project_files::ProjectFiles;
use crate::model::diff::FileDiff;
use crate::model::protocol::CommitDiff;

/// The flags of a change. `files` are those of its diff.
pub fn of_a_change(
    _change: &CommitDiff,
    _files: &[FileDiff],
    _project: &ProjectFiles,
) -> Vec<Flag> {
    Vec::new()
}

/// Whether the changed lines of a source file include tests that sit inside it.
pub fn changes_inline_tests(_file: &FileDiff) -> bool {
    false
}
