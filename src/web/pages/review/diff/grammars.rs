//! Colours a file's lines with the grammar of its language.

use std::ops::Range;
use std::sync::Once;
use std::time::{Duration, Instant};

use syntect::easy::ScopeRangeIterator;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxReference, SyntaxSet};

/// A longer line stays plain.
const LINE_BYTES_MAX: usize = 1000;
/// Once a file has taken this long in all, the rest of it stays plain.
const FILE_TIME_MAX: Duration = Duration::from_secs(10);
/// How often one search of a line may backtrack before it counts as finding nothing.
const RETRIES_IN_A_SEARCH: u32 = 200_000;

const KEYWORD: &str = "c-keyword";
/// The CSS class for each scope, or none. The first that fits the innermost scope wins.
const CLASSES: &[(&str, Option<&str>)] = &[
    ("comment", Some("c-comment")),
    ("string", Some("c-string")),
    ("markup.raw.inline", Some("c-string")),
    ("constant", Some("c-constant")),
    ("support.constant", Some("c-constant")),
    ("variable.language", Some("c-constant")),
    ("keyword", Some(KEYWORD)),
    ("storage", Some(KEYWORD)),
    ("markup.heading", Some(KEYWORD)),
    ("entity.name.section", Some(KEYWORD)),
    ("entity.name.function", Some("c-function")),
    ("entity.name.tag", Some("c-function")),
    ("support.function", Some("c-function")),
    ("variable.function", Some("c-function")),
    ("entity", Some("c-type")),
    ("support.type", Some("c-type")),
    ("support.class", Some("c-type")),
    ("meta.interpolation", None),
    ("meta.template.expression", None),
];
/// Extensions that no grammar claims, each with one that will do.
const LIKE_ANOTHER: &[(&str, &str)] =
    &[("cjs", "js"), ("mjs", "js"), ("jsx", "tsx"), ("cts", "ts"), ("mts", "ts"), ("svg", "xml")];

/// The lines of one side of a file, as far as they are known, with their numbers and in order.
#[derive(PartialEq)]
pub struct Document {
    pub path: String,
    pub lines: Vec<(u32, String)>,
}

/// A coloured part of a line.
#[derive(Clone, Debug, PartialEq)]
pub struct Span {
    pub bytes: Range<usize>,
    pub class: &'static str,
}

/// The grammars. Each is compiled when it is first used, and then takes some megabytes.
pub struct Grammars {
    syntaxes: SyntaxSet,
    classes: Vec<(Scope, Option<&'static str>)>,
}

/// A document that has been coloured from its start up to some line.
pub struct Colouring {
    pub document: Document,
    /// For each line so far.
    pub spans: Vec<Vec<Span>>,
    /// Where the grammar stands after those lines. It is `None` once the rest is to stay plain.
    state: Option<(ParseState, ScopeStack)>,
    time_spent: Duration,
}

impl Grammars {
    pub fn load() -> Grammars {
        static LIMIT_SEARCHES: Once = Once::new();
        // SAFETY: it sets one integer, once, and before anything that reads it has been loaded.
        LIMIT_SEARCHES.call_once(|| unsafe {
            onig_sys::onig_set_retry_limit_in_search(RETRIES_IN_A_SEARCH.into());
        });
        let scope = |name| Scope::new(name).expect("the scopes are fixed");
        Grammars {
            syntaxes: two_face::syntax::extra_newlines(),
            classes: CLASSES.iter().map(|(name, class)| (scope(name), *class)).collect(),
        }
    }

    pub fn begin(&self, document: Document) -> Colouring {
        let state = self.start_of(&document);
        Colouring { document, spans: Vec::new(), state, time_spent: Duration::ZERO }
    }

    /// Colours the next line. Returns false if there is none, or if the rest is to stay plain.
    pub fn advance(&self, colouring: &mut Colouring) -> bool {
        let Colouring { document, spans, state, time_spent } = colouring;
        let Some((number, line)) = document.lines.get(spans.len()) else { return false };
        let previous = document.lines[..spans.len()].last();
        // The lines that are missing may have ended a comment or a string.
        if state.is_some() && previous.is_some_and(|(previous, _)| previous.abs_diff(*number) > 1) {
            *state = self.start_of(document);
        }
        let Some((parser, scopes)) = state else { return false };
        let began = Instant::now();
        let coloured = self.colour(line, parser, scopes);
        *time_spent += began.elapsed();
        if coloured.is_none() || *time_spent > FILE_TIME_MAX {
            log::debug!("{} is not coloured after line {number}", document.path);
            *state = None;
        }
        spans.push(coloured.unwrap_or_default());
        true
    }

    fn start_of(&self, document: &Document) -> Option<(ParseState, ScopeStack)> {
        Some((ParseState::new(self.syntax_of(document)?), ScopeStack::new()))
    }

    fn syntax_of(&self, Document { path, lines }: &Document) -> Option<&SyntaxReference> {
        let name = path.rsplit('/').next()?;
        let mut extension = name.rsplit('.').next()?;
        if let Some((_, other)) = LIKE_ANOTHER.iter().find(|(unclaimed, _)| *unclaimed == extension)
        {
            extension = other;
        }
        let by_name = |name| self.syntaxes.find_syntax_by_extension(name);
        let by_first_line = || match lines.first()? {
            (1, line) if line.len() <= LINE_BYTES_MAX => {
                self.syntaxes.find_syntax_by_first_line(line)
            }
            _ => None,
        };
        by_name(name).or_else(|| by_name(extension)).or_else(by_first_line)
    }

    /// The spans of a line, or `None` if the grammar fails on it.
    fn colour(
        &self,
        line: &str,
        parser: &mut ParseState,
        scopes: &mut ScopeStack,
    ) -> Option<Vec<Span>> {
        let mut spans: Vec<Span> = Vec::new();
        if line.len() > LINE_BYTES_MAX {
            return Some(spans);
        }
        let whole_line = format!("{line}\n");
        let operations = parser.parse_line(&whole_line, &self.syntaxes).ok()?;
        for (bytes, operation) in ScopeRangeIterator::new(&operations, &whole_line) {
            scopes.apply(operation).ok()?;
            let bytes = bytes.start..bytes.end.min(line.len());
            let Some(text) = line.get(bytes.clone()).filter(|text| !text.is_empty()) else {
                continue;
            };
            let Some(class) = self.class_of(scopes) else { continue };
            // Grammars count operators among the keywords, which would leave little plain.
            if class == KEYWORD && !text.contains(char::is_alphanumeric) {
                continue;
            }
            match spans.last_mut() {
                Some(last) if last.class == class && last.bytes.end == bytes.start => {
                    last.bytes.end = bytes.end;
                }
                _ => spans.push(Span { bytes, class }),
            }
        }
        Some(spans)
    }

    fn class_of(&self, scopes: &ScopeStack) -> Option<&'static str> {
        let entry_for =
            |scope: &Scope| self.classes.iter().find(|(prefix, _)| prefix.is_prefix_of(*scope));
        let (_, class) = scopes.as_slice().iter().rev().find_map(entry_for)?;
        *class
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_coloured_by_its_language_and_by_the_lines_before_it() {
        let grammars = Grammars::load();
        let too_long = "// long ".repeat(200);
        for (path, lines, expected) in [
            ("a/b.ts", &[(1, "interface A {}")][..], "c-keyword:interface c-type:A"),
            ("b.jsx", &[(1, "// why")], "c-comment:// why"),
            ("Cargo.toml", &[(1, "a = 'é'")], "c-function:a c-string:'é'"),
            ("run", &[(1, "#!/bin/sh"), (2, "# why")], "c-comment:# why"),
            ("a.py", &[(1, "x = '''"), (2, "return")], "c-string:return"),
            ("a.py", &[(1, "x = '''"), (9, "return")], "c-keyword:return"),
            ("a.rs", &[(1, &too_long)], ""),
            ("a.unknown", &[(1, "// why")], ""),
        ] {
            let numbered = lines.iter().map(|(number, line)| (*number, line.to_string())).collect();
            let mut colouring = grammars.begin(Document { path: path.to_owned(), lines: numbered });
            while grammars.advance(&mut colouring) {}
            let (_, last) = lines[lines.len() - 1];
            let spans = colouring.spans.pop().unwrap_or_default().into_iter();
            let found: Vec<_> =
                spans.map(|it| format!("{}:{}", it.class, &last[it.bytes])).collect();
            assert_eq!(found.join(" "), expected, "{path}");
        }
    }
}
