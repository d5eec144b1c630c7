//! Tries. This file has how a card follows its tries, and what neither may do meanwhile. The others
//! start them, pick one, copy what they share with their card, and show them.
//!
//! A try is stored as a card that no list shows. So it has its own workspace, run, tasks, questions and
//! timeline, and its job's token reaches no other try. It stays in the stage of its flow. It is open
//! until its round has had a pick or has been given up, and is then archived.

mod copies;
mod pick;
mod start;
mod stopped_steps;
mod views;

use super::error::{refuse, refuse_with};
use super::runs::RunDriver;
use super::{ReadTx, Result, WriteTx};
use crate::model::api::requests::CardPatch;
use crate::model::board::stage::{Stage, StageType};
use crate::model::card::timeline::{Author, EntryType};
use crate::model::card::tries::{Try, TryState};
use crate::model::card::{Card, CardStatus};
use crate::model::ids::CardId;
use crate::model::refusal::RefusalCode;
use crate::model::remedy::Remedy;

impl ReadTx<'_> {
    pub(in crate::board) fn has_open_tries(&self, card: CardId) -> Result<bool> {
        Ok(!self.db.open_tries(card)?.is_empty())
    }

    pub fn has_had_tries(&self, card: CardId) -> Result<bool> {
        Ok(!self.db.tries(card)?.is_empty())
    }

    pub(super) fn state_of_a_try(&self, one: &Card) -> Result<TryState> {
        if self.db.find_try(one.id)?.is_some_and(|stored| stored.is_picked) {
            // Its runs are its card's now.
            let has_finished = one.status == CardStatus::Ready;
            return Ok(if has_finished { TryState::Finished } else { TryState::Stopped });
        }
        Ok(TryState::of(one.status, self.db.latest_run(one.id)?.as_ref()))
    }

    /// Whether a person may be judging a card's commit: it is in review, or is a try that has finished.
    pub(super) fn is_up_for_review(&self, card: &Card) -> Result<bool> {
        if card.id.is_a_try() {
            return Ok(!card.archived && self.state_of_a_try(card)? == TryState::Finished);
        }
        Ok(card.status == CardStatus::InReview && !self.has_open_tries(card.id)?)
    }

    /// The tries of a card's latest round.
    fn latest_round(&self, card: CardId) -> Result<Vec<Try>> {
        let mut tries = self.db.tries(card)?;
        let latest = tries.iter().map(|one| one.round).max();
        tries.retain(|one| Some(one.round) == latest);
        Ok(tries)
    }

    /// Refuses for a try what only a card can do. `action` is such as "be moved".
    pub(super) fn refuse_for_a_try(&self, card: CardId, action: &str) -> Result<()> {
        let Some(tried) = card.tried_card() else { return Ok(()) };
        let tried = self.ref_of(tried);
        let message = format!("{} is a try of {tried}, so it cannot {action}.", self.ref_of(card));
        refuse_with(RefusalCode::Invalid, message, Remedy::PickATry { card: tried })
    }

    /// Refuses what has to wait until one of a card's tries has been picked.
    pub(super) fn refuse_before_a_pick(&self, card: CardId, action: &str) -> Result<()> {
        if !self.has_open_tries(card)? {
            return Ok(());
        }
        let card = self.ref_of(card);
        let message = format!("{card} cannot {action} until one of its tries has been picked.");
        refuse_with(RefusalCode::Conflict, message, Remedy::PickATry { card })
    }

    /// Refuses for a try, and for a card that has open ones.
    pub(super) fn refuse_among_tries(&self, card: CardId, action: &str) -> Result<()> {
        self.refuse_for_a_try(card, action)?;
        self.refuse_before_a_pick(card, action)
    }

    /// Refuses the parts of an edit that would take a card and its tries different ways.
    pub(super) fn check_a_patch_among_tries(&self, card: CardId, patch: &CardPatch) -> Result<()> {
        let is_a_persons = !self.caller.is_job();
        let changes = [
            (patch.status.is_some(), "be given a status"),
            (patch.repo.is_some(), "have its repository changed"),
            (patch.base.is_some(), "have its base changed"),
            (patch.on.is_some(), "have its parent changed"),
            (patch.branch.is_some() && is_a_persons, "have its branch changed"),
            (patch.pr_url.is_some() && is_a_persons, "be given a pull request"),
        ];
        if let Some((_, action)) = changes.iter().find(|(is_asked, _)| *is_asked) {
            self.refuse_among_tries(card, action)?;
        }
        if patch.depends_on.is_some() {
            self.refuse_for_a_try(card, "have blockers")?;
        }
        if patch.agent.is_some() {
            self.refuse_before_a_pick(card, "be given an agent")?;
        }
        if patch.owners.is_some() {
            self.refuse_before_a_pick(card, "change hands")?;
        }
        if patch.sub_tasks.is_some() {
            self.refuse_before_a_pick(card, "have its tasks changed")?;
        }
        Ok(())
    }
}

impl WriteTx<'_> {
    /// Stops those of a card's tries that have not ended, so that it waits for a pick.
    pub fn stop_tries(&self, card_ref: &str) -> Result<()> {
        let card = self.card_on_the_board(card_ref)?;
        if !self.has_open_tries(card.id)? {
            let message = format!("{} has no tries under way.", self.ref_of(card.id));
            return refuse(RefusalCode::NoActiveRun, message);
        }
        for mut one in self.db.open_tries(card.id)? {
            self.stop_a_try(&mut one, "a person stopped waiting for it")?;
        }
        // The person who stopped them knows.
        self.changed_cards.borrow_mut().remove(&card.id);
        Ok(())
    }

    /// Stops and archives a card's open tries. Their work is kept.
    fn close_tries(&self, card: CardId, reason: &str) -> Result<()> {
        let mut tries = self.db.open_tries(card)?;
        // All are archived first, so that the card does not follow them as they stop.
        for one in &mut tries {
            one.archived = true;
            self.db.save_card(one)?;
        }
        for one in &mut tries {
            self.stop_a_try(one, reason)?;
            one.workspace.wants_its_tree_released = true;
            self.db.save_workspace(&one.workspace)?;
        }
        Ok(())
    }

    /// Gives up a card's open tries before a person moves it. One that is under way keeps the card
    /// from any stage but the last.
    pub(super) fn close_tries_for_a_move(&self, card: CardId, to: &Stage) -> Result<()> {
        let tries = self.db.open_tries(card)?;
        if tries.is_empty() {
            return Ok(());
        }
        let is_on_its_way_to_land = self.columns.get(tries[0].stage_id).position < to.position
            && to.id != self.columns.last().id;
        if is_on_its_way_to_land {
            return self.refuse_before_a_pick(card, "move on");
        }
        for one in &tries {
            if !self.state_of_a_try(one)?.has_ended() && to.id != self.columns.last().id {
                let card = self.ref_of(card);
                let cause = format!("{card} has tries under way. Stop those, and then move it.");
                return refuse_with(RefusalCode::WouldStrandRun, cause, Remedy::StopTries { card });
            }
        }
        self.record(card, EntryType::Tried, "Gave up its tries, whose work is kept.")?;
        self.close_tries(card, "its card was moved")
    }

    /// Gives up the open tries of a card that cannot go on with them. It is left stopped in their
    /// stage, since it has no work of its own to review.
    pub(super) fn abandon_tries(&self, card: &mut Card, reason: &str) -> Result<()> {
        let Some(open) = self.db.open_tries(card.id)?.pop() else { return Ok(()) };
        self.close_tries(card.id, reason)?;
        self.place(card, open.stage_id, CardStatus::Failed)
    }

    /// Keeps a card in its flow's stage while one of its tries has not ended, and then has it wait
    /// for a pick: in review if that comes next, and otherwise where it is.
    pub(super) fn follow_its_tries(&self, id: CardId) -> Result<()> {
        let tries = self.db.open_tries(id)?;
        let Some(first) = tries.first() else { return Ok(()) };
        let mut card = self.db.card(id)?;
        for one in &tries {
            if !self.state_of_a_try(one)?.has_ended() {
                return self.place(&mut card, first.stage_id, CardStatus::Working);
            }
        }
        if card.status != CardStatus::Working {
            return Ok(());
        }
        let news = "Saw the last of its tries end.";
        self.record_as(Author::relay(), id, EntryType::Tried, news)?;
        match self.columns.after(first.stage_id) {
            Some(next) if next.kind == StageType::Review => self.pass_on(&mut card, next),
            _ => self.set_status(&mut card, CardStatus::NeedsInput),
        }
    }

    fn stop_a_try(&self, one: &mut Card, reason: &str) -> Result<()> {
        if self.state_of_a_try(one)?.has_ended() {
            return Ok(());
        }
        if let Some(mut run) = RunDriver::of_active_run(self, one)? {
            run.cancel(Some(reason))?;
        }
        self.set_status(one, CardStatus::Failed)
    }
}
