//! Whether a runner can work, and what keeps it from working. Pages and the command line share it.

use crate::model::remedy::Message;
use crate::model::run::label::{StatusLabel, Tone};
use crate::model::view_structs::views;
use crate::model::vocabulary::vocabulary;

vocabulary! {
    /// Whether a runner can work, or the chief reason that it cannot.
    RunnerState {
        /// Nothing that it has reported keeps it from working.
        Connected = "connected",
        /// It said that it was stopping.
        Stopped = "stopped",
        Silent = "silent",
        Outdated = "outdated",
        SandboxBroken = "sandbox_broken",
        /// None of its clones is of one of the board's repositories.
        UnknownRepository = "unknown_repository",
        CannotRunTheTests = "cannot_run_the_tests",
        /// It has too little free disk or memory.
        Short = "short",
        NoSlots = "no_slots",
        /// It can use none of the agent CLIs that the enabled flows need.
        NoAgentCli = "no_agent_cli",
        /// It can use only some of them.
        LacksAnAgentCli = "lacks_an_agent_cli",
        AtAUsageLimit = "at_a_usage_limit",
        BaseIsRed = "base_is_red",
    }
}

views! {
    /// Something that keeps a runner from some or all of its work.
    pub struct RunnerProblem {
        pub state: RunnerState,
        pub detail: Message,
        pub fix: Option<Message>,
    }

    /// Who has been asked to give up a card's worktree.
    pub struct TreeRelease {
        /// `None` if no runner has had the card.
        pub runner: Option<String>,
        pub connected: bool,
    }
}

impl RunnerState {
    pub fn label(self) -> StatusLabel {
        let (tone, words) = match self {
            Self::Connected => (Tone::Good, "connected"),
            Self::Stopped => (Tone::Plain, "stopped"),
            Self::Silent => (Tone::Bad, "silent"),
            Self::Outdated => (Tone::Bad, "outdated"),
            Self::SandboxBroken => (Tone::Bad, "sandbox broken"),
            Self::UnknownRepository => (Tone::Bad, "has none of the repositories"),
            Self::CannotRunTheTests => (Tone::Bad, "cannot run the tests"),
            Self::Short => (Tone::Bad, "short of disk or memory"),
            Self::NoSlots => (Tone::Waiting, "takes no job"),
            Self::NoAgentCli => (Tone::Bad, "cannot start an agent"),
            Self::LacksAnAgentCli => (Tone::Waiting, "cannot start some agents"),
            Self::AtAUsageLimit => (Tone::Waiting, "at a usage limit"),
            Self::BaseIsRed => (Tone::Waiting, "the base is red"),
        };
        StatusLabel::new(tone, words)
    }
}

impl TreeRelease {
    pub fn describe(&self) -> String {
        match &self.runner {
            None => "No runner has a worktree for this card.".to_owned(),
            Some(name) if self.connected => format!(
                "Asked {name} to release the worktree. It does so at its next heartbeat, and saves \
                 any loose files."
            ),
            Some(name) => format!(
                "Asked {name} to release the worktree. It is not connected, so the tree stays until \
                 it is back."
            ),
        }
    }
}
