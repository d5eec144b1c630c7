//! `relay serve`, and the steps of starting a daemon that `relay up` shares with it.

use std::io::ErrorKind;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use crossbeam_channel::{select, unbounded};

use super::process::{on_interrupt, say};
use super::templates;
use crate::board::{self, Board, WriteTx};
use crate::client::address::Address;
use crate::client::home;
use crate::model::api::requests::NewKey;
use crate::model::api::views::MintedKey;
use crate::model::board::access::{Caller, Role};
use crate::model::board::builtin;
use crate::model::board::template::Template;
use crate::server::{self, Server};
use crate::store::Store;

pub const DEFAULT_LISTEN: &str = "127.0.0.1:7878";

/// The flags of `relay serve`.
pub struct ServeOptions {
    pub data: Option<PathBuf>,
    pub listen: String,
    pub public_url: Option<String>,
    pub template: Option<String>,
    pub admin_key: Option<String>,
}

/// Serves a board until Ctrl-C.
pub fn serve(options: ServeOptions) -> Result<()> {
    let template = options.template.as_deref().map(templates::template).transpose()?;
    let public_url = options.public_url.as_deref().map(Address::parse).transpose()?;
    let data = match options.data {
        Some(data) => data,
        None => home::data()?.join("board"),
    };
    let board = open(&data)?;
    let listener = listen(&options.listen)?;
    let address = public_url.unwrap_or(Address::of_listener(listener.local_addr()?));

    let name = template.as_ref().and_then(|template| template.name.clone());
    let name = name.unwrap_or_else(|| "Relay".to_owned());
    let admin_key = options.admin_key;
    let link =
        make_or_reopen(&board, name, template, move |tx, _| admit_the_first_admin(tx, admin_key))?;

    let (interrupt, interrupted) = unbounded();
    on_interrupt(move || {
        if interrupt.send(()).is_err() {
            log::debug!("The server is already stopping.");
        }
    })?;
    let server = Server::start(board, listener, address.to_string())?;
    say(format!("Relay is serving {address} from {}", data.display()));
    if let Some(token) = link {
        say(
            "Its first admin opens this link, or gives it to `relay login`. It works once, for a day:",
        );
        say(format!("  {address}/join/{token}"));
    }
    select! {
        recv(interrupted) -> _ => Ok(()),
        recv(server.failure) -> failure => {
            Err(failure?).context("The server cannot go on. Start it again")
        }
    }
}

/// Gives a board with no key its admin. Returns the token of a link to join by, unless `key` is given.
fn admit_the_first_admin(tx: &mut WriteTx, key: Option<String>) -> board::Result<Option<String>> {
    if !tx.keys()?.is_empty() {
        return Ok(None);
    }
    let admin = NewKey { name: "admin".to_owned(), role: Role::Admin };
    match key {
        Some(key) if !key.is_empty() => {
            tx.adopt_key(&admin, key)?;
            Ok(None)
        }
        _ => Ok(Some(tx.mint_link(&admin)?)),
    }
}

/// Mints a key without the daemon. Whoever can read the data directory can have one, so that nobody
/// is locked out for good.
pub fn mint_key_in(data: &Path, request: NewKey) -> Result<MintedKey> {
    let store = Store::open_beside_the_daemon(data)
        .with_context(|| format!("Could not open {}", data.display()))?;
    Ok(Board::new(store).write(&Caller::Relay, move |tx| tx.mint_key(&request))?)
}

pub(super) fn open(data: &Path) -> Result<Arc<Board>> {
    server::tune_the_allocator();
    let store = Store::open(data)
        .with_context(|| format!("Could not open the data directory {}", data.display()))?;
    Ok(Arc::new(Board::new(store)))
}

pub(super) fn listen(address: &str) -> Result<TcpListener> {
    match TcpListener::bind(address) {
        Ok(listener) => Ok(listener),
        Err(error) if error.kind() == ErrorKind::AddrInUse => {
            let (host, port) = address.rsplit_once(':').unwrap_or_default();
            let next_port = port.parse::<u16>()?.wrapping_add(1);
            bail!(
                "{address} is already in use. Stop the program that has it, or pass --listen \
                 {host}:{next_port}."
            )
        }
        Err(error) => bail!(
            "Relay cannot listen on {address:?}: {error}. Pass --listen HOST:PORT, such as \
             {DEFAULT_LISTEN}."
        ),
    }
}

/// Makes the board if there is none, and runs `then` in the same transaction.
///
/// `then` is told whether the board is new. If it refuses, a new board is not made at all.
pub(super) fn make_or_reopen<T: Send + 'static>(
    board: &Board,
    name: String,
    template: Option<Template>,
    then: impl FnOnce(&mut WriteTx, bool) -> board::Result<T> + Send + 'static,
) -> Result<T> {
    if !board.exists()? {
        let template = template
            .or_else(|| builtin::template(builtin::DEFAULT_TEMPLATE))
            .context("it is built in")?;
        return Ok(board.create(name, template, |tx| then(tx, true))?);
    }
    let known = board.read(&Caller::Relay, |tx| Ok(tx.info().templates.clone()))?;
    if template.is_some_and(|template| !known.contains(&template.fingerprint())) {
        bail!(
            "This board was made from another template. Start it without --template, and then run \
             `relay template apply TEMPLATE`, which keeps every card."
        );
    }
    Ok(board.write(&Caller::Relay, |tx| then(tx, false))?)
}
