//! Runs an agent node or a talk turn through whatever CLI its harness describes.

mod ended_agent;
pub(super) mod interactive;
mod listener;
mod persons_work;
mod records;

use std::cell::OnceCell;
use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};

use self::ended_agent::EndedAgent;
use self::listener::AgentListener;
use super::attempt::RunningAttempt;
use super::launcher::JobLauncher;
use super::outcome::{ASKED_FILE, NodeResult};
use super::{node_files, poll_usage};
use crate::model::flow::NodeType;
use crate::model::flow::command_template::{CommandTemplate, Placeholder};
use crate::model::harness::{Harness, ServiceRefusal};
use crate::model::protocol::JobReport;
use crate::model::run::Outcome;
use crate::model::run::spend::Spend;
use crate::model::time::Time;
use crate::runner::commands::Confinement;
use crate::runner::harnesses::{
    self, CliAccess, SpendMeter, Transcript, allow_program, could_not_start, has_subagent,
};
use crate::runner::sandbox::{HomeKind, is_a_relative_path};
use crate::runner::supervisor::{CommandEnding, OutputOptions};
use crate::runner::trees::JobContext;

/// One job's use of a CLI.
struct AgentRun<'a> {
    launcher: &'a JobLauncher<'a>,
    harness: Harness,
    confinement: Confinement,
}

/// Runs an agent node. Returns its verdict, and how the CLI ended.
pub fn run(attempt: &mut RunningAttempt) -> Result<(NodeResult, CommandEnding)> {
    let RunningAttempt { launcher, context, report, tree, .. } = attempt;
    let tree = &tree.tree;
    let job = launcher.job;
    let (agent, home) = AgentRun::new(launcher)?;
    let harness = &agent.harness;
    if let Some(name) = &job.agent().subagent
        && let Some(finds) = &harness.finds
    {
        // One CLI exits without a word on an unknown name, and another runs its default agent.
        ensure!(
            has_subagent(finds, &tree.inside.files()?, name)?,
            "{} has no sub-agent {name:?} here. Define it in {}, and commit it if that is in the \
             repository.",
            harness.key,
            finds.agents.join(" or ")
        );
    }
    let folder = &launcher.layout.repository_folder;
    let mut prompt = harnesses::node_prompt(job, folder, |name| launcher.placeholder(name));
    if let Some(work) = &job.vars.persons_work {
        let resumes_a_session = job.agent().resume_session.is_some();
        prompt.insert_str(0, &persons_work::account_of(work, resumes_a_session, tree)?);
    }
    let resume = harness.resume_command.as_ref();
    let (ending, transcript) =
        agent.begin_or_resume(&harness.command, resume, &prompt, context, report)?;
    drop(home);
    let paused_until = agent.settle_usage(&transcript);
    if let Some(node_result) = NodeResult::declared(&launcher.files, NodeType::Agent) {
        return Ok((node_result, ending));
    }
    report.refusal = transcript.refusal.as_ref().map(|(cause, _)| *cause);
    if report.refusal == Some(ServiceRefusal::Usage) {
        report.resume_at = paused_until.map(|reset| serde_json::json!(reset));
    }
    let ended = agent.ended(ending, &transcript);
    let node_result = match ended.blocked() {
        Some(node_result) => node_result,
        None => ended.failure(&tree.inside.loose()?),
    };
    Ok((node_result, ending))
}

/// Runs a talk turn. The verdict's detail is the agent's reply.
pub fn talk(
    launcher: &JobLauncher,
    context: &mut JobContext,
    report: &mut JobReport,
) -> Result<NodeResult> {
    let (agent, home) = AgentRun::new(launcher)?;
    let harness = &agent.harness;
    let read_only = harness.talk_command.as_ref();
    let begin = read_only.unwrap_or(&harness.command);
    let resume = read_only.or(harness.resume_command.as_ref());
    let is_resumed = resume.is_some() && launcher.session_to_resume()?.is_some();
    let prompt =
        harnesses::talk_prompt(launcher.job, &launcher.layout.repository_folder, is_resumed);
    let (ending, transcript) = agent.begin_or_resume(begin, resume, &prompt, context, report)?;
    drop(home);
    agent.settle_usage(&transcript);
    let has_replied =
        ending == CommandEnding::Exited(0) || (transcript.has_begun && transcript.has_finished);
    if has_replied && transcript.refusal.is_none() {
        return Ok(NodeResult::new(Outcome::Succeeded, transcript.last_message.trim()));
    }
    let ended = agent.ended(ending, &transcript);
    Ok(ended.blocked().unwrap_or_else(|| ended.failure(&[])))
}

impl<'a> AgentRun<'a> {
    /// Gets the job's CLI ready. Keep the second value until the CLI has ended.
    fn new(launcher: &'a JobLauncher<'a>) -> Result<(AgentRun<'a>, Option<CliAccess>)> {
        let harness = launcher.job.agent().harness.as_ref();
        let mut harness =
            harness.context("This job came with no harness. Check the board's agents.")?.upgraded();
        let sandbox = &launcher.parts.executor.sandbox;
        if sandbox.is_on() {
            harness = harness.inside_the_sandbox().map_err(|reason| anyhow!(reason))?;
            if let Some(advice) = harnesses::missing_folder(&harness, &sandbox.allowed_paths()) {
                bail!(advice);
            }
        }
        let mut confinement = launcher.confine(HomeKind::Agents)?;
        let cli = launcher.parts.harnesses.cli(&harness, &launcher.parts.executor);
        let home = cli.confine(&mut confinement)?;
        Ok((AgentRun { launcher, harness, confinement }, home))
    }

    fn ended<'b>(&'b self, ending: CommandEnding, transcript: &'b Transcript) -> EndedAgent<'b> {
        let AgentRun { launcher, harness, confinement } = self;
        EndedAgent { launcher, harness, confinement, ending, transcript }
    }

    /// Resumes the job's session if there is one that the CLI finds, and otherwise begins a new one.
    fn begin_or_resume(
        &self,
        begin: &CommandTemplate,
        resume: Option<&CommandTemplate>,
        prompt: &str,
        context: &mut JobContext,
        report: &mut JobReport,
    ) -> Result<(CommandEnding, Transcript)> {
        let files = &self.launcher.files;
        files.remove(node_files::OUTCOME)?;
        files.remove(ASKED_FILE)?;
        if let Some(session) = self.launcher.session_to_resume()?
            && let Some(command) = resume
        {
            let (ending, transcript) =
                self.start(command, prompt, Some(session), context, report)?;
            let was_not_found = matches!(ending, CommandEnding::Exited(1..))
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
        report: &mut JobReport,
    ) -> Result<(CommandEnding, Transcript)> {
        let AgentRun { launcher, harness, .. } = self;
        let job = launcher.job;
        let mut confinement = self.confinement.clone();
        let argv = self.argv(command, prompt, session, &mut confinement)?;
        let mut launch =
            launcher.launch(&confinement, argv, Duration::from_secs_f64(job.timeout_s));
        launcher.files.write(node_files::PROMPT, prompt)?;
        if !command.uses(Placeholder::Prompt) {
            launch.input = launcher.files.open_file(node_files::PROMPT)?;
        }
        let action = if session.is_some() { "resumes its session" } else { "starts" };
        context.log.line(format!("[{} {action}.]", harness.key));
        context.job.set_session_id(session.map(str::to_owned));

        let mut transcript = Transcript::default();
        // What a person has used in the session is only in its records.
        transcript.needs_records = job.vars.persons_work.is_some();
        let output = OutputOptions {
            reads_events: harness.prints_events(),
            masker: context.log.masker.clone(),
        };
        let parts = launcher.parts;
        let mut listener = AgentListener {
            parts,
            job: context.job,
            harness,
            transcript: &mut transcript,
            log: context.log,
            files: &launcher.files,
            handed_over_at: OnceCell::new(),
        };
        let ending =
            parts.executor.supervisor.run(launch, &context.job.control, output, &mut listener);
        if listener.is_overdue() && matches!(ending, Ok(CommandEnding::FellSilent)) {
            context.log.line("[The agent went on after its outcome or question, and was stopped.]");
        }

        // A job that has been stopped has spent money too.
        self.record_spend(&transcript, &confinement, session, context, report);

        let ending = ending?;
        if let Some(last_line) = transcript.close(harness, ending.exit_code(), &context.log.masker)
        {
            context.log.line(last_line);
        }
        Ok((ending, transcript))
    }

    /// Puts what one run of the CLI has used in the report. `resumed` is the session that it was given.
    fn record_spend(
        &self,
        transcript: &Transcript,
        confinement: &Confinement,
        resumed: Option<&str>,
        context: &mut JobContext,
        report: &mut JobReport,
    ) {
        let records =
            records::read(&self.harness, transcript, confinement).unwrap_or_else(|error| {
                context.log.line(format!("[Its cost may be more than is shown: {error:#}.]"));
                SpendMeter::default()
            });
        let mut before = Spend::default();
        if resumed.is_some() && context.job.session_id().as_deref() == resumed {
            before = self.launcher.job.agent().session_spend;
        }
        let used = transcript.used(&self.harness, &records, before);
        report.cost = used.own.cost;
        report.tokens = used.own.tokens;
        report.session_spend = used.session;
    }

    /// Fills in the command, and lets the sandbox run its program.
    fn argv(
        &self,
        command: &CommandTemplate,
        prompt: &str,
        session: Option<&str>,
        confinement: &mut Confinement,
    ) -> Result<Vec<OsString>> {
        let JobLauncher { job, layout, .. } = self.launcher;
        let text = |path: &Path| Some(path.to_string_lossy().into_owned());
        let words = command.expand(|slot| match slot {
            Placeholder::Prompt => Some(prompt.replace('\0', "")),
            Placeholder::Model => job.agent().model.clone(),
            Placeholder::Effort => job.agent().effort.clone(),
            Placeholder::Subagent => job.agent().subagent.clone(),
            Placeholder::Session => session.map(str::to_owned),
            Placeholder::Ref => Some(job.card_ref.to_string()),
            Placeholder::Worktree => text(&layout.tree),
            Placeholder::GitDir => text(&layout.git_dir()),
            Placeholder::GitCommonDir => text(&layout.git_common_dir()),
        });
        let mut argv: Vec<OsString> =
            words.map_err(|reason| anyhow!(reason))?.into_iter().map(Into::into).collect();
        let program = command.program();
        if is_a_relative_path(program) {
            which::which(layout.tree.join(program)).with_context(|| could_not_start(program))?;
            argv[0] = layout.tree.join(program).into();
        } else {
            argv[0] = allow_program(program, confinement)?.into();
        }
        Ok(argv)
    }

    /// Reads the CLI's usage. Returns when the harness may be used again, if it is paused.
    ///
    /// The board hears of that before it hears the job's result, or it would hand over the next job
    /// for the same harness.
    fn settle_usage(&self, transcript: &Transcript) -> Option<Time> {
        let parts = self.launcher.parts;
        poll_usage(parts, &self.harness);
        let paused_until = parts.harnesses.note_refusal(&self.harness, transcript.retry_after)?;
        let until = jiff::Timestamp::from(paused_until);
        log::info!("{} is paused until {until}, because of its usage limit.", self.harness.key);
        parts.link.beat_now();
        Some(paused_until)
    }
}
