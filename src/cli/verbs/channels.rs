//! `relay notify`.

use anyhow::Result;
use clap::Subcommand;

use crate::cli::connection::Connection;
use crate::cli::input::{TextArgument, read_secret};
use crate::cli::show;
use crate::model::api::endpoints;
use crate::model::webhooks::notification::{ChannelKind, NewChannel, NotificationEvent};

/// List, set, test or remove the channels that are told when a card needs a person
#[derive(Subcommand)]
#[command(after_help = "Example: relay notify add team slack https://hooks.slack.com/services/…")]
pub enum NotifyVerb {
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
        url: TextArgument,
        /// A webhook's signing secret [default: a new one], or ntfy's access token
        #[arg(long, value_name = "TEXT")]
        secret: Option<TextArgument>,
        /// Some of needs_input, in_review, failed, landed and stopped [default: all]
        #[arg(long, value_delimiter = ',', num_args = 1..)]
        events: Vec<NotificationEvent>,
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

impl NotifyVerb {
    pub fn run(self, board: &Connection) -> Result<()> {
        match self {
            Self::List => board.show(endpoints::LIST_CHANNELS, show::webhooks::channels),
            Self::Set { name, kind, url, secret, events } => {
                let new = NewChannel {
                    kind,
                    url: Some(url.read()?),
                    secret: read_secret(&secret)?,
                    events,
                };
                board.show(
                    endpoints::PUT_CHANNEL.at(&name).body(&new),
                    show::webhooks::saved_channel,
                )
            }
            Self::Test { name } => {
                let sentence = format!("The test arrived at {name}.");
                board.say(endpoints::TEST_CHANNEL.at(&name), &sentence)
            }
            Self::Rm { name } => {
                let sentence = format!("Removed the channel {name}.");
                board.say(endpoints::REMOVE_CHANNEL.at(&name), &sentence)
            }
        }
    }
}
