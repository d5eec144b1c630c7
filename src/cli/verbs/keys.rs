//! `relay key`.

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::Subcommand;
use itertools::Itertools;

use crate::cli::connection::Connection;
use crate::cli::output::Output;
use crate::cli::show;
use crate::model::api::endpoints;
use crate::model::api::requests::NewKey;
use crate::model::api::views::MintedKey;
use crate::model::board::access::{Key, Role};
use crate::model::board::stage::same_name;
use crate::model::ids::KeyId;
use crate::ops::serve;

/// Create, list or revoke keys
#[derive(Subcommand)]
#[command(after_help = "Example: relay key create build-box --role runner")]
pub enum KeyVerb {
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

impl KeyVerb {
    pub fn run(self, output: &Output) -> Result<()> {
        match self {
            Self::Create { name, role, data: Some(data) } => {
                let minted = serve::mint_key_in(&data, NewKey { name, role })?;
                output.show_value(&minted, describe_new_key)
            }
            Self::Create { name, role, data: None } => {
                let create = endpoints::CREATE_KEY.body(&NewKey { name, role });
                Connection::open(output)?.show(create, describe_new_key)
            }
            Self::List => Connection::open(output)?.show(endpoints::LIST_KEYS, show::access::keys),
            Self::Revoke { key } => {
                let board = Connection::open(output)?;
                let id = find_key(&board.client.call(endpoints::LIST_KEYS)?, &key)?;
                board.show(endpoints::REVOKE_KEY.at(&id), |key| {
                    format!("Revoked the {} key of {}.", key.role, key.name)
                })
            }
        }
    }
}

fn describe_new_key(MintedKey { record, key }: MintedKey) -> String {
    format!(
        "The {} key for {} is shown only this once:\n  {key}\n\
         Its holder gives it to `relay login URL`.",
        record.role, record.name
    )
}

/// Finds the key that has this id, or else the one valid key that has this name.
fn find_key(keys: &[Key], wanted: &str) -> Result<KeyId> {
    if let Some(key) = keys.iter().find(|key| key.id.to_string() == wanted) {
        return Ok(key.id);
    }
    let named = keys.iter().filter(|key| key.revoked_at.is_none() && same_name(&key.name, wanted));
    match named.at_most_one() {
        Ok(Some(key)) => Ok(key.id),
        Ok(None) => bail!("There is no key {wanted:?}. See `relay key list`."),
        Err(_) => bail!("Several keys are called {wanted:?}. Give an id from `relay key list`."),
    }
}
