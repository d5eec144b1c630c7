//! `relay start`: a runner for the current clone, or for several.

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

use anyhow::Result;

use super::process::{forward_interrupts, say, start_again};
use super::{clones, default_branch, repositories, warnings};
use crate::client::Client;
use crate::model::protocol::SandboxStatus;
use crate::runner::{self, ReadyClone, RunnerClones, RunnerExit, RunnerSetup};

/// The flags of `relay start`.
pub struct StartOptions {
    pub name: Option<String>,
    /// A folder in each clone that it serves. The first clone's settings give its name and slots.
    pub folders: Vec<PathBuf>,
    pub once: bool,
    pub dry_run: bool,
    pub interval: Option<NonZeroU32>,
}

/// Runs a runner until it is stopped.
pub fn start(client: Client, options: StartOptions) -> Result<()> {
    let clones = open_the_clones(&options)?;
    let mut asking_the_remotes = Vec::new();
    for clone in &clones {
        asking_the_remotes.push(warnings::warn_of_trouble(clone, clones.len() > 1)?);
    }
    if options.dry_run {
        say_what_it_would_offer(&clones, &client)?;
        for thread in asking_the_remotes {
            thread.join().expect("it does not panic");
        }
        return Ok(());
    }
    let sandboxes = clones.iter().map(|clone| clone.executor.sandbox.state().clone());
    if let Some(sandbox) = sandboxes.reduce(|one, other| one.together_with(other))
        && sandbox.status != SandboxStatus::Broken
    {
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
    let watch = default_branch::DefaultBranchWatch::new(sender.clone())?;
    for clone in &clones {
        watch.add(&clone.setup);
    }
    let clones = RunnerClones { at_the_start: clones, changes: None };
    match runner::run(clones, client, options, events)? {
        RunnerExit::Stopped if is_for_one_job => Ok(()),
        RunnerExit::Stopped => watch.start_again_if_it_changed(),
        RunnerExit::Updated(binary) => Err(start_again(&mut Command::new(binary))),
    }
}

/// Locks each clone once, however many of its folders are named, and tries its sandbox.
fn open_the_clones(options: &StartOptions) -> Result<Vec<ReadyClone>> {
    let mut setups: Vec<Arc<RunnerSetup>> = Vec::new();
    for folder in &options.folders {
        let repo = clones::find(folder)?;
        if setups.iter().any(|setup| setup.repo.common_dir == repo.common_dir) {
            continue;
        }
        let mut setup = clones::open(repo)?;
        default_branch::follow(&mut setup)?;
        setup.config.name = options.name.clone().or(setup.config.name);
        setup.config.poll_timeout = options.interval.unwrap_or(setup.config.poll_timeout);
        setup.serve_beside(&setups)?;
        setups.push(Arc::new(setup));
    }
    setups.into_iter().map(ReadyClone::new).collect()
}

fn say_what_it_would_offer(clones: &[ReadyClone], client: &Client) -> Result<()> {
    let ReadyClone { setup, executor, .. } = &clones[0];
    let capacity = setup.config.capacity();
    say(format!(
        "{} would offer {} exclusive and {} shared slots to {}, from the base {}.",
        setup.runner_name(),
        capacity.exclusive,
        capacity.shared_clean,
        client.address(),
        setup.base
    ));
    if clones.len() > 1 || repositories::all(client)?.len() > 1 {
        for ReadyClone { setup, .. } in clones {
            let root = setup.repo.root.display();
            let own = repositories::of_the_clone(client, &setup.repo)?;
            if own.is_empty() {
                say(format!("The board does not know {root}. Run `relay repo add` there."));
            } else {
                say(format!("In {root}, it would serve {}.", repositories::names(&own)));
            }
        }
    }
    say(executor.sandbox.state().describe());
    let harnesses = client.harnesses()?.harnesses;
    for agent in runner::check_sign_ins(&setup.repo, &setup.config, &harnesses)?.describe() {
        say(format!("Agent CLI: {agent}."));
    }
    Ok(())
}
