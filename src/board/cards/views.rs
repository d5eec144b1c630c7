//! Cards as the API shows them: one, or the whole board.

use crate::board::{ReadTx, Result};
use crate::model::api::queries::BoardQuery;
use crate::model::api::views::{
    AgentWork, BoardName, BoardView, CardSummary, CardView, Dependency, EntryView, Owner,
    SteerReceipt, TaskProgress,
};
use crate::model::board::access::Caller;
use crate::model::card::timeline::{self, Author, AuthorType, TimelineEntry};
use crate::model::card::{Card, CardStatus, OwnerKind};
use crate::model::run::job::JobState;
use crate::model::run::{Attempt, Run};

impl ReadTx<'_> {
    pub fn board_view(&self, query: &BoardQuery) -> Result<BoardView> {
        let filter = self.resolve_filter(&query.filter)?;
        let done_max = if query.include_done { u32::MAX } else { 0 };
        let mut placed = self.cards_on_the_board(&filter, done_max)?;
        let stage_counts = self.stage_counts(&placed)?;
        // The API lists the last stage's cards oldest first, as it does every other stage's.
        let last = self.columns.last().id;
        let first_done = placed.partition_point(|one| one.card.stage_id != last);
        placed[first_done..].reverse();
        let shown = placed.iter().filter(|one| !one.is_hidden);
        Ok(BoardView {
            board: self.board_name(),
            stages: self.stages().to_vec(),
            cards: shown.map(|one| self.summary(&one.card)).collect::<Result<_>>()?,
            needs_you: self.count_waiting()?,
            stage_counts,
        })
    }

    pub fn card_view(&self, card_ref: &str) -> Result<CardView> {
        self.view(&self.card(card_ref)?)
    }

    /// Whether Relay has done all that it can for this card.
    pub fn is_at_rest(&self, card_ref: &str) -> Result<bool> {
        Ok(self.summary(&self.card(card_ref)?)?.is_at_rest())
    }

    pub(in crate::board) fn board_name(&self) -> BoardName {
        let board = &self.board;
        BoardName {
            id: board.id.clone(),
            name: board.name.clone(),
            key: board.key.clone(),
            paused: board.paused,
        }
    }

    pub(in crate::board) fn view(&self, card: &Card) -> Result<CardView> {
        let link = |other: &Card, blocker: &Card| Dependency {
            card_ref: self.ref_of(other.id),
            title: other.title.clone(),
            satisfied: self.is_finished(blocker),
        };
        let blockers = self.db.blockers(card.id)?;
        let blocked = self.db.blocked_by(card.id)?;
        let attachments = self.db.attachments(card.id)?;
        let mut timeline = self.db.timeline(card.id)?;
        // An agent that reads a card must not be steered by a stranger.
        if matches!(self.caller, Caller::Job { .. } | Caller::Talk(_)) {
            timeline.retain(|entry| entry.author.kind != AuthorType::Outsider);
        }
        let mut unanswered = Vec::new();
        if card.status == CardStatus::NeedsInput {
            unanswered.extend(timeline::unanswered(&timeline).map(|entry| entry.id));
        }
        let commits = self.head_and_earlier_forms(&card.workspace)?;
        let mut view = CardView {
            summary: self.summary(card)?,
            fingerprint: String::new(),
            source: self.db.source_of(card.id)?,
            is_untrusted: card.is_untrusted,
            issue_notice: self.issue_notice(card)?,
            has_a_diff: self.has_a_diff(card.id, card.workspace.head_sha.as_ref())?,
            evidence: self.evidence_of(card)?,
            question_id: unanswered.last().copied(),
            unanswered,
            text: self.db.card_text(card.id)?,
            sub_tasks: self.db.tasks(card.id)?,
            depends_on: blockers.iter().map(|blocker| link(blocker, blocker)).collect(),
            blocks: blocked.iter().map(|blocked| link(blocked, card)).collect(),
            mockups: attachments.iter().filter(|attachment| attachment.mockup).cloned().collect(),
            attachments,
            stack: self.stack_of(card)?,
            parent_sha: card.workspace.parent_sha.clone(),
            restacked_from: commits.into_iter().skip(1).collect(),
            reverts: self.card_reverted_by(card.id)?,
            reverted_by: self.card_that_reverts(card)?,
            worked_on_by: self.worked_on_by(card)?,
            overlaps: self.overlaps(card)?,
            alarms: self.db.alarms(card.id)?,
            timeline: timeline
                .into_iter()
                .map(|entry| self.entry_view(entry))
                .collect::<Result<_>>()?,
            review_comments: self.db.review_comments(card.id)?,
            your_draft_comments: match self.caller.user_id() {
                Some(user) => self.db.draft_comments(card.id, user)?.len(),
                None => 0,
            },
        };
        view.fingerprint = view.subject().fingerprint();
        Ok(view)
    }

    fn worked_on_by(&self, card: &Card) -> Result<Vec<AgentWork>> {
        let mut all: Vec<AgentWork> = Vec::new();
        for (agent, node) in self.db.agents_and_nodes(card.id)? {
            match all.iter_mut().find(|work| work.agent == agent) {
                Some(work) => work.nodes.push(node),
                None => all.push(AgentWork { agent, nodes: vec![node] }),
            }
        }
        Ok(all)
    }

    pub(in crate::board) fn summary(&self, card: &Card) -> Result<CardSummary> {
        let owners = match card.active_owner {
            None => Vec::new(),
            Some(OwnerKind::Ai) => {
                vec![Owner { kind: AuthorType::Agent, name: Author::agent().name, id: None }]
            }
            Some(OwnerKind::Human) => {
                let people = self.db.owners(card.id)?.into_iter();
                people
                    .map(|(id, name)| Owner { kind: AuthorType::User, name, id: Some(id) })
                    .collect()
            }
        };
        let run = self.db.active_run(card.id)?;
        let has_an_alarm = self.db.has_an_open_alarm(card.id)?;
        let (done, total) = self.db.task_progress(card.id)?;
        let Card { id, title, tag, status, status_since, stage_id, archived, active_owner, .. } =
            card.clone();
        let repo = self.repository(card.workspace.repo_id)?;
        let status_needs_you =
            if id.is_a_try() { status == CardStatus::NeedsInput } else { status.needs_you() };
        Ok(CardSummary {
            id,
            card_ref: self.ref_of(id),
            title,
            tag,
            agent: card.agent.clone(),
            status,
            status_since,
            stage_id,
            stage: self.columns.get(stage_id).name.clone(),
            done: self.is_done(card),
            archived,
            needs_you: (status_needs_you || has_an_alarm) && !archived,
            has_an_alarm,
            repo_label: self.repo_label(&card.workspace, &repo)?,
            repo: repo.name,
            base: card.workspace.base.clone().or(repo.base),
            on: card.workspace.parent_id.map(|parent| self.ref_of(parent)),
            branch: card.workspace.branch.clone(),
            git_sha: card.workspace.head_sha.clone(),
            approved_sha: card.workspace.approved_sha.clone(),
            reviewed_sha: card.workspace.reviewed_sha.clone(),
            remote_sha: card.workspace.remote_sha.clone(),
            landed_sha: card.workspace.landed_sha.clone(),
            pr_url: card.workspace.pr_url.clone(),
            owners,
            active_owner,
            rejection: card.rejection.clone(),
            sub_task_progress: TaskProgress { done, total },
            gone_quiet: match &run {
                Some(run) => self.has_gone_quiet(run)?,
                None => false,
            },
            current_node: run.map(|run| run.current_node),
            cancelled_by: self.cancelled_by(card)?,
            tries: self.progress_of_tries(id)?,
            try_of: id.tried_card().map(|tried| self.ref_of(tried)),
            try_state: if id.is_a_try() { Some(self.state_of_a_try(card)?) } else { None },
        })
    }

    fn cancelled_by(&self, card: &Card) -> Result<Option<String>> {
        if card.status != CardStatus::Failed {
            return Ok(None);
        }
        Ok(self.db.latest_run(card.id)?.and_then(|run| run.cancelled_by))
    }

    /// Whether the runner that has a run's job has stopped calling in.
    fn has_gone_quiet(&self, run: &Run) -> Result<bool> {
        if run.runner_gone_at.is_some() {
            return Ok(true);
        }
        for job in self.db.live_jobs_in(run.id)? {
            if job.state == JobState::Claimed
                && let Some(holder) = job.runner_id
            {
                return Ok(!self.db.runner(holder)?.is_connected(&self.board.settings, self.now));
            }
        }
        Ok(false)
    }

    fn entry_view(&self, entry: TimelineEntry) -> Result<EntryView> {
        let Some(id) = entry.delivered_to else { return Ok(entry.into()) };
        let attempt = self.db.attempt(id)?;
        let history = self.db.attempts(attempt.run_id)?;
        let had_the_session =
            |earlier: &Attempt| earlier.id < id && earlier.session_id == attempt.session_id;
        let receipt = SteerReceipt {
            session_kept: attempt.session_id.is_some() && history.iter().any(had_the_session),
            node: attempt.node_key,
            reply: self.db.attempt_text(id)?.detail,
        };
        Ok(EntryView { receipt: Some(receipt), ..entry.into() })
    }

    pub(in crate::board) fn is_done(&self, card: &Card) -> bool {
        card.status == CardStatus::Ready && card.stage_id == self.columns.last().id
    }
}
