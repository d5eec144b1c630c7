//! Picks a job's agent and runner. The claim acts on this choice, and `why` words it.

use super::admit::{self, ClaimObstacle};
use super::allowance::BoardLimits;
use crate::model::flow::Isolation;
use crate::model::harness::{Agent, ServiceRefusal};
use crate::model::ids::RunnerId;
use crate::model::run::agent_choice::{AgentChoice, UnavailableAgent};
use crate::model::run::job::{LiveJob, Work};
use crate::model::runner::Runner;

/// The agents that could run a job.
pub struct AgentOptions<'a> {
    /// The one that its node, its card or the board names.
    pub own: &'a Agent,
    /// Those that may take over, in order.
    pub fallbacks: Vec<&'a Agent>,
    /// Those that a person could give it to.
    pub others: Vec<&'a Agent>,
}

/// The runners that a job is placed among.
pub struct RunnerOptions<'a> {
    pub connected: &'a [Runner],
    pub allowance: &'a BoardLimits,
    /// Another step of the job's workspace is under way, which keeps it where it is.
    pub tree_is_in_use: bool,
}

/// How soon some runner could start a job, slots aside.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Readiness {
    Now,
    AfterAReset,
    Unknown,
}

/// Returns the job with its agent, its harness, and the runner that it is pinned to.
///
/// Its own agent comes first, on any runner that the card can reach, and then each fallback.
/// `agents` is `None` for a job that has no agent to choose.
pub fn place(job: &LiveJob, agents: Option<&AgentOptions>, runners: &RunnerOptions) -> LiveJob {
    let Some(agents) = agents else {
        return LiveJob { pinned_to: runners.pin(job), ..job.clone() };
    };
    let (mut own, mut soonest) = runners.with_agent(job, agents.own);
    if soonest == Readiness::Now {
        return own;
    }
    let unavailable =
        UnavailableAgent { name: agents.own.name.clone(), cause: runners.refusal_of(&own) };
    if agents.fallbacks.is_empty() {
        own.agent.idle = runners.idle_agent(job, &agents.others);
    }
    own.agent.others = agents.others.iter().map(|other| other.name.clone()).collect();
    let mut best = own;
    for fallback in &agents.fallbacks {
        let (mut placed, readiness) = runners.with_agent(job, fallback);
        if readiness < soonest {
            placed.agent.replaces = Some(unavailable.clone());
            best = placed;
            soonest = readiness;
        }
    }
    best
}

impl RunnerOptions<'_> {
    /// The job as it would be with this agent.
    fn with_agent(&self, job: &LiveJob, agent: &Agent) -> (LiveJob, Readiness) {
        let mut placed = LiveJob { harness: Some(agent.harness.clone()), ..job.clone() };
        placed.pinned_to = self.pin(&placed);
        let on_each_runner = self.obstacles(&placed).map(|(_, obstacle)| match obstacle {
            None => Readiness::Now,
            Some(ClaimObstacle::RateLimited(_)) => Readiness::AfterAReset,
            Some(_) => Readiness::Unknown,
        });
        let readiness = on_each_runner.min().unwrap_or(Readiness::Unknown);
        placed.agent = AgentChoice::named(Some(agent.name.clone()));
        placed.agent.will_start = readiness != Readiness::Unknown;
        (placed, readiness)
    }

    /// Each runner that is not draining, with what keeps the job from it.
    fn obstacles(&self, job: &LiveJob) -> impl Iterator<Item = (&Runner, Option<ClaimObstacle>)> {
        let class = job.job.work.isolation();
        let working = self.connected.iter().filter(move |runner| runner.capacity.of(class) > 0);
        working.map(move |runner| (runner, admit::mismatch(job, runner, self.allowance)))
    }

    /// Why the service behind a job's agent will not work, if that is what holds the job.
    fn refusal_of(&self, job: &LiveJob) -> Option<ServiceRefusal> {
        self.obstacles(job).find_map(|(runner, obstacle)| match obstacle? {
            ClaimObstacle::RateLimited(_) => Some(ServiceRefusal::Usage),
            ClaimObstacle::SignedOut => Some(ServiceRefusal::Auth),
            ClaimObstacle::Refused(_) => Some(job.refusal_on(runner.id, self.allowance.now)?.cause),
            _ => None,
        })
    }

    /// The first of these agents that a runner says it has, and could start on the job now.
    fn idle_agent(&self, job: &LiveJob, agents: &[&Agent]) -> Option<String> {
        let is_idle = |agent: &&&Agent| {
            let (placed, _) = self.with_agent(job, agent);
            self.obstacles(&placed)
                .any(|(runner, obstacle)| obstacle.is_none() && runner.harnesses.is_some())
        };
        agents.iter().find(is_idle).map(|agent| agent.name.clone())
    }

    /// The only runner that may take a job, if there is just one.
    fn pin(&self, job: &LiveJob) -> Option<RunnerId> {
        if job.job.work.isolation() != Isolation::Exclusive {
            return None;
        }
        let needs_another = || admit::needs_another_runner(job, self.connected, self.allowance);
        let (may_move, should_move) = match job.job.work {
            Work::Node(_) => {
                (job.can_move() && !self.tree_is_in_use, job.has_lost_its_runner || needs_another())
            }
            // Counts are best compared on the machine that ran the gate, and talk is about its tree.
            Work::Evidence | Work::Talk => (job.can_move(), false),
            // The runner that made the commit has it already, and has the caches for its set-up.
            Work::Preview | Work::Restack | Work::Revert => (job.can_move(), needs_another()),
            // It is for the runner on the person's machine, which the board has made the holder.
            Work::Terminal => (false, false),
        };
        admit::pin(&job.location, may_move, should_move, self.connected)
    }
}
