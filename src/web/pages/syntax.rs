//! Colours comments, strings, numbers and common keywords, one line at a time.
//! A hunk can begin anywhere in a file, so a full grammar would lack its context too.

use std::sync::LazyLock;

use maud::{Markup, html};
use regex::Regex;

const SLASH_COMMENTS: &str =
    "c cc cpp cs dart go h hpp java js jsx json kt mjs php rs scala swift ts tsx zig";
const HASH_COMMENTS: &str = "bash ex exs pl py r rb sh toml yaml yml zsh";
const KEYWORDS: &str = "as async await break case catch class const continue def defer do done elif else end enum esac except export \
    extends false fi finally fn for from func function if impl import in interface let loop match mod mut new nil null package private pub \
    public raise return self static struct switch then this throw trait true try type use var void while with yield False None True";
const CLASSES: [&str; 4] = ["comment", "string", "number", "keyword"];

pub struct Syntax(Option<&'static Regex>);

impl Syntax {
    pub fn of(path: &str) -> Syntax {
        static SLASH: LazyLock<Regex> = LazyLock::new(|| tokens(r"//.*|/\*.*?(?:\*/|$)"));
        static HASH: LazyLock<Regex> = LazyLock::new(|| tokens(r"(?:^|\s)#.*"));
        let is_among = |extensions: &str| {
            extensions.split(' ').any(|extension| path.rsplit('.').next() == Some(extension))
        };
        Syntax(
            [(SLASH_COMMENTS, &SLASH), (HASH_COMMENTS, &HASH)]
                .into_iter()
                .find(|(extensions, _)| is_among(extensions))
                .map(|(_, tokens)| &**tokens),
        )
    }

    pub fn colour(&self, line: &str) -> Markup {
        let (mut pieces, mut done) = (Vec::new(), 0);
        for found in self.0.iter().flat_map(|tokens| tokens.captures_iter(line)) {
            if let Some((class, token)) = CLASSES
                .iter()
                .zip(found.iter().skip(1))
                .find_map(|(class, token)| Some((class, token?)))
            {
                pieces.push((&line[done..token.start()], class, token.as_str()));
                done = token.end();
            }
        }
        html! { @for (before, class, token) in pieces { (before) span class=(class) { (token) } } (&line[done..]) }
    }
}

fn tokens(comment: &str) -> Regex {
    let (string, keywords) = (r#""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"#, KEYWORDS.replace(' ', "|"));
    Regex::new(&format!(
        r"({comment})|({string})|(?-u:\b)([0-9][0-9a-fx_.]*)|(?-u:\b)({keywords})(?-u:\b)"
    ))
    .expect("the pattern is fixed")
}
