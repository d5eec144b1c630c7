//! The types in which an endpoint is described. The descriptions themselves are in `endpoints`.

pub mod body;
mod content;
mod endpoint;
pub mod path;
pub mod query;
pub mod reply;
mod request;

pub use self::content::ContentFormat;
pub use self::endpoint::{Endpoint, PreparedEndpoint};
pub use self::request::{EndpointDescription, Request};
