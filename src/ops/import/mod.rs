//! Reads cards from a file as a person, a spreadsheet or `gh` saved it.

mod issues;
mod list;
mod parsed;
mod table;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};

pub use self::parsed::ParsedCards;
use crate::model::input::limits;

/// Reads the cards in a file. The path `-` is standard input.
pub fn read(path: &str, encoding: &str) -> Result<ParsedCards> {
    let bytes = read_bytes(path)?;
    let extension =
        Path::new(path).extension().unwrap_or_default().to_string_lossy().to_lowercase();
    ensure!(
        !["xlsx", "xls", "ods", "numbers"].contains(&extension.as_str()),
        "{path} is a workbook. Save its sheet as CSV in UTF-8."
    );
    let text = decode(path, &bytes, encoding)?;
    let parsed = parse(&text, &extension)
        .map_err(|reason| anyhow!("{path} cannot be imported: {reason}."))?;
    ensure!(
        !parsed.cards.is_empty(),
        "{path} holds no card to import. {}",
        parsed.left_out.join(" ")
    );
    Ok(parsed)
}

fn read_bytes(path: &str) -> Result<Vec<u8>> {
    let context = || format!("Could not read {path}");
    let file = File::open(if path == "-" { "/dev/stdin" } else { path }).with_context(context)?;
    let mut bytes = Vec::new();
    file.take(limits::UPLOAD_BODY_BYTES as u64).read_to_end(&mut bytes).with_context(context)?;
    ensure!(
        bytes.len() <= limits::ATTACHMENT_BYTES,
        "{path} is over the limit of {} MiB. Split it.",
        limits::ATTACHMENT_BYTES / limits::MIB
    );
    Ok(bytes)
}

/// The file's text, with plain line ends.
fn decode(path: &str, bytes: &[u8], encoding: &str) -> Result<String> {
    let encoding = encoding_rs::Encoding::for_label(encoding.as_bytes()).with_context(|| {
        format!("{encoding:?} is not an encoding. Name one such as windows-1252.")
    })?;
    let (text, _, has_errors) = encoding.decode(bytes);
    ensure!(
        !has_errors,
        "{path} is not {} text. Save it as CSV UTF-8, or name its encoding, as in --encoding \
         windows-1252.",
        encoding.name()
    );
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

fn parse(text: &str, extension: &str) -> Result<ParsedCards, String> {
    match extension {
        "json" => issues::read(text),
        "csv" | "tsv" => table::read(text)?.ok_or_else(|| table::NO_HEADER.to_owned()),
        "md" | "markdown" => list::read(text).ok_or_else(|| list::NO_LIST.to_owned()),
        _ => parse_any_format(text),
    }
}

fn parse_any_format(text: &str) -> Result<ParsedCards, String> {
    if text.trim_start().starts_with(['[', '{']) {
        return issues::read(text);
    }
    if let Some(parsed) = table::read(text)? {
        return Ok(parsed);
    }
    list::read(text).ok_or_else(|| {
        let command = issues::COMMAND;
        format!("it is not a Markdown list, CSV with a Title column, or the output of `{command}`")
    })
}
