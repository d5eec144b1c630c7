//! Takes out a lease on a job, and gathers all that its runner needs to know.

use crate::board::keys::new_secret;
use crate::board::runs::RunDriver;
use crate::board::{ReadTx, Result, WriteTx};
use crate::engine::guidance;
use crate::model::card::{BranchOrigin, Card};
use crate::model::flow::{Isolation, Node, NodeType};
use crate::model::harness::Harness;
use crate::model::ids::BranchName;
use crate::model::protocol::{
    AgentSettings, AssignedWork, Assignment, Commits, NodeAssignment, Vars,
};
use crate::model::run::job::{Job, JobState};
use crate::model::run::{Attempt, Outcome, Run};
use crate::model::runner::Runner;
use crate::model::text;
use crate::model::time::Time;

/// What a node takes from the board's settings. They are read at the claim, so that a person can
/// mend them while the job waits.
pub(in crate::board) struct Means {
    run: String,
    harness: Option<Harness>,
    model: Option<String>,
    agent: Option<String>,
    check: Option<Vec<String>>,
}

impl ReadTx<'_> {
    /// The inner error says what the board lacks, and how to supply it.
    pub(in crate::board) fn means_for(
        &self,
        node: &Node,
    ) -> Result<std::result::Result<Means, String>> {
        let verify_command = &self.board.settings.verify_command;
        if node.needs_the_verify_command() && verify_command.is_none() {
            let lack = "The board has no test command. Set one with `relay settings verify_command \"COMMAND\"`.";
            return Ok(Err(lack.to_owned()));
        }
        let run = node.run.clone().or_else(|| verify_command.clone()).unwrap_or_default();
        if node.kind != NodeType::Agent {
            return Ok(Ok(Means { run, harness: None, model: None, agent: None, check: None }));
        }
        let (agents, harnesses) = (self.agents()?, self.harnesses()?);
        Ok(self.choose_agent(&agents, node.llm.as_deref()).map(|agent| Means {
            run,
            harness: harnesses.into_iter().find(|harness| harness.key == agent.harness),
            model: node.model.clone().or_else(|| agent.model.clone()),
            agent: Some(agent.name.clone()),
            check: match verify_command.clone().filter(|_| node.is_checked_by_the_verify_command())
            {
                Some(line) => Some(vec!["/bin/sh".to_owned(), "-c".to_owned(), line]),
                None => node.success_check.clone(),
            },
        }))
    }

    /// What people said from `since` on is guidance.
    pub(in crate::board) fn card_vars(&self, card: &Card, since: Time) -> Result<Vars> {
        let (card_ref, text) = (self.ref_of(card.id), self.db.card_text(card.id)?);
        let notes = guidance::notes(&self.db.timeline(card.id)?, since);
        let list = |lines: Vec<String>| (!lines.is_empty()).then(|| lines.join("\n"));
        let tasks = self.db.task_summaries(card.id)?.into_iter().map(|task| {
            format!("- [{}] {} (task {})", if task.done { "x" } else { " " }, task.title, task.id)
        });
        let attachments = self.db.attachments(card.id)?.into_iter().map(|file| {
            format!(
                "- {} (attachment {}{})",
                file.filename,
                file.id,
                if file.mockup { ", a mock-up" } else { "" }
            )
        });
        Ok(Vars {
            branch: card
                .branch
                .clone()
                .unwrap_or_else(|| BranchName::default_for(&card_ref, &card.title)),
            card_ref,
            title: card.title.clone(),
            description: text.description,
            spec: text.spec,
            acceptance_criteria: text.acceptance_criteria,
            plan: text.plan,
            tasks: list(tasks.collect()),
            attachments: list(attachments.collect()),
            discussion: notes.discussion,
            guidance: notes.guidance,
            untrusted: card.is_untrusted,
            conversation: None,
            task: None,
            task_id: None,
            task_body: None,
            findings: None,
            prior_detail: None,
        })
    }
}

impl WriteTx<'_> {
    pub(super) fn assign(
        &self,
        driver: RunDriver,
        job: Job,
        mut attempt: Attempt,
        node: &Node,
        means: Means,
        runner: &Runner,
    ) -> Result<Assignment> {
        let RunDriver { card, run, .. } = driver;
        let commits = self.commits(card, runner, job.isolation)?;
        let (lease_token, job_token) = (new_secret("lease"), new_secret("job"));
        let lease = self.board.settings.lease(job.isolation);
        let job = Job {
            state: JobState::Claimed,
            not_before: None,
            runner_id: Some(runner.id),
            claims: job.claims + 1,
            claimed_at: Some(self.now),
            lease_hash: Some(text::digest(&lease_token)),
            lease_until: Some(self.now + lease),
            token_hash: Some(text::digest(&job_token)),
            ..job
        };
        self.db.save_job(&job)?;
        if runner.first_claim_at.is_none() {
            self.db.note_a_first_claim(runner.id, self.now)?;
        }
        let log_offset = attempt.started_at.map_or(Ok(0), |_| self.files.log_size(&attempt.id))?;
        if node.kind == NodeType::Agent {
            self.hand_on_the_session(&mut attempt, runner)?;
            self.db.deliver_steers(card.id, attempt.id)?;
        }
        attempt.runner = Some(runner.name.clone());
        (attempt.agent, attempt.harness) =
            (means.agent, means.harness.as_ref().map(|harness| harness.key.clone()));
        attempt.started_at.get_or_insert(self.now);
        self.db.save_attempt(&attempt)?;
        let base_checks = node
            .runs_the_verify_command()
            .then(|| self.db.base_checks(&self.board.settings.test_commands(), card.id))
            .transpose()?;
        let vars = self.vars(card, &run, &attempt)?;
        let success_check =
            means.check.map(|argv| self.success_check(argv, node, &run, &attempt)).transpose()?;
        let work = NodeAssignment {
            run_id: run.id,
            node_id: node.key.clone(),
            node_type: node.kind,
            isolation: job.isolation,
            in_fan_out: job.fan_out_branch_id.is_some(),
            agent: AgentSettings {
                harness: means.harness,
                model: means.model,
                effort: node.effort.clone(),
                subagent: node.agent.clone(),
                resume_session: attempt.session_id,
                session_spend: attempt.session_spend,
            },
            branch_is_new: card.branch_origin == BranchOrigin::Proposed,
            commits,
            setup_command: self.board.settings.setup_command.clone(),
            may_say_not_yet: node.may_say_not_yet(),
            base_checks,
            success_check,
        };
        Ok(Assignment {
            id: job.id,
            card_ref: self.ref_of(card.id),
            work: AssignedWork::Node(Box::new(work)),
            run: means.run,
            vars,
            git_sha: card.git_sha.clone(),
            timeout_s: node.timeout().as_secs_f64(),
            log_offset,
            lease_token,
            lease_ttl_s: lease.as_secs(),
            job_token,
        })
    }

    /// A steered attempt may name its session only as it stops. No session leaves its machine.
    fn hand_on_the_session(&self, attempt: &mut Attempt, runner: &Runner) -> Result<()> {
        let history = self.db.attempts(attempt.run_id)?;
        let has_run =
            |earlier: &&Attempt| earlier.node_key == attempt.node_key && earlier.runner.is_some();
        let Some(last) = history.iter().rfind(has_run) else { return Ok(()) };
        if self.db.job_of(last.id)?.runner_id != Some(runner.id) {
            attempt.session_id = None;
        } else if last.outcome == Some(Outcome::Steered) {
            attempt.session_id.clone_from(&last.session_id);
            attempt.session_spend = last.session_spend;
        }
        Ok(())
    }

    /// Read before this claim is recorded, since it is about the claims that came before.
    fn commits(&self, card: &Card, runner: &Runner, isolation: Isolation) -> Result<Commits> {
        let (here, anywhere) = match isolation {
            Isolation::Exclusive => {
                (self.db.last_claim(card.id, Some(runner.id))?, self.db.last_claim(card.id, None)?)
            }
            Isolation::SharedClean => (None, None),
        };
        Ok(Commits {
            approved_sha: card.approved_sha.clone(),
            reviewed_sha: card.reviewed_sha.clone(),
            earlier_reviews: self.earlier_reviews(card)?,
            lacks_checkpoint: self.lacks_its_diff(card)?,
            remote_sha: card.remote_sha.clone(),
            blockers: self
                .db
                .blockers(card.id)?
                .into_iter()
                .filter_map(|blocker| blocker.landed_sha)
                .collect(),
            was_interrupted_here: here.as_ref().is_some_and(|(_, reported)| reported.is_none()),
            last_reported_here: here.and_then(|(_, reported)| reported),
            has_been_elsewhere: anywhere.is_some_and(|(last, _)| last != runner.id),
        })
    }

    fn vars(&self, card: &Card, run: &Run, attempt: &Attempt) -> Result<Vars> {
        let brought = self.db.attempt_text(attempt.id)?;
        let task = attempt.task_id.map(|id| self.db.task(card.id, id)).transpose()?.flatten();
        let since = card
            .rejection
            .iter()
            .map(|rejection| rejection.rejected_at)
            .fold(run.started_at, Ord::min);
        Ok(Vars {
            task_id: attempt.task_id.map(|id| id.to_string()),
            task: task.as_ref().map(|task| task.title.clone()),
            task_body: task.and_then(|task| task.body),
            findings: brought.findings,
            prior_detail: brought.prior_detail,
            ..self.card_vars(card, since)?
        })
    }
}
