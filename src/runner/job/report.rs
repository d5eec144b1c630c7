//! Turns however an attempt ended into the report that the board gets.

use std::path::Path;

use anyhow::Result;

use super::outcome::NodeResult;
use super::parts::RunnerParts;
use super::{dispatch, spend};
use crate::model::flow::NodeType;
use crate::model::input::limits;
use crate::model::protocol::Report;
use crate::model::run::Outcome;
use crate::model::text;
use crate::repo::job_tree::RefusedObjects;
use crate::runner::link::{HeldJob, JobLog, JobResult};
use crate::runner::supervisor::StopReason;

/// The limit on a verdict's detail. JSON may spend six bytes on one, and the whole report must fit
/// in a request.
const DETAIL_BYTES: usize = limits::JSON_BODY_BYTES / 8;

/// Runs a job. Trouble with the machine or the repository makes it `blocked`, which spends none of
/// the node's tries.
pub fn run_to_the_end(
    parts: &RunnerParts,
    held: &HeldJob,
    log: &mut JobLog,
    bundle: &Path,
) -> Result<JobResult, StopReason> {
    let mut finished = JobResult { report: Report::default(), checkpoint: None };
    let verdict = match dispatch::run(parts, held, log, bundle, &mut finished) {
        Ok(verdict) => verdict,
        Err(error) => {
            if let Some(stop) = error.downcast_ref::<StopReason>() {
                spend::report_for_a_stopped_job(&parts.link.client, held, finished.report);
                return Err(*stop);
            }
            let verdict = verdict_on_an_error(&error, held);
            log.line(verdict.detail.as_deref().unwrap_or_default());
            verdict
        }
    };
    let mut detail = verdict.detail.map(|detail| log.masker.mask(&detail));
    let mut prose_bytes = None;
    if let (Some(detail), Some(output)) = (&mut detail, &verdict.output) {
        prose_bytes = Some(detail.len() as u32);
        *detail += &log.masker.mask(output);
    }
    finished.report = Report {
        lease_token: held.assignment.lease_token.clone(),
        outcome: verdict.outcome.to_string(),
        detail: detail.map(|detail| text::head(&detail, DETAIL_BYTES).to_owned()),
        prose_bytes,
        no_changes: Some(verdict.no_changes),
        landed_sha: verdict.landed_sha,
        remote_sha: verdict.remote_sha,
        outage: verdict.outage,
        session_id: held.session_id(),
        ..finished.report
    };
    Ok(finished)
}

/// An error blocks the card, unless git has refused an agent's commits, which that agent can mend.
fn verdict_on_an_error(error: &anyhow::Error, held: &HeldJob) -> NodeResult {
    let mut verdict = NodeResult::blocked_by(error);
    if error.is::<RefusedObjects>() && held.assignment.is_a_node_of_type(NodeType::Agent) {
        verdict.outcome = Outcome::Failed;
    }
    verdict
}
