//! Posts one message to a channel, and reads why the service did not take it.

use std::io::Read;
use std::time::{Duration, SystemTime};

use serde::Deserialize;
use ureq::http::{Response, Uri};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body};

use super::formats;
use crate::model::text;
use crate::model::webhooks::notification::{Channel, DeliveryFailure, FailureKind, Notification};

const TRY_TIME_MAX: Duration = Duration::from_secs(10);
const REPLY_BYTES_MAX: u64 = 4096;

/// The body with which Discord says how many seconds to wait.
#[derive(Deserialize)]
struct RateLimit {
    retry_after: f64,
}

pub fn post(
    channel: &Channel,
    message: &Notification,
    public_url: &str,
) -> Result<(), DeliveryFailure> {
    let transient = |reason: String| DeliveryFailure {
        reason,
        kind: FailureKind::Transient { retry_after: None },
    };
    let Ok(request) = formats::request(channel, message, public_url) else {
        return Err(transient("Its URL or its secret cannot be sent.".to_owned()));
    };
    let reply = match agent_for(request.uri()).run(request) {
        Ok(reply) => reply,
        Err(ureq::Error::BadUri(_)) => return Err(transient("Its URL is not valid.".to_owned())),
        Err(error) => return Err(transient(format!("It does not answer ({error})."))),
    };
    let status = reply.status();
    if status.is_success() {
        return Ok(());
    }
    let kind = match status.as_u16() {
        400 | 413 | 422 => FailureKind::Refused,
        404 | 410 => FailureKind::Gone { url: channel.url.clone() },
        _ => FailureKind::Transient { retry_after: retry_after(reply) },
    };
    Err(DeliveryFailure { reason: format!("It answered {status}."), kind })
}

fn agent_for(uri: &Uri) -> Agent {
    let mut config = Agent::config_builder()
        .http_status_as_error(false)
        .max_redirects(0)
        .user_agent(concat!("relay/", env!("CARGO_PKG_VERSION")))
        .timeout_global(Some(TRY_TIME_MAX));
    // Otherwise the built-in authorities serve, since the daemon's image has no others.
    if std::env::var_os("SSL_CERT_FILE").is_some() {
        let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build();
        config = config.tls_config(tls);
    }
    if uri.host().is_some_and(text::is_loopback) {
        config = config.proxy(None);
    }
    config.build().new_agent()
}

/// Reads how long the service asks to be left alone, if it says so in a way that can be read.
fn retry_after(reply: Response<Body>) -> Option<Duration> {
    if let Some(wait) = wait_in_the_header(&reply) {
        return Some(wait);
    }
    let body = reply.into_body().into_reader().take(REPLY_BYTES_MAX);
    let seconds = serde_json::from_reader::<_, RateLimit>(body).ok()?.retry_after;
    Duration::try_from_secs_f64(seconds).ok()
}

/// Reads `Retry-After`, which is a number of seconds or a date.
fn wait_in_the_header(reply: &Response<Body>) -> Option<Duration> {
    let header = |name: &str| Some(reply.headers().get(name)?.to_str().ok()?.trim());
    let date = |name: &str| httpdate::parse_http_date(header(name)?).ok();
    if let Ok(seconds) = header("Retry-After")?.parse() {
        return Duration::try_from_secs_f64(seconds).ok();
    }
    // The date is by the receiver's clock, which may not agree with this one.
    let now = date("Date").unwrap_or_else(SystemTime::now);
    date("Retry-After")?.duration_since(now).ok()
}
