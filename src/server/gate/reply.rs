//! Writes to the client: a reply from `tiny_http`, or the gate's own refusal.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use crate::model::input::limits::{self, KIB};
use crate::model::refusal::Refusal;
use crate::server::response::ErrorBody;

/// How long a refused client's input is still read.
const LINGER: Duration = Duration::from_secs(5);

/// Copies one reply to the client, and says whether both connections can take another request.
pub fn pass_on(
    mut server: &UnixStream,
    mut client: &TcpStream,
    has_a_body: bool,
) -> io::Result<bool> {
    let mut buffer = [0; 16 * KIB];
    let mut filled = 0;
    let (head_bytes, body_bytes) = loop {
        match server.read(&mut buffer[filled..])? {
            0 => return Ok(false),
            bytes => filled += bytes,
        }
        let mut headers = [httparse::EMPTY_HEADER; limits::REQUEST_HEADERS];
        let mut reply = httparse::Response::new(&mut headers);
        let parsed = reply.parse(&buffer[..filled]).map_err(io::Error::other)?;
        if let httparse::Status::Complete(head_bytes) = parsed {
            let body_bytes = if has_a_body { body_length(&reply) } else { Some(0) };
            break (head_bytes as u64, body_bytes);
        }
    };
    client.write_all(&buffer[..filled])?;

    let Some(body_bytes) = body_bytes else {
        // It comes in chunks, and `tiny_http` closes after it once no request can follow.
        server.shutdown(Shutdown::Write)?;
        io::copy(&mut server, &mut client)?;
        return Ok(false);
    };
    let rest = (head_bytes + body_bytes).saturating_sub(filled as u64);
    if rest == 0 {
        return Ok(true);
    }
    let copied = io::copy(&mut server.take(rest), &mut client)?;
    Ok(copied == rest)
}

/// Refuses a request, and reads on for a moment. Closing with input unread would reset the
/// connection, and the client might never see why.
pub fn refuse_and_close(mut client: &TcpStream, refusal: &Refusal) -> io::Result<()> {
    write_refusal(client, refusal)?;
    client.shutdown(Shutdown::Write)?;
    client.set_read_timeout(Some(LINGER))?;
    let began = Instant::now();
    let mut discarded = [0; 16 * KIB];
    while began.elapsed() < LINGER && client.read(&mut discarded)? > 0 {}
    Ok(())
}

pub fn write_refusal(mut client: &TcpStream, refusal: &Refusal) -> io::Result<()> {
    let status = refusal.code.http_status();
    let phrase = tiny_http::StatusCode(status).default_reason_phrase();
    let body = serde_json::to_string(&ErrorBody { error: refusal })?;
    let length = body.len();
    let reply = format!(
        "HTTP/1.1 {status} {phrase}\r\n\
         Content-Type: application/json\r\n\
         Content-Length: {length}\r\n\
         Connection: close\r\n\
         \r\n\
         {body}"
    );
    client.write_all(reply.as_bytes())
}

/// Gives the length of a reply's body, unless that comes in chunks.
fn body_length(reply: &httparse::Response) -> Option<u64> {
    if reply.code == Some(204) {
        return Some(0);
    }
    let header =
        reply.headers.iter().find(|header| header.name.eq_ignore_ascii_case("Content-Length"))?;
    str::from_utf8(header.value).ok()?.parse().ok()
}
