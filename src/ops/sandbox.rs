//! `relay sandbox`: runs a command as a gate would, in a tree that is thrown away afterwards.

use std::ffi::OsString;
use std::fs::File;
use std::os::fd::AsFd;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::on_interrupt;
use super::up_flags::UpFlags;
use crate::client::Client;
use crate::model::api::endpoints;
use crate::model::ids::{BranchName, CommitId, random_hex};
use crate::model::protocol::SandboxStatus;
use crate::repo::Repo;
use crate::runner::link::{JobLog, obtain_commit};
use crate::runner::publisher::Publisher;
use crate::runner::sandbox::Home;
use crate::runner::supervisor::{Control, Ending, Stop};
use crate::runner::trees::{self, Tools, Trees};
use crate::runner::{CONFIG_PATH, Masker, Setup};

/// The exit code of a command that Ctrl-C has stopped.
const INTERRUPTED: u8 = 130;

/// What the command runs on.
struct Subject {
    /// Empty for the base.
    card_ref: String,
    branch: Option<BranchName>,
    commit: CommitId,
    setup_command: Option<String>,
}

/// Runs a command on a card's commit, or else on the base. Returns its exit code.
pub fn run(client: Result<Client>, card: Option<&str>, argv: Vec<OsString>) -> Result<u8> {
    let mut setup = Setup::read(Repo::discover(".".as_ref())?)?;
    let flags = UpFlags::read(&setup.folder)?;
    flags.apply_to(&mut setup.config);
    if let Some(data) = flags.data {
        setup.hide(data);
    }
    let publisher = Publisher::new(setup.repo.clone(), setup.base.clone());
    let subject = Subject::find(client, card, &publisher)?;

    // It has state of its own, so that no runner waits for this command or takes it for a leftover.
    let name = random_hex(4);
    let state = tempfile::Builder::new().prefix(&name).rand_bytes(0).tempdir_in(&setup.folder)?;
    let executor = setup.executor(state.path())?;
    executor.supervisor.adopt_orphans()?;
    if executor.sandbox.state().status == SandboxStatus::Off {
        log::warn!("{}", executor.sandbox.state().describe());
    }
    let control = Arc::new(Control::lasting(Duration::MAX));
    let interrupted = Arc::clone(&control);
    on_interrupt(move || interrupted.stop(Stop::Shutdown))?;

    let commands = executor.commands(control)?;
    let tools = Tools { commands: &commands, publisher: &publisher.through(commands.outside()) };
    let trees =
        Trees::open(&setup.repo, &setup.config, &setup.trees_parent(), &name, state.path())?;
    let ended = subject.run(argv, &trees, tools, state.path());
    std::fs::remove_dir_all(&trees.folder)?;
    match ended {
        Ok(Ending::Exited(code)) => {
            if code != 0 && executor.sandbox.is_on() {
                log::info!(
                    "It failed. If the sandbox refused it a path or a socket, add that with `relay \
                     up --allow PATH` or `--allow-read PATH`, or to \"allow\" in {CONFIG_PATH}."
                );
            }
            Ok(u8::try_from(code).unwrap_or(u8::MAX))
        }
        Ok(Ending::TimedOut | Ending::FellSilent) => bail!("The command ran out of time."),
        Err(error) if error.downcast_ref() == Some(&Stop::Shutdown) => Ok(INTERRUPTED),
        Err(error) => Err(error),
    }
}

impl Subject {
    fn find(client: Result<Client>, card: Option<&str>, publisher: &Publisher) -> Result<Subject> {
        let mut subject = Subject {
            card_ref: String::new(),
            branch: None,
            commit: publisher.base.commit(&publisher.repo)?,
            setup_command: None,
        };
        let board = client.and_then(|client| Ok((client.call(endpoints::GET_SETTINGS)?, client)));
        let (settings, client) = match (board, card) {
            (Ok(board), _) => board,
            (Err(error), Some(_)) => return Err(error),
            (Err(error), None) => {
                log::debug!("No board gives a set-up command. {error:#}");
                return Ok(subject);
            }
        };
        subject.setup_command = settings.setup_command;
        if let Some(card) = card {
            let view = client.call(endpoints::GET_CHECKPOINT.at(card))?;
            obtain_commit(&client, publisher, card, &view.git_sha)
                .context("Could not get the card's commits")?;
            subject.card_ref = card.to_owned();
            subject.branch = view.branch;
            subject.commit = view.git_sha;
        }
        Ok(subject)
    }

    fn run(
        &self,
        argv: Vec<OsString>,
        trees: &Trees,
        tools: Tools,
        state: &Path,
    ) -> Result<Ending> {
        let commands = tools.commands;
        let executor = commands.executor;
        let log_file = state.join("log");
        let mut log = JobLog::in_file(&log_file, Masker::default())?;
        let branch = self.branch.as_ref();
        let subject = trees::Subject { card_ref: &self.card_ref, branch, commit: &self.commit };
        let tree = trees.make_a_cold_tree(subject, tools, &mut log)?;
        for line in std::fs::read_to_string(log_file)?.lines() {
            log::warn!("{}", line.trim_matches(['[', ']']));
        }
        let layout = &tree.tree.layout;
        let in_the_tree =
            trees.commands_in(layout, &self.card_ref, branch.map_or("", BranchName::as_str), tools);
        let confinement = in_the_tree.with_ci_set().confine(Home::Verdicts)?;

        if let Some(line) = trees.hooks.setup_line(self.setup_command.as_deref())? {
            log::info!("Setting up: {line}");
            let mut confinement = confinement.clone();
            confinement.access.read.extend(trees.hooks.readable());
            // Standard output is left to the command itself.
            let argv = vec!["/bin/sh".into(), "-c".into(), format!("exec >&2\n{line}").into()];
            let launch = executor.wrapped(&confinement, layout, argv, Duration::MAX);
            if executor.supervisor.run_attached(launch, &commands.control)? != Ending::Exited(0) {
                log::warn!(
                    "Set-up failed, which would block a card. The command runs all the same."
                );
            }
        }
        let mut launch = executor.wrapped(&confinement, layout, argv, Duration::MAX);
        launch.input = Some(File::from(std::io::stdin().as_fd().try_clone_to_owned()?));
        executor.supervisor.run_attached(launch, &commands.control)
    }
}
