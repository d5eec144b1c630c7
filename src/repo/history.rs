//! Questions about the clone's commits.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use encoding_rs::{Encoding, UTF_8};

use super::refs::commit_id;
use super::{Repo, git, read_if_there};
use crate::model::ids::{BranchName, CommitId};
use crate::model::input::limits;
use crate::model::protocol::CommitSummary;
use crate::model::text;

const FEW_COMMITS: usize = 4;

impl Repo {
    /// Whether `newer` holds `older`. A commit that this clone lacks holds none, and is held by none.
    pub fn is_ancestor(&self, older: &CommitId, newer: &CommitId) -> Result<bool> {
        if older == newer {
            return Ok(true);
        }
        let repository = self.open()?;
        let Some(older) = commit_id(&repository, older.as_str())? else { return Ok(false) };
        let Some(newer) = commit_id(&repository, newer.as_str())? else { return Ok(false) };
        Ok(older == newer || repository.graph_descendant_of(newer, older)?)
    }

    /// Whether a commit holds each of these.
    pub fn holds_all(&self, commit: &CommitId, others: &[CommitId]) -> Result<bool> {
        for other in others {
            if !self.is_ancestor(other, commit)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Those of `commits` that `tip` holds, in the order given.
    pub fn held_by(&self, tip: &CommitId, commits: &[CommitId]) -> Result<Vec<CommitId>> {
        let mut input = format!("^{tip}\n");
        let mut known = Vec::new();
        for commit in commits {
            if self.has_commit(commit)? {
                input += &format!("{commit}\n");
                known.push(commit.clone());
            }
        }
        // A card mostly has few, and looking for each is then quicker than starting git.
        if known.len() <= FEW_COMMITS {
            let mut held = Vec::new();
            for commit in known {
                if self.is_ancestor(&commit, tip)? {
                    held.push(commit);
                }
            }
            return Ok(held);
        }
        let others = self.git().output_with_input(&["rev-list", "--stdin"], input.as_bytes())?;
        known.retain(|commit| !others.contains(commit.as_str()));
        Ok(known)
    }

    /// The newest commit that both hold, if they share any history.
    pub fn merge_base(&self, one: &CommitId, other: &CommitId) -> Result<Option<CommitId>> {
        if self.is_ancestor(one, other)? {
            return self.commit_of(one.as_str());
        }
        self.git().optional_commit(&["merge-base", one.as_str(), other.as_str()])
    }

    /// Where a card's commit leaves the base.
    pub fn fork_point(&self, base: &CommitId, commit: &CommitId) -> Result<CommitId> {
        self.merge_base(base, commit)?.context("The card's branch shares no history with the base.")
    }

    /// The id of a commit's files, which git calls its tree.
    pub fn tree_of(&self, commit: &CommitId) -> Result<String> {
        let repository = self.open()?;
        let commit = repository.revparse_single(commit.as_str())?.peel_to_commit()?;
        Ok(commit.tree_id().to_string())
    }

    /// The id of what a commit has at a path, if it has anything there.
    pub(super) fn object_at(&self, commit: &CommitId, path: &str) -> Result<Option<String>> {
        let repository = self.open()?;
        let tree = repository.revparse_single(commit.as_str())?.peel_to_tree()?;
        match tree.get_path(path.as_ref()) {
            Ok(entry) => Ok(Some(entry.id().to_string())),
            Err(error) if error.code() == git2::ErrorCode::NotFound => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    /// The commit that a ref was once at, and that `commit` is built on, if the ref has since been
    /// forced away from it. The ref's reflog must remember it.
    pub fn dropped_fork(&self, reference: &str, commit: &CommitId) -> Result<Option<CommitId>> {
        if self.has_never_lost_a_commit(reference)? {
            return Ok(None);
        }
        let find = ["merge-base", "--fork-point", reference, commit.as_str()];
        let Some(fork) = self.git().optional_commit(&find)? else { return Ok(None) };
        match self.commit_of(reference)? {
            Some(tip) if self.is_ancestor(&fork, &tip)? => Ok(None),
            _ => Ok(Some(fork)),
        }
    }

    /// Whether a ref is known, without starting git, to hold every commit that its reflog names.
    fn has_never_lost_a_commit(&self, reference: &str) -> Result<bool> {
        // libgit2 would make a reflog that is missing.
        let Some(reflog) = read_if_there(&self.common_dir.join("logs").join(reference))? else {
            return Ok(false);
        };
        let repository = self.open()?;
        let Some(tip) = commit_id(&repository, reference)? else { return Ok(false) };
        let look = || -> Result<bool> {
            let mut walk = repository.revwalk()?;
            walk.hide(tip)?;
            for line in String::from_utf8_lossy(&reflog).lines() {
                for digits in line.split(' ').take(2) {
                    let id = git::object_id(digits)?;
                    if !id.is_zero() {
                        walk.push(id)?;
                    }
                }
            }
            Ok(walk.next().is_none())
        };
        Ok(look().unwrap_or_else(|error| {
            log::debug!("The reflog of {reference} is left to git. {error:#}");
            false
        }))
    }

    /// How many commits `newer` has that `older` lacks.
    pub fn count_between(&self, older: &CommitId, newer: &CommitId) -> Result<usize> {
        let range = format!("{older}..{newer}");
        Ok(self.git().output(&["rev-list", "--count", &range, "--"])?.parse()?)
    }

    /// The messages of the commits after `older`, oldest first, as a list in Markdown.
    pub fn messages_between(&self, older: &CommitId, newer: &CommitId) -> Result<String> {
        let range = format!("{older}..{newer}");
        self.git().log(&["--reverse", "--no-merges", "--format=* %B", &range])
    }

    /// The commits of `newer` that none of `older` holds, oldest first. Of very many, these are the
    /// newest.
    pub(super) fn summaries_after(
        &self,
        older: &[&CommitId],
        newer: &CommitId,
    ) -> Result<Vec<CommitSummary>> {
        let repository = self.open()?;
        let mut walk = repository.revwalk()?;
        walk.set_sorting(git2::Sort::TOPOLOGICAL)?;
        walk.push(git::object_id(newer.as_str())?)?;
        for commit in older {
            walk.hide(git::object_id(commit.as_str())?)?;
        }
        let mut summaries = Vec::new();
        for id in walk.take(limits::COMMITS_LISTED) {
            summaries.push(summary_of(&repository.find_commit(id?)?)?);
        }
        summaries.reverse();
        Ok(summaries)
    }

    /// The subject of the oldest commit after `older`.
    pub fn first_subject_between(
        &self,
        older: &CommitId,
        newer: &CommitId,
    ) -> Result<Option<String>> {
        let range = format!("{older}..{newer}");
        let subjects = self.git().log(&["--reverse", "--no-merges", "--format=%s", &range])?;
        Ok(subjects.lines().next().map(str::to_owned))
    }

    /// Who wrote the commits after `older`, each as `Name <address>`, less this clone's own user.
    pub fn other_authors_between(
        &self,
        older: &CommitId,
        newer: &CommitId,
    ) -> Result<BTreeSet<String>> {
        let own = self.git().output(&["var", "GIT_AUTHOR_IDENT"])?;
        let authors = self.git().log(&["--format=%an <%ae>", &format!("{older}..{newer}")])?;
        Ok(authors.lines().filter(|author| !own.starts_with(author)).map(str::to_owned).collect())
    }

    /// The newest commit after `older` that has this trailer with this value.
    pub fn find_trailer(
        &self,
        older: &CommitId,
        newer: &CommitId,
        key: &str,
        value: &str,
    ) -> Result<Option<CommitId>> {
        let format = format!("--format=%H%x09%(trailers:key={key},valueonly,separator=%x09)");
        let grep = format!("--grep={value}");
        let range = format!("{older}..{newer}");
        for line in self.git().log(&["--fixed-strings", &grep, &format, &range])?.lines() {
            if let Some((commit, values)) = line.split_once('\t')
                && values.split('\t').any(|found| found == value)
            {
                return Ok(Some(commit.parse()?));
            }
        }
        Ok(None)
    }

    /// The short id and subject of each commit on a branch that has this trailer.
    pub fn summaries_with_trailer(&self, branch: &BranchName, key: &str) -> Result<Vec<String>> {
        let grep = format!("--grep=^{key}: ");
        let log =
            self.git().log(&["--basic-regexp", &grep, "--format=%h %s", &branch.full_ref()])?;
        Ok(git::lines(&log))
    }

    /// Whether these commits change an LFS file or a submodule, of which git holds only a pointer.
    pub fn points_outside_git(&self, older: &CommitId, newer: &CommitId) -> Result<bool> {
        let pointer = "-G^(oid sha256:|Subproject commit )[0-9a-f]{40}";
        let range = format!("{older}..{newer}");
        let options =
            ["--no-textconv", "--ignore-submodules=none", "--format=%H", "-1", pointer, &range];
        Ok(!self.git().log(&options)?.is_empty())
    }
}

fn summary_of(commit: &git2::Commit) -> Result<CommitSummary> {
    let label = commit.header_field_bytes("encoding").ok();
    let encoding = label.and_then(|label| Encoding::for_label(&label)).unwrap_or(UTF_8);
    let author = commit.author();
    let (author, _) = encoding.decode_without_bom_handling(author.name_bytes());
    let (message, _) = encoding.decode_without_bom_handling(commit.message_bytes());
    Ok(CommitSummary {
        git_sha: commit.id().to_string().parse()?,
        author: text::head(&author, limits::NAME_CHARS).to_owned(),
        message: text::head(message.trim_end(), limits::COMMIT_MESSAGE_BYTES).to_owned(),
    })
}
