//! Brings a card's branch to the card's commit, and takes in what people have added to it.

use anyhow::{Result, anyhow, ensure};

use crate::model::protocol::{Assignment, BranchStart, Commits};
use crate::repo::Tree;
use crate::runner::Runner;
use crate::runner::control::Control;
use crate::runner::job_log::JobLog;

/// A tree that is on the card's branch, with no job at work in it.
pub(super) struct CatchUp<'a> {
    pub runner: &'a Runner,
    pub job: &'a Assignment,
    pub tree: &'a Tree,
    pub branch: &'a str,
    pub log: &'a mut JobLog,
}

impl CatchUp<'_> {
    pub fn run(mut self, control: &Control) -> Result<()> {
        let (runner, job) = (self.runner, self.job);
        let took_local = job.git_sha.as_ref().map_or(Ok(false), |commit| self.reach(commit))?;
        let before = self.tree.head()?;
        let remote_sha = self.take_in_the_remotes()?;
        self.take_in_blockers()?;
        let git_sha = self.tree.head()?;
        let took_in_commits = took_local || git_sha != before;
        if took_in_commits || remote_sha.is_some() {
            let (lease_token, branch) = (job.lease_token.clone(), self.branch.to_owned());
            runner.tell_of_the_branch(
                job,
                control,
                &BranchStart { lease_token, branch, git_sha, took_in_commits, remote_sha },
            )?;
        }
        self.leave_a_red_base()
    }

    /// The card was blocked because the base was red, and a person may since have mended that.
    fn leave_a_red_base(&mut self) -> Result<()> {
        let Runner { repo, base, .. } = self.runner;
        let Some(checks) = &self.job.base_checks else { return Ok(()) };
        let mut red = checks.iter().filter(|check| check.is_known_to_this_card && !check.passed);
        let fork = self.tree.fork_point(&base.full_ref())?;
        if self.job.in_fan_out
            || !red.any(|check| check.base_sha == fork)
            || base.fetch(repo)? == fork
        {
            return Ok(());
        }
        self.set_loose_files_aside()?;
        repo.keep_commit(&self.job.card_ref, &self.tree.head()?)?;
        match self.tree.rebase(&base.full_ref()) {
            Ok(()) => {
                self.log.line(format!("[Rebased on {base}, which has moved since it was red.]"))
            }
            Err(_) => self.tree.abandon_a_rebase(self.branch)?,
        }
        Ok(())
    }

    /// Says whether the branch held a person's commits.
    fn reach(&mut self, commit: &str) -> Result<bool> {
        let (repo, git, tip, known) =
            (&self.runner.repo, self.tree.git(), self.tree.head()?, &self.job.commits);
        let is_ahead = git.is_ancestor(commit, &tip);
        let has_moved_on = known.has_been_elsewhere
            || !(is_ahead || repo.past_of(self.branch).iter().any(|past| past == commit));
        if has_moved_on {
            self.set_loose_files_aside()?;
        }
        if tip == commit || (known.was_interrupted_here && !has_moved_on) {
            return Ok(false);
        }
        let last_reported = known.last_reported_here.as_deref();
        if known.was_interrupted_here
            || last_reported == Some(&tip)
            || git.is_ancestor(&tip, commit)
        {
            // Kept first, since a crash may come between the two.
            if !git.is_ancestor(&tip, commit) {
                let salvage = repo.keep_commit(&self.job.card_ref, &tip)?;
                self.runner.announce_in(self.log, self.job, &salvage);
            } else if !has_moved_on {
                let advice = "To take a commit out, use `git revert`.";
                self.runner.announce(
                    &self.job.card_ref,
                    &format!(
                        "{} had been reset, and is back at the card's commit. {advice}",
                        self.branch
                    ),
                );
            }
            self.set_loose_files_aside()?;
            return self.tree.check_out(Some(self.branch), commit).map(|()| false);
        }
        if has_moved_on && !is_ahead {
            let shared = git.run(&["merge-base", &tip, commit])?;
            ensure!(
                last_reported.is_some() || !git.is_ancestor(&shared, &self.runner.base.full_ref()),
                "This clone has a branch {} that is not the card's. Rename it.",
                self.branch
            );
            repo.keep_commit(&self.job.card_ref, &tip)?;
            self.take_in(commit, &tip, last_reported.into_iter().map(str::to_owned).collect())?;
        }
        Ok(true)
    }

    /// Returns the remote's commit, if the board does not know it yet. A remote that is out of
    /// reach is no reason to stop: a push looks again.
    fn take_in_the_remotes(&mut self) -> Result<Option<String>> {
        let Runner { repo, base, .. } = self.runner;
        let known = self.job.commits.remote_sha.as_deref();
        if base.remote.is_none() || self.job.branch_is_new {
            return Ok(None);
        }
        let theirs = base
            .sibling(self.branch)
            .fetch(repo)
            .ok()
            .filter(|theirs| Some(theirs.as_str()) != known);
        let git = self.tree.git();
        let drops_commits =
            |theirs: &str| known.is_some_and(|known| git.is_ancestor(theirs, known));
        if let Some(theirs) = &theirs
            && (drops_commits(theirs) || !git.is_ancestor(theirs, "HEAD"))
        {
            base.fetch(repo)?;
            self.set_loose_files_aside()?;
            let Commits { remote_sha, approved_sha, reviewed_sha, .. } = self.job.commits.clone();
            let past = remote_sha
                .into_iter()
                .chain(repo.past_of(self.branch))
                .chain(approved_sha)
                .chain(reviewed_sha);
            self.take_in(&self.tree.head()?, theirs, past.collect())?;
        }
        Ok(theirs)
    }

    /// A branch with commits of its own gets them when it is rebased.
    fn take_in_blockers(&mut self) -> Result<()> {
        if !self.tree.holds(&self.job.commits.blockers) {
            let base = self.runner.base_for(self.job)?;
            if self.tree.git().is_ancestor("HEAD", &base) {
                self.set_loose_files_aside()?;
                self.tree.check_out(Some(self.branch), &base)?;
            }
        }
        Ok(())
    }

    fn take_in(&mut self, ours: &str, theirs: &str, past: Vec<String>) -> Result<()> {
        let Runner { repo, base, .. } = self.runner;
        let (branch, name) = (self.branch, &self.job.card_ref);
        let before = self.tree.head()?;
        let taken = self.tree.take_in(ours, theirs, &past, &base.full_ref());
        let drops_ours =
            taken.as_ref().is_ok_and(|commit| !self.tree.git().is_ancestor(ours, commit));
        let kept = drops_ours.then(|| repo.keep_commit(name, ours)).transpose()?;
        self.tree.check_out(Some(branch), taken.as_ref().unwrap_or(&before))?;
        // They were amended or rebased, which is no news for the card.
        kept.iter().for_each(|salvage| self.log.line(salvage));
        taken.map(drop).map_err(|reason| anyhow!(
            "Someone has put {branch} at {theirs}, and {reason:#}. In their clone, run `relay checkout {name}` and `git switch {branch}`. \
             Then `git merge {ours}` keeps both, and `git merge -s ours {ours}` keeps only theirs. Push that, and retry."
        ))
    }

    fn set_loose_files_aside(&mut self) -> Result<()> {
        if let Some(salvage) = self.tree.salvage_loose_files(&self.job.card_ref)? {
            self.runner.announce_in(self.log, self.job, &salvage);
        }
        Ok(())
    }
}
