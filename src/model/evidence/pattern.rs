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

    /// A pattern that matches nothing.
    pub const fn none() -> Pattern {
        Pattern::new(&[])
    }

    pub fn is_none(&self) -> bool {
        self.alternatives.is_empty()
    }

    pub fn is_match(&self, text: &str) -> bool {
        !self.is_none() && self.regex().is_match(text.as_bytes())
    }

    /// What the first match has in the first of its groups that took part.
    pub fn capture<'a>(&self, text: &'a str) -> Option<&'a str> {
        self.captures(text).next()
    }

    /// As [`Self::capture`], for each match.
    pub fn captures<'a>(&self, text: &'a str) -> impl Iterator<Item = &'a str> {
        // Most lines do not match, and that is much quicker to find out.
        let matches = self.is_match(text).then(|| self.regex().captures_iter(text.as_bytes()));
        matches.into_iter().flatten().filter_map(|groups| {
            let group = groups.iter().skip(1).flatten().next()?;
            text.get(group.range())
        })
    }

    /// The text without what matches.
    pub fn erase(&self, text: &str) -> Vec<u8> {
        self.regex().replace_all(text.as_bytes(), b"").into_owned()
    }

    fn regex(&self) -> &Regex {
        self.compiled.get_or_init(|| {
            let source = self.alternatives.iter().map(|one| format!("(?:{one})")).join("|");
            RegexBuilder::new(&source).unicode(false).build().expect("a built-in rule is valid")
        })
    }
}
