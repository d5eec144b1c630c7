//! `relay update`: first the binary, and then, as the new binary, the files that are embedded in it.

use std::fs::File;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::init::{self, FileChange, FilePlan, GuidanceLocations};
use super::process::start_again;
use crate::client::Client;
use crate::repo::Repo;
use crate::runner::update::{self, UpdateStatus};

/// Tells the new binary that it is new.
const JUST_UPDATED: &str = "RELAY_JUST_UPDATED";

/// What `relay update` found, and what it did about that.
#[derive(Serialize, Deserialize)]
pub struct UpdateReport {
    pub binary: BinaryStatus,
    pub detail: String,
    pub files: Vec<FileChange>,
}

/// How this binary compares with the board's.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BinaryStatus {
    Current,
    Updated,
    Behind,
    /// It differs, and must not be replaced.
    LeftAlone,
    /// There is no board to ask.
    Unknown,
}

/// Brings the binary and Relay's files up to date, or with `only_checks`, says what that would change.
pub fn update(
    client: Result<Client>,
    repo: Option<&Repo>,
    locations: &GuidanceLocations,
    only_checks: bool,
) -> Result<UpdateReport> {
    let checkout =
        repo.map(|repo| repo.root.as_path()).filter(|checkout| init::has_relays_files(checkout));
    ensure!(
        checkout.is_some() || (locations.skill_dir.is_none() && locations.pointer_file.is_none()),
        "Relay has no files here to move. Give those flags to `relay init`, in a clone."
    );
    let (binary, detail) = match client {
        _ if std::env::var_os(JUST_UPDATED).is_some() => {
            (BinaryStatus::Updated, "The binary is now the board's.".to_owned())
        }
        Ok(client) => update_the_binary(&client, only_checks)?,
        Err(error) if checkout.is_some() => (
            BinaryStatus::Unknown,
            format!("The binary was not compared with a board's. {error:#}"),
        ),
        Err(error) => return Err(error),
    };
    let mut files = Vec::new();
    if let Some(checkout) = checkout {
        let plan = FilePlan::of(checkout, locations, false)?;
        if !only_checks {
            plan.apply()?;
        }
        files = plan.changes;
    }
    Ok(UpdateReport { binary, detail, files })
}

/// Compares the binary with the board's. If it replaces it, the new one takes over this process.
fn update_the_binary(client: &Client, only_checks: bool) -> Result<(BinaryStatus, String)> {
    let path = std::env::current_exe()?;
    Ok(match update::update_status(client, File::open(&path)?, &path)? {
        UpdateStatus::Current => (BinaryStatus::Current, "The binary is the board's.".to_owned()),
        UpdateStatus::LeftAlone(reason) => {
            (BinaryStatus::LeftAlone, format!("The binary is not the board's. {reason}"))
        }
        UpdateStatus::Behind(_) if only_checks => (
            BinaryStatus::Behind,
            "The binary is not the board's. `relay update` replaces it.".to_owned(),
        ),
        UpdateStatus::Behind(sha256) => {
            let installed =
                update::fetch(client, &sha256, &path).context("The old binary stays")?.install()?;
            return Err(start_again(Command::new(installed).env(JUST_UPDATED, "1")));
        }
    })
}
