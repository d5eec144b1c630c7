//! The type that ties an endpoint's address to what it takes and gives.

use std::fmt;
use std::marker::PhantomData;

use serde_json::Value;

use super::body::{Body, JsonBody, NoBody};
use super::path::{NoPath, Path, PathArgument, PathWithValues};
use super::query::{NoQuery, Query};
use super::reply::Reply;
use super::request::{EndpointDescription, Request};
use crate::model::board::access::Access;
use crate::model::input::limits;

/// An endpoint of the API, with the types of its path, query, body and reply.
///
/// The server gives it a handler that takes and returns those types. A client fills it in with
/// [`at`](Self::at), [`query`](Self::query) and [`body`](Self::body), and can send it once it lacks
/// nothing but perhaps a query.
pub struct Endpoint<P, Q, B, R> {
    request: Request,
    types: PhantomData<(P, Q, B, R)>,
}

/// An endpoint that has been given its path's values and its body.
pub type PreparedEndpoint<Q, R> = Endpoint<NoPath, Q, NoBody, R>;

impl<P: Path, Q: Query, B: Body, R: Reply> Endpoint<P, Q, B, R> {
    pub const fn get(path: &'static str, access: Access, summary: &'static str) -> Self {
        Self::new("GET", path, access, summary)
    }

    pub const fn post(path: &'static str, access: Access, summary: &'static str) -> Self {
        Self::new("POST", path, access, summary)
    }

    pub const fn put(path: &'static str, access: Access, summary: &'static str) -> Self {
        Self::new("PUT", path, access, summary)
    }

    pub const fn patch(path: &'static str, access: Access, summary: &'static str) -> Self {
        Self::new("PATCH", path, access, summary)
    }

    pub const fn delete(path: &'static str, access: Access, summary: &'static str) -> Self {
        Self::new("DELETE", path, access, summary)
    }

    /// Has it heed `Relay-Confirm`, since it may stop or release other work.
    pub const fn asking_first(mut self) -> Self {
        self.request.endpoint.asks_first = true;
        self
    }

    /// Says that it answers a repeat with what it made the first time, so a client may try again.
    pub const fn replaying_repeats(mut self) -> Self {
        self.request.endpoint.replays_repeats = true;
        self
    }

    /// Lets its body be larger than usual.
    pub const fn taking_up_to(mut self, bytes: usize) -> Self {
        self.request.endpoint.body_bytes_max = bytes;
        self
    }

    const fn new(
        method: &'static str,
        path: &'static str,
        access: Access,
        summary: &'static str,
    ) -> Self {
        assert!(count_parameters(path) == P::COUNT, "the path and its type disagree");
        let description = EndpointDescription {
            method,
            path,
            access,
            summary,
            query: Q::fields,
            body: B::CONTENT,
            body_bytes_max: limits::JSON_BODY_BYTES,
            statuses: R::STATUSES,
            reply: R::CONTENT,
            asks_first: false,
            replays_repeats: false,
        };
        Endpoint { request: Request::to(description), types: PhantomData }
    }
}

impl<P, Q, B, R> Endpoint<P, Q, B, R> {
    /// Gives the path's next parameter its value.
    pub fn at<V>(mut self, value: &V) -> Endpoint<P::Rest, Q, B, R>
    where
        P: PathWithValues,
        V: PathArgument<P::First> + ?Sized,
    {
        self.request.push_path_value(&value.to_string());
        Endpoint { request: self.request, types: PhantomData }
    }

    /// Leaves the path's next parameter for a page's script to fill in from a field of a form.
    pub fn at_form_field(mut self, name: &str) -> Endpoint<P::Rest, Q, B, R>
    where
        P: PathWithValues,
    {
        self.request.push_placeholder(name);
        Endpoint { request: self.request, types: PhantomData }
    }

    pub fn query(mut self, query: &Q) -> Endpoint<P, NoQuery, B, R>
    where
        Q: Query,
    {
        self.request.set_query(query.values());
        Endpoint { request: self.request, types: PhantomData }
    }

    pub fn body(mut self, body: &B::Sent) -> Endpoint<P, Q, NoBody, R>
    where
        B: JsonBody,
    {
        self.request.set_body(body);
        Endpoint { request: self.request, types: PhantomData }
    }

    /// Gives it a body that only the board can judge: one that a person wrote, or that a board of
    /// another version sent.
    pub fn unchecked_body(mut self, body: &Value) -> Endpoint<P, Q, NoBody, R>
    where
        B: JsonBody,
    {
        self.request.set_body(body);
        Endpoint { request: self.request, types: PhantomData }
    }

    pub fn into_request(self) -> Request {
        self.request
    }
}

impl<Q, B, R> Endpoint<NoPath, Q, B, R> {
    /// Its path and query, for a link.
    pub fn url(&self) -> String {
        self.request.target()
    }
}

/// Its method, path and query, as a form's `data-api` has them: `POST /api/cards/RLY-1/move`.
impl<Q, B, R> fmt::Display for Endpoint<NoPath, Q, B, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.request.endpoint.method, self.url())
    }
}

const fn count_parameters(path: &str) -> usize {
    let mut count = 0;
    let mut rest = path.as_bytes();
    while let [byte, after @ ..] = rest {
        if *byte == b'{' {
            count += 1;
        }
        rest = after;
    }
    count
}
