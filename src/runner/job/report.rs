//! Turns however an attempt ended into the report that the board gets.

use std::path::Path;

use anyhow::Result;

use super::outcome::NodeResult;
use super::parts::RunnerParts;
use super::{dispatch, spend};
use crate::model::flow::NodeType;
use crate::model::input::limits;
use crate::model::protocol::JobReport;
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
    let mut finished = JobResult::default();
    let node_result = match dispatch::run(parts, held, log, bundle, &mut finished) {
        Ok(node_result) => node_result,
        Err(error) => {
            if let Some(stop) = error.downcast_ref::<StopReason>() {
                spend::report_for_a_stopped_job(&parts.link.client, held, finished.report);
                return Err(*stop);
            }
            let node_result = result_of_an_error(&error, held);
            log.line(node_result.detail.as_deref().unwrap_or_default());
            node_result
        }
    };
    let mut detail = node_result.detail.map(|detail| log.masker.mask(&detail));
    let mut prose_bytes = None;
    if let (Some(detail), Some(output)) = (&mut detail, &node_result.output) {
        prose_bytes = Some(detail.len() as u32);
        *detail += &log.masker.mask(output);
    }
    finished.report = JobReport {
        lease_token: held.assignment.lease_token.clone(),
        outcome: node_result.outcome.to_string(),
        detail: detail.map(|detail| text::head(&detail, DETAIL_BYTES).to_owned()),
        prose_bytes,
        no_changes: Some(node_result.no_changes),
        landed_sha: node_result.landed_sha,
        remote_sha: node_result.remote_sha,
        outage: node_result.outage,
        session_id: held.session_id(),
        ..finished.report
    };
    Ok(finished)
}

/// An error blocks the card, unless git has refused an agent's commits, which that agent can mend.
fn result_of_an_error(error: &anyhow::Error, held: &HeldJob) -> NodeResult {
    let mut node_result = NodeResult::blocked_by(error);
    if error.is::<RefusedObjects>() && held.assignment.is_a_node_of_type(NodeType::Agent) {
        node_result.outcome = Outcome::Failed;
    }
    node_result
}
