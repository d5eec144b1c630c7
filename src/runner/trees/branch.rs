//! Gives a card its branch, and keeps its tree on it.

use anyhow::{Context, Result, bail, ensure};

use super::reverted::with_the_reverted_change;
use super::{JobContext, Trees};
use crate::model::flow::NodeType;
use crate::model::ids::{BranchName, CardRef, CommitId};
use crate::model::protocol::{AssignedWork, Assignment, BranchStart, NodeAssignment};
use crate::repo::job_tree::{JobTree, TreeLayout};
use crate::repo::{RemoteOutage, Salvage};
use crate::runner::link::BranchMove;
use crate::runner::publisher::Publisher;

/// Chooses the card's branch, and tells the board of a new one. Returns it with the commit that it
/// is at, or is to be made at.
pub fn choose(
    layout: &TreeLayout,
    node: &NodeAssignment,
    context: &JobContext,
) -> Result<(BranchName, CommitId)> {
    let job = &context.job.assignment;
    let publisher = context.tools.publisher;
    let repo = &publisher.repo;
    let wanted = &job.vars.branch;
    ensure!(
        *wanted != publisher.base.branch,
        "{wanted} is the base branch. Give {} another branch.",
        job.card_ref
    );
    let current = layout.branch()?;
    let branch = match &current {
        // A sibling in a fan-out that was claimed at the same time has just made it.
        Some(made)
            if node.branch_is_new
                && node.in_fan_out
                && made.as_str().starts_with(wanted.as_str()) =>
        {
            made.clone()
        }
        _ if node.branch_is_new => free_name(publisher, wanted)?,
        _ => wanted.clone(),
    };
    obtain_commits(context)?;
    let commit = starting_commit(node, &branch, context)?;
    if current.as_ref() != Some(&branch)
        && let Some(place) = repo.checkout_of(&branch)?
        && place != layout.tree
    {
        bail!(
            "The branch {branch} is checked out in {}. Switch that checkout to another branch.",
            place.display()
        );
    }
    // The board hears first, so that a crash cannot leave a branch that no card knows of.
    if node.branch_is_new || job.git_sha.is_none() {
        let start = BranchStart {
            lease_token: job.lease_token.clone(),
            branch: branch.clone(),
            git_sha: commit.clone(),
            took_in_commits: false,
            only_caught_up_with_the_base: false,
            remote_sha: None,
        };
        context.link.start_branch(context.job, &start)?;
    }
    Ok((branch, commit))
}

/// The first of these that exists: the branch in the clone, the card's commit, the branch on the
/// remote, and where a new branch starts.
fn starting_commit(
    node: &NodeAssignment,
    branch: &BranchName,
    context: &JobContext,
) -> Result<CommitId> {
    let publisher = context.tools.publisher;
    let mut existing = match publisher.repo.tip(branch)? {
        Some(tip) => Some(tip),
        None => super::tries::start_with_peoples_commits(node, context)?,
    };
    if existing.is_none() && !node.branch_is_new {
        existing = publisher.fetch_branch(branch)?;
    }
    if let Some(commit) = existing {
        if node.adopts_the_branch {
            super::adoption::check_an_adoption(branch, &commit, context)?;
        }
        return Ok(commit);
    }
    let start = start_for(node, publisher)?;
    match &node.commits.reverted {
        Some(landing) => with_the_reverted_change(landing, start, context),
        None => Ok(start),
    }
}

/// Gets the card's commits into the clone.
///
/// Its own commit is required, since work never starts again from the base, and so is its parent's
/// until it has one. The others serve a later diff, rebase or landing, which says so if it lacks one.
pub fn obtain_commits(context: &JobContext) -> Result<()> {
    let job = &context.job.assignment;
    let card_ref = job.card_ref.as_str();
    if let Some(commit) = &job.git_sha {
        context.obtain(card_ref, commit).with_context(|| {
            format!(
                "This runner cannot get the card's commits, up to {commit}. Fetch them from where \
                 the card last ran"
            )
        })?;
    }
    obtain_the_parents_commits(context)?;
    let known = match &job.work {
        AssignedWork::Node(node) => &node.commits,
        AssignedWork::Restack(restack) => &restack.commits,
        AssignedWork::Terminal(terminal) => &terminal.step.commits,
        _ => return Ok(()),
    };
    let reviewed = known.reviewed_sha.iter().chain(&known.earlier_reviews);
    for commit in known.approved_sha.iter().chain(reviewed) {
        context.try_to_obtain(card_ref, commit)?;
    }
    Ok(())
}

pub(super) fn obtain_the_parents_commits(context: &JobContext) -> Result<()> {
    let Some(parent) = &context.job.assignment.parent else { return Ok(()) };
    let Some(parent_ref) = &parent.card_ref else { return Ok(()) };
    context.obtain(parent_ref.as_str(), &parent.git_sha).with_context(|| {
        format!(
            "This runner cannot get the commits of {parent_ref}, up to {}. Fetch them from where that \
             card last ran",
            parent.git_sha
        )
    })?;
    for commit in &parent.newer {
        context.try_to_obtain(parent_ref.as_str(), commit)?;
    }
    Ok(())
}

/// What a card starts from: its parent's commit, or else the base, freshly fetched.
pub fn start_for(node: &NodeAssignment, publisher: &Publisher) -> Result<CommitId> {
    match &publisher.parent {
        Some(parent) => Ok(parent.git_sha.clone()),
        None => publisher.fetch_base_that_holds(&node.commits.blockers),
    }
}

impl Trees {
    /// Moves a card's branch to the commit that a restack has given it, unless a tree has the branch
    /// or someone has added to it. The card's next step then sees to that.
    pub fn follow_a_restack(
        &self,
        card_ref: &CardRef,
        BranchMove { branch, from }: &BranchMove,
        commit: &CommitId,
    ) -> Result<()> {
        let _lock = self.registry.lock(card_ref.as_str());
        if let Some(tip) = self.repo.tip(branch)?
            && from.contains(&tip)
            && self.registry.work_tree_of(card_ref.as_str()).is_none()
            && self.repo.checkout_of(branch)?.is_none()
        {
            self.repo.move_branch(branch, Some(&tip), commit)?;
            self.note_where_branches_are_left(card_ref.as_str())?;
        }
        Ok(())
    }
}

/// Puts the tree back on its branch if a node has left it, and keeps whatever that would drop. An
/// agent may be in the middle of a rebase, but a gate cannot judge one.
pub fn return_to(
    tree: &JobTree,
    branch: &BranchName,
    job: &Assignment,
    if_missing: &CommitId,
) -> Result<Vec<Salvage>> {
    let inside = &tree.inside;
    let is_rebasing = inside.is_rebasing()?;
    if is_rebasing && !job.is_a_node_of_type(NodeType::Gate) {
        return Ok(Vec::new());
    }
    let tip = inside.tip(branch)?;
    if tip.is_some() && inside.branch()?.as_ref() == Some(branch) {
        return Ok(Vec::new());
    }
    let tip = tip.unwrap_or_else(|| if_missing.to_owned());
    // After `git checkout --orphan` there is no commit to work from.
    if inside.head_if_born()?.is_none() {
        inside.detach_at(&tip)?;
    }
    let head = inside.head()?;
    if !is_rebasing && (tip == head || inside.is_ancestor(&tip, &head)?) {
        inside.check_out(Some(branch), &head)?;
        return Ok(Vec::new());
    }
    let mut kept = Vec::from_iter(tree.salvage_loose_files(job.card_ref.as_str())?);
    kept.extend(tree.salvage_commit(job.card_ref.as_str(), &head)?);
    inside.abandon_a_rebase(branch)?;
    tree.check_out(Some(branch), &tip)?;
    Ok(kept)
}

/// A name that no branch has here or on the remote. A card adopts a branch only when a person names it.
fn free_name(publisher: &Publisher, wanted: &BranchName) -> Result<BranchName> {
    let Publisher { repo, base, .. } = publisher;
    let on_the_remote = match publisher.branches_like(wanted) {
        Ok(branches) => branches,
        Err(error) if error.is::<RemoteOutage>() => return Err(error),
        Err(error) => {
            // If the remote refuses, this error is the better one, since it gives the next step.
            publisher.fetch_base()?;
            return Err(error);
        }
    };
    let mut name = wanted.to_owned();
    for number in 2.. {
        let is_taken = on_the_remote.contains(&name)
            || repo.tip(&name)?.is_some()
            || repo.commit_of(&base.sibling(&name).full_ref())?.is_some();
        if !is_taken {
            break;
        }
        name = format!("{wanted}-{number}").parse()?;
    }
    Ok(name)
}
