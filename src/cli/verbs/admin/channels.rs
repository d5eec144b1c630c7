//! `relay notify`.

use anyhow::Result;
use clap::Subcommand;
use serde_json::{Value, json};

use crate::cli::input::{Text, read_optional};
use crate::cli::output::Output;
use crate::cli::show::setup;
use crate::cli::verbs::remove;
use crate::client::{Client, segment};
use crate::model::webhooks::notification::{ChannelKind, ChannelView, Event, NewChannel};

#[derive(Subcommand)]
pub enum Verb {
    /// List the channels, and what has not reached them
    List,
    /// Add a channel, or replace the one of that name
    #[command(visible_alias = "add")]
    Set {
        /// What to call it
        name: String,
        /// webhook, slack, discord or ntfy
        kind: ChannelKind,
        /// Its URL, as text, - or @FILE
        url: Text,
        /// A webhook's signing secret [default: a new one], or ntfy's access token
        #[arg(long, value_name = "TEXT")]
        secret: Option<Text>,
        /// Some of needs_input, in_review, failed, landed and stopped [default: all]
        #[arg(long, value_delimiter = ',', num_args = 1..)]
        events: Vec<Event>,
    },
    /// Send a test, and say whether it arrived
    Test {
        /// The channel
        name: String,
    },
    /// Remove a channel, with any messages that wait for it
    Rm {
        /// The channel
        name: String,
    },
}

impl Verb {
    pub fn run(self, client: &Client, output: &Output) -> Result<()> {
        let path = |name: &str| format!("/channels/{}", segment(name));
        match self {
            Verb::List => output.show(client.get::<Value>("/channels")?, setup::channels),
            Verb::Set { name, kind, url, secret, events } => {
                let new = NewChannel {
                    kind,
                    url: url.read()?,
                    secret: read_optional(&secret)?.map(|secret| secret.trim().to_owned()),
                    events,
                };
                output.show(
                    client.send::<Value>("PUT", &path(&name), &new)?,
                    |ChannelView { name, secret, .. }| {
                        let secret = secret.map(|secret| {
                            format!("\nIts signing secret is shown only this once:\n  {secret}")
                        });
                        format!(
                            "Saved the channel {name}. Try it with `relay notify test {name}`.{}",
                            secret.unwrap_or_default()
                        )
                    },
                )
            }
            Verb::Test { name } => output.confirm(
                client.send::<Value>("POST", &format!("{}/test", path(&name)), &json!({}))?,
                format!("The test arrived at {name}."),
            ),
            Verb::Rm { name } => remove(client, output, &path(&name), "channel", &name),
        }
    }
}
