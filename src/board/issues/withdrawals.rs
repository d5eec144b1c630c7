//! Acts on an issue that is closed, unlabelled or gone, and on one that is wanted again.

use crate::board::{ReadTx, Result, WriteTx};
use crate::engine::issues::trust;
use crate::engine::issues::withdrawal::{self, CardFacts, Reaction};
use crate::model::api::requests::AskRequest;
use crate::model::card::Card;
use crate::model::card::timeline::EntryType;
use crate::model::forge::issue::{Closure, Issue};
use crate::model::forge::issue_records::{FollowedIssue, IssueState};
use crate::model::ids::CardId;
use crate::model::webhooks::notification::NotificationEvent;
use crate::model::webhooks::trigger::Trigger;

const WHAT_TO_DO: &str = "Answer to have the work go on, or archive the card to stop it.";

impl ReadTx<'_> {
    /// Whether no more work is to be done on a card, as things stand.
    pub(super) fn has_ended(&self, card: &Card) -> bool {
        card.archived || card.workspace.has_landed() || self.is_finished(card) || self.is_done(card)
    }
}

impl WriteTx<'_> {
    pub(super) fn follow_the_state(
        &self,
        issue: &Issue,
        followed: &mut FollowedIssue,
    ) -> Result<()> {
        let card = self.db.card(followed.card_id)?;
        let card_ref = self.ref_of(card.id);
        let before = followed.seen.state;
        let state = withdrawal::state_of(issue);
        let closure = issue.closure.as_ref();
        let own = closure.filter(|closure| withdrawal::is_its_own_doing(closure, &card, &card_ref));
        if state != IssueState::Closed {
            // A landing whose closing a person has undone must not close the issue a second time.
            let commit = own.and_then(|closure| closure.commit.clone());
            followed.seen.closed_as = commit.filter(|_| card.workspace.has_landed());
        } else if before != IssueState::Closed {
            // A runner may have closed it for a landing, and died before it could say so.
            let landed_sha = card.workspace.landed_sha.clone();
            let untold = landed_sha.filter(|commit| followed.told_sha.as_ref() != Some(commit));
            followed.seen.closed_as = own.and_then(|closure| closure.commit.clone()).or(untold);
        }
        if state == IssueState::Wanted {
            return self.note_that_it_is_wanted(&card, issue, followed);
        }
        followed.seen.state = state;
        let is_its_own_doing = state == IssueState::Closed && own.is_some();
        if before == IssueState::Wanted && !is_its_own_doing {
            self.withdraw(&card, closure, followed)?;
        }
        Ok(())
    }

    pub(super) fn note_that_an_issue_is_gone(&self, trigger: &Trigger, id: &str) -> Result<()> {
        if let Some(mut followed) = self.db.followed_issue(id)?
            && followed.trigger_name == trigger.name
        {
            let was_wanted = followed.seen.state == IssueState::Wanted;
            followed.seen.state = IssueState::Gone;
            followed.refusal = None;
            if was_wanted {
                self.withdraw(&self.db.card(followed.card_id)?, None, &mut followed)?;
            }
            self.db.save_followed_issue(&followed)?;
        }
        Ok(self.db.unlist_issue(&trigger.name, id)?)
    }

    /// Returns what a person must be asked before a card's next run, once.
    pub(in crate::board) fn take_the_issues_question(
        &self,
        card: CardId,
    ) -> Result<Option<String>> {
        let Some(mut followed) = self.db.followed_issue_of(card)? else { return Ok(None) };
        let question = followed.question.take();
        if question.is_some() {
            self.db.save_followed_issue(&followed)?;
        }
        Ok(question)
    }

    fn withdraw(
        &self,
        card: &Card,
        closure: Option<&Closure>,
        followed: &mut FollowedIssue,
    ) -> Result<()> {
        let name = self.ref_of(card.id);
        let news = withdrawal::describe(&self.issue_key(followed)?, followed.seen.state, closure);
        let question = format!("{news} {WHAT_TO_DO}");
        let facts = CardFacts {
            card,
            has_begun: self.is_started(card)?,
            is_finished: self.is_finished(card) || self.is_done(card),
            can_ask: self.columns.get(card.stage_id).kind.is_worked()
                && !self.has_open_tries(card.id)?,
        };
        match withdrawal::reaction(&facts) {
            Reaction::Nothing => {}
            Reaction::Archive => {
                self.record(card.id, EntryType::IssueChanged, news)?;
                self.archive(name.as_str())?;
                followed.seen.has_archived_its_card = true;
            }
            Reaction::AskNow => {
                self.ask(name.as_str(), AskRequest { question: Some(question), questions: None })?;
            }
            Reaction::AskBeforeItsNextRun => {
                let note = format!("{news} Archive the card, unless its work should go on.");
                self.announce(NotificationEvent::NeedsInput, card, &note)?;
                self.record(card.id, EntryType::IssueChanged, note)?;
                followed.question = Some(question);
            }
        }
        Ok(())
    }

    /// Brings back the card of an issue that is open and labelled, if the label counts and is news.
    fn note_that_it_is_wanted(
        &self,
        card: &Card,
        issue: &Issue,
        followed: &mut FollowedIssue,
    ) -> Result<()> {
        if trust::objection(issue).is_some() {
            // It is open again, but nobody with write access has asked for it as it is.
            if followed.seen.state != IssueState::Wanted {
                followed.seen.state = IssueState::Unlabelled;
            }
            return Ok(());
        }
        let labelled_at = issue.labelling.as_ref().map(|labelling| labelling.at);
        let is_labelled_anew = labelled_at > followed.seen.labelled_at;
        let was_withdrawn = followed.seen.state != IssueState::Wanted;
        let is_finished = self.is_finished(card) || self.is_done(card);
        let is_asked_for = is_labelled_anew || followed.seen.has_archived_its_card;
        let comes_back = card.archived && !is_finished && is_asked_for;
        if was_withdrawn || comes_back {
            let news = withdrawal::describe(&self.issue_key(followed)?, IssueState::Wanted, None);
            self.record(card.id, EntryType::IssueChanged, news)?;
        }
        if comes_back {
            self.restore(self.ref_of(card.id).as_str())?;
        }
        followed.question = None;
        followed.seen.state = IssueState::Wanted;
        followed.seen.labelled_at = labelled_at;
        followed.seen.has_archived_its_card = false;
        Ok(())
    }

    fn issue_key(&self, followed: &FollowedIssue) -> Result<String> {
        let known = self.db.source_of(followed.card_id)?;
        Ok(known.map_or(format!("#{}", followed.number), |known| known.key))
    }
}
