//! An HTTP response, and how it is sent without holding a worker.

use std::fs::File;
use std::io::{self, Cursor, Read, Seek, Write};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use tiny_http::{Header, Method, Request, ResponseBox};

use crate::model::input::limits::{KIB, MIB};
use crate::model::refusal::{Refusal, RefusalCode};
use crate::store::FileStore;
use crate::web::pages::remedy::advice;

const PAGE_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; \
    frame-ancestors 'none'";

const FITS_IN_A_SOCKET_BYTES: usize = 128 * KIB;
const IN_MEMORY_BYTES: usize = MIB;

/// A status, headers and a body, ready to be sent.
pub struct Response {
    head: tiny_http::Response<io::Empty>,
    body: ResponseBody,
}

/// The bytes of a response, in memory or still to be read.
pub enum ResponseBody {
    Bytes(Vec<u8>),
    /// With no length, it goes in chunks.
    Stream {
        reader: Box<dyn Read + Send>,
        length: Option<usize>,
    },
}

/// The body of a response that refuses a request.
#[derive(Serialize)]
pub struct ErrorBody<'a> {
    pub error: &'a Refusal,
}

impl Response {
    pub fn new(media_type: &str, body: ResponseBody) -> Response {
        Response { head: tiny_http::Response::empty(200), body }.header("Content-Type", media_type)
    }

    pub fn json(body: &impl Serialize) -> Response {
        let bytes = serde_json::to_vec(body).expect("views have string keys");
        Response::new("application/json", ResponseBody::Bytes(bytes))
    }

    pub fn text(media_type: &str, text: impl Into<String>) -> Response {
        Response::new(media_type, ResponseBody::Bytes(text.into().into_bytes()))
    }

    pub fn no_content() -> Response {
        Response { head: tiny_http::Response::empty(204), body: ResponseBody::Bytes(Vec::new()) }
    }

    /// A refusal that also has its message as `html`, with the remedies drawn as buttons.
    pub fn refusal_with_buttons(refusal: &Refusal) -> Response {
        let mut body = serde_json::json!(ErrorBody { error: refusal });
        body["error"]["html"] = advice(&refusal.message).into_string().into();
        Response::json(&body).status(refusal.code.http_status())
    }

    pub fn refusal(refusal: &Refusal) -> Response {
        let response =
            Response::json(&ErrorBody { error: refusal }).status(refusal.code.http_status());
        if refusal.code == RefusalCode::Unauthorized {
            response.header("WWW-Authenticate", "Bearer")
        } else {
            response
        }
    }

    pub fn page(html: String) -> Response {
        Response::text("text/html; charset=utf-8", html)
            .header("Content-Security-Policy", PAGE_POLICY)
            .header("Referrer-Policy", "same-origin")
    }

    /// Has a browser save the body, so that HTML or SVG in it cannot run as the board.
    pub fn saved_as(self, filename: &str) -> Response {
        let name = utf8_percent_encode(filename, NON_ALPHANUMERIC);
        self.header("Content-Disposition", &format!("attachment; filename*=UTF-8''{name}"))
            .header("Content-Security-Policy", "default-src 'none'; sandbox")
    }

    pub fn status(self, status: u16) -> Response {
        Response { head: self.head.with_status_code(status), ..self }
    }

    pub fn header(self, name: &str, value: &str) -> Response {
        let header = Header::from_bytes(name, value).expect("header values are ASCII");
        Response { head: self.head.with_header(header), ..self }
    }

    /// Sends it in answer to a request. A client that has gone needs nothing more.
    pub fn send(self, request: Request, files: &FileStore) {
        let Response { head, body } =
            self.header("X-Content-Type-Options", "nosniff").header("Cache-Control", "no-store");
        let (reader, length) = body.into_reader(files);
        let response = head.with_data(reader, length).with_chunked_threshold(usize::MAX);
        if length.is_some_and(|bytes| bytes <= FITS_IN_A_SOCKET_BYTES) {
            return log_if_unsent(respond_in_one_write(request, response));
        }
        // A slow reader would hold a worker for as long as it liked.
        let respond = move || log_if_unsent(request.respond(response));
        if let Err(error) = std::thread::Builder::new().spawn(respond) {
            log::warn!("There is no thread for a long reply: {error}");
        }
    }
}

impl ResponseBody {
    pub fn file(file: File) -> ResponseBody {
        // Without its length, the file is still sent whole.
        let length = file.metadata().ok().map(|metadata| metadata.len() as usize);
        ResponseBody::Stream { reader: Box::new(file), length }
    }

    /// Gives a reader and its length. A large body waits on disk, or in memory if the disk is full.
    fn into_reader(self, files: &FileStore) -> (Box<dyn Read + Send>, Option<usize>) {
        let bytes = match self {
            ResponseBody::Stream { reader, length } => return (reader, length),
            ResponseBody::Bytes(bytes) => bytes,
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

/// Writes a file that has no name, so that nothing is left of it once it is closed.
fn write_to_disk(bytes: &[u8], files: &FileStore) -> io::Result<File> {
    let mut file = tempfile::tempfile_in(files.scratch())?;
    file.write_all(bytes)?;
    file.rewind()?;
    Ok(file)
}

/// Sends head and body together. `tiny_http` would wake the gate and the client for each.
fn respond_in_one_write(request: Request, response: ResponseBox) -> io::Result<()> {
    let omits_the_body = *request.method() == Method::Head;
    let mut bytes = Vec::new();
    response.raw_print(&mut bytes, request.http_version().clone(), &[], omits_the_body, None)?;
    let mut writer = request.into_writer();
    writer.write_all(&bytes)?;
    writer.flush()
}

fn log_if_unsent(sent: io::Result<()>) {
    if let Err(error) = sent {
        log::debug!("a reply did not reach its client: {error}");
    }
}
