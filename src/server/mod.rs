//! The daemon's face: HTTP, credentials, waiting requests and timers. The board has the rules.

mod binary;
mod call;
mod credentials;
mod first_release;
mod gate;
mod memory;
mod metrics;
mod notifier;
mod openapi;
mod repeats;
mod reply;
mod routes;
mod shared_page;
mod timers;
mod upload;
mod waiting;
mod workers;

use std::io;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crossbeam_channel::Receiver;

pub use self::memory::tune_the_allocator;
pub use self::routes::{Route, all as routes};
use crate::board::Board;
use crate::model::board::access::Caller;

/// The shortest `sun_path` among the systems that Relay runs on, less its closing zero.
const SOCKET_PATH_BYTES_MAX: usize = 103;

/// Its threads last as long as the process.
pub struct Server {
    /// Gets a message if the server can no longer answer, and the process should end.
    pub failure: Receiver<io::Error>,
    _socket_folder: Option<tempfile::TempDir>,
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
        // On a full disk the board can still be read, and the reaper does this once there is room.
        board
            .write(&Caller::Relay, |tx| tx.forgive_silence())
            .unwrap_or_else(|fault| log::error!("{fault}"));
        if board
            .write(&Caller::Relay, |tx| tx.begin_the_wait_after_a_restore())
            .map_err(io::Error::other)?
        {
            log::warn!(
                "This board was restored, and is paused. Keys that were revoked after the backup are valid again: check `relay key list`, and then run `relay resume`."
            );
        }
        let (socket, _socket_folder) = private_socket(board.files().scratch())?;
        let http = tiny_http::Server::http_unix(&socket).map_err(io::Error::other)?;
        let (fail, failure) = crossbeam_channel::bounded(1);
        let room = waiting::Room::open(Arc::clone(&board));
        binary::hold();
        notifier::start(&board, &public_url);
        gate::open(
            listener,
            gate::Upstream {
                socket,
                board: Arc::clone(&board),
                room: room.clone(),
                fail: fail.clone(),
            },
        );
        workers::start(http, workers::Context { board, room, public_url }, &fail);
        Ok(Server { failure, _socket_folder })
    }
}

/// In the data directory, where no cleaner of temporary files looks, if its path is short enough.
fn private_socket(scratch: &Path) -> io::Result<(PathBuf, Option<tempfile::TempDir>)> {
    use std::os::unix::fs::PermissionsExt;
    for leftover in scratch.read_dir()? {
        std::fs::remove_file(leftover?.path())?;
    }
    let socket = scratch.join("http");
    if socket.as_os_str().len() <= SOCKET_PATH_BYTES_MAX {
        return Ok((socket, None));
    }
    let private = std::fs::Permissions::from_mode(0o700);
    let folder =
        tempfile::Builder::new().prefix("relay-").permissions(private).tempdir_in("/tmp")?;
    Ok((folder.path().join("http"), Some(folder)))
}
