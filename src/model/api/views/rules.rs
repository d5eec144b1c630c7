//! The rules that agents follow.

use crate::model::ids::{CardRef, RuleId};
use crate::model::time::Time;
use crate::model::view_structs::views;

views! {
    /// A rule, with where it holds and where it came from.
    pub struct RuleView {
        pub id: RuleId,
        pub text: String,
        /// The repository whose cards it is for. It is null for a rule of the whole board.
        pub repo: Option<String>,
        pub repo_is_removed: bool,
        pub author: String,
        pub created_at: Time,
        /// The card in whose review it was written.
        pub card: Option<CardRef>,
        /// The file that it was a comment on.
        pub path: Option<String>,
        pub line: Option<u32>,
    }
}

impl RuleView {
    /// Where it holds, as it is worded after "for".
    pub fn scope(&self) -> String {
        match &self.repo {
            None => "the whole board".to_owned(),
            Some(name) if self.repo_is_removed => format!("the removed repository {name}"),
            Some(name) => format!("the repository {name}"),
        }
    }

    /// The file and the line that it was a comment on, such as `src/list.rs:40`.
    pub fn place(&self) -> Option<String> {
        let path = self.path.as_ref()?;
        Some(match self.line {
            Some(line) => format!("{path}:{line}"),
            None => path.clone(),
        })
    }
}
