//! What all of the stand-in's routes share: pages, ETags, and the headers of the rate limit.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::Mutex;

use percent_encoding::percent_decode_str;
use relay::model::text::digest;
use serde_json::{Value, json};
use tiny_http::{Header, Request, Response};

use super::{HOURLY_LIMIT, Served, State, shapes};

/// A request, as a route sees it.
pub struct Call {
    pub method: String,
    /// Without its query, and without the `/api/v3` of GitHub Enterprise.
    pub path: String,
    pub query: BTreeMap<String, String>,
    /// Null if it has none.
    pub body: Value,
    segments: Vec<String>,
}

/// A route's reply.
pub struct Answer {
    status: u16,
    /// A string is sent as plain text.
    body: Value,
    headers: BTreeMap<String, String>,
    is_charged: bool,
}

impl Call {
    /// The parts of the path below the repository, if it is there.
    pub fn route(&self) -> Option<Vec<&str>> {
        let segments: Vec<&str> = self.segments.iter().map(String::as_str).collect();
        match &segments[..] {
            // GitHub's links to further pages name the repository by its id.
            ["repos", "acme", "shop", rest @ ..] | ["repositories", "1", rest @ ..] => {
                Some(rest.to_vec())
            }
            _ => None,
        }
    }

    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.query.get(name).map(String::as_str)
    }

    fn new(method: &str, target: &str, body: &str) -> Call {
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let path = path.strip_prefix("/api/v3").unwrap_or(path);
        let decode = |segment| percent_decode_str(segment).decode_utf8_lossy().into_owned();
        Call {
            method: method.to_owned(),
            path: path.to_owned(),
            query: form_urlencoded::parse(query.as_bytes()).into_owned().collect(),
            body: serde_json::from_str(body).unwrap_or_default(),
            segments: path.split('/').skip(1).map(decode).collect(),
        }
    }

    fn link_to_page(&self, page: usize, relation: &str) -> String {
        let mut query = self.query.clone();
        query.insert("page".to_owned(), page.to_string());
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(query).finish();
        let path = self.path.replace("/repos/acme/shop", "/repositories/1");
        format!("<{}{path}?{query}>; rel=\"{relation}\"", shapes::API)
    }
}

impl Answer {
    pub fn new(status: u16, body: Value) -> Answer {
        Answer { status, body, headers: BTreeMap::new(), is_charged: true }
    }

    pub fn ok(body: Value) -> Answer {
        Answer::new(200, body)
    }

    pub fn error(status: u16, message: &str) -> Answer {
        let body = json!({
            "message": message,
            "documentation_url": "https://docs.github.com/rest",
            "status": status.to_string(),
        });
        Answer::new(status, body)
    }

    pub fn not_found() -> Answer {
        Answer::error(404, "Not Found")
    }

    /// The page of a list that a request asks for, with links to the others.
    pub fn page(call: &Call, items: Vec<Value>) -> Answer {
        let number = |name| call.parameter(name).map(|text| text.parse::<usize>().unwrap());
        let size = number("per_page").unwrap_or(30).min(100);
        let page = number("page").unwrap_or(1);
        let last = items.len().div_ceil(size);
        let mut links = Vec::new();
        if page > 1 {
            links.push(call.link_to_page(page - 1, "prev"));
        }
        if page < last {
            links.push(call.link_to_page(page + 1, "next"));
            links.push(call.link_to_page(last, "last"));
        }
        if page > 1 {
            links.push(call.link_to_page(1, "first"));
        }
        let answer = Answer::ok(items.into_iter().skip((page - 1) * size).take(size).collect());
        if links.is_empty() { answer } else { answer.with_header("link", links.join(", ")) }
    }

    /// Makes its body one field of an object.
    pub fn inside(self, mut object: Value, field: &str) -> Answer {
        object[field] = self.body;
        Answer { body: object, ..self }
    }

    pub fn with_header(mut self, name: &str, value: impl ToString) -> Answer {
        self.headers.insert(name.to_owned(), value.to_string());
        self
    }

    pub(super) fn free_of_charge(self) -> Answer {
        Answer { is_charged: false, ..self }
    }

    /// Gives it an ETag, and makes it a 304 if the client has that already. The `Link` header is
    /// no part of the tag, and a 304 has none.
    fn conditional_on(self, known_tag: Option<&str>) -> Answer {
        let tag = format!("W/\"{}\"", digest(self.body.to_string()));
        if known_tag == Some(&tag) {
            return Answer::new(304, Value::Null).with_header("etag", tag).free_of_charge();
        }
        self.with_header("etag", tag)
    }

    fn add_the_rate_limit(&mut self, used: usize) {
        let next_hour = (jiff::Timestamp::now().as_second() / 3600 + 1) * 3600;
        for (name, value) in [
            ("limit", HOURLY_LIMIT.to_string()),
            ("remaining", HOURLY_LIMIT.saturating_sub(used).to_string()),
            ("used", used.to_string()),
            ("reset", next_hour.to_string()),
            ("resource", "core".to_owned()),
        ] {
            self.headers.entry(format!("x-ratelimit-{name}")).or_insert(value);
        }
    }

    fn into_response(self) -> Response<std::io::Cursor<Vec<u8>>> {
        let (kind, body) = match self.body {
            Value::Null => ("text/plain", String::new()),
            Value::String(text) => ("text/plain", text),
            other => ("application/json; charset=utf-8", other.to_string()),
        };
        let mut response = Response::from_data(body).with_status_code(self.status);
        response.add_header(Header::from_bytes("content-type", kind).unwrap());
        for (name, value) in self.headers {
            response.add_header(Header::from_bytes(name, value).unwrap());
        }
        response
    }
}

pub(super) fn respond(mut request: Request, state: &Mutex<State>) {
    // The test may have killed the client, here and below.
    let Ok(body) = std::io::read_to_string(request.as_reader()) else { return };
    let header = |name: &'static str| {
        let found = request.headers().iter().find(|header| header.field.equiv(name));
        found.map(|header| header.value.as_str())
    };
    let host = header("host").unwrap_or_default().to_owned();
    let origin = format!("http://{host}");
    let target = request.url().strip_prefix(&origin).unwrap_or(request.url());
    let call = Call::new(request.method().as_str(), target, &body);

    let mut state = state.lock().unwrap();
    let mut answer = state.answer(&call);
    if call.method == "GET" && answer.status == 200 {
        answer = answer.conditional_on(header("if-none-match"));
    }
    state.charged += usize::from(answer.is_charged);
    answer.add_the_rate_limit(state.charged);
    let method = call.method.clone();
    state.requests.push(Served { host, method, path: target.to_owned(), status: answer.status });
    drop(state);

    record(&call, &answer);
    request.respond(answer.into_response()).ok();
}

fn record(call: &Call, answer: &Answer) {
    let Some(folder) = std::env::var_os("RELAY_GITHUB_RECORD") else { return };
    let exchange = json!({
        "method": call.method,
        "path": call.path,
        "query": call.query,
        "request": call.body,
        "status": answer.status,
        "headers": answer.headers,
        "reply": answer.body,
    });
    std::fs::create_dir_all(&folder).unwrap();
    let (mut file, _) = tempfile::NamedTempFile::new_in(folder).unwrap().keep().unwrap();
    file.write_all(exchange.to_string().as_bytes()).unwrap();
}
