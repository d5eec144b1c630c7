//! Regular expressions for tables of rules.

use std::sync::OnceLock;

use itertools::Itertools;
use regex::bytes::{Regex, RegexBuilder};

/// A list of regular expressions, of which any may match. It is compiled when it is first used.
///
/// Classes such as `\w` are ASCII only, which keeps a search fast whatever the text holds.
pub struct Pattern {
    alternatives: &'static [&'static str],
    compiled: OnceLock<Regex>,
}

impl Pattern {
    pub const fn new(alternatives: &'static [&'static str]) -> Pattern {
        Pattern { alternatives, compiled: OnceLock::new() }
    }

    pub fn is_match(&self, text: &str) -> bool {
        !self.alternatives.is_empty() && self.regex().is_match(text.as_bytes())
    }

    fn regex(&self) -> &Regex {
        self.compiled.get_or_init(|| {
            let source = self.alternatives.iter().map(|one| format!("(?:{one})")).join("|");
            RegexBuilder::new(&source).unicode(false).build().expect("a built-in rule is valid")
        })
    }
}
