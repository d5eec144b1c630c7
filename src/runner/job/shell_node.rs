//! Runs the shell line of a gate, inside the sandbox, or of a shell node, outside it.

use std::ffi::OsString;
use std::time::Duration;

use anyhow::Result;

use super::attempt::RunningAttempt;
use super::outcome::{NOT_YET, NodeResult};
use super::shell_git::ShellGit;
use super::workplace::Workplace;
use super::{node_files, script};
use crate::model::flow::NodeType;
use crate::model::run::Outcome;
use crate::runner::link::JobLog;
use crate::runner::sandbox::Home;
use crate::runner::supervisor::Ending;
use crate::runner::tree_commands::{Ran, TreeCommands};

/// Runs the node in its own tree, and reaches its verdict.
pub fn run(attempt: &mut RunningAttempt) -> Result<NodeResult> {
    let place = attempt.place;
    let log = &mut *attempt.context.log;
    let commands = place.commands_in(&place.layout);
    let ran = if attempt.node.node_type == NodeType::Shell {
        let git = ShellGit::prepare(place, &attempt.tree.tree)?;
        let mut launch = place.launch_outside(write_the_script(place, log)?, time_limit(place));
        git.add_to(&mut launch.variables);
        commands.run(launch, log).inspect(|ran| ran.log_a_failure(log))?
    } else {
        run_a_gate(place, &commands.as_in_ci(), log)?
    };
    Ok(verdict_on(attempt, &ran))
}

pub fn run_a_gate(place: &Workplace, commands: &TreeCommands, log: &mut JobLog) -> Result<Ran> {
    let argv = write_the_script(place, log)?;
    let ran = commands.run_inside(Home::Verdicts, argv, time_limit(place), log)?;
    ran.log_a_failure(log);
    Ok(ran)
}

/// The node's verdict, once its line has run.
pub fn verdict_on(attempt: &mut RunningAttempt, ran: &Ran) -> NodeResult {
    let job = attempt.job();
    let place = attempt.place;
    if let Some(declared) = NodeResult::declared(&place.files, attempt.node.node_type) {
        return declared;
    }
    if ran.succeeded() {
        return NodeResult::succeeded();
    }
    let account = ran.account(&job.run);
    if attempt.node.may_say_not_yet && ran.ending == Ending::Exited(NOT_YET.into()) {
        attempt.report.not_yet = true;
        return NodeResult::new(Outcome::Blocked, ran.output.lines().last().unwrap_or(&account));
    }
    failure(place, ran.refusal.as_deref(), account)
}

/// The verdict on a command that has failed. One that was refused something blocks the card, so that
/// no agent is paid to mend that. If a person then retries without allowing it, the agent is told.
pub fn failure(place: &Workplace, refusal: Option<&str>, account: String) -> NodeResult {
    let Some(refusal) = refusal else { return NodeResult::new(Outcome::Failed, account) };
    let is_news = place
        .parts
        .refusals
        .lock()
        .insert((place.job.card_ref.clone(), place.job.name().to_owned()));
    if is_news {
        let advice = "Or retry as it is, to have the agent do without.";
        return NodeResult::new(Outcome::Blocked, format!("{refusal} {advice}\n\n{account}"));
    }
    let advice = "A person has seen that, and wants the work done without it.";
    NodeResult::new(Outcome::Failed, format!("{refusal} {advice}\n\n{account}"))
}

/// The node's line, with its placeholders filled in.
pub fn script_of(place: &Workplace) -> String {
    script::script(&place.job.run, |name| place.placeholder(name))
}

/// Returns the command that runs it.
fn write_the_script(place: &Workplace, log: &mut JobLog) -> Result<Vec<OsString>> {
    place.files.write(node_files::SCRIPT, script_of(place))?;
    place.files.remove(node_files::OUTCOME)?;
    log.line(format!("$ {}", place.job.run));
    Ok(vec!["/bin/sh".into(), place.files.path_of(node_files::SCRIPT).into()])
}

fn time_limit(place: &Workplace) -> Duration {
    Duration::from_secs_f64(place.job.timeout_s)
}
