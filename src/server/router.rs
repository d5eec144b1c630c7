//! Joins each endpoint to a handler of its types, and finds the route that a request is for.

use std::collections::BTreeMap;

use itertools::Itertools;
use percent_encoding::percent_decode_str;

use super::body::ReadBody;
use super::call::Call;
use super::long_poll::NowOrLater;
use super::respond::Respond;
use super::response::Response;
use crate::board::Result;
use crate::model::api::description::path::Path;
use crate::model::api::description::query::Query;
use crate::model::api::description::{Endpoint, EndpointDescription};
use crate::model::board::access::Access;
use crate::model::input::limits;
use crate::model::refusal::{Refusal, RefusalCode};

/// A handler as it is written: it takes an endpoint's path, query and body.
type Handler<P, Q, B, T> = fn(&Call, P, Q, <B as ReadBody>::Received) -> Result<T>;

/// A handler together with the reading of its arguments and the writing of its reply.
type BoxedHandler = Box<dyn Fn(&Call) -> Result<NowOrLater<Response>> + Send + Sync>;

/// An endpoint or a page, with its handler.
pub struct Route {
    pub method: &'static str,
    pub path: &'static str,
    pub access: Access,
    pub(super) body_bytes_max: usize,
    /// It reads a card's diff, which may take tens of megabytes to turn into a reply.
    pub(super) reads_a_diff: bool,
    /// It heeds `Relay-Confirm`.
    pub(super) asks_first: bool,
    pub(super) handler: BoxedHandler,
}

/// The routes, while they are being added.
#[derive(Default)]
pub struct Routes {
    routes: Vec<Route>,
    endpoints: Vec<EndpointDescription>,
}

/// All the routes, indexed by their paths.
pub struct Router {
    pub routes: Vec<Route>,
    /// The descriptions of those routes that are part of the API.
    pub endpoints: Vec<EndpointDescription>,
    /// For each path, the positions of its routes.
    by_path: matchit::Router<Vec<usize>>,
}

/// The route that a request is for, and the decoded values in its path.
pub struct RouteMatch<'a> {
    pub route: &'a Route,
    pub path_values: Vec<String>,
}

impl Route {
    /// Has its requests take turns with the others that read a diff.
    pub(super) fn reading_a_diff(&mut self) {
        self.reads_a_diff = true;
    }
}

impl Routes {
    /// Gives an endpoint a handler that replies at once.
    pub fn add<P: Path + 'static, Q: Query + 'static, B: ReadBody, R: Respond>(
        &mut self,
        endpoint: Endpoint<P, Q, B, R>,
        handler: Handler<P, Q, B, R::Returned>,
    ) -> &mut Route {
        let handler = Box::new(move |call: &Call| {
            let reply = handler(call, call.path()?, call.query()?, B::read(call)?)?;
            Ok(NowOrLater::Now(R::respond(reply)))
        });
        self.add_endpoint(endpoint.into_request().endpoint, handler)
    }

    /// Gives an endpoint a handler whose reply may have to wait.
    pub fn add_long_poll<P: Path + 'static, Q: Query + 'static, B: ReadBody, R: Respond>(
        &mut self,
        endpoint: Endpoint<P, Q, B, R>,
        handler: Handler<P, Q, B, NowOrLater<R::Returned>>,
    ) -> &mut Route {
        let handler = Box::new(move |call: &Call| {
            let reply = handler(call, call.path()?, call.query()?, B::read(call)?)?;
            Ok(reply.respond_with(R::respond))
        });
        self.add_endpoint(endpoint.into_request().endpoint, handler)
    }

    /// Adds a page for members, which `render` gives as HTML.
    pub fn add_page(
        &mut self,
        path: &'static str,
        render: fn(&Call) -> Result<String>,
    ) -> &mut Route {
        self.add_outside_the_api("GET", path, Access::Member, move |call| {
            render(call).map(Response::page)
        })
    }

    /// Adds a route that is not described, and that no client of the API calls.
    pub fn add_outside_the_api(
        &mut self,
        method: &'static str,
        path: &'static str,
        access: Access,
        handler: impl Fn(&Call) -> Result<Response> + Send + Sync + 'static,
    ) -> &mut Route {
        self.routes.push_mut(Route {
            method,
            path,
            access,
            body_bytes_max: limits::JSON_BODY_BYTES,
            reads_a_diff: false,
            asks_first: false,
            handler: Box::new(move |call| handler(call).map(NowOrLater::Now)),
        })
    }

    fn add_endpoint(&mut self, endpoint: EndpointDescription, handler: BoxedHandler) -> &mut Route {
        self.endpoints.push(endpoint);
        self.routes.push_mut(Route {
            method: endpoint.method,
            path: endpoint.path,
            access: endpoint.access,
            body_bytes_max: endpoint.body_bytes_max,
            reads_a_diff: false,
            asks_first: endpoint.asks_first,
            handler,
        })
    }
}

impl Router {
    pub fn new(Routes { routes, endpoints }: Routes) -> Router {
        let mut positions: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
        for (position, route) in routes.iter().enumerate() {
            positions.entry(route.path).or_default().push(position);
        }
        let mut by_path = matchit::Router::new();
        for (path, positions) in positions {
            by_path.insert(path, positions).expect("no two routes' paths clash");
        }
        Router { routes, endpoints, by_path }
    }

    /// Finds the route for a request's method and target, which may have a query.
    pub fn find(&self, method: &str, target: &str) -> std::result::Result<RouteMatch<'_>, Refusal> {
        let path = target.split('?').next().unwrap_or_default();
        let Ok(found) = self.by_path.at(path) else {
            return Err(RefusalCode::NotFound.because(format!("There is nothing at {path}.")));
        };
        let method = if method == "HEAD" { "GET" } else { method };
        let candidates = found.value.iter().map(|position| &self.routes[*position]);
        let Some(route) = candidates.clone().find(|route| route.method == method) else {
            let methods = candidates.map(|route| route.method).join(" or ");
            return Err(RefusalCode::MethodNotAllowed.because(format!("{path} takes {methods}.")));
        };
        let path_values = found
            .params
            .iter()
            .map(|(_, value)| percent_decode_str(value).decode_utf8_lossy().into_owned())
            .collect();
        Ok(RouteMatch { route, path_values })
    }
}
