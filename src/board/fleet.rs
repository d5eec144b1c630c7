//! The runners and their live jobs, which one look at the board may ask for hundreds of times.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::rc::Rc;

use super::tx::RunnerCache;
use super::{ReadTx, Result};
use crate::engine::admit;
use crate::model::flow::{Isolation, NodeType};
use crate::model::run::job::{JobState, LiveJob};
use crate::model::runner::Runner;

impl ReadTx<'_> {
    pub(super) fn all_runners(&self) -> Result<Rc<[Runner]>> {
        self.remembered(|fleet| &fleet.runners, || Ok(self.db.runners()?))
    }

    pub(super) fn connected_runners(&self) -> Result<Rc<[Runner]>> {
        let is_connected = |runner: &&Runner| runner.is_connected(&self.board.settings, self.now);
        self.remembered(
            |fleet| &fleet.connected,
            || Ok(self.all_runners()?.iter().filter(is_connected).cloned().collect()),
        )
    }

    pub(super) fn live_jobs(&self) -> Result<Rc<[LiveJob]>> {
        self.remembered(|fleet| &fleet.jobs, || self.read_live_jobs())
    }

    fn remembered<T>(
        &self,
        part: fn(&RunnerCache) -> &OnceCell<Rc<[T]>>,
        read: impl FnOnce() -> Result<Vec<T>>,
    ) -> Result<Rc<[T]>> {
        let unkept = OnceCell::new();
        let cell = self.runner_cache.as_deref().map_or(&unkept, part);
        let items = cell.get().cloned().map_or_else(|| read().map(Rc::from), Ok)?;
        Ok(Rc::clone(cell.get_or_init(|| items)))
    }

    fn read_live_jobs(&self) -> Result<Vec<LiveJob>> {
        let mut jobs = self.db.live_jobs()?;
        if jobs.iter().any(|live| live.job.node_type == NodeType::Agent) {
            let agents = self.agents()?;
            for live in jobs.iter_mut().filter(|live| live.job.node_type == NodeType::Agent) {
                live.harness = self
                    .choose_agent(&agents, live.job.llm.as_deref())
                    .ok()
                    .map(|a| a.harness.clone());
            }
        }
        if jobs.iter().any(|live| live.job.isolation == Isolation::Exclusive) {
            let connected = self.connected_runners()?;
            let at_work: HashSet<_> = jobs
                .iter()
                .filter(|live| live.job.state == JobState::Claimed)
                .map(|live| live.job.card_id)
                .collect();
            let has_a_choice =
                connected.len() > 1 && jobs.iter().any(|live| live.job.state == JobState::Queued);
            let allowance = if has_a_choice { Some(self.allowance()?) } else { None };
            for live in jobs.iter_mut().filter(|live| live.job.isolation == Isolation::Exclusive) {
                let may_move = live.is_portable && !at_work.contains(&live.job.card_id);
                let needs_another =
                    |allowance| admit::needs_another_runner(live, &connected, allowance);
                let should_move =
                    live.has_lost_its_runner || allowance.as_ref().is_some_and(needs_another);
                live.pinned_to = admit::pin(live.holder, may_move, should_move, &connected);
            }
        }
        Ok(jobs)
    }
}
