//! `relay start`: a runner for the current repository.

use std::num::NonZeroU32;
use std::process::Command;

use anyhow::Result;

use super::{on_interrupt, say, start_again};
use crate::client::Client;
use crate::model::protocol::{SandboxState, SandboxStatus};
use crate::model::text;
use crate::repo::Repo;
use crate::runner::harnesses::Inventory;
use crate::runner::{self, Ended, Event, Setup};

pub struct Options {
    pub name: Option<String>,
    pub once: bool,
    pub dry_run: bool,
    pub interval: Option<NonZeroU32>,
}

pub fn start(client: Client, options: Options) -> Result<()> {
    let mut setup = Setup::read(Repo::discover(&std::env::current_dir()?)?)?.lock()?;
    setup.config.name = options.name.or(setup.config.name);
    setup.config.poll_timeout = options.interval.unwrap_or(setup.config.poll_timeout);
    let executor = setup.executor(&setup.folder)?;
    let sandbox = executor.sandbox.state();
    warn_of_trouble(&setup, sandbox)?;
    if options.dry_run {
        let capacity = setup.config.capacity();
        say(format!(
            "{} would offer {} {} exclusive and {} shared slots, from the base {}.",
            setup.runner_name(),
            client.address(),
            capacity.exclusive,
            capacity.shared_clean,
            setup.base
        ));
        say(sandbox.describe());
        Inventory::take(&client.harnesses()?.harnesses).describe().iter().for_each(say);
        return Ok(());
    }
    if sandbox.status != SandboxStatus::Broken {
        log::info!("{}", sandbox.describe());
    }
    let events = runner::events();
    let sender = events.0.clone();
    on_interrupt(move || drop(sender.send(Event::Interrupt)))?;
    let options = runner::Options {
        once: options.once,
        may_update: !options.once,
        has_named_its_agents: false,
    };
    match runner::run(&setup, executor, client, options, events)? {
        Ended::Stopped => Ok(()),
        Ended::Updated(binary) => Err(start_again(&mut Command::new(binary))),
    }
}

/// Warns of what will stop a card later, though the runner can start.
pub(super) fn warn_of_trouble(setup: &Setup, sandbox: &SandboxState) -> Result<()> {
    let Setup { repo, base, .. } = setup;
    if sandbox.status == SandboxStatus::Broken {
        log::warn!("{} {}", sandbox.describe(), SandboxState::REMEDY);
    }
    if !repo.has_an_identity()? {
        log::warn!(
            "git has no name or email here, so commits will fail. Set them with `git config --global \
             user.name NAME` and `git config --global user.email EMAIL`."
        );
    }
    if repo.commit_of(&base.full_ref())?.is_none() {
        log::warn!(
            "This clone has never seen {base}, the base. Fetch it, or mend \"base\" in .relay/runner.json."
        );
    }
    let unpushed = base.unpushed(repo)?;
    if unpushed > 0 {
        let commits = text::count(unpushed, "commit");
        log::warn!(
            "{} is {commits} ahead of {base}, and cards start from {base}. Push it.",
            base.branch
        );
    }
    Ok(())
}
