//! Notifications: where they go, and what they say.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::ids::CardRef;
use crate::model::time::Time;
use crate::model::vocabulary::vocabulary;

/// A channel to add or replace.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewChannel {
    pub kind: ChannelKind,
    /// The default is the one that it has. A new channel needs one.
    pub url: Option<String>,
    /// What a webhook is signed with, or ntfy's access token. A webhook's default is a new one.
    pub secret: Option<String>,
    /// The default is all of them.
    #[serde(default)]
    pub events: Vec<NotificationEvent>,
}

/// A place that notifications go to.
#[derive(Clone, Debug)]
pub struct Channel {
    pub name: String,
    pub kind: ChannelKind,
    pub url: String,
    pub secret: Option<String>,
    pub events: Vec<NotificationEvent>,
    /// The answer with which its receiver said that the URL no longer exists. While it has one,
    /// only a person's test is sent there.
    pub stopped_because: Option<String>,
}

/// A channel without its secrets, and what it has not delivered.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ChannelView {
    pub name: String,
    pub kind: ChannelKind,
    /// The rest of such a URL is its password.
    pub host: String,
    pub events: Vec<NotificationEvent>,
    /// Only in the reply that makes it.
    pub secret: Option<String>,
    pub waiting: u32,
    pub given_up: u32,
    pub last_error: Option<String>,
    /// Its URL no longer exists, so its messages wait until a person mends that.
    #[serde(default)]
    pub is_stopped: bool,
}

vocabulary! {
    /// Which service a channel posts to.
    ChannelKind { Webhook = "webhook", Slack = "slack", Discord = "discord", Ntfy = "ntfy" }
}

vocabulary! {
    /// What a notification is about.
    NotificationEvent {
        NeedsInput = "needs_input",
        InReview = "in_review",
        Failed = "failed",
        Landed = "landed",
        Stopped = "stopped",
        Test = "test",
    }
}

vocabulary! {
    /// Whether a notification has reached its channel.
    DeliveryState { Waiting = "waiting", Delivered = "delivered", GivenUp = "given_up" }
}

/// One message on its way to one channel.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Notification {
    /// The same in each try, so that a receiver can tell a repeat.
    pub id: String,
    pub channel: String,
    pub event: NotificationEvent,
    #[serde(rename = "ref")]
    pub card_ref: Option<CardRef>,
    /// The card's. This and the next two are as in a `CardSummary`.
    pub repo: Option<String>,
    pub base: Option<String>,
    pub repo_label: Option<String>,
    pub title: String,
    pub detail: String,
    pub created_at: Time,
    pub state: DeliveryState,
    pub tries: u32,
    pub next_at: Time,
    pub error: Option<String>,
}

/// Why a receiver did not take a message.
#[derive(Clone)]
pub struct DeliveryFailure {
    pub reason: String,
    pub kind: FailureKind,
}

/// What a failure means for the next try.
#[derive(Clone)]
pub enum FailureKind {
    /// It may pass, and the receiver may have said when.
    Transient { retry_after: Option<Duration> },
    /// The receiver objects to this very message, which must not hold up the next.
    Refused,
    /// Nothing is at this URL any more. Discord restricts a sender that goes on using one.
    Gone { url: String },
}

impl ChannelView {
    pub fn subjects(&self) -> String {
        let events: Vec<_> = self.events.iter().map(|event| event.as_str()).collect();
        if events.is_empty() { "everything".to_owned() } else { events.join(", ") }
    }

    pub fn trouble(&self) -> Option<String> {
        let error = self.last_error.as_ref()?;
        let mut trouble = format!("{} waiting, {} given up. {error}", self.waiting, self.given_up);
        if self.is_stopped {
            trouble += " Sending has stopped. Give the channel a new URL, or mend the receiver \
                        and send a test.";
        }
        Some(trouble)
    }
}

impl Notification {
    pub fn headline(&self) -> String {
        let mut card = self.card_ref.as_ref().map(ToString::to_string).unwrap_or_default();
        if let Some(label) = &self.repo_label {
            card += &format!(" ({label})");
        }
        let title = &self.title;
        match self.event {
            NotificationEvent::NeedsInput => format!("{card} needs input: {title}"),
            NotificationEvent::InReview => format!("{card} is ready for review: {title}"),
            NotificationEvent::Failed => format!("{card} failed: {title}"),
            NotificationEvent::Landed => format!("{card} landed: {title}"),
            NotificationEvent::Stopped => format!("Work has stopped at {card}: {title}"),
            NotificationEvent::Test => format!("A test from {title}"),
        }
    }
}
