//! `relay user`.

use anyhow::Result;
use clap::Subcommand;

use crate::cli::connection::Connection;
use crate::cli::show;
use crate::model::api::endpoints;
use crate::model::api::requests::NewKey;
use crate::model::api::views::SignInLink;
use crate::model::board::access::Role;

/// Add, list or remove people
#[derive(Subcommand)]
#[command(after_help = "Example: relay user add NAME --role admin")]
pub enum UserVerb {
    /// Make a link that signs a person in, once, within a day
    Add {
        /// As the timeline is to show it
        name: String,
        /// admin or member
        #[arg(long, default_value = "member")]
        role: Role,
    },
    /// List the people who have a key
    List,
    /// List the sign-in links that have not been used
    Links,
    /// End one sign-in link
    RevokeLink {
        /// As `relay user links` shows it
        id: String,
    },
    /// End all of a person's keys, links and browser sign-ins
    Remove {
        /// As `relay user list` shows it
        name: String,
    },
}

impl UserVerb {
    pub fn run(self, board: &Connection) -> Result<()> {
        match self {
            Self::Add { name, role } => board.show(
                endpoints::ADD_USER.body(&NewKey { name, role }),
                |SignInLink { link }| {
                    format!("Send them this link. It works once, for a day:\n  {link}")
                },
            ),
            Self::List => {
                let mut keys = board.client.call(endpoints::LIST_KEYS)?;
                keys.retain(|key| key.user_id.is_some() && key.revoked_at.is_none());
                board.output.show_value(&keys, show::access::keys)
            }
            Self::Links => board.show(endpoints::LIST_LINKS, show::access::links),
            Self::RevokeLink { id } => board.show(endpoints::REVOKE_LINK.at(&id), |link| {
                format!("Revoked the link for {}.", link.name)
            }),
            Self::Remove { name } => {
                let sentence = format!("{name} is signed out everywhere.");
                board.say(endpoints::REMOVE_USER.at(&name), &sentence)
            }
        }
    }
}
