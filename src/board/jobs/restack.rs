//! What is particular to the job that moves a card's commits to its parent's new commit, or to the
//! base, and tests them there.

use super::instructions::JobInstructions;
use crate::board::{ReadTx, Result, WriteTx};
use crate::model::card::Card;
use crate::model::flow::Node;
use crate::model::ids::CommitId;
use crate::model::input::limits;
use crate::model::protocol::{AssignedWork, JobReport, ReportReply, RestackAssignment};
use crate::model::run::Outcome;
use crate::model::run::job::{Job, JobState};
use crate::model::runner::Runner;
use crate::model::stack::Restack;
use crate::model::text;

impl ReadTx<'_> {
    fn instructions_for_a_restack(
        &self,
        job: &Job,
        runner: &Runner,
    ) -> Result<Option<JobInstructions>> {
        let restack = self.db.restack(&job.id)?;
        let card = self.db.card(job.card_id)?;
        if !self.is_restack_wanted(&restack)? {
            return Ok(None);
        }
        let Some(start_sha) = self.start_of_its_commits(&card, &restack)? else { return Ok(None) };
        let commands = self.repository(card.workspace.repo_id)?.commands;
        let work = RestackAssignment {
            start_sha,
            onto_sha: restack.onto_sha,
            setup_command: commands.setup_command,
            commits: self.known_commits(&card, runner)?,
        };
        Ok(Some(JobInstructions {
            work: AssignedWork::Restack(Box::new(work)),
            run: commands.verify_command.unwrap_or_default(),
            vars: self.card_vars(&card, self.now)?,
            git_sha: Some(restack.old_sha),
            timeout_s: self.time_limit_of_the_tests()?,
            log_offset: self.files.log_size(&job.id)?,
        }))
    }

    fn start_of_its_commits(&self, card: &Card, restack: &Restack) -> Result<Option<CommitId>> {
        let checkpoint = self.db.checkpoint(card.id, &restack.old_sha)?;
        Ok(checkpoint.and_then(|checkpoint| checkpoint.base_sha.checked()))
    }

    /// In seconds, the longest that any flow's gate gives the test command.
    fn time_limit_of_the_tests(&self) -> Result<f64> {
        const WITH_NO_GATE_S: f64 = 2.0 * 60.0 * 60.0;
        let mut limits = Vec::new();
        for head in self.db.flows()? {
            let flow = self.db.shared_flow_version(&head.key, head.version)?;
            let gates = flow.nodes.iter().filter(|node| node.runs_the_verify_command());
            limits.extend(gates.map(Node::timeout));
        }
        Ok(limits.into_iter().max().map_or(WITH_NO_GATE_S, |limit| limit.as_secs_f64()))
    }
}

impl WriteTx<'_> {
    /// Returns a restack's instructions, or ends it if it cannot or need not start.
    pub(super) fn start_a_restack(
        &self,
        job: &Job,
        runner: &Runner,
    ) -> Result<Option<JobInstructions>> {
        let instructions = self.instructions_for_a_restack(job, runner)?;
        if instructions.is_none() {
            self.end_the_lease(job, JobState::Revoked)?;
        }
        Ok(instructions)
    }

    pub(super) fn report_a_restack(&self, job: &Job, report: JobReport) -> Result<ReportReply> {
        let restack = self.db.restack(&job.id)?;
        if !job.has_been_reported() {
            if self.is_restack_wanted(&restack)? {
                self.accept_a_restack(job, restack, report)?;
            } else {
                self.end_the_lease(job, JobState::Done)?;
            }
        }
        let has_moved_the_card = self.db.restack(&job.id)?.new_sha.is_some();
        let outcome = has_moved_the_card.then_some(Outcome::Succeeded);
        Ok(ReportReply { status: "ok".to_owned(), run_state: None, outcome, release: None })
    }

    /// Offers a lost restack again, and in the end leaves it to the card's agent.
    pub(super) fn take_back_a_restack(&self, job: &Job) -> Result<()> {
        if !self.offer_a_lost_job_again(job)? {
            self.give_a_restack_up(job, "Its runner went away each time.")?;
        }
        Ok(())
    }

    fn accept_a_restack(&self, job: &Job, mut restack: Restack, report: JobReport) -> Result<()> {
        let mut card = self.db.card(job.card_id)?;
        let detail =
            text::head(report.detail.as_deref().unwrap_or_default(), limits::TEXT_BYTES / 2);
        let outcome = report.outcome.parse().unwrap_or(Outcome::Blocked);
        let has_its_diff = self.has_a_diff(card.id, report.git_sha.as_ref())?;
        match (outcome, report.git_sha.clone()) {
            (Outcome::Succeeded | Outcome::Partial, Some(commit)) if has_its_diff => {
                self.end_the_lease(job, JobState::Done)?;
                self.take_the_restacked_commit(&mut card, &mut restack, commit)?;
                let doubt = (outcome == Outcome::Partial).then_some(detail);
                let counts = report.tests.as_ref();
                self.finish_a_clean_restack(&card, restack, job.runner_id, counts, doubt)
            }
            (Outcome::Failed, commit) if commit.is_none() || has_its_diff => {
                self.end_the_lease(job, JobState::Done)?;
                if let Some(commit) = commit {
                    self.take_the_restacked_commit(&mut card, &mut restack, commit)?;
                }
                self.leave_a_restack_to_the_agent(&mut card, restack, detail.to_owned())
            }
            _ if self.try_a_blocked_job_later(job, &report)? => Ok(()),
            _ => self.give_a_restack_up(job, detail),
        }
    }

    /// If the trouble is the machine's, the agent's own step meets it too, and stops for a person.
    fn give_a_restack_up(&self, job: &Job, trouble: &str) -> Result<()> {
        let restack = self.db.restack(&job.id)?;
        if !self.is_restack_wanted(&restack)? {
            return Ok(());
        }
        let mut card = self.db.card(job.card_id)?;
        let target = self.describe_target(&card, &restack);
        let onto = restack.onto_sha.as_ref().map_or("\"$RELAY_BASE\"", CommitId::as_str);
        let start = self.start_of_its_commits(&card, &restack)?;
        let note = format!(
            "Relay could not move the card's commits to {target}. Fetch the base, run \
             `git rebase --onto {onto} {}`, and run the tests.\n\n{trouble}",
            start.as_ref().map_or("", CommitId::as_str)
        );
        self.leave_a_restack_to_the_agent(&mut card, restack, note)
    }
}
