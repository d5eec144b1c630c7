//! What a handler answers with.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek, Write};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde_json::json;
use tiny_http::{Header, Method, Request, Response, ResponseBox};

use super::waiting::Wait;
use crate::model::input::limits::MIB;
use crate::model::refusal::{Code, Refusal};
use crate::store::Files;

const PAGE_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

const FITS_IN_A_SOCKET_BYTES: usize = 128 * 1024;
const IN_MEMORY_BYTES: usize = MIB;

pub enum Reply {
    Now(Answer),
    Later(Wait),
}

pub struct Answer {
    head: Response<io::Empty>,
    body: Body,
}

enum Body {
    Bytes(Vec<u8>),
    /// With its length, if that is known.
    Stream(Box<dyn Read + Send>, Option<usize>),
}

impl From<Answer> for Reply {
    fn from(answer: Answer) -> Self {
        Reply::Now(answer)
    }
}

impl Answer {
    pub fn data(data: impl Serialize) -> Answer {
        #[derive(Serialize)]
        struct Wrapped<T> {
            data: T,
        }
        Answer::bare(Wrapped { data })
    }

    pub fn bare(body: impl Serialize) -> Answer {
        Answer::bytes(
            "application/json",
            serde_json::to_vec(&body).expect("views have string keys"),
        )
    }

    pub fn nothing() -> Answer {
        Answer { head: Response::empty(204), body: Body::Bytes(Vec::new()) }
    }

    pub fn refusal(refusal: &Refusal) -> Answer {
        let answer = Answer::bare(json!({"error": refusal})).status(refusal.code.http_status());
        if refusal.code == Code::Unauthorized {
            answer.header("WWW-Authenticate", "Bearer")
        } else {
            answer
        }
    }

    pub fn page(html: String) -> Answer {
        Answer::bytes("text/html; charset=utf-8", html.into())
            .header("Content-Security-Policy", PAGE_POLICY)
            .header("Referrer-Policy", "same-origin")
    }

    /// Served so that HTML or SVG in it cannot run as the board.
    pub fn download(filename: &str, content_type: &str, file: File) -> Answer {
        let name = utf8_percent_encode(filename, NON_ALPHANUMERIC);
        let length = file.metadata().ok().map(|about| about.len() as usize);
        Answer::stream(content_type, file, length)
            .header("Content-Disposition", &format!("attachment; filename*=UTF-8''{name}"))
            .header("Content-Security-Policy", "default-src 'none'; sandbox")
    }

    /// With no length, it goes in chunks.
    pub fn stream(
        content_type: &str,
        body: impl Read + Send + 'static,
        length: Option<usize>,
    ) -> Answer {
        Answer::with_body(content_type, Body::Stream(Box::new(body), length))
    }

    pub fn bytes(content_type: &str, body: Vec<u8>) -> Answer {
        Answer::with_body(content_type, Body::Bytes(body))
    }

    fn with_body(content_type: &str, body: Body) -> Answer {
        Answer { head: Response::empty(200), body }.header("Content-Type", content_type)
    }

    pub fn status(self, status: u16) -> Answer {
        Answer { head: self.head.with_status_code(status), ..self }
    }

    /// A client that has gone cannot be told, and needs nothing more.
    pub fn send(self, request: Request, files: &Files) {
        let answer =
            self.header("X-Content-Type-Options", "nosniff").header("Cache-Control", "no-store");
        let (body, length) = answer.body.into_reader(files);
        let is_long = length.is_none_or(|bytes| bytes > FITS_IN_A_SOCKET_BYTES);
        let response = answer.head.with_data(body, length).with_chunked_threshold(usize::MAX);
        if is_long {
            // A slow reader would hold a worker for as long as it liked.
            std::thread::Builder::new().spawn(move || request.respond(response)).ok();
        } else {
            respond_in_one_write(request, response).ok();
        }
    }

    pub fn header(self, name: &str, value: &str) -> Answer {
        let header = Header::from_bytes(name, value).expect("header values are ASCII");
        Answer { head: self.head.with_header(header), ..self }
    }
}

impl Body {
    /// A large body waits for its reader on disk, or in memory if the disk is full.
    fn into_reader(self, files: &Files) -> (Box<dyn Read + Send>, Option<usize>) {
        let bytes = match self {
            Body::Stream(reader, length) => return (reader, length),
            Body::Bytes(bytes) => bytes,
        };
        let length = Some(bytes.len());
        if bytes.len() > IN_MEMORY_BYTES {
            match write_to_disk(&bytes, files) {
                Ok(file) => return (Box::new(file), length),
                Err(error) => log::debug!("a large reply stays in memory: {error}"),
            }
        }
        (Box::new(Cursor::new(bytes)), length)
    }
}

/// The file has no name, so nothing is left of it once it is closed.
fn write_to_disk(bytes: &[u8], files: &Files) -> io::Result<File> {
    let mut file = tempfile::tempfile_in(files.scratch())?;
    file.write_all(bytes)?;
    file.rewind()?;
    Ok(file)
}

/// `tiny_http` would send head and body apart, and wake the gate and the client for each.
fn respond_in_one_write(request: Request, response: ResponseBox) -> io::Result<()> {
    let (mut bytes, is_a_head) = (Vec::new(), *request.method() == Method::Head);
    response.raw_print(&mut bytes, request.http_version().clone(), &[], is_a_head, None)?;
    let mut writer = request.into_writer();
    writer.write_all(&bytes)?;
    writer.flush()
}
