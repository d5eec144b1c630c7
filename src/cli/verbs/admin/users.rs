//! `relay user`.

use anyhow::Result;
use clap::Subcommand;
use serde_json::{Value, json};

use crate::cli::output::Output;
use crate::cli::show::setup;
use crate::client::{Client, segment};
use crate::model::api::requests::NewKey;
use crate::model::api::views::Link;
use crate::model::board::access::{Key, Role, UnusedLink};

#[derive(Subcommand)]
pub enum Verb {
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

impl Verb {
    pub fn run(self, client: &Client, output: &Output) -> Result<()> {
        match self {
            Verb::Add { name, role } => {
                let link: Link = client.send("POST", "/users", &NewKey { name, role })?;
                output.show(link, |Link { link }| {
                    format!("Send them this link. It works once, for a day:\n  {link}")
                })
            }
            Verb::List => {
                let mut keys: Vec<Key> = client.get("/keys")?;
                keys.retain(|key| key.user_id.is_some() && key.revoked_at.is_none());
                output.show(keys, setup::keys)
            }
            Verb::Links => output.show(client.get::<Value>("/links")?, setup::links),
            Verb::RevokeLink { id } => {
                let revoked: Value =
                    client.send("DELETE", &format!("/links/{}", segment(&id)), &json!({}))?;
                output.show(revoked, |link: UnusedLink| {
                    format!("Revoked the link for {}.", link.name)
                })
            }
            Verb::Remove { name } => {
                let revoked: Value =
                    client.send("DELETE", &format!("/users/{}", segment(&name)), &json!({}))?;
                output.confirm(revoked, format!("{name} is signed out everywhere."))
            }
        }
    }
}
