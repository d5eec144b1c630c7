//! A daemon and a runner in one process, as `relay up` and `relay demo` both have.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Result, anyhow};

use super::{on_interrupt, serve};
use crate::board::{self, Board, WriteTx};
use crate::client::address::Address;
use crate::client::{Client, home};
use crate::model::api::requests::NewKey;
use crate::model::board::access::{Caller, Role};
use crate::model::board::template::Template;
use crate::runner::commands::Executor;
use crate::runner::{self, Event, Setup};
use crate::server::Server;

/// A board that is being served, and the clone whose runner is about to work for it.
pub(super) struct Station {
    pub setup: Setup,
    pub board: Arc<Board>,
    pub address: Address,
    server: Server,
}

impl Station {
    pub fn open(
        mut setup: Setup,
        data: &std::path::Path,
        listen: &str,
        template: Option<Template>,
        then: impl FnOnce(&mut WriteTx, bool) -> board::Result<()> + Send + 'static,
    ) -> Result<Station> {
        let listener = serve::listen(listen)?;
        let board = serve::open(data)?;
        let address = Address::of_listener(listener.local_addr()?);
        setup.hide(data.to_owned());
        serve::make_or_reopen(&board, setup.repo.name(), template, then)?;
        // It may have been killed a moment ago, under another name if the folder has since moved.
        let clone_id = setup.repo.id()?;
        board.write(&Caller::Relay, move |tx| tx.note_that_it_has_left(&clone_id)).ok();
        let server = Server::start(Arc::clone(&board), listener, address.to_string())?;
        Ok(Station { setup, board, address, server })
    }

    /// Keeps a key that this board still knows, and otherwise mints one.
    pub fn key_for(&self, holder: &NewKey, stored: Option<String>) -> Result<String> {
        let holder = holder.clone();
        match stored.filter(|key| self.board.authenticate(key).is_ok()) {
            Some(key) => Ok(key),
            None => Ok(self.board.write(&Caller::Relay, move |tx| tx.mint_key(&holder))?.key),
        }
    }

    /// Runs the runner until it has drained. It reaches the board over HTTP like any other.
    pub fn run(
        &self,
        executor: Executor,
        events: (crossbeam_channel::Sender<Event>, crossbeam_channel::Receiver<Event>),
    ) -> Result<()> {
        let key_file = self.setup.folder.join("key.json");
        let key = self.key_for(
            &NewKey { name: self.setup.runner_name(), role: Role::Runner },
            home::read_json(&key_file)?,
        )?;
        home::write_private(&key_file, &serde_json::to_vec(&key)?)?;

        let (on_signal, on_failure, failure) =
            (events.0.clone(), events.0.clone(), self.server.failure.clone());
        on_interrupt(move || drop(on_signal.send(Event::Interrupt)))?;
        std::thread::spawn(move || {
            failure.recv().map(|error| {
                on_failure.send(Event::Fatal(anyhow!("The server cannot go on: {error}.")))
            })
        });
        let client = Client::new(self.address.clone(), key);
        let options = runner::Options {
            has_named_its_agents: true,
            tries_the_base: true,
            ..runner::Options::default()
        };
        runner::run(&self.setup, executor, client, options, events).map(drop)
    }

    /// Says so whenever a card comes to need a person.
    pub fn announce_the_inbox(&self) {
        let (board, commits) = (Arc::clone(&self.board), self.board.commits());
        std::thread::spawn(move || {
            let mut told = BTreeSet::new();
            for () in std::iter::once(()).chain(commits) {
                let inbox = board.read(&Caller::Relay, |tx| tx.inbox()).unwrap_or_default();
                let before = std::mem::take(&mut told);
                for item in inbox {
                    let wait = (item.card.id, item.card.status_since);
                    if !before.contains(&wait) {
                        log::info!(
                            "{} needs you. {}\n         {}",
                            item.card.card_ref,
                            item.why.detail,
                            item.why.fix.unwrap_or_default()
                        );
                    }
                    told.insert(wait);
                }
            }
        });
    }
}
