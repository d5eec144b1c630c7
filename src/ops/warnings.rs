//! What `relay up` and `relay start` warn of. The runner can start, but a card will meet it later.

use std::thread::JoinHandle;

use anyhow::Result;

use crate::model::board::health::HealthCheck;
use crate::model::protocol::{SandboxState, SandboxStatus};
use crate::model::text;
use crate::runner::publisher::Publisher;
use crate::runner::{ReadyClone, RunnerSetup};

/// Logs each warning about a clone, with its path if it `is_one_of_several`. The remote may be slow
/// to answer, so it is asked on the thread that is returned.
pub fn warn_of_trouble(clone: &ReadyClone, is_one_of_several: bool) -> Result<JoinHandle<()>> {
    let RunnerSetup { repo, base, .. } = &*clone.setup;
    let mut place = String::new();
    if is_one_of_several {
        place = format!("In {}: ", repo.root.display());
    }
    for path in clone.executor.sandbox.allowed_in_other_clones() {
        log::warn!("{place}{} is not allowed, since it is another repository's.", path.display());
    }
    let sandbox = clone.executor.sandbox.state();
    if sandbox.status == SandboxStatus::Broken {
        log::warn!("{place}{} {}", sandbox.describe(), SandboxState::REMEDY);
    }
    if !repo.has_an_identity()? {
        log::warn!(
            "{place}git has no name or email here, so commits will fail. Set them with `git config --global \
             user.name NAME` and `git config --global user.email EMAIL`."
        );
    }
    if repo.commit_of(&base.full_ref())?.is_none() {
        log::warn!(
            "{place}This clone has never seen {base}, the base. Fetch it, or mend \"base\" in \
             .relay/runner.json."
        );
    }
    let unpushed = base.unpushed(repo)?;
    if unpushed > 0 {
        let commits = text::count(unpushed, "commit");
        log::warn!(
            "{place}{} is {commits} ahead of {base}, and cards start from {base}. Push it.",
            base.branch
        );
    }
    let publisher = Publisher::new(repo.clone(), base.clone());
    Ok(std::thread::spawn(move || warn_of_an_open_remote(&publisher, &place)))
}

fn warn_of_an_open_remote(publisher: &Publisher, place: &str) {
    match open_remote(publisher) {
        Ok(Some(check)) => log::warn!("{place}{} {}", check.detail, check.fix.unwrap_or_default()),
        Ok(None) => {}
        // The first card's fetch says what is wrong with a remote, and `relay doctor` does too.
        Err(error) => log::debug!("Could not try a push with no credential: {error:#}"),
    }
}

/// The warning for a remote that takes a push with no credential, since agents have the network.
pub fn open_remote(publisher: &Publisher) -> Result<Option<HealthCheck>> {
    let Publisher { repo, base, .. } = publisher;
    let Some(remote) = publisher.remote() else { return Ok(None) };
    if !remote.takes_a_push_from_anyone(&base.commit(repo)?)? {
        return Ok(None);
    }
    let name = remote.name();
    Ok(Some(HealthCheck::warn(
        "push",
        format!(
            "{name} takes a push with no credential, so an agent could push to {}.",
            base.branch
        ),
        format!("Have its server ask for a credential, or protect {} there.", base.branch),
    )))
}
