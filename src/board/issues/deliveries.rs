//! Issues that come by webhook.
//!
//! A delivery names who labelled an issue, but not what they may do. So the issue is left to a poll
//! for the same label if there is one, and is otherwise held until a runner has asked the forge.

use serde_json::Value;

use crate::board::{Result, WriteTx};
use crate::model::board::access::Caller;
use crate::model::card::source::{CardSource, SourceItem, SourceOutcome};
use crate::model::forge::github_delivery::{self, Labeller};
use crate::model::forge::issue_records::HeldIssue;
use crate::model::ids::CardId;
use crate::model::repository::Repository;
use crate::model::webhooks::trigger::{Trigger, TriggerFiringResult};

/// The subject of a webhook whose cards stand for issues, as the preset's do.
const ISSUE_SUBJECT: &str = "{.issue.html_url}";

/// What a delivery led to, and its card if it has one.
pub(in crate::board) type Firing = (TriggerFiringResult, Option<CardId>);

impl WriteTx<'_> {
    /// Has the polls of a webhook's repository run now, if a delivery is about an issue.
    pub(in crate::board) fn hasten_polls(&self, webhook: &Trigger, body: &Value) -> Result<()> {
        if github_delivery::issue_url(body).is_some() {
            for poll in self.polls_beside(webhook)? {
                self.want_a_sync(&poll.name)?;
            }
        }
        Ok(())
    }

    /// Takes a delivered issue, or leaves it for a runner to check who labelled it.
    pub(in crate::board) fn take_a_delivered_issue(
        &self,
        webhook: &Trigger,
        item: SourceItem,
        body: &Value,
    ) -> Result<Firing> {
        let label = github_delivery::label(body).map(str::to_lowercase);
        let has_the_label =
            |poll: &Trigger| poll.rule.label.as_deref().map(str::to_lowercase) == label;
        let is_polled = self.polls_beside(webhook)?.iter().any(has_the_label)
            && !is_elsewhere(&item.source, &self.repository(webhook.repo_id)?);
        match github_delivery::labeller(body) {
            Some(Labeller::NoPerson) => Ok((TriggerFiringResult::NotAWriter, None)),
            Some(Labeller::Unchecked(_)) if is_polled => {
                Ok((TriggerFiringResult::AwaitsARunner, None))
            }
            Some(Labeller::Unchecked(labeller)) => {
                self.db.hold_issue(&HeldIssue {
                    trigger_name: webhook.name.clone(),
                    url: item.source.url.unwrap_or_default(),
                    labeller,
                    title: item.title,
                    description: item.description,
                })?;
                self.want_a_sync(&webhook.name)?;
                Ok((TriggerFiringResult::AwaitsARunner, None))
            }
            Some(Labeller::Owner) => self.take_a_labelled_issue(webhook, item),
            None => self.take_an_unchecked_issue(webhook, item),
        }
    }

    /// Makes the cards of the issues that someone has labelled, or drops them, now that a runner
    /// has asked whether that person has write access.
    pub(super) fn settle_held_issues(
        &self,
        webhook: &Trigger,
        labeller: &str,
        can_write: bool,
    ) -> Result<()> {
        for held in self.db.held_issues(&webhook.name, labeller)? {
            let (result, card) = match CardSource::github_issue(&held.url) {
                Some(source) if can_write => {
                    let item = delivered_item(source, held.title, held.description);
                    self.take_a_labelled_issue(webhook, item)?
                }
                _ => (TriggerFiringResult::NotAWriter, None),
            };
            self.note_firing(webhook.clone(), result, card)?;
        }
        Ok(self.db.release_held_issues(&webhook.name, labeller)?)
    }

    /// Gives a card to an issue that someone with write access has asked for, or restores its own.
    pub(in crate::board) fn take_a_labelled_issue(
        &self,
        webhook: &Trigger,
        item: SourceItem,
    ) -> Result<Firing> {
        let (card, outcome) = self.card_for(webhook, item)?;
        let result = if outcome == SourceOutcome::Created {
            TriggerFiringResult::Created
        } else if self.is_finished(&card) || self.is_done(&card) {
            TriggerFiringResult::HasACard
        } else if card.archived {
            self.on_behalf_of(&Caller::Relay).restore(self.ref_of(card.id).as_str())?;
            TriggerFiringResult::Restored
        } else {
            TriggerFiringResult::StillOpen
        };
        Ok((result, Some(card.id)))
    }

    /// Takes an issue on an event that the trigger's own condition has chosen, and that anyone may
    /// have caused. It may make a card, but changes none.
    fn take_an_unchecked_issue(&self, webhook: &Trigger, item: SourceItem) -> Result<Firing> {
        if let Some(known) = self.db.source_with_identity(&item.source.identity)? {
            return Ok((TriggerFiringResult::HasACard, Some(known.card_id)));
        }
        let (card, outcome) = self.card_for(webhook, item)?;
        let result = match outcome {
            SourceOutcome::Created => TriggerFiringResult::Created,
            _ => TriggerFiringResult::HasACard,
        };
        Ok((result, Some(card.id)))
    }

    fn polls_beside(&self, webhook: &Trigger) -> Result<Vec<Trigger>> {
        let mut triggers = self.db.triggers()?;
        triggers.retain(|other| other.rule.poll.is_some() && other.repo_id == webhook.repo_id);
        Ok(triggers)
    }
}

/// An issue with the title and description that a webhook's templates have given it.
pub(in crate::board) fn delivered_item(
    source: CardSource,
    title: String,
    description: Option<String>,
) -> SourceItem {
    SourceItem {
        source,
        title,
        description: description.map(|text| text.replace("\r\n", "\n")),
        acceptance_criteria: None,
        tag: None,
        is_untrusted: true,
    }
}

/// The issue that a webhook's card for a delivery would stand for, if any.
pub(in crate::board) fn source_in(webhook: &Trigger, body: &Value) -> Option<CardSource> {
    if webhook.rule.subject.as_deref() != Some(ISSUE_SUBJECT) {
        return None;
    }
    CardSource::github_issue(github_delivery::issue_url(body)?)
}

/// Whether an issue is known to be in another repository than the one that a poll would read.
fn is_elsewhere(issue: &CardSource, repo: &Repository) -> bool {
    let (path, _number) = issue.key.split_once('#').unwrap_or_default();
    let path = format!("/{}", path.to_lowercase());
    // A folder's key begins with a slash, and says nothing of a forge.
    let hosted: Vec<_> = repo.identity.remotes.iter().filter(|key| !key.starts_with('/')).collect();
    !hosted.is_empty() && !hosted.iter().any(|key| key.ends_with(&path))
}
