//! Reads files as people save them, and collects every problem in a document with its place.

use std::fmt;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::model::input::limits;
use crate::model::refusal::{Refusal, RefusalCode};
use crate::model::text;

/// Decodes UTF-8, or UTF-16 with a byte-order mark, and makes line ends `\n`.
pub fn decode_text(bytes: &[u8]) -> Result<String, String> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => Ok(text.replace("\r\n", "\n")),
        _ => Err("it is not UTF-8 text. Save it as UTF-8".to_owned()),
    }
}

/// Parses JSON that may have comments and trailing commas.
pub fn parse_json(bytes: &[u8]) -> Result<Value, String> {
    let options = jsonc_parser::ParseOptions { allow_missing_commas: false, ..Default::default() };
    let value: Value =
        jsonc_parser::parse_to_serde_value(&decode_text(bytes)?, &options).map_err(|error| {
            format!(
                "line {}, column {}: {}",
                error.line_display(),
                error.column_display(),
                error.kind()
            )
        })?;
    check_depth(&value)?;
    Ok(value)
}

fn check_depth(value: &Value) -> Result<(), String> {
    fn depth(value: &Value) -> usize {
        match value {
            Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
            Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
            _ => 0,
        }
    }
    if depth(value) > limits::JSON_DEPTH {
        return Err(format!("it nests deeper than the limit of {}", limits::JSON_DEPTH));
    }
    Ok(())
}

/// Deserializes, naming the place of a value that does not fit.
pub fn from_value<'a, T: DeserializeOwned>(
    value: impl serde::Deserializer<'a>,
) -> Result<T, String> {
    const PLAIN_WORDS: [(&str, &str); 10] = [
        ("unknown variant", "unknown word"),
        ("a nonzero u32", "a whole number above 0"),
        ("u32", "a whole number"),
        ("usize", "a whole number"),
        ("i64", "a whole number"),
        ("f64", "a number"),
        ("floating point", "number"),
        ("a sequence", "a list"),
        ("a boolean", "true or false"),
        ("a map", "an object"),
    ];
    serde_path_to_error::deserialize(value).map_err(|error| {
        let said = error.inner().to_string();
        let reason =
            PLAIN_WORDS.iter().fold(said, |reason, (jargon, plain)| reason.replace(jargon, plain));
        let reason = match reason.split_once("expected struct ") {
            Some((found, _)) => format!("{found}expected an object"),
            None => reason,
        };
        match error.path().to_string().as_str() {
            "." => reason,
            item if item.starts_with('[') => format!("item {item}: {reason}"),
            place => format!("{place}: {reason}"),
        }
    })
}

/// What is wrong with a document, in the order found.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Problems(pub Vec<Problem>);

/// One thing that is wrong with a document, and where.
#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    /// A path such as `nodes[2].type`; empty for the document as a whole.
    pub place: String,
    pub message: String,
}

impl Problems {
    pub fn one(message: String) -> Self {
        Problems(vec![Problem { place: String::new(), message }])
    }

    pub fn add(&mut self, place: impl Into<String>, message: impl Into<String>) {
        self.0.push(Problem { place: place.into(), message: message.into() });
    }

    /// Takes in the problems of a document that is nested at `place`.
    pub fn include(&mut self, place: &str, nested: Problems) {
        for problem in nested.0 {
            self.add(join(place, &problem.place), problem.message);
        }
    }

    pub fn or_ok<T>(self, value: T) -> Result<T, Problems> {
        if self.0.is_empty() { Ok(value) } else { Err(self) }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.place.as_str() {
            "" => f.write_str(&self.message),
            place => write!(f, "{place}: {}", self.message),
        }
    }
}

impl fmt::Display for Problems {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "has {}:", text::count(self.0.len(), "problem"))?;
        self.0.iter().try_for_each(|problem| write!(f, "\n  {problem}"))
    }
}

impl From<Problems> for Refusal {
    fn from(problems: Problems) -> Self {
        RefusalCode::InvalidDocument.because(format!("The document {problems}"))
    }
}

/// One JSON object, read key by key so that a bad value does not hide the next.
pub struct ObjectReader<'a> {
    object: Option<&'a Map<String, Value>>,
    place: String,
    known: Vec<&'static str>,
    problems: &'a mut Problems,
}

impl<'a> ObjectReader<'a> {
    pub fn of(value: &'a Value, place: &str, problems: &'a mut Problems) -> Self {
        if !value.is_object() {
            problems.add(place, "This must be an object: { … }.");
        }
        ObjectReader {
            object: value.as_object(),
            place: place.to_owned(),
            known: Vec::new(),
            problems,
        }
    }

    /// A key that is left out or null gives `None`, and so does one with a problem.
    pub fn optional<T: DeserializeOwned>(&mut self, key: &'static str) -> Option<T> {
        self.known.push(key);
        match from_value(self.given(key)?) {
            Ok(value) => Some(value),
            Err(reason) => {
                self.problem(key, format!("{reason}."));
                None
            }
        }
    }

    pub fn required<T: DeserializeOwned>(&mut self, key: &'static str) -> Option<T> {
        if self.object.is_some() && self.given(key).is_none() {
            self.problems.add(&self.place, format!("{key:?} is missing. Add it."));
        }
        self.optional(key)
    }

    pub fn ignore(&mut self, keys: &[&'static str]) {
        self.known.extend(keys);
    }

    pub fn problem(&mut self, key: &str, message: impl Into<String>) {
        self.problems.add(join(&self.place, key), message);
    }

    /// Reports each key that was never asked for.
    pub fn finish(mut self) {
        let Some(object) = self.object else { return };
        for key in object.keys() {
            if !self.known.contains(&key.as_str()) {
                let hint = text::suggest(key, self.known.iter().copied());
                self.problem(key, format!("Unknown key. {hint}"));
            }
        }
    }

    fn given(&self, key: &str) -> Option<&'a Value> {
        self.object?.get(key).filter(|value| !value.is_null())
    }
}

fn join(outer: &str, inner: &str) -> String {
    let dot = if outer.is_empty() || inner.is_empty() { "" } else { "." };
    format!("{outer}{dot}{inner}")
}
