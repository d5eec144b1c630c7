//! `relay serve`, and the steps of starting a daemon that `relay up` shares with it.

use std::io::ErrorKind;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};
use crossbeam_channel::{bounded, select};

use super::{on_interrupt, say, templates};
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

pub struct Options {
    pub data: Option<PathBuf>,
    pub listen: String,
    pub public_url: Option<String>,
    pub template: Option<String>,
    pub admin_key: Option<String>,
}

pub fn serve(options: Options) -> Result<()> {
    let template = options.template.as_deref().map(templates::template).transpose()?;
    let public_url = options.public_url.as_deref().map(Address::parse).transpose()?;
    let data = options.data.map_or_else(|| home::data().map(|home| home.join("board")), Ok)?;
    let board = open(&data)?;
    let listener = listen(&options.listen)?;
    let address = public_url.unwrap_or(Address::of_listener(listener.local_addr()?));

    let name = template
        .as_ref()
        .and_then(|template| template.name.clone())
        .unwrap_or_else(|| "Relay".to_owned());
    let link = make_or_reopen(&board, name, template, move |tx, _| {
        let admin = NewKey { name: "admin".to_owned(), role: Role::Admin };
        match options.admin_key.filter(|key| !key.is_empty()) {
            _ if !tx.keys()?.is_empty() => Ok(None),
            Some(key) => tx.adopt_key(&admin, key).map(|_| None),
            None => tx.mint_link(&admin).map(Some),
        }
    })?;

    let (interrupt, interrupted) = bounded(1);
    on_interrupt(move || interrupt.try_send(()).unwrap_or_default())?;
    let server = Server::start(board, listener, address.to_string())?;
    say(format!("Relay is serving {address} from {}", data.display()));
    if let Some(token) = link {
        say(format!(
            "Its first admin opens this link, or gives it to `relay login`. It works once, for a day:\n  {address}/join/{token}"
        ));
    }
    select! {
        recv(interrupted) -> _ => Ok(()),
        recv(server.failure) -> failure => Err(failure?).context("The server cannot go on. Start it again"),
    }
}

/// Whoever can read the data directory can have a key, so that nobody is locked out for good.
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
    TcpListener::bind(address).map_err(|error| match error.kind() {
        ErrorKind::AddrInUse => {
            let (host, port) = address.rsplit_once(':').unwrap_or_default();
            let next = port.parse::<u16>().map_or(0, |port| port.wrapping_add(1));
            anyhow!("{address} is already in use. Stop the program that has it, or pass --listen {host}:{next}.")
        }
        _ => anyhow!("Relay cannot listen on {address:?}: {error}. Pass --listen HOST:PORT, such as {DEFAULT_LISTEN}."),
    })
}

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
