//! Fan-outs: opening branches, keeping to `max_parallel`, and joining them.

use super::RunDriver;
use super::steps::NodeInput;
use crate::board::{ReadTx, Result};
use crate::engine::join;
use crate::model::flow::NodeType;
use crate::model::ids::FanOutBranchId;
use crate::model::run::{Attempt, FanOutBranch, FanOutBranchState, Outcome, Run, RunStatus};

/// The attempt of a `fan_out` node, and the branches that it opened.
pub(super) struct OpenFanOut {
    fan_out: Attempt,
    pub branches: Vec<FanOutBranch>,
}

impl RunDriver<'_> {
    pub(super) fn open_fan_out(&mut self, mut fan_out: Attempt) -> Result<()> {
        fan_out.started_at = Some(self.tx.now);
        self.finish(&mut fan_out, Outcome::Succeeded, None)?;
        for edge in self.flow.edges_from(&fan_out.node_key) {
            self.tx.db.insert_fan_out_branch(&fan_out, &edge.to)?;
        }
        self.advance_fan_out()
    }

    /// Starts the branches that there is room for, or goes to the `fan_in` once all have ended.
    /// Neither happens while the run waits for a person.
    pub(super) fn advance_fan_out(&mut self) -> Result<()> {
        let Some(OpenFanOut { fan_out, branches }) = self.tx.latest_fan_out(&self.run)? else {
            return Ok(());
        };
        if self.run.status != RunStatus::Running {
            return Ok(());
        }
        let in_state = |state| branches.iter().filter(move |branch| branch.state == state);
        if in_state(FanOutBranchState::Ended).count() == branches.len() {
            let fan_in =
                self.flow.fan_in_of(&fan_out.node_key).expect("a valid fan-out joins").key.clone();
            return self
                .enter(&fan_in, NodeInput { task: fan_out.task_id, ..NodeInput::default() });
        }
        let limit = self.flow.node(&fan_out.node_key).and_then(|node| node.max_parallel);
        let open = in_state(FanOutBranchState::Running).count()
            + in_state(FanOutBranchState::Parked).count();
        let room = match limit {
            Some(limit) => (limit.get() as usize).saturating_sub(open),
            None => usize::MAX,
        };
        let input_text = self.tx.db.attempt_text(fan_out.id)?;
        for branch in in_state(FanOutBranchState::Queued).take(room) {
            self.tx.db.save_fan_out_branch(&FanOutBranch {
                state: FanOutBranchState::Running,
                ..branch.clone()
            })?;
            let input = NodeInput {
                branch: Some(branch.id),
                task: fan_out.task_id,
                findings: input_text.findings.clone(),
                prior_detail: input_text.prior_detail.clone(),
            };
            self.enter(&branch.head, input)?;
        }
        Ok(())
    }

    pub(super) fn join_fan_out(&mut self, mut fan_in: Attempt) -> Result<()> {
        let branches = match self.tx.latest_fan_out(&self.run)? {
            Some(open) => open.branches,
            None => Vec::new(),
        };
        let (outcome, detail) = join::join(&branches);
        fan_in.started_at = Some(self.tx.now);
        self.settle(fan_in, outcome, Some(detail))
    }

    pub(super) fn end_branch(
        &mut self,
        id: FanOutBranchId,
        outcome: Outcome,
        detail: Option<String>,
    ) -> Result<()> {
        let branch = self.tx.db.fan_out_branch(id)?;
        self.tx.db.save_fan_out_branch(&FanOutBranch {
            state: FanOutBranchState::Ended,
            outcome: Some(outcome),
            detail,
            ..branch
        })?;
        self.advance_fan_out()
    }

    pub(super) fn set_branch_state(
        &self,
        id: FanOutBranchId,
        state: FanOutBranchState,
    ) -> Result<()> {
        let mut branch = self.tx.db.fan_out_branch(id)?;
        branch.state = state;
        Ok(self.tx.db.save_fan_out_branch(&branch)?)
    }

    pub(super) fn end_open_branches(&self) -> Result<()> {
        let Some(open) = self.tx.unjoined_fan_out(&self.run)? else { return Ok(()) };
        for branch in open.branches {
            self.set_branch_state(branch.id, FanOutBranchState::Ended)?;
        }
        Ok(())
    }
}

impl ReadTx<'_> {
    /// The fan-out that the run is inside, unless its branches were cut short.
    pub(super) fn unjoined_fan_out(&self, run: &Run) -> Result<Option<OpenFanOut>> {
        let flow = self.db.shared_flow_version(&run.flow_key, run.flow_version)?;
        let node = flow.node(&run.current_node);
        if !node.is_some_and(|node| node.kind == NodeType::FanOut) {
            return Ok(None);
        }
        let was_cut_short = |branch: &FanOutBranch| {
            branch.state == FanOutBranchState::Ended && branch.outcome.is_none()
        };
        let open = self.latest_fan_out(run)?;
        Ok(open.filter(|open| !open.branches.iter().any(was_cut_short)))
    }

    fn latest_fan_out(&self, run: &Run) -> Result<Option<OpenFanOut>> {
        let history = self.db.attempts(run.id)?;
        let Some(fan_out) =
            history.into_iter().rfind(|attempt| attempt.node_type == NodeType::FanOut)
        else {
            return Ok(None);
        };
        Ok(Some(OpenFanOut { branches: self.db.fan_out_branches(fan_out.id)?, fan_out }))
    }
}
