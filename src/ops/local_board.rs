//! A daemon and a runner in one process, as `relay up` and `relay demo` both have.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use crossbeam_channel::{Receiver, Sender};

use super::process::{forward_interrupts, tell_the_runner};
use super::serve;
use crate::board::{self, Board, WriteTx};
use crate::client::address::Address;
use crate::client::{Client, home};
use crate::model::api::requests::NewKey;
use crate::model::api::views::{RepoView, WaitingCard};
use crate::model::board::access::{Caller, Role};
use crate::model::board::template::Template;
use crate::model::ids::CardId;
use crate::model::repository::CloneIdentity;
use crate::model::time::Time;
use crate::runner::{self, RunnerClones, RunnerEvent, RunnerSetup};
use crate::server::Server;

/// A board that is being served, and the clone whose runner is about to work for it.
pub(super) struct LocalBoard {
    pub setup: Arc<RunnerSetup>,
    pub board: Arc<Board>,
    pub address: Address,
    server: Server,
}

impl LocalBoard {
    /// Opens or makes the board in `data`, and serves it. `then` is as for [`serve::make_or_reopen`].
    pub fn open(
        mut setup: RunnerSetup,
        data: &Path,
        listen: &str,
        template: Option<Template>,
        then: impl FnOnce(&mut WriteTx, bool) -> board::Result<()> + Send + 'static,
    ) -> Result<LocalBoard> {
        let listener = serve::listen(listen)?;
        let board = serve::open(data)?;
        let address = Address::of_listener(listener.local_addr()?);
        setup.hide(data.to_owned());
        serve::make_or_reopen(&board, setup.repo.name(), template, then)?;
        // It may have been killed a moment ago, under another name if the folder has since moved.
        let clone_id = setup.repo.id()?;
        let noted = board.write(&Caller::Relay, move |tx| tx.note_that_it_has_left(&clone_id));
        if let Err(error) = noted {
            // The board must start on a full disk too.
            log::debug!("Could not note that the last runner has gone: {error}");
        }
        let server = Server::start(Arc::clone(&board), listener, address.to_string())?;
        Ok(LocalBoard { setup: Arc::new(setup), board, address, server })
    }

    /// The repositories that a clone is of.
    pub fn repositories_of(&self, clone: &CloneIdentity) -> Result<Vec<RepoView>> {
        Ok(self.board.read(&Caller::Relay, |tx| tx.identify_clone(clone))?)
    }

    /// Returns `stored` if this board still knows that key, and otherwise mints one.
    pub fn key_for(&self, request: &NewKey, stored: Option<String>) -> Result<String> {
        if let Some(key) = stored
            && self.board.authenticate(&key).is_ok()
        {
            return Ok(key);
        }
        let request = request.clone();
        Ok(self.board.write(&Caller::Relay, move |tx| tx.mint_key(&request))?.key)
    }

    /// Runs the runner until it has drained. It reaches the board over HTTP like any other.
    pub fn run(
        &self,
        clones: RunnerClones,
        events: (Sender<RunnerEvent>, Receiver<RunnerEvent>),
    ) -> Result<()> {
        let client = Client::new(self.address.clone(), self.runner_key()?);

        let (sender, _) = &events;
        forward_interrupts(sender)?;
        self.stop_the_runner_if_the_server_fails(sender.clone());

        let options = runner::RunnerOptions {
            has_named_its_agents: true,
            tries_the_base: true,
            ..runner::RunnerOptions::default()
        };
        runner::run(clones, client, options, events)?;
        Ok(())
    }

    /// Says so whenever a card comes to need a person.
    pub fn announce_the_inbox(&self) {
        let board = Arc::clone(&self.board);
        let commits = self.board.commits();
        std::thread::spawn(move || {
            let mut announced = BTreeSet::new();
            loop {
                match board.read(&Caller::Relay, |tx| tx.inbox()) {
                    Ok(inbox) => announced = announce_new_cards(inbox, &announced),
                    Err(error) => log::debug!("Could not read the inbox: {error}"),
                }
                if commits.recv().is_err() {
                    return;
                }
            }
        });
    }

    fn runner_key(&self) -> Result<String> {
        let file = self.setup.folder.join("key.json");
        let request = NewKey { name: self.setup.runner_name(), role: Role::Runner };
        let key = self.key_for(&request, home::read_json(&file)?)?;
        home::write_private(&file, &serde_json::to_vec(&key)?)?;
        Ok(key)
    }

    fn stop_the_runner_if_the_server_fails(&self, events: Sender<RunnerEvent>) {
        let failure = self.server.failure.clone();
        std::thread::spawn(move || {
            if let Ok(error) = failure.recv() {
                tell_the_runner(
                    &events,
                    RunnerEvent::Fatal(anyhow!("The server cannot go on: {error}.")),
                );
            }
        });
    }
}

/// Logs the cards that were not waiting before. Returns all that wait, each with when it began to.
fn announce_new_cards(
    inbox: Vec<WaitingCard>,
    before: &BTreeSet<(CardId, Time)>,
) -> BTreeSet<(CardId, Time)> {
    let mut waiting = BTreeSet::new();
    for WaitingCard { card, why, evidence } in inbox {
        let wait = (card.id, card.status_since);
        if !before.contains(&wait) {
            let mut lines = vec![format!("{} needs you. {}", card.card_ref, why.detail)];
            lines.extend(evidence.map(|evidence| evidence.line()));
            lines.extend(why.fix.map(|fix| fix.to_string()));
            log::info!("{}", lines.join("\n         "));
        }
        waiting.insert(wait);
    }
    waiting
}
