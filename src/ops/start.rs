//! `relay start`: a runner for the current repository.

use std::num::NonZeroU32;
use std::process::Command;

use anyhow::Result;

use super::{on_interrupt, say, start_again};
use crate::client::Client;
use crate::repo::Repo;
use crate::runner::inventory::Inventory;
use crate::runner::{self, Ended, Event, Site};

pub struct Options {
    pub name: Option<String>,
    pub once: bool,
    pub dry_run: bool,
    pub interval: Option<NonZeroU32>,
}

pub fn start(client: Client, options: Options) -> Result<()> {
    let mut site = Site::take(Repo::discover(&std::env::current_dir()?)?)?;
    site.config.name = options.name.or(site.config.name);
    site.config.poll_timeout = options.interval.unwrap_or(site.config.poll_timeout);
    warnings(&site).iter().for_each(|warning| log::warn!("{warning}"));
    if options.dry_run {
        let (capacity, address) = (site.config.capacity(), client.address());
        say(format!(
            "{} would offer {address} {} exclusive and {} shared slots, from the base {}.",
            site.runner_name(),
            capacity.exclusive,
            capacity.shared_clean,
            site.base
        ));
        Inventory::take(&client.harnesses()?.harnesses).describe().iter().for_each(say);
        return Ok(());
    }
    let events = runner::events();
    let sender = events.0.clone();
    on_interrupt(move || drop(sender.send(Event::Interrupt)))?;
    site.may_update = !options.once;
    match runner::run(&site, client, options.once, events)? {
        Ended::Stopped => Ok(()),
        Ended::Updated(binary) => Err(start_again(&mut Command::new(binary))),
    }
}

/// What will trip a card up later, though the runner can start.
pub(super) fn warnings(Site { repo, base, config, cannot_confine, .. }: &Site) -> Vec<String> {
    let mut warnings = Vec::new();
    if let Some(reason) = cannot_confine
        && config.wrap().is_ok_and(|wrap| wrap.is_empty())
    {
        warnings.push(format!("Agents cannot be confined here ({reason}), so one could read your stored keys. Allow user namespaces, or set \"wrap\" or \"confine\": false in .relay/runner.json."));
    }
    if !repo.has_an_identity() {
        warnings.push(
            "git has no name or email here, so commits will fail. Set them with `git config --global \
             user.name NAME` and `git config --global user.email EMAIL`."
                .to_owned(),
        );
    }
    if repo.commit_of(&base.full_ref()).is_ok_and(|commit| commit.is_none()) {
        warnings.push(format!("This clone has never seen {base}, the base. Fetch it, or mend \"base\" in .relay/runner.json."));
    }
    if let count @ 1.. = base.unpushed(repo) {
        let commits = crate::model::text::count(count, "commit");
        warnings.push(format!(
            "{} is {commits} ahead of {base}, and cards start from {base}. Push it.",
            base.branch
        ));
    }
    warnings
}
