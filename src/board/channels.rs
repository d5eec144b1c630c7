//! Adding, listing and removing the channels that notifications go to.

use super::error::refuse;
use super::keys::new_secret;
use super::{ReadTx, Result, WriteTx};
use crate::model::input::limits;
use crate::model::refusal::RefusalCode;
use crate::model::text;
use crate::model::webhooks::notification::{
    Channel, ChannelKind, ChannelView, DeliveryState, NewChannel,
};

impl ReadTx<'_> {
    pub fn channels(&self) -> Result<Vec<ChannelView>> {
        self.db.channels()?.into_iter().map(|channel| self.channel_view(channel)).collect()
    }

    pub(super) fn channel(&self, name: &str) -> Result<Channel> {
        let channels = self.db.channels()?;
        let hint = text::suggest(name, channels.iter().map(|channel| channel.name.as_str()));
        let missing =
            || RefusalCode::NotFound.because(format!("There is no channel {name:?}. {hint}"));
        Ok(channels.into_iter().find(|channel| channel.name == name).ok_or_else(missing)?)
    }

    fn channel_view(&self, channel: Channel) -> Result<ChannelView> {
        let Channel { name, kind, url, events, stopped_because, .. } = channel;
        let undelivered = self.db.undelivered(&name)?;
        let count =
            |state| undelivered.iter().filter(|message| message.state == state).count() as u32;
        let last_error = undelivered.iter().rev().find_map(|message| message.error.clone());
        Ok(ChannelView {
            host: host_of(&url).to_owned(),
            secret: None,
            waiting: count(DeliveryState::Waiting),
            given_up: count(DeliveryState::GivenUp),
            is_stopped: stopped_because.is_some(),
            last_error: stopped_because.or(last_error),
            name,
            kind,
            events,
        })
    }
}

impl WriteTx<'_> {
    /// Adds or replaces a channel. It keeps its URL and its secret unless they are given.
    /// Giving a URL starts a channel that has stopped.
    pub fn put_channel(&self, name: String, new: NewChannel) -> Result<ChannelView> {
        let NewChannel { kind, url, secret, events } = new;
        limits::key("a channel", &name)?;
        let old = self.db.channels()?.into_iter().find(|old| old.name == name);
        let stopped_because = match (&url, &old) {
            (None, Some(old)) => old.stopped_because.clone(),
            _ => None,
        };
        let url = match (url, &old) {
            (Some(url), _) => url.trim().to_owned(),
            (None, Some(old)) => old.url.clone(),
            (None, None) => {
                return refuse(RefusalCode::Invalid, "A new channel needs a URL. Give one.");
            }
        };
        if !text::is_a_link(&url) || !url.is_ascii() || host_of(&url).is_empty() {
            let message = "That is not a URL. Give the whole of it, from https:// on.";
            return refuse(RefusalCode::Invalid, message);
        }
        let mut secret = secret.filter(|secret| !secret.is_empty());
        if secret.is_some() && matches!(kind, ChannelKind::Slack | ChannelKind::Discord) {
            let message = format!("A {kind} channel's URL is its secret. Leave the secret out.");
            return refuse(RefusalCode::Invalid, message);
        }
        // The old secret is never sent to another host, or in another way.
        if let Some(old) = old
            && secret.is_none()
            && old.kind == kind
            && host_of(&old.url) == host_of(&url)
        {
            secret = old.secret;
        }
        let mut made_secret = None;
        if secret.is_none() && kind == ChannelKind::Webhook {
            made_secret = Some(new_secret("hook"));
            secret = made_secret.clone();
        }
        let channel = Channel { name, kind, url, secret, events, stopped_because };
        self.db.save_channel(&channel)?;
        self.try_again_now(&channel.name)?;
        Ok(ChannelView { secret: made_secret, ..self.channel_view(channel)? })
    }

    pub fn remove_channel(&self, name: &str) -> Result<()> {
        Ok(self.db.delete_channel(&self.channel(name)?.name)?)
    }
}

fn host_of(url: &str) -> &str {
    url.split(['/', '?', '#'])
        .nth(2)
        .and_then(|authority| authority.rsplit('@').next())
        .unwrap_or_default()
}
