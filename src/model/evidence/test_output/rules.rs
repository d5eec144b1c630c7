//! The form of `rules.json`, which says what the lines of each test runner mean.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::{LazyLock, OnceLock};

use memchr::memmem::Finder;
use regex::bytes::{Captures, Regex, RegexBuilder};
use serde::Deserialize;

pub static RULES: LazyLock<Rules> =
    LazyLock::new(|| serde_json::from_str(include_str!("rules.json")).expect("valid rules"));

/// The whole of `rules.json`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rules {
    /// What tools that run several packages' tests put in front of each line.
    pub prefixes: Vec<Rule>,
    pub runners: Vec<Runner>,
}

/// A test runner, or a compiler. The first of its rules that matches a line applies.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Runner {
    #[cfg_attr(not(test), expect(dead_code))]
    pub name: String,
    /// Any run that is printed within one of its own is a test's output, and does not count.
    #[serde(default)]
    pub encloses: bool,
    /// What stands between the name of a group and the name of a test in it.
    pub separator: Option<String>,
    pub rules: Vec<Rule>,
}

/// One kind of line. A line that matches begins a run of the rule's runner, unless one is open.
///
/// The names of the pattern's groups say what the line tells:
///
/// | Group | Holds |
/// |---|---|
/// | `passed`, `failed`, `skipped` | A number of tests |
/// | `total` | A number of tests, of which those not counted otherwise have passed |
/// | `ran` | A number of tests, of which those not in `passed` have failed |
/// | `list` | Numbers with words, such as `2 failed, 4 passed`, which `words` explains |
/// | `name` | The name of a test that failed |
/// | `short_name` | The same, for use only if the run gives no `name` |
/// | `group` | The name of a group, which is part of the names that are indented further |
/// | `indent` | The indentation of a `group` or a `name` |
/// | `error` | Why tests could not be built |
/// | `cause` | The same, if a later line has the action `confirm_cause` |
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    /// An example of the line. A test checks that it matches.
    #[cfg_attr(not(test), expect(dead_code))]
    pub example: String,
    /// The sections of a run in which it applies. With none, it applies anywhere.
    #[serde(default, rename = "in")]
    pub sections: Vec<String>,
    /// Texts of which the line must have one, so that few patterns are ever compiled.
    #[serde(default)]
    pub contains: Vec<Keyword>,
    pattern: String,
    #[serde(default)]
    pub words: HashMap<String, Outcome>,
    /// The line stands for one test with this outcome.
    pub count: Option<Outcome>,
    #[serde(default, rename = "do")]
    pub actions: Vec<Action>,
    /// The section that begins with the line.
    pub enter: Option<String>,
    #[serde(skip)]
    compiled: OnceLock<Regex>,
}

/// A text that every line of output is searched for, with its search prepared once.
#[derive(Deserialize)]
#[serde(from = "String")]
pub struct Keyword(Finder<'static>);

/// What a number of tests counts as.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Passed,
    Failed,
    Skipped,
    Total,
    /// They are part of the total, although a filter has left them out.
    Excluded,
}

/// What a line does, besides what its groups tell.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// Begins a run, even within another of the same runner.
    Start,
    End,
    /// Sets the run's counts to zero, because there are no tests or because a summary follows.
    ZeroCounts,
    /// Tests have run that the output may not count, so a count of zero would be wrong.
    MarkUncounted,
    /// Some tests' results came from a cache in silence, so any count would be wrong.
    MarkIncomplete,
    ConfirmCause,
    /// Lets the runner's later rules apply to the line too.
    Continue,
}

/// The groups of a pattern that has matched.
pub struct Groups<'a>(Captures<'a>);

impl Rules {
    /// Splits a line into its prefix, which may be empty, and the rest.
    pub fn split_prefix<'a>(&self, line: &'a str) -> (&'a str, &'a str) {
        let found = self.prefixes.iter().find_map(|prefix| prefix.find(line));
        line.split_at(found.map_or(0, |groups| groups.0[0].len()))
    }
}

impl Rule {
    pub fn applies_in(&self, section: Option<&str>) -> bool {
        self.sections.is_empty() || self.sections.iter().any(|name| Some(name.as_str()) == section)
    }

    pub fn find<'a>(&self, line: &'a str) -> Option<Groups<'a>> {
        if !self.contains.is_empty() && !self.contains.iter().any(|text| text.is_in(line)) {
            return None;
        }
        // Without Unicode's classes, a pattern compiles many times faster.
        let compile = || RegexBuilder::new(&self.pattern).unicode(false).build();
        let regex = self.compiled.get_or_init(|| compile().expect("a valid pattern"));
        regex.captures(line.as_bytes()).map(Groups)
    }

    pub fn has(&self, action: Action) -> bool {
        self.actions.contains(&action)
    }
}

impl Keyword {
    fn is_in(&self, line: &str) -> bool {
        self.0.find(line.as_bytes()).is_some()
    }
}

impl From<String> for Keyword {
    fn from(text: String) -> Keyword {
        Keyword(Finder::new(&text).into_owned())
    }
}

impl<'a> Groups<'a> {
    pub fn text(&self, name: &str) -> Option<Cow<'a, str>> {
        Some(String::from_utf8_lossy(self.0.name(name)?.as_bytes()))
    }

    pub fn number(&self, name: &str) -> Option<u32> {
        self.text(name)?.parse().ok()
    }
}
