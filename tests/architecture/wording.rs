//! No code depends on the wording of Relay's own messages, and only remedies word a command.
//!
//! The type `Message` cannot be searched. This holds the rest: a phrase that any code looks for
//! must be another program's, and so must not be one that Relay itself writes.

use std::path::{Path, PathBuf};

use regex::Regex;

use super::{files, folder};

/// What code looks for that is no message: the end of a draft's key in a browser's storage, and the
/// marks around the evidence in a pull request.
const FORMATS: &[&str] =
    &[" set aside", "<!-- relay evidence -->", "<!-- end of relay evidence -->"];

/// The verbs that only a terminal or a job can use, and that a message may therefore name.
const TERMINAL_VERBS: &[&str] = &[
    "start",
    "shell",
    "checkout",
    "up",
    "update",
    "login",
    "open",
    "init",
    "doctor",
    "needs-input",
    "reply",
    "preview",
    "checkout",
    "repo",
];

/// Files whose messages only a terminal or a job ever gets.
const NEVER_IN_A_PAGE: &[&str] = &["board/health.rs", "cards/stale_edits.rs"];

/// A string in Rust, or in a script or a query.
const QUOTED: &str = r#"(?:"((?:[^"\\]|\\[\s\S])*)"|'([^'\n]{2,})')"#;

fn without_comments(code: &str) -> String {
    Regex::new(r"(?m)^\s*(//|--|/?\* ).*$").unwrap().replace_all(code, "").into_owned()
}

/// The strings in some Rust, with those that go over several lines joined.
fn strings_in(rust: &str) -> Vec<String> {
    let token = Regex::new(r##"r#"[\s\S]*?"#|'\\?"'|"((?:[^"\\]|\\[\s\S])*)""##).unwrap();
    let line_break = Regex::new(r"\\\n\s*").unwrap();
    let strings = token.captures_iter(rust).filter_map(|found| found.get(1));
    strings.map(|string| line_break.replace_all(string.as_str(), "").into_owned()).collect()
}

/// Each phrase of two words or more that some code searches for or compares with.
fn phrases_looked_for(code: &str) -> Vec<String> {
    let methods = "contains|starts_with|ends_with|strip_prefix|strip_suffix|r?split_once|r?find|\
                   matches|trim_(?:start|end)_matches|includes|startsWith|endsWith|indexOf";
    let search =
        format!(r"(?:\.(?:{methods})\(\s*&?(?:format!\()?|[=!]==? |LIKE |GLOB |instr\(\w+, )");
    let mut code = code.to_owned();
    // A phrase may have been given a name first.
    let constant = Regex::new(&format!(r"const ([A-Z_]+)(?:: &str)? =\s*({QUOTED})")).unwrap();
    for found in constant.captures_iter(&code.clone()) {
        code = code.replace(&format!("({})", &found[1]), &format!("({})", &found[2]));
    }
    let two_words = Regex::new("[A-Za-z]{2,} [A-Za-z]{2,}").unwrap();
    let mut phrases = Vec::new();
    for found in Regex::new(&format!("{search}{QUOTED}")).unwrap().captures_iter(&code) {
        let phrase = found.get(1).or(found.get(2)).unwrap().as_str().trim_matches(['%', '*']);
        if two_words.is_match(phrase) && !FORMATS.contains(&phrase) {
            phrases.push(phrase.to_owned());
        }
    }
    phrases
}

/// Says where code looks for a phrase that another string of the Rust code holds too.
fn searches_for_own_words(sources: &[(PathBuf, String)]) -> Vec<String> {
    let is_rust = |path: &Path| path.extension().is_some_and(|extension| extension == "rs");
    let rust = sources.iter().filter(|(path, _)| is_rust(path));
    let written: Vec<_> = rust.flat_map(|(_, code)| strings_in(code)).collect();
    let mut found = Vec::new();
    for (path, code) in sources {
        for phrase in phrases_looked_for(code) {
            let is_written_as_it_is = !is_rust(path) && written.contains(&phrase);
            let is_in_a_longer_text =
                written.iter().any(|text| *text != phrase && text.contains(&phrase));
            let is_a_shared_constant = code.contains(&format!("&str = \"{phrase}\""))
                && is_filled_into_a_text(code, &phrase);
            if is_written_as_it_is || is_in_a_longer_text || is_a_shared_constant {
                found.push(format!("{}: {phrase:?}", path.display()));
            }
        }
    }
    found
}

/// Whether the constant that holds this phrase is also a part of some `format!`.
fn is_filled_into_a_text(code: &str, phrase: &str) -> bool {
    let constant = format!(r#"const (\w+): &str = "{}""#, regex::escape(phrase));
    let name = Regex::new(&constant).unwrap().captures(code).map(|found| found[1].to_owned());
    name.is_some_and(|name| code.contains(&format!("{{{name}}}")))
}

fn needless_commands(rust: &str) -> Vec<String> {
    let command = Regex::new("relay ([a-z][a-z-]*)").unwrap();
    let names_one = |text: &String| {
        command.captures_iter(text).any(|found| !TERMINAL_VERBS.contains(&&found[1]))
    };
    strings_in(&without_comments(rust)).into_iter().filter(names_one).collect()
}

#[test]
fn no_code_looks_for_a_phrase_of_relays_own() {
    let mut sources = files(&folder("src"), "rs");
    sources.retain(|(path, _)| !path.ends_with("tests.rs"));
    sources.extend(files(&folder("src"), "js"));
    sources.extend(files(&folder("sql/queries"), "sql"));
    for (_, code) in &mut sources {
        *code = without_comments(code);
    }
    assert_eq!(searches_for_own_words(&sources), [""; 0]);
}

#[test]
fn a_search_for_relays_own_words_is_found_in_each_language() {
    let writer = (PathBuf::from("a.rs"), r#"format!("It is out of reach: {why}")"#.to_owned());
    let count = |name: &str, code: &str| {
        searches_for_own_words(&[writer.clone(), (name.into(), code.to_owned())]).len()
    };
    assert_eq!(count("b.rs", r#"error.to_string().contains("out of reach")"#), 1);
    assert_eq!(count("b.rs", r#"const A: &str = "It is"; text.strip_prefix(A)"#), 1);
    assert_eq!(count("b.rs", r#"const A: &str = "Its end"; format!("{A}"); text.find(A)"#), 1);
    assert_eq!(count("b.js", "message.startsWith('It is out')"), 1);
    assert_eq!(count("b.sql", "WHERE text LIKE '%out of reach%'"), 1);
    assert_eq!(count("b.rs", r#"errors.contains("couldn't find remote ref")"#), 0);
}

#[test]
fn the_board_words_a_command_only_through_a_remedy() {
    assert_eq!(needless_commands(r#"refuse("Run `relay cancel {name}` first.")"#).len(), 1);
    for layer in ["src/board", "src/engine", "src/model"] {
        for (path, code) in files(&folder(layer), "rs") {
            let is_exempt = path.ends_with("remedy/wording.rs")
                || NEVER_IN_A_PAGE.iter().any(|name| path.ends_with(name));
            if !is_exempt {
                assert_eq!(needless_commands(&code), [""; 0], "{path:?}");
            }
        }
    }
}
