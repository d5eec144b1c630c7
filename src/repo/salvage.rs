//! Keeps work under `refs/relay/salvage/` before a tree is reset or removed.
//! `git stash` is no use here, because every worktree shares one with the person.

use std::fmt;

use anyhow::{Result, bail};

use super::marks::Marks;
use super::{Repo, Tree, git};
use crate::model::text;

/// Says what was kept, and how to get it back.
pub struct Salvage {
    reference: String,
    /// Empty when it is commits that were kept.
    pub files: Vec<String>,
}

impl Tree {
    /// Commits the loose files aside and leaves the tree clean. On an error, nothing is lost.
    pub fn salvage_loose_files(&self, card_ref: &str) -> Result<Option<Salvage>> {
        self.reveal_hidden_edits()?;
        let files = self.loose()?;
        if files.is_empty() {
            return Ok(None);
        }
        self.refuse_work_in_nested_repositories()?;
        let git = self.git();
        git.run(&["add", "--all"])?;
        let (tree, message) = (git.run(&["write-tree"])?, format!("Loose files of {card_ref}"));
        let as_relay =
            git.clone().configured("user.name=Relay").configured("user.email=relay@localhost");
        let commit =
            as_relay.run(&["commit-tree", "--no-gpg-sign", "-p", "HEAD", "-m", &message, &tree])?;
        let kept = keep(&git, card_ref, &commit)?;
        // Every file that this removes is in the index, and so in the commit.
        git.run(&["reset", "--quiet", "--hard"])?;
        self.fill_submodules()?;
        Ok(Some(Salvage { files, ..kept }))
    }

    /// Keeps those of `visited` that nothing leads to any longer. It returns only what is news: an
    /// amend, a rebase or a squash leaves commits behind too, but their work goes on in others.
    pub fn salvage_dropped_commits(
        &self,
        card_ref: &str,
        visited: &[String],
    ) -> Result<Vec<Salvage>> {
        let (git, head) = (self.git(), self.head()?);
        let mut left: Vec<_> =
            visited.iter().map(String::as_str).filter(|commit| *commit != head).collect();
        if !left.is_empty() {
            let dropped = git.run(
                &[&["rev-list", "--ignore-missing"], &left[..], &["--not", "--all", "--"]].concat(),
            )?;
            left.retain(|commit| dropped.contains(commit));
        }
        if left.is_empty() {
            return Ok(Vec::new());
        }
        let mut news = Vec::new();
        for tip in git.run(&[&["merge-base", "--independent"], &left[..]].concat())?.lines() {
            let (dropped, held) =
                (Marks::of(&git, tip, &["--all"])?, Marks::of(&git, &head, &[tip])?);
            let goes_on =
                |old: &Marks| held.iter().any(|new| new.rewrites(old) || old.rewrites(new));
            let is_news = !dropped.iter().all(goes_on)
                && !git.succeeds(&["diff", "--quiet", tip, &head, "--"]);
            let salvage = keep(&git, card_ref, tip)?;
            news.extend(is_news.then_some(salvage));
        }
        Ok(news)
    }

    /// git overlooks the edits to a file that is marked assume-unchanged or skip-worktree.
    fn reveal_hidden_edits(&self) -> Result<()> {
        let listing = self.git().run(&["ls-files", "-z", "-v"])?;
        for (mark, path) in git::fields(&listing).filter_map(|entry| entry.split_once(' ')) {
            if matches!(mark, "h" | "s") {
                self.git().run(&["update-index", "--no-assume-unchanged", "--", path])?;
            }
            // A sparse checkout gives this mark to what it leaves out, which is not deleted.
            if matches!(mark, "S" | "s") && self.path.join(path).exists() {
                self.git().run(&["update-index", "--no-skip-worktree", "--", path])?;
            }
        }
        Ok(())
    }

    /// A commit holds only a pointer to a repository inside it, never that repository's work.
    pub fn refuse_work_in_nested_repositories(&self) -> Result<()> {
        let untracked = self.git().run(&["ls-files", "-z", "--others", "--exclude-standard"])?;
        let nested = git::fields(&untracked).find(|path| path.ends_with('/')).map(str::to_owned);
        let with_work = || {
            let has_work = "test -z \"$(git status --porcelain; git rev-list -1 HEAD --branches --not --remotes --tags)\" || echo \"$displaypath\"";
            let listing =
                self.git().run(&["submodule", "foreach", "--quiet", "--recursive", has_work]);
            listing.ok()?.lines().next().map(str::to_owned)
        };
        match nested.or_else(|| self.path.join(".gitmodules").exists().then(with_work)?) {
            Some(path) => bail!(
                "{} is a repository with work of its own, which Relay cannot save. Push, move or delete it.",
                self.path.join(path).display()
            ),
            None => Ok(()),
        }
    }
}

impl Repo {
    /// Keeps a commit that no branch or other ref leads to any longer.
    pub fn salvage_commit(&self, card_ref: &str, commit: &str) -> Result<Option<Salvage>> {
        let holders = self.git().run(&["for-each-ref", "--count=1", "--contains", commit])?;
        holders.is_empty().then(|| self.keep_commit(card_ref, commit)).transpose()
    }

    pub fn keep_commit(&self, card_ref: &str, commit: &str) -> Result<Salvage> {
        keep(&self.git(), card_ref, commit)
    }

    /// The refs that keep work of this card.
    pub fn salvage_of(&self, card_ref: &str) -> Result<Vec<String>> {
        let listing = self.git().run(&[
            "for-each-ref",
            "--format=%(refname)",
            &format!("refs/relay/salvage/{card_ref}"),
        ])?;
        Ok(listing.lines().map(str::to_owned).collect())
    }
}

fn keep(git: &git::Git, card_ref: &str, commit: &str) -> Result<Salvage> {
    let moment = jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S");
    let reference = format!("refs/relay/salvage/{card_ref}/{moment}-{}", text::short_sha(commit));
    git.run(&["update-ref", &reference, commit])?;
    Ok(Salvage { reference, files: Vec::new() })
}

impl fmt::Display for Salvage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let reference = &self.reference;
        if self.files.is_empty() {
            return write!(
                f,
                "Commits that the card no longer holds were kept. To get them back: `git switch --detach {reference}`"
            );
        }
        let files = text::some_of(&self.files);
        write!(
            f,
            "Files that were not committed were set aside ({files}). To get them back: `git cherry-pick -n {reference}`"
        )
    }
}
