//! The queue of what channels are to be told. A message is queued by the transaction that causes
//! it, so a crash can neither lose one nor invent one.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::scheduler::Reach;
use super::{Board, ReadTx, Result, WriteTx};
use crate::model::api::views::WaitingCard;
use crate::model::board::access::Caller;
use crate::model::card::timeline::EntryType;
use crate::model::card::{Card, Status};
use crate::model::ids::random_hex;
use crate::model::refusal::Code;
use crate::model::text;
use crate::model::time::Time;
use crate::model::webhooks::notification::{
    Channel, Delivery, DeliveryFailure, Event, Notification,
};

const STOPPAGE: &str = "stoppage";
const FIRST_WAIT: Duration = Duration::from_secs(1);
const WAIT_MAX: Duration = Duration::from_secs(5 * 60);
const GIVE_UP_AFTER: Duration = Duration::from_secs(3 * 24 * 60 * 60);
const TITLE_CHARS: usize = 120;
const DETAIL_CHARS: usize = 600;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
enum Stoppage {
    #[default]
    None,
    Since(Time),
    Announced,
}

impl Board {
    /// Work stops by silence as well as by events, so this is asked as time passes.
    pub fn watch_for_a_stoppage(&self) -> Result<()> {
        if self.read(&Caller::Relay, |tx| {
            Ok(!tx.db.channels()?.is_empty()
                && tx.stoppage_now()?.0 != tx.db.named_value(STOPPAGE)?)
        })? {
            self.write(&Caller::Relay, |tx| {
                let (stoppage, news) = tx.stoppage_now()?;
                if let Some(WaitingCard { card, why }) = news {
                    tx.announce(
                        Event::Stopped,
                        &tx.db.card(card.id)?,
                        &format!("{} {}", why.detail, why.fix.unwrap_or_default()),
                    )?;
                }
                Ok(tx.db.save_named_value(STOPPAGE, stoppage)?)
            })?;
        }
        Ok(())
    }
}

impl WriteTx<'_> {
    /// Returns the message's id.
    pub fn send_a_test(&self, name: &str) -> Result<String> {
        self.queue_for(
            &self.channel(name)?,
            Event::Test,
            None,
            "Notifications from this board reach you here.",
        )
    }

    pub fn note_a_try(&self, id: &str, setback: Option<DeliveryFailure>) -> Result<()> {
        let Some(message) = self.db.notification(id)? else { return Ok(()) };
        let is_hopeless =
            message.event == Event::Test || self.now.since(message.created_at) > GIVE_UP_AFTER;
        let (state, wait) = match &setback {
            None => (Delivery::Delivered, Duration::ZERO),
            Some(setback) if setback.is_final || is_hopeless => (Delivery::GivenUp, Duration::ZERO),
            Some(DeliveryFailure { retry_after, .. }) => {
                let doubled =
                    FIRST_WAIT.saturating_mul(2u32.saturating_pow(message.tries)).min(WAIT_MAX);
                (Delivery::Waiting, doubled.max(retry_after.unwrap_or_default().min(GIVE_UP_AFTER)))
            }
        };
        let message = Notification {
            state,
            tries: message.tries + 1,
            next_at: self.now + wait,
            error: setback.map(|setback| setback.reason),
            ..message
        };
        self.db.save_notification(&message)?;
        if state == Delivery::Delivered { self.try_again_now(&message.channel) } else { Ok(()) }
    }

    pub(super) fn announce_the_news(&self) -> Result<()> {
        let news = self.changed_cards.take();
        if news.is_empty() || self.db.channels()?.is_empty() {
            return Ok(());
        }
        for id in news {
            let card = self.db.card(id)?;
            let event = match card.status {
                _ if card.archived => continue,
                Status::NeedsInput => Event::NeedsInput,
                Status::InReview => Event::InReview,
                Status::Failed => Event::Failed,
                Status::Ready | Status::Queued | Status::Working => continue,
            };
            let why = self.explain(&card, &self.snapshot(Reach::CardsThatCanStart)?)?;
            self.announce(event, &card, &format!("{} {}", why.detail, self.last_account(&card)?))?;
        }
        Ok(())
    }

    pub(super) fn announce(&self, event: Event, card: &Card, detail: &str) -> Result<()> {
        let mut listening = self
            .db
            .channels()?
            .into_iter()
            .filter(|channel| channel.events.is_empty() || channel.events.contains(&event));
        listening
            .try_for_each(|channel| self.queue_for(&channel, event, Some(card), detail).map(drop))
    }

    /// On one line: what the card's last agent said of its work, or how its last failure ended.
    fn last_account(&self, card: &Card) -> Result<String> {
        let timeline = self.db.timeline(card.id)?;
        let mut of_this_run =
            timeline.iter().rev().take_while(|entry| entry.kind != EntryType::RunStarted);
        let account = match card.status {
            Status::InReview => of_this_run
                .find(|entry| entry.kind == EntryType::NodeFinished)
                .map(|entry| text::head(&entry.text, DETAIL_CHARS)),
            Status::Failed => {
                of_this_run.find(|entry| entry.kind == EntryType::RunFailed).and_then(|entry| {
                    Some(text::tail(entry.text.split_once('\n')?.1, DETAIL_CHARS / 2))
                })
            }
            _ => None,
        };
        Ok(text::one_line(account.unwrap_or_default()))
    }

    pub(super) fn try_again_now(&self, channel: &str) -> Result<()> {
        let first = self.db.first_in_line(channel)?;
        Ok(first.map_or(Ok(()), |first| {
            self.db.save_notification(&Notification { next_at: self.now, ..first })
        })?)
    }

    fn queue_for(
        &self,
        channel: &Channel,
        event: Event,
        card: Option<&Card>,
        detail: &str,
    ) -> Result<String> {
        let message = Notification {
            id: random_hex(16),
            channel: channel.name.clone(),
            event,
            card_ref: card.map(|card| self.ref_of(card.id)),
            title: text::printable(&text::first_line(
                card.map_or(&self.board.name, |card| &card.title),
                TITLE_CHARS,
            )),
            detail: text::printable(&text::first_line(detail, DETAIL_CHARS)),
            created_at: self.now,
            state: Delivery::Waiting,
            tries: 0,
            next_at: self.now,
            error: None,
        };
        self.db.save_notification(&message)?;
        Ok(message.id)
    }
}

impl ReadTx<'_> {
    pub fn notification(&self, id: &str) -> Result<Notification> {
        Ok(self
            .db
            .notification(id)?
            .ok_or_else(|| Code::NotFound.because("The channel has been removed."))?)
    }

    /// Each channel gets its messages in order, so only the first that waits is of interest.
    pub fn next_messages(&self) -> Result<Vec<(Channel, Notification)>> {
        let mut next = Vec::new();
        for channel in self.db.channels()? {
            next.extend(self.db.first_in_line(&channel.name)?.map(|message| (channel, message)));
        }
        Ok(next)
    }

    /// A stoppage is news once, when it has lasted longer than a runner takes to restart.
    fn stoppage_now(&self) -> Result<(Stoppage, Option<WaitingCard>)> {
        let patience = Duration::from_secs(self.board.settings.stale_after_s.into());
        Ok(match (self.db.named_value(STOPPAGE)?, self.stoppage()?) {
            (_, None) => (Stoppage::None, None),
            (Stoppage::None, _) => (Stoppage::Since(self.now), None),
            (Stoppage::Since(start), _) if start > self.now => (Stoppage::Since(self.now), None),
            (Stoppage::Since(start), news) if self.now.since(start) >= patience => {
                (Stoppage::Announced, news)
            }
            (known, _) => (known, None),
        })
    }
}
