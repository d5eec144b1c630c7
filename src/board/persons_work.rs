//! Work that a person has left in a card's tree, and that only its runner has. The card is not handed
//! back until that runner has seen the work, and runs nowhere else until it is committed.

use super::{ReadTx, Result, WriteTx};
use crate::engine::explain::PersonsWorkFacts;
use crate::model::card::timeline::{Author, EntryType};
use crate::model::card::{Card, OwnerKind};
use crate::model::runner::Runner;
use crate::model::terminal::{Terminal, TerminalMode, TerminalWork};

impl WriteTx<'_> {
    /// Has the runner take people's work out of a card's tree, if the board does not know what is
    /// there. Says whether it did. The card stays theirs until the runner reports.
    pub(super) fn begin_a_hand_back(&self, card: &Card) -> Result<bool> {
        let last = self.db.unanswered_terminals(card.workspace.id)?.pop();
        let Some(last) = last.filter(Terminal::has_unseen_work) else { return Ok(false) };
        if !self.has_a_tree_to_open(card) || card.workspace.runner_id != Some(last.runner_id) {
            return Ok(false);
        }
        self.queue_a_terminal(card, last.runner_id, TerminalMode::HandBack, last.author)?;
        Ok(true)
    }

    pub(super) fn finish_a_hand_back(&self, card: &mut Card) -> Result<()> {
        self.set_owners(card, Some(OwnerKind::Ai), &[])
    }

    /// Stops a hand-back that waits for its runner. Says whether there was one.
    pub(super) fn call_off_a_hand_back(&self, card: &Card) -> Result<bool> {
        let Some(pending) = self.pending_hand_back(card)? else { return Ok(false) };
        if let Some(job) = self.db.job(&pending.job_id)? {
            self.revoke_job(job)?;
        }
        Ok(true)
    }

    /// Lets a card go on without the work that people have left on a runner which is being removed.
    pub(super) fn go_on_without_peoples_work(
        &self,
        card: &mut Card,
        runner: &Runner,
    ) -> Result<()> {
        let was_being_handed_back = self.call_off_a_hand_back(card)?;
        if let Some(last) = self.terminal_with_work_in_the_tree(card)? {
            let news = format!(
                "Removed the runner {}. The card goes on without the work that {} left in its tree, \
                 in {}.",
                runner.name,
                last.author,
                last.folder.as_deref().unwrap_or("that runner's clone")
            );
            self.record_as(Author::relay(), card.id, EntryType::SteppedIn, news)?;
            self.db.leave_peoples_work_behind(card.workspace.id)?;
        }
        if was_being_handed_back && card.is_owned_by_a_person() && self.has_a_tree_to_open(card) {
            self.finish_a_hand_back(card)?;
        }
        Ok(())
    }
}

impl ReadTx<'_> {
    /// What `why` says of people's work in a card's tree, if there is any.
    pub(super) fn facts_of_peoples_work(&self, card: &Card) -> Result<Option<PersonsWorkFacts>> {
        let Some(runner) = card.workspace.runner_id else { return Ok(None) };
        if !self.has_a_tree_to_open(card) {
            return Ok(None);
        }
        let Some(last) = self.terminal_with_work_in_the_tree(card)? else { return Ok(None) };
        let runner = self.db.runner(runner)?;
        Ok(Some(PersonsWorkFacts {
            author: last.author,
            runner_is_connected: runner.is_connected(&self.board.settings, self.now),
            runner: runner.name,
            is_being_handed_back: self.pending_hand_back(card)?.is_some(),
        }))
    }

    fn terminal_with_work_in_the_tree(&self, card: &Card) -> Result<Option<Terminal>> {
        let last = self.db.entered_terminals(card.workspace.id)?.pop();
        Ok(last.filter(|last| last.work == TerminalWork::InTheTree))
    }

    fn pending_hand_back(&self, card: &Card) -> Result<Option<Terminal>> {
        Ok(self.open_terminal_of(card)?.filter(|open| open.mode == TerminalMode::HandBack))
    }
}
