//! Rewords text that came from outside the team, so that a forge acts on none of it.

use std::sync::LazyLock;

use regex::{Captures, Regex};

/// One of GitHub's closing keywords, with the colon, spaces and other marks that follow it.
static KEYWORD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)(?-u:\b)(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?)(?-u:\b)[^[:alnum:]#]*")
        .expect("a valid pattern")
});
/// The start of `#3`, `GH-3`, `owner/repo#3`, or the address of an issue or a pull request.
static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)^(?:gh-|[[:word:]./:@-]{0,400}(?:#|/issues/|/pulls?/))[0-9]")
        .expect("a valid pattern")
});
/// An `@` that follows no word, with the name after it. A bot's e-mail address has one too, as in
/// `tool[bot]@users.noreply.github.com`.
static MENTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u:\B)@(?:(?<address>users\.noreply\.)|(?<name>[[:alnum:]]))")
        .expect("a valid pattern")
});

/// The text, changed so that it closes no issue and mentions nobody: `fixes #3` becomes `fixes
/// ticket #3`, and `@ada` becomes `@ ada`. A second pass changes nothing.
///
/// It is for plain text, such as a title or a commit's message. Markdown has other ways to write
/// `#` and `@`, so there the result must also be shown as code.
pub fn defuse(text: &str) -> String {
    let closes_nothing = KEYWORD.replace_all(text, |found: &Captures| {
        let keyword = found.get(0).expect("each match has the group 0");
        let words = keyword.as_str();
        if !REFERENCE.is_match(&text[keyword.end()..]) {
            words.to_owned()
        } else if words.ends_with([' ', '\n', '(']) {
            format!("{words}ticket ")
        } else {
            format!("{words} ticket ")
        }
    });
    let mentions_nobody = MENTION.replace_all(&closes_nothing, |found: &Captures| {
        found.name("name").map_or(found[0].to_owned(), |name| format!("@ {}", name.as_str()))
    });
    mentions_nobody.into_owned()
}
