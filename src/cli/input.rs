//! Long text given on the command line: itself, `-` for standard input, or `@FILE`.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use serde_json::Value;

use crate::model::input::document;
use crate::model::input::limits;
use crate::runner::Masker;
use crate::runner::job::requests::{self, Request};

#[derive(Clone)]
pub struct Text(String);

impl From<String> for Text {
    fn from(argument: String) -> Self {
        Text(argument)
    }
}

impl Text {
    /// What a job writes on a card is masked as its log is.
    pub fn read(&self) -> Result<String> {
        let text = self.read_unmasked()?;
        if std::env::var_os("RELAY_NODE_OUTCOME").is_none() {
            return Ok(text);
        }
        // The job's own variables may hold secrets that the runner never saw.
        let text = Masker::new(&[] as &[&str]).mask(&text);
        match requests::ask_the_runner(&Request::Mask(text.clone())) {
            Ok(masked) => Ok(masked.unwrap_or(text)),
            Err(error) => {
                log::warn!("{error:#}. Only the secrets that this job knows of are masked.");
                Ok(text)
            }
        }
    }

    /// Text that begins with `@` and names no file, such as a mention, is just text.
    fn read_unmasked(&self) -> Result<String> {
        let file = self
            .0
            .strip_prefix('@')
            .filter(|path| Path::new(path).metadata().is_ok_and(|about| !about.is_dir()));
        let (name, source): (_, Box<dyn Read>) = match file {
            Some(path) => (
                path,
                Box::new(
                    std::fs::File::open(path).with_context(|| format!("Could not read {path}"))?,
                ),
            ),
            None if self.0 == "-" => ("Standard input", Box::new(std::io::stdin())),
            None => {
                if self.0.starts_with('@')
                    && self.0.contains(['.', '/'])
                    && !self.0.contains(char::is_whitespace)
                {
                    log::warn!("There is no file {}, so it is taken as text.", &self.0[1..]);
                }
                return Ok(self.0.clone());
            }
        };
        let mut bytes = Vec::new();
        source
            .take(limits::JSON_BODY_BYTES as u64 + 1)
            .read_to_end(&mut bytes)
            .with_context(|| format!("Could not read {name}"))?;
        anyhow::ensure!(
            bytes.len() <= limits::JSON_BODY_BYTES,
            "{name} is over the limit of {} MiB for a text. Shorten it, or attach it as a file.",
            limits::TEXT_BYTES / limits::MIB
        );
        document::decode_text(&bytes).map_err(|reason| anyhow!("{name} cannot be read: {reason}."))
    }

    pub fn read_json(&self) -> Result<Value> {
        document::parse_json(self.read()?.as_bytes())
            .map_err(|reason| anyhow!("That is not valid JSON: {reason}."))
    }
}

pub fn read_optional(text: &Option<Text>) -> Result<Option<String>> {
    text.as_ref().map(Text::read).transpose()
}
