//! Sends what the board has queued for its channels. One that is down holds up no other.

mod formats;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::{after, select, unbounded};
use serde_json::Value;
use ureq::tls::{RootCerts, TlsConfig};

use crate::board::Board;
use crate::model::board::access::Caller;
use crate::model::text;
use crate::model::webhooks::notification::{Channel, DeliveryFailure, Notification};

const TRY_TIME_MAX: Duration = Duration::from_secs(10);
const NAP_MAX: Duration = Duration::from_secs(5);
/// A busy board commits thousands of times a second, and no message is that urgent.
const PAUSE_BETWEEN_LOOKS: Duration = Duration::from_millis(50);
const REPLY_BYTES_MAX: u64 = 4096;

pub fn start(board: &Arc<Board>, public_url: &str) {
    let (board, commits, public_url) = (Arc::clone(board), board.commits(), public_url.to_owned());
    std::thread::spawn(move || {
        let ((done, finished), mut busy, mut last_watch) =
            (unbounded(), HashSet::new(), Instant::now());
        loop {
            if last_watch.elapsed() >= NAP_MAX {
                last_watch = Instant::now();
                board.watch_for_a_stoppage().unwrap_or_else(|fault| {
                    log::error!("could not look for stopped work: {fault}")
                });
            }
            let (mut nap, now) = (NAP_MAX, board.now());
            for (channel, message) in
                board.read(&Caller::Relay, |tx| tx.next_messages()).unwrap_or_default()
            {
                if message.next_at > now {
                    nap = nap.min(message.next_at.since(now));
                } else if busy.insert(channel.name.clone()) {
                    let (board, public_url, done) =
                        (Arc::clone(&board), public_url.clone(), done.clone());
                    std::thread::spawn(move || {
                        deliver(&board, &channel, message, &public_url);
                        done.send(channel.name)
                    });
                }
            }
            std::thread::sleep(PAUSE_BETWEEN_LOOKS);
            select! {
                recv(commits) -> _ => {}
                recv(finished) -> name => busy.retain(|busy| Ok(busy) != name.as_ref()),
                recv(after(nap)) -> _ => {}
            }
        }
    });
}

fn deliver(board: &Board, channel: &Channel, message: Notification, public_url: &str) {
    let setback = post(channel, &message, public_url).err();
    if let Some(DeliveryFailure { reason, .. }) = setback.as_ref().filter(|_| message.tries == 0) {
        log::warn!("A notification has not reached {}. {reason}", channel.name);
    }
    // Until this is on disk, as when that is full, the message would be sent again and again.
    let note = || {
        let (id, setback) = (message.id.clone(), setback.clone());
        board.write(&Caller::Relay, move |tx| tx.note_a_try(&id, setback))
    };
    while note().is_err() {
        std::thread::sleep(NAP_MAX);
    }
}

fn post(
    channel: &Channel,
    message: &Notification,
    public_url: &str,
) -> Result<(), DeliveryFailure> {
    let passing = |reason| DeliveryFailure { reason, retry_after: None, is_final: false };
    let request = formats::request(channel, message, public_url)
        .map_err(|_| passing("Its URL or its secret cannot be sent.".to_owned()))?;
    let mut config = ureq::Agent::config_builder()
        .http_status_as_error(false)
        .max_redirects(0)
        .timeout_global(Some(TRY_TIME_MAX));
    // Otherwise the built-in authorities serve, since the daemon's image has no others.
    if std::env::var_os("SSL_CERT_FILE").is_some() {
        config =
            config.tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build());
    }
    if request.uri().host().is_some_and(text::is_loopback) {
        config = config.proxy(None);
    }
    let agent = config.user_agent(concat!("relay/", env!("CARGO_PKG_VERSION"))).build().new_agent();
    let mut reply = agent.run(request).map_err(|error| match error {
        ureq::Error::BadUri(_) => passing("Its URL is not valid.".to_owned()),
        error => passing(format!("It does not answer ({error}).")),
    })?;
    if reply.status().is_success() {
        return Ok(());
    }
    let mut said = Vec::new();
    std::io::Read::read_to_end(
        &mut std::io::Read::take(reply.body_mut().as_reader(), REPLY_BYTES_MAX),
        &mut said,
    )
    .ok();
    let in_the_head = reply
        .headers()
        .get("Retry-After")
        .and_then(|seconds| seconds.to_str().ok()?.trim().parse().ok());
    let in_the_body =
        serde_json::from_slice::<Value>(&said).ok().and_then(|body| body["retry_after"].as_f64());
    Err(DeliveryFailure {
        reason: format!("It answered {}.", reply.status()),
        retry_after: in_the_head
            .or(in_the_body)
            .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()),
        is_final: matches!(reply.status().as_u16(), 400 | 413 | 422),
    })
}
