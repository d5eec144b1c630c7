//! The queue of what channels are to be told. A message is queued by the transaction that causes
//! it, so a crash can neither lose one nor invent one.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use serde::{Deserialize, Serialize};

use super::scheduler::SnapshotScope;
use super::{Board, ReadTx, Result, WriteTx};
use crate::model::api::views::WaitingCard;
use crate::model::board::access::Caller;
use crate::model::card::timeline::EntryType;
use crate::model::card::{Card, CardStatus};
use crate::model::ids::random_hex;
use crate::model::refusal::RefusalCode;
use crate::model::text;
use crate::model::time::Time;
use crate::model::webhooks::notification::{
    Channel, DeliveryFailure, DeliveryState, FailureKind, Notification, NotificationEvent,
};

const STOPPAGE: &str = "stoppage";
/// With its jitter, each wait is up to twice these.
const FIRST_WAIT: Duration = Duration::from_millis(500);
const WAIT_MAX: Duration = Duration::from_secs(150);
const GIVE_UP_AFTER: Duration = Duration::from_secs(3 * 24 * 60 * 60);
const TITLE_CHARS: usize = 120;
const DETAIL_CHARS: usize = 600;

/// Whether work stands still, and whether the channels have been told.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
enum Stoppage {
    #[default]
    None,
    Since(Time),
    Announced,
}

impl Board {
    /// Tells the channels once work has stood still for a while. Work stops by silence as well as
    /// by events, so this is asked as time passes.
    pub fn watch_for_a_stoppage(&self) -> Result<()> {
        let has_changed = self.read(&Caller::Relay, |tx| {
            if tx.db.channels()?.is_empty() {
                return Ok(false);
            }
            let (stoppage, _) = tx.stoppage_now()?;
            Ok(stoppage != tx.db.named_value(STOPPAGE)?)
        })?;
        if !has_changed {
            return Ok(());
        }
        self.write(&Caller::Relay, |tx| {
            let (stoppage, to_announce) = tx.stoppage_now()?;
            if let Some(WaitingCard { card, why, .. }) = to_announce {
                let detail = format!("{} {}", why.detail, why.fix.unwrap_or_default());
                tx.announce(NotificationEvent::Stopped, &tx.db.card(card.id)?, &detail)?;
            }
            Ok(tx.db.save_named_value(STOPPAGE, stoppage)?)
        })
    }
}

impl WriteTx<'_> {
    /// Queues a test message, and returns its id.
    pub fn send_a_test(&self, name: &str) -> Result<String> {
        self.queue_for(
            &self.channel(name)?,
            NotificationEvent::Test,
            None,
            "Notifications from this board reach you here.",
        )
    }

    /// Records how a try at delivering a message went, and when the next is due.
    pub fn note_a_try(&self, id: &str, failure: Option<DeliveryFailure>) -> Result<()> {
        let Some(message) = self.db.notification(id)? else { return Ok(()) };
        let is_hopeless = message.event == NotificationEvent::Test
            || self.now.since(message.created_at) > GIVE_UP_AFTER;
        let (state, wait) = match failure.as_ref().map(|failure| &failure.kind) {
            None => (DeliveryState::Delivered, Duration::ZERO),
            Some(FailureKind::Refused) => (DeliveryState::GivenUp, Duration::ZERO),
            Some(_) if is_hopeless => (DeliveryState::GivenUp, Duration::ZERO),
            Some(FailureKind::Gone { .. }) => (DeliveryState::Waiting, Duration::ZERO),
            Some(FailureKind::Transient { retry_after }) => {
                let asked_for = retry_after.unwrap_or_default().min(GIVE_UP_AFTER);
                (DeliveryState::Waiting, wait_after(message.tries).max(asked_for))
            }
        };
        self.stop_or_start(self.channel(&message.channel)?, failure.as_ref())?;
        let message = Notification {
            state,
            tries: message.tries + 1,
            next_at: self.now + wait,
            error: failure.map(|failure| failure.reason),
            ..message
        };
        self.db.save_notification(&message)?;
        if state == DeliveryState::Delivered {
            self.try_again_now(&message.channel)
        } else {
            Ok(())
        }
    }

    /// Stops a channel whose URL is gone, and starts a stopped one that a test has reached.
    fn stop_or_start(&self, channel: Channel, failure: Option<&DeliveryFailure>) -> Result<()> {
        let stopped_because = match failure {
            None if channel.stopped_because.is_some() => None,
            // A person may have changed the URL while this try was under way.
            Some(DeliveryFailure { reason, kind: FailureKind::Gone { url } })
                if *url == channel.url =>
            {
                Some(reason.clone())
            }
            _ => return Ok(()),
        };
        Ok(self.db.save_channel(&Channel { stopped_because, ..channel })?)
    }

    /// Gives up the old messages of stopped channels, which no try will.
    pub(super) fn give_up_on_stopped_channels(&self) -> Result<()> {
        Ok(self.db.give_up_on_stopped_channels(self.now - GIVE_UP_AFTER, self.now)?)
    }

    pub(super) fn announce_changed_cards(&self) -> Result<()> {
        let changed = self.changed_cards.take();
        if changed.is_empty() || self.db.channels()?.is_empty() {
            return Ok(());
        }
        for id in changed {
            let card = self.db.card(id)?;
            let event = match card.status {
                _ if card.archived => continue,
                CardStatus::NeedsInput => NotificationEvent::NeedsInput,
                CardStatus::InReview => NotificationEvent::InReview,
                CardStatus::Failed => NotificationEvent::Failed,
                CardStatus::Ready | CardStatus::Queued | CardStatus::Working => continue,
            };
            let why = self.explain(&card, &self.snapshot(SnapshotScope::CardsThatCanStart)?)?;
            let mut detail = why.detail.to_string();
            // It comes before the agent's own words, which may be cut short.
            if let Some(evidence) = self.evidence_under_review(&card)? {
                detail += &format!(" Evidence: {}.", evidence.line());
            }
            self.announce(event, &card, &format!("{detail} {}", self.last_summary(&card)?))?;
        }
        Ok(())
    }

    pub(super) fn announce(
        &self,
        event: NotificationEvent,
        card: &Card,
        detail: &str,
    ) -> Result<()> {
        for channel in self.db.channels()? {
            if channel.events.is_empty() || channel.events.contains(&event) {
                self.queue_for(&channel, event, Some(card), detail)?;
            }
        }
        Ok(())
    }

    /// On one line: what an agent said of the whole card, or how its last failure ended.
    fn last_summary(&self, card: &Card) -> Result<String> {
        if card.status == CardStatus::InReview
            && let Some(attempt) = self.main_attempt(card.id)?
            && let Some(detail) = self.db.attempt_text(attempt.id)?.detail
        {
            let summary = format!("{}: {detail}", attempt.node_key);
            return Ok(text::one_line(text::head(&summary, DETAIL_CHARS)));
        }
        let timeline = self.db.timeline(card.id)?;
        let mut of_this_run =
            timeline.iter().rev().take_while(|entry| entry.kind != EntryType::RunStarted);
        let summary = match card.status {
            CardStatus::Failed => {
                of_this_run.find(|entry| entry.kind == EntryType::RunFailed).and_then(|entry| {
                    Some(text::tail(entry.text.split_once('\n')?.1, DETAIL_CHARS / 2))
                })
            }
            _ => None,
        };
        Ok(text::one_line(summary.unwrap_or_default()))
    }

    pub(super) fn try_again_now(&self, channel: &str) -> Result<()> {
        if let Some(first) = self.db.first_in_line(channel)? {
            self.db.save_notification(&Notification { next_at: self.now, ..first })?;
        }
        Ok(())
    }

    fn queue_for(
        &self,
        channel: &Channel,
        event: NotificationEvent,
        card: Option<&Card>,
        detail: &str,
    ) -> Result<String> {
        let title = card.map_or(&self.board.name, |card| &card.title);
        let mut message = Notification {
            id: random_hex(16),
            channel: channel.name.clone(),
            event,
            card_ref: card.map(|card| self.ref_of(card.id)),
            repo: None,
            base: None,
            repo_label: None,
            title: text::printable(&text::first_line(title, TITLE_CHARS)),
            detail: text::printable(&text::first_line(detail, DETAIL_CHARS)),
            created_at: self.now,
            state: DeliveryState::Waiting,
            tries: 0,
            next_at: self.now,
            error: None,
        };
        if let Some(Card { workspace, .. }) = card {
            let repo = self.repository(workspace.repo_id)?;
            message.repo_label = self.repo_label(workspace, &repo)?;
            message.base = workspace.base.clone().or(repo.base);
            message.repo = Some(repo.name);
        }
        self.db.save_notification(&message)?;
        Ok(message.id)
    }
}

impl ReadTx<'_> {
    pub fn notification(&self, id: &str) -> Result<Notification> {
        Ok(self
            .db
            .notification(id)?
            .ok_or_else(|| RefusalCode::NotFound.because("The channel has been removed."))?)
    }

    /// The first message that waits on each channel, since a channel gets its messages in order.
    pub fn next_messages(&self) -> Result<Vec<(Channel, Notification)>> {
        let mut next = Vec::new();
        for channel in self.db.channels()? {
            if let Some(message) = self.db.first_in_line(&channel.name)?
                && (channel.stopped_because.is_none() || message.event == NotificationEvent::Test)
            {
                next.push((channel, message));
            }
        }
        Ok(next)
    }

    /// The state of any stoppage, and its card if it is now to be announced. That happens once,
    /// when it has lasted longer than a runner takes to restart.
    fn stoppage_now(&self) -> Result<(Stoppage, Option<WaitingCard>)> {
        let patience = Duration::from_secs(self.board.settings.stale_after_s.into());
        Ok(match (self.db.named_value(STOPPAGE)?, self.stoppage()?) {
            (_, None) => (Stoppage::None, None),
            (Stoppage::None, _) => (Stoppage::Since(self.now), None),
            (Stoppage::Since(start), _) if start > self.now => (Stoppage::Since(self.now), None),
            (Stoppage::Since(start), card) if self.now.since(start) >= patience => {
                (Stoppage::Announced, card)
            }
            (known, _) => (known, None),
        })
    }
}

/// How long to wait when a message fails after this many earlier tries. The jitter keeps boards
/// and channels that failed together from all coming back together.
fn wait_after(tries: u32) -> Duration {
    let waits = ExponentialBuilder::new().with_min_delay(FIRST_WAIT).with_max_delay(WAIT_MAX);
    waits.with_jitter().without_max_times().build().nth(tries as usize).unwrap_or(WAIT_MAX)
}
