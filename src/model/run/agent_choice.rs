//! Which agent a job is to run on, and the refusals that bear on that.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::model::harness::ServiceRefusal;
use crate::model::ids::RunnerId;
use crate::model::time::Time;

/// How long a job stays away from a CLI whose service has not said when to come back.
const WAIT_WITHOUT_A_RESET: Duration = Duration::from_secs(10 * 60);

/// The agent that a queued job would get if it were claimed now.
#[derive(Clone, Debug, Default)]
pub struct AgentChoice {
    /// `None` stands for the board's default.
    pub name: Option<String>,
    /// The job's own agent, if this one is a fallback.
    pub replaces: Option<UnavailableAgent>,
    /// An agent that could run the job now, while its own cannot and the board has no fallbacks.
    pub idle: Option<String>,
    /// The agents that a person could give it to, while its own cannot run it.
    pub others: Vec<String>,
    /// Some runner can start it now, or after a reset whose time is known.
    pub will_start: bool,
}

/// An agent that no runner can start for a job.
#[derive(Clone, Debug)]
pub struct UnavailableAgent {
    pub name: String,
    /// `None` if the trouble is the runners', such as a CLI that none has.
    pub cause: Option<ServiceRefusal>,
}

/// A refusal by a model's service, which ended an earlier attempt at a job's step.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PastRefusal {
    pub harness: String,
    pub runner_id: RunnerId,
    pub cause: ServiceRefusal,
    pub at: Time,
    pub resets_at: Option<Time>,
}

impl AgentChoice {
    /// The choice that a card makes by itself, before any runner is looked at.
    pub fn named(name: Option<String>) -> AgentChoice {
        AgentChoice { name, ..AgentChoice::default() }
    }
}

impl UnavailableAgent {
    /// Such as "Claude is signed out".
    pub fn describe(&self) -> String {
        let name = &self.name;
        match self.cause {
            Some(ServiceRefusal::Usage) => format!("{name} is at its usage limit"),
            Some(ServiceRefusal::Auth) => format!("{name} is signed out"),
            Some(ServiceRefusal::Billing) => format!("{name} is out of credit"),
            Some(ServiceRefusal::Overload) => format!("{name} is overloaded"),
            None => format!("no runner can start {name}"),
        }
    }
}

impl PastRefusal {
    /// When the CLI is worth trying again.
    pub fn ends_at(&self) -> Time {
        self.resets_at.unwrap_or(self.at + WAIT_WITHOUT_A_RESET)
    }

    /// Whether a CLI would still be refused on a runner. Each runner has its own account, but an
    /// overload is the service's, and so the same for all.
    pub fn applies_to(&self, harness: &str, runner: RunnerId, now: Time) -> bool {
        let is_there = self.runner_id == runner || self.cause == ServiceRefusal::Overload;
        self.harness == harness && is_there && self.ends_at() > now
    }
}
