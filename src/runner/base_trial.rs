//! Runs set-up and the tests on the base, so that a wrong guess is found before an agent is paid.
//! That also warms the first trees.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::job::Parts;
use super::job::verify::lacks::lack_in;
use super::job::verify::{BaseResults, ReadyTree};
use super::link::JobLog;
use super::sandbox::Home;
use super::tree_commands::Ran;
use super::trees::{JudgingTree, SetUpFailure, Subject, Tools};
use super::{meanwhile, secrets};
use crate::model::api::endpoints;
use crate::model::ids::CommitId;
use crate::model::protocol::{BaseTrial, BoardCommands, TrialStatus};
use crate::model::text;
use crate::model::time::span;

const TIME_MAX: Duration = Duration::from_secs(2 * 60 * 60);
const PROGRESS_EVERY: Duration = Duration::from_secs(15);
const LINE_CHARS_MAX: usize = 160;

/// The board's commands, and the commit that they are tried on.
pub struct Question {
    pub commands: BoardCommands,
    pub commit: CommitId,
}

/// How a trial ended.
pub struct Answer {
    pub trial: BaseTrial,
    /// The program that it lacked, if that is what stopped it.
    pub missing_program: Option<String>,
}

struct Trial<'a> {
    parts: &'a Parts,
    question: &'a Question,
    tools: Tools<'a>,
    log: JobLog,
    log_file: &'a Path,
}

impl Question {
    /// Asks the board for its commands. The commit is the last that was fetched.
    pub fn now(parts: &Parts) -> Result<Question> {
        let commands = parts.link.client.call(endpoints::GET_COMMANDS)?;
        let commit = parts.publisher.base.commit(&parts.publisher.repo)?;
        Ok(Question { commands, commit })
    }
}

/// Runs the commands. Says what it is doing every so often, if it is to `show_progress`.
pub fn run(parts: &Parts, question: &Question, show_progress: bool) -> Result<Answer> {
    with_tools(parts, "base.log", |tools, log, log_file| {
        let mut trial = Trial { parts, question, tools, log, log_file };
        if show_progress { showing_progress(log_file, || trial.run()) } else { trial.run() }
    })
}

/// Sets up a work tree for the first card, unless a card has come first.
pub fn warm_a_work_tree(parts: &Parts, question: &Question) -> Result<()> {
    let setup_command = question.commands.setup_command.as_deref();
    with_tools(parts, "warm-up.log", |tools, mut log, _| {
        parts.trees.warm_a_work_tree(&question.commit, setup_command, tools, &mut log)
    })
}

/// Does work that belongs to no job, with a log of this name in the runner's folder.
fn with_tools<T>(
    parts: &Parts,
    log_name: &str,
    work: impl FnOnce(Tools, JobLog, &Path) -> Result<T>,
) -> Result<T> {
    let commands = parts.executor.commands_for_a_chore()?;
    let publisher = parts.publisher.through(commands.outside());
    let masker = secrets::masker(&publisher.repo, &parts.config.copy, &[parts.link.client.key()])?;
    let log_file = parts.state.join(log_name);
    let log = JobLog::in_file(&log_file, masker)?;
    work(Tools { commands: &commands, publisher: &publisher }, log, &log_file)
}

fn showing_progress<T>(log_file: &Path, work: impl FnOnce() -> T) -> T {
    let began = Instant::now();
    let show = || {
        let output = std::fs::read_to_string(log_file).unwrap_or_else(|error| error.to_string());
        log::info!("Trying the base, for {}: {}", span(began.elapsed()), last_line(&output));
    };
    meanwhile::repeating(PROGRESS_EVERY, show, work)
}

impl<'a> Trial<'a> {
    fn run(&mut self) -> Result<Answer> {
        let Trial { parts, question, tools, .. } = *self;
        let began = Instant::now();
        let subject = Subject { card_ref: "", branch: None, commit: &question.commit };
        let warm = parts.trees.take_a_judging_tree(subject, tools, &mut self.log)?;
        let mut answer = self.run_in(warm, false, began)?;
        if answer.trial.status == TrialStatus::Red {
            log::info!("The tests failed, so they run again, alone and in a new tree.");
            self.log.line("[Running the same again, alone and in a new tree.]");
            let cold = parts.trees.make_a_cold_tree(subject, tools, &mut self.log)?;
            answer = self.run_in(cold, true, began)?;
            if answer.trial.status == TrialStatus::Green {
                parts.trees.distrust_the_judging_trees()?;
            }
        }
        if answer.trial.status != TrialStatus::CannotRun {
            let key = BaseResults::key(&parts.trees, &question.commands, &question.commit, tools)?;
            parts.base_results.add(&key, answer.trial.status == TrialStatus::Green);
        }
        Ok(answer)
    }

    fn run_in(&mut self, tree: JudgingTree<'a>, is_alone: bool, began: Instant) -> Result<Answer> {
        let Trial { parts, question, tools, .. } = *self;
        let commands = parts.trees.commands_in(&tree.tree.layout, "", "", tools);
        let setup_command = question.commands.setup_command.as_deref();
        let tree =
            match ReadyTree::set_up(parts, tree, commands, setup_command, tools, &mut self.log)? {
                Ok(tree) => tree,
                Err(failure) => return Ok(self.answer_to(&failure)),
            };
        let Some(line) = &question.commands.verify_command else {
            let detail = format!("Set-up works on {}, and there is no test command.", self.place());
            return Ok(Answer::new(TrialStatus::Green, detail, None));
        };
        let script = self_contained(line, parts);
        let ran = tree.run(None, is_alone, &mut self.log, &|commands, log| {
            commands.run_line(Home::Verdicts, &script, TIME_MAX, log)
        })?;
        if let Some(answer) = self.lack_in("The tests", &ran) {
            return Ok(answer);
        }
        if ran.succeeded() {
            let took = span(began.elapsed());
            let detail =
                format!("The tests pass on {}. With set-up, that took {took}.", self.place());
            return Ok(Answer::new(TrialStatus::Green, detail, None));
        }
        let fix = "Mend them, on the base or with a card. Any other card is stopped once for this, \
                   and `relay retry` then has its agent mend them.";
        let detail = self.describe("The tests fail", &ran);
        Ok(Answer::new(TrialStatus::Red, detail, Some(fix.to_owned())))
    }

    fn answer_to(&self, failure: &SetUpFailure) -> Answer {
        self.lack_in("Set-up", &failure.ran).unwrap_or_else(|| {
            let detail = self.describe("Set-up fails", &failure.ran);
            Answer::new(TrialStatus::CannotRun, detail, Some(failure.advice().to_owned()))
        })
    }

    /// The answer if a command has failed for want of something that this machine must supply.
    fn lack_in(&self, step: &str, ran: &Ran) -> Option<Answer> {
        let cannot_run = |cause: &str, fix: String| {
            let detail = format!("{step} cannot run on {}: {cause}.", self.place());
            Answer::new(TrialStatus::CannotRun, detail, Some(fix))
        };
        if let Some(refusal) = &ran.refusal {
            return Some(cannot_run("the sandbox refuses something", refusal.clone()));
        }
        let lack = lack_in(ran)?;
        Some(Answer { missing_program: lack.program, ..cannot_run(&lack.cause, lack.fix) })
    }

    fn describe(&self, failure: &str, ran: &Ran) -> String {
        let mut words = format!("{failure} on {}: the command {}", self.place(), ran.how());
        if ran.output.is_empty() {
            return words + ", and printed nothing.";
        }
        words += &format!(", and last printed {:?}.", last_line(&ran.output));
        format!("{words} All of its output is in {}.", self.log_file.display())
    }

    fn place(&self) -> String {
        format!("{} at {}", self.parts.publisher.base, self.question.commit.short())
    }
}

impl Answer {
    pub fn new(status: TrialStatus, detail: String, fix: Option<String>) -> Answer {
        Answer { trial: BaseTrial { status, detail, fix }, missing_program: None }
    }
}

/// A test command with its placeholders filled in as far as they can be without a card.
fn self_contained(line: &str, parts: &Parts) -> String {
    let script = super::job::script::script(line, |name| match name {
        "base" => Some(parts.publisher.base.to_string()),
        "relay" => Some("relay".to_owned()),
        _ => None,
    });
    script.trim_end().to_owned()
}

fn last_line(output: &str) -> String {
    let line = output.lines().rfind(|line| !line.trim().is_empty()).unwrap_or_default();
    text::first_line(line.trim(), LINE_CHARS_MAX)
}
