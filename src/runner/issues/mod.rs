//! Carries out one sync: reads the issues that have changed, and writes what the board asks for.
//!
//! The board decides everything, and the runner keeps nothing from one sync to the next. Whatever a
//! sync leaves undone, the next one finds again.

mod stop;
mod writes;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use itertools::Itertools;

pub use self::stop::{Reporter, Stop};
use crate::client::issue_tracker::IssueTracker;
use crate::model::forge::issue::IssueVersion;
use crate::model::protocol::{IssueSync, SyncReport, WriteResult};

const ISSUES_IN_A_REPORT: usize = 25;
/// Forges limit how fast comments are written. With these, that stays under one a second, and many
/// writes do not keep the next poll waiting.
const WRITES_IN_A_SYNC: usize = 20;
const PAUSE_BETWEEN_WRITES: Duration = Duration::from_secs(1);

/// Does all of a sync but its last report.
pub fn run(sync: &IssueSync, tracker: &dyn IssueTracker, report: Reporter) -> Result<(), Stop> {
    for login in &sync.logins {
        let can_write = BTreeMap::from([(login.clone(), tracker.can_write(login)?)]);
        report(SyncReport { can_write, ..SyncReport::default() })?;
    }
    if let Some(label) = &sync.label {
        read(sync, label, tracker, report)?;
        write(sync, label, tracker, report)?;
    }
    Ok(())
}

fn read(
    sync: &IssueSync,
    label: &str,
    tracker: &dyn IssueTracker,
    report: Reporter,
) -> Result<(), Stop> {
    let to_read = changes(&sync.known, tracker.list(label)?);
    for batch in to_read.chunks(ISSUES_IN_A_REPORT) {
        let mut found = SyncReport::default();
        for (asked_for, issue) in batch.iter().zip(tracker.read(batch, label)?) {
            let was_not_listed = asked_for.version.is_empty();
            match issue {
                Some(issue) => found.issues.push(issue),
                None if was_not_listed => found.gone.push(asked_for.id.clone()),
                // The next list will tell.
                None => {}
            }
        }
        report(found)?;
    }
    Ok(())
}

/// The known issues that are missing from the list, and then the listed ones that are new or have
/// changed. A missing one is read too, since it may only have slipped between two pages.
fn changes(known: &[IssueVersion], listed: Vec<IssueVersion>) -> Vec<IssueVersion> {
    let versions: BTreeMap<_, _> = known.iter().map(|issue| (&issue.id, &issue.version)).collect();
    let listed_ids: BTreeSet<_> = listed.iter().map(|issue| issue.id.clone()).collect();
    let missing = known
        .iter()
        .filter(|issue| !listed_ids.contains(&issue.id))
        .map(|issue| IssueVersion { id: issue.id.clone(), version: String::new() });
    let changed = listed
        .into_iter()
        .unique_by(|issue| issue.id.clone())
        .filter(|issue| versions.get(&issue.id) != Some(&&issue.version));
    missing.chain(changed).collect()
}

fn write(
    sync: &IssueSync,
    label: &str,
    tracker: &dyn IssueTracker,
    report: Reporter,
) -> Result<(), Stop> {
    let mut reply = report(SyncReport { wants_a_write: true, ..SyncReport::default() })?;
    for count in 1..=WRITES_IN_A_SYNC {
        let Some(write) = reply.write else { break };
        if count > 1 {
            std::thread::sleep(PAUSE_BETWEEN_WRITES);
        }
        let written = match writes::carry_out(&write, &sync.mark, label, tracker, report) {
            Ok(comment_id) => WriteResult { write, comment_id: Some(comment_id), refusal: None },
            Err(Stop::Trouble(error)) if error.is_a_refusal => {
                WriteResult { write, comment_id: None, refusal: Some(error.trouble) }
            }
            Err(stop) => return Err(stop),
        };
        let wants_a_write = count < WRITES_IN_A_SYNC;
        reply =
            report(SyncReport { written: Some(written), wants_a_write, ..SyncReport::default() })?;
    }
    Ok(())
}
