//! Small servers on loopback: any stand-in, and a link to the daemon that can be watched and cut.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use serde_json::Value;
use tiny_http::{Request, Response, Server};

use super::eventually;
use super::sandbox::loopback;

/// Returns its URL. A request that gets `None` is left unanswered.
pub fn serve(
    answer: impl Fn(&Request, Vec<u8>) -> Option<(u16, Vec<u8>)> + Send + Sync + 'static,
) -> String {
    let (server, answer) = (Server::http(loopback()).unwrap(), Arc::new(answer));
    let url = format!("http://{}", server.server_addr());
    std::thread::spawn(move || {
        for mut request in server.incoming_requests() {
            let answer = Arc::clone(&answer);
            std::thread::spawn(move || {
                let mut body = Vec::new();
                request.as_reader().read_to_end(&mut body).ok();
                match answer(&request, body) {
                    Some((status, body)) => {
                        let json: tiny_http::Header =
                            "Content-Type: application/json".parse().unwrap();
                        let close: tiny_http::Header = "Connection: close".parse().unwrap();
                        request
                            .respond(
                                Response::from_data(body)
                                    .with_status_code(status)
                                    .with_header(json)
                                    .with_header(close),
                            )
                            .ok();
                    }
                    None => std::mem::forget(request),
                }
            });
        }
    });
    url
}

/// Stands in front of the daemon, and lets `change` alter each reply, given its path.
pub fn altering(
    daemon: &str,
    change: impl Fn(&str, &mut Vec<u8>) + Send + Sync + 'static,
) -> String {
    let daemon = daemon.to_owned();
    serve(move |request, body| {
        let (status, mut reply) = pass_on(&daemon, request, &body)?;
        change(request.url(), &mut reply);
        Some((status, reply))
    })
}

pub fn pass_on(daemon: &str, request: &Request, body: &[u8]) -> Option<(u16, Vec<u8>)> {
    let mut onward = ureq::http::Request::builder()
        .method(request.method().as_str())
        .uri(format!("{daemon}{}", request.url()));
    for header in request.headers().iter().filter(|header| !header.field.equiv("Host")) {
        onward = onward.header(header.field.to_string(), header.value.as_str());
    }
    let agent =
        ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().new_agent();
    let mut response = agent.run(onward.body(body).unwrap()).ok()?;
    Some((response.status().as_u16(), response.body_mut().with_config().read_to_vec().ok()?))
}

/// Keeps what it is sent, and answers with each of `replies` in turn, then with 200.
pub struct Receiver {
    pub url: String,
    received: Arc<Mutex<Vec<Received>>>,
}

#[derive(Clone)]
pub struct Received {
    pub target: String,
    pub headers: BTreeMap<String, String>,
    pub body: String,
    pub at: Instant,
}

impl Receiver {
    pub fn answering(replies: &[&str]) -> Receiver {
        Receiver::at(&loopback(), replies)
    }

    /// A reply is a status, and perhaps a header and then a body, with `|` between them.
    pub fn at(address: &str, replies: &[&str]) -> Receiver {
        let (server, received) =
            (Server::http(address).unwrap(), Arc::<Mutex<Vec<Received>>>::default());
        let receiver = Receiver {
            url: format!("http://{}", server.server_addr()),
            received: Arc::clone(&received),
        };
        let replies: Vec<_> = replies.iter().map(ToString::to_string).collect();
        std::thread::spawn(move || {
            for (mut request, reply) in server
                .incoming_requests()
                .zip(replies.into_iter().chain(std::iter::repeat("200".to_owned())))
            {
                let headers = request
                    .headers()
                    .iter()
                    .map(|header| {
                        (header.field.to_string().to_lowercase(), header.value.to_string())
                    })
                    .collect();
                let body = std::io::read_to_string(request.as_reader()).unwrap();
                received.lock().unwrap().push(Received {
                    target: request.url().to_owned(),
                    headers,
                    body,
                    at: Instant::now(),
                });
                let parts: Vec<_> = reply.split('|').collect();
                let mut response = Response::from_string(*parts.get(2).unwrap_or(&""))
                    .with_status_code(parts[0].parse::<u16>().unwrap());
                parts
                    .get(1)
                    .and_then(|header| header.parse::<tiny_http::Header>().ok())
                    .into_iter()
                    .for_each(|header| response.add_header(header));
                request.respond(response).ok();
            }
        });
        receiver
    }

    #[track_caller]
    pub fn wait_for(&self, count: usize) -> Vec<Received> {
        eventually(&format!("{count} messages have come"), || {
            Some(self.received.lock().unwrap().clone()).filter(|all| all.len() >= count)
        })
    }
}

impl Received {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }
}

pub struct Link {
    pub url: String,
    is_cut: Arc<AtomicBool>,
    pub exchanges: Arc<Mutex<Vec<Exchange>>>,
}

#[derive(Clone)]
pub struct Exchange {
    pub path: String,
    pub request: Value,
    pub reply: Value,
}

impl Link {
    pub fn to(daemon: &str) -> Link {
        let (is_cut, exchanges) =
            (Arc::<AtomicBool>::default(), Arc::<Mutex<Vec<Exchange>>>::default());
        let (daemon, cut, seen) = (daemon.to_owned(), Arc::clone(&is_cut), Arc::clone(&exchanges));
        let url = serve(move |request, body| {
            let is_whole = || (!cut.load(Ordering::SeqCst)).then_some(());
            is_whole()?;
            let (status, reply) = pass_on(&daemon, request, &body)?;
            let [asked, answered] =
                [&body, &reply].map(|bytes| serde_json::from_slice(bytes).unwrap_or_default());
            seen.lock().unwrap().push(Exchange {
                path: request.url().to_owned(),
                request: asked,
                reply: answered,
            });
            is_whole().map(|()| (status, reply))
        });
        Link { url, is_cut, exchanges }
    }

    /// Like a pulled cable: nothing is refused, and nothing arrives.
    pub fn set_cut(&self, is_cut: bool) {
        self.is_cut.store(is_cut, Ordering::SeqCst);
    }
}
