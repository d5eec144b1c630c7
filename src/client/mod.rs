//! The HTTP client that the command line and the runner reach the board through, and the
//! client of GitHub.

pub mod address;
mod error;
pub mod github;
pub mod home;
mod http;
pub mod issue_tracker;
pub mod logins;
mod received;
mod runner_calls;

pub use self::error::{Error, Result};
pub use self::http::Client;
pub use self::received::Received;
pub use self::runner_calls::Lease;
