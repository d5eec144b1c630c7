//! Brings a card's branch to the card's commit, and takes in what people have added to it.

use anyhow::{Result, anyhow, ensure};

use super::branch_action::{self, BranchAction, BranchFacts, TipRelation};
use super::{JobContext, Trees};
use crate::model::ids::{BranchName, CommitId};
use crate::model::protocol::{Assignment, BranchStart, KnownCommits, NodeAssignment};
use crate::repo::job_tree::JobTree;
use crate::repo::{RebaseOutcome, Repo, TakeInPlan};
use crate::runner::publisher::Publisher;
use crate::runner::supervisor::StopReason;

/// Brings a card's branch up to date before a node runs.
///
/// The tree must be on that branch and have been exported, with no job at work in it.
pub(super) struct BranchCatchUp<'a, 'job> {
    pub trees: &'a Trees,
    pub tree: &'a JobTree,
    pub node: &'a NodeAssignment,
    pub branch: &'a BranchName,
    pub context: &'a mut JobContext<'job>,
}

impl<'job> BranchCatchUp<'_, 'job> {
    pub fn run(mut self) -> Result<()> {
        let job = self.job();
        let took_local_commits = match &job.git_sha {
            Some(commit) => self.bring_branch_to(commit)?,
            None => false,
        };
        let before = self.tip()?;
        let remote_sha = self.take_in_the_remotes()?;
        self.take_in_blockers()?;
        let git_sha = self.tip()?;
        let took_in_commits = took_local_commits || git_sha != before;
        if took_in_commits || remote_sha.is_some() {
            let only_caught_up_with_the_base = !took_local_commits
                && git_sha != before
                && remote_sha.is_some()
                && self.is_only_an_update(&before, &git_sha)?;
            let start = BranchStart {
                lease_token: job.lease_token.clone(),
                branch: self.branch.to_owned(),
                git_sha,
                took_in_commits,
                only_caught_up_with_the_base,
                remote_sha,
            };
            self.context.link.start_branch(self.context.job, &start)?;
        }
        self.leave_a_red_base()
    }

    /// Whether the branch has gained nothing but later commits of the base.
    fn is_only_an_update(&self, old: &CommitId, new: &CommitId) -> Result<bool> {
        let Publisher { repo, base, .. } = self.publisher();
        repo.is_only_an_update(old, new, &base.commit(repo)?)
    }

    /// Brings the branch to the card's commit. Says whether it held a person's commits.
    fn bring_branch_to(&mut self, commit: &CommitId) -> Result<bool> {
        let job = self.job();
        let repo = self.repo();
        let tip = self.tip()?;
        let facts = self.facts(&tip, commit)?;
        if facts.has_moved_on {
            self.set_loose_files_aside()?;
        }
        match branch_action::decide(facts) {
            BranchAction::Stay => return Ok(false),
            BranchAction::AcceptTheirs => return Ok(true),
            BranchAction::TakeIn => {
                self.take_in_local_commits(&tip, commit)?;
                return Ok(true);
            }
            BranchAction::Advance => {}
            BranchAction::UndoAReset => {
                let message = format!(
                    "{} had been reset, and is back at the card's commit. To take a commit out, use \
                     `git revert`.",
                    self.branch
                );
                self.context.link.announce(job.card_ref.as_str(), &message);
            }
            // It is kept first, since a crash may come before the branch has moved.
            BranchAction::Replace => {
                self.context.announce([repo.keep_commit(job.card_ref.as_str(), &tip)?])
            }
        }
        self.set_loose_files_aside()?;
        self.move_to(commit)?;
        Ok(false)
    }

    /// Brings a person's commits in this clone together with what the card has done elsewhere.
    fn take_in_local_commits(&mut self, tip: &CommitId, cards_commit: &CommitId) -> Result<()> {
        let job = self.job();
        let repo = self.repo();
        let mut past = self.node.commits.restacked.clone();
        past.extend(self.node.commits.last_reported_here.clone());
        let base = self.publisher().base.commit(repo)?;
        let shares_only_the_base = match repo.merge_base(tip, cards_commit)? {
            Some(shared) => repo.is_ancestor(&shared, &base)?,
            None => true,
        };
        ensure!(
            !past.is_empty() || !shares_only_the_base,
            "This clone has a branch {} that is not the card's. Rename it.",
            self.branch
        );
        repo.keep_commit(job.card_ref.as_str(), tip)?;
        self.take_in(cards_commit, tip, &past)
    }

    fn facts(&self, tip: &CommitId, commit: &CommitId) -> Result<BranchFacts> {
        let repo = self.repo();
        let known = &self.node.commits;
        let relation = if tip == commit {
            TipRelation::Same
        } else if repo.is_ancestor(commit, tip)? {
            TipRelation::Ahead
        } else if repo.is_ancestor(tip, commit)? {
            TipRelation::Behind
        } else {
            TipRelation::Apart
        };
        let was_here = matches!(relation, TipRelation::Same | TipRelation::Ahead)
            || repo.past_tips_of(self.branch)?.iter().any(|past| past == commit);
        // A card that is reverted or reopened starts again, perhaps under its old branch's name.
        let is_from_an_earlier_start = relation == TipRelation::Apart
            && known.last_reported_here.is_none()
            && self.trees.left_a_branch_at(&self.job().card_ref, self.branch, tip)?;
        Ok(BranchFacts {
            tip: relation,
            has_moved_on: known.has_been_elsewhere || !was_here,
            was_interrupted: known.was_interrupted_here,
            was_restacked: known.restacked.contains(tip),
            is_as_reported: known.last_reported_here.as_ref() == Some(tip)
                || is_from_an_earlier_start,
        })
    }

    /// Takes in what has been pushed to the remote's copy of the branch. Returns that copy's commit,
    /// if the board does not know it yet.
    fn take_in_the_remotes(&mut self) -> Result<Option<CommitId>> {
        let repo = self.repo();
        if self.node.branch_is_new {
            return Ok(None);
        }
        let known = self.node.commits.remote_sha.as_ref();
        let theirs = match self.publisher().fetch_branch(self.branch) {
            Ok(Some(theirs)) if Some(&theirs) != known => theirs,
            Ok(_) => return Ok(None),
            Err(error) if error.is::<StopReason>() => return Err(error),
            // A remote that is out of reach is no reason to stop, since a push looks again.
            Err(error) => {
                self.context
                    .log
                    .line(format!("[Could not look for commits on the remote. {error:#}]"));
                return Ok(None);
            }
        };
        let ours = self.tip()?;
        let drops_commits = match known {
            Some(known) => repo.is_ancestor(&theirs, known)?,
            None => false,
        };
        if drops_commits || !repo.is_ancestor(&theirs, &ours)? {
            self.publisher().fetch_base()?;
            self.set_loose_files_aside()?;
            let KnownCommits { remote_sha, approved_sha, reviewed_sha, .. } =
                self.node.commits.clone();
            let mut past = Vec::from_iter(remote_sha);
            past.extend(repo.past_tips_of(self.branch)?);
            past.extend_from_slice(&self.node.commits.restacked);
            past.extend(approved_sha);
            past.extend(reviewed_sha);
            self.take_in(&ours, &theirs, &past)?;
        }
        Ok(Some(theirs))
    }

    /// Moves a branch with no commits of its own to a base that has its blockers' work. Any other
    /// gets that when it is rebased.
    fn take_in_blockers(&mut self) -> Result<()> {
        let tip = self.tip()?;
        if self.publisher().parent.is_some()
            || self.repo().holds_all(&tip, &self.node.commits.blockers)?
        {
            return Ok(());
        }
        let base = self.publisher().fetch_base_that_holds(&self.node.commits.blockers)?;
        if self.repo().is_ancestor(&tip, &base)? {
            self.set_loose_files_aside()?;
            self.move_to(&base)?;
        }
        Ok(())
    }

    /// Rebases a card that was blocked because the base was red, if that has since moved.
    fn leave_a_red_base(&mut self) -> Result<()> {
        let job = self.job();
        let Publisher { repo, base, .. } = self.publisher();
        let checks = self.node.base_checks.iter().flatten();
        let red: Vec<_> =
            checks.filter(|check| check.is_known_to_this_card && !check.passed).collect();
        if self.node.in_fan_out || red.is_empty() || job.parent.is_some() {
            return Ok(());
        }
        let tip = self.tip()?;
        let fork = repo.fork_point(&base.commit(repo)?, &tip)?;
        let is_on_a_red_base = red.iter().any(|check| check.base_sha == fork);
        if !is_on_a_red_base || self.publisher().fetch_base()? == fork {
            return Ok(());
        }
        self.set_loose_files_aside()?;
        repo.keep_commit(job.card_ref.as_str(), &tip)?;
        self.trees.fetch_the_base_for(self.tree, self.context.tools)?;
        if let RebaseOutcome::Done = self.tree.inside.rebase(self.branch, &base.commit(repo)?)? {
            self.tree.inside.update_submodules()?;
            self.context
                .log
                .line(format!("[Rebased on {base}, which has moved since it was red.]"));
        }
        self.export()
    }

    /// Moves the branch to a commit that has both the card's work and a person's. `past` has the
    /// commits that the branch is known to have been at.
    fn take_in(&mut self, ours: &CommitId, theirs: &CommitId, past: &[CommitId]) -> Result<()> {
        let Publisher { repo, base, .. } = self.publisher();
        let card_ref = &self.job().card_ref;
        let branch = self.branch;
        let refusal = |reason: &str| {
            if super::adoption::looks_like_a_base(branch) {
                return anyhow!(
                    "The card's branch is {branch}, which has other work and looks like a branch \
                     that work lands on. Cancel the run, give the card a branch of its own with \
                     `relay branch {card_ref} \"\"`, and retry."
                );
            }
            anyhow!(
                "Someone has put {branch} at {theirs}, and {reason}. In their clone, run `relay checkout \
                 {card_ref}` and `git switch {branch}`. Then `git merge {ours}` keeps both, and `git \
                 merge -s ours {ours}` keeps only theirs. Push that, and retry."
            )
        };
        match repo.plan_to_take_in(ours, theirs, past, &base.commit(repo)?)? {
            TakeInPlan::Unclear => Err(refusal("they rewrite or drop some of the card's commits")),
            TakeInPlan::Ours => self.move_to(ours),
            TakeInPlan::Theirs => {
                // Commits that were amended or rebased are kept, but the card is not told.
                if !repo.is_ancestor(ours, theirs)? {
                    self.context.log.line(repo.keep_commit(card_ref.as_str(), ours)?);
                }
                self.move_to(theirs)
            }
            TakeInPlan::Replay(commits) => {
                let conflicts = self.replay_on(ours, &commits)?;
                if conflicts.is_empty() {
                    return Ok(());
                }
                let files = conflicts.join(", ");
                Err(refusal(&format!("they conflict with the card's own in {files}")))
            }
        }
    }

    /// Puts commits on top of the card's, and moves the branch there. If they conflict, it returns the
    /// files in which they do, and the branch stays where it was.
    fn replay_on(&mut self, ours: &CommitId, commits: &[CommitId]) -> Result<Vec<String>> {
        let before = self.tip()?;
        for commit in commits {
            self.trees.fetch_files_for(self.tree, commit, self.context.tools)?;
        }
        self.trees.check_out(self.tree, None, ours, self.context.tools)?;
        let conflicts = self.tree.inside.replay(commits);
        if conflicts.as_ref().is_ok_and(Vec::is_empty) {
            self.tree.check_out(Some(self.branch), &self.tree.inside.head()?)?;
            self.export()?;
        } else {
            self.tree.check_out(Some(self.branch), &before)?;
        }
        conflicts
    }

    fn move_to(&mut self, commit: &CommitId) -> Result<()> {
        self.trees.check_out(self.tree, Some(self.branch), commit, self.context.tools)?;
        self.export()
    }

    fn export(&mut self) -> Result<()> {
        self.context.announce(self.tree.export()?);
        Ok(())
    }

    fn set_loose_files_aside(&mut self) -> Result<()> {
        let salvage = self.tree.salvage_loose_files(self.job().card_ref.as_str())?;
        self.context.announce(salvage);
        Ok(())
    }

    fn tip(&self) -> Result<CommitId> {
        self.repo()
            .tip(self.branch)?
            .ok_or_else(|| anyhow!("The branch {} has been deleted.", self.branch))
    }

    fn job(&self) -> &'job Assignment {
        &self.context.job.assignment
    }

    fn publisher(&self) -> &'job Publisher {
        self.context.tools.publisher
    }

    fn repo(&self) -> &'job Repo {
        &self.publisher().repo
    }
}
