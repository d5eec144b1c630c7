//! Gives each kind of job its tree, and runs it there while the runner answers its requests.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use super::attempt::RunningAttempt;
use super::launcher::JobLauncher;
use super::outcome::NodeResult;
use super::parts::RunnerParts;
use super::requests::RequestHandler;
use super::{agent, node, preview, restack, revert, terminal, verify};
use crate::model::flow::Isolation;
use crate::model::protocol::{AssignedWork, JobReport, NodeAssignment};
use crate::model::run::Outcome;
use crate::model::terminal::TerminalMode;
use crate::runner::link::{HeldJob, JobLog, JobResult};
use crate::runner::secrets;
use crate::runner::trees::{JobContext, TreeTools};

/// Runs a job, and fills in what is known of its result besides the verdict.
pub fn run(
    parts: &RunnerParts,
    held: &HeldJob,
    log: &mut JobLog,
    bundle: &Path,
    finished: &mut JobResult,
) -> Result<NodeResult> {
    let job = &held.assignment;
    let commands = parts.executor.commands(Arc::clone(&held.control))?;
    let mut publisher = parts.publisher.through(commands.outside()).for_a_job(job);
    if let Some(node) = job.node()
        && node.isolation == Isolation::Exclusive
    {
        let last_listing = parts.listings.lock().remove(&node.run_id);
        publisher = publisher.for_a_card(&job.vars.branch, last_listing);
    }
    let tokens = [&job.job_token, &job.lease_token, parts.link.client.key()];
    log.masker = secrets::masker_for_clone(&publisher.repo, &parts.config.copy, &tokens)?;
    publisher.fetch_a_missing_base()?;
    finished.base = Some(publisher.base.to_string());
    let tools = TreeTools { commands: &commands, publisher: &publisher };
    let context = JobContext { job: held, link: &parts.link, log, tools };
    match &job.work {
        AssignedWork::Node(node) => run_a_node(parts, node, context, bundle, finished),
        AssignedWork::Terminal(work) => run_a_node(parts, &work.step, context, bundle, finished),
        AssignedWork::Preview(work) => preview::run(parts, work, context),
        AssignedWork::Restack(work) => restack::run(parts, work, context, bundle, finished),
        AssignedWork::Revert(work) => revert::run(work, context, bundle, finished),
        AssignedWork::Talk(_) => run_a_talk_turn(parts, context, &mut finished.report),
        AssignedWork::Evidence(work) => {
            verify::experiments(parts, work, context, &mut finished.report)
        }
    }
}

fn run_a_talk_turn(
    parts: &RunnerParts,
    mut context: JobContext,
    report: &mut JobReport,
) -> Result<NodeResult> {
    let JobContext { job: held, tools, .. } = context;
    let job = &held.assignment;
    let layout = parts.trees.enter_to_talk(&mut context)?;
    let launcher = JobLauncher::new(parts, job, tools, layout, job.vars.branch.clone())?;

    let masker = context.log.masker.clone();
    let fetch_the_base = || {
        tools.publisher.fetch_base()?;
        Ok(())
    };
    let requests = RequestHandler { masker: &masker, fetch_the_base: &fetch_the_base };
    let folder = tools.commands.temporary_folder();
    let node_result = requests.during(folder, || agent::talk(&launcher, &mut context, report));
    launcher.note_a_session(held.session_id())?;
    node_result
}

fn run_a_node<'job>(
    parts: &'job RunnerParts,
    node: &'job NodeAssignment,
    mut context: JobContext<'job>,
    bundle: &Path,
    finished: &mut JobResult,
) -> Result<NodeResult> {
    let JobContext { job: held, tools, .. } = context;
    let mut tree = parts.trees.enter(node, &mut context)?;
    let job_tree = tree.tree.clone();
    let layout = job_tree.layout.clone();
    let launcher = JobLauncher::new(parts, &held.assignment, tools, layout, tree.branch.clone())?;

    let masker = context.log.masker.clone();
    let fetch_the_base = || parts.trees.fetch_the_base_for(&job_tree, tools);
    let requests = RequestHandler { masker: &masker, fetch_the_base: &fetch_the_base };
    let mut attempt = RunningAttempt {
        launcher: &launcher,
        node,
        tree: &mut tree,
        context: &mut context,
        report: &mut finished.report,
        has_reused_a_pass: false,
        start: parts.publisher.repo.tip(&launcher.branch)?,
    };
    let work = || match &held.assignment.work {
        AssignedWork::Terminal(work) => terminal::run(&mut attempt, work.mode),
        _ => node::run(&mut attempt),
    };
    let node_result = requests.during(tools.commands.temporary_folder(), work);
    launcher.note_a_session(held.session_id())?;
    let node_result = node_result?;
    finished.checkpoint = attempt.checkpoint(bundle)?;
    if let AssignedWork::Terminal(work) = &held.assignment.work
        && work.mode == TerminalMode::Folder
        && node_result.outcome == Outcome::Succeeded
    {
        terminal::hand_to_an_editor(&mut attempt)?;
    }
    if node_result.landed_sha.is_some() {
        parts.trees.revert_watch.add(&tools.publisher.base.branch)?;
    }

    // After any other outcome a person may act, and the next node must see what they have pushed.
    if node_result.outcome == Outcome::Succeeded {
        let mut listings = parts.listings.lock();
        listings.retain(|_, listing| listing.is_fresh());
        if let Some(listing) = tools.publisher.take_the_listing() {
            listings.insert(node.run_id, listing);
        }
    }
    Ok(node_result)
}
