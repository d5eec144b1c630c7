//! The worker threads: find the route, check the credential, call the handler. They never wait.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use tiny_http::Request;

use super::call::{Call, header};
use super::credentials::{self, Credentials};
use super::failure::FailureSender;
use super::gate::REQUEST_ID_HEADER;
use super::long_poll::NowOrLater;
use super::metrics;
use super::page_cache::PageCache;
use super::response::Response;
use super::router::RouteMatch;
use super::routes::ROUTER;
use super::waiting::{ParkedRequest, WaitingRequests};
use crate::board::{Board, Result};
use crate::model::board::access::{Access, Caller};
use crate::model::refusal::{CONFIRM_HEADER, Refusal};
use crate::web::pages;

/// Mostly they are waiting for a commit, and the more that wait together, the fewer the commits.
const WORKERS: usize = 16;

/// Under these paths a refusal is JSON. Elsewhere it is a page.
const PATHS_FOR_PROGRAMS: [&str; 4] = ["/api", "/metrics", "/healthz", "/install"];

/// What the worker threads share.
pub struct Workers {
    pub http: tiny_http::Server,
    pub board: Arc<Board>,
    pub board_page: PageCache,
    pub waiting: WaitingRequests,
    pub public_url: String,
    pub failure: FailureSender,
}

impl Workers {
    pub fn start(self) {
        let workers = Arc::new(self);
        for _ in 0..WORKERS {
            let workers = Arc::clone(&workers);
            std::thread::spawn(move || workers.work());
        }
    }

    fn work(&self) {
        loop {
            let request = match self.http.recv() {
                Ok(request) => request,
                Err(error) => return self.failure.report(error),
            };
            // The panic has been printed, and the request that it dropped gets a 500.
            catch_unwind(AssertUnwindSafe(|| self.answer(request))).ok();
        }
    }

    fn answer(&self, mut request: Request) {
        let handled = self.handle(&mut request);
        // The gate reads no reply until it has sent the whole body.
        if let Err(error) = io::copy(request.as_reader(), &mut io::sink()) {
            log::debug!("a request's body broke off: {error}");
        }
        let response = match handled {
            Ok((_, NowOrLater::Now(response))) => response,
            Ok((caller, NowOrLater::Later(long_poll))) => {
                let id = request_id(&request).unwrap_or(u64::MAX);
                return self.waiting.park(ParkedRequest { id, request, caller, long_poll });
            }
            Err(error) => refuse(&request, &error.into_refusal()),
        };
        response.send(request, self.board.files());
    }

    /// Finds out who is calling, and has the route's handler reply if they may.
    fn handle(&self, request: &mut Request) -> Result<(Caller, NowOrLater<Response>)> {
        let method = request.method().as_str();
        let RouteMatch { route, path_values } = ROUTER.find(method, request.url())?;
        let _timer = metrics::time_request(route.method, route.path);

        let read_header = |name| header(request, name).map(str::to_owned);
        credentials::check_origin(method, read_header, &self.public_url)?;
        let credentials = Credentials::read(method, read_header);
        let caller = match route.access {
            Access::Public => Caller::Anonymous,
            _ => credentials.caller(&self.board)?,
        };
        route.access.check(&caller)?;

        let call = Call {
            board: &self.board,
            caller: &caller,
            public_url: &self.public_url,
            board_page: &self.board_page,
            endpoints: &ROUTER.endpoints,
            sessions: credentials.sessions,
            confirmation: if route.asks_first { read_header(CONFIRM_HEADER) } else { None },
            path_values,
            query_pairs: query_pairs(request.url()),
            request: request.into(),
            response_headers: Default::default(),
        };
        let mut reply = (route.handler)(&call)?;
        if let NowOrLater::Now(mut response) = reply {
            for (name, value) in call.response_headers.take() {
                response = response.header(name, &value);
            }
            reply = NowOrLater::Now(response);
        }
        Ok((caller, reply))
    }
}

fn request_id(request: &Request) -> Option<u64> {
    header(request, REQUEST_ID_HEADER)?.parse().ok()
}

fn query_pairs(target: &str) -> Vec<(String, String)> {
    let (_, query) = target.split_once('?').unwrap_or_default();
    form_urlencoded::parse(query.as_bytes()).into_owned().collect()
}

fn refuse(request: &Request, refusal: &Refusal) -> Response {
    if PATHS_FOR_PROGRAMS.iter().any(|path| request.url().starts_with(path)) {
        let is_from_a_page = header(request, credentials::PROOF_HEADER).is_some();
        if is_from_a_page && !refusal.message.remedies().is_empty() {
            return Response::refusal_with_buttons(refusal);
        }
        return Response::refusal(refusal);
    }
    Response::page(pages::join::refusal(refusal)).status(refusal.code.http_status())
}
