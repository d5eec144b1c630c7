//! `relay key`.

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::Subcommand;
use serde_json::{Value, json};

use crate::cli::connect;
use crate::cli::output::Output;
use crate::cli::show::setup;
use crate::model::api::requests::NewKey;
use crate::model::api::views::MintedKey;
use crate::model::board::access::{Key, Role};
use crate::model::board::stage::same_name;
use crate::ops::serve;

#[derive(Subcommand)]
pub enum Verb {
    /// Make a key, which is shown this once
    Create {
        /// Whose it is: a person's name, or a machine's
        name: String,
        /// admin, member or runner
        #[arg(long, default_value = "member")]
        role: Role,
        /// Make it straight in this data directory, which needs no key
        #[arg(long, value_name = "DIR")]
        data: Option<PathBuf>,
    },
    /// List the keys
    List,
    /// End a key at once, and its person's unused links
    Revoke {
        /// Its id, or its name if only one key has that
        key: String,
    },
}

impl Verb {
    pub fn run(self, output: &Output) -> Result<()> {
        match self {
            Verb::Create { name, role, data } => {
                let minted = match data {
                    Some(data) => serve::mint_key_in(&data, NewKey { name, role })?,
                    None => connect()?.send("POST", "/keys", &NewKey { name, role })?,
                };
                output.show(minted, |MintedKey { record, key }| {
                    format!("The {} key for {} is shown only this once:\n  {key}\nIts holder gives it to `relay login URL`.", record.role, record.name)
                })
            }
            Verb::List => output.show(connect()?.get::<Value>("/keys")?, setup::keys),
            Verb::Revoke { key: wanted } => {
                let client = connect()?;
                let keys: Vec<Key> = client.get("/keys")?;
                let named: Vec<_> = keys
                    .iter()
                    .filter(|key| key.revoked_at.is_none() && same_name(&key.name, &wanted))
                    .collect();
                let id = match (
                    keys.iter().find(|key| key.id.to_string() == wanted),
                    named.as_slice(),
                ) {
                    (Some(key), _) | (None, &[key]) => key.id,
                    (None, []) => bail!("There is no key {wanted:?}. See `relay key list`."),
                    (None, _) => bail!(
                        "Several keys are called {wanted:?}. Give an id from `relay key list`."
                    ),
                };
                let revoked: Value = client.send("DELETE", &format!("/keys/{id}"), &json!({}))?;
                output.show(revoked, |key: Key| {
                    format!("Revoked the {} key of {}.", key.role, key.name)
                })
            }
        }
    }
}
