//! The rules that agents follow.

use itertools::Itertools;

use super::layout::{indent, local, or_if_empty};
use super::style::{QUIET, STRONG, paint};
use crate::model::api::views::RuleView;
use crate::model::text;

pub fn list(rules: Vec<RuleView>) -> String {
    let list = rules.iter().map(rule).join("\n");
    or_if_empty(list, "There are no rules. `relay rule add TEXT` adds one.")
}

fn rule(rule: &RuleView) -> String {
    let name = paint(STRONG, format!("Rule {}", rule.id));
    let words = indent(&rule.text, 2);
    format!("{name}, for {}\n{words}  {}\n", rule.scope(), paint(QUIET, origin(rule)))
}

fn origin(rule: &RuleView) -> String {
    let mut origin = format!("By {}, {}", rule.author, local(rule.created_at));
    if let Some(card) = &rule.card {
        origin += &format!(", in a review of {card}");
    }
    if let Some(place) = rule.place() {
        origin += &format!(", on {}", text::printable_name(&place));
    }
    origin
}
