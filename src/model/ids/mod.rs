//! Identifiers, each its own type so that one cannot stand in for another.

mod branch_name;
mod card_ref;
mod checked_text;
mod commit_id;
mod rows;

pub use self::branch_name::BranchName;
pub use self::card_ref::CardRef;
pub use self::checked_text::InvalidId;
pub use self::commit_id::{CommitId, UncheckedCommitId};
pub use self::rows::*;
