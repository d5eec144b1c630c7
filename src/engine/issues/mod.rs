//! Decisions about a forge's issues. None of them depends on which forge it is.

pub mod status;
pub mod trust;
pub mod turns;
pub mod withdrawal;
