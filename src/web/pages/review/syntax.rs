//! Colours comments, strings, numbers and common keywords, one line at a time.
//! A hunk can begin anywhere in a file, so a full grammar would lack its context too.

use std::sync::LazyLock;

use maud::{Markup, html};
use regex::Regex;

/// The extensions of files whose comments begin with `//` or `/*`.
const SLASH_COMMENTS: &str =
    "c cc cpp cs dart go h hpp java js jsx json kt mjs php rs scala swift ts tsx zig";
/// The extensions of files whose comments begin with `#`.
const HASH_COMMENTS: &str = "bash ex exs pl py r rb sh toml yaml yml zsh";
const KEYWORDS: &str = "as async await break case catch class const continue def defer do done \
    elif else end enum esac except export extends false fi finally fn for from func function if \
    impl import in interface let loop match mod mut new nil null package private pub public raise \
    return self static struct switch then this throw trait true try type use var void while with \
    yield False None True";
/// The CSS class for each group of a pattern, in their order.
const CLASSES: [&str; 4] = ["comment", "string", "number", "keyword"];

/// Colours the lines of one kind of file.
pub struct Highlighter {
    /// `None` for a kind that is not coloured.
    tokens: Option<&'static Regex>,
}

impl Highlighter {
    pub fn for_file(path: &str) -> Highlighter {
        static SLASH: LazyLock<Regex> = LazyLock::new(|| token_pattern(r"//.*|/\*.*?(?:\*/|$)"));
        static HASH: LazyLock<Regex> = LazyLock::new(|| token_pattern(r"(?:^|\s)#.*"));
        let extension = path.rsplit('.').next().unwrap_or(path);
        let is_among = |extensions: &str| extensions.split(' ').any(|known| known == extension);
        let tokens = if is_among(SLASH_COMMENTS) {
            Some(&*SLASH)
        } else if is_among(HASH_COMMENTS) {
            Some(&*HASH)
        } else {
            None
        };
        Highlighter { tokens }
    }

    pub fn colour(&self, line: &str) -> Markup {
        let Some(tokens) = self.tokens else { return html! { (line) } };
        let mut pieces = Vec::new();
        let mut end = 0;
        for groups in tokens.captures_iter(line) {
            // One group takes part in each match.
            for (class, group) in CLASSES.iter().zip(groups.iter().skip(1)) {
                let Some(token) = group else { continue };
                pieces.push((&line[end..token.start()], class, token.as_str()));
                end = token.end();
            }
        }
        html! {
            @for (before, class, token) in pieces { (before) span class=(class) { (token) } }
            (&line[end..])
        }
    }
}

fn token_pattern(comment: &str) -> Regex {
    let string = r#""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"#;
    let number = "[0-9][0-9a-fx_.]*";
    let keyword = KEYWORDS.replace(' ', "|");
    let boundary = r"(?-u:\b)";
    let pattern =
        format!("({comment})|({string})|{boundary}({number})|{boundary}({keyword}){boundary}");
    Regex::new(&pattern).expect("the pattern is fixed")
}
