//! The ways in which a call to GitHub fails. Each message ends with the fix, if there is one.

use std::time::Duration;

use crate::model::time::span;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call to GitHub has failed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("`gh` is not installed on this machine. Install it, and run `gh auth login`.")]
    GhMissing,
    #[error(
        "Relay cannot tell which repository on GitHub this clone belongs to. Give it a remote \
         there, or set GH_REPO=HOST/OWNER/NAME in the runner's environment."
    )]
    NoRepository,
    #[error("`gh` is not signed in on this machine. Run `gh auth login --hostname {host}` there.")]
    SignedOut { host: String },
    #[error(
        "{host} does not accept the sign-in of `gh` on this machine, which may have expired. Run \
         `gh auth login --hostname {host}` there, or replace the token in its environment."
    )]
    SignInExpired { host: String },
    #[error("{} It is asked again in {}.", .limit.describe(), span(*.retry_after))]
    RateLimited { limit: RateLimit, retry_after: Duration },
    /// A 403 that is no rate limit. `needs` is the permission that GitHub names, if it names one.
    #[error(
        "GitHub does not allow {path}: {message}. Give the account and the token of `gh` {}.",
        .needs.as_deref().map_or("access to it".to_owned(), |needs| format!("the permission {needs}"))
    )]
    Forbidden { path: String, message: String, needs: Option<String> },
    /// A 404 or a 410. GitHub also answers so for what the account may not see.
    #[error(
        "GitHub has no {path}, or hides it from this account. Check `gh auth status` and \
         `gh repo view` on this machine."
    )]
    NotFound { path: String },
    /// Any other 4xx.
    #[error("GitHub refused {path} with status {status}: {message}")]
    Refused { path: String, status: u16, message: String },
    #[error("GitHub is in trouble, and answers with status {status}.")]
    ServerError { status: u16 },
    #[error("GitHub does not answer: {0}")]
    Unreachable(String),
    #[error("GitHub's answer to {path} is not what its API describes: {reason}")]
    Unreadable { path: String, reason: String },
    /// Trouble on this machine, such as a full disk or damaged settings of `gh`.
    #[error("Could not call GitHub from this machine: {0}")]
    Local(String),
}

/// Which of GitHub's limits on requests has been reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum RateLimit {
    /// The account's requests for the hour.
    Primary,
    /// Too many requests in a short time.
    Secondary,
}

impl Error {
    /// Whether time alone will mend it.
    pub fn is_transient(&self) -> bool {
        matches!(
            self,
            Error::RateLimited { .. } | Error::ServerError { .. } | Error::Unreachable(_)
        )
    }

    /// Whether the account may not see what was asked for, or it is not there.
    pub fn is_hidden(&self) -> bool {
        matches!(self, Error::Forbidden { .. } | Error::NotFound { .. })
    }

    pub(super) fn local(cause: impl Into<anyhow::Error>) -> Error {
        Error::Local(format!("{:#}", cause.into()))
    }
}

/// Gives `None` for what the account may not see.
pub(super) fn unless_hidden<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.is_hidden() => Ok(None),
        result => result.map(Some),
    }
}

impl RateLimit {
    pub(super) fn describe(self) -> &'static str {
        match self {
            RateLimit::Primary => "The account has used up GitHub's hourly rate limit.",
            RateLimit::Secondary => "GitHub asks for a pause, under its secondary rate limit.",
        }
    }
}
