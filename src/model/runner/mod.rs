//! A runner, as the board knows it.

pub mod build_tools;
pub mod scaffold;
pub mod state;

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::model::board::settings::Settings;
use crate::model::ids::{KeyId, RepoId, RunnerId};
use crate::model::protocol::{
    BaseTrial, Capabilities, Capacity, HarnessState, HeldTree, IdleTree, JobKind, RUNNER_VERSION,
    Resources, RunnerClone, SandboxState, SandboxStatus, TrialStatus,
};
use crate::model::text;
use crate::model::time::Time;

/// A machine that takes jobs, as it last described itself.
#[derive(Clone, Debug)]
pub struct Runner {
    pub id: RunnerId,
    /// What tells it from another runner of the same name. Never shown.
    pub identity: String,
    pub name: String,
    pub host: Option<String>,
    /// `None` for a runner that does not name its clones.
    pub clones: Option<Vec<RunnerClone>>,
    /// The board's repositories that it has.
    pub repos: Vec<RunnerRepo>,
    pub version: u32,
    pub interval_s: u32,
    pub capacity: Capacity,
    /// Until a heartbeat states the total, claims stand in for it.
    pub capacity_is_stated: bool,
    /// `None` for a runner that has never said, which is then offered every harness.
    pub harnesses: Option<Vec<HarnessState>>,
    pub capabilities: Option<Capabilities>,
    pub held: Vec<HeldTree>,
    pub idle_trees: Vec<IdleTree>,
    pub free: Resources,
    /// `None` for a runner that has never said, which is then offered jobs like any other.
    pub sandbox: Option<SandboxState>,
    pub key_id: Option<KeyId>,
    pub first_claim_at: Option<Time>,
    /// The kinds of job that it can do, besides nodes and talk turns.
    pub job_kinds: Vec<JobKind>,
    pub claim_seq: Option<i64>,
    pub last_seen_at: Time,
    /// It said so as it stopped, and has not called since.
    pub has_left: bool,
}

/// What a runner has of one repository.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RunnerRepo {
    pub repo_id: RepoId,
    /// The id of its clone, if it names its clones.
    pub clone: Option<String>,
    /// The branch that it lands on where no person has named one.
    pub base: Option<String>,
    /// That is whichever branch the remote calls its default.
    pub follows_the_default_branch: bool,
    /// That is a local branch, so no other clone can share in the work.
    pub has_no_remote: bool,
    pub base_trial: Option<BaseTrial>,
}

impl RunnerRepo {
    /// Its trial of the base, if that found that the repository's commands cannot run there. The
    /// runner then gets none of that repository's jobs.
    pub fn failed_trial(&self) -> Option<&BaseTrial> {
        self.base_trial.as_ref().filter(|trial| trial.status == TrialStatus::CannotRun)
    }
}

impl Runner {
    /// What it has of a repository, if it has that one.
    pub fn repo(&self, id: RepoId) -> Option<&RunnerRepo> {
        self.repos.iter().find(|served| served.repo_id == id)
    }

    pub fn is_connected(&self, settings: &Settings, now: Time) -> bool {
        let patience_s = settings.stale_after_s.max(self.interval_s.saturating_mul(2));
        !self.has_left && now.since(self.last_seen_at) <= Duration::from_secs(patience_s.into())
    }

    pub fn can_do(&self, kind: JobKind) -> bool {
        matches!(kind, JobKind::Node | JobKind::Talk) || self.job_kinds.contains(&kind)
    }

    pub fn is_outdated(&self) -> bool {
        self.version < RUNNER_VERSION
    }

    /// Whether it wants a sandbox and has none that works. It then gets no job and no talk turn.
    pub fn has_a_broken_sandbox(&self) -> bool {
        self.sandbox.as_ref().is_some_and(|sandbox| sandbox.status == SandboxStatus::Broken)
    }

    /// Says in sentences that its sandbox is broken, and why, if it is.
    pub fn sandbox_problem(&self) -> Option<String> {
        if !self.has_a_broken_sandbox() {
            return None;
        }
        let mut words =
            format!("The sandbox on {} does not work, so no job starts there.", self.name);
        if let Some(problem) = &self.sandbox.as_ref()?.problem {
            words += &format!(" {}", text::one_line(problem));
        }
        Some(words)
    }
}
