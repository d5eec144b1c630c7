//! The route table. Each file opens with its routes, and each route says who may use it.

mod access;
mod cards;
mod history;
mod insights;
mod monitoring;
mod node_jobs;
mod notifications;
mod operations;
mod pages;
mod runs;
mod setup;
mod story_map;
mod talk;
mod tasks;
mod triggers;

use super::openapi::Docs;
use std::sync::LazyLock;

use percent_encoding::percent_decode_str;

use super::call::Call;
use super::reply::Reply;
use crate::board::Result;
use crate::model::board::access::Access;
use crate::model::input::limits;
use crate::model::refusal::{Code, Refusal};

type Handler = fn(&Call) -> Result<Reply>;

pub struct Route {
    pub method: &'static str,
    pub path: &'static str,
    pub access: Access,
    pub(super) body_limit: usize,
    /// It reads a card's diff, which may take tens of megabytes to turn into a reply.
    pub(super) reads_a_diff: bool,
    /// It heeds `Relay-Confirm`.
    pub(super) asks_first: bool,
    pub(super) handler: Handler,
    pub(super) docs: Docs,
}

const fn route(
    method: &'static str,
    path: &'static str,
    access: Access,
    handler: Handler,
) -> Route {
    Route {
        method,
        path,
        access,
        body_limit: limits::JSON_BODY_BYTES,
        reads_a_diff: false,
        asks_first: false,
        handler,
        docs: Docs::NONE,
    }
}

impl Route {
    const fn asking_first(self) -> Route {
        Route { asks_first: true, ..self }
    }

    const fn reading_a_diff(self) -> Route {
        Route { reads_a_diff: true, ..self }
    }

    const fn taking(self, body_limit: usize) -> Route {
        Route { body_limit, ..self }
    }
}

pub fn all() -> impl Iterator<Item = &'static Route> {
    [
        access::ROUTES,
        cards::ROUTES,
        tasks::ROUTES,
        history::ROUTES,
        talk::ROUTES,
        runs::ROUTES,
        node_jobs::ROUTES,
        setup::ROUTES,
        insights::ROUTES,
        story_map::ROUTES,
        triggers::ROUTES,
        notifications::ROUTES,
        monitoring::ROUTES,
        operations::ROUTES,
        pages::ROUTES,
    ]
    .into_iter()
    .flatten()
}

type Found = (&'static Route, Vec<(String, String)>);

pub(super) fn find(method: &str, target: &str) -> std::result::Result<Found, Refusal> {
    static ROUTER: LazyLock<matchit::Router<Vec<&'static Route>>> = LazyLock::new(|| {
        let mut router = matchit::Router::new();
        for path in all().map(|route| route.path).collect::<std::collections::BTreeSet<_>>() {
            let routes = all().filter(|route| route.path == path).collect();
            router.insert(path, routes).expect("no two routes' paths clash");
        }
        router
    });
    let path = target.split('?').next().unwrap_or_default();
    let found = ROUTER
        .at(path)
        .map_err(|_| Code::NotFound.because(format!("There is nothing at {path}.")))?;
    let method = if method == "HEAD" { "GET" } else { method };
    let Some(route) = found.value.iter().find(|route| route.method == method) else {
        let methods: Vec<_> = found.value.iter().map(|route| route.method).collect();
        return Err(
            Code::MethodNotAllowed.because(format!("{path} takes {}.", methods.join(" or ")))
        );
    };
    let decoded = |value| percent_decode_str(value).decode_utf8_lossy().into_owned();
    Ok((
        route,
        found.params.iter().map(|(name, value)| (name.to_owned(), decoded(value))).collect(),
    ))
}
