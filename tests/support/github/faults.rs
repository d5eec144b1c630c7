//! The ways in which the stand-in fails on cue, as GitHub's docs describe them.

use super::http::Answer;

/// A failure, in place of a route's answer.
#[derive(Clone, Copy, Debug)]
pub enum Fault {
    /// The hourly limit is used up, and is reset in so many seconds.
    PrimaryLimit {
        seconds: i64,
    },
    /// The status is 403 or 429, and `Retry-After` may be left out.
    SecondaryLimit {
        status: u16,
        retry_after: Option<u32>,
    },
    /// The token has expired or been revoked.
    BadCredentials,
    /// A fine-grained token lacks this permission, such as `checks=read`.
    NeedsPermission(&'static str),
    NotFound,
    /// The request came with no token, and the repository is private.
    Anonymous,
    ServerError(u16),
}

impl Fault {
    pub(super) fn answer(self) -> Answer {
        match self {
            Fault::PrimaryLimit { seconds } => {
                let reset = jiff::Timestamp::now().as_second() + seconds;
                Answer::error(403, "API rate limit exceeded for user ID 1.")
                    .with_header("x-ratelimit-remaining", 0)
                    .with_header("x-ratelimit-used", super::HOURLY_LIMIT)
                    .with_header("x-ratelimit-reset", reset)
                    .free_of_charge()
            }
            Fault::SecondaryLimit { status, retry_after } => {
                let message = "You have exceeded a secondary rate limit.";
                let answer = Answer::error(status, message).free_of_charge();
                match retry_after {
                    Some(seconds) => answer.with_header("retry-after", seconds),
                    None => answer,
                }
            }
            Fault::BadCredentials => Answer::error(401, "Bad credentials").free_of_charge(),
            Fault::NeedsPermission(permission) => {
                Answer::error(403, "Resource not accessible by personal access token")
                    .with_header("x-accepted-github-permissions", permission)
            }
            Fault::Anonymous => Answer::not_found()
                .with_header("x-ratelimit-limit", 60)
                .with_header("x-ratelimit-remaining", 59)
                .free_of_charge(),
            Fault::NotFound => Answer::not_found(),
            Fault::ServerError(status) => Answer::error(status, "Server Error"),
        }
    }
}
