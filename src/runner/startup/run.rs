//! Reaches the board, makes the runner's parts for it, and runs until the runner ends.

use std::sync::Arc;

use anyhow::{Context, Result};
use backon::BackoffBuilder;
use crossbeam_channel::{Receiver, Sender};
use parking_lot::Mutex;

use crate::client::Client;
use crate::model::api::endpoints;
use crate::model::api::views::Identity;
use crate::model::protocol::{JobKind, RUNNER_VERSION, RunnerInfo};
use crate::runner::clones::{CloneChange, CloneList, ReadyClone, host};
use crate::runner::link::backoff;
use crate::runner::link::update::Updater;
use crate::runner::loops::{self, ActiveRunner, RunnerEvent, RunnerExit, RunnerOptions};

/// The clones that a runner is to serve.
pub struct RunnerClones {
    /// The first is its own, whose settings give its name, its slots and its id.
    pub at_the_start: Vec<ReadyClone>,
    /// The clones that come and go while it works, if any can.
    pub changes: Option<Receiver<CloneChange>>,
}

/// Runs a runner until it has been drained or stopped.
pub fn run(
    clones: RunnerClones,
    client: Client,
    options: RunnerOptions,
    (events, inbox): (Sender<RunnerEvent>, Receiver<RunnerEvent>),
) -> Result<RunnerExit> {
    let Some(identity) = reach_the_board(&client, &inbox)? else { return Ok(RunnerExit::Stopped) };
    let RunnerClones { at_the_start, changes } = clones;
    let info = describe_the_runner(at_the_start.first().context("a runner has a clone")?)?;
    let clones = CloneList::open(at_the_start, client, info, &identity.board.id)?;
    let first = clones.first();
    let config = first.setup.config.clone();
    let mut updater = None;
    if options.may_update && config.auto_update {
        updater = Some(Mutex::new(Updater::new(&first.executor.executable)?));
    }
    let capacity = config.capacity();
    log::info!(
        "Runner {} is working for {} ({}) at {}, with {} exclusive and {} shared slots. It is \
         version {}.",
        clones.link().info().name,
        identity.board.name,
        identity.board.key,
        clones.link().client.address(),
        capacity.exclusive,
        capacity.shared_clean,
        env!("CARGO_PKG_VERSION")
    );
    first.executor.supervisor.adopt_orphans()?;
    let runner = Arc::new(ActiveRunner { clones, config, options, events, updater });
    loops::start(&runner, changes);
    loops::handle_events(&runner, &inbox)
}

/// Says who the runner is, from its own clone. A board of an earlier version reads only that base.
fn describe_the_runner(own: &ReadyClone) -> Result<RunnerInfo> {
    let ReadyClone { setup, description, .. } = own;
    Ok(RunnerInfo {
        name: setup.runner_name(),
        version: Some(RUNNER_VERSION),
        id: Some(setup.repo.id()?),
        host: Some(host()),
        interval: Some(setup.config.heartbeat_interval.get()),
        clones: None,
        base: description.base.clone(),
        follows_the_default_branch: description.follows_the_default_branch,
        has_no_remote: description.has_no_remote,
        job_kinds: JobKind::ALL.to_vec(),
    })
}

/// Asks the board who it is until it answers. There is no answer if the runner is interrupted first.
fn reach_the_board(client: &Client, inbox: &Receiver<RunnerEvent>) -> Result<Option<Identity>> {
    let mut has_warned = false;
    for pause in backoff::WHILE_THE_BOARD_IS_DOWN.build() {
        match client.call(endpoints::GET_IDENTITY) {
            Ok(identity) => return Ok(Some(identity)),
            Err(error) if !error.is_transient() => return Err(error.into()),
            Err(error) if !has_warned => log::warn!("{error} Waiting for it."),
            Err(_) => {}
        }
        has_warned = true;
        if inbox.recv_timeout(pause).is_ok() {
            break;
        }
    }
    Ok(None)
}
