//! The variables that a job's processes start with.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Runner;
use super::attempt::Attempt;
use super::masking::{Masker, looks_secret, secrets_in};
use crate::repo::Git;

const RELAYS_OWN: [&str; 6] = [
    "RELAY_API_KEY",
    "RELAY_ADMIN_KEY",
    "RELAY_DATA",
    "RELAY_LISTEN",
    "RELAY_TEMPLATE",
    "RELAY_PUBLIC_URL",
];
const PORTS_PER_SLOT: u32 = 10;

pub type Variables = BTreeMap<OsString, OsString>;

#[derive(Clone, Copy)]
pub enum Secrets<'a> {
    /// For a shell line, which an admin wrote.
    Kept,
    /// For an agent, and for code that one may have written.
    Only(&'a [String]),
}

impl Runner {
    /// For these tokens, the runner's own secrets, and those in the `.env` files that trees are given.
    pub(super) fn masker(&self, tokens: &[&str]) -> Masker {
        let copied = self.config.copy.iter().filter(|name| name.contains(".env"));
        let files: Vec<_> =
            copied.filter_map(|name| std::fs::read(self.repo.root.join(name)).ok()).collect();
        let files: Vec<_> = files.iter().map(|bytes| String::from_utf8_lossy(bytes)).collect();
        let secrets = files.iter().flat_map(|file| secrets_in(file));
        Masker::new(
            &secrets.chain(tokens.iter().copied()).chain([self.client.key()]).collect::<Vec<_>>(),
        )
    }

    pub(super) fn variables(&self, secrets: Secrets, directory: &Path) -> Result<Variables> {
        let mut variables: Variables = std::env::vars_os().collect();
        let virtual_env =
            variables.remove(&OsString::from("VIRTUAL_ENV")).filter(|path| !path.is_empty());
        variables.retain(|name, _| {
            let name = name.to_string_lossy();
            let is_withheld = match secrets {
                Secrets::Kept => false,
                Secrets::Only(kept) => {
                    looks_secret(&name)
                        && !kept.iter().chain(&self.config.pass_env).any(|k| *k == name)
                }
            };
            !is_withheld
                && !RELAYS_OWN.contains(&&*name)
                && !Git::REDIRECTING_VARIABLES.contains(&&*name)
        });

        // With these on a search path, a test would run the checkout's code and not the card's.
        let checkout =
            Some(self.repo.root.clone()).filter(|root| Some(root) != std::env::home_dir().as_ref());
        let wrong_code: Vec<PathBuf> =
            checkout.into_iter().chain(virtual_env.map(PathBuf::from)).collect();
        variables.entry("PATH".into()).or_insert_with(|| "/usr/local/bin:/usr/bin:/bin".into());
        for (name, value) in
            variables.iter_mut().filter(|(name, _)| name.to_string_lossy().ends_with("PATH"))
        {
            let kept = std::env::split_paths(value)
                .filter(|entry| !wrong_code.iter().any(|root| entry.starts_with(root)));
            let own = (name == "PATH").then(|| bin(&self.trees.folder));
            *value = std::env::join_paths(own.into_iter().chain(kept))?;
        }

        let exposed = self.client.address().is_exposed().then_some(("RELAY_ALLOW_HTTP", "1"));
        variables.extend(
            Git::NO_PROMPTS
                .into_iter()
                .chain(exposed)
                .map(|(name, value)| (name.into(), value.into())),
        );
        let own: [(&str, OsString); 3] = [
            ("PWD", directory.into()),
            ("RELAY_BASE", self.base.to_string().into()),
            ("RELAY_CACHE_DIR", self.cache.clone().into()),
        ];
        variables.extend(own.map(|(name, value)| (name.into(), value)));
        Ok(variables)
    }
}

impl Attempt<'_> {
    pub(super) fn variables(&self, secrets: Secrets) -> Result<Variables> {
        let (runner, job) = (self.runner, self.job);
        let mut variables = runner.variables(secrets, &self.tree.path)?;
        let own: [(&str, OsString); 10] = [
            ("RELAY_URL", runner.client.address().to_string().into()),
            ("RELAY_API_KEY", job.job_token.clone().into()),
            ("RELAY_REF", job.card_ref.clone().into()),
            ("RELAY_BRANCH", self.branch.clone().into()),
            ("RELAY_WORKTREE", self.tree.path.clone().into()),
            ("RELAY_NODE_OUTCOME", self.files.outcome().into()),
            ("RELAY_NODE_SCRATCH", self.files.scratch().into()),
            ("RELAY_PLAN", self.files.plan().into()),
            ("RELAY_SLOT", self.slot.to_string().into()),
            (
                "RELAY_PORT",
                (runner.trees.first_port + self.slot * PORTS_PER_SLOT).to_string().into(),
            ),
        ];
        variables.extend(own.map(|(name, value)| (name.into(), value)));
        if let Some(check) = &job.success_check {
            let checked: [(&str, OsString); 4] = [
                ("RELAY_ATTEMPT", check.attempt.to_string().into()),
                ("RELAY_MAX_ATTEMPTS", check.max_attempts.to_string().into()),
                ("RELAY_ATTEMPT_FILE", self.files.attempt().into()),
                ("RELAY_ATTEMPT_SUMMARY_FILE", self.files.summary().into()),
            ];
            variables.extend(checked.map(|(name, value)| (name.into(), value)));
        }
        Ok(variables)
    }
}

/// Puts this binary, and nothing that lies beside it, on jobs' `PATH`.
pub fn link_relay(trees_folder: &Path, executable: &Path) -> Result<()> {
    let link = bin(trees_folder).join("relay");
    std::fs::create_dir_all(bin(trees_folder))?;
    std::fs::remove_file(&link).ok();
    Ok(std::os::unix::fs::symlink(executable, link)?)
}

pub fn bin(trees_folder: &Path) -> PathBuf {
    trees_folder.join(".bin")
}
