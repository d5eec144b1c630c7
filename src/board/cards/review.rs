//! A person approves or rejects, and a rejected card goes back.

use crate::board::error::{refuse, refuse_with};
use crate::board::{ReadTx, Result, WriteTx};
use crate::model::api::requests::{ApproveRequest, RejectRequest};
use crate::model::api::views::CardView;
use crate::model::board::stage::{Stage, StageType};
use crate::model::card::review::ReviewSubject;
use crate::model::card::timeline::{AuthorType, EntryType, TimelineEntry};
use crate::model::card::{Card, CardStatus, Rejection};
use crate::model::flow::prompts::REQUESTED_CHANGES_TASK;
use crate::model::ids::{CardId, CardRef, CommitId, EntryId};
use crate::model::input::limits;
use crate::model::refusal::RefusalCode;
use crate::model::remedy::{Remedy, ShowTarget};
use crate::model::run::output::fenced;
use crate::model::text;
use crate::model::workspace::Workspace;

const SHA_PREFIX_CHARS_MIN: usize = 7;

impl WriteTx<'_> {
    pub fn approve(&self, card_ref: &str, request: &ApproveRequest) -> Result<CardView> {
        let mut card = self.card_in_review(card_ref)?;
        self.refuse_if_changed(&card, request.git_sha.as_deref(), request.fingerprint.as_deref())?;
        if self.lacks_its_diff(&card)? {
            return Err(self.no_diff(RefusalCode::NoDiff, &card).into());
        }
        self.note_a_review(&mut card)?;
        card.workspace.approved_sha = card.workspace.head_sha.clone();
        self.db.save_workspace(&card.workspace)?;
        card.rejection = None;
        let approved = card.workspace.head_sha.as_ref().map_or("the text", CommitId::short);
        let next = self.columns.after(card.stage_id).unwrap_or(self.columns.last());
        self.record(
            card.id,
            EntryType::Approved,
            format!("Approved {approved}, and moved the card to {}.", next.name),
        )?;
        self.pass_on(&mut card, next)?;
        self.view(&card)
    }

    pub fn reject(&self, card_ref: &str, request: RejectRequest) -> Result<CardView> {
        let mut card = self.card_in_review(card_ref)?;
        self.refuse_if_changed(&card, request.git_sha.as_deref(), request.fingerprint.as_deref())?;
        let own_note = limits::text("note", request.note)?;
        let mut paragraphs = Vec::from_iter(own_note.clone());
        let note_bytes = paragraphs.first().map_or(0, String::len);
        let mut comments = request.comments;
        comments.retain(|comment| !comment.body.trim().is_empty());
        for comment in &comments {
            let place = comment.place(card.workspace.head_sha.as_ref());
            paragraphs.push(format!("{place}: {}", comment.body));
        }
        if paragraphs.is_empty() {
            let name = self.ref_of(card.id);
            let cause = "A rejection needs a note that says what to change.";
            return refuse_with(
                RefusalCode::MissingNote,
                cause,
                Remedy::RejectWithANote { card: name },
            );
        }
        let target = match &request.to {
            Some(name) => Some(self.columns.find(name)?),
            None => self.columns.reject_target(card.stage_id),
        };
        let here = self.columns.get(card.stage_id);
        let Some(target) =
            target.filter(|to| to.position < here.position && to.kind != StageType::Review)
        else {
            return refuse(
                RefusalCode::Invalid,
                "A rejected card must go to an earlier stage. Name one.",
            );
        };
        let note = limits::required_text("note", paragraphs.join("\n\n"))?;
        if request.remember
            && let Some(own_note) = &own_note
        {
            self.remember_a_note(&card, own_note)?;
        }
        for comment in comments.iter().filter(|comment| comment.remember) {
            self.remember_a_comment(&card, comment)?;
        }
        self.note_a_review(&mut card)?;
        self.remove_sent_drafts(card.id, &comments)?;
        let mut entry =
            TimelineEntry::new(EntryType::ChangesRequested, self.author(), note, self.now);
        if !comments.is_empty() {
            entry.prose_bytes = Some(note_bytes as u32);
        }
        let entry_id = self.send_back(&mut card, target, entry)?;
        self.add_review_comments(&card, entry_id, &comments)?;
        self.view(&card)
    }

    /// Moves a card back, and adds the request for changes to its timeline. Its next run continues
    /// on its branch, with that request as guidance.
    pub(in crate::board) fn send_back(
        &self,
        card: &mut Card,
        to: &Stage,
        request: TimelineEntry,
    ) -> Result<EntryId> {
        let from = &self.columns.get(card.stage_id).name;
        let entry_id = self.db.insert_entry(card.id, &request)?;
        self.db.end_a_reverts_urgency(card.id)?;
        let TimelineEntry { author: by, text: note, .. } = request;
        self.record_as(
            by.clone(),
            card.id,
            EntryType::Moved,
            format!("Sent the card back from {from} to {}.", to.name),
        )?;
        if self.loops_over_tasks(to)? && self.db.task_progress(card.id)?.1 > 0 {
            // A task's body is Markdown, and a flow's note is what one of its nodes printed.
            let body = if by.kind == AuthorType::Relay { fenced(&note) } else { note.clone() };
            self.db.append_task(card.id, REQUESTED_CHANGES_TASK, Some(&body), false)?;
        }
        card.workspace.approved_sha = None;
        self.db.save_workspace(&card.workspace)?;
        card.rejection = Some(Rejection {
            note,
            from_stage: from.clone(),
            to_stage: to.name.clone(),
            rejected_by: by.name,
            rejected_at: self.now,
        });
        self.place(card, to.id, CardStatus::Ready)?;
        Ok(entry_id)
    }

    /// Gives more guidance to a card that is already on its way to its agent.
    pub(in crate::board) fn add_to_the_requested_changes(
        &self,
        card: &mut Card,
        request: TimelineEntry,
    ) -> Result<EntryId> {
        let entry_id = self.db.insert_entry(card.id, &request)?;
        let stage = &self.columns.get(card.stage_id).name;
        card.rejection.get_or_insert(Rejection {
            note: request.text,
            from_stage: stage.clone(),
            to_stage: stage.clone(),
            rejected_by: request.author.name,
            rejected_at: self.now,
        });
        self.db.save_card(card)?;
        Ok(entry_id)
    }

    /// Moves a card on to the next column, where it waits for review, or to be taken up.
    pub(in crate::board) fn pass_on(&self, card: &mut Card, next: &Stage) -> Result<()> {
        let is_reviewed_there = next.kind == StageType::Review && next.id != card.stage_id;
        self.place(
            card,
            next.id,
            if is_reviewed_there { CardStatus::InReview } else { CardStatus::Ready },
        )
    }

    /// Refuses a decision that was made on another change or text than the card now has. A restack
    /// gives the same change another commit.
    fn refuse_if_changed(
        &self,
        card: &Card,
        git_sha: Option<&str>,
        fingerprint: Option<&str>,
    ) -> Result<()> {
        let name = self.ref_of(card.id);
        let forms = self.head_and_earlier_forms(&card.workspace)?;
        if git_sha.is_some_and(|seen| seen.len() < SHA_PREFIX_CHARS_MIN) {
            let message =
                format!("Give at least {SHA_PREFIX_CHARS_MIN} characters of the commit's id.");
            return refuse(RefusalCode::Invalid, message);
        }
        if let Some(seen) = git_sha
            && !forms.iter().any(|form| is_short_for(seen, form.as_str()))
        {
            let message = format!(
                "{} is not the commit that {name} now has. Look again.",
                text::short_sha(seen)
            );
            return refuse_with(
                RefusalCode::StaleReview,
                message,
                Remedy::See(ShowTarget::Diff(name)),
            );
        }
        if let Some(seen) = fingerprint
            && !self.has_had_the_fingerprint(card, &forms, seen)?
        {
            let message = format!("{name} has changed since you read it. Look again.");
            return refuse_with(
                RefusalCode::StaleReview,
                message,
                Remedy::See(ShowTarget::Card(name)),
            );
        }
        Ok(())
    }

    /// Whether this is the card's fingerprint, or was until a restack. `forms` are the commits of its
    /// change.
    fn has_had_the_fingerprint(&self, card: &Card, forms: &[CommitId], seen: &str) -> Result<bool> {
        for form in forms {
            if self.fingerprint_at(card, Some(form))? == seen {
                return Ok(true);
            }
        }
        Ok(forms.is_empty() && self.fingerprint(card)? == seen)
    }

    /// Counts the card's commit as reviewed by the caller, unless nobody could have seen it.
    fn note_a_review(&self, card: &mut Card) -> Result<()> {
        if let Some(commit) = &card.workspace.head_sha
            && self.has_a_diff(card.id, Some(commit))?
        {
            self.db.add_review(card.workspace.id, self.reviewer()?, commit)?;
            card.workspace.reviewed_sha = Some(commit.clone());
            self.db.save_workspace(&card.workspace)?;
        }
        Ok(())
    }

    fn loops_over_tasks(&self, stage: &Stage) -> Result<bool> {
        let Some(head) = self.flow_in(stage.id)? else { return Ok(false) };
        Ok(self.db.flow_version(&head.key, head.version)?.foreach_head().is_some())
    }

    fn card_in_review(&self, card_ref: &str) -> Result<Card> {
        // The routes already keep others out. This promise is worth holding twice.
        self.reviewer()?;
        let card = self.card_on_the_board(card_ref)?;
        self.refuse_among_tries(card.id, "be approved or rejected")?;
        let name = self.ref_of(card.id);
        let stage = self.columns.get(card.stage_id);
        if stage.kind != StageType::Review {
            let message = format!("{name} is in {}, which is not a review stage.", stage.name);
            return refuse_with(
                RefusalCode::NotGated,
                message,
                Remedy::See(ShowTarget::WhyItWaits(name)),
            );
        }
        Ok(card)
    }
}

impl ReadTx<'_> {
    /// The fingerprint of a card, for a caller that does not need its whole view.
    pub(in crate::board) fn fingerprint(&self, card: &Card) -> Result<String> {
        self.fingerprint_at(card, card.workspace.head_sha.as_ref())
    }

    fn fingerprint_at(&self, card: &Card, git_sha: Option<&CommitId>) -> Result<String> {
        let subject = ReviewSubject {
            git_sha,
            has_a_diff: self.has_a_diff(card.id, git_sha)?,
            title: &card.title,
            text: &self.db.card_text(card.id)?,
            tasks: &self.db.tasks(card.id)?,
        };
        Ok(subject.fingerprint())
    }

    /// The commit that the caller last approved or rejected. For a job or a runner, it is the one
    /// that anybody last did.
    pub fn last_reviewed(&self, card: CardId) -> Result<Option<CommitId>> {
        let workspace = self.db.card(card)?.workspace;
        match self.caller.user_id() {
            Some(user) => Ok(self.db.last_review_by(workspace.id, user)?),
            None => Ok(workspace.reviewed_sha),
        }
    }

    /// The cards that wait for a review, longest wait first.
    pub fn review_queue(&self) -> Result<Vec<CardRef>> {
        let cards = self.db.cards_with_status(CardStatus::InReview)?;
        Ok(cards.iter().map(|card| self.ref_of(card.id)).collect())
    }

    /// The branch that a card lands on, once a runner has begun its work.
    pub fn base_of(&self, card: CardId) -> Result<Option<String>> {
        Ok(self.db.card(card)?.workspace.base)
    }

    /// The reviewed commits, besides the last, that a runner is to measure the card's change from.
    pub(in crate::board) fn earlier_reviews(&self, workspace: &Workspace) -> Result<Vec<CommitId>> {
        let Some(last) = &workspace.reviewed_sha else { return Ok(Vec::new()) };
        let mut commits = self.db.reviewed_commits(workspace.id, limits::REVIEWS_COMPARED)?;
        commits.retain(|commit| commit != last);
        Ok(commits)
    }
}

/// Whether `given` is this commit's id, or enough of its start.
pub(super) fn is_short_for(given: &str, commit: &str) -> bool {
    given.len() >= SHA_PREFIX_CHARS_MIN && commit.starts_with(given)
}
