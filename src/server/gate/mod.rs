//! Stands in front of `tiny_http`, which has no timeouts and no limit on a request's size.
//!
//! Each connection has a thread here. It reads a whole request within the limits, passes it on
//! over a Unix connection of its own, and copies the reply back. So a slow client never holds a worker.

mod bodies;
mod connections;
mod reply;
mod request;

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use crossbeam_channel::Sender;
use rustix::event::{PollFd, PollFlags, poll};

use self::bodies::Bodies;
use self::connections::{Connections, Seat};
use self::request::{Incoming, Rejected};
use super::waiting::Room;
use crate::board::Board;
use crate::model::input::limits;
use crate::model::refusal::{Code, Refusal};

/// Set by the gate alone, so that the waiting room can be told whose client has gone.
pub const REQUEST_ID_HEADER: &str = "X-Relay-Request";

const STACK_BYTES: usize = 256 * limits::KIB;
const PAUSE_AFTER_ACCEPT_ERROR: Duration = Duration::from_millis(50);
const LINGER: Duration = Duration::from_secs(5);

pub struct Upstream {
    pub socket: PathBuf,
    pub board: Arc<Board>,
    pub room: Room,
    pub fail: Sender<io::Error>,
}

impl Upstream {
    fn connect(&self) -> io::Result<UnixStream> {
        let server = UnixStream::connect(&self.socket).inspect_err(|error| {
            if matches!(error.kind(), io::ErrorKind::ConnectionRefused | io::ErrorKind::NotFound) {
                self.fail
                    .try_send(io::Error::new(error.kind(), "its workers' socket is gone"))
                    .ok();
            }
        })?;
        // It counts only once a reply has begun, and ends one that has broken off.
        server.set_read_timeout(Some(limits::REQUEST_TIME)).map(|()| server)
    }
}

pub fn open(listener: TcpListener, upstream: Upstream) {
    let (upstream, connections) = (Arc::new(upstream), Connections::new());
    let bodies = Arc::<Bodies>::default();
    std::thread::spawn(move || {
        loop {
            let accepted = listener.accept().and_then(|(client, _)| {
                client.set_nodelay(true)?;
                client.set_write_timeout(Some(limits::REQUEST_TIME))?;
                let client = Arc::new(client);
                let Some(seat) = connections.admit(&client) else {
                    let message = "The board is at its limit of connections. Try again shortly.";
                    return write_refusal(&client, &Code::Unavailable.because(message));
                };
                let upstream = Arc::clone(&upstream);
                let bodies = Arc::clone(&bodies);
                let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
                thread.spawn(move || serve(&client, &seat, &upstream, &bodies).ok()).map(drop)
            });
            if let Err(error) = accepted {
                log::debug!("could not take a connection: {error}");
                std::thread::sleep(PAUSE_AFTER_ACCEPT_ERROR);
            }
        }
    });
}

fn serve(client: &TcpStream, seat: &Seat, upstream: &Upstream, bodies: &Bodies) -> io::Result<()> {
    static REQUESTS: AtomicU64 = AtomicU64::new(0);
    let (mut incoming, mut kept) = (Incoming::new(client), None);
    loop {
        let id = REQUESTS.fetch_add(1, Ordering::Relaxed);
        let request = match incoming.next(id, &upstream.board, bodies) {
            Ok(request) => request,
            Err(Rejected::Gone) => return Ok(()),
            Err(Rejected::Refused(refusal)) => return refuse(client, &refusal),
        };
        seat.set_busy(true);
        let mut server = kept.map_or_else(|| upstream.connect(), Ok)?;
        let wants_a_body = request.wants_a_body();
        let keep_alive = request.keep_alive;
        let turn =
            request.route.and_then(|route| bodies.wait_for_a_turn(route, request.body_bytes));
        let is_large = request.body_bytes > bodies::LARGE_BYTES;
        request.send(&mut server)?;
        let has_left = hangs_up_first(client, &server)?;
        let _departure = has_left.then(|| upstream.room.note_departure(id));
        if turn.is_some() {
            // The worker goes on even if the client has gone.
            wait_for_a_reply(&server)?;
        }
        if is_large {
            super::memory::release_what_is_free();
        }
        drop(turn);
        if !reply::pass_on(&server, client, wants_a_body)? || !keep_alive {
            return Ok(());
        }
        kept = Some(server);
        seat.set_busy(false);
    }
}

/// Waits for the reply to begin, or for the client to close its side.
fn hangs_up_first(client: &TcpStream, server: &UnixStream) -> io::Result<bool> {
    let mut sides = [PollFd::new(server, PollFlags::IN), PollFd::new(client, PollFlags::IN)];
    rustix::io::retry_on_intr(|| poll(&mut sides, None))?;
    Ok(sides[0].revents().is_empty() && !matches!(client.peek(&mut [0]), Ok(1)))
}

fn wait_for_a_reply(server: &UnixStream) -> io::Result<()> {
    rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(server, PollFlags::IN)], None))?;
    Ok(())
}

/// Closing with input unread would reset the connection, and the client might never see why.
fn refuse(mut client: &TcpStream, refusal: &Refusal) -> io::Result<()> {
    write_refusal(client, refusal)?;
    client.shutdown(Shutdown::Write)?;
    client.set_read_timeout(Some(LINGER))?;
    let (began, mut unread) = (Instant::now(), [0; 16 * limits::KIB]);
    while began.elapsed() < LINGER && client.read(&mut unread)? > 0 {}
    Ok(())
}

fn write_refusal(mut client: &TcpStream, refusal: &Refusal) -> io::Result<()> {
    let status = tiny_http::StatusCode(refusal.code.http_status());
    let body = serde_json::json!({"error": refusal}).to_string();
    let reply = format!(
        "HTTP/1.1 {} {}\r\nContent-Type: application/json\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{body}",
        status.0,
        status.default_reason_phrase(),
        body.len()
    );
    client.write_all(reply.as_bytes())
}
