//! Channels, and the messages that wait for them.

use crate::model::time::Time;
use crate::model::webhooks::notification::{Channel, Notification};
use crate::store::db::sql;
use crate::store::rows::record;
use crate::store::{ReadDb, Result, WriteDb};

record!(Channel { name, kind, url, secret, stopped_because; json: events });
record!(Notification {
    id,
    channel,
    event,
    card_ref,
    repo,
    base,
    repo_label,
    title,
    detail,
    created_at,
    state,
    tries,
    next_at,
    error
});

impl ReadDb<'_> {
    pub fn channels(self) -> Result<Vec<Channel>> {
        self.all(sql!(notifications / channels), [])
    }

    pub fn notification(self, id: &str) -> Result<Option<Notification>> {
        self.optional(sql!(notifications / get), [id])
    }

    pub fn first_in_line(self, channel: &str) -> Result<Option<Notification>> {
        self.optional(sql!(notifications / first_in_line), [channel])
    }

    /// A channel's messages that have not arrived, oldest first, without tests.
    pub fn undelivered(self, channel: &str) -> Result<Vec<Notification>> {
        self.all(sql!(notifications / undelivered), [channel])
    }
}

impl WriteDb<'_> {
    pub fn save_channel(self, channel: &Channel) -> Result<()> {
        self.save(sql!(notifications / save_channel), channel)
    }

    pub fn delete_channel(self, name: &str) -> Result<()> {
        self.execute(sql!(notifications / delete_channel), [name])
    }

    pub fn save_notification(self, notification: &Notification) -> Result<()> {
        self.save(sql!(notifications / save), notification)
    }

    pub fn give_up_on_stopped_channels(self, made_before: Time, now: Time) -> Result<()> {
        self.execute(sql!(notifications / give_up_on_stopped_channels), [made_before, now])
    }

    pub fn expire_notifications(self, settled_before: Time) -> Result<()> {
        self.execute(sql!(notifications / expire), [settled_before])
    }
}
