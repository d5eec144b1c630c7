//! The types in which an endpoint is described. The descriptions themselves are in `endpoints`.

pub mod body;
mod content;
mod endpoint;
pub mod path;
pub mod query;
pub mod reply;
mod request;

pub use self::content::Content;
pub use self::endpoint::{Endpoint, FilledIn};
pub use self::request::{Description, Request};
