//! The diff that a person reviews.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::iter::Peekable;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::Result;
use git2::{ErrorCode, Odb};
use itertools::Itertools;

use super::git::MergedTree;
use super::{Repo, git};
use crate::model::ids::CommitId;
use crate::model::input::limits;
use crate::model::protocol::{ChangedFile, CommitDiff};

const FILE_HEADER: &[u8] = b"diff --git ";
const ABSENT_MODE: &str = "000000";
const PLAIN_FILE_MODE: &str = "100644";
const SUBMODULE_MODE: &str = "160000";

/// Whatever a person has configured for their own diffs, a review shows the plain text.
const DIFF: [&str; 9] = [
    "diff-tree",
    "-r",
    "--find-renames",
    "--no-ext-diff",
    "--no-textconv",
    "--no-color",
    "--src-prefix=a/",
    "--dst-prefix=b/",
    "--ignore-submodules=none",
];

/// What a commit is compared with: a commit or a tree, or one path in it.
struct DiffStart<'a> {
    revision: &'a str,
    pathspec: Option<String>,
}

impl Repo {
    /// Describes all that `commit` changes after `fork`.
    ///
    /// If the diff is not the exact patch, it leaves that at `patch`, unless it is too large.
    pub fn change(&self, fork: &CommitId, commit: &CommitId, patch: &Path) -> Result<CommitDiff> {
        let start = DiffStart { revision: fork.as_str(), pathspec: None };
        let mut files = self.changed_files(&start, commit)?;
        self.mark_generated(fork, &mut files)?;
        let change = self.describe(fork, &[start], commit, files, patch)?;
        let commits = self.summaries_after(&[fork], commit)?;
        // A review can do without these.
        let special_cases = self.tested_special_cases(fork, &change).unwrap_or_else(|error| {
            log::warn!("The tests of {fork} could not be searched. {error:#}");
            Vec::new()
        });
        let earlier_versions = self.earlier_versions(&commits).unwrap_or_else(|error| {
            log::warn!("The commits up to {commit} could not be searched. {error:#}");
            Vec::new()
        });
        Ok(CommitDiff { commits, special_cases, earlier_versions, ..change })
    }

    /// Describes what `commit` adds to the reviewed one, had that been on the same base.
    ///
    /// Where the two conflict, it shows how the conflict was resolved. `reviewed_start` is where the
    /// reviewed one's own commits begin, if that may not be on the base. `patch` is as for
    /// [`Repo::change`].
    pub fn change_since(
        &self,
        reviewed: &CommitId,
        reviewed_start: Option<&CommitId>,
        fork: &CommitId,
        commit: &CommitId,
        patch: &Path,
    ) -> Result<CommitDiff> {
        let merge = if let Some(start) = reviewed_start.filter(|start| *start != fork) {
            self.merge_change(start, reviewed, fork)?
        } else if self.is_ancestor(fork, reviewed)? {
            MergedTree { tree: reviewed.to_string(), is_clean: true, conflicts: Vec::new() }
        } else {
            self.git().merge_tree(fork, reviewed)?
        };
        let merged = DiffStart { revision: &merge.tree, pathspec: None };
        let mut files = self.changed_files(&merged, commit)?;
        let mut starts = vec![merged];
        // A conflict that leaves no markers, over a deletion or a binary file, shows against the
        // side that lost.
        for path in &merge.conflicts {
            for side in [reviewed, fork] {
                let is_shown = files.iter().flat_map(ChangedFile::paths).any(|shown| shown == path);
                if is_shown {
                    break;
                }
                let pathspec = Some(format!(":(literal){path}"));
                let losing_side = DiffStart { revision: side.as_str(), pathspec };
                files.extend(self.changed_files(&losing_side, commit)?);
                starts.push(losing_side);
            }
        }
        self.mark_generated(fork, &mut files)?;
        let change = self.describe(reviewed, &starts, commit, files, patch)?;
        let commits = self.summaries_after(&[fork, reviewed], commit)?;
        Ok(CommitDiff { commits, conflicts: merge.conflicts, ..change })
    }

    fn describe(
        &self,
        base: &CommitId,
        starts: &[DiffStart],
        commit: &CommitId,
        files: Vec<ChangedFile>,
        patch: &Path,
    ) -> Result<CommitDiff> {
        let write = |options: &[&str], file: &mut File| -> Result<()> {
            for start in starts {
                self.git().pipe(&start.arguments(options, commit), None, file)?;
            }
            Ok(())
        };
        let mut text = tempfile::tempfile_in(&self.common_dir)?;
        write(&["--patch"], &mut text)?;
        let (diff, truncated) = files_that_fit(&text, limits::DIFF_BYTES as u64)?;
        let change = CommitDiff {
            git_sha: commit.to_owned(),
            base_sha: base.clone().into(),
            files,
            truncated,
            diff,
            patch: None,
            commits: Vec::new(),
            conflicts: Vec::new(),
            special_cases: Vec::new(),
            earlier_versions: Vec::new(),
        };
        if !change.diff_is_exact() {
            let mut exact = File::create(patch)?;
            write(&["--patch", "--binary"], &mut exact)?;
            if exact.metadata()?.len() > limits::BUNDLE_BYTES as u64 {
                std::fs::remove_file(patch)?;
            }
        }
        Ok(change)
    }

    fn changed_files(&self, start: &DiffStart, commit: &CommitId) -> Result<Vec<ChangedFile>> {
        let listing = self.git().output(&start.arguments(&["--raw", "--numstat", "-z"], commit))?;
        let mut fields = git::fields(&listing).peekable();
        // All of `--raw` comes first, and has the files in the same order.
        let mut entries = Vec::new();
        while let Some(entry) = next_raw_entry(&mut fields) {
            entries.push(entry);
        }
        let repository = self.open()?;
        let objects = repository.odb()?;
        let mut files = Vec::new();
        for entry in entries {
            let Some(mut file) = next_changed_file(&mut fields) else { break };
            file.old_bytes = entry.old.size(&objects)?;
            file.bytes = entry.new.size(&objects)?;
            if files.len() < limits::FILES_WITH_IDS {
                file.old_blob = entry.old.id();
                file.blob = entry.new.id();
            }
            if ![PLAIN_FILE_MODE, ABSENT_MODE].contains(&entry.new.mode) {
                file.mode = Some(entry.new.mode.to_owned());
            }
            files.push(file);
        }
        Ok(files)
    }
}

/// One file as `--raw` lists it.
struct RawEntry<'a> {
    old: RawSide<'a>,
    new: RawSide<'a>,
}

/// Git's mode for a file on one side of a change, and the id of its content.
struct RawSide<'a> {
    mode: &'a str,
    object: &'a str,
}

impl RawSide<'_> {
    /// The id of the file's content, unless it is absent.
    fn id(&self) -> Option<String> {
        (self.mode != ABSENT_MODE).then(|| self.object.to_owned())
    }

    /// The file's size, unless it is absent, a submodule, or left out of a partial clone.
    fn size(&self, objects: &Odb) -> Result<Option<u64>> {
        if self.mode == ABSENT_MODE || self.mode == SUBMODULE_MODE {
            return Ok(None);
        }
        match objects.read_header(git::object_id(self.object)?) {
            Ok((size, _)) => Ok(Some(size as u64)),
            Err(error) if error.code() == ErrorCode::NotFound => Ok(None),
            Err(error) => Err(error.into()),
        }
    }
}

impl DiffStart<'_> {
    /// The arguments of the `git diff-tree` from here to `commit`.
    fn arguments<'a>(&'a self, options: &[&'a str], commit: &'a CommitId) -> Vec<&'a str> {
        let mut arguments = DIFF.to_vec();
        arguments.extend(options);
        arguments.extend([self.revision, commit.as_str(), "--"]);
        if let Some(pathspec) = &self.pathspec {
            arguments.push(pathspec);
        }
        arguments
    }
}

/// Reads one file from `--raw -z`: its modes, ids and status in one field, and then its paths.
fn next_raw_entry<'a>(
    fields: &mut Peekable<impl Iterator<Item = &'a str>>,
) -> Option<RawEntry<'a>> {
    let entry = fields.next_if(|field| field.starts_with(':'))?;
    let (old_mode, mode, old_object, object, status) = entry[1..].split(' ').collect_tuple()?;
    fields.next()?;
    if status.starts_with('R') {
        fields.next()?;
    }
    Some(RawEntry {
        old: RawSide { mode: old_mode, object: old_object },
        new: RawSide { mode, object },
    })
}

/// Reads one file from `--numstat -z`. A binary file has a dash for each count. A renamed one has
/// no path beside them, and its two paths in the next fields.
fn next_changed_file<'a>(fields: &mut impl Iterator<Item = &'a str>) -> Option<ChangedFile> {
    let mut parts = fields.next()?.splitn(3, '\t');
    let additions = parts.next()?.parse().ok();
    let deletions = parts.next()?.parse().ok();
    let mut path = parts.next()?;
    let mut old_path = None;
    if path.is_empty() {
        old_path = Some(fields.next()?.to_owned());
        path = fields.next()?;
    }
    Some(ChangedFile {
        path: path.to_owned(),
        old_path,
        additions,
        deletions,
        ..ChangedFile::default()
    })
}

/// The text of a patch, less as many of its largest files as it must lose to fit. Also says
/// whether it lost any.
fn files_that_fit(patch: &File, bytes_max: u64) -> io::Result<(String, bool)> {
    let mut files = file_ranges(patch)?;
    let count = files.len();
    let mut size = patch.metadata()?.len();
    files.sort_by_key(|range| range.end - range.start);
    while size > bytes_max
        && let Some(largest) = files.pop()
    {
        size -= largest.end - largest.start;
    }
    files.sort_by_key(|range| range.start);
    let mut text = String::new();
    for range in &files {
        let mut bytes = vec![0; (range.end - range.start) as usize];
        patch.read_exact_at(&mut bytes, range.start)?;
        text += &String::from_utf8_lossy(&bytes);
    }
    Ok((text, files.len() < count))
}

/// Where each file lies in a patch. It reads only the start of each line, since one may be huge.
fn file_ranges(mut patch: &File) -> io::Result<Vec<Range<u64>>> {
    patch.rewind()?;
    let mut reader = BufReader::new(patch);
    let mut ranges: Vec<Range<u64>> = Vec::new();
    let mut offset = 0;
    let mut start = Vec::new();
    loop {
        start.clear();
        let mut length =
            (&mut reader).take(FILE_HEADER.len() as u64).read_until(b'\n', &mut start)?;
        if length == 0 {
            return Ok(ranges);
        }
        if !start.ends_with(b"\n") {
            length += reader.skip_until(b'\n')?;
        }
        if start == FILE_HEADER {
            ranges.push(offset..offset);
        }
        offset += length as u64;
        if let Some(file) = ranges.last_mut() {
            file.end = offset;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_largest_files_give_way_and_the_rest_keep_their_order() {
        let large = "diff --git a/a b/a\n+diff --git is only text here\n+and it is long\n";
        let middling = "diff --git a/b b/b\n+0123456789\n\n";
        let small = "diff --git a/c b/c\n+1\r\n";
        let all = [large, middling, small].concat();
        let patch = git::input_file(all.as_bytes()).unwrap().unwrap();
        let fit = |bytes: usize| files_that_fit(&patch, bytes as u64).unwrap();
        assert_eq!(fit(all.len()), (all.clone(), false));
        assert_eq!(fit(all.len() - 1), ([middling, small].concat(), true));
        assert_eq!(fit(small.len()), (small.to_owned(), true));
        assert_eq!(fit(1), (String::new(), true));
    }
}
