//! Keeps work under `refs/relay/salvage/` in the clone, before a tree is reset or removed.

use std::fmt;

use anyhow::{Result, bail};

use super::authorship::Authorship;
use super::{Repo, Tree, git};
use crate::model::text;

/// Work that was kept. As text, it says how to get it back.
pub struct Salvage {
    reference: String,
    /// Empty when it is commits that were kept.
    pub files: Vec<String>,
}

impl Tree {
    /// Commits the loose files aside and leaves the tree clean. `keep` must put that commit under a
    /// ref in the clone. On an error, nothing is lost.
    pub fn salvage_loose_files(
        &self,
        card_ref: &str,
        keep: impl FnOnce(&str) -> Result<Salvage>,
    ) -> Result<Option<Salvage>> {
        self.reveal_hidden_edits()?;
        let files = self.loose()?;
        if files.is_empty() {
            return Ok(None);
        }
        self.refuse_work_in_nested_repositories()?;
        self.git.run(&["add", "--all", "--sparse"])?;
        let tree = self.git.run(&["write-tree"])?;
        let message = format!("Loose files of {card_ref}");
        let commit = self
            .git
            .with_setting("user.name=Relay")
            .with_setting("user.email=relay@localhost")
            .run(&["commit-tree", "--no-gpg-sign", "-p", "HEAD", "-m", &message, &tree])?;
        let kept = keep(&commit)?;
        // Every file that this removes is in the index, and so in the commit.
        self.git.run(&["reset", "--quiet", "--hard", "--no-recurse-submodules"])?;
        Ok(Some(Salvage { files, ..kept }))
    }

    /// Refuses a tree whose work cannot be saved. A commit holds only a pointer to a repository
    /// inside it, never that repository's work.
    pub fn refuse_work_in_nested_repositories(&self) -> Result<()> {
        let untracked = self.untracked_repositories()?;
        let with_work = self.submodules_with_work()?;
        if let Some(path) = untracked.iter().chain(&with_work).next() {
            bail!(
                "{} is a repository with work of its own, which Relay cannot save. Push, move or \
                 delete it.",
                self.path.join(path).display()
            );
        }
        Ok(())
    }

    /// The repositories in the tree that are neither tracked nor ignored. Each ends in `/`.
    pub(super) fn untracked_repositories(&self) -> Result<Vec<String>> {
        let untracked = self.git.run(&["ls-files", "-z", "--others", "--exclude-standard"])?;
        Ok(git::fields(&untracked).filter(|path| path.ends_with('/')).map(str::to_owned).collect())
    }

    /// The submodules that have loose files, or commits that their remote lacks.
    pub(super) fn submodules_with_work(&self) -> Result<Vec<String>> {
        const NAME_IT_IF_IT_HAS_WORK: &str = r#"
            work=$(git status --porcelain; git rev-list -1 HEAD --branches --not --remotes --tags)
            test -z "$work" || echo "$displaypath"
        "#;
        if !self.has_submodules()? {
            return Ok(Vec::new());
        }
        let each = ["submodule", "foreach", "--quiet", "--recursive", NAME_IT_IF_IT_HAS_WORK];
        Ok(git::lines(&self.git.run(&each)?))
    }

    /// Makes git see the edits to files that are marked assume-unchanged or skip-worktree.
    fn reveal_hidden_edits(&self) -> Result<()> {
        let files = self.files()?;
        let listing = self.git.run(&["ls-files", "-z", "-v"])?;
        for (mark, path) in git::fields(&listing).filter_map(|entry| entry.split_once(' ')) {
            if matches!(mark, "h" | "s") {
                self.git.run(&["update-index", "--no-assume-unchanged", "--", path])?;
            }
            // A sparse checkout gives this mark to what it leaves out, which is not deleted.
            if matches!(mark, "S" | "s") && files.metadata(path)?.is_some() {
                self.git.run(&["update-index", "--no-skip-worktree", "--", path])?;
            }
        }
        Ok(())
    }
}

impl Repo {
    pub fn keep_commit(&self, card_ref: &str, commit: &str) -> Result<Salvage> {
        let moment = jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S");
        let reference =
            format!("refs/relay/salvage/{card_ref}/{moment}-{}", text::short_sha(commit));
        self.set_ref(&reference, commit)?;
        Ok(Salvage { reference, files: Vec::new() })
    }

    /// Keeps a commit, unless some ref already leads to it.
    pub fn salvage_commit(&self, card_ref: &str, commit: &str) -> Result<Option<Salvage>> {
        if self.is_held_by_a_ref(commit)? {
            return Ok(None);
        }
        self.keep_commit(card_ref, commit).map(Some)
    }

    /// Keeps those of `visited` that no ref leads to. It returns only what is news: an amend, a
    /// rebase or a squash leaves commits behind too, but their work goes on in `head`.
    pub fn salvage_dropped_commits(
        &self,
        card_ref: &str,
        visited: &[String],
        head: &str,
    ) -> Result<Vec<Salvage>> {
        if visited.is_empty() {
            return Ok(Vec::new());
        }
        let git = self.git();
        let mut dropped: Vec<_> = visited.iter().map(String::as_str).collect();
        let list = [&["rev-list", "--ignore-missing"], &dropped[..], &["--not", "--all", "--"]];
        let unreachable = git.run(&list.concat())?;
        dropped.retain(|commit| unreachable.contains(commit));
        if dropped.is_empty() {
            return Ok(Vec::new());
        }
        let mut news = Vec::new();
        for tip in git.run(&[&["merge-base", "--independent"], &dropped[..]].concat())?.lines() {
            let is_news = !self.goes_on_in(tip, head)?;
            let salvage = self.keep_commit(card_ref, tip)?;
            if is_news {
                news.push(salvage);
            }
        }
        Ok(news)
    }

    /// The refs that keep work of this card.
    pub fn salvage_of(&self, card_ref: &str) -> Result<Vec<String>> {
        Ok(self.refs_under(&format!("refs/relay/salvage/{card_ref}"))?.into_keys().collect())
    }

    /// Whether `head` has the work of dropped commits: a later form of each, or the same files.
    fn goes_on_in(&self, dropped: &str, head: &str) -> Result<bool> {
        let old = Authorship::of(self, dropped, &["--all"])?;
        let new = Authorship::of(self, head, &[dropped])?;
        let is_rewritten =
            |old: &Authorship| new.iter().any(|new| new.rewrites(old) || old.rewrites(new));
        Ok(old.iter().all(is_rewritten) || self.tree_of(dropped)? == self.tree_of(head)?)
    }
}

impl fmt::Display for Salvage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let reference = &self.reference;
        if self.files.is_empty() {
            return write!(
                f,
                "Commits that the card no longer holds were kept. To get them back: \
                 `git switch --detach {reference}`"
            );
        }
        let files = text::some_of(&self.files);
        write!(
            f,
            "Files that were not committed were set aside ({files}). To get them back: \
             `git cherry-pick -n {reference}`"
        )
    }
}
