//! Reads cards from a file as a person, a spreadsheet or `gh` saved it.

mod issues;
mod list;
mod table;

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};

use crate::model::api::requests::ImportedCard;
use crate::model::input::limits;

#[derive(Debug, Default, PartialEq)]
pub struct Reading {
    pub cards: Vec<ImportedCard>,
    /// What was in the file and is left out, in sentences.
    pub left_out: Vec<String>,
}

/// `-` is standard input.
pub fn read(path: &str, encoding: &str) -> Result<Reading> {
    let mut bytes = Vec::new();
    std::fs::File::open(if path == "-" { "/dev/stdin" } else { path })
        .and_then(|file| file.take(limits::UPLOAD_BODY_BYTES as u64).read_to_end(&mut bytes))
        .with_context(|| format!("Could not read {path}"))?;
    ensure!(
        bytes.len() <= limits::ATTACHMENT_BYTES,
        "{path} is over the limit of {} MiB. Split it.",
        limits::ATTACHMENT_BYTES / limits::MIB
    );
    let extension =
        Path::new(path).extension().unwrap_or_default().to_string_lossy().to_lowercase();
    ensure!(
        !["xlsx", "xls", "ods", "numbers"].contains(&extension.as_str()),
        "{path} is a workbook. Save its sheet as CSV in UTF-8."
    );
    let encoding = encoding_rs::Encoding::for_label(encoding.as_bytes()).with_context(|| {
        format!("{encoding:?} is not an encoding. Name one such as windows-1252.")
    })?;
    let (text, _, has_errors) = encoding.decode(&bytes);
    ensure!(
        !has_errors,
        "{path} is not {} text. Save it as CSV UTF-8, or name its encoding, as in --encoding windows-1252.",
        encoding.name()
    );
    let reading = parse(&text.replace("\r\n", "\n").replace('\r', "\n"), &extension)
        .map_err(|reason| anyhow!("{path} cannot be imported: {reason}."))?;
    ensure!(
        !reading.cards.is_empty(),
        "{path} holds no card to import. {}",
        reading.left_out.join(" ")
    );
    Ok(reading)
}

fn parse(text: &str, extension: &str) -> Result<Reading, String> {
    match extension {
        "json" => issues::read(text),
        "csv" | "tsv" => table::read(text).ok_or(table::NO_HEADER)?,
        "md" | "markdown" => list::read(text).ok_or_else(|| list::NO_LIST.to_owned()),
        _ if text.trim_start().starts_with(['[', '{']) => issues::read(text),
        _ => table::read(text).or_else(|| list::read(text).map(Ok)).ok_or_else(|| {
            format!(
                "it is not a Markdown list, CSV with a Title column, or the output of `{}`",
                issues::COMMAND
            )
        })?,
    }
}

fn filled(text: &str) -> Option<String> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}
