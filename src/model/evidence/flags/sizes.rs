//! Finds files that are too large to review, and changes that have too many.

use itertools::Itertools;

use super::details::quote;
use super::source::Source;
use crate::model::evidence::project_files::{FileRole, ProjectFiles};
use crate::model::protocol::ChangedFile;
use crate::model::text;

/// A file is large if the change adds this much to it.
pub const LARGE_BYTES: u64 = 1_000_000;
/// Smaller files are large together if the change adds this much to them.
const LARGE_TOGETHER_BYTES: u64 = 5_000_000;

const MANY_FILES: usize = 1000;

/// The detail of a file's `large_file` flag. A lock file is as large as its tool makes it.
pub fn of_a_file(source: &Source, listed: Option<&ChangedFile>) -> Option<String> {
    if source.role == FileRole::LockFile || source.is_deleted() {
        return None;
    }
    let bytes = listed.and_then(|file| file.bytes);
    let old_bytes = listed.and_then(|file| file.old_bytes);
    if listed.map_or(0, growth) < LARGE_BYTES && !source.diff.is_too_large {
        return None;
    }
    let mut detail = match (old_bytes, bytes) {
        (Some(old), Some(new)) => format!("Goes from {} to {}.", text::size(old), text::size(new)),
        (None, Some(new)) => format!("Adds a file of {}.", text::size(new)),
        _ => format!("Adds {} lines and removes {}.", source.diff.added, source.diff.removed),
    };
    if source.diff.is_too_large {
        detail += " Its lines did not fit in the diff, so they were not examined for flags.";
    }
    Some(detail)
}

/// The detail of the `large_file` flag that is about a whole change.
pub fn of_a_change(sources: &[Source]) -> Option<String> {
    if sources.len() < MANY_FILES {
        return None;
    }
    let folders = sources.iter().filter_map(|source| Some(source.path.split_once('/')?.0));
    let largest = folders.counts().into_iter().max_by_key(|&(folder, count)| (count, folder));
    let files = text::count(sources.len(), "file");
    Some(match largest {
        Some((folder, count)) => {
            format!("Changes {files}, of which {count} are in {}.", quote(folder))
        }
        None => format!("Changes {files}."),
    })
}

/// The detail of the `large_file` flag for files that are large only together.
pub fn of_smaller_files(files: &[ChangedFile], project: &ProjectFiles) -> Option<String> {
    let counted = files.iter().filter(|file| project.role_of(&file.path) != FileRole::LockFile);
    let growths: Vec<_> =
        counted.map(growth).filter(|bytes| (1..LARGE_BYTES).contains(bytes)).collect();
    let total = growths.iter().sum();
    (total >= LARGE_TOGETHER_BYTES)
        .then(|| format!("Adds {} in {}.", text::size(total), text::count(growths.len(), "file")))
}

fn growth(file: &ChangedFile) -> u64 {
    file.bytes.unwrap_or(0).saturating_sub(file.old_bytes.unwrap_or(0))
}
