//! An endpoint and a request to it as plain data, once the compiler has checked their types.

use serde::Serialize;

use super::content::ContentFormat;
use super::query::QueryField;
use crate::model::board::access::Access;
use crate::model::text;

/// All that is known of an endpoint.
#[derive(Clone, Copy)]
pub struct EndpointDescription {
    pub method: &'static str,
    /// Such as `/api/cards/{ref}/move`.
    pub path: &'static str,
    pub access: Access,
    pub summary: &'static str,
    pub query: fn() -> Vec<QueryField>,
    pub body: Option<ContentFormat>,
    pub body_bytes_max: usize,
    /// The statuses of a success.
    pub statuses: &'static [u16],
    pub reply: ContentFormat,
    /// It heeds `Relay-Confirm`.
    pub asks_first: bool,
    /// A repeat under the same `Idempotency-Key` gets what was made the first time.
    pub replays_repeats: bool,
}

/// A request to an endpoint. Every value in an address of the API is encoded here.
#[derive(Clone)]
pub struct Request {
    pub endpoint: EndpointDescription,
    /// Encoded, in the order of the path's parameters.
    path_values: Vec<String>,
    /// Encoded, with its `?` unless it is empty.
    query: String,
    pub body: Vec<u8>,
}

impl EndpointDescription {
    /// The names of the parameters in its path, in order.
    pub fn path_parameters(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.path.split('/').filter_map(parameter_name)
    }
}

impl Request {
    pub(super) const fn to(endpoint: EndpointDescription) -> Request {
        Request { endpoint, path_values: Vec::new(), query: String::new(), body: Vec::new() }
    }

    /// Gives the path's next parameter its value.
    pub fn push_path_value(&mut self, value: &str) {
        self.path_values.push(text::segment(value));
    }

    pub(super) fn push_placeholder(&mut self, name: &str) {
        self.path_values.push(format!("{{{name}}}"));
    }

    pub(super) fn set_query(&mut self, values: Vec<Option<String>>) {
        for (field, value) in (self.endpoint.query)().iter().zip(values) {
            let Some(value) = value else { continue };
            let separator = if self.query.is_empty() { '?' } else { '&' };
            self.query += &format!("{separator}{}={}", field.name, text::segment(&value));
        }
    }

    pub fn set_body(&mut self, body: &impl Serialize) {
        self.body = serde_json::to_vec(body).expect("requests have string keys");
    }

    /// The path and the query, such as `/api/cards/RLY-1?wait=5`.
    pub fn target(&self) -> String {
        let mut values = self.path_values.iter();
        let mut target = String::new();
        for part in self.endpoint.path.split('/').skip(1) {
            target.push('/');
            match parameter_name(part) {
                Some(_) => target += values.next().expect("each parameter has its value"),
                None => target += part,
            }
        }
        target + &self.query
    }
}

/// Reads `ref` from `{ref}`, and `path` from `{*path}`.
fn parameter_name(part: &str) -> Option<&str> {
    let name = part.strip_prefix('{')?.strip_suffix('}')?;
    Some(name.trim_start_matches('*'))
}
