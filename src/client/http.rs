//! Sends requests to the board's endpoints, and reads the replies.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::time::{Duration, Instant};

use backon::{BlockingRetryable, ConstantBuilder};
use serde::de::DeserializeOwned;
use serde_json::Value;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{AsSendBody, http};

use super::address::Address;
use super::error::{Error, Result};
use super::received::Received;
use crate::model::api::description::body::FileBytes;
use crate::model::api::description::path::NoPath;
use crate::model::api::description::reply::{BytesReply, JsonReply};
use crate::model::api::description::{ContentFormat, Endpoint, PreparedEndpoint, Request};
use crate::model::ids;
use crate::model::protocol::LEASE_HEADER;
use crate::model::refusal::{CONFIRM_HEADER, IDEMPOTENCY_HEADER};

/// Longer than any request is held, so that silence this long means a dead connection.
const SILENCE_MAX: Duration = Duration::from_secs(75);
const CONNECT_TIME_MAX: Duration = Duration::from_secs(10);
/// With its jitter, the pause is up to twice this.
const PAUSE_BETWEEN_TRIES: Duration = Duration::from_millis(170);

/// A connection to one board, with the key that it is called with.
#[derive(Clone)]
pub struct Client {
    agent: ureq::Agent,
    address: Address,
    key: String,
    /// How long a request is tried again while the board is down.
    patience: Duration,
}

/// The status of a successful reply, and its JSON without the envelope.
struct JsonResponse {
    status: u16,
    json: Value,
}

impl Client {
    pub fn new(address: Address, key: String) -> Client {
        let mut config = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
            .user_agent(concat!("relay/", env!("CARGO_PKG_VERSION")))
            .timeout_connect(Some(CONNECT_TIME_MAX))
            .timeout_per_read(Some(SILENCE_MAX))
            .timeout_per_write(Some(SILENCE_MAX));
        if address.is_loopback() {
            config = config.proxy(None);
        }
        Client { agent: config.build().new_agent(), address, key, patience: Duration::ZERO }
    }

    /// Keeps trying for this long while the board is down, where a second try can do no harm.
    pub fn with_patience(self, patience: Duration) -> Client {
        Client { patience, ..self }
    }

    pub fn address(&self) -> &Address {
        &self.address
    }

    pub fn key(&self) -> &str {
        &self.key
    }

    /// Sends a request, and reads its reply.
    pub fn call<Q, R>(&self, endpoint: PreparedEndpoint<Q, R>) -> Result<R::Value>
    where
        R: JsonReply<Value: DeserializeOwned>,
    {
        self.read(self.send_patiently(&endpoint.into_request(), None)?)
    }

    /// Sends a request, and keeps its reply unread. This is for a reply that is to be passed on
    /// whole, or that is not needed.
    pub fn send<Q, R: JsonReply>(
        &self,
        endpoint: PreparedEndpoint<Q, R>,
    ) -> Result<Received<R::Value>> {
        self.send_request(&endpoint.into_request(), None).map(Received::new)
    }

    /// Sends a request whose types are no longer known, with a value for `Relay-Confirm` if given.
    pub fn send_request(&self, request: &Request, confirmation: Option<&str>) -> Result<Value> {
        Ok(self.send_patiently(request, confirmation)?.json)
    }

    pub fn download<Q, R: BytesReply>(&self, endpoint: PreparedEndpoint<Q, R>) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.download_into(endpoint, &mut bytes)?;
        Ok(bytes)
    }

    pub fn download_into<Q, R: BytesReply>(
        &self,
        endpoint: PreparedEndpoint<Q, R>,
        file: &mut dyn Write,
    ) -> Result<()> {
        self.exchange(self.head(&endpoint.into_request()), (), None, file)?;
        Ok(())
    }

    /// Sends a request once, and gives it up if its reply has not come within the time limit.
    pub(super) fn call_within<Q, R>(
        &self,
        time_limit: Duration,
        endpoint: PreparedEndpoint<Q, R>,
    ) -> Result<R::Value>
    where
        R: JsonReply<Value: DeserializeOwned>,
    {
        let request = endpoint.into_request();
        let (status, reply) = self.send_json(&request, &[], Some(time_limit))?;
        self.read(self.parse(&request, status, &reply)?)
    }

    /// Sends a file of a job's as a request's body.
    pub(super) fn upload<Q, R>(
        &self,
        endpoint: Endpoint<NoPath, Q, FileBytes, R>,
        lease_token: &str,
        file: File,
    ) -> Result<R::Value>
    where
        R: JsonReply<Value: DeserializeOwned>,
    {
        let request = endpoint.into_request();
        let head = self.head(&request).header(LEASE_HEADER, lease_token);
        let mut reply = Vec::new();
        let status = self.exchange(head, file, None, &mut reply)?;
        self.read(self.parse(&request, status, &reply)?)
    }

    fn send_patiently(
        &self,
        request: &Request,
        confirmation: Option<&str>,
    ) -> Result<JsonResponse> {
        let mut headers = Vec::new();
        if let Some(confirmation) = confirmation {
            headers.push((CONFIRM_HEADER, confirmation.to_owned()));
        }
        if request.endpoint.replays_repeats {
            headers.push((IDEMPOTENCY_HEADER, ids::random_hex(16)));
        }
        let may_repeat = request.endpoint.method == "GET" || request.endpoint.replays_repeats;
        let began = Instant::now();
        let is_worth_another_try = |error: &Error| {
            let is_harmless = error.is_safe_to_retry() || (may_repeat && error.is_transient());
            is_harmless && began.elapsed() < self.patience
        };
        let pauses = ConstantBuilder::new()
            .with_delay(PAUSE_BETWEEN_TRIES)
            .with_jitter()
            .without_max_times();
        let send = || self.send_json(request, &headers, None);
        let (status, reply) = send.retry(pauses).when(is_worth_another_try).call()?;
        self.parse(request, status, &reply)
    }

    /// Sends a request once, and gives the status and the bytes of its successful reply.
    fn send_json(
        &self,
        request: &Request,
        headers: &[(&str, String)],
        time_limit: Option<Duration>,
    ) -> Result<(u16, Vec<u8>)> {
        let mut head = self.head(request).header("Content-Type", "application/json");
        for (name, value) in headers {
            head = head.header(*name, value);
        }
        let mut reply = Vec::new();
        let status = self.exchange(head, request.body.as_slice(), time_limit, &mut reply)?;
        Ok((status, reply))
    }

    fn head(&self, request: &Request) -> http::request::Builder {
        http::Request::builder()
            .method(request.endpoint.method)
            .uri(format!("{}{}", self.address, request.target()))
            .header("Authorization", format!("Bearer {}", self.key))
    }

    /// Sends a request. If it succeeds, writes its reply's body to `content` and gives its status.
    fn exchange(
        &self,
        head: http::request::Builder,
        body: impl AsSendBody,
        time_limit: Option<Duration>,
        content: &mut dyn Write,
    ) -> Result<u16> {
        let request = head.body(body).map_err(|error| self.unreachable(error.into()))?;
        let request = self.agent.configure_request(request).timeout_global(time_limit).build();
        let reply = self.agent.run(request).map_err(|error| self.unreachable(error))?;
        let status = reply.status();
        if status.is_success() {
            self.copy(reply.into_body(), content)?;
            return Ok(status.as_u16());
        }
        let mut refusal = Vec::new();
        self.copy(reply.into_body(), &mut refusal)?;
        Err(Error::from_reply(self.address.to_string(), status.as_u16(), &refusal))
    }

    /// Copies a reply's body. `io::copy` would not say which side failed, and only the board's may
    /// mend by itself.
    fn copy(&self, body: ureq::Body, destination: &mut dyn Write) -> Result<()> {
        let mut source = BufReader::new(body.into_reader());
        loop {
            let piece = source.fill_buf().map_err(|error| self.unreachable(error.into()))?;
            if piece.is_empty() {
                return Ok(());
            }
            destination.write_all(piece).map_err(Error::NotSaved)?;
            let length = piece.len();
            source.consume(length);
        }
    }

    /// Parses a reply, and takes its data out of the envelope. No content reads as null.
    fn parse(&self, request: &Request, status: u16, reply: &[u8]) -> Result<JsonResponse> {
        if status == 204 {
            return Ok(JsonResponse { status, json: Value::Null });
        }
        let mut json: Value =
            serde_json::from_slice(reply).map_err(|error| self.unreadable(status, &error))?;
        if matches!(request.endpoint.reply, ContentFormat::Data(_))
            && let Some(data) = json.get_mut("data")
        {
            json = data.take();
        }
        Ok(JsonResponse { status, json })
    }

    fn read<T: DeserializeOwned>(&self, JsonResponse { status, json }: JsonResponse) -> Result<T> {
        serde_json::from_value(json).map_err(|error| self.unreadable(status, &error))
    }

    fn unreachable(&self, cause: ureq::Error) -> Error {
        Error::Unreachable { url: self.address.to_string(), cause }
    }

    fn unreadable(&self, status: u16, cause: &serde_json::Error) -> Error {
        log::debug!("the board's reply cannot be read: {cause}");
        Error::NotABoard { url: self.address.to_string(), status }
    }
}
