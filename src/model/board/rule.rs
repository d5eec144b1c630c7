//! Rules: what people want every agent step to follow, on the whole board or in one repository.

use itertools::Itertools;

use crate::model::ids::{CardId, RepoId, RuleId};
use crate::model::text;
use crate::model::time::Time;

/// A rule, as it is stored.
#[derive(Clone, Debug)]
pub struct Rule {
    pub id: RuleId,
    /// It is `None` for a rule of the whole board.
    pub repo_id: Option<RepoId>,
    pub text: String,
    pub author: String,
    pub created_at: Time,
    /// The card in whose review it was written, with the file and the line if it was a comment.
    pub card_id: Option<CardId>,
    pub path: Option<String>,
    pub line: Option<u32>,
}

/// A person's words as a rule keeps them. A control character could stop every agent from starting.
pub fn stored_text(words: &str) -> String {
    text::printable(words.trim())
}

/// What two texts have in common if they are the same rule. Case counts, since rules name code.
pub fn comparable(words: &str) -> String {
    text::one_line(&stored_text(words))
}

/// The rules as a list for a prompt, or `None` if there are none.
///
/// It has only people's words. An agent may have chosen the name of the file that a rule came from.
pub fn list_for_a_prompt(rules: &[Rule]) -> Option<String> {
    if rules.is_empty() {
        return None;
    }
    let item = |rule: &Rule| format!("- Rule {}: {}", rule.id, rule.text.replace('\n', "\n  "));
    Some(rules.iter().unique_by(|rule| comparable(&rule.text)).map(item).join("\n"))
}
