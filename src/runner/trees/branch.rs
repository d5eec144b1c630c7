//! Gives a card its branch, and keeps its tree on it.

use anyhow::{Context, Result, bail, ensure};

use super::JobContext;
use crate::model::flow::NodeType;
use crate::model::ids::{BranchName, CommitId};
use crate::model::protocol::{Assignment, BranchStart, NodeAssignment};
use crate::repo::job_tree::{JobTree, TreeLayout};
use crate::repo::{RemoteOutage, Salvage};
use crate::runner::link::obtain_commit;
use crate::runner::publisher::Publisher;
use crate::runner::supervisor::StopReason;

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
    let commit = starting_commit(job, node, &branch, publisher)?;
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
            remote_sha: None,
        };
        context.link.start_branch(context.job, &start)?;
    }
    Ok((branch, commit))
}

/// The first of these that exists: the branch in the clone, the card's commit, the branch on the
/// remote, and the base.
fn starting_commit(
    job: &Assignment,
    node: &NodeAssignment,
    branch: &BranchName,
    publisher: &Publisher,
) -> Result<CommitId> {
    if let Some(tip) = publisher.repo.tip(branch)? {
        return Ok(tip);
    }
    if let Some(commit) = &job.git_sha {
        return Ok(commit.clone());
    }
    if !node.branch_is_new
        && let Some(commit) = publisher.fetch_branch(branch)?
    {
        return Ok(commit);
    }
    base_for(node, publisher)
}

/// Gets the card's commits into the clone.
///
/// Its own commit is required, since work never starts again from the base. The others serve a later
/// diff or landing, which says so if it lacks one.
pub fn obtain_commits(context: &JobContext) -> Result<()> {
    let JobContext { link, tools, .. } = context;
    let job = &context.job.assignment;
    let obtain = |commit: &CommitId| {
        link.until_answered(&context.job.control, || {
            obtain_commit(&link.client, tools.publisher, job.card_ref.as_str(), commit)
        })
    };
    if let Some(commit) = &job.git_sha {
        obtain(commit).with_context(|| {
            format!(
                "This runner cannot get the card's commits, up to {commit}. Fetch them from where \
                 the card last ran"
            )
        })?;
    }
    let Some(node) = job.node() else { return Ok(()) };
    let reviewed = node.commits.reviewed_sha.iter().chain(&node.commits.earlier_reviews);
    for commit in node.commits.approved_sha.iter().chain(reviewed) {
        match obtain(commit) {
            Err(error) if error.is::<StopReason>() || error.is::<RemoteOutage>() => {
                return Err(error);
            }
            Err(error) => log::info!("{}: this clone cannot get {commit}. {error:#}", job.card_ref),
            Ok(()) => {}
        }
    }
    Ok(())
}

/// The base's commit, freshly fetched, with the work of the card's blockers in it.
pub fn base_for(node: &NodeAssignment, publisher: &Publisher) -> Result<CommitId> {
    let Publisher { repo, base, .. } = publisher;
    let commit = publisher.fetch_base()?;
    for landed in &node.commits.blockers {
        // A shallow clone cannot tell, and what it has just fetched is newer.
        ensure!(
            repo.is_ancestor(landed, &commit)? || repo.is_shallow(),
            "A card that this one waits for landed as {landed}, which {base} does not have. Put it \
             back, or remove the blocker."
        );
    }
    Ok(commit)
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
