//! `relay shell`: has the runner on this machine open a card's tree, and connects the person to it.
//!
//! The runner does all the work on the tree, so that nothing else of its own touches it meanwhile.

mod pty;

use std::collections::BTreeMap;
use std::io::{self, IsTerminal};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use self::pty::Pty;
use crate::client::Client;
use crate::model::api::endpoints;
use crate::model::api::requests::TerminalRequest;
use crate::model::api::views::TerminalView;
use crate::model::card::OwnerKind;
use crate::model::refusal::RefusalCode;
use crate::model::terminal::{TerminalEnding, TerminalMode};
use crate::runner::RunnerSetup;
use crate::runner::job::terminal::{self, socket};

const LOOK_AGAIN_AFTER: Duration = Duration::from_millis(100);
/// A wait that is shorter than this needs no explanation.
const PATIENCE: Duration = Duration::from_secs(2);
const WORK_IS_KEPT: &str =
    "Commits and edits stay in the card's tree, and the card is still yours.";

/// A terminal that the board has queued.
struct QueuedTerminal<'a> {
    client: &'a Client,
    view: TerminalView,
    /// Set by Ctrl-C, and by the signals that ask a process to end.
    is_interrupted: Arc<AtomicBool>,
}

/// Takes a card over, and lets the person work in its tree. Returns once the runner has taken their
/// work out of it, or for an editor, once the tree is ready.
pub fn run(client: &Client, card: &str, mode: TerminalMode) -> Result<TerminalView> {
    let mut pty = None;
    if mode != TerminalMode::Folder {
        ensure!(
            io::stdin().is_terminal() && io::stdout().is_terminal(),
            "`relay shell` needs a terminal. Without one, `relay shell {card} --path` prints the \
             tree's folder, and `relay sandbox {card} -- COMMAND` runs a command on its commit."
        );
        pty = Some(Pty::open()?);
    }
    if let Some(view) = open_in_an_editor(client, card)? {
        if mode == TerminalMode::Folder {
            return Ok(view);
        }
        log::info!(
            "The files that your editor has go back into the tree. `relay shell {card} --path` \
             brings them out again."
        );
    }
    let request = TerminalRequest { mode, clones: RunnerSetup::clones_of_this_user()? };
    let view = client.call(endpoints::OPEN_TERMINAL.at(card).body(&request))?;
    let mut queued = QueuedTerminal { client, view, is_interrupted: Arc::default() };
    for signal in [SIGHUP, SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, Arc::clone(&queued.is_interrupted))?;
    }

    let is_in_the_tree = match pty {
        Some((pty, device)) => queued.connect(pty, &device)?,
        None => false,
    };
    if is_in_the_tree {
        queued.wait_for_the_report()?;
    } else {
        queued.wait_for(|_| Ok(None::<()>))?;
    }
    // From here on, Ctrl-C ends the process again.
    for signal in [SIGHUP, SIGINT, SIGTERM] {
        signal_hook::flag::register_conditional_default(signal, Arc::new(AtomicBool::new(true)))?;
    }
    let view = queued.view;
    if view.ending != Some(TerminalEnding::Left) {
        let detail = view.detail.unwrap_or_default();
        bail!("The terminal of {} has ended. {detail}\n{WORK_IS_KEPT}", view.card_ref);
    }
    Ok(view)
}

/// The terminal that gave the card's files to an editor on this machine, if they are still there.
fn open_in_an_editor(client: &Client, card: &str) -> Result<Option<TerminalView>> {
    let owner = client.call(endpoints::GET_CARD.at(card))?.summary.active_owner;
    if owner != Some(OwnerKind::Human) {
        return Ok(None);
    }
    let view = match client.call(endpoints::GET_TERMINAL.at(card)) {
        Err(error) if error.is(RefusalCode::NotFound) => return Ok(None),
        view => view?,
    };
    let is_open = view.mode == TerminalMode::Folder
        && view.ending == Some(TerminalEnding::Left)
        && view.folder.as_ref().is_some_and(|folder| Path::new(folder).exists());
    Ok(is_open.then_some(view))
}

impl QueuedTerminal<'_> {
    /// Connects the person to the runner's command until that ends. Says whether it began.
    fn connect(&mut self, pty: Pty, device: &std::fs::File) -> Result<bool> {
        let clone = self.view.clone.as_deref().context("The board named no clone.")?;
        let folder = RunnerSetup::folder_of_clone(clone)?.join(socket::FOLDER);
        let mut variables = BTreeMap::new();
        for name in terminal::VARIABLES {
            if let Ok(value) = std::env::var(name) {
                variables.insert(name.to_owned(), value);
            }
        }
        let connect = |view: &TerminalView| socket::connect(&folder, &view.id, device, &variables);
        let Some(runner) = self.wait_for(connect)? else { return Ok(false) };
        log::info!("{} is yours, and you are in its tree. Exit to leave.", self.view.card_ref);
        ensure!(pty.relay(runner)?, "The terminal was closed. {WORK_IS_KEPT}");
        Ok(true)
    }

    /// Waits until `is_ready` gives something, or the terminal has ended. An interruption stops it.
    fn wait_for<T>(
        &mut self,
        is_ready: impl Fn(&TerminalView) -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        let mut since = Instant::now();
        let mut was_claimed = false;
        let mut has_explained = false;
        while self.view.ending.is_none() {
            if self.is_interrupted.load(Ordering::Relaxed) {
                self.view = self.client.call(endpoints::STOP_TERMINAL.at(&self.view.card_ref))?;
                break;
            }
            if let Some(ready) = is_ready(&self.view)? {
                return Ok(Some(ready));
            }
            if self.view.is_claimed != was_claimed {
                since = Instant::now();
                was_claimed = self.view.is_claimed;
                has_explained = false;
            }
            if !has_explained && since.elapsed() >= PATIENCE {
                has_explained = true;
                if was_claimed {
                    log::info!("Setting its tree up.");
                } else {
                    log::info!(
                        "Waiting for {}. It first stops any job of the card's, and does nothing while \
                         the board is paused.",
                        self.view.runner
                    );
                }
            }
            self.look_again()?;
        }
        Ok(None)
    }

    /// Waits until the runner has reported what the person left.
    fn wait_for_the_report(&mut self) -> Result<()> {
        let began = Instant::now();
        let mut has_explained = false;
        while self.view.ending.is_none() {
            ensure!(!self.is_interrupted.load(Ordering::Relaxed), WORK_IS_KEPT);
            if !has_explained && began.elapsed() >= PATIENCE * 3 {
                has_explained = true;
                log::info!(
                    "Waiting for {} to report. If it has stopped, start it again. Ctrl-C loses \
                     nothing.",
                    self.view.runner
                );
            }
            self.look_again().map_err(|error| anyhow!("{error:#}\n{WORK_IS_KEPT}"))?;
        }
        Ok(())
    }

    fn look_again(&mut self) -> Result<()> {
        std::thread::sleep(LOOK_AGAIN_AFTER);
        let latest = self.client.call(endpoints::GET_TERMINAL.at(&self.view.card_ref))?;
        ensure!(latest.id == self.view.id, "{} has opened the card's tree since.", latest.author);
        self.view = latest;
        Ok(())
    }
}
