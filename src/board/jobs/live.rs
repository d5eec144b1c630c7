//! The runners and the live jobs, with the runner and the harness that each job needs.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::rc::Rc;

use crate::board::tx::RunnerCache;
use crate::board::{ReadTx, Result};
use crate::engine::admit;
use crate::model::flow::{Isolation, NodeType};
use crate::model::ids::CardId;
use crate::model::run::job::{Job, JobState, LiveJob, Work};
use crate::model::runner::Runner;
use crate::model::workspace::Workspace;

impl ReadTx<'_> {
    pub(in crate::board) fn all_runners(&self) -> Result<Rc<[Runner]>> {
        self.cached(|cache| &cache.runners, || Ok(self.db.runners()?))
    }

    pub(in crate::board) fn connected_runners(&self) -> Result<Rc<[Runner]>> {
        let is_connected = |runner: &&Runner| runner.is_connected(&self.board.settings, self.now);
        let read = || Ok(self.all_runners()?.iter().filter(is_connected).cloned().collect());
        self.cached(|cache| &cache.connected, read)
    }

    /// The queued and claimed jobs, in the order of claiming.
    pub(in crate::board) fn live_jobs(&self) -> Result<Rc<[LiveJob]>> {
        let read = || {
            let mut jobs = self.db.live_jobs()?;
            jobs.sort_by_key(|live| live.job.work.rank());
            self.choose_harnesses(&mut jobs)?;
            self.pin_to_runners(&mut jobs)?;
            admit::put_behind_reverts(&mut jobs);
            Ok(jobs)
        };
        self.cached(|cache| &cache.jobs, read)
    }

    /// Whether an agent is running a step of a card now, so that a steer would stop it.
    pub fn has_an_agent_at_work(&self, card: CardId) -> Result<bool> {
        let Some(run) = self.db.active_run(card)? else { return Ok(false) };
        let is_an_agent_at_work = |job: &Job| {
            job.state == JobState::Claimed
                && job.node().is_some_and(|work| work.node_type == NodeType::Agent)
        };
        Ok(self.db.live_jobs_in(run.id)?.iter().any(is_an_agent_at_work))
    }

    /// A job that belongs to no run, as a claim would see it, if one were queued in this workspace now.
    pub(in crate::board) fn prospective_job(
        &self,
        workspace: &Workspace,
        work: Work,
    ) -> Result<LiveJob> {
        let mut jobs = [LiveJob {
            job: Job::queued(workspace, work),
            location: self.db.workspace_location(workspace.id)?,
            stage_id: self.db.card(workspace.card_id)?.stage_id,
            is_urgent: false,
            behind_a_revert: None,
            run_is_pinned: false,
            has_lost_its_runner: false,
            pinned_to: None,
            behind_a_stopping_job: false,
            has_an_alarm: false,
            harness: None,
        }];
        self.choose_harnesses(&mut jobs)?;
        self.pin_to_runners(&mut jobs)?;
        let [job] = jobs;
        Ok(job)
    }

    /// Reads a list once for each look at the board, and each time in a transaction that writes.
    pub(in crate::board) fn cached<T>(
        &self,
        cell_in: fn(&RunnerCache) -> &OnceCell<Rc<[T]>>,
        read: impl FnOnce() -> Result<Vec<T>>,
    ) -> Result<Rc<[T]>> {
        let Some(cache) = &self.runner_cache else { return Ok(read()?.into()) };
        let cell = cell_in(cache);
        if let Some(items) = cell.get() {
            return Ok(Rc::clone(items));
        }
        let items = read()?;
        Ok(Rc::clone(cell.get_or_init(|| items.into())))
    }

    fn choose_harnesses(&self, jobs: &mut [LiveJob]) -> Result<()> {
        let mut agents = Vec::new();
        for live in jobs {
            let named_agent = match &live.job.work {
                Work::Node(work) if work.node_type == NodeType::Agent => work.llm.as_deref(),
                Work::Talk => None,
                _ => continue,
            };
            if agents.is_empty() {
                agents = self.agents()?;
            }
            // A job whose agent the board lacks is ended with that reason when it is claimed.
            if let Ok(agent) = self.choose_agent(&agents, named_agent) {
                live.harness = Some(agent.harness.clone());
            }
        }
        Ok(())
    }

    fn pin_to_runners(&self, jobs: &mut [LiveJob]) -> Result<()> {
        let is_in_its_own_tree = |live: &LiveJob| live.job.work.isolation() == Isolation::Exclusive;
        if !jobs.iter().any(is_in_its_own_tree) {
            return Ok(());
        }
        let connected = self.connected_runners()?;
        let at_work: HashSet<_> = jobs
            .iter()
            .filter(|live| live.job.state == JobState::Claimed && live.job.node().is_some())
            .map(|live| live.job.workspace_id)
            .collect();
        let has_a_choice =
            connected.len() > 1 && jobs.iter().any(|live| live.job.state == JobState::Queued);
        let allowance = if has_a_choice { Some(self.allowance()?) } else { None };
        let needs_another = |live: &LiveJob| {
            let needs = |allowance| admit::needs_another_runner(live, &connected, allowance);
            allowance.as_ref().is_some_and(needs)
        };

        for live in jobs.iter_mut().filter(|live| is_in_its_own_tree(live)) {
            live.pinned_to = match live.job.work {
                Work::Node(_) => {
                    let may_move = live.can_move() && !at_work.contains(&live.job.workspace_id);
                    let should_move = live.has_lost_its_runner || needs_another(live);
                    admit::pin(&live.location, may_move, should_move, &connected)
                }
                // Counts are best compared on the machine that ran the gate.
                Work::Evidence => admit::pin(&live.location, live.can_move(), false, &connected),
                // The runner that made the commit has it already, and has the caches for its set-up.
                Work::Preview | Work::Restack | Work::Revert => {
                    admit::pin(&live.location, live.can_move(), needs_another(live), &connected)
                }
                Work::Talk => {
                    // With no tree to go to, it goes to where the last turn's session is.
                    if live.location.holder.is_none() {
                        live.location.holder = self.db.last_talk_runner(live.job.card_id)?;
                    }
                    admit::pin(&live.location, live.can_move(), false, &connected)
                }
            };
        }
        Ok(())
    }
}
