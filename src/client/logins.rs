//! The keys that this user has stored, and which board a command goes to.

use std::fs::File;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use super::address::Address;
use super::{Client, home};

const FILE: &str = "logins.json";
/// A job's commands ride out a restart of the daemon. The job's own lease bounds the wait.
const PATIENCE_IN_A_JOB: Duration = Duration::from_secs(600);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Login {
    pub url: Address,
    pub key: String,
    pub allow_http: bool,
    /// The clone whose own board this is. Commands run there go to it, whatever came later.
    pub clone_id: Option<String>,
}

/// Oldest first.
pub fn all() -> Result<Vec<Login>> {
    Ok(home::read_json(&home::config()?.join(FILE))?.unwrap_or_default())
}

pub fn store(login: Login) -> Result<()> {
    change(|logins| {
        logins.retain(|old| {
            old.clone_id != login.clone_id || (old.clone_id.is_none() && old.url != login.url)
        });
        logins.push(login);
    })
}

pub fn forget(key: &str) -> Result<()> {
    change(|logins| logins.retain(|login| login.key != key))
}

/// Where a command is run.
pub enum Place {
    Clone { id: Option<String> },
    Elsewhere,
}

/// The environment decides first, then this clone's own login, then the latest.
pub fn connect(place: impl FnOnce() -> Place) -> Result<Client> {
    let variable = |name| {
        std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|v| !v.is_empty())
    };
    let url = variable("RELAY_URL")
        .map(|url| Address::parse(&url))
        .transpose()
        .context("RELAY_URL is wrong")?;
    let is_in_a_job = variable("RELAY_NODE_OUTCOME").is_some();
    let (url, key, allow_http) = match (url, variable("RELAY_API_KEY")) {
        (Some(url), Some(key)) => (url, key, false),
        _ if is_in_a_job => bail!(
            "Inside a job, Relay uses only the job's RELAY_URL and RELAY_API_KEY. Leave them set."
        ),
        (url, key) => {
            let login = stored_login(url, place)?;
            (login.url, key.unwrap_or(login.key), login.allow_http)
        }
    };
    url.check_exposure(allow_http)?;
    let client = Client::new(url, key);
    Ok(if is_in_a_job { client.with_patience(PATIENCE_IN_A_JOB) } else { client })
}

fn stored_login(url: Option<Address>, place: impl FnOnce() -> Place) -> Result<Login> {
    let (mut logins, place) = (all()?, place());
    logins.retain(|login| match (&url, &place) {
        (Some(url), _) => *url == login.url,
        // Another repository's board would set its agents to work on the wrong project.
        (None, Place::Clone { id }) => login.clone_id.is_none() || login.clone_id == *id,
        (None, Place::Elsewhere) => true,
    });
    let own = match &place {
        Place::Clone { id } if id.is_some() => logins.iter().rfind(|login| login.clone_id == *id),
        _ => None,
    };
    own.or(logins.last()).cloned().with_context(|| match url {
        Some(url) => format!("You are not signed in to {url}. Run `relay login {url}`, or set RELAY_API_KEY."),
        None => "You are not signed in to a board here. Run `relay up` in this repository, or `relay login URL`.".to_owned(),
    })
}

fn change(edit: impl FnOnce(&mut Vec<Login>)) -> Result<()> {
    let folder = home::config()?;
    home::create_private_folder(&folder)?;
    let turn = File::open(&folder)?;
    turn.lock()?;
    let mut logins = all()?;
    edit(&mut logins);
    home::write_private(&folder.join(FILE), &serde_json::to_vec_pretty(&logins)?)
}
