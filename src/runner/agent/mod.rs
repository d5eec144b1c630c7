//! Runs an agent node through whatever CLI its harness describes, and judges how it went.

mod prompt;
mod transcript;

use std::ffi::OsString;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use self::transcript::{LAST_WORDS_BYTES, Transcript};
use super::attempt::Attempt;
use super::capabilities;
use super::environment::Secrets;
use super::inventory::find_program;
use super::outcome::Verdict;
use super::process::{Ending, Launch};
use crate::model::command_template::{CommandTemplate, Slot};
use crate::model::flow::NodeType;
use crate::model::harness::{Harness, ServiceRefusal};
use crate::model::protocol::{Assignment, JobKind};
use crate::model::run::Outcome;
use crate::model::spend::Spend;
use crate::model::text;
use crate::model::time::Wait;

impl Attempt<'_> {
    pub(super) fn run_agent(&mut self) -> Result<(Verdict, Ending)> {
        let (job, harness) = (self.job, harness_of(self.job)?);
        self.check_the_subagent(harness)?;
        let prompt = prompt::compose(job, |name| self.placeholder(name));
        let (ending, transcript) = self.begin_or_resume(
            harness,
            &harness.command,
            harness.resume_command.as_ref(),
            &prompt,
        )?;
        let paused_until = self.runner.settle_usage(harness, transcript.retry_after);
        if let Some(verdict) = Verdict::declared(&self.files.outcome(), NodeType::Agent) {
            return Ok((verdict, ending));
        }
        if matches!(transcript.refusal, Some((ServiceRefusal::Usage, _))) {
            self.report.resume_at = paused_until.map(|reset| serde_json::json!(reset));
        }
        Ok((self.judge(harness, ending, &transcript)?, ending))
    }

    /// The detail is the agent's reply.
    pub(super) fn talk(&mut self) -> Result<Verdict> {
        let (job, harness) = (self.job, harness_of(self.job)?);
        let read_only = harness.talk_command.as_ref();
        let (begin, resume) =
            (read_only.unwrap_or(&harness.command), read_only.or(harness.resume_command.as_ref()));
        let (ending, transcript) =
            self.begin_or_resume(harness, begin, resume, &prompt::for_talk(&job.run, &job.vars))?;
        self.runner.settle_usage(harness, transcript.retry_after);
        if transcript.refusal.is_none()
            && (ending == Ending::Exited(0) || (transcript.has_begun && transcript.has_finished))
        {
            return Ok(Verdict::new(Outcome::Succeeded, transcript.last_words.trim()));
        }
        self.judge(harness, ending, &transcript)
    }

    /// One CLI exits without a word on an unknown name, and another runs its default agent.
    fn check_the_subagent(&self, harness: &Harness) -> Result<()> {
        let Some((name, finds)) = self.job.agent.as_ref().zip(harness.finds.as_ref()) else {
            return Ok(());
        };

        ensure!(
            capabilities::find([finds], &self.tree.path).has_agent(name),
            "{} has no sub-agent {name:?} here. Define it in {}, and commit it if that is in the repository.",
            harness.key,
            finds.agents.join(" or ")
        );
        Ok(())
    }

    fn begin_or_resume(
        &mut self,
        harness: &Harness,
        begin: &CommandTemplate,
        resume: Option<&CommandTemplate>,
        prompt: &str,
    ) -> Result<(Ending, Transcript)> {
        std::fs::write(self.files.prompt(), prompt)?;
        std::fs::remove_file(self.files.outcome()).ok();
        if let Some((command, session)) = resume.zip(self.job.resume_session.as_deref()) {
            let (ending, transcript) = self.converse(harness, command, prompt, Some(session))?;
            let was_not_found = matches!(ending, Ending::Exited(1..))
                && !transcript.has_begun
                && transcript.refusal.is_none();
            if !was_not_found || self.files.outcome().exists() {
                return Ok((ending, transcript));
            }
            self.log.line("[That session could not be resumed, so a new one begins.]");
        }
        self.converse(harness, begin, prompt, None)
    }

    fn converse(
        &mut self,
        harness: &Harness,
        command: &CommandTemplate,
        prompt: &str,
        session: Option<&str>,
    ) -> Result<(Ending, Transcript)> {
        let job = self.job;
        let text = |path: &std::path::Path| Some(path.to_string_lossy().into_owned());
        let argv = command.expand(|slot| match slot {
            Slot::Prompt => Some(prompt.replace('\0', "")),
            Slot::Model => job.model.clone(),
            Slot::Effort => job.effort.clone(),
            Slot::Subagent => job.agent.clone(),
            Slot::Session => session.map(str::to_owned),
            Slot::Ref => Some(job.card_ref.clone()),
            Slot::Worktree => text(&self.tree.path),
            Slot::GitDir => text(&self.tree.git_dir),
            Slot::GitCommonDir => text(&self.runner.repo.common_dir),
        });
        let mut argv: Vec<OsString> =
            argv.map_err(anyhow::Error::msg)?.into_iter().map(Into::into).collect();
        // The job's own PATH leaves out the checkout, where the CLI may be installed.
        let program = command.program();
        let path = find_program(program).or_else(|| {
            find_program(&self.tree.path.join(program).to_string_lossy())
                .filter(|_| program.contains('/'))
        });
        argv[0] = path
            .with_context(|| {
                format!("Could not start {program:?}: it is missing, or not executable.")
            })?
            .into();
        let mut variables = self.variables(Secrets::Only(&harness.credentials))?;
        variables.retain(|name, _| !harness.unset.iter().any(|unset| name == unset.as_str()));
        let launch = Launch {
            argv: self.confined(argv)?,
            variables,
            directory: &self.tree.path,
            input: (!command.uses(Slot::Prompt)).then(|| self.files.prompt()),
            time_limit: Duration::from_secs_f64(job.timeout_s),
            reads_events: harness.prints_events(),
            masker: self.log.masker.clone(),
        };
        self.log.line(format!(
            "[{} {}.]",
            harness.key,
            if session.is_some() { "resumes its session" } else { "starts" }
        ));
        self.control.set_session_id(session.map(str::to_owned));
        let mut transcript = Transcript::default();
        let ending = self.runner.launch(
            launch,
            self.control,
            &mut transcript.listen(harness, self.runner, self.log, self.control),
        )?;
        transcript.close(harness, ending, self.log);

        let is_the_same_session =
            session.is_some() && self.control.session_id().as_deref() == session;
        let before = if is_the_same_session { job.session_spend } else { Spend::default() };
        let (own, totals) = transcript.spend(harness, before);
        (self.report.cost, self.report.tokens, self.report.session_spend) =
            (own.cost, own.tokens, totals);
        Ok((ending, transcript))
    }

    fn judge(&self, harness: &Harness, ending: Ending, transcript: &Transcript) -> Result<Verdict> {
        if let Some((refusal, message)) = &transcript.refusal {
            let (key, runner) = (&harness.key, &self.runner.info.name);
            let sign_in = harness
                .sign_in
                .as_ref()
                .map(|command| format!(" with `{command}`"))
                .unwrap_or_default();
            let advice = match refusal {
                ServiceRefusal::Auth => {
                    format!("{key} is not signed in on {runner}. Sign it in there{sign_in}.")
                }
                ServiceRefusal::Billing => format!(
                    "The account that {key} uses on {runner} is out of credit. Check its billing."
                ),
                ServiceRefusal::Overload => {
                    format!("The service behind {key} is overloaded. Give it a few minutes.")
                }
                ServiceRefusal::Usage => {
                    format!("{key} is at its usage limit on {runner}. Wait for the reset.")
                }
            };
            return Ok(Verdict::new(Outcome::Blocked, format!("{advice} It said: {message}")));
        }
        if ending == Ending::FellSilent && !transcript.has_begun && harness.stream.is_some() {
            let detail = format!(
                "{} never got an answer from its model. Check its network, and whether it is at a usage limit.",
                harness.key
            );
            return Ok(Verdict::new(Outcome::Blocked, detail));
        }
        let mut detail = match ending {
            Ending::Exited(code) if self.job.kind == JobKind::Talk => {
                format!("The agent exited with code {code}.")
            }
            Ending::Exited(code) => {
                format!("The agent exited with code {code} without running `relay outcome`.")
            }
            Ending::FellSilent if transcript.has_finished => {
                "The agent finished without running `relay outcome`.".to_owned()
            }
            Ending::FellSilent => format!(
                "The agent said nothing for {}, and was stopped.",
                Wait(transcript::SILENCE_MAX)
            ),
            Ending::TimedOut => format!(
                "The agent was stopped at its time limit of {}.",
                Wait(Duration::from_secs_f64(self.job.timeout_s))
            ),
        };
        let loose = self.tree.loose()?;
        if !loose.is_empty() {
            detail += &format!(" It left work that is not committed: {}.", text::some_of(&loose));
        }
        if !transcript.last_words.trim().is_empty() {
            detail += &format!(
                "\n\nIts last words:\n{}",
                text::tail(transcript.last_words.trim(), LAST_WORDS_BYTES)
            );
        }
        Ok(Verdict::new(Outcome::Failed, detail))
    }
}

fn harness_of(job: &Assignment) -> Result<&Harness> {
    job.harness.as_ref().context("This job came with no harness. Check `relay agent list`.")
}
