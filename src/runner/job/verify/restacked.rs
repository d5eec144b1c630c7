//! Tests a card's commit after a restack, and finds out whose fault a failure is.

use anyhow::Result;

use super::commit_runs::CommitTester;
use super::gate::digest_of_conditions;
use super::missing::refuse_a_doubtful_pass;
use super::port_conflicts::RunPolicy;
use crate::model::ids::CommitId;
use crate::model::protocol::{Assignment, JobReport};
use crate::model::run::Outcome;
use crate::runner::job::RunnerParts;
use crate::runner::job::outcome::NodeResult;
use crate::runner::trees::{JobContext, TreePool};

/// A card's new commit, and what that is on.
#[derive(Clone, Copy)]
pub struct RestackedCommit<'a> {
    pub commit: &'a CommitId,
    pub onto: &'a CommitId,
    /// That commit in words.
    pub target: &'a str,
}

/// Gives `succeeded` if the tests pass, `failed` if the card is to blame that they do not, and
/// otherwise `partial`. The gate that comes before a landing then decides.
pub fn run(
    parts: &RunnerParts,
    job: &Assignment,
    setup_command: Option<&str>,
    RestackedCommit { commit, onto, target }: RestackedCommit,
    JobContext { log, tools, .. }: JobContext,
    report: &mut JobReport,
) -> Result<NodeResult> {
    let in_doubt = |detail: String| Ok(NodeResult::new(Outcome::Partial, detail));
    if job.run.is_empty() {
        return in_doubt("There is no test command to run.".to_owned());
    }
    let tester = CommitTester { parts, job, setup_command, pool: TreePool::Judging, tools };
    let mut ran = tester.run(commit, RunPolicy::Usual, log)?;
    if ran.as_ref().is_ok_and(|ran| !ran.succeeded()) {
        log.line("[Running the tests once more, as is done before a landing.]");
        ran = tester.run(commit, RunPolicy::Alone, log)?;
    }
    let ran = match ran {
        Ok(ran) => ran,
        Err(reason) => return in_doubt(format!("It could not be tested there. {reason}")),
    };
    if ran.succeeded() {
        if let Err(doubt) = refuse_a_doubtful_pass(&ran) {
            return in_doubt(format!("It could not be tested there. {doubt}"));
        }
        let counts = parts.suite_runs.counts_of(
            &tools.publisher.repo,
            commit,
            onto,
            &tester.commands(),
            &ran,
        )?;
        report.tests = Some(counts);
        let conditions =
            digest_of_conditions(parts, commit, setup_command, &tester.script(), tools)?;
        parts.trees.notes.edit(job.card_ref.as_str(), |notes| notes.pass = Some(conditions))?;
        return Ok(NodeResult::succeeded());
    }

    log.line(format!("[Running the same without the card, at {}.]", onto.short()));
    if !tester.run(onto, RunPolicy::Usual, log)?.is_ok_and(|ran| ran.succeeded()) {
        return in_doubt(
            "The tests fail there, and do not pass without this card either.".to_owned(),
        );
    }
    let detail = format!(
        "Relay has moved this card's commits to {target}. The tests pass there without them, and \
         fail with them. Mend that.\n\n{}",
        ran.describe_failure(&job.run)
    );
    Ok(NodeResult::new(Outcome::Failed, detail))
}
