//! The kinds of argument that many verbs take: a card, and long text.

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use clap::Args;
use clap::builder::NonEmptyStringValueParser;
use serde_json::Value;

use crate::model::api::description::path::{CardName, PathArgument};
use crate::model::input::{document, limits};
use crate::runner::Masker;
use crate::runner::job::requests::{self, JobRequest};

/// A card as a person names it on the command line.
#[derive(Args)]
pub struct CardArgument {
    /// The card, as RLY-12 or just 12
    #[arg(value_name = "REF", value_parser = NonEmptyStringValueParser::new())]
    pub card_ref: String,
}

/// Long text on the command line: the text itself, `-` for standard input, or `@FILE`.
#[derive(Clone)]
pub struct TextArgument(String);

impl fmt::Display for CardArgument {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.card_ref)
    }
}

impl PathArgument<CardName> for CardArgument {}

impl From<String> for TextArgument {
    fn from(argument: String) -> Self {
        TextArgument(argument)
    }
}

impl TextArgument {
    /// Reads the text. What a job writes on a card is masked as its log is.
    pub fn read(&self) -> Result<String> {
        let text = self.read_unmasked()?;
        let is_in_a_job = std::env::var_os("RELAY_NODE_OUTCOME").is_some();
        Ok(if is_in_a_job { mask_secrets(&text) } else { text })
    }

    pub fn read_json(&self) -> Result<Value> {
        document::parse_json(self.read()?.as_bytes())
            .map_err(|reason| anyhow!("That is not valid JSON: {reason}."))
    }

    fn read_unmasked(&self) -> Result<String> {
        if self.0 == "-" {
            return read_text("Standard input", &mut io::stdin());
        }
        if let Some(path) = self.0.strip_prefix('@') {
            if Path::new(path).metadata().is_ok_and(|metadata| !metadata.is_dir()) {
                let mut file =
                    File::open(path).with_context(|| format!("Could not read {path}"))?;
                return read_text(path, &mut file);
            }
            // Text that begins with `@` and names no file, such as a mention, is just text.
            let looks_like_a_path =
                path.contains(['.', '/']) && !path.contains(char::is_whitespace);
            if looks_like_a_path {
                log::warn!("There is no file {path}, so it is taken as text.");
            }
        }
        Ok(self.0.clone())
    }
}

pub fn read_optional(text: &Option<TextArgument>) -> Result<Option<String>> {
    text.as_ref().map(TextArgument::read).transpose()
}

/// Reads a secret without the line end that its file may have.
pub fn read_secret(text: &Option<TextArgument>) -> Result<Option<String>> {
    Ok(read_optional(text)?.map(|secret| secret.trim().to_owned()))
}

fn read_text(name: &str, source: &mut dyn Read) -> Result<String> {
    let mut bytes = Vec::new();
    source
        .take(limits::JSON_BODY_BYTES as u64 + 1)
        .read_to_end(&mut bytes)
        .with_context(|| format!("Could not read {name}"))?;
    ensure!(
        bytes.len() <= limits::JSON_BODY_BYTES,
        "{name} is over the limit of {} MiB for a text. Shorten it, or attach it as a file.",
        limits::TEXT_BYTES / limits::MIB
    );
    document::decode_text(&bytes).map_err(|reason| anyhow!("{name} cannot be read: {reason}."))
}

fn mask_secrets(text: &str) -> String {
    // The job's own variables may hold secrets that the runner never saw.
    let text = Masker::new(&[] as &[&str]).mask(text);
    match requests::ask_the_runner(&JobRequest::Mask(text.clone())) {
        Ok(masked) => masked.unwrap_or(text),
        Err(error) => {
            log::warn!("{error:#}. Only the secrets that this job knows of are masked.");
            text
        }
    }
}
