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

/// A stored key, and the board that it is for.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Login {
    pub url: Address,
    pub key: String,
    pub allow_http: bool,
    /// The clone whose own board this is. Commands run there go to it, whatever came later.
    pub clone_id: Option<String>,
}

/// Where a command is run.
pub enum WorkingDirectory {
    /// In a git clone. The id is that of the clone whose board it uses, once Relay has run there.
    InAClone {
        id: Option<String>,
    },
    Elsewhere,
}

impl Login {
    /// Makes a client with this key, unless that would send it in the clear without leave.
    pub fn client(&self) -> Result<Client> {
        self.url.check_exposure(self.allow_http)?;
        Ok(Client::new(self.url.clone(), self.key.clone()))
    }
}

/// Reads the stored logins, oldest first.
pub fn all() -> Result<Vec<Login>> {
    Ok(home::read_json(&home::config()?.join(FILE))?.unwrap_or_default())
}

/// Stores a login in place of the one for the same clone, or with no clone, for the same board.
pub fn store(login: Login) -> Result<()> {
    change(|logins| {
        let is_replaced = |old: &Login| {
            old.clone_id == login.clone_id && (old.clone_id.is_some() || old.url == login.url)
        };
        logins.retain(|old| !is_replaced(old));
        logins.push(login);
    })
}

pub fn forget(key: &str) -> Result<()> {
    change(|logins| logins.retain(|login| login.key != key))
}

/// Makes a client. The environment decides first, then this clone's own login, then the latest.
pub fn connect(directory: impl FnOnce() -> Result<WorkingDirectory>) -> Result<Client> {
    let url = match variable("RELAY_URL") {
        Some(url) => Some(Address::parse(&url).context("RELAY_URL is wrong")?),
        None => None,
    };
    let is_in_a_job = is_in_a_job();
    let login = match (url, variable("RELAY_API_KEY")) {
        (Some(url), Some(key)) => Login { url, key, allow_http: false, clone_id: None },
        _ if is_in_a_job => bail!(
            "Inside a job, Relay uses only the job's RELAY_URL and RELAY_API_KEY. Leave them set."
        ),
        (url, key) => {
            let stored = stored_login(url, directory()?)?;
            Login { key: key.unwrap_or(stored.key), ..stored }
        }
    };
    let client = login.client()?;
    Ok(if is_in_a_job { client.with_patience(PATIENCE_IN_A_JOB) } else { client })
}

/// Whether this command is run by one of a runner's jobs.
pub fn is_in_a_job() -> bool {
    variable("RELAY_NODE_OUTCOME").is_some()
}

/// Whether the environment says which board commands go to, wherever they are run.
pub fn is_chosen_by_the_environment() -> bool {
    variable("RELAY_URL").is_some() || is_in_a_job()
}

/// Reads an environment variable, unless it is unset or blank.
fn variable(name: &str) -> Option<String> {
    let value = std::env::var(name).ok()?;
    let value = value.trim();
    if value.is_empty() { None } else { Some(value.to_owned()) }
}

fn stored_login(url: Option<Address>, directory: WorkingDirectory) -> Result<Login> {
    let mut logins = all()?;
    let mut or_add_it = "";
    if !logins.is_empty() {
        or_add_it = " To put it on a board that `relay up` is running, run `relay repo add`.";
    }
    logins.retain(|login| match (&url, &directory) {
        (Some(url), _) => *url == login.url,
        // Another repository's board would set its agents to work on the wrong project.
        (None, WorkingDirectory::InAClone { id }) => {
            login.clone_id.is_none() || login.clone_id == *id
        }
        (None, WorkingDirectory::Elsewhere) => true,
    });
    if let WorkingDirectory::InAClone { id: Some(id) } = &directory
        && let Some(own) = logins.iter().rfind(|login| login.clone_id.as_ref() == Some(id))
    {
        return Ok(own.clone());
    }
    match (logins.pop(), url) {
        (Some(latest), _) => Ok(latest),
        (None, Some(url)) => {
            bail!("You are not signed in to {url}. Run `relay login {url}`, or set RELAY_API_KEY.")
        }
        (None, None) => bail!(
            "You are not signed in to a board here. Run `relay up` in this repository, or \
             `relay login URL`.{or_add_it}"
        ),
    }
}

/// Edits the stored logins, under a lock that keeps another process from doing so too.
fn change(edit: impl FnOnce(&mut Vec<Login>)) -> Result<()> {
    let folder = home::config()?;
    home::create_private_folder(&folder)?;
    let lock = File::open(&folder)?;
    lock.lock()?;
    let mut logins = all()?;
    edit(&mut logins);
    home::write_private(&folder.join(FILE), &serde_json::to_vec_pretty(&logins)?)
}
