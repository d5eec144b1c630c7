//! The runners and the live jobs, with the runner and the agent that each job needs.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::rc::Rc;

use crate::board::tx::RunnerCache;
use crate::board::{ReadTx, Result};
use crate::engine::admit;
use crate::engine::choose::{self, AgentOptions, RunnerOptions};
use crate::model::board::stage::same_name;
use crate::model::flow::{Isolation, NodeType};
use crate::model::harness::Agent;
use crate::model::ids::CardId;
use crate::model::run::agent_choice::AgentChoice;
use crate::model::run::job::{Job, JobState, LiveJob, Work};
use crate::model::runner::Runner;
use crate::model::workspace::Workspace;

impl ReadTx<'_> {
    pub(in crate::board) fn all_runners(&self) -> Result<Rc<[Runner]>> {
        self.cached(|cache| &cache.runners, || Ok(self.db.runners()?))
    }

    pub(in crate::board) fn connected_runners(&self) -> Result<Rc<[Runner]>> {
        let read = || {
            let mut runners = self.db.runners()?;
            runners.retain(|runner| runner.is_connected(&self.board.settings, self.now));
            Ok(runners)
        };
        self.cached(|cache| &cache.connected, read)
    }

    /// The queued and claimed jobs, in the order of claiming.
    pub(in crate::board) fn live_jobs(&self) -> Result<Rc<[LiveJob]>> {
        let read = || {
            let mut jobs = self.db.live_jobs()?;
            jobs.sort_by_key(|live| live.job.work.rank());
            self.place(&mut jobs)?;
            admit::put_behind_reverts(&mut jobs);
            Ok(jobs)
        };
        self.cached(|cache| &cache.jobs, read)
    }

    /// The live jobs of the card that is first in line, unless those of other cards could bear on them.
    pub(super) fn jobs_of_the_first_card(&self) -> Result<Vec<LiveJob>> {
        if !self.board.settings.harness_caps.is_empty() {
            return Ok(Vec::new());
        }
        let Some(card) = self.db.first_card_in_a_plain_line()? else { return Ok(Vec::new()) };
        let mut jobs = self.db.live_jobs_of(card)?;
        self.place(&mut jobs)?;
        Ok(jobs)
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

    /// A job as a claim would see it, if one were queued in this workspace now.
    pub(in crate::board) fn prospective_job(
        &self,
        workspace: &Workspace,
        work: Work,
    ) -> Result<LiveJob> {
        let card = self.db.card(workspace.card_id)?;
        let run_is_pinned = match &work {
            Work::Node(node) => self.db.run(node.run_id)?.pinned,
            _ => false,
        };
        let mut jobs = [LiveJob {
            job: Job::queued(workspace, work),
            location: self.db.workspace_location(workspace.id)?,
            stage_id: card.stage_id,
            is_urgent: false,
            behind_a_revert: None,
            run_is_pinned,
            has_lost_its_runner: false,
            pinned_to: None,
            behind_a_stopping_job: false,
            has_an_alarm: false,
            harness: None,
            agent: AgentChoice::named(card.agent),
        }];
        self.place(&mut jobs)?;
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

    /// Gives each job its agent, and the runner that it is pinned to.
    fn place(&self, jobs: &mut [LiveJob]) -> Result<()> {
        let can_go_anywhere = |live: &LiveJob| {
            live.job.node().is_some_and(|work| {
                work.isolation == Isolation::SharedClean && work.node_type != NodeType::Agent
            })
        };
        if jobs.iter().all(can_go_anywhere) {
            return Ok(());
        }
        let connected = self.connected_runners()?;
        let allowance = self.allowance()?;
        let agents = self.agents()?;
        let at_work: HashSet<_> = jobs
            .iter()
            .filter(|live| live.job.state == JobState::Claimed && live.job.node().is_some())
            .map(|live| live.job.workspace_id)
            .collect();
        for live in jobs {
            // With no tree to go to, talk goes to where the last turn's session is.
            if matches!(live.job.work, Work::Talk) && live.location.holder.is_none() {
                live.location.holder = self.db.last_talk_runner(live.job.card_id)?;
            }
            if matches!(live.job.work, Work::Terminal) {
                live.location.holder = Some(self.db.terminal(&live.job.id)?.runner_id);
            }
            let tree_is_in_use = at_work.contains(&live.job.workspace_id);
            let runners =
                RunnerOptions { connected: &connected, allowance: &allowance, tree_is_in_use };
            let options = self.agent_options(live, &agents)?;
            *live = choose::place(live, options.as_ref(), &runners);
        }
        Ok(())
    }

    /// The agents that a job may be given, unless it needs none or has been started on one.
    fn agent_options<'a>(
        &self,
        live: &LiveJob,
        agents: &'a [Agent],
    ) -> Result<Option<AgentOptions<'a>>> {
        let has_started = live.harness.is_some();
        let nodes_agent = match &live.job.work {
            Work::Node(work) if work.node_type == NodeType::Agent && !has_started => {
                work.llm.as_deref()
            }
            Work::Talk => None,
            _ => return Ok(None),
        };
        // A job whose agent the board lacks is ended with that reason when it is claimed.
        let Ok(own) = self.choose_agent(agents, nodes_agent.or(live.agent.name.as_deref())) else {
            return Ok(None);
        };
        let mut options = AgentOptions { own, fallbacks: Vec::new(), others: Vec::new() };
        // A flow names an agent for a reason, such as a review by another vendor's model. A try is
        // there to show what its own agent makes of the card.
        if nodes_agent.is_some() || live.job.card_id.is_a_try() {
            return Ok(Some(options));
        }
        for name in self.board.settings.fallbacks() {
            options.fallbacks.extend(agents.iter().find(|agent| same_name(&agent.name, name)));
        }
        options.others.extend(agents.iter().filter(|agent| agent.name != own.name));
        if matches!(live.job.work, Work::Talk) {
            let mut harnesses = self.harnesses()?;
            harnesses.retain(|harness| harness.can_talk());
            options.fallbacks.retain(|agent| harnesses.iter().any(|one| one.key == agent.harness));
        }
        Ok(Some(options))
    }
}
