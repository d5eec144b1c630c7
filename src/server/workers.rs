//! The worker threads: find the route, check the credential, call the handler. They never wait.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use crossbeam_channel::Sender;
use tiny_http::Request;

use super::call::{Call, header};
use super::gate::REQUEST_ID_HEADER;
use super::reply::{Answer, Reply};
use super::routes;
use super::waiting::Room;
use crate::board::{Board, Result};
use crate::model::access::{Access, Caller};
use crate::model::refusal::Code;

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
        match self.call(&mut request) {
            Ok((_, Reply::Now(answer))) => answer.send(request),
            Ok((caller, Reply::Later(wait))) => {
                let id = header(&request, REQUEST_ID_HEADER).and_then(|id| id.parse().ok());
                self.room.park(id.unwrap_or(u64::MAX), request, caller, wait);
            }
            Err(error) => Answer::refusal(&error.into_refusal()).send(request),
        }
    }

    fn call(&self, request: &mut Request) -> Result<(Caller, Reply)> {
        let (route, params) = routes::find(request.method().as_str(), request.url())?;
        let caller = self.authorize(request, route.access)?;
        let query =
            form_urlencoded::parse(request.url().split_once('?').unwrap_or_default().1.as_bytes())
                .into_owned()
                .collect();
        let call = Call {
            board: &self.board,
            caller: &caller,
            public_url: &self.public_url,
            params,
            query,
            request: request.into(),
        };
        let reply = (route.handler)(&call)?;
        Ok((caller, reply))
    }

    fn authorize(&self, request: &Request, access: Access) -> Result<Caller> {
        if access == Access::Public {
            return Ok(Caller::Anonymous);
        }
        let caller = authenticate(&self.board, header(request, "Authorization"))?;
        access.check(&caller)?;
        Ok(caller)
    }
}

pub fn authenticate(board: &Board, authorization: Option<&str>) -> Result<Caller> {
    match authorization.and_then(|value| value.split_once(' ')) {
        Some((scheme, secret)) if scheme.eq_ignore_ascii_case("Bearer") => {
            board.authenticate(secret.trim())
        }
        _ => Err(Code::Unauthorized
            .because(
                "This needs a key. Send `Authorization: Bearer KEY`, or run `relay login URL`.",
            )
            .into()),
    }
}
