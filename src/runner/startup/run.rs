//! Reaches the board, makes the runner's parts for it, and runs until the runner ends.

use std::sync::Arc;

use anyhow::Result;
use backon::BackoffBuilder;
use crossbeam_channel::{Receiver, Sender};
use parking_lot::Mutex;

use super::clone::{RunnerSetup, host};
use crate::client::{Client, home};
use crate::model::api::endpoints;
use crate::model::api::views::Identity;
use crate::model::protocol::{
    BaseTrial, CheckIn, JobKind, RUNNER_VERSION, Resources, RunnerInfo, SandboxState,
};
use crate::model::repository::Repository;
use crate::model::text;
use crate::runner::commands::CommandExecutor;
use crate::runner::harnesses::Harnesses;
use crate::runner::job::RunnerParts;
use crate::runner::link::update::Updater;
use crate::runner::link::{BoardLink, DescribeMachine, Outbox, backoff};
use crate::runner::loops::{self, ActiveRunner, RunnerEvent, RunnerExit, RunnerOptions};
use crate::runner::publisher::Publisher;
use crate::runner::supervisor::system;
use crate::runner::trees::Trees;

/// Runs a runner until it has been drained or stopped.
pub fn run(
    setup: &RunnerSetup,
    executor: CommandExecutor,
    client: Client,
    options: RunnerOptions,
    (events, inbox): (Sender<RunnerEvent>, Receiver<RunnerEvent>),
) -> Result<RunnerExit> {
    let Some(identity) = reach_the_board(&client, &inbox)? else { return Ok(RunnerExit::Stopped) };
    let parts = wire(setup, executor, client, &identity)?;
    let mut updater = None;
    if options.may_update && setup.config.auto_update {
        updater = Some(Mutex::new(Updater::new(&parts.executor.executable)?));
    }
    let capacity = setup.config.capacity();
    log::info!(
        "Runner {} is working for {} ({}) at {}, with {} exclusive and {} shared slots. It is \
         version {}.",
        parts.link.info.name,
        identity.board.name,
        identity.board.key,
        parts.link.client.address(),
        capacity.exclusive,
        capacity.shared_clean,
        env!("CARGO_PKG_VERSION")
    );
    parts.executor.supervisor.adopt_orphans()?;
    let runner = Arc::new(ActiveRunner { parts, options, events, updater });
    loops::start(&runner);
    loops::handle_events(&runner, &inbox)
}

/// Makes the parts, for one clone and one board.
fn wire(
    setup: &RunnerSetup,
    executor: CommandExecutor,
    client: Client,
    identity: &Identity,
) -> Result<RunnerParts> {
    let RunnerSetup { repo, base, config, .. } = setup;
    let clone_id = repo.id()?;
    let clone_and_board = text::digest(format!("{clone_id} {}", text::digest(&identity.board.id)));
    let clone_and_board = text::short_sha(&clone_and_board);
    let state = setup.folder.join(clone_and_board);
    home::create_private_folder(&state)?;

    let trees =
        Arc::new(Trees::open(repo, config, &setup.trees_parent(), clone_and_board, &state)?);
    let harnesses = Arc::new(Harnesses::new(repo.root.clone(), setup.folder.join("clis")));
    let info = RunnerInfo {
        name: setup.runner_name(),
        version: Some(RUNNER_VERSION),
        id: Some(clone_id),
        host: Some(host()),
        interval: Some(config.heartbeat_interval.get()),
        clones: None,
        base: Some(base.branch.to_string()),
        follows_the_default_branch: base.followed_remote(repo)?.is_some(),
        has_no_remote: base.remote.is_none(),
        job_kinds: JobKind::ALL.to_vec(),
    };
    let base_trial = Arc::default();
    let sandbox = executor.sandbox.state().clone();
    let describe =
        describe(Arc::clone(&trees), Arc::clone(&harnesses), sandbox, Arc::clone(&base_trial));
    Ok(RunnerParts {
        config: config.clone(),
        link: BoardLink::new(client, info, config.capacity(), describe),
        outbox: Outbox::in_folder(&state),
        executor,
        trees,
        harnesses,
        publisher: Publisher::new(repo.clone(), base.clone()),
        listings: Mutex::default(),
        shells: state.join("shells"),
        state,
        base_trial,
        test_runs: Default::default(),
        base_results: Default::default(),
        suite_runs: Default::default(),
        refusals: Mutex::default(),
    })
}

/// Makes the function that describes this machine for each heartbeat.
fn describe(
    trees: Arc<Trees>,
    harnesses: Arc<Harnesses>,
    sandbox: SandboxState,
    base_trial: Arc<Mutex<Option<BaseTrial>>>,
) -> DescribeMachine {
    Box::new(move || CheckIn {
        harnesses: Some(harnesses.states()),
        harnesses_digest: Some(harnesses.digest()),
        capabilities: Some(harnesses.capabilities()),
        held: trees.held(),
        idle_trees: trees.idle(),
        free: Some(Resources {
            disk_mb: system::free_disk_mb(&trees.folder),
            memory_mb: system::free_memory_mb(),
        }),
        sandbox: Some(sandbox.clone()),
        base_trials: base_trial
            .lock()
            .iter()
            .map(|trial| (Repository::ORIGINAL, trial.clone()))
            .collect(),
        ..CheckIn::default()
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
