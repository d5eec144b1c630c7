//! The verdict on an agent that has declared none.

use std::time::Duration;

use crate::model::harness::{Harness, ServiceRefusal};
use crate::model::protocol::JobKind;
use crate::model::run::Outcome;
use crate::model::text;
use crate::model::time::HumanDuration;
use crate::runner::commands::Confinement;
use crate::runner::harnesses::{LAST_MESSAGE_BYTES, SILENCE_MAX, Transcript, missing_sign_in};
use crate::runner::job::launcher::JobLauncher;
use crate::runner::job::outcome::NodeResult;
use crate::runner::supervisor::CommandEnding;

/// A run of an agent CLI that has ended.
pub struct EndedAgent<'a> {
    pub launcher: &'a JobLauncher<'a>,
    pub harness: &'a Harness,
    pub confinement: &'a Confinement,
    pub ending: CommandEnding,
    pub transcript: &'a Transcript,
}

impl EndedAgent<'_> {
    /// The verdict if the CLI could not work, through no fault of the card.
    pub fn blocked(&self) -> Option<NodeResult> {
        let reason = self.why_it_is_blocked()?;
        Some(NodeResult::new(Outcome::Blocked, reason))
    }

    fn why_it_is_blocked(&self) -> Option<String> {
        let EndedAgent { ending, transcript, .. } = *self;
        if let Some((refusal, message)) = &transcript.refusal {
            return Some(format!("{} It said: {message}", self.advice_on(*refusal)));
        }
        let key = &self.harness.key;
        let has_ended_well = self.harness.stream.is_none() && ending == CommandEnding::Exited(0);
        if transcript.has_begun || has_ended_well {
            return None;
        }
        if ending == CommandEnding::FellSilent && self.harness.stream.is_some() {
            return Some(format!(
                "{key} never got an answer from its model. Check its network, and whether it is at a \
                 usage limit."
            ));
        }
        let last_message = text::tail(transcript.last_message.trim(), LAST_MESSAGE_BYTES);
        let refusal = self.confinement.explain(&self.launcher.agents_folder(), last_message)?;
        Some(format!("{key} could not run. {refusal}\n\n{last_message}"))
    }

    /// The verdict if it could work. `loose` is the work that the agent has not committed.
    pub fn failure(&self, loose: &[String]) -> NodeResult {
        let EndedAgent { ending, transcript, .. } = *self;
        let job = self.launcher.job;
        let mut detail = match ending {
            CommandEnding::Exited(code) if job.kind() == JobKind::Talk => {
                format!("The agent exited with code {code}.")
            }
            CommandEnding::Exited(code) => {
                format!("The agent exited with code {code} without running `relay outcome`.")
            }
            CommandEnding::FellSilent if transcript.has_finished => {
                "The agent finished without running `relay outcome`.".to_owned()
            }
            CommandEnding::FellSilent => {
                format!(
                    "The agent said nothing for {}, and was stopped.",
                    HumanDuration(SILENCE_MAX)
                )
            }
            CommandEnding::TimedOut => format!(
                "The agent was stopped at its time limit of {}.",
                HumanDuration(Duration::from_secs_f64(job.timeout_s))
            ),
        };
        if !loose.is_empty() {
            detail += &format!(" It left work that is not committed: {}.", text::some_of(loose));
        }
        let last_message = text::tail(transcript.last_message.trim(), LAST_MESSAGE_BYTES);
        if last_message.is_empty() {
            return NodeResult::new(Outcome::Failed, detail);
        }
        detail += "\n\nIts last words:\n";
        NodeResult {
            output: Some(last_message.to_owned()),
            ..NodeResult::new(Outcome::Failed, detail)
        }
    }

    fn advice_on(&self, refusal: ServiceRefusal) -> String {
        let parts = self.launcher.parts;
        let key = &self.harness.key;
        let runner = parts.link.info().name;
        match refusal {
            ServiceRefusal::Auth => {
                let mut advice = format!("{key} is not signed in on {runner}. Sign it in there");
                if let Some(command) = &self.harness.sign_in {
                    advice += &format!(" with `{command}`");
                }
                advice += ".";
                if parts.executor.sandbox.is_on()
                    && let Some(note) = missing_sign_in(self.harness)
                {
                    advice += &format!(" {note}");
                }
                advice
            }
            ServiceRefusal::Billing => {
                format!(
                    "The account that {key} uses on {runner} is out of credit. Check its billing."
                )
            }
            ServiceRefusal::Overload => {
                format!("The service behind {key} is overloaded. Give it a few minutes.")
            }
            ServiceRefusal::Usage => {
                format!("{key} is at its usage limit on {runner}. Wait for the reset.")
            }
        }
    }
}
