//! An event either is refused, which is the caller's to mend, or meets a fault in storage.

use std::fmt;

use crate::model::refusal::{Code, Refusal};
use crate::store;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug)]
pub enum Error {
    Refused(Refusal),
    Store(store::Error),
}

impl Error {
    /// What the caller is told. The details of a fault are for the daemon's log alone.
    pub fn into_refusal(self) -> Refusal {
        match self {
            Error::Refused(refusal) => refusal,
            Error::Store(full @ store::Error::DiskFull) => Code::DiskFull.because(full.to_string()),
            Error::Store(fault) => {
                log::error!("a request failed: {fault}");
                Code::Internal.because("The board could not do that. Its log has the cause.")
            }
        }
    }
}

pub(super) fn refuse<T>(code: Code, message: impl Into<String>) -> Result<T> {
    Err(code.because(message).into())
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        Error::Refused(refusal)
    }
}

impl From<store::Error> for Error {
    fn from(fault: store::Error) -> Self {
        Error::Store(fault)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::Refused(refusal) => refusal.fmt(f),
            Error::Store(fault) => fault.fmt(f),
        }
    }
}

impl std::error::Error for Error {}
