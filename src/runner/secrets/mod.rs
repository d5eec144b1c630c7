//! Finds the secrets that a runner holds, and keeps them out of what leaves it. It guards against
//! accidents, not against intent.

mod in_clone;
mod masker;

pub use self::in_clone::masker_for_clone;
pub use self::masker::{Masker, looks_secret};
