//! Takes out a lease on a job, and gathers all that its runner needs to know.

use crate::board::keys::new_secret;
use crate::board::runs::Progress;
use crate::board::{Result, Tx};
use crate::engine::guidance;
use crate::model::card::{self, BranchOrigin, Card};
use crate::model::flow::{Isolation, Node, NodeType};
use crate::model::harness::Harness;
use crate::model::protocol::{Assignment, Vars};
use crate::model::run::{Execution, Job, JobState, Run, Runner};
use crate::model::text;

/// What a node takes from the board's settings. They are read at the claim, so that a person can
/// mend them while the job waits.
pub(super) struct Means {
    run: String,
    harness: Option<Harness>,
    model: Option<String>,
}

impl Tx<'_> {
    /// The inner error says what the board lacks, and how to supply it.
    pub(super) fn means_for(&self, node: &Node) -> Result<std::result::Result<Means, String>> {
        let verify_command = &self.board.settings.verify_command;
        let Some(run) = node.run.clone().or_else(|| verify_command.clone()) else {
            let lack = "The board has no test command. Set one with `relay settings verify_command \"COMMAND\"`.";
            return Ok(Err(lack.to_owned()));
        };
        if node.kind != NodeType::Agent {
            return Ok(Ok(Means { run, harness: None, model: None }));
        }
        let (agents, harnesses) = (self.agents()?, self.harnesses()?);
        Ok(self.choose_agent(&agents, node.llm.as_deref()).map(|agent| Means {
            run,
            harness: harnesses.into_iter().find(|harness| harness.key == agent.harness),
            model: node.model.clone().or_else(|| agent.model.clone()),
        }))
    }

    pub(super) fn assign(
        &self,
        progress: Progress,
        job: Job,
        node: &Node,
        means: Means,
        runner: &Runner,
    ) -> Result<Assignment> {
        let Progress { card, run, .. } = progress;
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
        let mut attempt = self.db.execution(job.execution_id)?;
        attempt.runner = Some(runner.name.clone());
        attempt.started_at.get_or_insert(self.now);
        self.db.save_execution(&attempt)?;
        if job.isolation == Isolation::Exclusive && card.runner_id.replace(runner.id).is_none() {
            self.db.save_card(card)?;
        }
        Ok(Assignment {
            id: job.id,
            kind: "node".to_owned(),
            run_id: run.id,
            card_ref: self.ref_of(card.id),
            node_id: node.key.clone(),
            node_type: node.kind,
            isolation: job.isolation,
            in_fan_out: job.branch_id.is_some(),
            run: means.run,
            vars: self.vars(card, &run, &attempt)?,
            agent: node.agent.clone(),
            harness: means.harness,
            model: means.model,
            effort: node.effort.clone(),
            resume_session: attempt.session_id,
            session_spend: attempt.session_spend,
            git_sha: card.git_sha.clone(),
            branch_is_new: card.branch_origin == BranchOrigin::Proposed,
            setup_command: self.board.settings.setup_command.clone(),
            timeout_s: node.timeout().as_secs_f64(),
            log_offset: self.files.log_size(attempt.id)?,
            lease_token,
            lease_ttl_s: lease.as_secs(),
            job_token,
        })
    }

    fn vars(&self, card: &Card, run: &Run, attempt: &Execution) -> Result<Vars> {
        let (card_ref, text) = (self.ref_of(card.id), self.db.card_text(card.id)?);
        let brought = self.db.execution_text(attempt.id)?;
        let task = attempt.task_id.map(|id| self.db.task(card.id, id)).transpose()?.flatten();
        let since = card
            .rejection
            .iter()
            .map(|rejection| rejection.rejected_at)
            .fold(run.started_at, Ord::min);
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
                .unwrap_or_else(|| card::default_branch(&card_ref, &card.title)),
            card_ref,
            title: card.title.clone(),
            description: text.description,
            spec: text.spec,
            acceptance_criteria: text.acceptance_criteria,
            plan: text.plan,
            tasks: list(tasks.collect()),
            attachments: list(attachments.collect()),
            discussion: notes.discussion,
            task_id: attempt.task_id.map(|id| id.to_string()),
            task: task.as_ref().map(|task| task.title.clone()),
            task_body: task.and_then(|task| task.body),
            findings: brought.findings,
            prior_detail: brought.prior_detail,
            guidance: notes.guidance,
        })
    }
}
