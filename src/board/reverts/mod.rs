//! Undoing a landing. A card of its own carries the revert through the flow that lands cards.

mod made_with_git;

use super::error::{refuse, refuse_with};
use super::runs::RunDriver;
use super::{ReadTx, Result, WriteTx};
use crate::engine::shape;
use crate::model::api::requests::{NewCard, RevertRequest};
use crate::model::api::views::CardView;
use crate::model::card::timeline::{Author, EntryType, TimelineEntry};
use crate::model::card::{Card, CardStatus, OwnerKind};
use crate::model::flow::FlowHead;
use crate::model::ids::{CardId, CardRef, CommitId, WorkspaceId};
use crate::model::input::limits;
use crate::model::protocol::LandedChange;
use crate::model::refusal::RefusalCode;
use crate::model::remedy::{Remedy, ShowTarget};
use crate::model::revert::Revert;
use crate::model::run::job::{Job, Work};
use crate::model::text;
use crate::model::workspace::Workspace;

impl WriteTx<'_> {
    /// Makes the card that undoes a card's landing, and returns that.
    pub fn revert(&self, card_ref: &str, request: RevertRequest) -> Result<CardView> {
        self.reviewer()?;
        let original = self.card(card_ref)?;
        let name = self.ref_of(original.id);
        let landed = self.landing_to_revert(&original)?;
        let Some(reason) = limits::text("reason", Some(request.reason))? else {
            let cause = "Say why it is to be reverted. The card's next agent is given that.";
            return refuse(RefusalCode::MissingNote, cause);
        };
        let reason = reason.trim().to_owned();
        let ship = self.flow_that_ships()?;

        let title = format!("Revert {name} {}", original.title);
        let new = NewCard {
            title: text::first_line(&title, limits::TITLE_CHARS - 1),
            description: Some(format!(
                "Undo {name}, which landed as {landed}, and change nothing else.\n\n{reason}"
            )),
            tag: original.tag.clone(),
            repo: Some(self.repository(original.workspace.repo_id)?.name),
            ..NewCard::default()
        };
        let mut card = self.write_card(new, self.columns.get(ship.stage_id), self.author())?;
        card.is_untrusted = original.is_untrusted;
        card.active_owner = Some(OwnerKind::Ai);
        self.place(&mut card, ship.stage_id, CardStatus::Ready)?;
        card.workspace.base.clone_from(&original.workspace.base);
        card.workspace.base_is_chosen = original.workspace.base_is_chosen;
        self.db.save_workspace(&card.workspace)?;
        self.db.save_revert(&Revert {
            card_id: card.id,
            original_id: original.workspace.id,
            author: self.author(),
            reason: reason.clone(),
            is_urgent: true,
            successor_id: None,
        })?;
        self.db.insert_job(&Job::queued(&card.workspace, Work::Revert))?;
        let entry = format!("Asked for a revert, which is {}: {reason}", self.ref_of(card.id));
        self.record(original.id, EntryType::Reverted, entry)?;
        self.view(&card)
    }

    /// Makes a runner's commit the revert's, approved by the person who asked for it, and starts the
    /// flow at once, so that no other card's step comes between.
    pub(super) fn ship_a_revert(&self, revert: &Revert, commit: &CommitId) -> Result<()> {
        let mut card = self.db.card(revert.card_id)?;
        card.workspace.head_sha = Some(commit.clone());
        card.workspace.approved_sha = Some(commit.clone());
        self.db.save_workspace(&card.workspace)?;
        let entry = format!("Approved {}, by asking for the revert.", commit.short());
        self.record_as(revert.author.clone(), card.id, EntryType::Approved, entry)?;
        if let Some(head) = self.flow_in(card.stage_id)?
            && card.status == CardStatus::Ready
            && !card.is_owned_by_a_person()
            && shape::problem(&self.columns, head.stage_id).is_none()
        {
            RunDriver::start(self, &mut card, &head, None)?;
        }
        Ok(())
    }

    /// Makes a revert an ordinary card, with a note for its agent.
    pub(super) fn leave_a_revert_to_an_agent(&self, card: CardId, note: String) -> Result<()> {
        let mut card = self.db.card(card)?;
        let request =
            TimelineEntry::new(EntryType::ChangesRequested, Author::relay(), note, self.now);
        let stage = self.columns.reject_target(card.stage_id).unwrap_or(self.columns.first());
        self.send_back(&mut card, stage, request)?;
        Ok(())
    }

    /// Sends the original back to the first stage, if this card is a revert that is now on the base.
    pub(super) fn complete_a_revert(&self, card: &Card) -> Result<()> {
        let Some(mut revert) = self.db.revert_by(card.id)? else { return Ok(()) };
        if revert.successor_id.is_some() {
            return Ok(());
        }
        let landing = self.landed_change(revert.original_id)?;
        let mut original = self.card(landing.card_ref.as_str())?;
        let name = self.ref_of(card.id);
        let mut note = format!(
            "This card landed as {}, and {name} has reverted that. The reason was:\n\n{}\n\n",
            landing.landed_sha, revert.reason
        );
        if original.workspace.id == revert.original_id {
            if let Some(mut run) = RunDriver::of_active_run(self, &mut original)? {
                run.cancel(Some("the card's landing was reverted"))?;
            }
            self.start_another_workspace(&mut original)?;
            note += &format!(
                "Make the change again, without that fault. The card's branch begins with the old \
                 change, where that still applies. `git show {}` shows it.",
                landing.landed_sha.short()
            );
            let request = self.request_by(&revert, note);
            self.send_back(&mut original, self.columns.first(), request)?;
            self.hold_the_cards_on(&original)?;
            revert.successor_id = Some(original.workspace.id);
        } else {
            // It has been reopened since, and stays where that work has got to.
            self.db.insert_entry(original.id, &self.request_by(&revert, note.trim().to_owned()))?;
            revert.successor_id = Some(revert.original_id);
        }
        revert.is_urgent = false;
        Ok(self.db.save_revert(&revert)?)
    }

    /// Tells the open cards on a reverted parent that they wait for it again. One that is being shipped
    /// goes back to the column before, with its approval.
    fn hold_the_cards_on(&self, parent: &Card) -> Result<()> {
        let name = self.ref_of(parent.id);
        for mut child in self.db.children(parent.id)? {
            if child.workspace.has_landed() || child.archived || self.is_finished(&child) {
                continue;
            }
            if let Some(head) = self.flow_in(child.stage_id)?
                && self.ships(&head)?
                && let Some(before) = self.columns.before(child.stage_id)
            {
                if let Some(mut run) = RunDriver::of_active_run(self, &mut child)? {
                    run.cancel(Some("its parent was reverted"))?;
                }
                self.place(&mut child, before.id, CardStatus::Ready)?;
            }
            let entry = format!(
                "{name}, which this card builds on, has been reverted. This card cannot land until \
                 that has landed again."
            );
            self.record_as(Author::relay(), child.id, EntryType::RunWaiting, entry)?;
        }
        Ok(())
    }

    fn request_by(&self, revert: &Revert, note: String) -> TimelineEntry {
        TimelineEntry::new(EntryType::ChangesRequested, revert.author.clone(), note, self.now)
    }
}

impl ReadTx<'_> {
    /// The landing that a workspace is to begin with, because it was reverted.
    pub(super) fn reverted_landing(&self, workspace: &Workspace) -> Result<Option<LandedChange>> {
        if workspace.start_sha.is_some() && workspace.head_sha.is_some() {
            return Ok(None);
        }
        let reverts = self.db.reverts_of(workspace.card_id)?;
        let revert = reverts.iter().find(|revert| revert.successor_id == Some(workspace.id));
        revert.map(|revert| self.landed_change(revert.original_id)).transpose()
    }

    pub(super) fn landed_change(&self, workspace: WorkspaceId) -> Result<LandedChange> {
        let workspace = self.db.workspace(workspace)?;
        let checkpoint = match &workspace.head_sha {
            Some(head) => self.db.checkpoint(workspace.card_id, head)?,
            None => None,
        };
        Ok(LandedChange {
            start_sha: checkpoint.and_then(|checkpoint| checkpoint.base_sha.checked()),
            card_ref: self.ref_of(workspace.card_id),
            landed_sha: workspace.landed_sha.expect("only a landing is reverted"),
            git_sha: workspace.head_sha,
        })
    }

    /// The card whose landing this card undoes, if it is a revert.
    pub(super) fn card_reverted_by(&self, card: CardId) -> Result<Option<CardRef>> {
        let Some(revert) = self.db.revert_by(card)? else { return Ok(None) };
        Ok(Some(self.ref_of(self.db.workspace(revert.original_id)?.card_id)))
    }

    /// The card that undoes, or has undone, this card's latest landing.
    pub(super) fn card_that_reverts(&self, card: &Card) -> Result<Option<CardRef>> {
        let workspace = &card.workspace;
        for revert in self.db.reverts_of(card.id)?.iter().rev() {
            let is_of_its_latest_landing =
                revert.original_id == workspace.id || !workspace.has_landed();
            if is_of_its_latest_landing && self.still_stands(revert)? {
                return Ok(Some(self.ref_of(revert.card_id)));
            }
        }
        Ok(None)
    }

    /// Refuses to bring back a revert that was called off, if another has taken its place.
    pub(super) fn refuse_a_second_revert(&self, card: &Card) -> Result<()> {
        let Some(other) = self.revert_in_place_of(card)? else { return Ok(()) };
        let cause = format!("{other} has taken its place as the revert of that landing.");
        refuse_with(RefusalCode::Conflict, cause, Remedy::See(ShowTarget::Card(other)))
    }

    /// The card that has taken this one's place, if this is a revert that was called off.
    pub(super) fn revert_in_place_of(&self, card: &Card) -> Result<Option<CardRef>> {
        let Some(own) = self.db.revert_by(card.id)? else { return Ok(None) };
        let original = self.db.workspace(own.original_id)?.card_id;
        for other in self.db.reverts_of(original)? {
            if other.card_id != card.id
                && other.original_id == own.original_id
                && own.successor_id.is_none()
                && self.still_stands(&other)?
            {
                return Ok(Some(self.ref_of(other.card_id)));
            }
        }
        Ok(None)
    }

    /// Whether a revert is done, or may yet be.
    fn still_stands(&self, revert: &Revert) -> Result<bool> {
        let card = self.db.card(revert.card_id)?;
        Ok(revert.successor_id.is_some() || !(card.archived || self.is_finished(&card)))
    }

    /// The commit that a card landed as. It is refused if there is nothing to revert.
    fn landing_to_revert(&self, card: &Card) -> Result<CommitId> {
        let name = self.ref_of(card.id);
        if let Some(revert) = self.card_that_reverts(card)? {
            let cause = format!("{name} has a revert already, which is {revert}.");
            let remedy = Remedy::See(ShowTarget::Card(revert));
            return refuse_with(RefusalCode::AlreadyDone, cause, remedy);
        }
        let Some(landed) = card.workspace.landed_sha.clone() else {
            let cause =
                format!("Relay has landed nothing from {name}, so there is nothing to undo.");
            return refuse_with(RefusalCode::Invalid, cause, Remedy::See(ShowTarget::Card(name)));
        };
        if let Some(commit) = self.db.git_revert_of(card.workspace.id)? {
            let message = format!(
                "{name} has been reverted with git, in {}. To have the work done again, move the \
                 card to an earlier stage.",
                commit.short()
            );
            return refuse(RefusalCode::AlreadyDone, message);
        }
        let repo = self.repository(card.workspace.repo_id)?;
        if repo.is_removed {
            let message = format!(
                "The repository of {name}, {}, has been removed. Add it again, or revert {} with git.",
                repo.name,
                landed.short()
            );
            return refuse(RefusalCode::Invalid, message);
        }
        Ok(landed)
    }

    /// The enabled flow that lands cards. Of several, it is the first on the board.
    fn flow_that_ships(&self) -> Result<FlowHead> {
        for stage in self.stages() {
            if let Some(head) = self.flow_in(stage.id)?
                && self.ships(&head)?
            {
                return Ok(head);
            }
        }
        let cause = "No enabled flow lands cards on this board, so none could land a revert.";
        refuse_with(RefusalCode::NoFlow, cause, Remedy::See(ShowTarget::Flows))
    }
}
