//! What is particular to the job of a person's terminal. It takes no slot, belongs to no run, and is
//! never given out twice.

use itertools::Itertools;

use super::instructions::JobInstructions;
use super::leases::JobLoss;
use crate::board::{ReadTx, Result, WriteTx};
use crate::model::card::Card;
use crate::model::card::timeline::{Author, EntryType};
use crate::model::flow::{Isolation, Node, NodeType};
use crate::model::ids::{CommitId, WorkspaceId};
use crate::model::input::limits;
use crate::model::protocol::{
    AgentSettings, AssignedWork, JobReport, NodeAssignment, PersonsWork, ReportReply,
    TerminalAssignment,
};
use crate::model::run::agent_choice::AgentChoice;
use crate::model::run::job::{Job, JobState};
use crate::model::run::spend::Spend;
use crate::model::run::{Attempt, Outcome};
use crate::model::runner::Runner;
use crate::model::terminal::{Terminal, TerminalEnding, TerminalMode, TerminalWork};
use crate::model::text;
use crate::model::workspace::BranchOrigin;

/// A terminal lasts for as long as the person stays. This is the limit of its set-up and hooks.
const TIME_LIMIT_S: f64 = 60.0 * 60.0;

impl ReadTx<'_> {
    /// The CLI and the session that a person is given: those in which the card's work was last done.
    /// If the card has since been given another CLI, it is that one, with no session.
    pub(in crate::board) fn agent_for_a_terminal(
        &self,
        card: &Card,
        runner: &Runner,
    ) -> Result<AgentSettings> {
        let last = self.last_work_on(card)?;
        let name = card.agent.clone().or(last.as_ref().and_then(|(last, _)| last.agent.clone()));
        let mut settings = AgentSettings::default();
        if let Some((_, node)) = &last {
            let repo = self.repository(card.workspace.repo_id)?;
            if let Ok(resolved) = self.resolve_node(node, &repo, &AgentChoice::named(name))? {
                settings = resolved.into_agent_settings();
            }
        }
        if settings.harness.is_none()
            && let Ok(agent) = self.choose_agent(&self.agents()?, card.agent.as_deref())
        {
            settings.harness = self.harnesses()?.into_iter().find(|one| one.key == agent.harness);
            settings.model.clone_from(&agent.model);
        }

        let key = settings.harness.as_ref().map(|harness| harness.key.clone());
        if let Some(earlier) = self.db.unanswered_terminals(card.workspace.id)?.pop()
            && earlier.harness == key
            && earlier.runner_id == runner.id
        {
            settings.resume_session = earlier.session_id;
            settings.session_spend = earlier.session_spend;
        } else if let Some((last, _)) = last
            && last.harness == key
            && self.db.job_of(last.id)?.runner_id == Some(runner.id)
        {
            settings.resume_session = last.session_id;
            settings.session_spend = last.session_spend;
        }
        Ok(settings)
    }

    /// The latest attempt in which an agent worked on the card's code, with its node.
    fn last_work_on(&self, card: &Card) -> Result<Option<(Attempt, Node)>> {
        for run in self.db.runs(card.id)? {
            if run.workspace_id != card.workspace.id || run.isolation != Isolation::Exclusive {
                continue;
            }
            let flow = self.db.shared_flow_version(&run.flow_key, run.flow_version)?;
            for attempt in self.db.attempts(run.id)?.into_iter().rev() {
                if attempt.session_id.is_some()
                    && attempt.harness.is_some()
                    && let Some(node) = flow.node(&attempt.node_key)
                    && node.is_an_agent_that_writes()
                {
                    return Ok(Some((attempt, node.clone())));
                }
            }
        }
        Ok(None)
    }

    /// Whether a terminal's card is still a person's, and still has its tree.
    pub(super) fn is_terminal_wanted(&self, job: &Job) -> Result<bool> {
        let card = self.db.card(job.card_id)?;
        Ok(card.workspace.id == job.workspace_id
            && card.is_owned_by_a_person()
            && self.has_a_tree_to_open(&card))
    }
}

impl WriteTx<'_> {
    /// Returns a terminal's instructions, or ends it if it is no longer wanted.
    pub(super) fn start_a_terminal(
        &self,
        job: &Job,
        runner: &Runner,
    ) -> Result<Option<JobInstructions>> {
        let mut card = self.db.card(job.card_id)?;
        let run = self.db.latest_run(card.id)?;
        let (true, Some(run)) = (self.is_terminal_wanted(job)?, run) else {
            self.revoke_job(job.clone())?;
            return Ok(None);
        };
        self.give_to_a_runner(&mut card.workspace, runner)?;
        let agent = self.agent_for_a_terminal(&card, runner)?;
        let mut terminal = self.db.terminal(&job.id)?;
        terminal.harness = agent.harness.as_ref().map(|harness| harness.key.clone());
        terminal.session_id.clone_from(&agent.resume_session);
        terminal.session_spend = agent.session_spend;
        self.db.save_terminal(&terminal)?;

        let workspace = &card.workspace;
        let step = NodeAssignment {
            run_id: run.id,
            node_id: job.work.kind().to_string(),
            node_type: NodeType::Agent,
            isolation: Isolation::Exclusive,
            in_fan_out: false,
            agent,
            branch_is_new: workspace.branch_origin == BranchOrigin::Proposed,
            adopts_the_branch: workspace.branch_origin == BranchOrigin::Named
                && workspace.start_sha.is_none(),
            is_a_revert: self.db.revert_by(card.id)?.is_some(),
            commits: self.commits(&card, runner, Isolation::Exclusive)?,
            setup_command: self.repository(workspace.repo_id)?.commands.setup_command,
            picked_try: self.try_behind(&card)?,
            may_say_not_yet: false,
            base_checks: None,
            success_check: None,
        };
        let work = TerminalAssignment { mode: terminal.mode, step };
        Ok(Some(JobInstructions {
            work: AssignedWork::Terminal(Box::new(work)),
            run: String::new(),
            vars: self.card_vars(&card, self.now)?,
            git_sha: workspace.head_sha.clone(),
            timeout_s: TIME_LIMIT_S,
            log_offset: 0,
        }))
    }

    /// Records the commit that a person finds in the tree.
    pub(super) fn note_a_terminals_start(&self, job: &Job, commit: CommitId) -> Result<()> {
        let terminal = self.db.terminal(&job.id)?;
        Ok(self.db.save_terminal(&Terminal { start_sha: Some(commit), ..terminal })?)
    }

    pub(super) fn report_a_terminal(&self, job: &Job, report: JobReport) -> Result<ReportReply> {
        if job.state != JobState::Done {
            let mut terminal = self.db.terminal(&job.id)?;
            let has_left = report.outcome == Outcome::Succeeded.as_str();
            terminal.ending =
                Some(if has_left { TerminalEnding::Left } else { TerminalEnding::Failed });
            terminal.detail =
                report.detail.map(|detail| text::head(&detail, limits::SUMMARY_BYTES).to_owned());
            terminal.git_sha = report.git_sha;
            if let Some(found) = report.terminal {
                terminal.folder = Some(found.folder);
                terminal.loose = found.loose;
            }
            if report.session_id.is_some() && report.session_id != terminal.session_id {
                terminal.session_id = report.session_id;
                terminal.session_spend = Spend::default();
            }
            self.db.save_terminal(&terminal)?;
            self.take_a_persons_commit(job, &terminal)?;
            if let Some(commit) = &terminal.git_sha
                && terminal.loose.as_ref().is_some_and(Vec::is_empty)
            {
                self.db.take_in_peoples_work(job.workspace_id, commit, self.now)?;
            }
            self.end_the_lease(job, JobState::Done)?;
            if terminal.mode == TerminalMode::HandBack && self.is_terminal_wanted(job)? {
                self.finish_a_hand_back(&mut self.db.card(job.card_id)?)?;
            }
        }
        let release = self.release_of(&self.db.card(job.card_id)?)?;
        Ok(ReportReply { status: "ok".to_owned(), run_state: None, outcome: None, release })
    }

    /// Makes the commit that a person has left the workspace's.
    fn take_a_persons_commit(&self, job: &Job, terminal: &Terminal) -> Result<()> {
        let mut workspace = self.db.workspace(job.workspace_id)?;
        let Some(commit) = &terminal.git_sha else { return Ok(()) };
        if workspace.head_sha.as_ref() == Some(commit) {
            return Ok(());
        }
        workspace.head_sha = Some(commit.clone());
        self.follow_the_start_of_its_diff(&mut workspace)?;
        // What was on the branch before they came was dealt with as the tree was entered.
        if terminal.start_sha.as_ref() != Some(commit) {
            let author = &terminal.author;
            let mut news =
                format!("Took in the commits that {author} left, up to {}.", commit.short());
            if workspace.approved_sha.take().is_some() {
                news += " They void the approval.";
            }
            self.record_as(Author::relay(), job.card_id, EntryType::TookIn, news)?;
        }
        Ok(self.db.save_workspace(&workspace)?)
    }

    pub(super) fn take_back_a_terminal(&self, job: &Job, loss: JobLoss) -> Result<()> {
        let reason = match loss {
            JobLoss::NeverClaimed => "The runner did not take it.",
            JobLoss::RunnerLacksIt => "The runner stopped.",
            JobLoss::LeaseExpired => "The runner went silent.",
            JobLoss::BoardRestored => "The board was restored from a backup.",
        };
        self.end_terminal(job, TerminalEnding::Failed, reason.to_owned())?;
        if self.db.terminal(&job.id)?.mode == TerminalMode::HandBack {
            let news = format!("The card was not handed back. {reason} Hand it back again.");
            self.record_as(Author::relay(), job.card_id, EntryType::SteppedIn, news)?;
        }
        self.end_the_lease(job, JobState::Revoked)
    }

    /// Records that a terminal has been called off.
    pub(super) fn note_a_stopped_terminal(&self, job: &Job) -> Result<()> {
        let reason = if self.is_terminal_wanted(job)? {
            format!("{} stopped it.", self.author().name)
        } else {
            "The card has moved on.".to_owned()
        };
        self.end_terminal(job, TerminalEnding::Stopped, reason)
    }

    fn end_terminal(&self, job: &Job, ending: TerminalEnding, detail: String) -> Result<()> {
        let mut terminal = self.db.terminal(&job.id)?;
        terminal.ending = Some(ending);
        terminal.detail = Some(detail);
        Ok(self.db.save_terminal(&terminal)?)
    }

    /// Lets an attempt go on in the session that a person has left, if the same CLI is to run it on
    /// the same runner. Returns what its agent must be told of people's work.
    pub(super) fn continue_a_persons_work(
        &self,
        attempt: &mut Attempt,
        workspace: WorkspaceId,
        runner: &Runner,
    ) -> Result<Option<PersonsWork>> {
        let terminals = self.db.terminals_to_tell_of(workspace)?;
        let start_sha = terminals.first().and_then(|first| first.start_sha.clone());
        let (Some(start_sha), Some(last)) = (start_sha, terminals.last()) else { return Ok(None) };
        let authors: Vec<_> = terminals.iter().map(|one| one.author.as_str()).unique().collect();
        let left_behind_on = match terminals.iter().find(|one| one.work == TerminalWork::LeftBehind)
        {
            Some(lost) => Some(self.db.runner(lost.runner_id)?.name),
            None => None,
        };
        let work = PersonsWork { authors: text::list(&authors), start_sha, left_behind_on };

        // The branches of a fan-out run at once, so only the one that began the session may have it.
        let began_the_session = |earlier: &Attempt| {
            earlier.node_key == attempt.node_key && earlier.session_id == last.session_id
        };
        if attempt.fan_out_branch_id.is_some()
            && !self.db.attempts(attempt.run_id)?.iter().any(began_the_session)
        {
            return Ok(Some(work));
        }
        if last.attempt_id.is_none()
            && last.session_id.is_some()
            && last.harness == attempt.harness
            && last.runner_id == runner.id
        {
            attempt.session_id.clone_from(&last.session_id);
            attempt.session_spend = last.session_spend;
        }
        for terminal in terminals {
            self.db.save_terminal(&Terminal { attempt_id: Some(attempt.id), ..terminal })?;
        }
        Ok(Some(work))
    }
}
