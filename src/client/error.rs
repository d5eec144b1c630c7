//! The ways in which a request to the board can fail.

use std::io::{self, ErrorKind};

use serde::Deserialize;

use crate::model::refusal::RefusalCode;

pub type Result<T> = std::result::Result<T, Error>;

/// Why a request did not get the reply that it wanted.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The board refused it. `code` is `None` when it is not one that this version knows.
    #[error("{message}")]
    Refused { status: u16, code: Option<RefusalCode>, message: String },
    /// The change was not made, because of consequences that the caller has not agreed to.
    #[error("{consequences}")]
    Unconfirmed { consequences: String, confirmation: String },
    #[error("{}", describe_unreachable(url, cause))]
    Unreachable { url: String, cause: ureq::Error },
    #[error("{url} answered {status}, but not as this version of Relay would. Check the address.")]
    NotABoard { url: String, status: u16 },
    #[error("The download could not be saved on this machine ({0}). Make room, and try again.")]
    NotSaved(io::Error),
}

/// The body of a refusal, as a board of any version sends it.
#[derive(Deserialize)]
struct ErrorBody {
    error: AnyRefusal,
}

/// A refusal whose code this version may not know.
#[derive(Deserialize)]
struct AnyRefusal {
    /// A proxy's own errors may have a number here.
    #[serde(default)]
    code: serde_json::Value,
    message: String,
    confirmation: Option<String>,
}

impl Error {
    /// Reads a reply whose status is not that of a success.
    pub(super) fn from_reply(url: String, status: u16, body: &[u8]) -> Error {
        let Ok(ErrorBody { error }) = serde_json::from_slice(body) else {
            return Error::NotABoard { url, status };
        };
        match error.confirmation {
            Some(confirmation) => Error::Unconfirmed { consequences: error.message, confirmation },
            None => {
                let code = RefusalCode::deserialize(error.code).ok();
                Error::Refused { status, code, message: error.message }
            }
        }
    }

    /// Whether the same request might get another answer later.
    pub fn is_transient(&self) -> bool {
        match self {
            Error::Refused { status, .. } => *status >= 500 || *status == 408,
            Error::Unreachable { .. } | Error::NotABoard { .. } => true,
            Error::Unconfirmed { .. } | Error::NotSaved(_) => false,
        }
    }

    /// Whether it is a refusal with this code.
    pub fn is(&self, wanted: RefusalCode) -> bool {
        matches!(self, Error::Refused { code, .. } if *code == Some(wanted))
    }

    /// Whether the board is down or full, and has certainly not carried the request out.
    pub(super) fn is_safe_to_retry(&self) -> bool {
        match self {
            Error::Unreachable { cause: ureq::Error::Io(error), .. } => {
                error.kind() == ErrorKind::ConnectionRefused
            }
            Error::Unreachable { cause, .. } => {
                matches!(cause, ureq::Error::ConnectionFailed | ureq::Error::HostNotFound)
            }
            Error::Refused { .. } => self.is(RefusalCode::DiskFull),
            Error::Unconfirmed { .. } | Error::NotABoard { .. } | Error::NotSaved(_) => false,
        }
    }
}

fn describe_unreachable(url: &str, cause: &ureq::Error) -> String {
    // `ureq` passes the TLS library's errors on inside an `io::Error`.
    if cause.to_string().contains("certificate") {
        return format!(
            "The board at {url} is not trusted ({cause}). Mend its certificate, or name your own \
             authority's in SSL_CERT_FILE."
        );
    }
    format!(
        "The board at {url} does not answer ({cause}). Check that `relay up` or `relay serve` is \
         running."
    )
}
