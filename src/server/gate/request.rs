//! Reads one whole request from a client, within the limits, and writes a clean copy of its head.

use std::fmt::Write as _;
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use percent_encoding::{CONTROLS, utf8_percent_encode};
use tempfile::SpooledTempFile;

use super::REQUEST_ID_HEADER;
use super::bodies::{self, Bodies, KeylessRoom};
use crate::board::Board;
use crate::model::input::limits::{self, KIB, MIB};
use crate::model::refusal::{Code, Refusal};
use crate::server::credentials::Credentials;
use crate::server::routes::{self, Route};

/// These concern one hop, or are the gate's to set.
const NOT_PASSED_ON: [&str; 7] =
    ["Connection", "Keep-Alive", "Upgrade", "TE", "Expect", "Content-Length", REQUEST_ID_HEADER];

pub struct Incoming<'a> {
    client: &'a TcpStream,
    /// Read from the client but not yet part of a request.
    unread: Vec<u8>,
}

pub struct Request<'a> {
    head: String,
    body: SpooledTempFile,
    _room: Option<KeylessRoom<'a>>,
    pub body_bytes: usize,
    pub route: Option<&'static Route>,
    pub keep_alive: bool,
}

pub enum Rejected {
    Gone,
    Refused(Refusal),
}

struct Head {
    clean: String,
    route: Result<&'static Route, Refusal>,
    bytes: usize,
    body_bytes: usize,
    keep_alive: bool,
    expects_continue: bool,
    credentials: Credentials,
}

impl<'a> Incoming<'a> {
    pub fn new(client: &'a TcpStream) -> Self {
        Incoming { client, unread: Vec::new() }
    }

    pub fn next<'b>(
        &mut self,
        id: u64,
        board: &Board,
        bodies: &'b Bodies,
    ) -> Result<Request<'b>, Rejected> {
        let deadline = Instant::now() + limits::REQUEST_TIME;
        let head = loop {
            match parse_head(&self.unread, id)? {
                Some(head) => break head,
                None if self.unread.is_empty() => {
                    self.fill(deadline).map_err(|_| Rejected::Gone)?
                }
                None => self.fill(deadline)?,
            }
        };
        self.unread.drain(..head.bytes);
        let room = bodies.admit(&head.route, &head.credentials, head.body_bytes, board)?;
        if head.expects_continue {
            self.client.write_all(b"HTTP/1.1 100 Continue\r\n\r\n").map_err(|_| Rejected::Gone)?;
        }
        let (mut body, mut received) =
            (tempfile::spooled_tempfile_in(bodies::IN_MEMORY_BYTES, board.files().scratch()), 0);
        loop {
            let bytes = self.unread.len().min(head.body_bytes - received);
            body.write_all(self.unread.drain(..bytes).as_slice()).map_err(|error| {
                let code = if error.kind() == ErrorKind::StorageFull {
                    Code::DiskFull
                } else {
                    Code::Internal
                };
                code.because(format!("The board could not hold the request: {error}."))
            })?;
            received += bytes;
            if received == head.body_bytes {
                return Ok(Request {
                    head: head.clean,
                    body,
                    _room: room,
                    body_bytes: head.body_bytes,
                    route: head.route.ok(),
                    keep_alive: head.keep_alive,
                });
            }
            self.fill(
                deadline + Duration::from_secs((received / limits::UPLOAD_BYTES_PER_SECOND) as u64),
            )?;
        }
    }

    fn fill(&mut self, deadline: Instant) -> Result<(), Rejected> {
        let mut chunk = [0; 16 * KIB];
        let left = deadline.saturating_duration_since(Instant::now());
        let read = match self.client.set_read_timeout(Some(left)) {
            Ok(()) => self.client.read(&mut chunk),
            Err(_) => Err(ErrorKind::TimedOut.into()),
        };
        match read.map_err(|error| error.kind()) {
            Ok(bytes @ 1..) => self.unread.extend(&chunk[..bytes]),
            Err(ErrorKind::Interrupted) => {}
            Err(ErrorKind::WouldBlock | ErrorKind::TimedOut) => {
                let limit = limits::REQUEST_TIME.as_secs();
                Err(Code::RequestTimeout
                    .because(format!("The limit for sending a request is {limit} s.")))?;
            }
            _ => return Err(Rejected::Gone),
        }
        Ok(())
    }
}

impl Request<'_> {
    pub fn wants_a_body(&self) -> bool {
        !self.head.starts_with("HEAD ")
    }

    /// Passes the request on, and gives up the room that its body took.
    pub fn send(mut self, server: &mut impl Write) -> io::Result<()> {
        self.body.rewind()?;
        // With room for a small request whole, since each write wakes a thread at the other end.
        let mut server = io::BufWriter::with_capacity(2 * limits::REQUEST_HEAD_BYTES, server);
        server.write_all(self.head.as_bytes())?;
        io::copy(&mut self.body, &mut server)?;
        server.flush()
    }
}

impl From<Refusal> for Rejected {
    fn from(refusal: Refusal) -> Self {
        Rejected::Refused(refusal)
    }
}

fn parse_head(input: &[u8], id: u64) -> Result<Option<Head>, Refusal> {
    let mut headers = [httparse::EMPTY_HEADER; limits::REQUEST_HEADERS];
    let mut request = httparse::Request::new(&mut headers);
    let bytes = match request.parse(&input[..input.len().min(limits::REQUEST_HEAD_BYTES)]) {
        Ok(httparse::Status::Complete(bytes)) => bytes,
        Ok(httparse::Status::Partial) if input.len() < limits::REQUEST_HEAD_BYTES => {
            return Ok(None);
        }
        Ok(httparse::Status::Partial) | Err(httparse::Error::TooManyHeaders) => {
            let (size, count) = (limits::REQUEST_HEAD_BYTES / KIB, limits::REQUEST_HEADERS);
            let message =
                format!("The limit for a request's head is {size} KiB, in {count} headers.");
            return Err(Code::HeadTooLarge.because(message));
        }
        Err(error) => {
            return Err(Code::BadRequest.because(format!("This is not HTTP/1.1: {error}.")));
        }
    };
    let values = |name: &'static str| {
        let named =
            request.headers.iter().filter(move |header| header.name.eq_ignore_ascii_case(name));
        named.map(|header| String::from_utf8_lossy(header.value).trim().to_owned())
    };
    if values("Transfer-Encoding").next().is_some() {
        return Err(
            Code::LengthRequired.because("Send the body with a Content-Length, not in chunks.")
        );
    }
    let body_bytes = match values("Content-Length").collect::<Vec<_>>().as_slice() {
        [] => 0,
        [length] if !length.is_empty() && length.bytes().all(|byte| byte.is_ascii_digit()) => {
            length.parse().unwrap_or(usize::MAX)
        }
        _ => return Err(Code::BadRequest.because("Send one Content-Length, as a number.")),
    };
    let method = request.method.unwrap_or_default();
    let target = utf8_percent_encode(request.path.unwrap_or_default(), CONTROLS).to_string();
    let route = routes::find(method, &target).map(|(route, _)| route);
    let limit = route.as_ref().map_or(limits::JSON_BODY_BYTES, |route| route.body_limit);
    if body_bytes > limit {
        return Err(Code::TooLarge
            .because(format!("The limit for this request's body is {} MiB.", limit / MIB)));
    }

    let mut clean = format!("{method} {target} HTTP/1.1\r\n");
    for httparse::Header { name, value } in request.headers.iter() {
        // `tiny_http` drops the whole connection over one byte that is not ASCII, as in another
        // site's cookie.
        let value = String::from_utf8_lossy(value);
        let parts: Vec<_> = value.split(';').filter(|part| part.is_ascii()).collect();
        if !parts.is_empty() && !NOT_PASSED_ON.iter().any(|own| own.eq_ignore_ascii_case(name)) {
            write!(clean, "{name}: {}\r\n", parts.join(";")).ok();
        }
    }
    write!(clean, "Content-Length: {body_bytes}\r\n{REQUEST_ID_HEADER}: {id}\r\n\r\n").ok();
    Ok(Some(Head {
        clean,
        route,
        bytes,
        body_bytes,
        keep_alive: request.version == Some(1)
            && !values("Connection").any(|value| value.to_ascii_lowercase().contains("close")),
        expects_continue: values("Expect").any(|value| value.eq_ignore_ascii_case("100-continue")),
        credentials: Credentials::read(method, |name| values(name).next()),
    }))
}
