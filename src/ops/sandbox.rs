//! `relay sandbox`: runs a command as a gate would, in a tree that is thrown away afterwards.

use std::ffi::OsString;
use std::fs::File;
use std::os::fd::AsFd;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::added_clones::{AddedClone, board_clone_of};
use super::process::on_interrupt;
use super::up_options::{SavedUpOptions, apply_saved_options};
use super::{clones, repositories};
use crate::client::Client;
use crate::model::api::endpoints;
use crate::model::api::views::RepoView;
use crate::model::ids::{BranchName, CommitId, random_hex};
use crate::model::protocol::SandboxStatus;
use crate::repo::{BaseBranch, Repo};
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
    base: BaseBranch,
    /// The repository's path from the top of the clone.
    folder: String,
    setup_command: Option<String>,
}

/// Runs a command on a card's commit, or else on the base. Returns its exit code.
pub fn run(client: Result<Client>, card: Option<&str>, argv: Vec<OsString>) -> Result<u8> {
    let setup = runner_setup()?;
    let target = match card {
        Some(card) => SandboxTarget::card(&client?, card, &setup)?,
        None => SandboxTarget::base(client, &setup)?,
    };
    let publisher = Publisher::new(setup.repo.clone(), target.base.clone());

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
    let parent = setup.trees_parent();
    let trees =
        Trees::open(&setup.repo, &target.folder, &setup.config, &parent, &name, state.path())?;
    let ending = target.run_in_new_tree(argv, &trees, tools);
    std::fs::remove_dir_all(&trees.folder)?;

    if executor.sandbox.is_on() && matches!(ending, Ok(CommandEnding::Exited(code)) if code != 0) {
        log::info!(
            "It failed. If that was for want of a path or a socket, add it with `relay up \
             --allow PATH` or `--allow-read PATH`, or to \"allow\" in {CONFIG_PATH}."
        );
    }
    exit_code(ending)
}

/// What this checkout's runner would start with, given the options that `relay up` has saved.
pub(super) fn runner_setup() -> Result<RunnerSetup> {
    let mut setup = RunnerSetup::read(Repo::discover(".".as_ref())?)?;
    apply_saved_options(&setup.repo, &mut setup.config)?;
    let Some(board_clone) = board_clone_of(&setup.repo)? else { return Ok(setup) };
    if let Some(data) = SavedUpOptions::of_clone(&board_clone)?.data {
        setup.hide(data);
    }
    let added = AddedClone::on_the_board_of(&board_clone)?.into_iter().map(|added| added.repo);
    for other in added.chain(clones::last_seen(&board_clone)?) {
        if other.common_dir != setup.repo.common_dir {
            setup.hide_clone(&other);
        }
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

/// The board's repository that the command is typed in. On a board of one, that is the one.
fn repository_here(client: &Client, repo: &Repo) -> Result<Option<RepoView>> {
    let mut all = repositories::all(client)?;
    if all.len() <= 1 {
        return Ok(all.pop());
    }
    let own = repositories::of_the_clone(client, repo)?;
    let meant = repositories::meant_by(&own, &repo.path_to(".".as_ref())?);
    if meant.is_none() {
        log::warn!("This folder is in none of the board's repositories, so no set-up runs.");
    }
    Ok(meant.cloned())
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
    fn card(client: &Client, card: &str, setup: &RunnerSetup) -> Result<SandboxTarget> {
        let summary = client.call(endpoints::GET_CARD.at(card))?.summary;
        let repo = repositories::of_a_card_in(client, &summary, &setup.repo)?;
        let checkpoint = client.call(endpoints::GET_CHECKPOINT.at(card))?;
        let base = repositories::base_named(summary.base.as_deref(), &setup.base)?;
        let publisher = Publisher::new(setup.repo.clone(), base.clone());
        obtain_commit(client, &publisher, card, &checkpoint.git_sha)
            .context("Could not get the card's commits")?;
        Ok(SandboxTarget {
            card_ref: card.to_owned(),
            branch: checkpoint.branch,
            commit: checkpoint.git_sha,
            base,
            folder: repo.folder.unwrap_or_default(),
            setup_command: repo.commands.setup_command,
        })
    }

    /// The tip of the base, which needs no board.
    fn base(client: Result<Client>, setup: &RunnerSetup) -> Result<SandboxTarget> {
        let repo = client.and_then(|client| repository_here(&client, &setup.repo));
        let repo = repo.unwrap_or_else(|error| {
            log::debug!("No board gives a set-up command. {error:#}");
            None
        });
        let mut base = setup.base.clone();
        let mut folder = String::new();
        let mut setup_command = None;
        if let Some(repo) = repo {
            base = repositories::usual_base(&repo, &setup.base)?;
            folder = repo.folder.unwrap_or_default();
            setup_command = repo.commands.setup_command;
        }
        let commit = base.commit(&setup.repo)?;
        Ok(SandboxTarget {
            card_ref: String::new(),
            branch: None,
            commit,
            base,
            folder,
            setup_command,
        })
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

        if let Some(line) = trees.setup_line(self.setup_command.as_deref())? {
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
        let mut launch = commands.launch(&confinement, argv, Duration::MAX)?;
        launch.input = Some(File::from(std::io::stdin().as_fd().try_clone_to_owned()?));
        executor.supervisor.run_attached(launch, &tools.commands.control)
    }
}
