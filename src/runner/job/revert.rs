//! The job that makes the commit of a revert. The flow that lands cards then tests and lands it.

use std::path::Path;

use anyhow::Result;

use super::outcome::NodeResult;
use crate::model::protocol::{KnownCommits, RevertAssignment};
use crate::model::run::Outcome;
use crate::repo::Transplant;
use crate::runner::link::{JobResult, make_checkpoint};
use crate::runner::trees::{JobContext, start_of_a_landing};

/// Makes the commit on top of the base, and puts it and its checkpoint in the result.
pub fn run(
    work: &RevertAssignment,
    context: JobContext,
    bundle: &Path,
    finished: &mut JobResult,
) -> Result<NodeResult> {
    let job = &context.job.assignment;
    let publisher = context.tools.publisher;
    let repo = &publisher.repo;
    let base = &publisher.base;
    let original = &work.landing.card_ref;
    let landed = &work.landing.landed_sha;
    let leave_it_to_an_agent = |note: String| Ok(NodeResult::new(Outcome::Failed, note));

    let base_commit = publisher.fetch_base()?;
    if !repo.is_ancestor(landed, &base_commit)? {
        return leave_it_to_an_agent(format!(
            "{original} landed as {landed}, which {base} no longer has. Find what is left of its \
             change there, and undo that."
        ));
    }
    let Some(before) = start_of_a_landing(&work.landing, &context)? else {
        return leave_it_to_an_agent(format!(
            "Relay can no longer tell which commits before {landed} are those of {original}. Find \
             them, and revert them all."
        ));
    };
    let commit = match repo.apply_change(landed, &before, &base_commit, &job.run)? {
        Transplant::Done(commit) => commit,
        Transplant::Conflicts(files) => {
            let commits = if repo.first_parent(landed)?.as_ref() == Some(&before) {
                format!("-m 1 {landed}")
            } else {
                format!("{before}..{landed}")
            };
            return leave_it_to_an_agent(format!(
                "The revert conflicts with later changes on {base} in: {}. Run \
                 `git revert --no-edit {commits}`, resolve each conflict so that the change of \
                 {original} goes and the later ones stay, finish the revert, and run the tests.",
                files.join(", ")
            ));
        }
    };
    let known = KnownCommits::default();
    let checkpoint = make_checkpoint(publisher, job, &known, &base_commit, None, &commit, bundle)?;
    finished.checkpoint = Some(checkpoint);
    finished.report.git_sha = Some(commit);
    Ok(NodeResult::succeeded())
}
