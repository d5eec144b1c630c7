//! Passes an agent CLI's output to its transcript and the log, as it comes.

use std::cell::OnceCell;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::model::harness::Harness;
use crate::model::harness::usage::UsageSource;
use crate::runner::harnesses::Transcript;
use crate::runner::job::RunnerParts;
use crate::runner::job::node_files::{self, NodeFiles};
use crate::runner::job::outcome::ASKED_FILE;
use crate::runner::link::{HeldJob, JobLog};
use crate::runner::supervisor::{OutputKind, OutputListener};

/// How long an agent may go on once it has handed over, unless its harness says otherwise.
const FINISH_WITHIN_S: u32 = 60;

/// Takes an agent CLI's output, and decides how long it may be silent.
pub(super) struct AgentListener<'a> {
    pub parts: &'a RunnerParts,
    pub job: &'a HeldJob,
    pub harness: &'a Harness,
    pub transcript: &'a mut Transcript,
    pub log: &'a mut JobLog,
    pub files: &'a NodeFiles,
    /// When the agent was first seen to have declared an outcome or asked a question.
    pub handed_over_at: OnceCell<Instant>,
}

impl AgentListener<'_> {
    /// Whether the agent has gone on for too long after it handed over.
    pub fn is_overdue(&self) -> bool {
        let Some(since) = self.handed_over_at.get() else { return false };
        let limit_s = self.harness.finish_within_s.unwrap_or(FINISH_WITHIN_S);
        since.elapsed() >= Duration::from_secs(limit_s.into())
    }

    fn has_handed_over(&self) -> bool {
        let exists = |name| self.files.metadata(name).is_ok_and(|metadata| metadata.is_some());
        exists(node_files::OUTCOME) || exists(ASKED_FILE)
    }
}

impl OutputListener for AgentListener<'_> {
    fn on_output(&mut self, stream: OutputKind, output: &str) {
        let event = match stream {
            OutputKind::Event => serde_json::from_str::<Value>(output).ok(),
            OutputKind::Text => None,
        };
        if let Some(event) = &event {
            self.parts.harnesses.observe_usage(self.harness, UsageSource::Output, event);
        }
        let pieces =
            self.transcript.read_output(self.harness, event.as_ref(), output, &self.log.masker);
        let session = &self.transcript.session_id;
        if session.is_some() && *session != self.job.session_id() {
            self.job.set_session_id(session.clone());
            // If this runner dies, or the card is steered, the board must know what to resume.
            self.parts.link.beat_now();
        }
        for piece in pieces {
            self.log.write(&piece);
        }
    }

    fn silence_max(&self) -> Option<Duration> {
        if self.handed_over_at.get().is_none() && self.has_handed_over() {
            self.handed_over_at.get_or_init(Instant::now);
        }
        Some(if self.is_overdue() { Duration::ZERO } else { self.transcript.silence_max() })
    }
}
