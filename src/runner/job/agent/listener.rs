//! Passes an agent CLI's output to its transcript and the log, as it comes.

use std::time::Duration;

use serde_json::Value;

use crate::model::harness::Harness;
use crate::model::usage::UsageSource;
use crate::runner::harnesses::Transcript;
use crate::runner::job::Parts;
use crate::runner::link::{HeldJob, JobLog};
use crate::runner::supervisor::{Listener, Stream};

pub(super) struct AgentListener<'a> {
    pub parts: &'a Parts,
    pub job: &'a HeldJob,
    pub harness: &'a Harness,
    pub transcript: &'a mut Transcript,
    pub log: &'a mut JobLog,
}

impl Listener for AgentListener<'_> {
    fn on_output(&mut self, stream: Stream, output: &str) {
        let event = match stream {
            Stream::Event => serde_json::from_str::<Value>(output).ok(),
            Stream::Text => None,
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
        Some(self.transcript.silence_max())
    }
}
