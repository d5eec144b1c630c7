//! Acts on an issue that is closed, unlabelled or gone, and on one that is wanted again.

use crate::board::{ReadTx, Result, WriteTx};
use crate::engine::issues::trust;
use crate::engine::issues::withdrawal::{self, CardFacts, Reaction};
use crate::model::api::requests::{AnswerRequest, AskRequest};
use crate::model::board::access::Caller;
use crate::model::card::timeline::{self, Author, EntryType};
use crate::model::card::{Card, CardStatus, OwnerKind};
use crate::model::forge::issue::{Closure, Issue};
use crate::model::forge::issue_records::{FollowedIssue, IssueState};
use crate::model::ids::StageId;
use crate::model::text;
use crate::model::webhooks::notification::NotificationEvent;
use crate::model::webhooks::trigger::Trigger;

const WHAT_TO_DO: &str = "Answer to have the work go on, or archive the card to stop it.";
const WHAT_TO_DO_MEANWHILE: &str = "Archive the card, unless its work should go on.";

impl ReadTx<'_> {
    /// Whether no more work is to be done on a card, as things stand.
    pub(super) fn has_ended(&self, card: &Card) -> bool {
        card.archived || card.workspace.has_landed() || self.is_finished(card) || self.is_done(card)
    }

    /// Says what has become of a card's issue, if a person has yet to be asked about that.
    pub(in crate::board) fn issue_notice(&self, card: &Card) -> Result<Option<String>> {
        if self.has_ended(card) {
            return Ok(None);
        }
        let news = self.db.followed_issue_of(card.id)?.and_then(|followed| followed.question);
        Ok(news.map(|news| format!("{news} {WHAT_TO_DO_MEANWHILE}")))
    }

    /// Whether a card waits for an answer about its withdrawn issue, and for no other.
    pub(in crate::board) fn waits_only_for_its_issue(&self, card: &Card) -> Result<bool> {
        if card.archived || card.status != CardStatus::NeedsInput {
            return Ok(false);
        }
        let followed = self.db.followed_issue_of(card.id)?;
        let Some(asked_in) = followed.and_then(|followed| followed.seen.asked_in) else {
            return Ok(false);
        };
        let entries = self.db.timeline(card.id)?;
        Ok(timeline::unanswered(&entries).map(|entry| entry.id).eq([asked_in]))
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

    /// Brings a card to the stage of its next run and asks a person there, if its issue has been
    /// withdrawn and nobody has been asked yet. Says whether it asked.
    pub(in crate::board) fn ask_about_the_issue(
        &self,
        card: &mut Card,
        stage: StageId,
    ) -> Result<bool> {
        let Some(mut followed) = self.db.followed_issue_of(card.id)? else { return Ok(false) };
        let Some(news) = followed.question.take() else { return Ok(false) };
        card.active_owner = Some(OwnerKind::Ai);
        self.place(card, stage, CardStatus::Working)?;
        let question = format!("{news} {WHAT_TO_DO}");
        let entry = self.record_as(Author::relay(), card.id, EntryType::Question, question)?;
        self.set_status(card, CardStatus::NeedsInput)?;
        followed.seen.asked_in = Some(entry);
        self.db.save_followed_issue(&followed)?;
        Ok(true)
    }

    fn withdraw(
        &self,
        card: &Card,
        closure: Option<&Closure>,
        followed: &mut FollowedIssue,
    ) -> Result<()> {
        let name = self.ref_of(card.id);
        let news = withdrawal::describe(&self.issue_key(followed)?, followed.seen.state, closure);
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
                let question = Some(format!("{news} {WHAT_TO_DO}"));
                let asked = self.ask(name.as_str(), AskRequest { question, questions: None })?;
                followed.seen.asked_in = asked.question_id;
            }
            Reaction::AskBeforeItsNextRun => {
                let note = format!("{news} {WHAT_TO_DO_MEANWHILE}");
                self.announce(NotificationEvent::NeedsInput, card, &note)?;
                self.record(card.id, EntryType::IssueChanged, note)?;
                followed.question = Some(news);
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
        if let Some(objection) = trust::objection(issue) {
            // It is open again, but nobody with write access has asked for it as it is.
            if followed.seen.state == IssueState::Closed {
                let objection = text::printable(&objection);
                let news = format!("The issue has been reopened, but is passed over: {objection}");
                self.record(card.id, EntryType::IssueChanged, news)?;
            }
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
            if self.waits_only_for_its_issue(card)? && !self.has_open_tries(card.id)? {
                let answer = AnswerRequest { answer: news, question_id: None };
                self.on_behalf_of(&Caller::Relay).answer(self.ref_of(card.id).as_str(), answer)?;
            } else {
                self.record(card.id, EntryType::IssueChanged, news)?;
            }
        }
        if comes_back {
            self.restore(self.ref_of(card.id).as_str())?;
        }
        followed.question = None;
        followed.seen.asked_in = None;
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
