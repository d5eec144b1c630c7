//! Adding, listing and removing the channels that notifications go to.

use super::error::refuse;
use super::keys::new_secret;
use super::{ReadTx, Result, WriteTx};
use crate::model::input::limits;
use crate::model::refusal::Code;
use crate::model::text;
use crate::model::webhooks::notification::{
    Channel, ChannelKind, ChannelView, Delivery, NewChannel,
};

impl ReadTx<'_> {
    pub fn channels(&self) -> Result<Vec<ChannelView>> {
        self.db.channels()?.into_iter().map(|channel| self.channel_view(channel)).collect()
    }

    pub(super) fn channel(&self, name: &str) -> Result<Channel> {
        let channels = self.db.channels()?;
        let hint = text::suggest(name, channels.iter().map(|channel| channel.name.as_str()));
        let missing = || Code::NotFound.because(format!("There is no channel {name:?}. {hint}"));
        Ok(channels.into_iter().find(|channel| channel.name == name).ok_or_else(missing)?)
    }

    fn channel_view(&self, channel: Channel) -> Result<ChannelView> {
        let Channel { name, kind, url, events, .. } = channel;
        let undelivered = self.db.undelivered(&name)?;
        let count =
            |state| undelivered.iter().filter(|message| message.state == state).count() as u32;
        Ok(ChannelView {
            host: host_of(&url).to_owned(),
            secret: None,
            waiting: count(Delivery::Waiting),
            given_up: count(Delivery::GivenUp),
            last_error: undelivered.iter().rev().find_map(|message| message.error.clone()),
            name,
            kind,
            events,
        })
    }
}

impl WriteTx<'_> {
    pub fn put_channel(
        &self,
        name: String,
        NewChannel { kind, url, secret, events }: NewChannel,
    ) -> Result<ChannelView> {
        limits::key("a channel", &name)?;
        let url = url.trim().to_owned();
        let secret = secret.filter(|secret| !secret.is_empty());
        if !text::is_a_link(&url) || !url.is_ascii() || host_of(&url).is_empty() {
            return refuse(
                Code::Invalid,
                "That is not a URL. Give the whole of it, from https:// on.",
            );
        }
        if secret.is_some() && matches!(kind, ChannelKind::Slack | ChannelKind::Discord) {
            return refuse(
                Code::Invalid,
                format!("A {kind} channel's URL is its secret. Leave the secret out."),
            );
        }
        let old =
            self.db.channels()?.into_iter().find(|old| {
                old.name == name && old.kind == kind && host_of(&old.url) == host_of(&url)
            });
        let mut secret = secret.or(old.and_then(|old| old.secret));
        // Only a secret that is made here is shown in the reply.
        let mut made = None;
        if secret.is_none() && kind == ChannelKind::Webhook {
            secret = Some(new_secret("hook"));
            made = secret.clone();
        }
        let channel = Channel { name, kind, url, secret, events };
        self.db.save_channel(&channel)?;
        self.try_again_now(&channel.name)?;
        Ok(ChannelView { secret: made, ..self.channel_view(channel)? })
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
