//! Which of the board's harnesses this machine has, and whether each is signed in.

use std::collections::BTreeMap;

use super::advice::missing_folder;
use super::cli::AgentCli;
use super::credentials::CliCredentials;
use super::home::CliHomes;
use crate::model::flow::command_template::CommandTemplate;
use crate::model::harness::Harness;
use crate::model::harness::usage::Usage;
use crate::model::protocol::{HarnessState, SandboxStatus};
use crate::runner::commands::CommandExecutor;
use crate::runner::sandbox::{find_program, is_a_relative_path};

const A_SUBSCRIPTION: &str = "a subscription";
const AN_API_KEY: &str = "an API key";

/// Harnesses, each with the result of its sign-in check.
#[derive(Default)]
pub struct CliInventory {
    harnesses: Vec<(Harness, SignInStatus)>,
}

/// Whether a CLI's jobs would be signed in.
#[derive(Clone, PartialEq)]
pub enum SignInStatus {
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

impl CliInventory {
    /// Runs the sign-in checks, all at once.
    pub(super) fn check(
        harnesses: &[Harness],
        homes: &CliHomes,
        executor: &CommandExecutor,
    ) -> CliInventory {
        let check = |harness: &Harness| {
            let harness = harness.upgraded();
            let sign_in = check_sign_in(&AgentCli { harness: &harness, executor, homes });
            (harness, sign_in)
        };
        std::thread::scope(|scope| {
            let checks: Vec<_> =
                harnesses.iter().map(|harness| scope.spawn(|| check(harness))).collect();
            let results = checks.into_iter().map(|check| check.join().expect("no check panics"));
            CliInventory { harnesses: results.collect() }
        })
    }

    /// The harnesses whose CLI is signed out, or has no sign-in that could be found.
    pub(super) fn awaiting_a_sign_in(&self) -> Vec<Harness> {
        let mut waiting = Vec::new();
        for (harness, sign_in) in &self.harnesses {
            if matches!(sign_in, SignInStatus::SignedOut | SignInStatus::NotFound { .. }) {
                waiting.push(harness.clone());
            }
        }
        waiting
    }

    /// Takes newer results for some of the harnesses. Says whether any differs.
    pub(super) fn update(&mut self, newer: CliInventory) -> bool {
        let mut has_changed = false;
        for (harness, sign_in) in newer.harnesses {
            let known = self.harnesses.iter_mut().find(|(known, _)| *known == harness);
            if let Some((_, earlier)) = known {
                has_changed |= *earlier != sign_in;
                *earlier = sign_in;
            }
        }
        has_changed
    }

    /// One line for each harness that is installed, which says who pays for it.
    pub fn describe(&self) -> Vec<String> {
        self.installed().map(|(_, _, line)| line).collect()
    }

    /// Each harness that is installed, with its sign-in and its line.
    pub fn installed(&self) -> impl Iterator<Item = (&Harness, &SignInStatus, String)> {
        let installed = self.harnesses.iter().filter(|(harness, _)| is_installed(harness));
        installed.map(|(harness, sign_in)| (harness, sign_in, describe(harness, sign_in)))
    }

    /// Each harness's state. Programs are looked up each time, so that a CLI which is installed
    /// later is used without a restart.
    pub(super) fn states(&self, usage: &BTreeMap<String, Usage>) -> Vec<HarnessState> {
        let state = |(harness, sign_in): &(Harness, SignInStatus)| HarnessState::Probed {
            key: harness.key.clone(),
            installed: is_installed(harness),
            signed_in: match sign_in {
                SignInStatus::Unknown | SignInStatus::NotFound { .. } => None,
                SignInStatus::SignedOut => Some(false),
                SignInStatus::SignedIn { .. } => Some(true),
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

/// Finds a CLI's sign-in: in its accounts, in its variables, or else by asking the CLI itself.
fn check_sign_in(cli: &AgentCli) -> SignInStatus {
    let harness = cli.harness;
    if !is_installed(harness) {
        return SignInStatus::Unknown;
    }
    let credentials = cli.credentials();
    let signed_in = |bills: &str| signed_in_with(&credentials, bills);
    if let Some(account) = &credentials.account {
        return signed_in(&account.bills);
    }
    if let Some(account) = &credentials.account_without_credentials {
        return SignInStatus::NotFound { account: Some(account.bills.clone()) };
    }
    if let Some(variable) = credentials.first_of(harness) {
        let is_a_subscription = harness.subscription_credentials.contains(variable);
        let kind = if is_a_subscription { A_SUBSCRIPTION } else { AN_API_KEY };
        return signed_in(&format!("{kind}, with {variable} from the environment"));
    }
    let Some(check) = &harness.signed_in_check else {
        return match harness.accounts {
            Some(_) => SignInStatus::NotFound { account: None },
            None => SignInStatus::Unknown,
        };
    };
    run_the_check(cli, check, &credentials)
}

/// Runs a harness's `signed_in_check`, and reads its answer.
fn run_the_check(
    cli: &AgentCli,
    check: &CommandTemplate,
    credentials: &CliCredentials,
) -> SignInStatus {
    let harness = cli.harness;
    // In these two cases, what its cards are told says more than "signed out" would.
    let sandbox = &cli.executor.sandbox;
    if sandbox.state().status == SandboxStatus::Broken
        || (sandbox.is_on() && missing_folder(harness, &sandbox.allowed_paths()).is_some())
    {
        return SignInStatus::Unknown;
    }
    let output = match cli.check(check, credentials) {
        Ok(Some(output)) => output,
        Ok(None) if cli.executor.wrap.is_empty() => return SignInStatus::SignedOut,
        // A wrap needs a card's tree, so the check runs without it, and it may bring credentials.
        Ok(None) => return SignInStatus::NotFound { account: None },
        Err(error) => {
            log::warn!("Could not check whether {} is signed in: {error:#}", harness.key);
            return SignInStatus::Unknown;
        }
    };
    let bills = match &harness.subscription_words {
        None => "the subscription or key that it is signed in with",
        Some(words) if output.contains(words) => A_SUBSCRIPTION,
        Some(_) => AN_API_KEY,
    };
    signed_in_with(credentials, bills)
}

/// The state of a CLI that is signed in. It names any keys that are held back too.
fn signed_in_with(credentials: &CliCredentials, bills: &str) -> SignInStatus {
    let mut bills = bills.to_owned();
    if !credentials.withheld.is_empty() {
        let keys = credentials.withheld.join(" or ");
        bills += &format!(", and not {keys}, unless \"pass_env\" in runner.json names it");
    }
    SignInStatus::SignedIn { bills }
}

fn describe(harness: &Harness, sign_in: &SignInStatus) -> String {
    let state = match (sign_in, &harness.sign_in) {
        (SignInStatus::SignedIn { bills }, _) => format!("billing {bills}"),
        (SignInStatus::SignedOut, Some(command)) => {
            format!("which is not signed in: run `{command}`")
        }
        (SignInStatus::SignedOut, None) => "which is not signed in".to_owned(),
        (SignInStatus::NotFound { account: Some(account) }, _) => {
            format!("which is set to use {account}, but no credentials for that were found")
        }
        (SignInStatus::NotFound { account: None }, _) => {
            "for which no sign-in was found".to_owned()
        }
        (SignInStatus::Unknown, Some(_)) => {
            "whose sign-in and billing cannot be checked, so the first job finds out".to_owned()
        }
        (SignInStatus::Unknown, None) => return harness.key.clone(),
    };
    format!("{}, {state}", harness.key)
}
