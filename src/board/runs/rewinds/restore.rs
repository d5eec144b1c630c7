//! Puts a card's tasks and its request for changes back as an earlier attempt found them.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::destination::Destination;
use crate::board::{ReadTx, Result, WriteTx};
use crate::model::card::timeline::{EntryType, TimelineEntry};
use crate::model::card::{Card, Rejection, Task};
use crate::model::flow::NodeType;
use crate::model::flow::prompts::REQUESTED_CHANGES_TASK;
use crate::model::ids::TaskId;
use crate::model::run::Attempt;

impl ReadTx<'_> {
    /// The request for changes that the destination's attempt was working to, if any.
    fn request_at(&self, destination: &Destination) -> Result<Option<TimelineEntry>> {
        let rewinds = self.rewinds_behind(destination.source.id)?;
        let mut timeline = self.db.timeline(destination.source.card_id)?;
        timeline.retain(|entry| {
            entry.inserted_at <= destination.run.started_at
                && matches!(entry.kind, EntryType::ChangesRequested | EntryType::Approved)
                && !rewinds.iter().any(|rewind| rewind.left_behind(entry))
        });
        let Some(request) = timeline.pop() else { return Ok(None) };
        if request.kind == EntryType::Approved {
            return Ok(None);
        }
        // A run that reached its end has met the request.
        for earlier in self.db.runs(destination.source.card_id)? {
            let last = self.latest_attempt_of(&earlier)?;
            let is_kept = destination.kept.iter().any(|kept| Some(kept.id) == last);
            if is_kept && earlier.is_completed() && earlier.finished_at > Some(request.inserted_at)
            {
                return Ok(None);
            }
        }
        Ok(Some(request))
    }
}

impl WriteTx<'_> {
    pub(super) fn restore_the_request_for_changes(
        &self,
        card: &mut Card,
        destination: &Destination,
    ) -> Result<()> {
        card.rejection = None;
        let Some(request) = self.request_at(destination)? else { return Ok(()) };
        let may_have_replied = |attempt: &Attempt| {
            attempt.node_type == NodeType::Agent && attempt.queued_at >= request.inserted_at
        };
        if !destination.kept.iter().any(may_have_replied) {
            self.db.remove_replies(card.id, request.id)?;
        }
        let stage = &self.columns.get(destination.head.stage_id).name;
        card.rejection = Some(Rejection {
            note: request.text,
            from_stage: self.columns.get(card.stage_id).name.clone(),
            to_stage: stage.clone(),
            rejected_by: request.author.name,
            rejected_at: request.inserted_at,
        });
        Ok(())
    }

    /// Opens the tasks whose work is left behind, and ticks those whose work comes back. Returns a
    /// sentence on those that it has opened.
    pub(super) fn restore_the_tasks(
        &self,
        card: &Card,
        destination: &Destination,
    ) -> Result<Option<String>> {
        let history = self.attempts_behind(&card.workspace)?;
        let undone = tasks_only_in(&history, &destination.kept);
        let brought_back = tasks_only_in(&destination.kept, &history);
        // An agent may have ticked tasks itself, in a flow that does not loop over them.
        let keeps_no_commit =
            destination.commit.is_none() || destination.commit == destination.source.start_sha;
        let loses_every_commit = keeps_no_commit && card.workspace.head_sha.is_some();

        let mut opened = Vec::new();
        // From the last, since removing a task moves those after it.
        for task in self.db.tasks(card.id)?.into_iter().rev() {
            if is_for_a_request_left_behind(&task, card, destination) {
                self.db.delete_task(card.id, &task)?;
                continue;
            }
            let done = if loses_every_commit || destination.attempt.task_id == Some(task.id) {
                false
            } else {
                brought_back.contains(&task.id) || (task.done && !undone.contains(&task.id))
            };
            if task.done && !done {
                opened.push(format!("“{}”", task.title));
            }
            self.db.save_task(&Task { done, ..task })?;
        }
        if opened.is_empty() {
            return Ok(None);
        }
        Ok(Some(format!("These tasks are open again: {}.", opened.iter().rev().join(", "))))
    }
}

/// The tasks of those of `attempts` that are not among `others`.
fn tasks_only_in(attempts: &[Attempt], others: &[Attempt]) -> BTreeSet<TaskId> {
    let others: BTreeSet<_> = others.iter().map(|other| other.id).collect();
    let own = attempts.iter().filter(|attempt| !others.contains(&attempt.id));
    own.filter_map(|attempt| attempt.task_id).collect()
}

/// Whether Relay added a task for a request for changes that came after the destination.
fn is_for_a_request_left_behind(task: &Task, card: &Card, destination: &Destination) -> bool {
    let mut attempts = destination.kept.iter().chain([&destination.attempt]);
    let is_for_the_request_in_hand =
        card.rejection.as_ref().is_some_and(|request| task.body.as_ref() == Some(&request.note));
    task.title == REQUESTED_CHANGES_TASK
        && !is_for_the_request_in_hand
        && !attempts.any(|attempt| attempt.task_id == Some(task.id))
}
