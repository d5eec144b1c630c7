//! `relay preview`: runs a card's app on a person's own machine, and leaves their checkout alone.

use std::fs::{File, TryLockError};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::login::open_in_a_browser;
use super::process::say;
use super::repositories;
use super::sandbox::{runner_setup, stop_on_interrupt};
use crate::client::{Client, home};
use crate::model::api::endpoints;
use crate::model::repository::CommandsPlace;
use crate::model::{preview, text};
use crate::runner::RunnerSetup;
use crate::runner::commands::CommandExecutor;
use crate::runner::job::preview::{FirstAnswer, PreviewApp};
use crate::runner::link::{JobLog, obtain_commit};
use crate::runner::publisher::Publisher;
use crate::runner::supervisor::StopReason;
use crate::runner::trees::{CommitToJudge, TreeTools, Trees};

/// The state and the tree that one `relay preview` at a time uses.
///
/// They are apart from the runner's, which may be at work in the same clone. A later preview takes
/// them up with what set-up installed.
struct PreviewSlot {
    number: usize,
    /// The repository's path from the top of the clone.
    folder: String,
    name: String,
    state: PathBuf,
    _lock: File,
}

/// Serves a card's app until Ctrl-C. Its command may be silent for `silence_max` as it starts.
pub fn run(client: &Client, card: &str, silence_max: Duration) -> Result<()> {
    let setup = runner_setup()?;
    let summary = client.call(endpoints::GET_CARD.at(card))?.summary;
    let repo = repositories::of_a_card_in(client, &summary, &setup.repo)?;
    let Some(command) = &repo.commands.preview_command else {
        let name = if repo.is_first { None } else { Some(repo.name.as_str()) };
        bail!("{}", preview::no_command(name));
    };
    let folder = repo.folder.as_deref().unwrap_or_default();
    let card_ref = summary.card_ref;
    let checkpoint = client.call(endpoints::GET_CHECKPOINT.at(card))?;
    let commit = &checkpoint.git_sha;
    let base = repositories::base_named(summary.base.as_deref(), &setup.base)?;
    let publisher = Publisher::new(setup.repo.clone(), base);
    obtain_commit(client, &publisher, card, commit).context("Could not get the card's commits")?;

    let app = PreviewApp {
        subject: CommitToJudge {
            card_ref: card_ref.as_str(),
            branch: checkpoint.branch.as_ref(),
            commit,
        },
        setup_command: repo.commands.setup_command.as_deref(),
        command,
        host: None,
        silence_max,
        time_limit: Duration::MAX,
    };
    let announce = |answer: FirstAnswer| {
        let link = preview::link(None, answer.port, &client.address().to_string());
        let link = link.map_err(anyhow::Error::msg)?;
        let commit = text::short_sha(commit.as_str());
        let mut lines = vec![format!("\n{card_ref} at {commit} is running at {link}")];
        lines.extend(preview::first_page_warning(answer.http_status));
        lines.push("Press Ctrl-C to stop it.".to_owned());
        say(lines.join("\n"));
        open_in_a_browser(&link);
        Ok(())
    };

    let slot = PreviewSlot::take_the_first_free(&setup, folder)?;
    let (executor, trees) = slot.open(&setup)?;
    trees.set_commands_place(CommandsPlace::of(repo.id, &repo.name));
    executor.supervisor.adopt_orphans()?;
    let commands = executor.commands(stop_on_interrupt()?)?;
    let tools =
        TreeTools { commands: &commands, publisher: &publisher.through(commands.outside()) };
    let served = app.serve(&trees, tools, &mut JobLog::on_standard_error()?, announce);
    drop(commands);

    slot.give_back(&setup, &executor, &trees)?;
    give_back_abandoned_slots(&setup, folder)?;
    match served {
        Err(error) if error.downcast_ref() == Some(&StopReason::Shutdown) => {
            // The terminal has left "^C" on the current line.
            say(format!("\nThe preview of {card_ref} has stopped."));
            Ok(())
        }
        served => served,
    }
}

/// Tidies up after previews that were killed.
fn give_back_abandoned_slots(setup: &RunnerSetup, folder: &str) -> Result<()> {
    let was_used = |number: &usize| PreviewSlot::lock_file(setup, folder, *number).exists();
    for number in (1..).take_while(was_used) {
        let Some(slot) = PreviewSlot::try_to_take(setup, folder, number)? else { continue };
        if slot.state.exists() && slot.open_trees(setup)?.has_a_judging_tree_out() {
            let (executor, trees) = slot.open(setup)?;
            slot.give_back(setup, &executor, &trees)?;
        }
    }
    Ok(())
}

impl PreviewSlot {
    fn take_the_first_free(setup: &RunnerSetup, folder: &str) -> Result<PreviewSlot> {
        let mut number = 1;
        loop {
            if let Some(slot) = PreviewSlot::try_to_take(setup, folder, number)? {
                return Ok(slot);
            }
            number += 1;
        }
    }

    fn try_to_take(
        setup: &RunnerSetup,
        folder: &str,
        number: usize,
    ) -> Result<Option<PreviewSlot>> {
        let lock = File::create(PreviewSlot::lock_file(setup, folder, number))?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => return Ok(None),
            locked => locked?,
        }
        let clone = text::short_sha(&setup.repo.id()?).to_owned();
        let name = format!("preview-{clone}-{}", PreviewSlot::key(folder, number));
        let state = setup.folder.join(&name);
        Ok(Some(PreviewSlot { number, folder: folder.to_owned(), name, state, _lock: lock }))
    }

    fn lock_file(setup: &RunnerSetup, folder: &str, number: usize) -> PathBuf {
        setup.folder.join(format!("preview-{}.lock", PreviewSlot::key(folder, number)))
    }

    /// Tells it from the clone's other slots. Each folder that is a repository has its own.
    fn key(folder: &str, number: usize) -> String {
        if folder.is_empty() {
            return number.to_string();
        }
        format!("{}-{number}", text::short_sha(&text::digest(folder)))
    }

    /// Makes it ready for use, without whatever a preview that was killed has left in it.
    fn open(&self, setup: &RunnerSetup) -> Result<(CommandExecutor, Trees)> {
        home::create_private_folder(&self.state)?;
        let executor = setup.executor(&self.state)?;
        executor.sandbox.remove_old_temporary_folders();
        let trees = self.open_trees(setup)?;
        take_back_the_tree(setup, &executor, &trees)?;
        Ok((executor, trees))
    }

    fn open_trees(&self, setup: &RunnerSetup) -> Result<Trees> {
        let RunnerSetup { repo, config, .. } = setup;
        Trees::open(repo, &self.folder, config, &setup.trees_parent(), &self.name, &self.state)
    }

    /// Leaves its tree idle, or deletes that if there is no room for more idle ones.
    fn give_back(
        self,
        setup: &RunnerSetup,
        executor: &CommandExecutor,
        trees: &Trees,
    ) -> Result<()> {
        take_back_the_tree(setup, executor, trees)?;
        if self.number > setup.config.max_idle_trees() {
            crate::repo::remove_folder(&trees.folder)?;
            crate::repo::remove_folder(&self.state)?;
        }
        Ok(())
    }
}

/// Runs the cleanup hook in a tree that a card still has, and makes the tree idle.
fn take_back_the_tree(
    setup: &RunnerSetup,
    executor: &CommandExecutor,
    trees: &Trees,
) -> Result<()> {
    let commands = executor.commands_without_a_job()?;
    let publisher = Publisher::new(setup.repo.clone(), setup.base.clone());
    trees.take_back_judging_trees(TreeTools { commands: &commands, publisher: &publisher });
    Ok(())
}
