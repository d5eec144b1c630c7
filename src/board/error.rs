//! An event either is refused, which is the caller's to mend, or meets a fault in storage.

use crate::model::refusal::{Refusal, RefusalCode};
use crate::model::remedy::{Message, Remedy};
use crate::store;

pub type Result<T> = std::result::Result<T, Error>;

/// Why an event or a query of the board did not succeed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    Store(#[from] store::Error),
}

impl Error {
    /// What the caller is told. The details of a fault are for the daemon's log alone.
    pub fn into_refusal(self) -> Refusal {
        match self {
            Error::Refused(refusal) => refusal,
            Error::Store(full @ store::Error::DiskFull) => {
                RefusalCode::DiskFull.because(full.to_string())
            }
            Error::Store(fault) => {
                log::error!("a request failed: {fault}");
                RefusalCode::Internal.because("The board could not do that. Its log has the cause.")
            }
        }
    }
}

pub(super) fn refuse<T>(code: RefusalCode, message: impl Into<Message>) -> Result<T> {
    Err(code.because(message).into())
}

/// Refuses, and says what would help. A command for that belongs in the remedy, never in `cause`.
pub(super) fn refuse_with<T>(
    code: RefusalCode,
    cause: impl Into<Message>,
    remedy: Remedy,
) -> Result<T> {
    Err(code.because(cause).with(remedy).into())
}
