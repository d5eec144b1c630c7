//! Gathers the secrets that the clone is known to hold, so that they can be masked.

use std::path::Path;

use anyhow::{Context, Result};

use super::masking::{Masker, is_dotenv, secrets_in_dotenv, secrets_in_url};
use crate::repo::Repo;

/// Masks these tokens, the runner's own secret variables, the credentials in the clone's addresses,
/// and the secrets in the checkout's `.env` files: the ignored ones, and any that is `copied`.
pub fn masker(repo: &Repo, copied: &[String], tokens: &[&str]) -> Result<Masker> {
    let mut secrets: Vec<String> = tokens.iter().map(ToString::to_string).collect();
    for address in repo.addresses()? {
        secrets.extend(secrets_in_url(&address));
    }
    for name in repo.ignored_files()?.iter().chain(copied) {
        let path = repo.root.join(name);
        if Path::new(name).file_name().is_some_and(is_dotenv) && path.is_file() {
            match std::fs::read(&path).with_context(|| format!("Could not read {}", path.display()))
            {
                Ok(bytes) => secrets.extend(secrets_in_dotenv(&bytes)),
                // What the runner cannot read, it cannot leak.
                Err(error) => log::debug!("{error:#}"),
            }
        }
    }
    Ok(Masker::new(&secrets))
}
