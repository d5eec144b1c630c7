//! Runs the shell line of a gate, inside the sandbox, or of a shell node, outside it.

use std::time::Duration;

use anyhow::Result;

use super::attempt::Attempt;
use super::outcome::{NOT_YET, Verdict};
use super::shell_git::ShellGit;
use super::workplace::{Ran, Workplace};
use super::{node_files, script};
use crate::model::flow::NodeType;
use crate::model::run::Outcome;
use crate::repo::job_tree::JobTree;
use crate::runner::link::JobLog;
use crate::runner::sandbox::Home;
use crate::runner::supervisor::Ending;

/// Runs the node, and reaches its verdict.
pub fn run(attempt: &mut Attempt) -> Result<Verdict> {
    let job = attempt.job();
    let place = attempt.place;
    let ran = run_the_line(place, &attempt.tree.tree, attempt.context.log)?;
    if let Some(declared) = Verdict::declared(&place.files, job.node_type) {
        return Ok(declared);
    }
    if ran.succeeded() {
        return Ok(Verdict { detail: None, ..Verdict::new(Outcome::Succeeded, "") });
    }
    let account = ran.account(&job.run);
    if job.may_say_not_yet && ran.ending == Ending::Exited(NOT_YET.into()) {
        attempt.report.not_yet = true;
        return Ok(Verdict::new(Outcome::Blocked, ran.output.lines().last().unwrap_or(&account)));
    }
    Ok(failure(place, ran.refusal.as_deref(), account))
}

/// The verdict on a command that has failed. One that was refused something blocks the card, so that
/// no agent is paid to mend that. If a person then retries without allowing it, the agent is told.
pub fn failure(place: &Workplace, refusal: Option<&str>, account: String) -> Verdict {
    let Some(refusal) = refusal else { return Verdict::new(Outcome::Failed, account) };
    let is_news =
        place.parts.refusals.lock().insert((place.job.card_ref.clone(), place.job.node_id.clone()));
    if is_news {
        let advice = "Or retry as it is, to have the agent do without.";
        return Verdict::new(Outcome::Blocked, format!("{refusal} {advice}\n\n{account}"));
    }
    let advice = "A person has seen that, and wants the work done without it.";
    Verdict::new(Outcome::Failed, format!("{refusal} {advice}\n\n{account}"))
}

pub fn run_the_line(place: &Workplace, tree: &JobTree, log: &mut JobLog) -> Result<Ran> {
    let job = place.job;
    place
        .files
        .write(node_files::SCRIPT, script::script(&job.run, |name| place.placeholder(name)))?;
    place.files.remove(node_files::OUTCOME)?;
    let argv = vec!["/bin/sh".into(), place.files.path_of(node_files::SCRIPT).into()];
    let time_limit = Duration::from_secs_f64(job.timeout_s);
    log.line(format!("$ {}", job.run));
    let ran = if job.node_type == NodeType::Shell {
        let git = ShellGit::prepare(place, tree)?;
        let mut launch = place.launch_outside(argv, time_limit);
        git.add_to(&mut launch.variables);
        place.run(launch, log)?
    } else {
        place.run_inside(&place.confine(Home::Verdicts, place.access())?, argv, time_limit, log)?
    };
    if !ran.succeeded() {
        log.line(format!("[The command {}.]", ran.how()));
    }
    Ok(ran)
}
