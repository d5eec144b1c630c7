//! Webhooks, schedules and polls, and the cards that they make.

use serde_json::{Value, json};

use super::error::{refuse, refuse_with};
use super::issues::{self, Firing};
use super::keys::new_secret;
use super::{ReadTx, Result, WriteTx};
use crate::model::api::requests::NewCard;
use crate::model::board::access::Caller;
use crate::model::board::stage::StageName;
use crate::model::card::CardStatus;
use crate::model::card::source::SourceItem;
use crate::model::ids::CardId;
use crate::model::input::limits;
use crate::model::refusal::RefusalCode;
use crate::model::remedy::{Remedy, ShowTarget};
use crate::model::repository::Repository;
use crate::model::text::{self, one_line};
use crate::model::time::{self, Time};
use crate::model::webhooks::signing;
use crate::model::webhooks::trigger::{
    self, NewTrigger, Trigger, TriggerFiring, TriggerFiringResult, TriggerRule, TriggerView,
};

/// What a delivery that has made no card is remembered by.
const NO_CARD: i64 = 0;

/// A request to a webhook, whose signature has been checked.
pub struct WebhookDelivery {
    pub id: Option<String>,
    pub event: Option<String>,
    pub body: Value,
}

impl ReadTx<'_> {
    pub fn triggers(&self, public_url: &str) -> Result<Vec<TriggerView>> {
        let triggers = self.db.triggers()?.into_iter();
        triggers.map(|trigger| self.trigger_view(trigger, public_url)).collect()
    }

    /// Refuses a delivery that is not signed with the webhook's secret. Says no more of the board's
    /// triggers than a stranger may know.
    pub fn check_signature(&self, name: &str, body: &[u8], signature: &str) -> Result<()> {
        let is_the_webhook =
            |trigger: &Trigger| trigger.name == name && trigger.rule.is_a_webhook();
        let Some(trigger) = self.db.triggers()?.into_iter().find(is_the_webhook) else {
            let cause = format!("There is no webhook {name:?}.");
            return refuse_with(RefusalCode::NotFound, cause, Remedy::See(ShowTarget::Triggers));
        };
        if !signing::verify(&trigger.secret, body, signature) {
            let header = signing::HEADER;
            let message =
                format!("{header} is missing or wrong. Give the sender this trigger's secret.");
            return refuse(RefusalCode::Unauthorized, message);
        }
        Ok(())
    }

    pub(super) fn trigger(&self, name: &str) -> Result<Trigger> {
        let triggers = self.db.triggers()?;
        let hint = text::suggest(name, triggers.iter().map(|trigger| trigger.name.as_str()));
        let missing =
            || RefusalCode::NotFound.because(format!("There is no trigger {name:?}. {hint}"));
        Ok(triggers.into_iter().find(|trigger| trigger.name == name).ok_or_else(missing)?)
    }

    fn trigger_view(&self, trigger: Trigger, public_url: &str) -> Result<TriggerView> {
        let sync = self.sync_view(&trigger)?;
        let Trigger { name, rule, repo_id, stage_id, next_at, last_firing, .. } = trigger;
        Ok(TriggerView {
            sync,
            url: rule
                .is_a_webhook()
                .then(|| format!("{public_url}/api/hooks/{}", text::segment(&name))),
            stage: stage_id.map_or(self.columns.first(), |id| self.columns.get(id)).name.clone(),
            repo: self.repository(repo_id)?.name,
            secret: None,
            name,
            rule,
            next_at,
            last_firing,
        })
    }

    /// Refuses a poll whose cards would begin in a stage that only lands work that is done.
    fn check_where_a_poll_puts_cards(&self, trigger: &Trigger) -> Result<()> {
        if trigger.rule.poll.is_some()
            && let Some(stage) = trigger.stage_id
            && let Some(flow) = self.flow_in(stage)?
            && !flow.uses_agents
            && self.ships(&flow)?
        {
            let message = format!(
                "{} only lands approved work, and a new issue has none. Choose an earlier stage.",
                self.columns.get(stage).name
            );
            return refuse(RefusalCode::Invalid, message);
        }
        Ok(())
    }

    fn check_that_no_other_poll_has_the_label(&self, trigger: &Trigger) -> Result<()> {
        // A forge's labels match in any case.
        let polled = |one: &Trigger| Some((one.repo_id, one.rule.polled_issues()?.to_lowercase()));
        let Some(issues) = polled(trigger) else { return Ok(()) };
        for other in self.db.triggers()? {
            if other.name != trigger.name && polled(&other).as_ref() == Some(&issues) {
                let cause = format!(
                    "The trigger {} polls for that label already. Change that one, or choose \
                     another label.",
                    other.name
                );
                return refuse_with(RefusalCode::InUse, cause, Remedy::See(ShowTarget::Triggers));
            }
        }
        Ok(())
    }

    /// Refuses to do without a repository in which a trigger makes its cards.
    pub(super) fn check_that_no_trigger_uses(&self, repo: &Repository) -> Result<()> {
        let triggers = self.db.triggers()?.into_iter();
        let names: Vec<_> =
            triggers.filter(|one| one.repo_id == repo.id).map(|one| one.name).collect();
        if names.is_empty() {
            return Ok(());
        }
        let cause = format!(
            "Triggers make cards in {}: {}. Remove them, or give them another repository.",
            repo.name,
            text::some_of(&names)
        );
        refuse_with(RefusalCode::InUse, cause, Remedy::See(ShowTarget::Triggers))
    }
}

impl WriteTx<'_> {
    pub fn put_trigger(
        &self,
        name: String,
        new: NewTrigger,
        public_url: &str,
    ) -> Result<TriggerView> {
        limits::key("a trigger", &name)?;
        let old = self.db.triggers()?.into_iter().find(|trigger| trigger.name == name);
        let repo = match (&new.repo, &old) {
            (None, Some(old)) => self.repository(old.repo_id)?,
            (name, _) => self.find_repository(name.as_deref())?,
        };
        let invalid = |reason: String| RefusalCode::Invalid.because(reason);
        let rule = new.rule(repo.base.as_deref().unwrap_or("main")).map_err(invalid)?;
        if let Some(tag) = &rule.tag {
            limits::line("tag", tag, limits::NAME_CHARS)?;
        }
        if let Some(label) = &rule.label {
            limits::line("label", label, limits::NAME_CHARS)?;
        }
        // Only a webhook's secret has been shown to anyone.
        let kept = new
            .secret
            .filter(|secret| !secret.is_empty())
            .or(old.clone().filter(|old| old.rule.is_a_webhook()).map(|old| old.secret));
        let trigger = Trigger {
            next_at: rule.next_after(self.now, &self.board.settings).map_err(invalid)?,
            repo_id: repo.id,
            stage_id: new
                .stage
                .map(|stage| self.columns.find(&stage).map(|stage| stage.id))
                .transpose()?,
            secret: kept.clone().unwrap_or_else(|| new_secret("hook")),
            last_firing: old.as_ref().and_then(|old| old.last_firing.clone()),
            name,
            rule,
        };
        self.check_where_a_poll_puts_cards(&trigger)?;
        self.check_that_no_other_poll_has_the_label(&trigger)?;
        self.db.save_trigger(&trigger)?;
        self.follow_a_saved_trigger(old.as_ref(), &trigger)?;
        let secret =
            (kept.is_none() && trigger.rule.is_a_webhook()).then(|| trigger.secret.clone());
        Ok(TriggerView { secret, ..self.trigger_view(trigger, public_url)? })
    }

    pub fn remove_trigger(&self, name: &str) -> Result<()> {
        self.db.delete_issue_sync(&self.trigger(name)?.name)?;
        Ok(self.db.delete_trigger(name)?)
    }

    pub fn take_delivery(
        &self,
        name: &str,
        WebhookDelivery { id, event, body }: WebhookDelivery,
    ) -> Result<TriggerFiring> {
        let trigger = self.trigger(name)?;
        self.hasten_polls(&trigger, &body)?;
        let is_another_event = trigger.rule.event.is_some() && trigger.rule.event != event;
        let is_a_ping = event.as_deref() == Some("ping");
        if is_another_event || is_a_ping || !passes(&trigger, &body) {
            return self.note_firing(trigger, TriggerFiringResult::Filtered, None);
        }
        let key = id.map(|id| text::digest(format!("hook\n{name}\n{id}")));
        if let Some(key) = &key
            && let Some(card) = self.db.created_under(key)?
        {
            let card = (card != NO_CARD).then_some(CardId(card));
            return self.note_firing(trigger, TriggerFiringResult::Redelivered, card);
        }
        let (result, card) = match self.delivered_issue(&trigger, &body) {
            Some(item) => self.take_a_delivered_issue(&trigger, item, &body)?,
            None => self.fire(&trigger, &body)?,
        };
        if let Some(key) = &key {
            self.db.remember_created(key, card.map_or(NO_CARD, |card| card.0))?;
        }
        self.note_firing(trigger, result, card)
    }

    /// Fires a trigger at a person's word. A body must pass the condition. With none, the card says
    /// only that it was fired. A poll is run now.
    pub fn fire_by_hand(&self, name: &str, body: Value) -> Result<TriggerFiring> {
        let trigger = self.trigger(name)?;
        let has_held_issues = self.db.count_held_issues(name)? > 0;
        if trigger.rule.poll.is_some() || (has_held_issues && body == json!({})) {
            self.sync_afresh(name)?;
            let result = TriggerFiringResult::AwaitsARunner;
            return Ok(TriggerFiring { result, card_ref: None, at: self.now });
        }
        if body != json!({}) && !passes(&trigger, &body) {
            return self.note_firing(trigger, TriggerFiringResult::Filtered, None);
        }
        let mut fired = trigger.clone();
        if body == json!({}) && fired.rule.cron.is_none() {
            let TriggerRule { title, description, .. } = &mut fired.rule;
            description.take_if(|description| description.contains("{."));
            if title.contains("{.") {
                *title = format!("{name}, fired by hand");
            }
        }
        let (result, card) = match self.delivered_issue(&fired, &body) {
            Some(item) => self.take_a_labelled_issue(&fired, item)?,
            None => self.fire(&fired, &body)?,
        };
        self.note_firing(trigger, result, card)
    }

    /// Fires each schedule that is due, once, however many times it has missed.
    pub(super) fn fire_schedules(&self) -> Result<()> {
        for trigger in self.db.triggers()? {
            if trigger.next_at.is_none_or(|due| due > self.now) {
                continue;
            }
            let (result, card) = self.fire(&trigger, &Value::Null)?;
            let next_at = self.next_firing(&trigger);
            self.note_firing(Trigger { next_at, ..trigger }, result, card)?;
        }
        Ok(())
    }

    pub(super) fn move_schedules_to_the_boards_zone(&self) -> Result<()> {
        for trigger in self.db.triggers()? {
            let next_at = self.next_firing(&trigger);
            self.db.save_trigger(&Trigger { next_at, ..trigger })?;
        }
        Ok(())
    }

    /// When a schedule next fires. One that never will again is left without a time.
    fn next_firing(&self, trigger: &Trigger) -> Option<Time> {
        trigger.rule.next_after(self.now, &self.board.settings).unwrap_or_else(|reason| {
            log::warn!("The trigger {} will not fire again: {reason}", trigger.name);
            None
        })
    }

    /// Makes the trigger's card, unless one with the same subject is still open.
    fn fire(&self, trigger: &Trigger, body: &Value) -> Result<Firing> {
        let Trigger { name, rule, repo_id, stage_id, .. } = trigger;
        let is_a_schedule = rule.cron.is_some();
        let subject = match &rule.subject {
            Some(template) => self.fill(rule, template, body),
            None if is_a_schedule => String::new(),
            None => one_line(&self.fill(rule, &rule.title, body)),
        };
        let subject = text::digest(subject);
        if let Some(open) = self.db.triggered_card(name, &subject)?
            && !open.archived
            && !self.is_finished(&open)
            && !self.is_done(&open)
        {
            return Ok((TriggerFiringResult::StillOpen, Some(open.id)));
        }
        let (title, description) = self.title_and_description(trigger, body);
        let new = NewCard {
            title,
            description,
            tag: rule.tag.clone(),
            stage: stage_id.map(StageName::Id),
            repo: Some(self.repository(*repo_id)?.name),
            ..NewCard::default()
        };
        let mut card = self.on_behalf_of(&Caller::Relay).insert_card(new, trigger.author())?;
        card.is_untrusted = !is_a_schedule;
        self.set_status(&mut card, CardStatus::Ready)?;
        self.db.save_triggered_card(name, &subject, card.id)?;
        Ok((TriggerFiringResult::Created, Some(card.id)))
    }

    /// The issue that a delivery is about, if the trigger's cards stand for issues.
    fn delivered_issue(&self, trigger: &Trigger, body: &Value) -> Option<SourceItem> {
        let source = issues::source_in(trigger, body)?;
        let (title, description) = self.title_and_description(trigger, body);
        Some(issues::delivered_item(source, title, description))
    }

    fn title_and_description(&self, trigger: &Trigger, body: &Value) -> (String, Option<String>) {
        let rule = &trigger.rule;
        let mut title = one_line(&self.fill(rule, &rule.title, body));
        if title.is_empty() {
            title.clone_from(&trigger.name);
        }
        let description = rule.description.as_deref().map(|template| {
            text::head(self.fill(rule, template, body).trim(), limits::TEXT_BYTES).to_owned()
        });
        (text::first_line(&title, limits::TITLE_CHARS - 1), description)
    }

    /// Fills a template from a delivery's body, or for a schedule, with today's date.
    fn fill(&self, rule: &TriggerRule, template: &str, body: &Value) -> String {
        let zone = rule
            .time_zone
            .as_deref()
            .and_then(|name| time::zone(name).ok())
            .unwrap_or_else(|| self.board.settings.zone());
        let today = json!({"date": self.now.in_zone(&zone).date()});
        trigger::fill(template, if rule.cron.is_some() { &today } else { body }).unwrap_or_default()
    }

    pub(super) fn note_firing(
        &self,
        trigger: Trigger,
        result: TriggerFiringResult,
        card: Option<CardId>,
    ) -> Result<TriggerFiring> {
        let firing =
            TriggerFiring { result, card_ref: card.map(|card| self.ref_of(card)), at: self.now };
        self.db.save_trigger(&Trigger { last_firing: Some(firing.clone()), ..trigger })?;
        Ok(firing)
    }
}

/// Whether a delivery's body meets the trigger's condition.
fn passes(trigger: &Trigger, body: &Value) -> bool {
    trigger.rule.when.as_ref().is_none_or(|when| when.holds(body))
}
