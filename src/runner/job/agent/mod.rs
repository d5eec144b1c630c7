//! Runs an agent node or a talk turn through whatever CLI its harness describes.

mod listener;
mod records;
mod verdict;

use std::cell::OnceCell;
use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};

use self::listener::AgentListener;
use super::outcome::{ASKED_FILE, NodeResult};
use super::workplace::Workplace;
use super::{node_files, poll_usage};
use crate::model::flow::NodeType;
use crate::model::flow::command_template::{CommandTemplate, Slot};
use crate::model::harness::{Harness, ServiceRefusal};
use crate::model::protocol::Report;
use crate::model::run::Outcome;
use crate::model::run::spend::Spend;
use crate::model::time::Time;
use crate::repo::job_tree::JobTree;
use crate::runner::commands::Confinement;
use crate::runner::harnesses::{
    self, CliHome, Meter, Transcript, could_not_start, has_subagent, let_in_program,
};
use crate::runner::sandbox::Home;
use crate::runner::supervisor::{Ending, Output};
use crate::runner::trees::JobContext;

/// One job's use of a CLI.
struct Agent<'a> {
    place: &'a Workplace<'a>,
    harness: Harness,
    confinement: Confinement,
}

/// Runs an agent node. Returns its verdict, and how the CLI ended.
pub fn run(
    place: &Workplace,
    context: &mut JobContext,
    report: &mut Report,
    tree: &JobTree,
) -> Result<(NodeResult, Ending)> {
    let job = place.job;
    let (agent, home) = Agent::new(place)?;
    let harness = &agent.harness;
    if let Some((name, finds)) = job.agent().subagent.as_ref().zip(harness.finds.as_ref()) {
        // One CLI exits without a word on an unknown name, and another runs its default agent.
        ensure!(
            has_subagent(finds, &tree.inside.files()?, name)?,
            "{} has no sub-agent {name:?} here. Define it in {}, and commit it if that is in the repository.",
            harness.key,
            finds.agents.join(" or ")
        );
    }
    let prompt = harnesses::compose(job, |name| place.placeholder(name));
    let resume = harness.resume_command.as_ref();
    let (ending, transcript) =
        agent.begin_or_resume(&harness.command, resume, &prompt, context, report)?;
    drop(home);
    let paused_until = agent.settle_usage(&transcript);
    if let Some(verdict) = NodeResult::declared(&place.files, NodeType::Agent) {
        return Ok((verdict, ending));
    }
    if matches!(transcript.refusal, Some((ServiceRefusal::Usage, _))) {
        report.resume_at = paused_until.map(|reset| serde_json::json!(reset));
    }
    let verdict = match agent.why_it_is_blocked(ending, &transcript) {
        Some(reason) => NodeResult::new(Outcome::Blocked, reason),
        None => agent.failure(ending, &transcript, &tree.inside.loose()?),
    };
    Ok((verdict, ending))
}

/// Runs a talk turn. The verdict's detail is the agent's reply.
pub fn talk(
    place: &Workplace,
    context: &mut JobContext,
    report: &mut Report,
) -> Result<NodeResult> {
    let (agent, home) = Agent::new(place)?;
    let harness = &agent.harness;
    let read_only = harness.talk_command.as_ref();
    let begin = read_only.unwrap_or(&harness.command);
    let resume = read_only.or(harness.resume_command.as_ref());
    let is_resumed = resume.is_some() && place.session_to_resume()?.is_some();
    let prompt = harnesses::for_talk(&place.job.run, &place.job.vars, is_resumed);
    let (ending, transcript) = agent.begin_or_resume(begin, resume, &prompt, context, report)?;
    drop(home);
    agent.settle_usage(&transcript);
    let has_replied =
        ending == Ending::Exited(0) || (transcript.has_begun && transcript.has_finished);
    if has_replied && transcript.refusal.is_none() {
        return Ok(NodeResult::new(Outcome::Succeeded, transcript.last_words.trim()));
    }
    Ok(match agent.why_it_is_blocked(ending, &transcript) {
        Some(reason) => NodeResult::new(Outcome::Blocked, reason),
        None => agent.failure(ending, &transcript, &[]),
    })
}

impl<'a> Agent<'a> {
    fn new(place: &'a Workplace<'a>) -> Result<(Agent<'a>, Option<CliHome>)> {
        let harness = place.job.agent().harness.as_ref();
        let mut harness =
            harness.context("This job came with no harness. Check `relay agent list`.")?.upgraded();
        let sandbox = &place.parts.executor.sandbox;
        if sandbox.is_on() {
            harness = harness.inside_the_sandbox().map_err(|reason| anyhow!(reason))?;
            if let Some(advice) = harnesses::missing_folder(&harness, &sandbox.allowed_paths()) {
                bail!(advice);
            }
        }
        let mut confinement = place.confine(Home::Agents)?;
        let cli = place.parts.harnesses.cli(&harness, &place.parts.executor);
        let home = cli.confine(&mut confinement)?;
        Ok((Agent { place, harness, confinement }, home))
    }

    fn begin_or_resume(
        &self,
        begin: &CommandTemplate,
        resume: Option<&CommandTemplate>,
        prompt: &str,
        context: &mut JobContext,
        report: &mut Report,
    ) -> Result<(Ending, Transcript)> {
        let files = &self.place.files;
        files.remove(node_files::OUTCOME)?;
        files.remove(ASKED_FILE)?;
        if let Some((command, session)) = resume.zip(self.place.session_to_resume()?) {
            let (ending, transcript) =
                self.start(command, prompt, Some(session), context, report)?;
            let was_not_found = matches!(ending, Ending::Exited(1..))
                && !transcript.has_begun
                && transcript.refusal.is_none();
            if !was_not_found || files.metadata(node_files::OUTCOME)?.is_some() {
                return Ok((ending, transcript));
            }
            context.log.line("[That session could not be resumed, so a new one begins.]");
        }
        self.start(begin, prompt, None, context, report)
    }

    /// Runs the CLI once, and records what that cost.
    fn start(
        &self,
        command: &CommandTemplate,
        prompt: &str,
        session: Option<&str>,
        context: &mut JobContext,
        report: &mut Report,
    ) -> Result<(Ending, Transcript)> {
        let Agent { place, harness, .. } = self;
        let job = place.job;
        let mut confinement = self.confinement.clone();
        let argv = self.argv(command, prompt, session, &mut confinement)?;
        let mut launch = place.launch(&confinement, argv, Duration::from_secs_f64(job.timeout_s));
        place.files.write(node_files::PROMPT, prompt)?;
        if !command.uses(Slot::Prompt) {
            launch.input = place.files.open_file(node_files::PROMPT)?;
        }
        let deed = if session.is_some() { "resumes its session" } else { "starts" };
        context.log.line(format!("[{} {deed}.]", harness.key));
        context.job.set_session_id(session.map(str::to_owned));

        let mut transcript = Transcript::default();
        let output =
            Output { reads_events: harness.prints_events(), masker: context.log.masker.clone() };
        let parts = place.parts;
        let mut listener = AgentListener {
            parts,
            job: context.job,
            harness,
            transcript: &mut transcript,
            log: context.log,
            files: &place.files,
            handed_over_at: OnceCell::new(),
        };
        let ending =
            parts.executor.supervisor.run(launch, &context.job.control, output, &mut listener);
        if listener.is_overdue() && matches!(ending, Ok(Ending::FellSilent)) {
            context.log.line("[The agent went on after its outcome or question, and was stopped.]");
        }

        // A job that has been stopped has spent money too.
        let records = self.read_records(&transcript, &confinement).unwrap_or_else(|error| {
            context.log.line(format!("[Its cost may be more than is shown: {error:#}.]"));
            Meter::default()
        });
        let is_the_same_session =
            session.is_some() && context.job.session_id().as_deref() == session;
        let before = if is_the_same_session { job.agent().session_spend } else { Spend::default() };
        let used = transcript.used(harness, &records, before);
        report.cost = used.own.cost;
        report.tokens = used.own.tokens;
        report.session_spend = used.session;

        let ending = ending?;
        let exit_code = if let Ending::Exited(code) = ending { Some(code) } else { None };
        if let Some(last_line) = transcript.close(harness, exit_code, &context.log.masker) {
            context.log.line(last_line);
        }
        Ok((ending, transcript))
    }

    /// Fills in the command, and lets the sandbox run its program.
    fn argv(
        &self,
        command: &CommandTemplate,
        prompt: &str,
        session: Option<&str>,
        confinement: &mut Confinement,
    ) -> Result<Vec<OsString>> {
        let Workplace { job, layout, .. } = self.place;
        let text = |path: &Path| Some(path.to_string_lossy().into_owned());
        let words = command.expand(|slot| match slot {
            Slot::Prompt => Some(prompt.replace('\0', "")),
            Slot::Model => job.agent().model.clone(),
            Slot::Effort => job.agent().effort.clone(),
            Slot::Subagent => job.agent().subagent.clone(),
            Slot::Session => session.map(str::to_owned),
            Slot::Ref => Some(job.card_ref.to_string()),
            Slot::Worktree => text(&layout.tree),
            Slot::GitDir => text(&layout.git_dir()),
            Slot::GitCommonDir => text(&layout.git_common_dir()),
        });
        let mut argv: Vec<OsString> =
            words.map_err(|reason| anyhow!(reason))?.into_iter().map(Into::into).collect();
        let program = command.program();
        if program.contains('/') && !program.starts_with('/') {
            which::which(layout.tree.join(program)).with_context(|| could_not_start(program))?;
            argv[0] = layout.tree.join(program).into();
        } else {
            argv[0] = let_in_program(program, confinement)?.into();
        }
        Ok(argv)
    }

    /// Returns when the harness may be used again, if it is paused. The board hears of that before
    /// it hears the job's result, or it would hand over the next job for the same harness.
    fn settle_usage(&self, transcript: &Transcript) -> Option<Time> {
        let parts = self.place.parts;
        poll_usage(parts, &self.harness);
        let paused_until = parts.harnesses.note_refusal(&self.harness, transcript.retry_after)?;
        let until = jiff::Timestamp::from(paused_until);
        log::info!("{} is paused until {until}, because of its usage limit.", self.harness.key);
        parts.link.beat_now();
        Some(paused_until)
    }
}
