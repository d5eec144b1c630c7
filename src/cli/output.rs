//! Prints a verb's result for a person, as JSON, or as one field.

use std::io::{self, IsTerminal, Write};

use anyhow::{Context, Result, bail};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::client::Received;
use crate::model::text;

/// How a command's result is to be printed, as its global flags say.
pub struct Output {
    pub json: bool,
    pub field: Option<String>,
    /// No question is put to a person at the terminal.
    pub assumes_yes: bool,
}

/// The error for a reader, such as `head`, that has seen enough. The command still succeeds.
#[derive(Debug, thiserror::Error)]
#[error("the output was closed")]
pub struct OutputClosed;

impl Output {
    pub fn is_for_a_person(&self) -> bool {
        !self.json && self.field.is_none()
    }

    /// Prints a reply. A program gets all that the board sent. For a person, `render` is given data
    /// whose text is already safe to put on a terminal.
    pub fn show<T: DeserializeOwned>(
        &self,
        data: Received<T>,
        render: impl FnOnce(T) -> String,
    ) -> Result<()> {
        if !self.is_for_a_person() {
            return self.write_for_a_program(data.json());
        }
        write_lines(&render(for_a_terminal(data)?))
    }

    /// Prints, as [`Self::show`] does, a result that this command has worked out itself.
    pub fn show_value<T: Serialize + DeserializeOwned>(
        &self,
        value: &T,
        render: impl FnOnce(T) -> String,
    ) -> Result<()> {
        self.show(Received::new(serde_json::to_value(value)?), render)
    }

    /// Prints the data for a program, or the sentence for a person.
    pub fn say(&self, data: impl Serialize, sentence: &str) -> Result<()> {
        if !self.is_for_a_person() {
            return self.write_for_a_program(&serde_json::to_value(data)?);
        }
        write_lines(&text::printable(sentence))
    }

    /// Prints what a person reads as JSON too, in order to edit it.
    pub fn document(&self, document: &Value) -> Result<()> {
        if !self.is_for_a_person() {
            return self.write_for_a_program(document);
        }
        write_lines(&as_json(document))
    }

    /// Prints the field that was asked for, or else all of the data.
    pub fn write_for_a_program(&self, data: &Value) -> Result<()> {
        let Some(path) = &self.field else {
            return write_exactly(with_a_line_end(&as_json(data)).as_bytes());
        };
        let mut value = match find_field(data, path)? {
            Value::String(text) => text.clone(),
            Value::Null => String::new(),
            other => as_json(other),
        };
        if io::stdout().is_terminal() {
            value = text::printable(&value);
        }
        write_exactly(with_a_line_end(&value).as_bytes())
    }
}

/// Reads a reply with all of its text made safe to put on a terminal.
pub fn for_a_terminal<T: DeserializeOwned>(data: Received<T>) -> Result<T> {
    serde_json::from_value(printable(data.into_json()))
        .context("The board's answer is not what this version of Relay expects")
}

/// Writes text, whose colour is dropped unless this is a terminal that wants it.
pub fn write_styled(text: &str) -> Result<()> {
    write_and_flush(anstream::stdout(), text.as_bytes())
}

pub fn write_exactly(bytes: &[u8]) -> Result<()> {
    write_and_flush(io::stdout(), bytes)
}

/// Writes to standard error. If that fails, there is nowhere left to say so.
pub fn write_to_stderr(text: &str) {
    anstream::stderr().write_all(text.as_bytes()).ok();
}

fn write_lines(text: &str) -> Result<()> {
    if text.is_empty() {
        return Ok(());
    }
    write_styled(&with_a_line_end(text))
}

fn with_a_line_end(text: &str) -> String {
    format!("{}\n", text.strip_suffix('\n').unwrap_or(text))
}

fn write_and_flush(mut stdout: impl Write, bytes: &[u8]) -> Result<()> {
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Err(OutputClosed.into()),
        written => written.context("Could not write the output"),
    }
}

/// Lays JSON out with every control character escaped. JSON itself needs only the lowest ones
/// escaped, and terminals obey others too.
fn as_json(value: &Value) -> String {
    let mut json = String::new();
    for character in format!("{value:#}").chars() {
        if character.is_control() && character != '\n' {
            json += &format!("\\u{:04x}", u32::from(character));
        } else {
            json.push(character);
        }
    }
    json
}

fn printable(value: Value) -> Value {
    match value {
        Value::String(text) => text::printable(&text).into(),
        Value::Array(items) => items.into_iter().map(printable).collect(),
        Value::Object(fields) => fields
            .into_iter()
            .map(|(name, value)| (text::printable(&name), printable(value)))
            .collect(),
        other => other,
    }
}

/// Follows a path such as `timeline.0.text`. All that is under a null is null.
fn find_field<'a>(data: &'a Value, path: &str) -> Result<&'a Value> {
    let mut value = data;
    for step in path.split('.') {
        value = match value {
            Value::Object(fields) => fields.get(step).with_context(|| {
                let hint = text::suggest(step, fields.keys().map(String::as_str));
                format!("There is no field {step:?}. {hint}")
            })?,
            Value::Array(items) => match step.parse::<usize>() {
                Ok(index) if index < items.len() => &items[index],
                _ => bail!(
                    "There is no item {step:?} in {path:?}. That list has {}, counted from 0.",
                    text::count(items.len(), "item")
                ),
            },
            Value::Null => value,
            _ => bail!("There is nothing under {step:?} in {path:?}. Use --json to see it all."),
        };
    }
    Ok(value)
}
