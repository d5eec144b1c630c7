//! Tells the board what an agent used in a job that has no result to say so.

use crate::client::{Client, Lease};
use crate::model::protocol::{JobReport, SpendNotice};
use crate::runner::link::HeldJob;

/// Sends the spend of a job that was stopped.
pub fn report_for_a_stopped_job(client: &Client, held: &HeldJob, report: JobReport) {
    send(client, &held.lease(), &JobReport { session_id: held.session_id(), ..report });
}

/// Sends the spend in a report, if it has any. It tries once, as the runner may be stopping.
pub fn send(client: &Client, lease: &Lease, report: &JobReport) {
    if report.cost.is_none() && report.tokens.is_none() {
        return;
    }
    let notice = SpendNotice {
        lease_token: lease.token.clone(),
        cost: report.cost,
        tokens: report.tokens,
        session_id: report.session_id.clone(),
        session_spend: report.session_spend,
    };
    if let Err(error) = client.note_spend(lease, &notice) {
        log::warn!("The board could not be told what a stopped agent had used. {error}");
    }
}
