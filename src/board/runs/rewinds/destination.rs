//! Finds the attempt, the node and the commit that a rewind goes to.

use std::fmt;

use crate::board::error::refuse_with;
use crate::board::{ReadTx, Result};
use crate::model::card::Card;
use crate::model::flow::{FlowHead, Isolation, NodeType};
use crate::model::ids::{AttemptId, CommitId, RunnerId};
use crate::model::refusal::RefusalCode;
use crate::model::remedy::{Remedy, ShowTarget};
use crate::model::rewind::RewindTarget;
use crate::model::run::{Attempt, Run};
use crate::model::time::Time;
use crate::model::workspace::{BranchOrigin, Checkpoint, Workspace};

/// Where a rewind takes a card.
pub(super) struct Destination {
    pub is_the_start: bool,
    /// The attempt that is made again, with its run and its workspace.
    pub attempt: Attempt,
    pub run: Run,
    pub source: Workspace,
    /// The attempts that led to it, oldest first.
    pub kept: Vec<Attempt>,
    /// The flow as it is now, and the node of it to enter.
    pub head: FlowHead,
    pub node: String,
    pub commit: Option<CommitId>,
    pub checkpoint: Option<Checkpoint>,
    /// For a commit with no checkpoint: that of the next commit, whose bundle holds both.
    pub carrier: Option<Checkpoint>,
    /// Where the card's own commits begin, if it was in a stack.
    pub parent_sha: Option<CommitId>,
    /// The commit is one of the base, so the card has changed nothing yet.
    pub is_on_the_base: bool,
    pub is_portable: bool,
    /// The runner that is to have the card.
    pub runner_id: Option<RunnerId>,
}

impl Destination {
    pub fn began_at(&self) -> Time {
        self.attempt.started_at.unwrap_or(self.attempt.queued_at)
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_the_start {
            return write!(f, "its start, at {}", self.node);
        }
        write!(f, "attempt {}, at {}", self.attempt.id, self.node)
    }
}

impl ReadTx<'_> {
    pub(super) fn destination(&self, card: &Card, target: RewindTarget) -> Result<Destination> {
        let is_the_start = matches!(target, RewindTarget::Start(_));
        let attempt = match target {
            RewindTarget::Attempt(id) => self.outside_any_fan_out(self.attempt_of(card, id)?)?,
            RewindTarget::Start(_) => self.before_any_rewind(card, self.first_attempt(card)?)?,
        };
        let run = self.db.run(attempt.run_id)?;
        let head = self.flow_to_rewind_in(card, &run)?;
        let node = self.node_to_rewind_to(&head, &attempt, is_the_start)?;

        let source = self.db.workspace(run.workspace_id)?;
        let (kept, later): (Vec<_>, Vec<_>) =
            self.attempts_behind(&source)?.into_iter().partition(|other| other.id < attempt.id);
        let was_stacked = source.parent_sha.is_some() || !self.db.restacks(source.id)?.is_empty();
        let mut commit = None;
        if !is_the_start {
            commit = self.commit_at_the_start_of(&attempt, &kept, &source)?;
        }
        // With no commit of its own, a card in a stack starts from its parent as that is now.
        if was_stacked && commit == source.start_sha && !is_adopted(&source) {
            commit = None;
        }
        let mut destination = Destination {
            is_the_start,
            attempt,
            run,
            source,
            kept,
            head,
            node,
            commit,
            checkpoint: None,
            carrier: None,
            parent_sha: None,
            is_on_the_base: false,
            is_portable: true,
            runner_id: None,
        };
        self.locate_the_commit(&mut destination, &later, was_stacked)?;
        destination.runner_id = self.runner_after_a_rewind(card, &destination)?;
        Ok(destination)
    }

    fn attempt_of(&self, card: &Card, id: AttemptId) -> Result<Attempt> {
        if let Some(attempt) = self.db.find_attempt(id)?
            && self.db.run(attempt.run_id)?.card_id == card.id
        {
            return Ok(attempt);
        }
        let name = self.ref_of(card.id);
        let cause = format!("{name} has no attempt {id}.");
        refuse_with(RefusalCode::NotFound, cause, Remedy::See(ShowTarget::Runs(name)))
    }

    /// The first attempt on the card's branch, or if it has had none, its first of any kind.
    fn first_attempt(&self, card: &Card) -> Result<Attempt> {
        let history = self.attempts_behind(&card.workspace)?;
        for attempt in &history {
            if self.db.run(attempt.run_id)?.isolation == Isolation::Exclusive {
                return Ok(attempt.clone());
            }
        }
        if let Some(first) = history.into_iter().next() {
            return Ok(first);
        }
        let name = self.ref_of(card.id);
        let cause = format!("{name} has not run yet, so there is nothing to rewind.");
        refuse_with(RefusalCode::NotFound, cause, Remedy::See(ShowTarget::WhyItWaits(name)))
    }

    /// The attempt that a card's first one was made in place of, if it has been rewound to its start
    /// before. Going back to that one leaves the earlier rewind's note behind too.
    fn before_any_rewind(&self, card: &Card, mut attempt: Attempt) -> Result<Attempt> {
        while let Some(rewind) = self.rewind_that_began(&self.db.run(attempt.run_id)?)? {
            let source = self.db.workspace(rewind.source_id)?;
            if source.repo_id != card.workspace.repo_id
                || source.chosen_base() != card.workspace.chosen_base()
            {
                break;
            }
            attempt = self.db.attempt(rewind.attempt_id)?;
        }
        Ok(attempt)
    }

    /// The attempt itself, or that of the fan-out which it is in. Branches share a tree, so one
    /// cannot be undone without the others.
    fn outside_any_fan_out(&self, attempt: Attempt) -> Result<Attempt> {
        if attempt.fan_out_branch_id.is_none() && attempt.node_type != NodeType::FanIn {
            return Ok(attempt);
        }
        let opened_it =
            |other: &Attempt| other.id < attempt.id && other.node_type == NodeType::FanOut;
        let fan_out = self.db.attempts(attempt.run_id)?.into_iter().rfind(opened_it);
        Ok(fan_out.unwrap_or(attempt))
    }

    /// The commit at which an attempt found the card's branch.
    fn commit_at_the_start_of(
        &self,
        attempt: &Attempt,
        earlier: &[Attempt],
        source: &Workspace,
    ) -> Result<Option<CommitId>> {
        // Only its runner knows of commits that a stopped attempt left. After a second claim, though,
        // those may be this attempt's own.
        let steps = self.db.step_changes(source.id)?;
        if let Some(step) = steps.into_iter().find(|step| step.attempt_id == attempt.id)
            && self.db.job_of(attempt.id)?.claims <= 1
        {
            return Ok(Some(step.step_start_sha));
        }
        // `start_sha` is that of the visit, until a person's commits are taken in.
        let in_the_same_visit = earlier.iter().rev().take_while(|other| {
            other.run_id == attempt.run_id
                && other.node_key == attempt.node_key
                && other.visit == attempt.visit
                && other.start_sha == attempt.start_sha
        });
        let reported = in_the_same_visit.filter_map(|other| other.git_sha.clone()).next();
        let adopted = if is_adopted(source) { source.start_sha.clone() } else { None };
        Ok(reported.or(attempt.start_sha.clone()).or(adopted))
    }

    /// Works out how a runner can get the destination's commit, and where its diff begins.
    fn locate_the_commit(
        &self,
        destination: &mut Destination,
        later: &[Attempt],
        was_stacked: bool,
    ) -> Result<()> {
        let Some(commit) = &destination.commit else { return Ok(()) };
        let source = &destination.source;
        destination.checkpoint = self.db.checkpoint(source.card_id, commit)?;
        if destination.checkpoint.is_none() {
            for next in later.iter().filter_map(|attempt| attempt.git_sha.as_ref()) {
                destination.carrier = self.db.checkpoint(source.card_id, next)?;
                if destination.carrier.is_some() {
                    break;
                }
            }
        }
        let nearest = destination.checkpoint.as_ref().or(destination.carrier.as_ref());
        let start_of_the_diff = nearest.and_then(|checkpoint| checkpoint.base_sha.checked());
        let is_on_the_base = match &start_of_the_diff {
            Some(start) => start == commit,
            None => source.start_sha.as_ref() == Some(commit) && !is_adopted(source),
        };
        destination.is_portable =
            is_on_the_base || nearest.is_some_and(|checkpoint| checkpoint.is_portable);
        destination.is_on_the_base = is_on_the_base;
        if was_stacked {
            destination.parent_sha = start_of_the_diff.or(source.parent_sha.clone());
        }
        Ok(())
    }
}

/// Whether a workspace's branch is one that a person named, and so may have begun with their commits.
fn is_adopted(workspace: &Workspace) -> bool {
    matches!(workspace.branch_origin, BranchOrigin::Named | BranchOrigin::Confirmed)
}
