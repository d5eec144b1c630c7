//! The variables that every command of a job starts from.

use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::repo::job_tree::PUSH_HELPER;
use crate::repo::{Git, JobFolder, REDIRECTING_VARIABLES};
use crate::runner::sandbox::Variables;
use crate::runner::secrets::looks_secret;

/// Relay's own keys and settings, which no command gets.
const RELAYS_OWN: [&str; 6] = [
    "RELAY_API_KEY",
    "RELAY_ADMIN_KEY",
    "RELAY_DATA",
    "RELAY_LISTEN",
    "RELAY_TEMPLATE",
    "RELAY_PUBLIC_URL",
];
/// The starts of the names through which git is given credentials, or the person's own settings.
const GIT_CREDENTIALS: [&str; 7] = [
    "GIT_CONFIG_COUNT",
    "GIT_CONFIG_KEY_",
    "GIT_CONFIG_VALUE_",
    "GIT_CONFIG_PARAMETERS",
    "GIT_CONFIG_GLOBAL",
    "GIT_ASKPASS",
    "GIT_SSH",
];
const REFUSE_A_PUSH: &str = "#!/bin/sh
echo 'A job cannot push. Commit your work, and Relay lands it once it is approved.' >&2
exit 1
";

/// The runner's own variables, as its jobs get them.
#[derive(Clone)]
pub struct BaseEnvironment {
    /// For the runner's own git, which must work as the person's does.
    pub runner: Variables,
    /// For a shell node, which an admin wrote.
    pub outside: Variables,
    /// For an agent, and for code that one may have written.
    pub inside: Variables,
    /// The folder, first on `PATH`, with a link to this binary.
    pub bin: PathBuf,
}

impl BaseEnvironment {
    /// Reads this process's variables, and fills the folder `bin`.
    ///
    /// That folder puts this binary on jobs' `PATH`, and nothing that lies beside it. `pass_env`
    /// names the secrets that agents keep.
    pub fn new(
        checkout: &Path,
        bin: &Path,
        executable: &Path,
        pass_env: &[String],
    ) -> Result<BaseEnvironment> {
        let folder = JobFolder::open(bin)?;
        folder.link("relay", executable)?;
        folder.write(PUSH_HELPER, REFUSE_A_PUSH)?;
        std::fs::set_permissions(bin.join(PUSH_HELPER), PermissionsExt::from_mode(0o755))?;

        let mut runner: Variables = std::env::vars_os().collect();
        for name in RELAYS_OWN.into_iter().chain(REDIRECTING_VARIABLES) {
            runner.remove(&OsString::from(name));
        }
        let mut outside = runner.clone();
        set_search_paths(&mut outside, checkout, bin)?;
        for (name, value) in Git::NO_PROMPTS {
            outside.insert(name.into(), value.into());
        }
        let mut inside = outside.clone();
        inside.retain(|name, _| {
            let name = name.to_string_lossy();
            let is_secret =
                looks_secret(&name) || GIT_CREDENTIALS.iter().any(|start| name.starts_with(start));
            !is_secret || pass_env.iter().any(|passed| *passed == name)
        });
        // The runner uploads LFS files, from outside.
        inside.insert("GIT_LFS_SKIP_PUSH".into(), "1".into());
        Ok(BaseEnvironment { runner, outside, inside, bin: bin.to_owned() })
    }
}

/// Puts `bin` first on `PATH`, and takes the checkout and its virtual environment off every search
/// path. With those on one, a test would run the checkout's code and not the card's.
fn set_search_paths(variables: &mut Variables, checkout: &Path, bin: &Path) -> Result<()> {
    let mut wrong_code = Vec::new();
    if std::env::home_dir().as_deref() != Some(checkout) {
        wrong_code.push(checkout.to_owned());
    }
    if let Some(virtual_env) = variables.remove(&OsString::from("VIRTUAL_ENV"))
        && !virtual_env.is_empty()
    {
        wrong_code.push(virtual_env.into());
    }
    variables.entry("PATH".into()).or_insert_with(|| "/usr/local/bin:/usr/bin:/bin".into());
    for (name, value) in variables {
        if !name.to_string_lossy().ends_with("PATH") {
            continue;
        }
        let mut entries: Vec<_> = std::env::split_paths(value).collect();
        entries.retain(|entry| !wrong_code.iter().any(|root| entry.starts_with(root)));
        if name == "PATH" {
            entries.insert(0, bin.to_owned());
        }
        *value = std::env::join_paths(entries)?;
    }
    Ok(())
}

/// Makes variables of pairs.
pub fn variables<const N: usize>(pairs: [(&str, OsString); N]) -> Variables {
    pairs.into_iter().map(|(name, value)| (name.into(), value)).collect()
}
