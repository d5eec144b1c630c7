//! The worker threads: find the route, check the credential, call the handler. They never wait.

use super::metrics;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use crossbeam_channel::Sender;
use tiny_http::Request;

use super::call::{Call, header};
use super::credentials::{self, Credentials};
use super::gate::REQUEST_ID_HEADER;
use super::reply::{Answer, Reply};
use super::routes;
use super::waiting::Room;
use crate::board::{Board, Result};
use crate::model::board::access::{Access, Caller};
use crate::model::refusal::CONFIRM_HEADER;
use crate::web::pages;

/// Mostly they are waiting for a commit, and the more that wait together, the fewer the commits.
const WORKERS: usize = 16;

pub struct Context {
    pub board: Arc<Board>,
    pub room: Room,
    pub public_url: String,
}

pub fn start(http: tiny_http::Server, context: Context, fail: &Sender<io::Error>) {
    let shared = Arc::new((http, context));
    for _ in 0..WORKERS {
        let (shared, fail) = (Arc::clone(&shared), fail.clone());
        std::thread::spawn(move || {
            let (http, context) = &*shared;
            loop {
                match http.recv() {
                    // A request that a panic drops is answered with a 500.
                    Ok(request) => drop(catch_unwind(AssertUnwindSafe(|| context.answer(request)))),
                    Err(error) => return fail.try_send(error).ok(),
                }
            }
        });
    }
}

impl Context {
    fn answer(&self, mut request: Request) {
        let result = self.call(&mut request);
        // The gate reads no reply until it has sent the whole body. If it has gone, so has the client.
        io::copy(request.as_reader(), &mut io::sink()).ok();
        match result {
            Ok((_, Reply::Now(answer))) => answer.send(request, self.board.files()),
            Ok((caller, Reply::Later(wait))) => {
                let id = header(&request, REQUEST_ID_HEADER).and_then(|id| id.parse().ok());
                self.room.park(id.unwrap_or(u64::MAX), request, caller, wait);
            }
            Err(error)
                if ["/api", "/metrics", "/healthz", "/install"]
                    .iter()
                    .any(|path| request.url().starts_with(path)) =>
            {
                Answer::refusal(&error.into_refusal()).send(request, self.board.files())
            }
            Err(error) => {
                let refusal = error.into_refusal();
                Answer::page(pages::join::refusal(&refusal))
                    .status(refusal.code.http_status())
                    .send(request, self.board.files())
            }
        }
    }

    fn call(&self, request: &mut Request) -> Result<(Caller, Reply)> {
        let (route, params) = routes::find(request.method().as_str(), request.url())?;
        let _timer = metrics::time(route);
        let (method, named) =
            (request.method().as_str(), |name| header(request, name).map(str::to_owned));
        credentials::check_origin(method, named, &self.public_url)?;
        let credentials = Credentials::read(method, named);
        let caller = if route.access == Access::Public {
            Caller::Anonymous
        } else {
            credentials.caller(&self.board)?
        };
        route.access.check(&caller)?;
        let query =
            form_urlencoded::parse(request.url().split_once('?').unwrap_or_default().1.as_bytes())
                .into_owned()
                .collect();
        let confirmation = if route.asks_first { named(CONFIRM_HEADER) } else { None };
        let call = Call {
            board: &self.board,
            caller: &caller,
            public_url: &self.public_url,
            sessions: credentials.sessions,
            confirmation,
            params,
            query,
            request: request.into(),
        };
        let reply = (route.handler)(&call)?;
        Ok((caller, reply))
    }
}
