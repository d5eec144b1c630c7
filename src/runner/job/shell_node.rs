//! Runs the shell line of a gate, inside the sandbox, or of a shell node, outside it.

use std::ffi::OsString;
use std::time::Duration;

use anyhow::Result;

use super::attempt::RunningAttempt;
use super::launcher::JobLauncher;
use super::outcome::{NOT_YET, NodeResult};
use super::shell_git::ShellGit;
use super::{node_files, script};
use crate::model::flow::NodeType;
use crate::model::flow::command_template::fill;
use crate::model::run::Outcome;
use crate::runner::commands::{CommandResult, TreeCommands};
use crate::runner::link::JobLog;
use crate::runner::sandbox::HomeKind;
use crate::runner::supervisor::CommandEnding;

/// Runs the node in its own tree, and reaches its verdict.
pub fn run(attempt: &mut RunningAttempt) -> Result<NodeResult> {
    let launcher = attempt.launcher;
    let log = &mut *attempt.context.log;
    let commands = launcher.commands_in(&launcher.layout);
    let ran = if attempt.node.node_type == NodeType::Shell {
        let git = ShellGit::prepare(launcher, &attempt.tree.tree)?;
        let mut launch =
            launcher.launch_outside(write_the_script(launcher, log)?, time_limit(launcher))?;
        git.add_to(&mut launch.variables);
        let ran = commands.run(launch, log)?;
        ran.log_a_failure(log);
        ran
    } else {
        run_a_gate(launcher, &commands.with_ci_set(), log)?
    };
    Ok(result_of(attempt, &ran))
}

/// Runs a gate's line inside the sandbox, in the tree that `commands` are for.
pub fn run_a_gate(
    launcher: &JobLauncher,
    commands: &TreeCommands,
    log: &mut JobLog,
) -> Result<CommandResult> {
    let argv = write_the_script(launcher, log)?;
    let ran = commands.run_inside(HomeKind::Judging, argv, time_limit(launcher), log)?;
    ran.log_a_failure(log);
    Ok(ran)
}

/// The node's verdict, once its line has run.
pub fn result_of(attempt: &mut RunningAttempt, ran: &CommandResult) -> NodeResult {
    let launcher = attempt.launcher;
    if let Some(declared) = NodeResult::declared(&launcher.files, attempt.node.node_type) {
        return declared;
    }
    if ran.succeeded() {
        return NodeResult::succeeded();
    }
    let account = ran.describe_failure(&line_as_shown(launcher));
    if attempt.node.may_say_not_yet && ran.ending == CommandEnding::Exited(NOT_YET.into()) {
        attempt.report.not_yet = true;
        return NodeResult::new(Outcome::Blocked, ran.output.lines().last().unwrap_or(&account));
    }
    failure(launcher, ran.refusal.as_deref(), account)
}

/// The verdict on a command that has failed. One that was refused something blocks the card, so that
/// no agent is paid to mend that. If a person then retries without allowing it, the agent is told.
pub fn failure(launcher: &JobLauncher, refusal: Option<&str>, account: String) -> NodeResult {
    let Some(refusal) = refusal else { return NodeResult::new(Outcome::Failed, account) };
    let card_and_node = (launcher.job.card_ref.clone(), launcher.job.name().to_owned());
    let is_the_first_time = launcher.parts.refusals.lock().insert(card_and_node);
    if is_the_first_time {
        let advice = "Then retry. Or retry as it is, to have the agent do without.";
        return NodeResult::new(Outcome::Blocked, format!("{refusal} {advice}\n\n{account}"));
    }
    let advice = "A person has seen that, and wants the work done without it.";
    NodeResult::new(Outcome::Failed, format!("{refusal} {advice}\n\n{account}"))
}

/// The node's line, with its placeholders filled in.
pub fn script_of(launcher: &JobLauncher) -> String {
    script::script(&launcher.job.run, |name| launcher.placeholder(name))
}

/// The node's line as the next agent is told of it. Placeholders for what people and agents wrote
/// stay unfilled, since that text may be long or untrusted.
fn line_as_shown(launcher: &JobLauncher) -> String {
    fill(&launcher.job.run, |name| match name {
        "ref" | "branch" | "base" | "relay" | "url" | "task_id" => launcher.placeholder(name),
        _ => None,
    })
}

/// Writes the node's script to a file, and returns the command that runs it.
fn write_the_script(launcher: &JobLauncher, log: &mut JobLog) -> Result<Vec<OsString>> {
    launcher.files.write(node_files::SCRIPT, script_of(launcher))?;
    launcher.files.remove(node_files::OUTCOME)?;
    log.line(format!("$ {}", launcher.job.run));
    Ok(vec!["/bin/sh".into(), launcher.files.path_of(node_files::SCRIPT).into()])
}

fn time_limit(launcher: &JobLauncher) -> Duration {
    Duration::from_secs_f64(launcher.job.timeout_s)
}
