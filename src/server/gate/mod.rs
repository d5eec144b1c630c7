//! Stands in front of `tiny_http`, which has no timeouts and no limit on a request's size.
//!
//! Each connection has a thread here. It reads a whole request within the limits, passes it on over
//! a Unix connection of its own, and copies the reply back. So a slow client never holds a worker.

mod connections;
mod head;
mod large_bodies;
mod reply;
mod request;

use std::io::{self, ErrorKind};
use std::net::{TcpListener, TcpStream};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};

use self::connections::{ConnectionSlot, Connections};
pub use self::head::REQUEST_ID_HEADER;
use self::large_bodies::LargeBodies;
use self::request::{ReadError, RequestReader, WholeRequest};
use super::failure::FailureSender;
use super::memory;
use super::waiting::WaitingRequests;
use crate::board::Board;
use crate::model::input::limits;
use crate::model::refusal::RefusalCode;

const PAUSE_AFTER_ACCEPT_ERROR: Duration = Duration::from_millis(50);

/// What the threads of all connections share.
pub struct Gate {
    /// Where `tiny_http` listens.
    socket: PathBuf,
    board: Arc<Board>,
    waiting: WaitingRequests,
    failure: FailureSender,
    connections: Connections,
    large_bodies: LargeBodies,
    next_request_id: AtomicU64,
}

impl Gate {
    pub fn new(
        socket: PathBuf,
        board: Arc<Board>,
        waiting: WaitingRequests,
        failure: FailureSender,
    ) -> Gate {
        Gate {
            socket,
            board,
            waiting,
            failure,
            connections: Connections::new(),
            large_bodies: LargeBodies::default(),
            next_request_id: AtomicU64::new(0),
        }
    }

    /// Starts the thread that accepts connections.
    pub fn start(self, listener: TcpListener) {
        let gate = Arc::new(self);
        std::thread::spawn(move || {
            loop {
                if let Err(error) = gate.accept(&listener) {
                    log::debug!("could not take a connection: {error}");
                    std::thread::sleep(PAUSE_AFTER_ACCEPT_ERROR);
                }
            }
        });
    }

    /// Accepts one connection, and starts its thread.
    fn accept(self: &Arc<Self>, listener: &TcpListener) -> io::Result<()> {
        let (client, _) = listener.accept()?;
        client.set_nodelay(true)?;
        client.set_write_timeout(Some(limits::REQUEST_TIME))?;
        let client = Arc::new(client);
        let Some(slot) = self.connections.admit(&client) else {
            let message = "The board is at its limit of connections. Try again shortly.";
            return reply::write_refusal(&client, &RefusalCode::Unavailable.because(message));
        };
        let gate = Arc::clone(self);
        std::thread::Builder::new().stack_size(connections::STACK_BYTES).spawn(move || {
            if let Err(error) = gate.serve(&client, &slot) {
                log::debug!("a connection broke off: {error}");
            }
        })?;
        Ok(())
    }

    /// Serves a connection's requests, one after another.
    fn serve(&self, client: &TcpStream, slot: &ConnectionSlot) -> io::Result<()> {
        let mut reader = RequestReader::new(client);
        let mut kept_server = None;
        loop {
            let id = self.next_request_id.fetch_add(1, Ordering::Relaxed);
            let request = match reader.read(id, &self.board, &self.large_bodies) {
                Ok(request) => request,
                Err(ReadError::ClientGone) => return Ok(()),
                Err(ReadError::Refused(refusal)) => {
                    return reply::refuse_and_close(client, &refusal);
                }
            };
            slot.set_busy();
            let mut server = match kept_server {
                Some(server) => server,
                None => self.connect_to_the_workers()?,
            };
            let stays_open = self.exchange(id, request, client, &mut server)?;
            if !stays_open {
                return Ok(());
            }
            kept_server = Some(server);
            slot.set_idle();
        }
    }

    /// Passes a request on and its reply back. Says whether the connections can take another.
    fn exchange(
        &self,
        id: u64,
        request: WholeRequest,
        client: &TcpStream,
        server: &mut UnixStream,
    ) -> io::Result<bool> {
        let wants_a_body = request.head.wants_a_body;
        let keep_alive = request.head.keep_alive;
        let body_bytes = request.head.body_bytes;
        let lock = match &request.head.route {
            Ok(route) => self.large_bodies.lock_if_large(route, body_bytes),
            Err(_) => None,
        };
        request.send(server)?;
        let has_hung_up = hangs_up_first(client, server)?;
        let _hang_up_note = has_hung_up.then(|| self.waiting.note_hang_up(id));
        if lock.is_some() {
            // The worker goes on even if the client has gone.
            wait_for_a_reply(server)?;
        }
        if body_bytes > large_bodies::LARGE_BYTES {
            memory::release_what_is_free();
        }
        drop(lock);
        let can_go_on = reply::pass_on(server, client, wants_a_body)?;
        Ok(can_go_on && keep_alive)
    }

    fn connect_to_the_workers(&self) -> io::Result<UnixStream> {
        let server = UnixStream::connect(&self.socket).inspect_err(|error| {
            if matches!(error.kind(), ErrorKind::ConnectionRefused | ErrorKind::NotFound) {
                self.failure.report(io::Error::new(error.kind(), "its workers' socket is gone"));
            }
        })?;
        // It counts only once a reply has begun, and ends one that has broken off.
        server.set_read_timeout(Some(limits::REQUEST_TIME))?;
        Ok(server)
    }
}

/// Waits for the reply to begin or for the client to close its side, and says if that came first.
fn hangs_up_first(client: &TcpStream, server: &UnixStream) -> io::Result<bool> {
    let mut sides = [PollFd::new(server, PollFlags::IN), PollFd::new(client, PollFlags::IN)];
    rustix::io::retry_on_intr(|| poll(&mut sides, None))?;
    let reply_has_begun = !sides[0].revents().is_empty();
    if reply_has_begun {
        return Ok(false);
    }
    let has_sent_more = matches!(client.peek(&mut [0]), Ok(1));
    Ok(!has_sent_more)
}

fn wait_for_a_reply(server: &UnixStream) -> io::Result<()> {
    rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(server, PollFlags::IN)], None))?;
    Ok(())
}
