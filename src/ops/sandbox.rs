//! `relay sandbox`: runs a command as a gate would, in a tree that is thrown away afterwards.

use std::ffi::OsString;
use std::fs::File;
use std::os::fd::AsFd;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::process::on_interrupt;
use super::up_options::SavedUpOptions;
use crate::client::Client;
use crate::model::api::endpoints;
use crate::model::ids::{BranchName, CommitId, random_hex};
use crate::model::protocol::SandboxStatus;
use crate::repo::Repo;
use crate::runner::link::{JobLog, obtain_commit};
use crate::runner::publisher::Publisher;
use crate::runner::sandbox::HomeKind;
use crate::runner::supervisor::{CommandEnding, LeaseControl, StopReason};
use crate::runner::trees::{CommitToJudge, SetUpRequest, TreeTools, Trees};
use crate::runner::{CONFIG_PATH, RunnerSetup};

/// The exit code of a command that Ctrl-C has stopped.
const INTERRUPTED: u8 = 130;

/// The commit that the command runs on, with what makes a tree ready for it.
struct SandboxTarget {
    /// Empty for the base.
    card_ref: String,
    branch: Option<BranchName>,
    commit: CommitId,
    setup_command: Option<String>,
}

/// Runs a command on a card's commit, or else on the base. Returns its exit code.
pub fn run(client: Result<Client>, card: Option<&str>, argv: Vec<OsString>) -> Result<u8> {
    let setup = runner_setup()?;
    let publisher = Publisher::new(setup.repo.clone(), setup.base.clone());
    let target = match card {
        Some(card) => SandboxTarget::card(&client?, card, &publisher)?,
        None => SandboxTarget::base(client, &publisher)?,
    };

    // It has state of its own, so that no runner waits for this command or takes it for a leftover.
    let name = random_hex(4);
    let state = tempfile::Builder::new().prefix(&name).rand_bytes(0).tempdir_in(&setup.folder)?;
    let executor = setup.executor(state.path())?;
    executor.supervisor.adopt_orphans()?;
    if executor.sandbox.state().status == SandboxStatus::Off {
        log::warn!("{}", executor.sandbox.state().describe());
    }

    let commands = executor.commands(stop_on_interrupt()?)?;
    let tools =
        TreeTools { commands: &commands, publisher: &publisher.through(commands.outside()) };
    let trees =
        Trees::open(&setup.repo, &setup.config, &setup.trees_parent(), &name, state.path())?;
    let ending = target.run_in_new_tree(argv, &trees, tools);
    std::fs::remove_dir_all(&trees.folder)?;

    if executor.sandbox.is_on() && matches!(ending, Ok(CommandEnding::Exited(code)) if code != 0) {
        log::info!(
            "It failed. If the sandbox refused it a path or a socket, add that with `relay up \
             --allow PATH` or `--allow-read PATH`, or to \"allow\" in {CONFIG_PATH}."
        );
    }
    exit_code(ending)
}

/// What this checkout's runner would start with, given the options that `relay up` has saved.
pub(super) fn runner_setup() -> Result<RunnerSetup> {
    let mut setup = RunnerSetup::read(Repo::discover(".".as_ref())?)?;
    let options = SavedUpOptions::read(&setup.folder)?;
    options.apply_to(&mut setup.config);
    if let Some(data) = options.data {
        setup.hide(data);
    }
    Ok(setup)
}

/// A control that has no deadline, and that Ctrl-C stops.
pub(super) fn stop_on_interrupt() -> Result<Arc<LeaseControl>> {
    let control = Arc::new(LeaseControl::lasting(Duration::MAX));
    let interrupted = Arc::clone(&control);
    on_interrupt(move || interrupted.stop(StopReason::Shutdown))?;
    Ok(control)
}

fn exit_code(ending: Result<CommandEnding>) -> Result<u8> {
    match ending {
        Ok(CommandEnding::Exited(code)) => Ok(u8::try_from(code).unwrap_or(u8::MAX)),
        Ok(CommandEnding::TimedOut | CommandEnding::FellSilent) => {
            bail!("The command ran out of time.")
        }
        Err(error) if error.downcast_ref() == Some(&StopReason::Shutdown) => Ok(INTERRUPTED),
        Err(error) => Err(error),
    }
}

impl SandboxTarget {
    /// The card's last checkpoint, whose commits are fetched if this clone lacks them.
    fn card(client: &Client, card: &str, publisher: &Publisher) -> Result<SandboxTarget> {
        let settings = client.call(endpoints::GET_SETTINGS)?;
        let checkpoint = client.call(endpoints::GET_CHECKPOINT.at(card))?;
        obtain_commit(client, publisher, card, &checkpoint.git_sha)
            .context("Could not get the card's commits")?;
        Ok(SandboxTarget {
            card_ref: card.to_owned(),
            branch: checkpoint.branch,
            commit: checkpoint.git_sha,
            setup_command: settings.setup_command,
        })
    }

    /// The tip of the base, which needs no board.
    fn base(client: Result<Client>, publisher: &Publisher) -> Result<SandboxTarget> {
        let settings = client.and_then(|client| Ok(client.call(endpoints::GET_SETTINGS)?));
        let setup_command = match settings {
            Ok(settings) => settings.setup_command,
            Err(error) => {
                log::debug!("No board gives a set-up command. {error:#}");
                None
            }
        };
        let commit = publisher.base.commit(&publisher.repo)?;
        Ok(SandboxTarget { card_ref: String::new(), branch: None, commit, setup_command })
    }

    /// Makes and sets up a tree as for a gate, and runs the command there on this terminal.
    fn run_in_new_tree(
        &self,
        argv: Vec<OsString>,
        trees: &Trees,
        tools: TreeTools,
    ) -> Result<CommandEnding> {
        // Standard output is left to the command itself.
        let mut job_log = JobLog::on_standard_error()?;
        let branch = self.branch.as_ref();
        let subject = CommitToJudge { card_ref: &self.card_ref, branch, commit: &self.commit };
        let made = trees.make_a_cold_tree(subject, tools, &mut job_log)?;
        let layout = &made.tree.layout;
        let branch = branch.map_or("", BranchName::as_str);
        let commands = trees.commands_in(layout, &self.card_ref, branch, tools).with_ci_set();

        if let Some(line) = trees.hooks.setup_line(self.setup_command.as_deref())? {
            log::info!("Setting up: {line}");
        }
        let request = SetUpRequest {
            tree: &made.tree,
            commands: commands.clone(),
            command: self.setup_command.as_deref(),
            home: HomeKind::Judging,
            is_unused: true,
        };
        let failure = trees.set_up(request, tools, &mut job_log)?;
        if failure.is_some() {
            log::warn!("Set-up failed, which would block a card. The command runs all the same.");
        }

        let executor = tools.commands.executor;
        let confinement = commands.confine(HomeKind::Judging)?;
        let mut launch = executor.wrapped(&confinement, layout, argv, Duration::MAX);
        launch.input = Some(File::from(std::io::stdin().as_fd().try_clone_to_owned()?));
        executor.supervisor.run_attached(launch, &tools.commands.control)
    }
}
