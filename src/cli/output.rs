//! Prints a verb's result for a person, as JSON, or as one field.

use std::io::{self, IsTerminal, Write};

use anyhow::{Context, Result, bail};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::model::text;

pub struct Output {
    pub json: bool,
    pub field: Option<String>,
    /// No question is put to a person at the terminal.
    pub assumes_yes: bool,
}

/// Whoever was reading, such as `head`, has seen enough. That is no error.
#[derive(Debug)]
pub struct ReaderIsGone;

impl Output {
    pub fn is_for_a_person(&self) -> bool {
        !self.json && self.field.is_none()
    }

    /// `render` is given data whose text is already safe to put on a terminal.
    pub fn show<T: DeserializeOwned>(
        &self,
        data: impl Serialize,
        render: impl FnOnce(T) -> String,
    ) -> Result<()> {
        let data = serde_json::to_value(data)?;
        match &self.field {
            Some(path) => {
                let value = match field(&data, path)? {
                    Value::String(text) => text.clone(),
                    Value::Null => String::new(),
                    other => as_json(other),
                };
                let value =
                    if io::stdout().is_terminal() { text::printable(&value) } else { value };
                write_exactly(
                    format!("{}\n", value.strip_suffix('\n').unwrap_or(&value)).as_bytes(),
                )
            }
            None if self.json => write_exactly(format!("{}\n", as_json(&data)).as_bytes()),
            None => {
                let text = render(for_a_terminal(data)?);
                if text.is_empty() {
                    Ok(())
                } else {
                    write_styled(&format!("{}\n", text.strip_suffix('\n').unwrap_or(&text)))
                }
            }
        }
    }

    pub fn confirm(&self, data: impl Serialize, sentence: impl AsRef<str>) -> Result<()> {
        self.show(data, |_: Value| text::printable(sentence.as_ref()))
    }

    /// For what a person reads as JSON too, in order to edit it.
    pub fn document(&self, document: &Value) -> Result<()> {
        self.show(document, |_: Value| as_json(document))
    }
}

pub fn for_a_terminal<T: DeserializeOwned>(data: Value) -> Result<T> {
    serde_json::from_value(printable(data))
        .context("The board's answer is not what this version of Relay expects")
}

/// Colour is dropped unless this is a terminal that wants it.
pub fn write_styled(text: &str) -> Result<()> {
    finish(anstream::stdout(), text.as_bytes())
}

pub fn write_exactly(bytes: &[u8]) -> Result<()> {
    finish(io::stdout(), bytes)
}

fn finish(mut stdout: impl Write, bytes: &[u8]) -> Result<()> {
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Err(ReaderIsGone.into()),
        written => written.context("Could not write the output"),
    }
}

/// JSON must escape only the lowest control characters, and terminals obey others too.
fn as_json(value: &Value) -> String {
    let escaped = |c: char| {
        if c.is_control() && c != '\n' { format!("\\u{:04x}", u32::from(c)) } else { c.to_string() }
    };
    format!("{value:#}").chars().map(escaped).collect()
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

fn field<'a>(data: &'a Value, path: &str) -> Result<&'a Value> {
    path.split('.').try_fold(data, |value, step| match value {
        Value::Object(fields) => fields.get(step).with_context(|| {
            format!(
                "There is no field {step:?}. {}",
                text::suggest(step, fields.keys().map(String::as_str))
            )
        }),
        Value::Array(items) => {
            step.parse().ok().and_then(|index: usize| items.get(index)).with_context(|| {
                format!(
                    "There is no item {step:?} in {path:?}. That list has {}, counted from 0.",
                    text::count(items.len(), "item")
                )
            })
        }
        Value::Null => Ok(value),
        _ => bail!("There is nothing under {step:?} in {path:?}. Use --json to see it all."),
    })
}

impl std::fmt::Display for ReaderIsGone {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("the output was closed")
    }
}

impl std::error::Error for ReaderIsGone {}
