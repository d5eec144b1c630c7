//! The HTTP client that the command line and the runner reach the board through.

pub mod address;
pub mod home;
pub mod logins;
mod runner_calls;

use std::fmt;
use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::time::{Duration, Instant};

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{AsSendBody, http};

use self::address::Address;
pub use self::runner_calls::Lease;
use crate::model::refusal::{CONFIRM_HEADER, Code};
pub use crate::model::text::segment;

/// Longer than any request is held, so that silence this long means a dead connection.
const SILENCE_MAX: Duration = Duration::from_secs(75);
const CONNECT_TIME_MAX: Duration = Duration::from_secs(10);
const IDEMPOTENCY_HEADER: &str = "Idempotency-Key";
const PAUSE_BETWEEN_TRIES: Duration = Duration::from_millis(250);

#[derive(Clone)]
pub struct Client {
    agent: ureq::Agent,
    address: Address,
    key: String,
    patience: Duration,
}

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug)]
pub enum Error {
    /// `code` is `None` when it is not one that this version knows.
    Refused {
        status: u16,
        code: Option<Code>,
        message: String,
    },
    /// The change was not made, because of consequences that the caller has not agreed to.
    Unconfirmed {
        consequences: String,
        confirmation: String,
    },
    Unreachable {
        url: String,
        cause: ureq::Error,
    },
    NotABoard {
        url: String,
        status: u16,
    },
    /// A download could not be written on this machine.
    NotSaved(std::io::Error),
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

    pub fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.json("GET", path, Vec::new(), None)
    }

    pub fn send<T: DeserializeOwned>(
        &self,
        method: &str,
        path: &str,
        body: &impl Serialize,
    ) -> Result<T> {
        self.json(method, path, encode(body), None)
    }

    /// Posts something that must be created only once, however often it has to be sent.
    pub fn create<T: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> Result<T> {
        let key = crate::model::ids::random_hex(16);
        self.json("POST", path, encode(body), Some((IDEMPOTENCY_HEADER, &key)))
    }

    /// Sends a change that is made only if `confirmation` stands for its consequences, or it has none.
    pub fn send_confirmed<T: DeserializeOwned>(
        &self,
        method: &str,
        path: &str,
        body: &impl Serialize,
        confirmation: &str,
    ) -> Result<T> {
        self.json(method, path, encode(body), Some((CONFIRM_HEADER, confirmation)))
    }

    pub fn download(&self, path: &str) -> Result<Vec<u8>> {
        self.exchange("GET", path, &[], None, None).map(|(_, bytes)| bytes)
    }

    pub fn download_into(&self, path: &str, file: &mut impl Write) -> Result<()> {
        self.call(self.request("GET", path), (), None, file).map(drop)
    }

    fn json<T: DeserializeOwned>(
        &self,
        method: &str,
        path: &str,
        body: Vec<u8>,
        header: Option<(&str, &str)>,
    ) -> Result<T> {
        let began = Instant::now();
        let may_repeat = method == "GET" || matches!(header, Some((IDEMPOTENCY_HEADER, _)));
        loop {
            match self.exchange(method, path, &body, header, None) {
                Err(error)
                    if began.elapsed() < self.patience
                        && (error.was_never_sent() || (error.is_transient() && may_repeat)) =>
                {
                    std::thread::sleep(PAUSE_BETWEEN_TRIES);
                }
                reply => return self.decode(reply?),
            }
        }
    }

    /// A reply's `data`, or the whole of one that has none. No content reads as null.
    fn decode<T: DeserializeOwned>(&self, (status, bytes): (u16, Vec<u8>)) -> Result<T> {
        let mut value =
            if status == 204 { Ok(Value::Null) } else { serde_json::from_slice(&bytes) };
        if let Some(data) = value.as_mut().ok().and_then(|value| value.get_mut("data")) {
            value = Ok(data.take());
        }
        value
            .and_then(serde_json::from_value)
            .map_err(|_| Error::NotABoard { url: self.address.to_string(), status })
    }

    fn exchange(
        &self,
        method: &str,
        path: &str,
        body: &[u8],
        header: Option<(&str, &str)>,
        limit: Option<Duration>,
    ) -> Result<(u16, Vec<u8>)> {
        let mut request = self.request(method, path).header("Content-Type", "application/json");
        if let Some((name, value)) = header {
            request = request.header(name, value);
        }
        let mut bytes = Vec::new();
        self.call(request, body, limit, &mut bytes).map(|status| (status, bytes))
    }

    fn request(&self, method: &str, path: &str) -> http::request::Builder {
        let request =
            http::Request::builder().method(method).uri(format!("{}/api{path}", self.address));
        request.header("Authorization", format!("Bearer {}", self.key))
    }

    /// Writes the body of a successful reply to `content`, and returns its status.
    fn call(
        &self,
        request: http::request::Builder,
        body: impl AsSendBody,
        limit: Option<Duration>,
        content: &mut impl Write,
    ) -> Result<u16> {
        let (url, mut bytes) = (self.address.to_string(), Vec::new());
        let unreachable = |cause| Error::Unreachable { url: url.clone(), cause };
        let send = || {
            let request = self.agent.configure_request(request.body(body)?);
            self.agent.run(request.timeout_global(limit).build())
        };
        let reply = send().map_err(unreachable)?;
        let sink: &mut dyn Write = if reply.status().is_success() { content } else { &mut bytes };
        let status = reply.status().as_u16();
        // `io::copy` would not say which side failed, and only the board's may mend by itself.
        let mut source = BufReader::new(reply.into_body().into_reader());
        while let piece @ [_, ..] = source.fill_buf().map_err(|error| unreachable(error.into()))? {
            sink.write_all(piece).map_err(Error::NotSaved)?;
            let length = piece.len();
            source.consume(length);
        }
        if (200..300).contains(&status) {
            return Ok(status);
        }
        let error = serde_json::from_slice::<Value>(&bytes)
            .map(|body| body["error"].clone())
            .unwrap_or_default();
        let code = error["code"].as_str().and_then(|code| code.parse().ok());
        Err(match (error["message"].as_str(), error["confirmation"].as_str()) {
            (Some(message), Some(confirmation)) => Error::Unconfirmed {
                consequences: message.to_owned(),
                confirmation: confirmation.to_owned(),
            },
            (Some(message), None) => Error::Refused { status, code, message: message.to_owned() },
            (None, _) => Error::NotABoard { url, status },
        })
    }
}

fn encode(body: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(body).expect("requests have string keys")
}

impl Error {
    /// Whether the same request might get another answer later.
    pub fn is_transient(&self) -> bool {
        match self {
            Error::Refused { status, .. } => *status >= 500 || *status == 408,
            Error::Unreachable { .. } | Error::NotABoard { .. } => true,
            Error::Unconfirmed { .. } | Error::NotSaved(_) => false,
        }
    }

    pub fn is(&self, wanted: Code) -> bool {
        matches!(self, Error::Refused { code, .. } if *code == Some(wanted))
    }

    fn was_never_sent(&self) -> bool {
        match self {
            Error::Unreachable { cause: ureq::Error::Io(error), .. } => {
                error.kind() == ErrorKind::ConnectionRefused
            }
            Error::Unreachable { cause, .. } => {
                matches!(cause, ureq::Error::ConnectionFailed | ureq::Error::HostNotFound)
            }
            Error::Refused { code, .. } => *code == Some(Code::DiskFull),
            Error::Unconfirmed { .. } | Error::NotABoard { .. } | Error::NotSaved(_) => false,
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::Refused { message, .. } => f.write_str(message),
            Error::Unconfirmed { consequences, .. } => f.write_str(consequences),
            Error::Unreachable { url, cause } if cause.to_string().contains("certificate") => {
                write!(
                    f,
                    "The board at {url} is not trusted ({cause}). Mend its certificate, or name your own authority's in SSL_CERT_FILE."
                )
            }
            Error::Unreachable { url, cause } => {
                write!(
                    f,
                    "The board at {url} does not answer ({cause}). Check that `relay up` or `relay serve` is running."
                )
            }
            Error::NotSaved(cause) => write!(
                f,
                "The download could not be saved on this machine ({cause}). Make room, and try again."
            ),
            Error::NotABoard { url, status } => {
                write!(
                    f,
                    "{url} answered {status}, but not as this version of Relay would. Check the address."
                )
            }
        }
    }
}

impl std::error::Error for Error {}
