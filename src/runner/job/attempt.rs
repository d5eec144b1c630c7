//! One attempt at a node, from making its tree ready to its verdict.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};

use super::outcome::NodeResult;
use super::requests::Answers;
use super::workplace::Workplace;
use super::{Parts, agent, checked, set_up, shell_node, verify};
use crate::model::flow::{Isolation, NodeType};
use crate::model::ids::CommitId;
use crate::model::protocol::{AssignedWork, Assignment, CheckpointUpload, NodeAssignment, Report};
use crate::model::run::Outcome;
use crate::repo::Salvage;
use crate::runner::link::{Finished, HeldJob, JobLog, make_checkpoint};
use crate::runner::sandbox::Home;
use crate::runner::secrets;
use crate::runner::supervisor::Stop;
use crate::runner::trees::{JobContext, Tools, TreeInUse};

/// A node at work in its tree.
pub struct RunningAttempt<'a, 'job> {
    pub place: &'a Workplace<'job>,
    pub node: &'job NodeAssignment,
    pub tree: &'a mut TreeInUse<'job>,
    pub context: &'a mut JobContext<'job>,
    /// What is known of the result besides its verdict, such as the session and its cost.
    pub report: &'a mut Report,
    /// It ran nothing, and so can have pushed nothing.
    pub has_reused_a_pass: bool,
}

/// Runs a job, and fills in what is known of its result besides the verdict.
pub fn run(
    parts: &Parts,
    held: &HeldJob,
    log: &mut JobLog,
    bundle: &Path,
    finished: &mut Finished,
) -> Result<NodeResult> {
    let job = &held.assignment;
    let commands = parts.executor.commands(Arc::clone(&held.control))?;
    let mut publisher = parts.publisher.through(commands.outside());
    if let Some(node) = job.node()
        && node.isolation == Isolation::Exclusive
    {
        publisher =
            publisher.for_a_card(&job.vars.branch, parts.listings.lock().remove(&node.run_id));
    }
    let tokens = [&job.job_token, &job.lease_token, parts.link.client.key()];
    log.masker = secrets::masker(&publisher.repo, &parts.config.copy, &tokens)?;
    let masker = log.masker.clone();
    let tools = Tools { commands: &commands, publisher: &publisher };
    let mut context = JobContext { job: held, link: &parts.link, log, tools };
    let folder = commands.temporary_folder();

    let node = match &job.work {
        AssignedWork::Node(node) => node,
        AssignedWork::Talk(_) => {
            let layout = parts.trees.enter_to_talk(&mut context)?;
            let place = Workplace::new(parts, job, tools, layout, job.vars.branch.clone())?;
            let answers =
                Answers { masker: &masker, fetch_the_base: &|| publisher.fetch_base().map(drop) };
            let verdict =
                answers.during(folder, || agent::talk(&place, &mut context, &mut finished.report));
            place.note_a_session(held.session_id())?;
            return verdict;
        }
    };

    let mut tree = parts.trees.enter(node, &mut context)?;
    let job_tree = tree.tree.clone();
    let place = Workplace::new(parts, job, tools, job_tree.layout.clone(), tree.branch.clone())?;
    let fetch_the_base = || parts.trees.fetch_the_base_for(&job_tree, tools);
    let answers = Answers { masker: &masker, fetch_the_base: &fetch_the_base };
    let report = &mut finished.report;
    let mut attempt = RunningAttempt {
        place: &place,
        node,
        tree: &mut tree,
        context: &mut context,
        report,
        has_reused_a_pass: false,
    };
    let verdict = answers.during(folder, || attempt.perform());
    place.note_a_session(held.session_id())?;
    let verdict = verdict?;
    finished.checkpoint = attempt.checkpoint(bundle)?;
    // After any other outcome a person may act, and the next node must see what they have pushed.
    if verdict.outcome == Outcome::Succeeded {
        let mut listings = parts.listings.lock();
        listings.retain(|_, listing| listing.is_fresh());
        if let Some(listing) = publisher.take_the_listing() {
            listings.insert(node.run_id, listing);
        }
    }
    Ok(verdict)
}

impl<'job> RunningAttempt<'_, 'job> {
    pub fn job(&self) -> &'job Assignment {
        self.place.job
    }

    pub fn has_a_branch(&self) -> bool {
        self.node.isolation == Isolation::Exclusive
    }

    pub fn has_the_tree_to_itself(&self) -> bool {
        self.has_a_branch() && !self.node.in_fan_out
    }

    /// Sets the loose files aside, so that only what would land is judged.
    pub fn clear_the_tree(&self) -> Result<Option<Salvage>> {
        if !self.has_the_tree_to_itself() {
            return Ok(None);
        }
        self.tree.tree.salvage_loose_files(self.job().card_ref.as_str())
    }

    /// Sets aside what a gate or a check has left. Only large salvage is news for the card.
    pub fn clear_away_a_commands_files(&mut self) -> Result<()> {
        match self.clear_the_tree()? {
            Some(salvage) if salvage.is_large() => self.context.announce([salvage]),
            Some(salvage) => self.context.log.line(salvage),
            None => {}
        }
        Ok(())
    }

    fn perform(&mut self) -> Result<NodeResult> {
        let job = self.job();
        let is_a_gate = self.node.node_type == NodeType::Gate;
        let set_aside = if is_a_gate { self.clear_the_tree()? } else { None };
        let note_on_loose_files = set_aside
            .as_ref()
            .map(|kept| format!("The gate judges only what is committed. {kept}"));
        self.context.announce(set_aside);

        let mut setup_failure = None;
        if self.tree.is_first && !self.node.runs_the_verify_command() {
            let home = match self.node.node_type {
                NodeType::Agent => Home::Agents,
                NodeType::Shell => self.place.parts.trees.home_of(&self.place.layout.key),
                _ => Home::Verdicts,
            };
            setup_failure = set_up::prepare(self, home)?;
            if self.node.node_type == NodeType::Shell && self.has_a_branch() {
                self.prepare_to_publish()?;
            }
        }
        self.tree.begin(self.context)?;
        let start = if self.has_the_tree_to_itself() { Some(self.tree.place()?) } else { None };
        let verdict = match setup_failure {
            Some(failure) => Ok(failure),
            None => self.run_the_node(),
        };
        let verdict = match verdict {
            Err(error) if error.is::<Stop>() => return Err(error),
            Ok(verdict) if verdict.outcome == Outcome::Failed => {
                Ok(verdict.with_a_note(note_on_loose_files))
            }
            verdict => verdict,
        };
        if !self.has_reused_a_pass {
            self.context.tools.publisher.take_the_listing();
        }

        let branch = self.has_a_branch().then_some(&self.place.branch);
        self.tree.end(self.context, branch)?;
        if let Some(start) = &start {
            self.tree.keep_dropped_commits(start, self.context)?;
        }
        if is_a_gate && !self.node.runs_the_verify_command() {
            self.clear_away_a_commands_files()?;
        }
        if self.has_a_branch() && self.node.node_type != NodeType::Shell {
            self.place
                .parts
                .trees
                .own_commits
                .add(&job.card_ref, &self.tree.tree.inside.moves()?)?;
        }
        self.tree.finish(self.context)?;
        let verdict = verdict?;
        if self.has_a_branch() && !self.has_reused_a_pass {
            self.look_for_escaped_commits(&verdict)?;
        }
        Ok(verdict)
    }

    fn run_the_node(&mut self) -> Result<NodeResult> {
        match (self.node.node_type, &self.node.success_check) {
            (NodeType::Agent, Some(check)) => checked::run(self, check),
            (NodeType::Agent, None) => {
                agent::run(self.place, self.context, self.report, &self.tree.tree)
                    .map(|(verdict, _)| verdict)
            }
            _ if self.node.runs_the_verify_command() => verify::gate(self),
            _ => shell_node::run(self),
        }
    }

    /// Makes the card's commits fit for a shell node to push.
    fn prepare_to_publish(&mut self) -> Result<()> {
        let job = self.job();
        let own_commits = &self.place.parts.trees.own_commits;
        self.check_own_commits()?;
        own_commits.begin_publishing(&job.card_ref)?;

        let tree = &self.tree.tree;
        if tree.inside.is_rebasing()? {
            return Ok(());
        }
        self.context.announce(tree.export()?);
        let publisher = self.context.tools.publisher;
        let tip = self.tip()?;
        let pushed = self.node.commits.remote_sha.as_ref();
        let prepared = publisher.prepare_commits(&tip, pushed, &self.context.log.masker)?;
        if prepared != tip {
            tree.inside.check_out(Some(&self.place.branch), &prepared)?;
        }
        Ok(())
    }

    fn look_for_escaped_commits(&mut self, verdict: &NodeResult) -> Result<()> {
        let job = self.job();
        let has_published = verdict.landed_sha.is_some() || verdict.remote_sha.is_some();
        if self.node.node_type == NodeType::Shell && has_published {
            return self.place.parts.trees.own_commits.publish_all(&job.card_ref);
        }
        self.check_own_commits()
    }

    /// A remote or a board that is out of reach is no reason to stop, since this is done again later.
    fn check_own_commits(&mut self) -> Result<()> {
        let own_commits = &self.place.parts.trees.own_commits;
        match own_commits.check(
            &self.job().card_ref,
            self.context.tools.publisher,
            self.context.link,
        ) {
            Err(error) if error.is::<Stop>() => return Err(error),
            Err(error) => self.context.log.line(format!("[Could not look at the base. {error:#}]")),
            Ok(()) => {}
        }
        Ok(())
    }

    /// Reports the branch's commit, and returns its checkpoint if the board does not have that yet.
    fn checkpoint(&mut self, bundle: &Path) -> Result<Option<CheckpointUpload>> {
        if !self.has_a_branch() {
            return Ok(None);
        }
        let job = self.job();
        let publisher = self.context.tools.publisher;
        let tip = self.tip()?;
        let mut checkpoint = None;
        if Some(&tip) != job.git_sha.as_ref() || self.node.commits.lacks_checkpoint {
            let fork =
                self.place.parts.trees.own_commits.diff_base(&job.card_ref, publisher, &tip)?;
            checkpoint = Some(make_checkpoint(
                &publisher.repo,
                &publisher.base,
                job,
                self.node,
                &fork,
                &tip,
                bundle,
            )?);
        }
        self.report.git_sha = Some(tip);
        Ok(checkpoint)
    }

    fn tip(&self) -> Result<CommitId> {
        self.place
            .parts
            .publisher
            .repo
            .tip(&self.place.branch)?
            .context("The node deleted the card's branch.")
    }
}
