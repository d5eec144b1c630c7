//! Parses a request's head within the limits, and writes a copy that is safe for `tiny_http`.

use itertools::Itertools;
use percent_encoding::{CONTROLS, utf8_percent_encode};

use crate::model::input::limits::{self, KIB, MIB};
use crate::model::refusal::{Refusal, RefusalCode};
use crate::server::credentials::Credentials;
use crate::server::router::Route;
use crate::server::routes::ROUTER;

/// Set by the gate alone, so that it can name a waiting request whose client has hung up.
pub const REQUEST_ID_HEADER: &str = "X-Relay-Request";

/// These concern one hop, or are the gate's to set.
const NOT_PASSED_ON: [&str; 7] =
    ["Connection", "Keep-Alive", "Upgrade", "TE", "Expect", "Content-Length", REQUEST_ID_HEADER];

/// A request's line and headers, and what the gate needs to know from them.
pub struct RequestHead {
    /// The head as it is passed on.
    pub rewritten: String,
    /// How many bytes of the input it took.
    pub bytes: usize,
    pub route: Result<&'static Route, Refusal>,
    pub credentials: Credentials,
    pub body_bytes: usize,
    /// It is not a `HEAD` request.
    pub wants_a_body: bool,
    pub keep_alive: bool,
    pub expects_continue: bool,
}

impl RequestHead {
    /// Parses the head at the start of `input`, or gives `None` if more of it is still to come.
    pub fn parse(input: &[u8], id: u64) -> Result<Option<RequestHead>, Refusal> {
        let mut headers = [httparse::EMPTY_HEADER; limits::REQUEST_HEADERS];
        let mut request = httparse::Request::new(&mut headers);
        let Some(bytes) = parse_within_the_limits(&mut request, input)? else { return Ok(None) };
        let headers = &*request.headers;
        let method = request.method.unwrap_or_default();
        let target = utf8_percent_encode(request.path.unwrap_or_default(), CONTROLS).to_string();

        let body_bytes = body_length(headers)?;
        let route = ROUTER.find(method, &target).map(|found| found.route);
        let limit = match &route {
            Ok(route) => route.body_bytes_max,
            Err(_) => limits::JSON_BODY_BYTES,
        };
        if body_bytes > limit {
            let message = format!("The limit for this request's body is {} MiB.", limit / MIB);
            return Err(RefusalCode::TooLarge.because(message));
        }

        let mut rewritten = format!("{method} {target} HTTP/1.1\r\n");
        copy_headers(headers, &mut rewritten);
        rewritten += &format!("Content-Length: {body_bytes}\r\n{REQUEST_ID_HEADER}: {id}\r\n\r\n");
        let asks_to_close =
            values(headers, "Connection").any(|value| value.to_ascii_lowercase().contains("close"));
        let expects_continue =
            values(headers, "Expect").any(|value| value.eq_ignore_ascii_case("100-continue"));
        Ok(Some(RequestHead {
            rewritten,
            bytes,
            route,
            credentials: Credentials::read(method, |name| values(headers, name).next()),
            body_bytes,
            wants_a_body: method != "HEAD",
            keep_alive: request.version == Some(1) && !asks_to_close,
            expects_continue,
        }))
    }
}

/// Gives the length of the head, once it is whole.
fn parse_within_the_limits<'a>(
    request: &mut httparse::Request<'_, 'a>,
    input: &'a [u8],
) -> Result<Option<usize>, Refusal> {
    let allowed = &input[..input.len().min(limits::REQUEST_HEAD_BYTES)];
    match request.parse(allowed) {
        Ok(httparse::Status::Complete(bytes)) => Ok(Some(bytes)),
        Ok(httparse::Status::Partial) if input.len() < limits::REQUEST_HEAD_BYTES => Ok(None),
        Ok(httparse::Status::Partial) | Err(httparse::Error::TooManyHeaders) => {
            Err(RefusalCode::HeadTooLarge.because(format!(
                "The limit for a request's head is {} KiB, in {} headers.",
                limits::REQUEST_HEAD_BYTES / KIB,
                limits::REQUEST_HEADERS
            )))
        }
        Err(error) => {
            Err(RefusalCode::BadRequest.because(format!("This is not HTTP/1.1: {error}.")))
        }
    }
}

fn body_length(headers: &[httparse::Header]) -> Result<usize, Refusal> {
    if values(headers, "Transfer-Encoding").next().is_some() {
        let message = "Send the body with a Content-Length, not in chunks.";
        return Err(RefusalCode::LengthRequired.because(message));
    }
    let is_a_number = |text: &str| !text.is_empty() && text.bytes().all(|b| b.is_ascii_digit());
    match values(headers, "Content-Length").at_most_one() {
        Ok(None) => Ok(0),
        // A number too large to be read is over any limit.
        Ok(Some(length)) if is_a_number(&length) => Ok(length.parse().unwrap_or(usize::MAX)),
        _ => Err(RefusalCode::BadRequest.because("Send one Content-Length, as a number.")),
    }
}

fn copy_headers(headers: &[httparse::Header], head: &mut String) {
    for httparse::Header { name, value } in headers {
        if NOT_PASSED_ON.iter().any(|own| own.eq_ignore_ascii_case(name)) {
            continue;
        }
        // `tiny_http` drops the whole connection over one byte that is not ASCII, as in another
        // site's cookie.
        let value = String::from_utf8_lossy(value);
        let parts: Vec<_> = value.split(';').filter(|part| part.is_ascii()).collect();
        if !parts.is_empty() {
            head.extend([name, ": ", &parts.join(";"), "\r\n"]);
        }
    }
}

/// Gives the value of each header that has this name.
fn values(headers: &[httparse::Header], name: &str) -> impl Iterator<Item = String> {
    headers
        .iter()
        .filter(move |header| header.name.eq_ignore_ascii_case(name))
        .map(|header| String::from_utf8_lossy(header.value).trim().to_owned())
}
