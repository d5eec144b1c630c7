//! Which of the board's harnesses this machine has, and whether each is signed in.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

use super::{Runner, capabilities};
use crate::client;
use crate::model::harness::Harness;
use crate::model::protocol::{Capabilities, HarnessState};
use crate::model::usage::Usage;
use crate::repo::brief;

#[derive(Default)]
pub struct Inventory {
    pub digest: String,
    harnesses: Vec<(Harness, Option<SignIn>)>,
    pub(super) usage: BTreeMap<String, Usage>,
}

#[derive(Clone, Copy, PartialEq)]
enum SignIn {
    Out,
    Subscription,
    ApiKey,
    /// Its check does not say which.
    Either,
}

impl Inventory {
    pub fn take(harnesses: &[Harness]) -> Inventory {
        Inventory {
            harnesses: harnesses.iter().cloned().zip(sign_ins(harnesses)).collect(),
            ..Inventory::default()
        }
    }

    /// Looked up each time, so that a CLI which is installed later is used without a restart.
    pub fn states(&self) -> Vec<HarnessState> {
        let state = |(harness, signed_in): &(Harness, Option<SignIn>)| HarnessState::Probed {
            key: harness.key.clone(),
            installed: is_installed(harness),
            signed_in: signed_in.map(|kind| kind != SignIn::Out),
            usage: self.usage.get(&harness.key).cloned(),
        };
        self.harnesses.iter().map(state).collect()
    }

    /// One line for each harness that is installed, which says who pays for it.
    pub fn describe(&self) -> Vec<String> {
        self.installed().map(|(_, _, line)| line).collect()
    }

    /// Each with whether it is signed out, and its line.
    pub fn installed(&self) -> impl Iterator<Item = (&Harness, bool, String)> {
        let installed = self.harnesses.iter().filter(|(harness, _)| is_installed(harness));
        installed.map(|(harness, signed_in)| {
            (harness, *signed_in == Some(SignIn::Out), describe(harness, *signed_in))
        })
    }
}

impl Runner {
    pub(super) fn refresh_inventory(&self) -> client::Result<()> {
        let list = self.client.harnesses()?;
        let fresh = Inventory::take(&list.harnesses);
        let mut inventory = self.inventory.lock();
        (inventory.digest, inventory.harnesses) = (list.digest, fresh.harnesses);
        Ok(())
    }

    pub(super) fn installed_harnesses(&self) -> Vec<Harness> {
        self.inventory
            .lock()
            .harnesses
            .iter()
            .map(|(harness, _)| harness.clone())
            .filter(is_installed)
            .collect()
    }

    pub(super) fn capabilities(&self) -> Capabilities {
        capabilities::find(
            self.installed_harnesses().iter().flat_map(|harness| &harness.finds),
            &self.repo.root,
        )
    }
}

fn describe(harness: &Harness, signed_in: Option<SignIn>) -> String {
    let source = credential(harness)
        .map(|name| format!(", with {name} from the environment"))
        .unwrap_or_default();
    let state = match (signed_in, &harness.sign_in) {
        (Some(SignIn::Subscription), _) => format!("billing a subscription{source}"),
        (Some(SignIn::ApiKey), _) => format!("billing an API key{source}"),
        (Some(SignIn::Out), Some(command)) => format!("which is not signed in: run `{command}`"),
        (Some(SignIn::Out), None) => "which is not signed in".to_owned(),
        (None, None) => return harness.key.clone(),
        (None, Some(_)) => {
            "whose sign-in and billing cannot be checked, so the first job finds out".to_owned()
        }
        (Some(SignIn::Either), _) => {
            "billing the subscription or key that it is signed in with".to_owned()
        }
    };
    format!("{}, {state}", harness.key)
}

/// A program that is named by a relative path is the card's own, and found in its worktree.
pub fn is_installed(harness: &Harness) -> bool {
    let program = harness.command.program();
    (program.contains('/') && !program.starts_with('/')) || find_program(program).is_some()
}

pub fn find_program(name: &str) -> Option<PathBuf> {
    let is_executable = |path: &PathBuf| {
        path.metadata()
            .is_ok_and(|about| about.is_file() && about.permissions().mode() & 0o111 != 0)
    };
    if name.contains('/') {
        return Some(PathBuf::from(name)).filter(|path| path.is_absolute() && is_executable(path));
    }
    let folders = std::env::var_os("PATH")?;
    std::env::split_paths(&folders)
        .filter(|folder| folder.is_absolute())
        .map(|folder| folder.join(name))
        .find(is_executable)
}

/// For each harness, in order. `None` is for one that is not installed or has no way to tell.
fn sign_ins(harnesses: &[Harness]) -> Vec<Option<SignIn>> {
    std::thread::scope(|scope| {
        let checks: Vec<_> =
            harnesses.iter().map(|harness| scope.spawn(|| sign_in(harness))).collect();
        checks.into_iter().map(|check| check.join().ok().flatten()).collect()
    })
}

/// The credential variable of this harness that is set, if any.
fn credential(harness: &Harness) -> Option<&str> {
    harness
        .credentials
        .iter()
        .map(String::as_str)
        .find(|name| std::env::var_os(name).is_some_and(|value| !value.is_empty()))
}

fn sign_in(harness: &Harness) -> Option<SignIn> {
    is_installed(harness).then_some(())?;
    let billing = |is_a_plan| if is_a_plan { SignIn::Subscription } else { SignIn::ApiKey };
    if let Some(variable) = credential(harness) {
        return Some(billing(harness.subscription_credentials.iter().any(|name| name == variable)));
    }
    let argv = harness.signed_in_check.as_ref()?.expand(|_| None).ok()?;
    let (status, said) =
        brief::run(Command::new(&argv[0]).args(&argv[1..]).current_dir("/")).ok()?;
    let kind = harness
        .subscription_words
        .as_ref()
        .map_or(SignIn::Either, |words| billing(said.contains(words)));
    Some(if status.success() { kind } else { SignIn::Out })
}
