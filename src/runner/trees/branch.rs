//! Gives a card its branch, and keeps its tree on it.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use crate::client;
use crate::model::flow::NodeType;
use crate::model::protocol::{Assignment, BranchStart};
use crate::repo::{Salvage, Tree};
use crate::runner::control::Control;
use crate::runner::{PAUSE_WHILE_THE_BOARD_IS_DOWN, Runner, checkpoint};

impl Runner {
    /// Returns the card's branch and the commit that it is at, or is to be made at.
    pub(super) fn settle_branch(
        &self,
        job: &Assignment,
        control: &Control,
        own_tree: &Path,
    ) -> Result<(String, String)> {
        let (repo, wanted) = (&self.repo, &job.vars.branch);
        ensure!(
            *wanted != self.base.branch,
            "{wanted} is the base branch. Name another with `relay branch {} NAME`.",
            job.card_ref
        );
        let own = Tree::open(own_tree).ok().map(|tree| tree.branch()).transpose()?.flatten();
        let branch = match &own {
            // A sibling in a fan-out that was claimed at the same time has just made it.
            Some(made) if job.branch_is_new && job.in_fan_out && made.starts_with(wanted) => {
                made.clone()
            }
            _ if job.branch_is_new => self.free_name(wanted)?,
            _ => wanted.clone(),
        };
        self.obtain_commits(job, control)?;
        let commit = match repo.tip(&branch)?.or_else(|| job.git_sha.clone()) {
            Some(commit) => commit,
            None if job.branch_is_new => self.base_for(job)?,
            None => self.base.sibling(&branch).fetch(repo).or_else(|_| self.base_for(job))?,
        };
        if own.as_ref() != Some(&branch)
            && let Some(place) = repo.checkout_of(&branch)?.filter(|place| place != own_tree)
        {
            bail!(
                "The branch {branch} is checked out in {}. Switch that checkout to another branch.",
                place.display()
            );
        }
        // The board hears first, so that a crash cannot leave a branch that no card knows of.
        if job.branch_is_new || job.git_sha.is_none() {
            let start = BranchStart {
                lease_token: job.lease_token.clone(),
                branch: branch.clone(),
                git_sha: commit.clone(),
                took_in_commits: false,
                remote_sha: None,
            };
            self.tell_of_the_branch(job, control, &start)?;
        }
        Ok((branch, commit))
    }

    pub(super) fn tell_of_the_branch(
        &self,
        job: &Assignment,
        control: &Control,
        start: &BranchStart,
    ) -> Result<()> {
        let tell = || {
            if control.check().is_ok() { self.client.start_branch(&job.id, start) } else { Ok(()) }
        };
        self.until_answered(tell)?;
        Ok(control.check()?)
    }

    /// The card's own commit is a must: work never starts again from the base. The others serve
    /// a later diff or landing, which says so if it lacks one.
    pub(super) fn obtain_commits(&self, job: &Assignment, control: &Control) -> Result<()> {
        let obtain = |commit: &String| loop {
            match checkpoint::obtain(&self.client, &self.repo, &self.base, &job.card_ref, commit) {
                Err(error) if error.downcast_ref().is_some_and(client::Error::may_pass) => {
                    control.check()?;
                    std::thread::sleep(PAUSE_WHILE_THE_BOARD_IS_DOWN);
                }
                obtained => return obtained,
            }
        };
        if let Some(commit) = &job.git_sha {
            obtain(commit).with_context(|| format!("This runner cannot get the card's commits, up to {commit}. Fetch them from where the card last ran"))?;
        }
        for commit in job.commits.approved_sha.iter().chain(&job.commits.reviewed_sha) {
            obtain(commit).ok();
        }
        Ok(())
    }

    /// The base, freshly fetched, with the work of the card's blockers in it.
    pub(super) fn base_for(&self, job: &Assignment) -> Result<String> {
        let commit = self.base.fetch(&self.repo)?;
        let is_missing = |landed: &&String| !self.repo.git().is_ancestor(landed, &commit);
        match job.commits.blockers.iter().find(is_missing) {
            // A shallow clone cannot tell, and what it has just fetched is newer.
            Some(landed) if !self.repo.common_dir.join("shallow").exists() => bail!(
                "A card that this one waits for landed as {landed}, which {} does not have. Put it back, or remove the blocker.",
                self.base
            ),
            _ => Ok(commit),
        }
    }

    /// Puts the tree back on its branch if a node has left it, and keeps whatever that would drop.
    /// An agent may be in the middle of a rebase; a gate cannot judge one.
    pub(in crate::runner) fn return_to_branch(
        &self,
        tree: &Tree,
        branch: &str,
        job: &Assignment,
        if_missing: &str,
    ) -> Result<Vec<Salvage>> {
        if tree.branch()?.as_deref() == Some(branch)
            || (tree.is_rebasing() && job.node_type != NodeType::Gate)
        {
            return Ok(Vec::new());
        }
        let tip = self.repo.tip(branch)?.unwrap_or_else(|| if_missing.to_owned());
        tree.detach_if_unborn(&tip)?;
        let head = tree.head()?;
        if !tree.is_rebasing() && tree.git().is_ancestor(&tip, &head) {
            tree.check_out(Some(branch), &head)?;
            return Ok(Vec::new());
        }
        let loose = tree.salvage_loose_files(&job.card_ref)?;
        let commits = self.repo.salvage_commit(&job.card_ref, &head)?;
        tree.abandon_a_rebase(branch)?;
        tree.check_out(Some(branch), &tip)?;
        Ok(loose.into_iter().chain(commits).collect())
    }

    /// A card adopts a branch only when a person names it.
    fn free_name(&self, wanted: &str) -> Result<String> {
        let on_the_remote = self.base.branches_like(&self.repo, wanted)?;
        for name in std::iter::once(wanted.to_owned())
            .chain((2..).map(|number: u32| format!("{wanted}-{number}")))
        {
            if !on_the_remote.contains(&name)
                && self.repo.tip(&name)?.is_none()
                && self.repo.commit_of(&self.base.sibling(&name).full_ref())?.is_none()
            {
                return Ok(name);
            }
        }
        unreachable!("the names never run out")
    }
}
