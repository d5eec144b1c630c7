//! Says of each attempt in a run what its time was spent on, and what it waited for.

use std::collections::BTreeMap;

use crate::model::flow::NodeRole;
use crate::model::flow::metrics::{PastAttempt, RunHistory};
use crate::model::ids::FanOutBranchId;
use crate::model::run::Outcome;
use crate::model::time::Time;

/// The time that one attempt took, and what kind of time it was.
pub struct AttemptSpan<'a> {
    pub attempt: &'a PastAttempt,
    pub role: NodeRole,
    pub started_at: Time,
    pub seconds: f64,
    pub opens_a_visit: bool,
    /// It opens a visit, and not the first for its task.
    pub is_a_lap: bool,
    pub is_rework: bool,
    /// The fix node that this rework followed from.
    pub rewound_by: Option<&'a str>,
    /// A run's first attempt has none.
    pub gap: Option<Gap>,
}

/// The time between an attempt and the one before it.
#[derive(Clone, Copy)]
pub struct Gap {
    pub seconds: f64,
    /// It waited for a person or a blocked machine, and not just for a runner.
    pub was_held: bool,
}

/// What one node has done on one task so far.
struct NodeVisits {
    first_visit: u32,
    latest_visit: u32,
    has_failed: bool,
}

/// When the last attempt on a branch ended, and whether the run has been held since.
#[derive(Clone, Copy)]
struct LastEnd {
    at: Time,
    is_held: bool,
}

/// The last end on each branch of a fan-out, and under `None` on the run's main path.
type LastEnds = BTreeMap<Option<FanOutBranchId>, LastEnd>;

/// A span for each of a run's attempts that began and ended on a runner. `roles` has each node's.
pub fn of<'a>(history: &'a RunHistory, roles: &BTreeMap<String, NodeRole>) -> Vec<AttemptSpan<'a>> {
    let mut spans = Vec::new();
    let mut visits_by_node = BTreeMap::new();
    let mut last_ends = LastEnds::new();
    let mut open_fix = None;
    for attempt in &history.attempts {
        let Some(finished_at) = attempt.finished_at else { continue };
        let previous = end_before(attempt, &last_ends);
        let holds_the_run = matches!(attempt.outcome, Some(Outcome::NeedsInput | Outcome::Blocked));
        let Some(started_at) = attempt.started_at else {
            if let Some(mut end) = previous {
                end.is_held |= holds_the_run;
                last_ends.insert(attempt.fan_out_branch_id, end);
            }
            continue;
        };
        last_ends
            .insert(attempt.fan_out_branch_id, LastEnd { at: finished_at, is_held: holds_the_run });
        if attempt.node_type.is_control() {
            continue;
        }

        let role = roles.get(&attempt.node_key).copied().unwrap_or(NodeRole::Do);
        let unvisited =
            NodeVisits { first_visit: attempt.visit, latest_visit: 0, has_failed: false };
        let visits =
            visits_by_node.entry((&attempt.node_key, attempt.task_id)).or_insert(unvisited);
        let opens_a_visit = visits.latest_visit != attempt.visit;
        let is_a_return = visits.first_visit != attempt.visit;
        let is_rework = role == NodeRole::Fix || is_a_return || visits.has_failed;
        visits.latest_visit = attempt.visit;
        visits.has_failed |= attempt.outcome == Some(Outcome::Failed);
        if role == NodeRole::Fix {
            open_fix = Some(attempt.node_key.as_str());
        } else if !is_rework {
            open_fix = None;
        }

        spans.push(AttemptSpan {
            attempt,
            role,
            started_at,
            seconds: finished_at.since(started_at).as_secs_f64(),
            opens_a_visit,
            is_a_lap: opens_a_visit && is_a_return,
            is_rework: is_rework || history.run.is_a_redo,
            rewound_by: if role == NodeRole::Fix { None } else { open_fix },
            gap: previous.map(|end| Gap {
                seconds: started_at.since(end.at).as_secs_f64(),
                was_held: end.is_held,
            }),
        });
    }
    spans
}

/// The end of the attempt before this one: on its own branch, or else on the main path.
fn end_before(attempt: &PastAttempt, last_ends: &LastEnds) -> Option<LastEnd> {
    if let Some(end) = last_ends.get(&attempt.fan_out_branch_id) {
        // The engine queues an attempt as the last one ends. Any later, a person did it.
        return Some(LastEnd { at: end.at, is_held: end.is_held || attempt.queued_at > end.at });
    }
    let end = last_ends.get(&None)?;
    Some(LastEnd { at: end.at, is_held: false })
}
