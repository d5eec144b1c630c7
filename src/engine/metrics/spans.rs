//! Says of each attempt in a run what its time was spent on, and what it waited for.

use std::collections::HashMap;

use crate::model::flow::metrics::{PastAttempt, RunHistory};
use crate::model::flow::{Flow, NodeRole};
use crate::model::ids::FanOutBranchId;
use crate::model::run::Outcome;
use crate::model::time::Time;

pub struct Span<'a> {
    pub attempt: &'a PastAttempt,
    pub version: u32,
    pub role: NodeRole,
    pub started_at: Time,
    pub seconds: f64,
    pub opens_a_visit: bool,
    /// It opens a visit, and not the first for its task.
    pub is_a_lap: bool,
    pub is_rework: bool,
    /// The fix node that this rework followed from.
    pub rewound_by: Option<&'a str>,
    /// Since the attempt before it. A run's first has none.
    pub gap: Option<Gap>,
}

#[derive(Clone, Copy)]
pub struct Gap {
    pub seconds: f64,
    /// It waited for a person or a blocked machine, and not just for a runner.
    pub was_held: bool,
}

/// One node's work on one task.
struct Binding {
    first_visit: u32,
    latest_visit: u32,
    has_failed: bool,
}

pub fn of<'a>(history: &'a RunHistory, flow: &Flow) -> Vec<Span<'a>> {
    let RunHistory { run, attempts, is_a_redo } = history;
    let (mut spans, mut bindings, mut open_fix) = (Vec::new(), HashMap::new(), None);
    let mut strands: HashMap<Option<FanOutBranchId>, (Time, bool)> = HashMap::new();
    for attempt in attempts {
        let Some(finished_at) = attempt.finished_at else { continue };
        // What the engine queues by itself is queued as the last attempt ends. Any later, a person did it.
        let own = strands
            .get(&attempt.fan_out_branch_id)
            .map(|&(end, held)| (end, held || attempt.queued_at > end));
        let before = own.or(strands.get(&None).map(|&(end, _)| (end, false)));
        let holds = matches!(attempt.outcome, Some(Outcome::NeedsInput | Outcome::Blocked));
        let Some(started_at) = attempt.started_at else {
            strands.extend(
                before.map(|(end, held)| (attempt.fan_out_branch_id, (end, held || holds))),
            );
            continue;
        };
        strands.insert(attempt.fan_out_branch_id, (finished_at, holds));
        if attempt.node_type.is_control() {
            continue;
        }
        let role = flow.node(&attempt.node_key).map_or(NodeRole::Do, |node| flow.role_of(node));
        let binding = bindings.entry((&attempt.node_key, attempt.task_id)).or_insert(Binding {
            first_visit: attempt.visit,
            latest_visit: 0,
            has_failed: false,
        });
        let opens_a_visit =
            std::mem::replace(&mut binding.latest_visit, attempt.visit) != attempt.visit;
        let is_a_return = attempt.visit != binding.first_visit;
        let is_rework = role == NodeRole::Fix || is_a_return || binding.has_failed;
        binding.has_failed |= attempt.outcome == Some(Outcome::Failed);
        if role == NodeRole::Fix || !is_rework {
            open_fix = is_rework.then_some(attempt.node_key.as_str());
        }
        spans.push(Span {
            attempt,
            version: run.flow_version,
            role,
            started_at,
            seconds: finished_at.since(started_at).as_secs_f64(),
            opens_a_visit,
            is_a_lap: opens_a_visit && is_a_return,
            is_rework: is_rework || *is_a_redo,
            rewound_by: open_fix.filter(|_| role != NodeRole::Fix),
            gap: before.map(|(end, was_held)| Gap {
                seconds: started_at.since(end).as_secs_f64(),
                was_held,
            }),
        });
    }
    spans
}
