//! Which of the board's harnesses this machine has, and whether each is signed in.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::model::harness::Harness;
use crate::model::protocol::HarnessState;
use crate::model::usage::Usage;
use crate::repo::brief;

/// Harnesses, each with the result of its sign-in check.
#[derive(Default)]
pub struct Inventory {
    harnesses: Vec<(Harness, SignIn)>,
}

#[derive(Clone, Copy, PartialEq)]
enum SignIn {
    /// The CLI is not installed, or has no check that answers.
    Unknown,
    SignedOut,
    Subscription,
    ApiKey,
    /// It is signed in, and its check does not say with what.
    SubscriptionOrKey,
}

impl Inventory {
    /// Runs the sign-in checks, all at once.
    pub fn take(harnesses: &[Harness]) -> Inventory {
        std::thread::scope(|scope| {
            let checks: Vec<_> = harnesses
                .iter()
                .map(|harness| scope.spawn(|| (harness.clone(), check_sign_in(harness))))
                .collect();
            let results = checks.into_iter().map(|check| check.join().expect("no check panics"));
            Inventory { harnesses: results.collect() }
        })
    }

    /// One line for each harness that is installed, which says who pays for it.
    pub fn describe(&self) -> Vec<String> {
        self.installed().map(|(_, _, line)| line).collect()
    }

    /// Each harness that is installed, with whether it is signed out, and its line.
    pub fn installed(&self) -> impl Iterator<Item = (&Harness, bool, String)> {
        let installed = self.harnesses.iter().filter(|(harness, _)| is_installed(harness));
        installed.map(|(harness, sign_in)| {
            (harness, *sign_in == SignIn::SignedOut, describe(harness, *sign_in))
        })
    }

    /// Each harness's state. Programs are looked up each time, so that a CLI which is installed
    /// later is used without a restart.
    pub(super) fn states(&self, usage: &BTreeMap<String, Usage>) -> Vec<HarnessState> {
        let state = |(harness, sign_in): &(Harness, SignIn)| HarnessState::Probed {
            key: harness.key.clone(),
            installed: is_installed(harness),
            signed_in: match sign_in {
                SignIn::Unknown => None,
                SignIn::SignedOut => Some(false),
                _ => Some(true),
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

/// The first of the harness's credential variables that is set.
pub(super) fn credential(harness: &Harness) -> Option<&String> {
    let is_set = |name: &&String| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    harness.credentials.iter().find(is_set)
}

fn is_a_relative_path(program: &str) -> bool {
    program.contains('/') && Path::new(program).is_relative()
}

fn check_sign_in(harness: &Harness) -> SignIn {
    if !is_installed(harness) {
        return SignIn::Unknown;
    }
    if let Some(variable) = credential(harness) {
        let is_a_subscription = harness.subscription_credentials.contains(variable);
        return if is_a_subscription { SignIn::Subscription } else { SignIn::ApiKey };
    }
    let Some(check) = &harness.signed_in_check else { return SignIn::Unknown };
    let answer = check.expand(|_| None).and_then(|argv| {
        let mut command = Command::new(&argv[0]);
        brief::run(command.args(&argv[1..]).current_dir("/")).map_err(|error| error.to_string())
    });
    match (answer, &harness.subscription_words) {
        (Err(reason), _) => {
            log::warn!("Could not check whether {} is signed in: {reason}", harness.key);
            SignIn::Unknown
        }
        (Ok((status, _)), _) if !status.success() => SignIn::SignedOut,
        (Ok(_), None) => SignIn::SubscriptionOrKey,
        (Ok((_, output)), Some(words)) if output.contains(words) => SignIn::Subscription,
        (Ok(_), Some(_)) => SignIn::ApiKey,
    }
}

fn describe(harness: &Harness, sign_in: SignIn) -> String {
    let source = match credential(harness) {
        Some(name) => format!(", with {name} from the environment"),
        None => String::new(),
    };
    let state = match (sign_in, &harness.sign_in) {
        (SignIn::Subscription, _) => format!("billing a subscription{source}"),
        (SignIn::ApiKey, _) => format!("billing an API key{source}"),
        (SignIn::SubscriptionOrKey, _) => {
            "billing the subscription or key that it is signed in with".to_owned()
        }
        (SignIn::SignedOut, Some(command)) => format!("which is not signed in: run `{command}`"),
        (SignIn::SignedOut, None) => "which is not signed in".to_owned(),
        (SignIn::Unknown, Some(_)) => {
            "whose sign-in and billing cannot be checked, so the first job finds out".to_owned()
        }
        (SignIn::Unknown, None) => return harness.key.clone(),
    };
    format!("{}, {state}", harness.key)
}
