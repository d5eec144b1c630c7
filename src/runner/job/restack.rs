//! The job that moves a card's own commits to its parent's new commit, or to the base.
//!
//! It makes the new commits among the clone's objects, and tests them in a judging tree. The card's
//! branch and tree are left alone, so the job can be stopped at any moment and done again.

use std::path::Path;

use anyhow::{Context, Result};

use super::outcome::NodeResult;
use super::parts::RunnerParts;
use super::verify;
use crate::model::ids::CommitId;
use crate::model::protocol::{AssignedParent, Assignment, RestackAssignment};
use crate::model::run::Outcome;
use crate::repo::Transplant;
use crate::runner::link::{BranchMove, JobResult, make_checkpoint};
use crate::runner::trees::{JobContext, obtain_commits};

/// Restacks a card, and puts its new commit and that commit's checkpoint in the result.
pub fn run(
    parts: &RunnerParts,
    work: &RestackAssignment,
    context: JobContext,
    bundle: &Path,
    finished: &mut JobResult,
) -> Result<NodeResult> {
    let job = &context.job.assignment;
    let publisher = context.tools.publisher;
    let head = job.git_sha.as_ref().context("The job names no commit.")?;
    obtain_commits(&context)?;
    let onto = match (&work.onto_sha, parent_ref(job)) {
        (Some(commit), Some(parent)) => {
            context.obtain(parent, commit).with_context(|| {
                format!("This runner cannot get the commits of {parent}, up to {commit}")
            })?;
            commit.clone()
        }
        _ => publisher.fetch_base_that_holds(&work.commits.blockers)?,
    };
    let target = describe_target(job, work, &publisher.base.to_string());
    context.log.line(format!("[Moving the card's commits to {target}, at {}.]", onto.short()));

    publisher.fetch_files(&onto)?;
    let commit = match publisher.repo.restack(&work.start_sha, head, &onto)? {
        Transplant::Done(commit) => commit,
        Transplant::Conflicts(files) => {
            let explanation = explain_conflict(job, work, &publisher.base.to_string(), &files);
            context.log.line(&explanation);
            return Ok(NodeResult::new(Outcome::Failed, explanation));
        }
    };
    let checkpoint = make_checkpoint(publisher, job, &work.commits, &onto, None, &commit, bundle)?;

    let moved = as_it_will_be(job, work);
    let subject = verify::RestackedCommit { commit: &commit, onto: &onto, target: &target };
    let setup_command = work.setup_command.as_deref();
    let report = &mut finished.report;
    let node_result = verify::restacked(parts, &moved, setup_command, subject, context, report)?;

    let mut from = work.commits.restacked.clone();
    from.push(head.clone());
    finished.moves_a_branch = Some(BranchMove { branch: job.vars.branch.clone(), from });
    finished.checkpoint = Some(checkpoint);
    finished.report.git_sha = Some(commit);
    Ok(node_result)
}

fn parent_ref(job: &Assignment) -> Option<&str> {
    Some(job.parent.as_ref()?.card_ref.as_ref()?.as_str())
}

fn describe_target(job: &Assignment, work: &RestackAssignment, base: &str) -> String {
    match (&work.onto_sha, parent_ref(job)) {
        (Some(_), Some(parent)) => format!("the new commit of {parent}"),
        _ => base.to_owned(),
    }
}

/// The job with the parent that its card will have, from which `{base}` is filled in.
fn as_it_will_be(job: &Assignment, work: &RestackAssignment) -> Assignment {
    let on = |git_sha: &CommitId| AssignedParent {
        card_ref: None,
        git_sha: git_sha.clone(),
        newer: Vec::new(),
        landed_sha: None,
    };
    Assignment { parent: work.onto_sha.as_ref().map(on), ..job.clone() }
}

/// Tells the card's agent how to make the move by hand.
fn explain_conflict(
    job: &Assignment,
    work: &RestackAssignment,
    base: &str,
    files: &[String],
) -> String {
    let start = &work.start_sha;
    let (cause, commands) = match (&work.onto_sha, parent_ref(job)) {
        (Some(onto), Some(parent)) => (
            format!(
                "{parent}, which this card builds on, has changed, and the card conflicts with it"
            ),
            format!("`git rebase --onto {onto} {start}`"),
        ),
        (_, parent) => (
            match parent {
                Some(parent) => format!(
                    "{parent}, which this card builds on, has landed, and the card conflicts with {base}"
                ),
                None => {
                    format!("This card no longer builds on another, and it conflicts with {base}")
                }
            },
            format!("`relay git-fetch` and `git rebase --onto {base} {start}`"),
        ),
    };
    format!(
        "{cause} in: {}. Run {commands}, resolve each conflict so that both sides' intent survives, \
         finish the rebase, and run the tests.",
        files.join(", ")
    )
}
