//! Makes a card of an issue that a poll has read, or brings its card up to date.

use crate::board::{Result, WriteTx};
use crate::engine::issues::{status, trust, withdrawal};
use crate::model::board::access::Caller;
use crate::model::board::stage::StageName;
use crate::model::card::source::{SourceItem, SourceOutcome};
use crate::model::card::{Card, CardStatus};
use crate::model::forge::issue::Issue;
use crate::model::forge::issue_records::{FollowedIssue, IssueState, ListedIssue, SeenIssue};
use crate::model::input::limits;
use crate::model::text;
use crate::model::webhooks::trigger::{Trigger, TriggerFiringResult};

impl WriteTx<'_> {
    pub(super) fn take_in_issue(&self, trigger: &Trigger, issue: &Issue) -> Result<()> {
        let is_wanted = withdrawal::state_of(issue) == IssueState::Wanted;
        let mut passed_over = None;
        match self.db.followed_issue(&issue.id)? {
            Some(followed) if followed.trigger_name == trigger.name => {
                self.follow(trigger, issue, followed)?;
            }
            _ if !is_wanted => {}
            // It has two triggers' labels, and stays with the first for as long as it has that one's.
            Some(followed) if self.db.is_issue_listed(&followed.trigger_name, &issue.id)? => {}
            followed => match (trust::objection(issue), followed) {
                (Some(objection), _) => passed_over = Some(objection),
                (None, Some(followed)) => self.follow(trigger, issue, followed)?,
                (None, None) => passed_over = self.start_to_follow(trigger, issue)?,
            },
        }
        if !is_wanted {
            return Ok(self.db.unlist_issue(&trigger.name, &issue.id)?);
        }
        if let Some(followed) = self.db.followed_issue(&issue.id)?
            && followed.trigger_name == trigger.name
            && followed.seen.state != IssueState::Wanted
        {
            passed_over = trust::objection(issue);
        }
        Ok(self.db.save_listed_issue(&ListedIssue {
            trigger_name: trigger.name.clone(),
            issue_id: issue.id.clone(),
            version: issue.version.clone(),
            passed_over: passed_over.map(|why| text::printable(&why)),
        })?)
    }

    /// Makes the card for an issue's text, or updates the one that it has, however that was made.
    pub(super) fn card_for(
        &self,
        trigger: &Trigger,
        item: SourceItem,
    ) -> Result<(Card, SourceOutcome)> {
        let repo = self.repository(trigger.repo_id)?;
        let stage = trigger.stage_id.map(StageName::Id);
        // A title may be all white space or control characters, which a card's may not.
        let title = limits::line("title", &item.title, limits::TITLE_CHARS);
        let title = title.unwrap_or_else(|_| item.source.key.clone());
        let item = SourceItem { title, tag: trigger.rule.tag.clone(), ..item };
        let relay = self.on_behalf_of(&Caller::Relay);
        let (mut card, outcome) = relay.sync_source(item, &repo, stage, trigger.author())?;
        if outcome == SourceOutcome::Created {
            self.set_status(&mut card, CardStatus::Ready)?;
        }
        Ok((card, outcome))
    }

    /// Gives an issue a card, and follows it from now on. Returns why not, if it cannot.
    fn start_to_follow(&self, trigger: &Trigger, issue: &Issue) -> Result<Option<String>> {
        let Some(item) = item_of(trigger, issue) else {
            return Ok(Some(format!("#{} has an address that is not an issue's.", issue.number)));
        };
        let (card, outcome) = self.card_for(trigger, item)?;
        if outcome == SourceOutcome::Created {
            self.note_firing(trigger.clone(), TriggerFiringResult::Created, Some(card.id))?;
        }
        let mut followed = self.db.followed_issue_of(card.id)?.unwrap_or(FollowedIssue {
            card_id: card.id,
            seen: SeenIssue {
                labelled_at: issue.labelling.as_ref().map(|labelling| labelling.at),
                text_digest: digest_of_the_text(issue),
                ..SeenIssue::default()
            },
            ..FollowedIssue::default()
        });
        if matches!(outcome, SourceOutcome::WorkHasBegun | SourceOutcome::EditedHere) {
            self.note_an_edit(trigger, issue, &mut followed)?;
        }
        // An issue is not told of work that ended before anyone asked Relay to write to it.
        if self.has_ended(&card) && followed.comment_digest.is_none() {
            let mark = status::mark(&self.board.id);
            let comment = self.status_facts(&card, &mark)?.comment();
            followed.comment_digest = Some(text::digest(comment));
            followed.told_sha = card.workspace.landed_sha;
        }
        self.follow(trigger, issue, followed)?;
        Ok(None)
    }

    /// Acts on whatever is new on an issue that has a card.
    fn follow(&self, trigger: &Trigger, issue: &Issue, mut followed: FollowedIssue) -> Result<()> {
        followed.trigger_name.clone_from(&trigger.name);
        followed.issue_id.clone_from(&issue.id);
        followed.number = issue.number;
        // The address changes with the repository's name, and imports and webhooks give the new one.
        if let Some(item) = item_of(trigger, issue) {
            self.readdress_card(followed.card_id, item.source)?;
        }
        self.follow_the_text(trigger, issue, &mut followed)?;
        self.follow_the_comments(trigger, issue, &mut followed)?;
        self.pass_comments_to_its_tries(followed.card_id)?;
        self.follow_the_state(issue, &mut followed)?;
        Ok(self.db.save_followed_issue(&followed)?)
    }

    fn follow_the_text(
        &self,
        trigger: &Trigger,
        issue: &Issue,
        followed: &mut FollowedIssue,
    ) -> Result<()> {
        let digest = digest_of_the_text(issue);
        let is_edited = followed.seen.text_digest != digest;
        followed.seen.text_digest = digest;
        let mut is_on_the_card = false;
        if trust::unseen_edit(issue).is_none()
            && let Some(mut item) = item_of(trigger, issue)
            && let Some(known) = self.db.source_of(followed.card_id)?
        {
            // Another card may have taken a new address first, and the card must stay the same.
            item.source.identity = known.identity;
            let (_, outcome) = self.card_for(trigger, item)?;
            is_on_the_card = outcome == SourceOutcome::Updated;
        }
        if is_edited && !is_on_the_card {
            self.note_an_edit(trigger, issue, followed)?;
        }
        Ok(())
    }
}

fn item_of(trigger: &Trigger, issue: &Issue) -> Option<SourceItem> {
    trigger.rule.poll?.item(&issue.url, &issue.title, &issue.body)
}

fn digest_of_the_text(issue: &Issue) -> String {
    text::digest(format!("{}\n{}", issue.title, issue.body))
}
