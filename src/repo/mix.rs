//! Makes a commit that has some files of one commit, and the rest of another. No ref names it.

use anyhow::{Context, Result};

use super::{Git, Repo, git};
use crate::model::ids::CommitId;

const PLAIN_FILE_MODE: &str = "100644";

/// Where a file that differs between the two commits is to come from.
#[derive(PartialEq)]
pub enum FileSource {
    /// The commit that the mix is built on.
    Own,
    Other,
    /// Both, by way of the function that merges two texts.
    Both,
}

/// Given a path, its own text and the other commit's, returns its new text, or `None` to leave it.
pub type MergeTexts<'a> = &'a dyn Fn(&str, &str, &str) -> Option<String>;

/// What a commit has at a path, in git's terms. Where it has nothing, both are all zeros.
struct TreeEntry {
    mode: String,
    object: String,
}

impl Repo {
    /// Makes a child of `own` in which some files are as `other` has them, or gone if it lacks them.
    /// Returns `None` if that would change nothing.
    pub fn mix(
        &self,
        own: &CommitId,
        other: &CommitId,
        source_of: impl Fn(&str) -> FileSource,
        merge: MergeTexts,
    ) -> Result<Option<CommitId>> {
        let git = self.git();
        let list = ["diff-tree", "-r", "-z", "--no-renames", own.as_str(), other.as_str(), "--"];
        let differences = git.output_bytes(&list, &[])?;
        let mut fields = git::byte_fields(&differences);
        let mut edits = Vec::new();
        while let (Some(description), Some(path)) = (fields.next(), fields.next()) {
            let (own_entry, other_entry) = entries_in(&String::from_utf8_lossy(description))?;
            let name = String::from_utf8_lossy(path);
            let entry = match source_of(&name) {
                FileSource::Own => None,
                FileSource::Other => Some(other_entry),
                FileSource::Both => merged_entry(&git, &name, own_entry, other_entry, merge)?,
            };
            if let Some(TreeEntry { mode, object }) = entry {
                edits.extend([format!("{mode} {object}\t").as_bytes(), path, b"\0"].concat());
            }
        }
        if edits.is_empty() {
            return Ok(None);
        }
        self.commit_with_edits(own, &edits).map(Some)
    }

    /// Commits the edits, which are as `git update-index --index-info` takes them.
    fn commit_with_edits(&self, parent: &CommitId, edits: &[u8]) -> Result<CommitId> {
        let folder = tempfile::tempdir_in(&self.common_dir)?;
        let mut git = self.git().with_variable("GIT_INDEX_FILE", folder.path().join("index"));
        for setting in ["core.splitIndex=false", "core.sparseCheckout=false"] {
            git = git.with_setting(setting);
        }
        for who in ["AUTHOR", "COMMITTER"] {
            git = git.with_variable(&format!("GIT_{who}_NAME"), "Relay");
            git = git.with_variable(&format!("GIT_{who}_EMAIL"), "relay@localhost");
        }
        git.run(&["read-tree", parent.as_str()])?;
        git.run_with_input(&["update-index", "-z", "--index-info"], edits)?;
        // A partial clone may lack files that no checkout needs.
        let tree = git.output(&["write-tree", "--missing-ok"])?;
        let commit =
            ["commit-tree", "--no-gpg-sign", "-m", "Experiment", "-p", parent.as_str(), &tree];
        Ok(git.output(&commit)?.parse()?)
    }
}

/// Reads both sides of a line of `git diff-tree`, such as `:100644 100755 1a2b… 3c4d… M`.
fn entries_in(description: &str) -> Result<(TreeEntry, TreeEntry)> {
    let mut words = description.trim_start_matches(':').split(' ').map(str::to_owned);
    let mut next = || words.next().with_context(|| format!("git printed {description:?}"));
    let own_mode = next()?;
    let other_mode = next()?;
    Ok((
        TreeEntry { mode: own_mode, object: next()? },
        TreeEntry { mode: other_mode, object: next()? },
    ))
}

/// Stores what `merge` makes of a file that both commits have, if that is anything new.
fn merged_entry(
    git: &Git,
    path: &str,
    own: TreeEntry,
    other: TreeEntry,
    merge: MergeTexts,
) -> Result<Option<TreeEntry>> {
    if own.mode != PLAIN_FILE_MODE || other.mode != PLAIN_FILE_MODE {
        return Ok(None);
    }
    let own_text = git.output(&["cat-file", "blob", &own.object])?;
    let other_text = git.output(&["cat-file", "blob", &other.object])?;
    let Some(text) = merge(path, &own_text, &other_text) else { return Ok(None) };
    let object = git.output_with_input(&["hash-object", "-w", "--stdin"], text.as_bytes())?;
    Ok(Some(TreeEntry { mode: own.mode, object }))
}
