//! Everything that knows GitHub. It calls its API through `gh`, so that the person's own
//! sign-in applies and Relay holds no token, and it answers in the types of `model::forge`.

mod address;
mod api;
mod base_rules;
mod cache;
mod checks;
mod error;
mod failures;
mod gh;
mod issue_query;
mod issues;
mod people;
mod pull_requests;
mod reply;
mod reviews;

pub use self::address::find_repository;
pub use self::api::GitHub;
pub use self::error::{Error, RateLimit, Result};
pub use self::issues::GitHubIssues;
pub use self::reply::Reply;
