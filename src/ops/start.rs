//! `relay start`: a runner for the current repository.

use std::num::NonZeroU32;

use anyhow::Result;

use super::{on_interrupt, say};
use crate::client::{Client, home};
use crate::model::harness::Harness;
use crate::repo::Repo;
use crate::runner::{self, Event, Site, inventory};

pub struct Options {
    pub name: Option<String>,
    pub once: bool,
    pub dry_run: bool,
    pub interval: Option<NonZeroU32>,
}

pub fn start(client: Client, options: Options) -> Result<()> {
    let mut site = Site::take(Repo::discover(&std::env::current_dir()?)?, home::data()?)?;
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
        describe_agents(&client.harnesses()?.harnesses).iter().for_each(say);
        return Ok(());
    }
    let events = runner::events();
    let sender = events.0.clone();
    on_interrupt(move || drop(sender.send(Event::Interrupt)))?;
    runner::run(&site, client, options.once, events)
}

/// What will trip a card up later, though the runner can start.
pub(super) fn warnings(Site { repo, base, .. }: &Site) -> Vec<String> {
    let mut warnings = Vec::new();
    if !repo.has_an_identity() {
        warnings.push(
            "git has no name or email here, so commits will fail. Set them with `git config --global \
             user.name NAME` and `git config --global user.email EMAIL`."
                .to_owned(),
        );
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

/// One line for each harness that is installed.
pub(super) fn describe_agents(harnesses: &[Harness]) -> Vec<String> {
    let installed: Vec<_> =
        harnesses.iter().filter(|harness| inventory::is_installed(harness)).cloned().collect();
    let describe = |(harness, signed_in): (&Harness, Option<bool>)| {
        let key = &harness.key;
        match (inventory::credential(harness), signed_in, &harness.sign_in) {
            (Some(variable), ..) => format!("{key}, with {variable} from the environment"),
            (None, Some(true), _) => format!("{key}, with its own sign-in"),
            (None, Some(false), Some(command)) => {
                format!("{key}, which is not signed in: run `{command}`")
            }
            (None, Some(false), None) => format!("{key}, which is not signed in"),
            (None, None, _) => key.clone(),
        }
    };
    installed.iter().zip(inventory::sign_ins(&installed)).map(describe).collect()
}
