//! The diff viewer.
//!
//! A page has every file's head, but rows only for its first screens. The other lines come as plain
//! text in blocks, which gives the page its height and lets the browser search it.
//! `scripts/diff-loading.js` asks `parts` for a block's rows and colours as it nears the window.

mod body;
mod code;
mod commits;
mod file;
mod grammars;
mod highlighter;
mod listing;
mod pairing;
mod partial_changes;
pub mod parts;
mod rows;
mod rows_markup;
mod source;
mod words;

pub use self::listing::{files, other_files};
pub use self::partial_changes::{commits_so_far, link_to_commits_so_far, step_page};
