//! Jobs of every kind.

use std::time::Duration;

use crate::model::ids::{AttemptId, CardId, CommitId, JobId, RunId, RunnerId};
use crate::model::protocol::JobKind;
use crate::model::run::agent_choice::{AgentChoice, PastRefusal};
use crate::model::run::job::{Job, LiveJob, NodeWork, Work};
use crate::model::time::Time;
use crate::model::workspace::{Workspace, WorkspaceLocation};
use crate::store::columns::JsonColumn;
use crate::store::db::sql;
use crate::store::rows::{FromRow, Parameters, RowFields, ToParameters};
use crate::store::{ReadDb, Result, WriteDb};

impl ReadDb<'_> {
    pub fn job(self, id: &JobId) -> Result<Option<Job>> {
        self.optional(sql!(jobs / get), [id])
    }

    pub fn job_of(self, attempt: AttemptId) -> Result<Job> {
        self.one(sql!(jobs / of_attempt), [attempt])
    }

    pub fn job_with_token(self, hash: &str) -> Result<Option<Job>> {
        self.optional(sql!(jobs / with_token), [hash])
    }

    pub fn live_jobs_in(self, run: RunId) -> Result<Vec<Job>> {
        self.all(sql!(jobs / live_in_run), [run])
    }

    pub fn live_jobs_outside_runs(self) -> Result<Vec<Job>> {
        self.all(sql!(jobs / live_outside_runs), [])
    }

    /// The queued and claimed jobs. Their pins and harnesses are left for the board to work out.
    pub fn live_jobs(self) -> Result<Vec<LiveJob>> {
        self.all(sql!(jobs / live), [None::<CardId>])
    }

    pub fn live_jobs_of(self, card: CardId) -> Result<Vec<LiveJob>> {
        self.all(sql!(jobs / live), [card])
    }

    /// The card whose job is first in line, if only nodes are queued and no revert is urgent.
    pub fn first_card_in_a_plain_line(self) -> Result<Option<CardId>> {
        self.optional_value(sql!(jobs / first_card_in_a_plain_line), [])
    }

    pub fn has_a_queued_job(self) -> Result<bool> {
        self.value(sql!(jobs / is_any_queued), [])
    }

    /// The jobs whose processes may be alive: claimed, or revoked and not known to have stopped.
    pub fn leased_jobs(self) -> Result<Vec<Job>> {
        self.all(sql!(jobs / leased), [])
    }

    pub fn jobs_leased_to(self, runner: Option<RunnerId>) -> Result<Vec<Job>> {
        self.all(sql!(jobs / leased_to), [runner])
    }

    /// When the reaper next has work: a job's or a trigger's time comes, or a run has waited for its
    /// runner for as long as it may.
    pub fn next_deadline(self, wait_for_a_runner: Duration) -> Result<Option<Time>> {
        self.value(sql!(jobs / next_deadline), [wait_for_a_runner.as_millis() as i64])
    }

    /// The refusals after which a job's run parked. There are none if it did not.
    pub fn final_refusals(self, id: &JobId) -> Result<Vec<PastRefusal>> {
        let JsonColumn(refusals) = self.value(sql!(jobs / final_refusals), [id])?;
        Ok(refusals)
    }

    /// Who last claimed a job in the workspace's tree, and the commit that it reported, if it did.
    /// `by` narrows that to one runner.
    pub fn last_claim(
        self,
        workspace: &Workspace,
        by: Option<RunnerId>,
    ) -> Result<Option<(RunnerId, Option<CommitId>)>> {
        self.optional(sql!(jobs / last_in_the_tree), (workspace.card_id, workspace.id, by))
    }
}

impl WriteDb<'_> {
    pub fn insert_job(self, job: &Job) -> Result<()> {
        self.save(sql!(jobs / insert), job)
    }

    pub fn save_final_refusals(self, id: &JobId, refusals: &[PastRefusal]) -> Result<()> {
        self.execute(sql!(jobs / save_final_refusals), (id, JsonColumn(refusals)))
    }

    /// Saves its state and its lease. Its work never changes.
    pub fn save_job(self, job: &Job) -> Result<()> {
        self.save(sql!(jobs / save), job)
    }
}

impl FromRow for Job {
    fn from_row(row: &mut RowFields) -> rusqlite::Result<Self> {
        Ok(Job {
            id: row.get("id")?,
            card_id: row.get("card_id")?,
            workspace_id: row.get("workspace_id")?,
            work: Work::from_row(row)?,
            state: row.get("state")?,
            not_before: row.get("not_before")?,
            claim_by: row.get("claim_by")?,
            claims: row.get("claims")?,
            outages: row.get("outages")?,
            runner_id: row.get("runner_id")?,
            claim_seq: row.get("claim_seq")?,
            claimed_at: row.get("claimed_at")?,
            lease_hash: row.get("lease_hash")?,
            lease_until: row.get("lease_until")?,
            token_hash: row.get("token_hash")?,
        })
    }
}

impl FromRow for Work {
    fn from_row(row: &mut RowFields) -> rusqlite::Result<Self> {
        // Every row must be asked for the same fields, whatever its kind.
        let kind = row.get("kind")?;
        let attempt_id = row.get("attempt_id");
        let run_id = row.get("run_id");
        let fan_out_branch_id = row.get("fan_out_branch_id");
        let isolation = row.get("isolation");
        let node_type = row.get("node_type");
        let llm = row.get("llm");
        let JsonColumn(refusals) = row.get("refusals")?;
        Ok(match kind {
            JobKind::Node => Work::Node(NodeWork {
                attempt_id: attempt_id?,
                run_id: run_id?,
                fan_out_branch_id: fan_out_branch_id?,
                isolation: isolation?,
                node_type: node_type?,
                llm: llm?,
                refusals,
            }),
            JobKind::Talk => Work::Talk,
            JobKind::Evidence => Work::Evidence,
            JobKind::Preview => Work::Preview,
            JobKind::Restack => Work::Restack,
            JobKind::Revert => Work::Revert,
            JobKind::Terminal => Work::Terminal,
        })
    }
}

impl FromRow for LiveJob {
    fn from_row(row: &mut RowFields) -> rusqlite::Result<Self> {
        Ok(LiveJob {
            job: Job::from_row(row)?,
            location: WorkspaceLocation::from_row(row)?,
            run_is_pinned: row.get("run_is_pinned")?,
            has_lost_its_runner: row.get("has_lost_its_runner")?,
            stage_id: row.get("stage_id")?,
            is_urgent: row.get("is_urgent")?,
            behind_a_revert: None,
            pinned_to: None,
            behind_a_stopping_job: row.get("behind_a_stopping_job")?,
            has_an_alarm: row.get("has_an_alarm")?,
            harness: row.get("started_harness")?,
            agent: AgentChoice::named(row.get("card_agent")?),
        })
    }
}

impl ToParameters for Job {
    fn bind(&self, parameters: &mut Parameters) -> rusqlite::Result<()> {
        parameters.offer(":id", &self.id)?;
        parameters.offer(":kind", self.work.kind())?;
        parameters.offer(":card_id", self.card_id)?;
        parameters.offer(":workspace_id", self.workspace_id)?;
        parameters.offer(":state", self.state)?;
        parameters.offer(":not_before", self.not_before)?;
        parameters.offer(":claim_by", self.claim_by)?;
        parameters.offer(":claims", self.claims)?;
        parameters.offer(":outages", self.outages)?;
        parameters.offer(":runner_id", self.runner_id)?;
        parameters.offer(":claim_seq", self.claim_seq)?;
        parameters.offer(":claimed_at", self.claimed_at)?;
        parameters.offer(":lease_hash", &self.lease_hash)?;
        parameters.offer(":lease_until", self.lease_until)?;
        parameters.offer(":token_hash", &self.token_hash)?;

        let node = self.node();
        parameters.offer(":attempt_id", node.map(|node| node.attempt_id))?;
        parameters.offer(":run_id", node.map(|node| node.run_id))?;
        parameters.offer(":fan_out_branch_id", node.and_then(|node| node.fan_out_branch_id))?;
        parameters.offer(":isolation", node.map(|node| node.isolation))?;
        parameters.offer(":node_type", node.map(|node| node.node_type))?;
        let refusals = node.map(|node| node.refusals.as_slice()).unwrap_or_default();
        parameters.offer(":refusals", JsonColumn(refusals))?;
        parameters.offer(":llm", node.and_then(|node| node.llm.as_ref()))
    }
}
