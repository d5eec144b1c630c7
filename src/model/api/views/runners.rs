//! The runners and the queue.

use crate::model::card::diagnosis::Verdict;
use crate::model::flow::Isolation;
use crate::model::ids::{CardRef, RunId};
use crate::model::protocol::{
    BaseTrial, Capacity, HarnessState, HeldTree, IdleTree, Resources, SandboxState,
};
use crate::model::run::job::JobState;
use crate::model::run::label::StatusLabel;
use crate::model::runner::state::{RunnerProblem, RunnerState};
use crate::model::time::Time;
use crate::model::time::span;
use crate::model::view_structs::views;

views! {
    /// What one connected runner lacks for a flow.
    #[derive(PartialEq)]
    pub struct RunnerReadiness { pub runner: String, pub lacks: Vec<String> }

    /// A runner, with its state, slots, trees and jobs.
    pub struct RunnerView {
        pub name: String,
        pub host: Option<String>,
        pub version: u32,
        /// That of its first problem, if it has any.
        pub state: RunnerState,
        /// The most serious comes first.
        pub problems: Vec<RunnerProblem>,
        pub outdated: bool,
        pub connected: bool,
        /// It said that it was stopping, as against falling silent.
        pub has_left: bool,
        pub last_seen_at: Time,
        pub capacity: Capacity,
        pub used: Capacity,
        pub harnesses: Vec<HarnessState>,
        pub held: Vec<HeldTree>,
        /// The refs of the cards in `held` whose trees a person has asked it to release.
        pub releasing: Vec<String>,
        pub idle_trees: Vec<IdleTree>,
        /// The board's repositories that it has.
        #[serde(default)]
        pub repos: Vec<RunnerRepoView>,
        pub jobs: Vec<JobView>,
        pub free: Resources,
        /// What it has too little of to take a job.
        pub short_of: Option<String>,
        /// `None` for a runner that has never said.
        pub sandbox: Option<SandboxState>,
        /// What its agents can reach, in sentences.
        pub reach: Option<String>,
    }

    /// What a runner has of one repository.
    pub struct RunnerRepoView {
        pub name: String,
        /// The branch that it lands on where no person has named one.
        pub base: Option<String>,
        /// What it found when it ran the repository's commands on the base, if it has.
        pub base_trial: Option<BaseTrial>,
    }

    /// A job that is queued or claimed.
    pub struct JobView {
        #[serde(rename = "ref")]
        pub card_ref: CardRef,
        /// It is null for a job that is no node's, and so belongs to no run.
        pub run_id: Option<RunId>,
        /// The node's key, or else the kind of job, such as `evidence`.
        pub node: String,
        pub state: JobState,
        pub isolation: Isolation,
        pub harness: Option<String>,
        pub runner: Option<String>,
        pub since: Time,
        /// Why a queued job has not been claimed.
        pub waits_for: Option<Verdict>,
    }
}

impl RunnerView {
    pub fn label(&self, now: Time) -> StatusLabel {
        let mut label = self.state.label();
        if !self.connected {
            label.words += &format!(", last seen {} ago", span(now.since(self.last_seen_at)));
        }
        label
    }

    /// Such as `1 of 2 exclusive, 0 of 3 shared`.
    pub fn slots_in_use(&self) -> String {
        let RunnerView { used, capacity, .. } = self;
        format!(
            "{} of {} exclusive, {} of {} shared",
            used.exclusive, capacity.exclusive, used.shared_clean, capacity.shared_clean
        )
    }

    /// What is to become of a card's worktree, if a person has asked for its release.
    pub fn release_of(&self, card_ref: &str) -> Option<&'static str> {
        if !self.releasing.iter().any(|asked| asked == card_ref) {
            return None;
        }
        Some(if self.connected {
            "being released"
        } else {
            "to be released when the runner is back"
        })
    }
}
