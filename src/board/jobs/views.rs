//! The runners and the queue, as the API shows them.

use crate::board::scheduler::SnapshotScope;
use crate::board::{ReadTx, Result};
use crate::engine::plan::BoardSnapshot;
use crate::engine::{admit, explain};
use crate::model::api::views::{JobView, RunnerRepoView, RunnerView};
use crate::model::flow::NodeType;
use crate::model::harness::Harness;
use crate::model::protocol::SandboxState;
use crate::model::run::job::{JobState, LiveJob, Work};
use crate::model::runner::Runner;
use crate::model::runner::state::RunnerState;

impl ReadTx<'_> {
    /// The queued and claimed jobs, in the order of claiming.
    pub fn queue(&self) -> Result<Vec<JobView>> {
        let snapshot = self.snapshot(SnapshotScope::CardsThatCanStart)?;
        let runners = self.all_runners()?;
        self.job_views(snapshot.jobs.iter(), &snapshot, &runners)
    }

    pub fn runners(&self) -> Result<Vec<RunnerView>> {
        let snapshot = self.snapshot(SnapshotScope::CardsThatCanStart)?;
        let runners = self.all_runners()?;
        let harnesses = self.harnesses_in_use()?;
        let view = |runner: &Runner| {
            let problems = explain::runner_problems(runner, &harnesses, &snapshot);
            let held = || admit::claimed_by(&snapshot.jobs, runner.id);
            Ok(RunnerView {
                name: runner.name.clone(),
                host: runner.host.clone(),
                version: runner.version,
                state: problems.first().map_or(RunnerState::Connected, |first| first.state),
                problems,
                outdated: runner.is_outdated(),
                connected: runner.is_connected(&self.board.settings, self.now),
                has_left: runner.has_left,
                last_seen_at: runner.last_seen_at,
                capacity: runner.capacity,
                used: admit::slots_of(held()),
                harnesses: runner.harnesses.clone().unwrap_or_default(),
                held: runner.held.clone(),
                releasing: self.trees_being_released(runner)?,
                idle_trees: runner.idle_trees.clone(),
                repos: self.runner_repo_views(runner)?,
                free: runner.free,
                short_of: snapshot.allowance.shortage(runner),
                sandbox: runner.sandbox.clone(),
                reach: runner.sandbox.as_ref().map(SandboxState::describe),
                jobs: self.job_views(held(), &snapshot, &runners)?,
            })
        };
        runners.iter().map(view).collect()
    }

    fn runner_repo_views(&self, runner: &Runner) -> Result<Vec<RunnerRepoView>> {
        let mut views = Vec::new();
        for served in &runner.repos {
            views.push(RunnerRepoView {
                name: self.repository(served.repo_id)?.name,
                base: served.base.clone(),
                base_trial: served.base_trial.clone(),
            });
        }
        Ok(views)
    }

    /// The harnesses that the enabled flows' agents run on.
    fn harnesses_in_use(&self) -> Result<Vec<Harness>> {
        let agents = self.agents()?;
        let mut keys = Vec::new();
        for head in self.db.flows()?.iter().filter(|head| head.enabled) {
            let flow = self.db.shared_flow_version(&head.key, head.version)?;
            for node in flow.nodes.iter().filter(|node| node.kind == NodeType::Agent) {
                // An agent that the board lacks is the flow's problem, and no runner's.
                if let Ok(agent) = self.choose_agent(&agents, node.llm.as_deref()) {
                    keys.push(&agent.harness);
                }
            }
        }
        let mut harnesses = self.harnesses()?;
        harnesses.retain(|harness| keys.contains(&&harness.key));
        Ok(harnesses)
    }

    fn trees_being_released(&self, runner: &Runner) -> Result<Vec<String>> {
        let mut refs = Vec::new();
        for tree in &runner.held {
            let card = self.find_card(&tree.card_ref)?;
            if card.is_some_and(|card| card.workspace.wants_its_tree_released) {
                refs.push(tree.card_ref.clone());
            }
        }
        Ok(refs)
    }

    /// Jobs as the API shows them. Talk turns are shown with their cards instead.
    fn job_views<'a>(
        &self,
        jobs: impl Iterator<Item = &'a LiveJob>,
        snapshot: &BoardSnapshot,
        runners: &[Runner],
    ) -> Result<Vec<JobView>> {
        let mut views = Vec::new();
        for live in jobs {
            let job = &live.job;
            let (node, queued_at) = match &job.work {
                Work::Talk => continue,
                Work::Node(work) => {
                    let attempt = self.db.attempt(work.attempt_id)?;
                    (attempt.node_key, attempt.queued_at)
                }
                Work::Evidence | Work::Preview | Work::Restack | Work::Revert | Work::Terminal => {
                    (job.work.kind().to_string(), self.db.card(job.card_id)?.status_since)
                }
            };
            let mut view = JobView {
                card_ref: self.ref_of(job.card_id),
                run_id: job.node().map(|work| work.run_id),
                node,
                state: job.state,
                isolation: job.work.isolation(),
                harness: live.harness.clone(),
                runner: None,
                since: queued_at,
                waits_for: None,
            };
            if job.state == JobState::Queued {
                view.waits_for = Some(explain::queued_job(live, snapshot, runners).verdict());
            } else {
                let runner = runners.iter().find(|runner| Some(runner.id) == job.runner_id);
                view.runner = runner.map(|runner| runner.name.clone());
                view.since = job.claimed_at.unwrap_or(queued_at);
            }
            views.push(view);
        }
        Ok(views)
    }
}
