//! Small servers on loopback: a stand-in for any service, a receiver of messages, and proxies.

use std::collections::BTreeMap;
use std::net::TcpListener;
use std::os::fd::OwnedFd;
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use serde_json::Value;
use tiny_http::{Header, Request, Response, Server};

use super::http::agent;
use super::sandbox::{TestSandbox, loopback};
use super::wait_until;

/// A reply's status and body.
type StatusAndBody = (u16, Vec<u8>);

/// Starts a server, and returns its URL. A request for which `answer` gives `None` is left hanging.
pub fn serve(
    answer: impl Fn(&Request, Vec<u8>) -> Option<StatusAndBody> + Send + Sync + 'static,
) -> String {
    let server = Server::http(loopback()).unwrap();
    let url = format!("http://{}", server.server_addr());
    let answer = Arc::new(answer);
    std::thread::spawn(move || {
        for request in server.incoming_requests() {
            let answer = Arc::clone(&answer);
            std::thread::spawn(move || respond(request, &*answer));
        }
    });
    url
}

fn respond(mut request: Request, answer: &impl Fn(&Request, Vec<u8>) -> Option<StatusAndBody>) {
    let mut body = Vec::new();
    if request.as_reader().read_to_end(&mut body).is_err() {
        return;
    }
    let Some((status, body)) = answer(&request, body) else {
        // Dropping it would answer 500.
        std::mem::forget(request);
        return;
    };
    let mut response = Response::from_data(body).with_status_code(status);
    for header in ["Content-Type: application/json", "Connection: close"] {
        response.add_header(header.parse::<Header>().unwrap());
    }
    // The test may have killed the client.
    request.respond(response).ok();
}

/// Starts a proxy for the daemon, and returns its URL. `change` may alter each reply, given its path.
pub fn rewriting_proxy(
    daemon: &str,
    change: impl Fn(&str, &mut Vec<u8>) + Send + Sync + 'static,
) -> String {
    let daemon = daemon.to_owned();
    serve(move |request, body| {
        let (status, mut reply) = forward(&daemon, request, &body)?;
        change(request.url(), &mut reply);
        Some((status, reply))
    })
}

/// Sends a request on to the daemon. Gives `None` if that does not answer.
pub fn forward(daemon: &str, request: &Request, body: &[u8]) -> Option<StatusAndBody> {
    let mut onward = ureq::http::Request::builder()
        .method(request.method().as_str())
        .uri(format!("{daemon}{}", request.url()));
    for header in request.headers().iter().filter(|header| !header.field.equiv("Host")) {
        onward = onward.header(header.field.to_string(), header.value.as_str());
    }
    let mut response = agent().run(onward.body(body).unwrap()).ok()?;
    let reply = response.body_mut().with_config().read_to_vec().ok()?;
    Some((response.status().as_u16(), reply))
}

/// Serves `remote.git` by git's own protocol, which asks for no credential, as the remote `origin`.
pub fn serve_the_remote(sandbox: &TestSandbox) {
    let listener = TcpListener::bind(loopback()).unwrap();
    let address = listener.local_addr().unwrap();
    sandbox.sh(&format!("git remote set-url origin git://{address}$SANDBOX/remote.git"));
    let mut daemon = sandbox.command("git", &["daemon", "--inetd", "--export-all"]);
    std::thread::spawn(move || {
        for connection in listener.incoming() {
            let connection = OwnedFd::from(connection.unwrap());
            daemon.stdin(connection.try_clone().unwrap()).stdout(connection).status().unwrap();
            // The command would otherwise keep the connection open.
            daemon.stdin(Stdio::null()).stdout(Stdio::null());
        }
    });
}

/// The far end of a notification channel, which keeps what it is sent.
pub struct Receiver {
    pub url: String,
    received: Arc<Mutex<Vec<ReceivedRequest>>>,
}

/// One request that a [`Receiver`] was sent.
#[derive(Clone)]
pub struct ReceivedRequest {
    /// Its path and query.
    pub target: String,
    /// By their names in lower case.
    pub headers: BTreeMap<String, String>,
    pub body: String,
    pub at: Instant,
}

impl Receiver {
    /// Starts one that answers with each of `replies` in turn, and then with 200.
    ///
    /// A reply is a status, and perhaps a header and then a body, with `|` between them.
    pub fn answering(replies: &[&str]) -> Receiver {
        Receiver::at(&loopback(), replies)
    }

    /// As [`Receiver::answering`], at a given address.
    pub fn at(address: &str, replies: &[&str]) -> Receiver {
        let server = Server::http(address).unwrap();
        let url = format!("http://{}", server.server_addr());
        let receiver = Receiver { url, received: Arc::default() };
        let received = Arc::clone(&receiver.received);
        let replies: Vec<_> = replies.iter().map(|reply| parse_reply(reply)).collect();
        std::thread::spawn(move || {
            let mut replies = replies.into_iter();
            for mut request in server.incoming_requests() {
                let message = ReceivedRequest::read(&mut request);
                received.lock().unwrap().push(message);
                let reply = replies.next().unwrap_or_else(|| parse_reply("200"));
                // The test may have killed the daemon.
                request.respond(reply).ok();
            }
        });
        receiver
    }

    /// Waits until this many requests have come, and returns all that have.
    #[track_caller]
    pub fn wait_for(&self, count: usize) -> Vec<ReceivedRequest> {
        let received = || self.received.lock().unwrap().clone();
        wait_until(&format!("{count} messages have come"), || received().len() >= count);
        received()
    }
}

fn parse_reply(reply: &str) -> Response<std::io::Cursor<Vec<u8>>> {
    let mut parts = reply.split('|');
    let status: u16 = parts.next().unwrap().parse().unwrap();
    let header = parts.next().unwrap_or_default();
    let body = parts.next().unwrap_or_default();
    let mut response = Response::from_string(body).with_status_code(status);
    if !header.is_empty() {
        response.add_header(header.parse::<Header>().unwrap());
    }
    response
}

impl ReceivedRequest {
    fn read(request: &mut Request) -> ReceivedRequest {
        let mut headers = BTreeMap::new();
        for header in request.headers() {
            headers.insert(header.field.to_string().to_lowercase(), header.value.to_string());
        }
        let body = std::io::read_to_string(request.as_reader()).unwrap();
        ReceivedRequest { target: request.url().to_owned(), headers, body, at: Instant::now() }
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }
}

/// A proxy for the daemon that keeps what passes through it, and can be cut.
pub struct RecordingProxy {
    pub url: String,
    is_cut: Arc<AtomicBool>,
    pub exchanges: Arc<Mutex<Vec<Exchange>>>,
}

/// A request and its reply. A body that is not JSON is null.
#[derive(Clone)]
pub struct Exchange {
    pub path: String,
    pub request: Value,
    pub reply: Value,
}

impl RecordingProxy {
    pub fn to(daemon: &str) -> RecordingProxy {
        let is_cut = Arc::<AtomicBool>::default();
        let exchanges = Arc::<Mutex<Vec<Exchange>>>::default();
        let url = serve({
            let daemon = daemon.to_owned();
            let is_cut = Arc::clone(&is_cut);
            let exchanges = Arc::clone(&exchanges);
            move |request, body| {
                if is_cut.load(Ordering::SeqCst) {
                    return None;
                }
                let (status, reply) = forward(&daemon, request, &body)?;
                exchanges.lock().unwrap().push(Exchange {
                    path: request.url().to_owned(),
                    request: serde_json::from_slice(&body).unwrap_or_default(),
                    reply: serde_json::from_slice(&reply).unwrap_or_default(),
                });
                if is_cut.load(Ordering::SeqCst) { None } else { Some((status, reply)) }
            }
        });
        RecordingProxy { url, is_cut, exchanges }
    }

    /// Cuts it or mends it. While it is cut, nothing is refused and nothing arrives.
    pub fn set_cut(&self, is_cut: bool) {
        self.is_cut.store(is_cut, Ordering::SeqCst);
    }
}
