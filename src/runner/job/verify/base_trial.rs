//! Runs set-up and the tests on the base, so that a wrong guess is found before an agent is paid.
//! That also warms the first trees.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::missing::missing_requirement;
use super::ready_tree::TestTree;
use super::{BaseResults, RunPolicy, SuiteRuns, repeat};
use crate::model::api::endpoints;
use crate::model::api::queries::RepoQuery;
use crate::model::ids::CommitId;
use crate::model::protocol::{AssignedRepo, BaseTrial, BoardCommands, TrialStatus};
use crate::model::text;
use crate::model::time::span;
use crate::repo::BaseBranch;
use crate::runner::commands::CommandResult;
use crate::runner::job::{RunnerParts, script};
use crate::runner::link::JobLog;
use crate::runner::publisher::Publisher;
use crate::runner::sandbox::HomeKind;
use crate::runner::secrets;
use crate::runner::supervisor::LeaseControl;
use crate::runner::trees::{CommitToJudge, JudgingTree, SetUpFailure, TreeTools};

const TIME_MAX: Duration = Duration::from_secs(2 * 60 * 60);
const PROGRESS_EVERY: Duration = Duration::from_secs(15);
const LINE_CHARS_MAX: usize = 160;

/// A repository's commands, and the commit that they are tried on.
pub struct TrialInput {
    pub commands: BoardCommands,
    pub commit: CommitId,
    /// What is being tried, such as `origin/main at 1a2b3c4`.
    pub subject: String,
    base: BaseBranch,
}

/// How a trial ended.
pub struct TrialResult {
    pub trial: BaseTrial,
    /// The program that it lacked, if that is what stopped it.
    pub missing_program: Option<String>,
}

/// A trial of the base that is under way.
struct RunningBaseTrial<'a> {
    parts: &'a RunnerParts,
    input: &'a TrialInput,
    tools: TreeTools<'a>,
    log: JobLog,
    log_file: &'a Path,
}

impl TrialInput {
    /// Asks the board for a repository's commands. The commit is the last that was fetched.
    ///
    /// What is said of the trial names the repository if that `is_one_of_several`.
    pub fn now(
        parts: &RunnerParts,
        repo: &AssignedRepo,
        is_one_of_several: bool,
    ) -> Result<TrialInput> {
        let query = RepoQuery { repo: Some(repo.name.clone()) };
        let commands = parts.link.client.call(endpoints::GET_COMMANDS.query(&query))?;
        let base = publisher_for(parts, repo).base;
        let commit = base.commit(&parts.publisher.repo)?;
        let mut subject = format!("{base} at {}", commit.short());
        if is_one_of_several {
            subject.insert_str(0, &format!("{}'s ", repo.name));
        }
        Ok(TrialInput { commands, commit, subject, base })
    }
}

/// The publisher for a repository's usual base: the one that a person has named, or the clone's own.
pub fn publisher_for(parts: &RunnerParts, repo: &AssignedRepo) -> Publisher {
    let own = &parts.publisher;
    let base = repo.base.as_ref().map_or(own.base.clone(), |branch| own.base.sibling(branch));
    Publisher::new(own.repo.clone(), base)
}

/// Runs the commands. Says what it is doing every so often, if it is to `show_progress`.
pub fn run(
    parts: &RunnerParts,
    input: &TrialInput,
    control: &Arc<LeaseControl>,
    show_progress: bool,
) -> Result<TrialResult> {
    with_tools(parts, input, control, "base.log", |tools, log, log_file| {
        let mut trial = RunningBaseTrial { parts, input, tools, log, log_file };
        if show_progress { showing_progress(input, log_file, || trial.run()) } else { trial.run() }
    })
}

/// Sets up a work tree for the first card, unless a card has come first.
pub fn warm_a_work_tree(
    parts: &RunnerParts,
    input: &TrialInput,
    control: &Arc<LeaseControl>,
) -> Result<()> {
    let setup_command = input.commands.setup_command.as_deref();
    with_tools(parts, input, control, "warm-up.log", |tools, mut log, _| {
        parts.trees.warm_a_work_tree(&input.commit, setup_command, tools, &mut log)
    })
}

/// Does work that belongs to no job, with a log of this name in the runner's folder.
fn with_tools<T>(
    parts: &RunnerParts,
    input: &TrialInput,
    control: &Arc<LeaseControl>,
    log_name: &str,
    work: impl FnOnce(TreeTools, JobLog, &Path) -> Result<T>,
) -> Result<T> {
    let commands = parts.executor.commands(Arc::clone(control))?;
    let publisher = Publisher::new(parts.publisher.repo.clone(), input.base.clone());
    let publisher = publisher.through(commands.outside());
    let tokens = [parts.link.client.key()];
    let masker = secrets::masker_for_clone(&publisher.repo, &parts.config.copy, &tokens)?;
    let log_file = parts.state.join(log_name);
    let log = JobLog::in_file(&log_file, masker)?;
    work(TreeTools { commands: &commands, publisher: &publisher }, log, &log_file)
}

fn showing_progress<T>(input: &TrialInput, log_file: &Path, work: impl FnOnce() -> T) -> T {
    let began = Instant::now();
    let show = || {
        let output = std::fs::read_to_string(log_file).unwrap_or_else(|error| error.to_string());
        let time = span(began.elapsed());
        log::info!("Trying {}, for {time}: {}", input.subject, last_line(&output));
    };
    repeat::repeat_during(PROGRESS_EVERY, show, work)
}

impl<'a> RunningBaseTrial<'a> {
    fn run(&mut self) -> Result<TrialResult> {
        let RunningBaseTrial { parts, input, tools, .. } = *self;
        let began = Instant::now();
        let subject = CommitToJudge { card_ref: "", branch: None, commit: &input.commit };
        let warm = parts.trees.take_a_judging_tree(subject, tools, &mut self.log)?;
        let mut result = self.run_in(warm, RunPolicy::Usual, began)?;
        if result.trial.status == TrialStatus::Red {
            log::info!("The tests failed, so they run again, alone and in a new tree.");
            self.log.line("[Running the same again, alone and in a new tree.]");
            let cold = parts.trees.make_a_cold_tree(subject, tools, &mut self.log)?;
            result = self.run_in(cold, RunPolicy::Alone, began)?;
            if result.trial.status == TrialStatus::Green {
                parts.trees.reset_judging_trees()?;
            }
        }
        if result.trial.status != TrialStatus::CannotRun {
            let key = BaseResults::key(&parts.trees, &input.commands, &input.commit, tools)?;
            parts.base_results.add(&key, result.trial.status == TrialStatus::Green);
        }
        Ok(result)
    }

    fn run_in(
        &mut self,
        tree: JudgingTree<'a>,
        policy: RunPolicy,
        began: Instant,
    ) -> Result<TrialResult> {
        let RunningBaseTrial { parts, input, tools, .. } = *self;
        let commands = parts.trees.commands_in(&tree.tree.layout, "", "", tools);
        let setup_command = input.commands.setup_command.as_deref();
        let tree =
            match TestTree::set_up(parts, tree, commands, setup_command, tools, &mut self.log)? {
                Ok(tree) => tree,
                Err(failure) => return Ok(self.result_of_failed_set_up(&failure)),
            };
        let Some(line) = &input.commands.verify_command else {
            let detail =
                format!("Set-up works on {}, and there is no test command.", self.subject());
            return Ok(TrialResult::new(TrialStatus::Green, detail, None));
        };
        let script = self_contained(line, &input.base);
        let ran = tree.run(None, policy, &mut self.log, &|commands, log| {
            commands.run_line(HomeKind::Judging, &script, TIME_MAX, log)
        })?;
        if let Some(result) = self.missing_requirement("The tests", &ran) {
            return Ok(result);
        }
        let key = SuiteRuns::key(&tools.publisher.repo, &input.commit, &input.commands)?;
        parts.suite_runs.add(key, &ran);
        if ran.succeeded() {
            let took = span(began.elapsed());
            let detail =
                format!("The tests pass on {}. With set-up, that took {took}.", self.subject());
            return Ok(TrialResult::new(TrialStatus::Green, detail, None));
        }
        let fix = "Mend them, on the base or with a card. Any other card is stopped once for this, \
                   and a retry then has its agent mend them.";
        let detail = self.describe("The tests fail", &ran);
        Ok(TrialResult::new(TrialStatus::Red, detail, Some(fix.to_owned())))
    }

    /// The result of a trial whose set-up has failed.
    fn result_of_failed_set_up(&self, failure: &SetUpFailure) -> TrialResult {
        self.missing_requirement("Set-up", &failure.ran).unwrap_or_else(|| {
            let detail = self.describe("Set-up fails", &failure.ran);
            TrialResult::new(TrialStatus::CannotRun, detail, Some(failure.advice()))
        })
    }

    /// The result if a command has failed for want of something that this machine must supply.
    fn missing_requirement(&self, step: &str, ran: &CommandResult) -> Option<TrialResult> {
        let cannot_run = |cause: &str, fix: String| {
            let detail = format!("{step} cannot run on {}: {cause}.", self.subject());
            TrialResult::new(TrialStatus::CannotRun, detail, Some(fix))
        };
        if let Some(refusal) = &ran.refusal {
            return Some(cannot_run("the sandbox refuses something", refusal.clone()));
        }
        let missing = missing_requirement(ran)?;
        Some(TrialResult {
            missing_program: missing.program,
            ..cannot_run(&missing.cause, missing.fix)
        })
    }

    fn describe(&self, failure: &str, ran: &CommandResult) -> String {
        let mut words =
            format!("{failure} on {}: the command {}", self.subject(), ran.describe_end());
        if ran.output.is_empty() {
            return words + ", and printed nothing.";
        }
        words += &format!(", and last printed {:?}.", last_line(&ran.output));
        format!("{words} All of its output is in {}.", self.log_file.display())
    }

    fn subject(&self) -> &str {
        &self.input.subject
    }
}

impl TrialResult {
    pub fn new(status: TrialStatus, detail: String, fix: Option<String>) -> TrialResult {
        TrialResult { trial: BaseTrial { status, detail, fix }, missing_program: None }
    }
}

/// A test command with its placeholders filled in as far as they can be without a card.
fn self_contained(line: &str, base: &BaseBranch) -> String {
    let script = script::script(line, |name| match name {
        "base" => Some(base.to_string()),
        "relay" => Some("relay".to_owned()),
        _ => None,
    });
    script.trim_end().to_owned()
}

fn last_line(output: &str) -> String {
    let line = output.lines().rfind(|line| !line.trim().is_empty()).unwrap_or_default();
    text::first_line(line.trim(), LINE_CHARS_MAX)
}
