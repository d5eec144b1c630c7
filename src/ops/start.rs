//! `relay start`: a runner for the current repository.

use std::num::NonZeroU32;
use std::process::Command;

use anyhow::Result;

use super::process::{forward_interrupts, say, start_again};
use super::{clones, default_branch, warnings};
use crate::client::Client;
use crate::model::protocol::{SandboxState, SandboxStatus};
use crate::runner::{self, RunnerExit, RunnerSetup};

/// The flags of `relay start`.
pub struct StartOptions {
    pub name: Option<String>,
    pub once: bool,
    pub dry_run: bool,
    pub interval: Option<NonZeroU32>,
}

/// Runs a runner until it is stopped.
pub fn start(client: Client, options: StartOptions) -> Result<()> {
    let mut setup = clones::open(&std::env::current_dir()?)?;
    default_branch::follow(&mut setup)?;
    setup.config.name = options.name.or(setup.config.name);
    setup.config.poll_timeout = options.interval.unwrap_or(setup.config.poll_timeout);
    let executor = setup.executor(&setup.folder)?;
    let sandbox = executor.sandbox.state();
    let asking_the_remote = warnings::warn_of_trouble(&setup, sandbox)?;
    if options.dry_run {
        say_what_it_would_offer(&setup, sandbox, &client)?;
        asking_the_remote.join().expect("it does not panic");
        return Ok(());
    }
    if sandbox.status != SandboxStatus::Broken {
        log::info!("{}", sandbox.describe());
    }
    let events = runner::events();
    let (sender, _) = &events;
    forward_interrupts(sender)?;
    let is_for_one_job = options.once;
    let options = runner::RunnerOptions {
        once: options.once,
        may_update: !options.once,
        has_named_its_agents: false,
        tries_the_base: false,
    };
    let watch = default_branch::DefaultBranchWatch::start(&setup, sender.clone())?;
    match runner::run(&setup, executor, client, options, events)? {
        RunnerExit::Stopped if is_for_one_job => Ok(()),
        RunnerExit::Stopped => watch.start_again_if_it_changed(),
        RunnerExit::Updated(binary) => Err(start_again(&mut Command::new(binary))),
    }
}

fn say_what_it_would_offer(
    setup: &RunnerSetup,
    sandbox: &SandboxState,
    client: &Client,
) -> Result<()> {
    let capacity = setup.config.capacity();
    say(format!(
        "{} would offer {} exclusive and {} shared slots to {}, from the base {}.",
        setup.runner_name(),
        capacity.exclusive,
        capacity.shared_clean,
        client.address(),
        setup.base
    ));
    say(sandbox.describe());
    let harnesses = client.harnesses()?.harnesses;
    for agent in runner::check_sign_ins(&setup.repo, &setup.config, &harnesses)?.describe() {
        say(format!("Agent CLI: {agent}."));
    }
    Ok(())
}
