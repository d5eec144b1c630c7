//! `relay update`: first the binary, and then, as the new binary, the files that are embedded in it.

use std::fs::File;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::init::{self, FileChange, Layout, Plan};
use super::start_again;
use crate::client::Client;
use crate::repo::Repo;
use crate::runner::update::{self, Standing};

/// Tells the new binary that it is new.
const JUST_UPDATED: &str = "RELAY_JUST_UPDATED";

#[derive(Serialize, Deserialize)]
pub struct Updated {
    /// `current`, `updated`, `behind`, `left_alone`, or with no board to ask, `unknown`.
    pub binary: String,
    pub detail: String,
    pub files: Vec<FileChange>,
}

pub fn update(
    client: Result<Client>,
    repo: Option<&Repo>,
    layout: &Layout,
    only_checks: bool,
) -> Result<Updated> {
    let checkout =
        repo.map(|repo| repo.root.as_path()).filter(|checkout| init::has_relays_files(checkout));
    ensure!(
        checkout.is_some() || (layout.skill_dir.is_none() && layout.pointer_file.is_none()),
        "Relay has no files here to move. Give those flags to `relay init`, in a clone."
    );
    let (binary, detail) = match client {
        _ if std::env::var_os(JUST_UPDATED).is_some() => {
            ("updated", "The binary is now the board's.".to_owned())
        }
        Ok(client) => update_the_binary(&client, only_checks)?,
        Err(error) if checkout.is_some() => {
            ("unknown", format!("The binary was not compared with a board's. {error:#}"))
        }
        Err(error) => return Err(error),
    };
    let plan = checkout.map(|checkout| Plan::of(checkout, layout, false)).transpose()?;
    if !only_checks && let Some(plan) = &plan {
        plan.apply()?;
    }
    Ok(Updated {
        binary: binary.to_owned(),
        detail,
        files: plan.map(|plan| plan.changes).unwrap_or_default(),
    })
}

fn update_the_binary(client: &Client, only_checks: bool) -> Result<(&'static str, String)> {
    let path = std::env::current_exe()?;
    Ok(match update::standing(client, File::open(&path)?, &path)? {
        Standing::Current => ("current", "The binary is the board's.".to_owned()),
        Standing::LeftAlone(reason) => {
            ("left_alone", format!("The binary is not the board's. {reason}"))
        }
        Standing::Behind(_) if only_checks => {
            ("behind", "The binary is not the board's. `relay update` replaces it.".to_owned())
        }
        Standing::Behind(sha256) => {
            let installed = update::fetch(client, &sha256, &path)
                .map_err(|error| error.context("The old binary stays"))?
                .install()?;
            return Err(start_again(std::process::Command::new(installed).env(JUST_UPDATED, "1")));
        }
    })
}
