//! Listens on a port in a preview's place, and passes each connection on without the board's cookie.
//!
//! Browsers send a cookie to every port of its host. So a preview's page could have the cookie sent
//! to it, by sending the browser to the board's host name on one of the preview's ports.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use crate::model::board::access::SESSION_COOKIE_PREFIX;
use crate::model::input::limits::KIB;

pub const LOOPBACK: [IpAddr; 2] =
    [IpAddr::V4(Ipv4Addr::LOCALHOST), IpAddr::V6(Ipv6Addr::LOCALHOST)];
/// The first byte of a TLS connection, in which a cookie could not be found.
const TLS_HANDSHAKE: u8 = 0x16;
/// The length of the cookie's name, which ends in eight digits that stand for the board.
const NAME_BYTES: usize = SESSION_COOKIE_PREFIX.len() + 8;
const PAUSE_AFTER_A_FAILURE: Duration = Duration::from_millis(50);

/// A listener that passes its connections on, until it is dropped.
pub struct Forwarder {
    listener: Arc<TcpListener>,
    is_closed: Arc<AtomicBool>,
}

impl Forwarder {
    /// Listens at an address. Each connection goes to the first of `targets` that takes it, on the
    /// same port.
    pub fn start(address: SocketAddr, targets: [IpAddr; 2]) -> io::Result<Forwarder> {
        let listener = Arc::new(TcpListener::bind(address)?);
        let is_closed = Arc::new(AtomicBool::new(false));
        let forwarder =
            Forwarder { listener: Arc::clone(&listener), is_closed: Arc::clone(&is_closed) };
        let targets = targets.map(|target| SocketAddr::new(target, address.port()));
        thread::Builder::new().spawn(move || {
            while !is_closed.load(Ordering::Relaxed) {
                if let Err(error) = accept(&listener, targets) {
                    log::debug!("No connection was taken at {address}: {error}");
                    thread::sleep(PAUSE_AFTER_A_FAILURE);
                }
            }
        })?;
        Ok(forwarder)
    }
}

impl Drop for Forwarder {
    fn drop(&mut self) {
        self.is_closed.store(true, Ordering::Relaxed);
        // This frees the port at once, and wakes the thread that waits for a connection.
        if rustix::net::shutdown(&self.listener, rustix::net::Shutdown::Both).is_ok() {
            return;
        }
        // macOS does not shut a listener down, so only a connection wakes that thread.
        if let Err(error) = self.listener.local_addr().and_then(TcpStream::connect) {
            log::debug!("A listener could not be closed: {error}");
        }
    }
}

fn accept(listener: &TcpListener, targets: [SocketAddr; 2]) -> io::Result<()> {
    let (client, _) = listener.accept()?;
    thread::Builder::new().spawn(move || {
        if let Err(error) = forward(&client, &targets) {
            log::debug!("A connection was not passed on: {error}");
        }
    })?;
    Ok(())
}

/// Passes bytes both ways, until each side has finished.
fn forward(client: &TcpStream, targets: &[SocketAddr]) -> io::Result<()> {
    let app = &TcpStream::connect(targets)?;
    app.set_nodelay(true)?;
    client.set_nodelay(true)?;
    thread::scope(|scope| {
        thread::Builder::new().spawn_scoped(scope, || {
            let copied = io::copy(&mut { app }, &mut { client });
            pass_on_the_end(copied.is_ok(), client);
        })?;
        let copied = copy_without_the_cookie(client, app);
        pass_on_the_end(copied.is_ok(), app);
        copied
    })
}

/// Tells one side that the other has finished. After a failure, that also ends the other direction.
fn pass_on_the_end(was_orderly: bool, receiver: &TcpStream) {
    let directions = if was_orderly { Shutdown::Write } else { Shutdown::Both };
    if let Err(error) = receiver.shutdown(directions) {
        log::debug!("A connection had already ended: {error}");
    }
}

fn copy_without_the_cookie(mut client: impl Read, mut app: impl Write) -> io::Result<()> {
    let mut mask = CookieMask::default();
    let mut buffer = vec![0; 16 * KIB];
    let mut is_the_start = true;
    loop {
        let count = match client.read(&mut buffer) {
            Ok(0) => return Ok(()),
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            read => read?,
        };
        if is_the_start && buffer[0] == TLS_HANDSHAKE {
            return Err(io::Error::other("it is encrypted"));
        }
        is_the_start = false;
        mask.apply(&mut buffer[..count]);
        app.write_all(&buffer[..count])?;
    }
}

/// Overwrites the value of the board's cookie in a stream. Lengths stay as they are, so it needs to
/// know nothing else of HTTP.
#[derive(Default)]
struct CookieMask {
    last_bytes: [u8; NAME_BYTES],
    is_in_the_value: bool,
}

impl CookieMask {
    fn apply(&mut self, bytes: &mut [u8]) {
        for byte in bytes {
            let original = *byte;
            if matches!(original, b';' | b'\r' | b'\n') {
                self.is_in_the_value = false;
            } else if self.is_in_the_value {
                *byte = b'x';
            } else if original == b'=' {
                self.is_in_the_value = self.is_after_the_name();
            }
            self.last_bytes.copy_within(1.., 0);
            self.last_bytes[NAME_BYTES - 1] = original;
        }
    }

    fn is_after_the_name(&self) -> bool {
        let digits = self.last_bytes.strip_prefix(SESSION_COOKIE_PREFIX.as_bytes());
        digits.is_some_and(|digits| digits.iter().all(u8::is_ascii_hexdigit))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_boards_cookie_is_masked_wherever_the_stream_is_cut() {
        let sent = "GET /?relay_session_id=1 HTTP/1.1\r\nCookie: relay_session_0a1b2c3d=secret; \
                    own=kept; relay_session_ffffffff=other\r\nAccept: */*\r\n\r\n";
        let expected = sent.replace("secret", "xxxxxx").replace("other", "xxxxx");
        for cut in 0..sent.len() {
            let (first, rest) = sent.as_bytes().split_at(cut);
            let mut received = Vec::new();
            copy_without_the_cookie(first.chain(rest), &mut received).unwrap();
            assert_eq!(String::from_utf8(received).unwrap(), expected, "cut at {cut}");
        }
    }

    #[test]
    fn nothing_of_an_encrypted_connection_is_passed_on() {
        let mut received = Vec::new();
        assert!(copy_without_the_cookie(&b"\x16\x03\x01"[..], &mut received).is_err());
        assert_eq!(received, b"");
    }
}
