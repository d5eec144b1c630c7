//! Reads one whole request from a client, within the limits on its size and its time.

use std::io::{self, BufWriter, ErrorKind, Read, Seek, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use tempfile::SpooledTempFile;

use super::head::RequestHead;
use super::large_bodies::{self, KeylessReservation, LargeBodies};
use crate::board::Board;
use crate::model::input::limits::{self, KIB};
use crate::model::refusal::{Refusal, RefusalCode};

/// Reads the requests that come on one connection.
pub struct RequestReader<'a> {
    client: &'a TcpStream,
    /// Read from the client but not yet part of a request.
    buffer: Vec<u8>,
}

/// A request that has been read to its end.
pub struct WholeRequest<'a> {
    pub head: RequestHead,
    body: SpooledTempFile,
    _reservation: Option<KeylessReservation<'a>>,
}

/// Why no request was read.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("the client has gone")]
    ClientGone,
    #[error(transparent)]
    Refused(#[from] Refusal),
}

impl<'a> RequestReader<'a> {
    pub fn new(client: &'a TcpStream) -> Self {
        RequestReader { client, buffer: Vec::new() }
    }

    pub fn read<'b>(
        &mut self,
        id: u64,
        board: &Board,
        large_bodies: &'b LargeBodies,
    ) -> Result<WholeRequest<'b>, ReadError> {
        let deadline = Instant::now() + limits::REQUEST_TIME;
        let head = self.read_head(id, deadline)?;
        let reservation = large_bodies.admit(&head, board)?;
        if head.expects_continue {
            let go_on = b"HTTP/1.1 100 Continue\r\n\r\n";
            self.client.write_all(go_on).map_err(|_| ReadError::ClientGone)?;
        }
        let body = self.read_body(head.body_bytes, deadline, board)?;
        Ok(WholeRequest { head, body, _reservation: reservation })
    }

    fn read_head(&mut self, id: u64, deadline: Instant) -> Result<RequestHead, ReadError> {
        loop {
            if let Some(head) = RequestHead::parse(&self.buffer, id)? {
                self.buffer.drain(..head.bytes);
                return Ok(head);
            }
            match self.read_more(deadline) {
                // A connection that has only been idle is closed without a word.
                Err(_) if self.buffer.is_empty() => return Err(ReadError::ClientGone),
                read => read?,
            }
        }
    }

    fn read_body(
        &mut self,
        length: usize,
        deadline: Instant,
        board: &Board,
    ) -> Result<SpooledTempFile, ReadError> {
        let scratch = board.files().scratch();
        let mut body = tempfile::spooled_tempfile_in(large_bodies::IN_MEMORY_BYTES, scratch);
        let mut received = 0;
        loop {
            let bytes = self.buffer.len().min(length - received);
            body.write_all(self.buffer.drain(..bytes).as_slice()).map_err(cannot_hold)?;
            received += bytes;
            if received == length {
                return Ok(body);
            }
            let earned_s = received / limits::UPLOAD_BYTES_PER_SECOND;
            self.read_more(deadline + Duration::from_secs(earned_s as u64))?;
        }
    }

    fn read_more(&mut self, deadline: Instant) -> Result<(), ReadError> {
        let time_left = deadline.saturating_duration_since(Instant::now());
        // A timeout of zero is refused.
        if self.client.set_read_timeout(Some(time_left)).is_err() {
            return Err(too_slow().into());
        }
        let mut chunk = [0; 16 * KIB];
        match self.client.read(&mut chunk).map_err(|error| error.kind()) {
            Ok(bytes @ 1..) => self.buffer.extend(&chunk[..bytes]),
            Err(ErrorKind::Interrupted) => {}
            Err(ErrorKind::WouldBlock | ErrorKind::TimedOut) => return Err(too_slow().into()),
            Ok(0) | Err(_) => return Err(ReadError::ClientGone),
        }
        Ok(())
    }
}

impl WholeRequest<'_> {
    /// Passes the request on, and gives up the room that its body took.
    pub fn send(mut self, server: &mut impl Write) -> io::Result<()> {
        self.body.rewind()?;
        // With room for a small request whole, since each write wakes a thread at the other end.
        let mut server = BufWriter::with_capacity(2 * limits::REQUEST_HEAD_BYTES, server);
        server.write_all(self.head.rewritten.as_bytes())?;
        io::copy(&mut self.body, &mut server)?;
        server.flush()
    }
}

fn too_slow() -> Refusal {
    let limit = limits::REQUEST_TIME.as_secs();
    RefusalCode::RequestTimeout.because(format!("The limit for sending a request is {limit} s."))
}

fn cannot_hold(error: io::Error) -> Refusal {
    let code = if error.kind() == ErrorKind::StorageFull {
        RefusalCode::DiskFull
    } else {
        RefusalCode::Internal
    };
    code.because(format!("The board could not hold the request: {error}."))
}
