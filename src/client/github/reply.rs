//! One reply of GitHub's API, and what its status and headers mean.

use std::collections::BTreeMap;
use std::time::Duration;

use itertools::Itertools;
use jiff::fmt::rfc2822::DateTimeParser;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::error::{Error, RateLimit, Result};
use crate::model::text;

/// What GitHub's docs ask for after a rate limit that names no time.
const DEFAULT_PAUSE: Duration = Duration::from_secs(60);
/// No limit lasts longer, so a later time comes from a wrong clock.
pub(super) const PAUSE_MAX: Duration = Duration::from_secs(3600);
/// A secondary limit may come with no header of its own, and differ from other 403s only in these.
const SIGNS_OF_A_SECONDARY_LIMIT: [&str; 2] = ["secondary rate limit", "abuse detection"];
const ANONYMOUS_HOURLY_LIMIT: u64 = 60;
const MESSAGE_CHARS: usize = 500;

/// A reply's status, headers and body.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Reply {
    /// What was asked for.
    pub path: String,
    /// It is 304 if nothing has changed. The body is then the one that was kept.
    pub status: u16,
    /// By their names in lower case.
    pub headers: BTreeMap<String, String>,
    pub body: String,
}

impl Reply {
    /// Reads what `gh api --include` prints.
    pub(super) fn parse(path: &str, output: &str) -> Option<Reply> {
        let (head, body) = output.split_once("\n\r\n")?;
        let mut lines = head.lines();
        let status = lines.next()?.strip_prefix("HTTP/")?.split(' ').nth(1)?.parse().ok()?;
        let mut headers = BTreeMap::new();
        for (name, value) in lines.filter_map(|line| line.split_once(':')) {
            headers.insert(name.to_lowercase(), value.trim().to_owned());
        }
        Some(Reply { path: path.to_owned(), status, headers, body: body.to_owned() })
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(String::as_str)
    }

    /// Whether it is the same as the last time that this machine asked.
    pub fn is_unchanged(&self) -> bool {
        self.status == 304
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_str(&self.body).map_err(|error| self.unreadable(error))
    }

    /// The items of a page, which lie at a JSON pointer. That is empty for a plain list.
    pub fn items<T: DeserializeOwned>(&self, pointer: &str) -> Result<Vec<T>> {
        let page: Value = self.json()?;
        let items = page.pointer(pointer).unwrap_or(&Value::Null);
        serde::Deserialize::deserialize(items).map_err(|error| self.unreadable(error))
    }

    /// The path of the next page. The link's host is left out, so that no reply can lead elsewhere.
    pub fn next_page(&self) -> Option<String> {
        let (before, _) = self.header("link")?.split_once(">; rel=\"next\"")?;
        let (_, url) = before.rsplit_once('<')?;
        let (_host, path) = url.split_once("://")?.1.split_once('/')?;
        let path = path.strip_prefix("api/v3/").unwrap_or(path);
        if path.contains("://") { None } else { Some(path.to_owned()) }
    }

    /// The time on GitHub's own clock at which it answered.
    pub fn date(&self) -> Option<jiff::Timestamp> {
        DateTimeParser::new().parse_timestamp(self.header("date")?).ok()
    }

    /// Whether it is GraphQL's, and lists errors. That API gives them with status 200, a rate limit too.
    pub(super) fn has_query_errors(&self) -> bool {
        let lists_errors = |body: Value| body["errors"].is_array();
        self.path == "graphql" && self.status == 200 && self.json().is_ok_and(lists_errors)
    }

    /// The error that it stands for, if its status is one.
    pub(super) fn error(&self, host: &str) -> Option<Error> {
        if self.has_query_errors() {
            return self.rate_limit(&self.message());
        }
        if self.status < 400 {
            return None;
        }
        let path = self.path.split('?').next().unwrap_or_default().to_owned();
        let message = self.message();
        let is_anonymous = self.number("x-ratelimit-limit") == Some(ANONYMOUS_HOURLY_LIMIT);
        let error = match self.status {
            // `gh` sends no token if it has none for this host, and a private repository is then a 404.
            403 | 404 if is_anonymous => Error::SignedOut { host: host.to_owned() },
            401 => Error::SignInExpired { host: host.to_owned() },
            403 | 429 => self.rate_limit(&message).unwrap_or_else(|| {
                let needs = self.header("x-accepted-github-permissions").map(str::to_owned);
                Error::Forbidden { path, message, needs }
            }),
            404 | 410 => Error::NotFound { path },
            status @ 500.. => Error::ServerError { status },
            status => Error::Refused { path, status, message },
        };
        Some(error)
    }

    fn rate_limit(&self, message: &str) -> Option<Error> {
        let is_used_up = self.header("x-ratelimit-remaining") == Some("0");
        let asked_for = self.number("retry-after");
        let is_secondary = self.status == 429
            || asked_for.is_some()
            || SIGNS_OF_A_SECONDARY_LIMIT.iter().any(|sign| message.contains(sign));
        if !is_used_up && !is_secondary {
            return None;
        }
        let limit = if is_used_up { RateLimit::Primary } else { RateLimit::Secondary };
        let until_the_reset = if is_used_up { self.seconds_until_the_reset() } else { None };
        let wait = asked_for.max(until_the_reset).map_or(DEFAULT_PAUSE, Duration::from_secs);
        let retry_after = wait.clamp(Duration::from_secs(1), PAUSE_MAX);
        Some(Error::RateLimited { limit, retry_after })
    }

    /// It goes by GitHub's clock alone, since this machine's may be wrong.
    fn seconds_until_the_reset(&self) -> Option<u64> {
        let now = u64::try_from(self.date()?.as_second()).ok()?;
        Some(self.number("x-ratelimit-reset")?.saturating_sub(now))
    }

    fn number(&self, header: &str) -> Option<u64> {
        self.header(header)?.parse().ok()
    }

    /// What an error's body says, with the details that a 422 lists.
    fn message(&self) -> String {
        let body: Value = serde_json::from_str(&self.body).unwrap_or_default();
        let mut parts = Vec::new();
        if !self.has_query_errors() {
            parts.push(body["message"].as_str().unwrap_or(&self.body));
        }
        for detail in body["errors"].as_array().into_iter().flatten() {
            parts.extend(detail["message"].as_str().or(detail.as_str()));
        }
        let message = parts.iter().map(|part| part.trim_end_matches('.')).join(". ");
        text::first_line(&text::printable(&message), MESSAGE_CHARS)
    }

    fn unreadable(&self, error: serde_json::Error) -> Error {
        Error::Unreadable { path: self.path.clone(), reason: error.to_string() }
    }
}
