//! The daemon's outside: HTTP, credentials, waiting requests and timers. The board has the rules.

mod attachment_body;
mod binary;
mod body;
mod call;
mod credentials;
mod failure;
mod first_release;
mod gate;
mod json;
mod long_poll;
mod memory;
mod metrics;
mod notifier;
mod openapi;
mod page_cache;
mod respond;
mod response;
mod router;
mod routes;
mod timers;
mod waiting;
mod workers;

use std::fs::{self, Permissions};
use std::io;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crossbeam_channel::Receiver;
use tempfile::TempDir;

use self::gate::Gate;
pub use self::memory::tune_the_allocator;
pub use self::router::Route;
pub use self::routes::all as routes;
use self::waiting::WaitingRequests;
use self::workers::Workers;
use crate::board::Board;
use crate::model::board::access::Caller;

/// The shortest `sun_path` among the systems that Relay runs on, less its closing zero.
const SOCKET_PATH_BYTES_MAX: usize = 103;

/// A running HTTP server for a board. Its threads last as long as the process.
pub struct Server {
    /// Gets a message if the server can no longer answer, and the process should end.
    pub failure: Receiver<io::Error>,
    _socket_folder: Option<TempDir>,
}

impl Server {
    /// Answers requests, and runs the scheduler, the reaper and the upkeep.
    pub fn start(
        board: Arc<Board>,
        listener: TcpListener,
        public_url: String,
    ) -> io::Result<Server> {
        let server = Server::start_without_timers(Arc::clone(&board), listener, public_url)?;
        timers::start(&board);
        Ok(server)
    }

    /// Only answers requests. Whoever owns the board's clock then schedules and reaps.
    pub fn start_without_timers(
        board: Arc<Board>,
        listener: TcpListener,
        public_url: String,
    ) -> io::Result<Server> {
        prepare_the_board(&board)?;
        empty_the_folder(board.files().scratch())?;
        let (socket, socket_folder) = private_socket(board.files().scratch())?;
        let http = tiny_http::Server::http_unix(&socket).map_err(io::Error::other)?;
        let (failure, failure_receiver) = failure::channel();
        let waiting = WaitingRequests::start(Arc::clone(&board));
        binary::keep_open();
        notifier::start(&board, &public_url);
        Gate::new(socket, Arc::clone(&board), waiting.clone(), failure.clone()).start(listener);
        Workers { board_page: Default::default(), http, board, waiting, public_url, failure }
            .start();
        Ok(Server { failure: failure_receiver, _socket_folder: socket_folder })
    }
}

/// Allows for the time that the board was down, and for a restore from a backup.
fn prepare_the_board(board: &Board) -> io::Result<()> {
    // On a full disk the board can still be read, and the reaper does this once there is room.
    if let Err(fault) = board.write(&Caller::Relay, |tx| tx.forgive_silence()) {
        log::error!("{fault}");
    }
    let was_restored = board
        .write(&Caller::Relay, |tx| tx.begin_the_wait_after_a_restore())
        .map_err(io::Error::other)?;
    if was_restored {
        log::warn!(
            "This board was restored, and is paused. Keys that were revoked after the backup are \
             valid again: check `relay key list`, and then run `relay resume`."
        );
    }
    Ok(())
}

fn empty_the_folder(folder: &Path) -> io::Result<()> {
    for leftover in folder.read_dir()? {
        fs::remove_file(leftover?.path())?;
    }
    Ok(())
}

/// Picks a path for the workers' socket: in the data directory, where no cleaner of temporary files
/// looks, or in a temporary folder if that path is too long.
fn private_socket(scratch: &Path) -> io::Result<(PathBuf, Option<TempDir>)> {
    let socket = scratch.join("http");
    if socket.as_os_str().len() <= SOCKET_PATH_BYTES_MAX {
        return Ok((socket, None));
    }
    let private = Permissions::from_mode(0o700);
    let folder =
        tempfile::Builder::new().prefix("relay-").permissions(private).tempdir_in("/tmp")?;
    Ok((folder.path().join("http"), Some(folder)))
}
