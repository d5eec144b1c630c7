//! What a handler answers with.

use std::fs::File;
use std::io::{self, Cursor, Write};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde_json::json;
use tiny_http::{Header, Method, Request, Response, ResponseBox};

use super::waiting::Wait;
use crate::model::refusal::{Code, Refusal};

const PAGE_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

const FITS_IN_A_SOCKET_BYTES: usize = 128 * 1024;

pub enum Reply {
    Now(Answer),
    Later(Wait),
}

pub struct Answer(ResponseBox);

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
        Answer(Response::empty(204).boxed())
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
        Answer(Response::from_file(file).boxed())
            .header("Content-Type", content_type)
            .header("Content-Disposition", &format!("attachment; filename*=UTF-8''{name}"))
            .header("Content-Security-Policy", "default-src 'none'; sandbox")
    }

    /// With no length, it goes in chunks.
    pub fn stream(
        content_type: &str,
        body: impl std::io::Read + Send + 'static,
        length: Option<usize>,
    ) -> Answer {
        Answer(Response::new(200.into(), Vec::new(), body, length, None).boxed())
            .header("Content-Type", content_type)
    }

    pub fn bytes(content_type: &str, body: Vec<u8>) -> Answer {
        let length = Some(body.len());
        Answer::stream(content_type, Cursor::new(body), length)
    }

    pub fn status(self, status: u16) -> Answer {
        Answer(self.0.with_status_code(status))
    }

    /// A client that has gone cannot be told, and needs nothing more.
    pub fn send(self, request: Request) {
        let answer =
            self.header("X-Content-Type-Options", "nosniff").header("Cache-Control", "no-store");
        let is_long = answer.0.data_length().is_none_or(|bytes| bytes > FITS_IN_A_SOCKET_BYTES);
        let response = answer.0.with_chunked_threshold(usize::MAX);
        if is_long {
            // A slow reader would hold a worker for as long as it liked.
            std::thread::Builder::new().spawn(move || request.respond(response)).ok();
        } else {
            respond_in_one_write(request, response).ok();
        }
    }

    pub fn header(self, name: &str, value: &str) -> Answer {
        Answer(
            self.0.with_header(Header::from_bytes(name, value).expect("header values are ASCII")),
        )
    }
}

/// `tiny_http` would send head and body apart, and wake the gate and the client for each.
fn respond_in_one_write(request: Request, response: ResponseBox) -> io::Result<()> {
    let (mut bytes, is_a_head) = (Vec::new(), *request.method() == Method::Head);
    response.raw_print(&mut bytes, request.http_version().clone(), &[], is_a_head, None)?;
    let mut writer = request.into_writer();
    writer.write_all(&bytes)?;
    writer.flush()
}
