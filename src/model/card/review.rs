//! What a review is of.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::model::card::{CardText, Task};
use crate::model::ids::CommitId;
use crate::model::text;
use crate::model::vocabulary::vocabulary;

const FINGERPRINT_CHARS: usize = 12;

/// All that a reviewer decides on.
pub struct ReviewSubject<'a> {
    pub git_sha: Option<&'a CommitId>,
    pub has_a_diff: bool,
    pub title: &'a str,
    pub text: &'a CardText,
    pub tasks: &'a [Task],
}

impl ReviewSubject<'_> {
    /// A short name for the subject, which changes whenever any part of it does.
    pub fn fingerprint(&self) -> String {
        short_digest(json!(self.parts()))
    }

    /// The fingerprint of each part, by the part's name.
    pub fn parts(&self) -> BTreeMap<&'static str, String> {
        // Tasks are under review only until there is a commit to review instead.
        let tasks = if self.git_sha.is_none() { self.tasks } else { &[] };
        let tasks: Vec<_> = tasks.iter().map(|task| (&task.title, &task.body)).collect();
        let parts = [
            ("commit", json!([self.git_sha, self.has_a_diff])),
            ("title", json!(self.title)),
            ("description", json!(self.text.description)),
            ("spec", json!(self.text.spec)),
            ("acceptance_criteria", json!(self.text.acceptance_criteria)),
            ("plan", json!(self.text.plan)),
            ("tasks", json!(tasks)),
        ];
        parts.into_iter().map(|(name, part)| (name, short_digest(part))).collect()
    }
}

vocabulary! {
    /// The side of a diff: before the change, or after it.
    Side { Old = "old", New = "new" }
}

/// Whether a card has a commit to land that the board cannot show, and so nobody may approve.
pub fn lacks_its_diff(head: Option<&CommitId>, has_landed: bool, has_a_diff: bool) -> bool {
    head.is_some() && !has_landed && !has_a_diff
}

fn short_digest(value: Value) -> String {
    text::head(&text::digest(value.to_string()), FINGERPRINT_CHARS).to_owned()
}
