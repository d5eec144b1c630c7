//! Which of the board's harnesses this machine has, and whether each is signed in.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Cli, Harnesses, missing_folder};
use crate::model::harness::Harness;
use crate::model::harness::usage::Usage;
use crate::model::protocol::{HarnessState, SandboxStatus};
use crate::repo::Repo;
use crate::runner::commands::Executor;
use crate::runner::{Config, setup};

const A_SUBSCRIPTION: &str = "a subscription";
const AN_API_KEY: &str = "an API key";

/// Harnesses, each with the result of its sign-in check.
#[derive(Default)]
pub struct Inventory {
    harnesses: Vec<(Harness, SignIn)>,
}

/// Whether a CLI's jobs would be signed in.
#[derive(Clone, PartialEq)]
pub enum SignIn {
    /// The CLI is not installed, or has no check that answers.
    Unknown,
    /// None is in the usual places. It may still have one, from a wrapper or a cloud machine's role.
    NotFound {
        account: Option<String>,
    },
    SignedOut,
    /// `bills` says who is paid, as it reads after the word "billing".
    SignedIn {
        bills: String,
    },
}

impl Inventory {
    /// Checks the sign-ins as a runner with these settings would, and leaves nothing behind.
    pub fn of_clone(repo: &Repo, config: &Config, harnesses: &[Harness]) -> Result<Inventory> {
        let scratch = tempfile::tempdir()?;
        let executor = setup::trial_executor(repo, config, scratch.path())?;
        let machine = Harnesses::new(repo.root.clone(), scratch.path().join("clis"));
        Ok(Inventory::check(&machine, harnesses, &executor))
    }

    /// Runs the sign-in checks, all at once.
    pub(super) fn check(
        machine: &Harnesses,
        harnesses: &[Harness],
        executor: &Executor,
    ) -> Inventory {
        let check = |harness: &Harness| {
            let harness = harness.upgraded();
            let sign_in = check_sign_in(&machine.cli(&harness, executor));
            (harness, sign_in)
        };
        std::thread::scope(|scope| {
            let checks: Vec<_> =
                harnesses.iter().map(|harness| scope.spawn(|| check(harness))).collect();
            let results = checks.into_iter().map(|check| check.join().expect("no check panics"));
            Inventory { harnesses: results.collect() }
        })
    }

    pub(super) fn awaiting_a_sign_in(&self) -> Vec<Harness> {
        let waiting = self
            .harnesses
            .iter()
            .filter(|(_, sign_in)| matches!(sign_in, SignIn::SignedOut | SignIn::NotFound { .. }));
        waiting.map(|(harness, _)| harness.clone()).collect()
    }

    /// Takes newer results for some of the harnesses. Says whether any differs.
    pub(super) fn update(&mut self, newer: Inventory) -> bool {
        let mut has_changed = false;
        for result in newer.harnesses {
            if let Some(old) = self.harnesses.iter_mut().find(|(harness, _)| *harness == result.0) {
                has_changed |= *old != result;
                *old = result;
            }
        }
        has_changed
    }

    /// One line for each harness that is installed, which says who pays for it.
    pub fn describe(&self) -> Vec<String> {
        self.installed().map(|(_, _, line)| line).collect()
    }

    /// Each harness that is installed, with its sign-in and its line.
    pub fn installed(&self) -> impl Iterator<Item = (&Harness, &SignIn, String)> {
        let installed = self.harnesses.iter().filter(|(harness, _)| is_installed(harness));
        installed.map(|(harness, sign_in)| (harness, sign_in, describe(harness, sign_in)))
    }

    /// Each harness's state. Programs are looked up each time, so that a CLI which is installed
    /// later is used without a restart.
    pub(super) fn states(&self, usage: &BTreeMap<String, Usage>) -> Vec<HarnessState> {
        let state = |(harness, sign_in): &(Harness, SignIn)| HarnessState::Probed {
            key: harness.key.clone(),
            installed: is_installed(harness),
            signed_in: match sign_in {
                SignIn::Unknown | SignIn::NotFound { .. } => None,
                SignIn::SignedOut => Some(false),
                SignIn::SignedIn { .. } => Some(true),
            },
            usage: usage.get(&harness.key).cloned(),
        };
        self.harnesses.iter().map(state).collect()
    }
}

/// Whether the harness's program is here. One that a relative path names is in the card's own tree.
pub fn is_installed(harness: &Harness) -> bool {
    let program = harness.command.program();
    is_a_relative_path(program) || find_program(program).is_some()
}

/// Finds an executable by its absolute path, or by its name in the absolute folders of `PATH`.
pub fn find_program(name: &str) -> Option<PathBuf> {
    if is_a_relative_path(name) {
        return None;
    }
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders = std::env::split_paths(&path).filter(|folder| folder.is_absolute());
    which::which_in(name, std::env::join_paths(folders).ok(), "/").ok()
}

fn is_a_relative_path(program: &str) -> bool {
    program.contains('/') && Path::new(program).is_relative()
}

fn check_sign_in(cli: &Cli) -> SignIn {
    let harness = cli.harness;
    if !is_installed(harness) {
        return SignIn::Unknown;
    }
    let credentials = cli.credentials();
    let signed_in = |bills: &str| {
        let mut bills = bills.to_owned();
        if !credentials.withheld.is_empty() {
            let keys = credentials.withheld.join(" or ");
            bills += &format!(", and not {keys}, unless \"pass_env\" in runner.json names it");
        }
        SignIn::SignedIn { bills }
    };
    if let Some(account) = &credentials.account {
        return signed_in(&account.bills);
    }
    if let Some(account) = &credentials.lacking {
        return SignIn::NotFound { account: Some(account.bills.clone()) };
    }
    if let Some(variable) = credentials.first_of(harness) {
        let is_a_subscription = harness.subscription_credentials.contains(variable);
        let kind = if is_a_subscription { A_SUBSCRIPTION } else { AN_API_KEY };
        return signed_in(&format!("{kind}, with {variable} from the environment"));
    }
    let Some(check) = &harness.signed_in_check else {
        return match harness.accounts {
            Some(_) => SignIn::NotFound { account: None },
            None => SignIn::Unknown,
        };
    };
    // In these two cases, what its cards are told says more than "signed out" would.
    let sandbox = &cli.executor.sandbox;
    if sandbox.state().status == SandboxStatus::Broken
        || (sandbox.is_on() && missing_folder(harness, &sandbox.allowed_paths()).is_some())
    {
        return SignIn::Unknown;
    }
    match (cli.check(check, &credentials), &harness.subscription_words) {
        (Err(error), _) => {
            log::warn!("Could not check whether {} is signed in: {error:#}", harness.key);
            SignIn::Unknown
        }
        // A wrap needs a card's tree, so the check runs without it, and it may bring credentials.
        (Ok(None), _) if !cli.executor.wrap.is_empty() => SignIn::NotFound { account: None },
        (Ok(None), _) => SignIn::SignedOut,
        (Ok(Some(_)), None) => signed_in("the subscription or key that it is signed in with"),
        (Ok(Some(output)), Some(words)) if output.contains(words) => signed_in(A_SUBSCRIPTION),
        (Ok(Some(_)), Some(_)) => signed_in(AN_API_KEY),
    }
}

fn describe(harness: &Harness, sign_in: &SignIn) -> String {
    let state = match (sign_in, &harness.sign_in) {
        (SignIn::SignedIn { bills }, _) => format!("billing {bills}"),
        (SignIn::SignedOut, Some(command)) => format!("which is not signed in: run `{command}`"),
        (SignIn::SignedOut, None) => "which is not signed in".to_owned(),
        (SignIn::NotFound { account: Some(account) }, _) => {
            format!("which is set to use {account}, but no credentials for that were found")
        }
        (SignIn::NotFound { account: None }, _) => "for which no sign-in was found".to_owned(),
        (SignIn::Unknown, Some(_)) => {
            "whose sign-in and billing cannot be checked, so the first job finds out".to_owned()
        }
        (SignIn::Unknown, None) => return harness.key.clone(),
    };
    format!("{}, {state}", harness.key)
}
