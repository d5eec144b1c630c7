//! A person approves or rejects, and a rejected card goes back.

use crate::board::error::refuse;
use crate::board::{Result, Tx};
use crate::model::card::{Card, Rejection, Status};
use crate::model::output::fenced;
use crate::model::refusal::Code;
use crate::model::requests::{Approve, LineComment, Reject};
use crate::model::stage::{Stage, StageType};
use crate::model::timeline::{Author, AuthorType, EntryType};
use crate::model::views::CardView;
use crate::model::{limits, text};

const SHA_PREFIX_CHARS_MIN: usize = 7;

impl Tx<'_> {
    pub fn approve(&self, card_ref: &str, request: &Approve) -> Result<CardView> {
        let mut card = self.card_in_review(card_ref)?;
        let current = card.git_sha.clone().unwrap_or_default();
        if let Some(seen) = &request.git_sha
            && !(seen.len() >= SHA_PREFIX_CHARS_MIN && current.starts_with(seen))
        {
            let name = self.ref_of(card.id);
            let message = format!(
                "{} is not the commit that {name} now has. Look again, on its review page or with `relay diff {name}`.",
                text::short_sha(seen)
            );
            return refuse(Code::StaleReview, message);
        }
        (card.approved_sha, card.reviewed_sha, card.rejection) =
            (card.git_sha.clone(), card.git_sha.clone(), None);
        let next = self.columns.after(card.stage_id).unwrap_or(self.columns.last());
        let approved = format!("Approved {}", text::short_sha(&current));
        self.record(
            card.id,
            EntryType::Approved,
            format!("{}. Moved to {}.", approved.trim(), next.name),
        )?;
        self.pass_on(&mut card, next)?;
        self.view(&card)
    }

    pub fn reject(&self, card_ref: &str, request: Reject) -> Result<CardView> {
        let mut card = self.card_in_review(card_ref)?;
        let Some(note) = limits::text("note", request.note)? else {
            let name = self.ref_of(card.id);
            let message = format!(
                "A rejection needs a note that says what to change: `relay reject {name} \"NOTE\"`."
            );
            return refuse(Code::MissingNote, message);
        };
        let target = match &request.to {
            Some(name) => Some(self.columns.find(name)?),
            None => self.columns.reject_target(card.stage_id),
        };
        let here = self.columns.get(card.stage_id);
        let Some(target) =
            target.filter(|to| to.position < here.position && to.kind != StageType::Review)
        else {
            return refuse(
                Code::Invalid,
                "A rejected card must go to an earlier stage. Name one with --to.",
            );
        };
        card.reviewed_sha = card.git_sha.clone();
        let lines = request.comments.iter().map(written_out);
        let note = std::iter::once(note).chain(lines).collect::<Vec<_>>().join("\n\n");
        self.send_back(&mut card, target, self.author(), limits::required_text("note", note)?)?;
        self.view(&card)
    }

    /// The card's next run continues on its branch, with the note as guidance.
    pub(in crate::board) fn send_back(
        &self,
        card: &mut Card,
        to: &Stage,
        by: Author,
        note: String,
    ) -> Result<()> {
        let from = &self.columns.get(card.stage_id).name;
        self.record_as(by.clone(), card.id, EntryType::ChangesRequested, &note)?;
        self.record_as(
            by.clone(),
            card.id,
            EntryType::Moved,
            format!("Sent back from {from} to {}.", to.name),
        )?;
        if self.loops_over_tasks(to)? && self.db.task_progress(card.id)?.1 > 0 {
            // A task's body is Markdown, and a flow's note is what one of its nodes printed.
            let body = if by.kind == AuthorType::Relay { fenced(&note) } else { note.clone() };
            self.db.append_task(card.id, "Make the requested changes", Some(&body), false)?;
        }
        card.approved_sha = None;
        card.rejection = Some(Rejection {
            note,
            from_stage: from.clone(),
            to_stage: to.name.clone(),
            rejected_by: by.name,
            rejected_at: self.now,
        });
        self.place(card, to.id, Status::Ready)
    }

    /// Finished with one column, the card waits in the next: for review, or to be taken up.
    pub(in crate::board) fn pass_on(&self, card: &mut Card, next: &Stage) -> Result<()> {
        let is_reviewed_there = next.kind == StageType::Review && next.id != card.stage_id;
        self.place(card, next.id, if is_reviewed_there { Status::InReview } else { Status::Ready })
    }

    fn loops_over_tasks(&self, stage: &Stage) -> Result<bool> {
        let Some(head) = self.flow_in(stage.id)? else { return Ok(false) };
        Ok(self.db.flow_version(&head.key, head.version)?.foreach_head().is_some())
    }

    fn card_in_review(&self, card_ref: &str) -> Result<Card> {
        // The routes already keep others out. This promise is worth holding twice.
        if self.caller.user_id().is_none() {
            return refuse(Code::Forbidden, "Only a person can approve or reject.");
        }
        let card = self.card_on_the_board(card_ref)?;
        let (name, stage) = (self.ref_of(card.id), self.columns.get(card.stage_id));
        if stage.kind != StageType::Review {
            let message = format!(
                "{name} is in {}, which is not a review stage. See `relay why {name}`.",
                stage.name
            );
            return refuse(Code::NotGated, message);
        }
        Ok(card)
    }
}

fn written_out(LineComment { path, line, side, body }: &LineComment) -> String {
    let is_old = side
        .as_ref()
        .is_some_and(|side| ["old", "left"].iter().any(|old| side.eq_ignore_ascii_case(old)));
    format!("{path}:{line}{}: {body}", if is_old { " (before the change)" } else { "" })
}
