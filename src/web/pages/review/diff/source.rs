//! One diff as the viewer reads it: its files, and what the board has of each.

use std::collections::HashMap;

use crate::board::{FileContents, ReadTx, Result};
use crate::model::diff::{self, DiffLine, FileDiff, FileStatus, files_of, split_line_ending};
use crate::model::ids::CardRef;
use crate::model::input::limits;
use crate::model::protocol::{ChangedFile, CommitDiff};
use crate::model::text;
use crate::web::components::card_url;

const VERSION_CHARS: usize = 32;

/// A diff, with the means to get more of its files.
pub struct DiffSource<'a> {
    tx: &'a ReadTx<'a>,
    pub card_ref: &'a CardRef,
    pub change: &'a CommitDiff,
    pub files: Vec<FileDiff<'a>>,
    pub contents: FileContents,
    listed: HashMap<&'a str, &'a ChangedFile>,
}

/// All that the board has of one file's text.
pub struct FileText<'a> {
    pub path: &'a str,
    pub diff_lines: &'a [DiffLine<'a>],
    /// Every line that it has after the change, with its ending, if the runner has sent them.
    pub new_lines: Option<Vec<&'a str>>,
}

impl<'a> DiffSource<'a> {
    pub fn new(tx: &'a ReadTx, card_ref: &'a CardRef, change: &'a CommitDiff) -> Result<Self> {
        Ok(DiffSource {
            tx,
            card_ref,
            change,
            files: files_of(change),
            contents: tx.file_contents(card_ref.as_str(), &change.git_sha)?,
            listed: change.files.iter().map(|file| (file.path.as_str(), file)).collect(),
        })
    }

    /// What the runner says of a file besides its lines.
    pub fn listed(&self, file: &FileDiff) -> Option<&'a ChangedFile> {
        self.listed.get(file.path.as_str()).copied()
    }

    pub fn is_binary(&self, file: &FileDiff) -> bool {
        file.is_binary || self.listed(file).is_some_and(|listed| listed.additions.is_none())
    }

    /// The address under which the parts of this diff are.
    pub fn url(&self) -> String {
        card_url(self.card_ref, "/diff")
    }

    /// A name for a file's content and mode, and for the base's content that it replaces. A conflict
    /// that is resolved by dropping the base's side changes only the last.
    pub fn version_of(&self, file: &FileDiff, base_blob: Option<&str>) -> String {
        let digest = match self.listed(file) {
            Some(listed) if listed.blob.is_some() => {
                text::digest(serde_json::json!([listed.blob, listed.mode, base_blob]).to_string())
            }
            // Nothing tells whether it is the same in another commit.
            _ if file.is_too_large => text::digest(self.change.git_sha.as_str()),
            _ => text::digest(file.text),
        };
        text::head(&digest, VERSION_CHARS).to_owned()
    }

    /// Lends a file's text to `read`. It gives `None` if the file is too large to show.
    pub fn with_text<T>(
        &self,
        file: &FileDiff,
        read: impl FnOnce(&FileText) -> T,
    ) -> Result<Option<T>> {
        if file.added.saturating_add(file.removed) > limits::FILE_DIFF_LINES {
            return Ok(None);
        }
        let part_of_the_patch;
        let lines_of_the_patch: Vec<_>;
        let mut diff_lines = &file.lines;
        if file.is_too_large {
            let Some(patch) = &self.change.patch else { return Ok(None) };
            let Some(part) = self.tx.file_in_a_patch(self.card_ref.as_str(), patch, &file.path)?
            else {
                return Ok(None);
            };
            part_of_the_patch = part;
            let parts = diff::parse(&part_of_the_patch);
            lines_of_the_patch = parts.into_iter().flat_map(|part| part.lines).collect();
            diff_lines = &lines_of_the_patch;
        }
        let content = match self.listed(file).and_then(|listed| listed.blob.as_ref()) {
            // A file that has become a link is there twice, and the content is the second's.
            Some(blob) if file.status != FileStatus::Deleted => self.contents.read(blob)?,
            _ => None,
        };
        let content = content.as_deref().map(String::from_utf8_lossy);
        let new_lines = content.as_ref().and_then(|content| lines_that_agree(content, diff_lines));
        Ok(Some(read(&FileText { path: &file.path, diff_lines, new_lines })))
    }
}

/// The lines of a file's content, unless the diff says otherwise of any of them.
fn lines_that_agree<'a>(content: &'a str, diff_lines: &[DiffLine]) -> Option<Vec<&'a str>> {
    let lines: Vec<_> = content.split_inclusive('\n').collect();
    for line in diff_lines {
        let Some(number) = line.new else { continue };
        let (text, _) = split_line_ending(lines.get((number as usize).checked_sub(1)?)?);
        if text != line.text {
            return None;
        }
    }
    Some(lines)
}
