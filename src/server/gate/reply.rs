//! Copies one reply from `tiny_http` to the client.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::os::unix::net::UnixStream;

use crate::model::input::limits::{self, KIB};

/// Says whether both connections can take another request.
pub fn pass_on(
    mut server: &UnixStream,
    mut client: &TcpStream,
    has_a_body: bool,
) -> io::Result<bool> {
    let (mut start, mut filled) = ([0; 16 * KIB], 0);
    let length = loop {
        match server.read(&mut start[filled..])? {
            0 => return Ok(false),
            bytes => filled += bytes,
        }
        let mut headers = [httparse::EMPTY_HEADER; limits::REQUEST_HEADERS];
        let mut reply = httparse::Response::new(&mut headers);
        if let httparse::Status::Complete(head) =
            reply.parse(&start[..filled]).map_err(io::Error::other)?
        {
            break if has_a_body { body_length(&reply) } else { Some(0) }
                .map(|body| head as u64 + body);
        }
    };
    client.write_all(&start[..filled])?;
    match length.map(|length| length.saturating_sub(filled as u64)) {
        Some(0) => Ok(true),
        Some(rest) => Ok(io::copy(&mut server.take(rest), &mut client)? == rest),
        // It comes in chunks, and `tiny_http` closes after it once no request can follow.
        None => server
            .shutdown(Shutdown::Write)
            .and_then(|()| io::copy(&mut server, &mut client))
            .map(|_| false),
    }
}

fn body_length(reply: &httparse::Response) -> Option<u64> {
    if reply.code == Some(204) {
        return Some(0);
    }
    let header =
        reply.headers.iter().find(|header| header.name.eq_ignore_ascii_case("Content-Length"))?;
    str::from_utf8(header.value).ok()?.parse().ok()
}
