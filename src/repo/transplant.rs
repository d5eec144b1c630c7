//! Puts a change on another commit, in the clone's objects alone. No file and no ref is touched.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

use super::Repo;
use super::git::MergedTree;
use super::rewrite::ListedCommit;
use crate::model::ids::CommitId;

/// What came of putting a change on another commit.
#[derive(Debug, PartialEq)]
pub enum Transplant {
    Done(CommitId),
    Conflicts(Vec<String>),
}

impl Repo {
    /// Puts the commits after `start`, up to `head`, on top of `onto`, and leaves `start` behind.
    ///
    /// What counts is the merge of the whole change. The commits are kept one by one if that ends
    /// with the same files, and otherwise become one. Their authors and times stay, so a repeat gives
    /// the same commit.
    pub fn restack(
        &self,
        start: &CommitId,
        head: &CommitId,
        onto: &CommitId,
    ) -> Result<Transplant> {
        let whole = self.merge_change(start, head, onto)?;
        if !whole.is_clean {
            return Ok(Transplant::Conflicts(whole.conflicts));
        }
        let listing = self.list_for_rewriting(head, &[start])?;
        let commits = ListedCommit::parse_all(&listing)?;
        let is_straight = commits.iter().all(|commit| commit.parents.len() == 1);
        if is_straight && start == onto {
            return Ok(Transplant::Done(head.clone()));
        }
        if is_straight
            && let Some(tip) = self.replay_each(&commits, onto)?
            && self.tree_of(&tip)? == whole.tree
        {
            return Ok(Transplant::Done(tip));
        }
        let last = commits.last().context("The card has no commits of its own.")?;
        let own = commits.iter().filter(|commit| commit.parents.len() == 1);
        let messages: Vec<_> = own.map(|commit| commit.message.trim()).collect();
        let message = if messages.is_empty() { last.message } else { &messages.join("\n\n") };
        Ok(Transplant::Done(self.copy_of(last, &whole.tree, onto, message)?))
    }

    /// Makes one commit on `onto` that changes its files as going from `from` to `to` does. If that
    /// changes nothing, the result is `onto` itself.
    pub fn apply_change(
        &self,
        from: &CommitId,
        to: &CommitId,
        onto: &CommitId,
        message: &str,
    ) -> Result<Transplant> {
        let merged = self.merge_change(from, to, onto)?;
        if !merged.is_clean {
            return Ok(Transplant::Conflicts(merged.conflicts));
        }
        if merged.tree == self.tree_of(onto)? {
            return Ok(Transplant::Done(onto.clone()));
        }
        Ok(Transplant::Done(self.git().commit_tree(&merged.tree, &[onto], message)?))
    }

    /// Merges what changes between `from` and `to` into `onto`, whatever their histories.
    pub(super) fn merge_change(
        &self,
        from: &CommitId,
        to: &CommitId,
        onto: &CommitId,
    ) -> Result<MergedTree> {
        // `--merge-base` needs a newer git, so each side's files are put on top of `from` instead.
        let git = self.git();
        let side = |commit: &CommitId| git.commit_tree(&self.tree_of(commit)?, &[from], "A side");
        git.merge_tree(&side(onto)?, &side(to)?)
    }

    /// The last of the commits once each is on top of the one before, unless one of them conflicts.
    fn replay_each(&self, commits: &[ListedCommit], onto: &CommitId) -> Result<Option<CommitId>> {
        let mut tip = onto.clone();
        for commit in commits {
            let merged =
                self.merge_change(&commit.parents[0].parse()?, &commit.id.parse()?, &tip)?;
            if !merged.is_clean {
                return Ok(None);
            }
            tip = self.copy_of(commit, &merged.tree, &tip, commit.message)?;
        }
        Ok(Some(tip))
    }

    /// A commit by the same people at the same times, with other files and another parent.
    fn copy_of(
        &self,
        commit: &ListedCommit,
        tree: &str,
        parent: &CommitId,
        message: &str,
    ) -> Result<CommitId> {
        let copy = ListedCommit { tree, parents: vec![parent.as_str()], ..commit.clone() };
        let git = self.git().writing_utf8();
        Ok(copy.recreate(&git, &BTreeMap::new(), message, false)?.parse()?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A repository in which each commit is made of whole files.
    struct History {
        repo: Repo,
        _folder: tempfile::TempDir,
    }

    impl History {
        fn new() -> (History, CommitId) {
            let folder = tempfile::tempdir().unwrap();
            std::fs::write(folder.path().join("readme"), "Hello\n").unwrap();
            let author = [("user.name", "Ada"), ("user.email", "ada@example.com")];
            let repo = Repo::create(folder.path(), &author, "First").unwrap();
            let first = repo.commit_of("HEAD").unwrap().unwrap();
            (History { repo, _folder: folder }, first)
        }

        fn commit(&self, parent: &CommitId, file: &str, content: &str) -> CommitId {
            let git = self.repo.git();
            git.run(&["checkout", "--quiet", "--detach", parent.as_str()]).unwrap();
            std::fs::write(self.repo.root.join(file), content).unwrap();
            git.run(&["add", "--all"]).unwrap();
            git.run(&["commit", "--quiet", "--message", &format!("{file} is {content}")]).unwrap();
            self.repo.commit_of("HEAD").unwrap().unwrap()
        }

        /// The subjects after `onto`, and the files that differ from it.
        fn restack(&self, start: &CommitId, head: &CommitId, onto: &CommitId) -> (String, String) {
            let moved = self.repo.restack(start, head, onto).unwrap();
            assert_eq!(self.repo.restack(start, head, onto).unwrap(), moved);
            let Transplant::Done(tip) = moved else { panic!("{moved:?}") };
            let git = self.repo.git();
            let subjects = git.log(&["--reverse", "--format=%s", &format!("{onto}..{tip}")]);
            let files = git.output(&["diff", "--name-only", onto.as_str(), tip.as_str()]);
            (subjects.unwrap(), files.unwrap())
        }
    }

    #[test]
    fn a_cards_commits_move_without_its_parents() {
        let (history, first) = History::new();
        let old_parent = history.commit(&first, "dropped", "1");
        let head = history.commit(&history.commit(&old_parent, "a", "1"), "b", "1");
        let new_parent = history.commit(&first, "kept", "1");
        let (subjects, files) = history.restack(&old_parent, &head, &new_parent);
        assert_eq!((subjects.as_str(), files.as_str()), ("a is 1\nb is 1", "a\nb"));
    }

    #[test]
    fn commits_that_conflict_only_on_the_way_become_one() {
        let (history, first) = History::new();
        let detour = history.commit(&first, "readme", "Bye");
        let head = history.commit(&history.commit(&detour, "readme", "Hello\n"), "a", "1");
        let onto = history.commit(&first, "readme", "Hi");
        let (subjects, files) = history.restack(&first, &head, &onto);
        assert_eq!((subjects.as_str(), files.as_str()), ("readme is Bye", "a"));

        let conflict = history.repo.restack(&first, &detour, &onto).unwrap();
        assert_eq!(conflict, Transplant::Conflicts(vec!["readme".to_owned()]));
    }
}
