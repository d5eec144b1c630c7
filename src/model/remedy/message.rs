//! Relay's own sentences, as a type that can be shown and cannot be searched.

use std::borrow::Cow;
use std::fmt;

use itertools::Itertools;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize, Serializer};

use super::kinds::Remedy;

/// Something that Relay tells a person, and the remedies that go with it.
///
/// In JSON and in a terminal it is one text, with the remedies worded as commands. A page shows
/// the [`words`](Self::words), and draws the remedies. It has none of a string's methods, so that
/// no code comes to depend on its wording.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(from = "String")]
pub struct Message {
    /// Backticks mark a name, or a line for a terminal.
    words: String,
    /// In the order in which to take them.
    remedies: Vec<Remedy>,
}

impl Message {
    /// Adds a remedy after any that it has.
    pub fn with(mut self, remedy: Remedy) -> Message {
        self.remedies.push(remedy);
        self
    }

    /// Puts another sentence before its own.
    pub fn after(self, first: impl fmt::Display) -> Message {
        let words = format!("{first} {}", self.words).trim_end().to_owned();
        Message { words, ..self }
    }

    /// What it says without its remedies, if that is anything.
    pub fn words(&self) -> Option<&impl fmt::Display> {
        if self.words.is_empty() { None } else { Some(&self.words) }
    }

    pub fn remedies(&self) -> &[Remedy] {
        &self.remedies
    }

    /// The message for a record that outlives the need for its remedies.
    pub fn without_remedies(self) -> Message {
        Message { remedies: Vec::new(), ..self }
    }
}

impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.words.is_empty() {
            if self.remedies.iter().skip(1).all(Remedy::is_a_command) {
                return f.write_str(&self.remedies.iter().map(Remedy::on_its_own).join(", then "));
            }
            return f.write_str(&self.remedies.iter().map(Remedy::as_a_sentence).join(" "));
        }
        f.write_str(&self.words)?;
        for remedy in &self.remedies {
            write!(f, " {}", remedy.as_a_sentence())?;
        }
        Ok(())
    }
}

impl From<String> for Message {
    fn from(words: String) -> Message {
        Message { words, remedies: Vec::new() }
    }
}

impl From<&str> for Message {
    fn from(words: &str) -> Message {
        Message::from(words.to_owned())
    }
}

impl From<Remedy> for Message {
    fn from(remedy: Remedy) -> Message {
        Message::default().with(remedy)
    }
}

impl Serialize for Message {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl JsonSchema for Message {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        String::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        String::json_schema(generator)
    }
}
