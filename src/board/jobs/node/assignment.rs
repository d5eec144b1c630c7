//! Gathers all that a runner needs to know for an attempt at a node.

use crate::board::jobs::instructions::JobInstructions;
use crate::board::runs::RunDriver;
use crate::board::{ReadTx, Result};
use crate::model::card::Card;
use crate::model::flow::{Isolation, Node, NodeType, prompts};
use crate::model::harness::Harness;
use crate::model::protocol::{
    AgentSettings, AssignedWork, CardVariables, KnownCommits, NodeAssignment,
};
use crate::model::remedy::Message;
use crate::model::repository::Repository;
use crate::model::run::agent_choice::AgentChoice;
use crate::model::run::job::NodeWork;
use crate::model::run::{Attempt, Run};
use crate::model::runner::Runner;
use crate::model::workspace::BranchOrigin;

/// A node's command, agent and check, with the board's settings filled in.
///
/// Those are read at the claim, so that a person can mend them while the job waits.
#[derive(Default)]
pub(in crate::board) struct ResolvedNode {
    run: String,
    pub agent: Option<String>,
    pub harness: Option<Harness>,
    model: Option<String>,
    effort: Option<String>,
    subagent: Option<String>,
    check: Option<Vec<String>>,
}

impl ResolvedNode {
    /// Its agent's CLI and values, with no session.
    pub fn into_agent_settings(self) -> AgentSettings {
        let ResolvedNode { harness, model, effort, subagent, .. } = self;
        AgentSettings { harness, model, effort, subagent, ..AgentSettings::default() }
    }
}

impl ReadTx<'_> {
    /// Fills in a node. The inner error says what the board lacks for that, and how to supply it.
    pub(in crate::board) fn resolve_node(
        &self,
        node: &Node,
        repo: &Repository,
        choice: &AgentChoice,
    ) -> Result<std::result::Result<ResolvedNode, Message>> {
        let verify_command = &repo.commands.verify_command;
        if node.needs_the_verify_command() && verify_command.is_none() {
            return Ok(Err(repo.lack_of_a_test_command()));
        }
        let run = node.run.clone().or_else(|| verify_command.clone()).unwrap_or_default();
        if node.kind != NodeType::Agent {
            return Ok(Ok(ResolvedNode { run, ..ResolvedNode::default() }));
        }
        let agents = self.agents()?;
        let agent = match self.choose_agent(&agents, node.llm.as_deref().or(choice.name.as_deref()))
        {
            Ok(agent) => agent,
            Err(lack) => return Ok(Err(lack)),
        };
        let check = match verify_command {
            Some(line) if node.is_checked_by_the_verify_command() => {
                Some(vec!["/bin/sh".to_owned(), "-c".to_owned(), line.clone()])
            }
            _ => node.success_check.clone(),
        };
        let mut resolved = ResolvedNode {
            run,
            agent: Some(agent.name.clone()),
            harness: self.harnesses()?.into_iter().find(|harness| harness.key == agent.harness),
            model: agent.model.clone(),
            check,
            ..ResolvedNode::default()
        };
        // A node's model, effort and sub-agent are names that only the CLI it was written for knows.
        let written_for = self.choose_agent(&agents, node.llm.as_deref());
        if choice.replaces.is_none() && written_for.is_ok_and(|own| own.harness == agent.harness) {
            resolved.model = node.model.clone().or(resolved.model);
            resolved.effort.clone_from(&node.effort);
            resolved.subagent.clone_from(&node.agent);
        }
        Ok(Ok(resolved))
    }

    /// What a runner is told of an attempt. It is read before the claim is recorded, since some of
    /// it is about the claims that came before.
    pub(super) fn instructions_for(
        &self,
        work: &NodeWork,
        attempt: &Attempt,
        node: &Node,
        resolved: ResolvedNode,
        driver: &RunDriver,
        runner: &Runner,
    ) -> Result<JobInstructions> {
        let card = &*driver.card;
        let run = &driver.run;
        let commands = self.repository(card.workspace.repo_id)?.commands;
        let success_check = match resolved.check {
            Some(argv) => Some(self.success_check(argv, node, run, attempt)?),
            None => None,
        };
        let base_checks = if node.runs_the_verify_command() {
            Some(self.db.base_checks(&commands.test_commands(), card.id)?)
        } else {
            None
        };
        let mut vars = self.attempt_vars(card, run, attempt)?;
        let mut prompt_or_line = resolved.run;
        if node.kind == NodeType::Agent {
            vars.test_command.clone_from(&commands.verify_command);
            self.add_earlier_work(&mut vars, node, attempt, run)?;
            let occasion = self.occasion(attempt, &vars, driver)?;
            prompt_or_line = prompts::expand(&prompt_or_line, occasion);
        }
        let assigned = NodeAssignment {
            run_id: run.id,
            node_id: node.key.clone(),
            node_type: node.kind,
            isolation: work.isolation,
            in_fan_out: attempt.fan_out_branch_id.is_some(),
            agent: AgentSettings {
                harness: resolved.harness,
                model: resolved.model,
                effort: resolved.effort,
                subagent: resolved.subagent,
                resume_session: attempt.session_id.clone(),
                session_spend: attempt.session_spend,
            },
            branch_is_new: card.workspace.branch_origin == BranchOrigin::Proposed,
            adopts_the_branch: card.workspace.branch_origin == BranchOrigin::Named
                && card.workspace.start_sha.is_none(),
            is_a_revert: self.db.revert_by(card.id)?.is_some(),
            picked_try: self.try_behind(card)?,
            commits: self.commits(card, runner, work.isolation)?,
            setup_command: commands.setup_command,
            may_say_not_yet: node.may_say_not_yet(),
            base_checks,
            success_check,
        };
        let was_claimed_before = attempt.started_at.is_some();
        Ok(JobInstructions {
            work: AssignedWork::Node(Box::new(assigned)),
            run: prompt_or_line,
            vars,
            git_sha: card.workspace.head_sha.clone(),
            timeout_s: node.timeout().as_secs_f64(),
            log_offset: if was_claimed_before { self.files.log_size(&attempt.id)? } else { 0 },
        })
    }

    pub(in crate::board::jobs) fn commits(
        &self,
        card: &Card,
        runner: &Runner,
        isolation: Isolation,
    ) -> Result<KnownCommits> {
        let workspace = &card.workspace;
        let mut commits = self.known_commits(card, runner)?;
        if isolation == Isolation::Exclusive {
            if let Some((_, reported)) = self.db.last_claim(workspace, Some(runner.id))? {
                commits.was_interrupted_here = reported.is_none();
                commits.last_reported_here = reported;
            }
            if let Some((last_runner, _)) = self.db.last_claim(workspace, None)? {
                commits.has_been_elsewhere = last_runner != runner.id;
            }
        }
        Ok(commits)
    }

    fn attempt_vars(&self, card: &Card, run: &Run, attempt: &Attempt) -> Result<CardVariables> {
        let started_at = self.start_of_its_guidance(run)?;
        let guidance_since = match &card.rejection {
            Some(rejection) => rejection.rejected_at.min(started_at),
            None => started_at,
        };
        let mut vars = self.card_vars(card, guidance_since)?;
        let text = self.db.attempt_text(attempt.id)?;
        vars.findings = text.findings;
        vars.prior_detail = text.prior_detail;
        if let Some(id) = attempt.task_id {
            vars.task_id = Some(id.to_string());
            if let Some(task) = self.db.task(card.id, id)? {
                vars.task = Some(task.title);
                vars.task_body = task.body;
            }
        }
        Ok(vars)
    }
}
