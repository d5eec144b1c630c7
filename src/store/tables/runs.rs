//! Runs, their attempts and the branches of their fan-outs.

use crate::model::flow::FlowHead;
use crate::model::ids::{AttemptId, CardId, FanOutBranchId, RunId, TaskId};
use crate::model::run::{Attempt, AttemptText, FanOutBranch, Run};
use crate::model::time::Time;
use crate::model::workspace::Workspace;
use crate::store::db::sql;
use crate::store::rows::record;
use crate::store::{ReadDb, Result, WriteDb};

record!(Run {
    id,
    card_id,
    workspace_id,
    flow_key,
    flow_version,
    isolation,
    status,
    parked_reason,
    current_node,
    failure_detail,
    failure_code,
    pinned,
    runner_gone_at,
    retries,
    tasks_from_plan,
    sent_back,
    cancelled_by,
    cancel_reason,
    started_at,
    finished_at
});
record!(Attempt {
    id, run_id, fan_out_branch_id, node_key, node_type, visit, number, task_id, question, outcome,
    signature, edge, start_sha, git_sha, no_changes, session_id, cost, tokens, resume_at, runner,
    agent, harness, check_exit, artifact, queued_at, started_at, finished_at, failure_code,
    prose_bytes;
    json: session_spend
});
record!(AttemptText { findings, prior_detail, detail });
record!(FanOutBranch { id, run_id, opened_by, head, state, outcome, detail });

impl ReadDb<'_> {
    /// Each agent that has been started on a card with each node that it was given, oldest first.
    pub fn agents_and_nodes(self, card: CardId) -> Result<Vec<(String, String)>> {
        self.all(sql!(attempts / agents_and_nodes), [card])
    }

    pub fn find_run(self, id: RunId) -> Result<Option<Run>> {
        self.optional(sql!(runs / get), [id])
    }

    pub fn run(self, id: RunId) -> Result<Run> {
        self.one(sql!(runs / get), [id])
    }

    /// A card's runs, newest first.
    pub fn runs(self, card: CardId) -> Result<Vec<Run>> {
        self.all(sql!(runs / of_card), [card])
    }

    pub fn cost_of_card(self, card: CardId) -> Result<Option<f64>> {
        self.value(sql!(runs / cost_of_card), [card])
    }

    pub fn latest_run(self, card: CardId) -> Result<Option<Run>> {
        self.optional(sql!(runs / latest), [card])
    }

    pub fn cards_with_an_active_run(self) -> Result<Vec<CardId>> {
        self.values(sql!(runs / cards_with_an_active_one), [])
    }

    pub fn active_run(self, card: CardId) -> Result<Option<Run>> {
        self.optional(sql!(runs / active), [card])
    }

    pub fn runs_without_a_runner(self) -> Result<Vec<Run>> {
        self.all(sql!(runs / without_a_runner), [])
    }

    pub fn fan_out_branches(self, opened_by: AttemptId) -> Result<Vec<FanOutBranch>> {
        self.all(sql!(runs / fan_out_branches), [opened_by])
    }

    pub fn fan_out_branch(self, id: FanOutBranchId) -> Result<FanOutBranch> {
        self.one(sql!(runs / fan_out_branch), [id])
    }

    pub fn find_attempt(self, id: AttemptId) -> Result<Option<Attempt>> {
        self.optional(sql!(attempts / get), [id])
    }

    pub fn visits(self, run: RunId, node_key: &str) -> Result<u32> {
        self.value(sql!(attempts / visits), (run, node_key))
    }

    pub fn attempt(self, id: AttemptId) -> Result<Attempt> {
        self.one(sql!(attempts / get), [id])
    }

    /// A run's attempts, oldest first.
    pub fn attempts(self, run: RunId) -> Result<Vec<Attempt>> {
        self.all(sql!(attempts / of_run), [run])
    }

    pub fn attempt_text(self, id: AttemptId) -> Result<AttemptText> {
        self.one(sql!(attempts / text), [id])
    }

    /// Whether this node has moved the workspace's branch for this task, in any run.
    pub fn has_committed(
        self,
        workspace: &Workspace,
        node_key: &str,
        task: Option<TaskId>,
    ) -> Result<bool> {
        self.value(
            sql!(attempts / has_committed),
            (workspace.card_id, workspace.id, node_key, task),
        )
    }
}

impl WriteDb<'_> {
    pub fn insert_run(
        self,
        workspace: &Workspace,
        flow: &FlowHead,
        first_node: &str,
        now: Time,
    ) -> Result<Run> {
        self.one(
            sql!(runs / insert),
            (
                workspace.card_id,
                workspace.id,
                &flow.key,
                flow.version,
                flow.isolation,
                flow.pinned,
                first_node,
                now,
            ),
        )
    }

    pub fn save_run(self, run: &Run) -> Result<()> {
        self.save(sql!(runs / save), run)
    }

    /// Saves only where a run stands. Unlike [`Self::save_run`], this rewrites no index.
    pub fn save_current_node(self, run: &Run) -> Result<()> {
        self.execute(sql!(runs / save_node), (run.id, &run.current_node))
    }

    pub fn insert_fan_out_branch(self, fan_out: &Attempt, head: &str) -> Result<()> {
        self.execute(sql!(runs / insert_fan_out_branch), (fan_out.run_id, fan_out.id, head))
    }

    pub fn save_fan_out_branch(self, branch: &FanOutBranch) -> Result<()> {
        self.save(sql!(runs / save_fan_out_branch), branch)
    }

    pub fn insert_attempt(self, attempt: &Attempt) -> Result<AttemptId> {
        self.save(sql!(attempts / insert), attempt)?;
        Ok(AttemptId(self.inserted_id()))
    }

    pub fn save_attempt(self, attempt: &Attempt) -> Result<()> {
        self.save(sql!(attempts / save), attempt)
    }

    pub fn save_edge(self, attempt: &Attempt) -> Result<()> {
        self.execute(sql!(attempts / save_edge), (attempt.id, &attempt.edge))
    }

    pub fn save_attempt_text(self, id: AttemptId, text: &AttemptText) -> Result<()> {
        self.execute(
            sql!(attempts / save_text),
            (id, &text.findings, &text.prior_detail, &text.detail),
        )
    }
}
