//! For programs that watch the board, or learn its API.

use serde_json::Value;

use super::{Route, route};
use crate::board::Result;
use crate::model::board::access::Access::{Public, Read};
use crate::server::call::Call;
use crate::server::reply::{Answer, Reply};
use crate::server::{metrics, openapi};

pub const ROUTES: &[Route] = &[
    route("GET", "/metrics", Read, prometheus).about("Figures for Prometheus").bytes("text/plain"),
    route("GET", "/api/openapi.json", Public, |call| {
        Ok(Answer::bare(openapi::document(call.public_url)).into())
    })
    .about("This document")
    .bare::<Value>(),
];

fn prometheus(call: &Call) -> Result<Reply> {
    let text = metrics::exposition(&call.board.read(call.caller, |tx| tx.vitals())?)
        .expect("the names are valid");
    Ok(Answer::bytes("text/plain; version=0.0.4; charset=utf-8", text.into()).into())
}
