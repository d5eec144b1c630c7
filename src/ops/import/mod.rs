//! Reads cards from a file as a person, a spreadsheet, a tracker or `gh` saved it.

mod columns;
mod delimited;
mod issues;
mod jira_markup;
mod list;
mod markdown;
mod parsed;
mod table;
mod trello;
mod words;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};

pub use self::parsed::ParsedCards;
use crate::model::input::{document, limits};
use crate::model::text;

/// The first bytes of a zip archive, which `.xlsx`, `.ods` and `.numbers` files are, and of an `.xls`.
const WORKBOOK_STARTS: [&[u8]; 2] = [b"PK\x03\x04", b"\xd0\xcf\x11\xe0"];

/// Reads the cards in a file. The path `-` is standard input. `site` is the address of the Jira site
/// or Linear workspace that exported it.
pub fn read(path: &str, encoding: &str, site: Option<&str>) -> Result<ParsedCards> {
    if let Some(site) = site {
        ensure!(text::is_a_link(site), "{site:?} is not an address. Give it from https:// on.");
    }
    let bytes = read_bytes(path)?;
    let extension =
        Path::new(path).extension().unwrap_or_default().to_string_lossy().to_lowercase();
    ensure!(extension != "zip", "{path} is an archive. Unpack it, and import the file inside.");
    let is_a_workbook = ["xlsx", "xls", "ods", "numbers"].contains(&extension.as_str())
        || WORKBOOK_STARTS.iter().any(|start| bytes.starts_with(start));
    ensure!(!is_a_workbook, "{path} is a workbook. Save its sheet as CSV in UTF-8.");
    let text = decode(path, &bytes, encoding)?;
    let mut parsed = parse(&text, &extension, site)
        .map_err(|reason| anyhow!("{path} cannot be imported: {reason}."))?;
    parsed.drop_repeated_items();
    ensure!(!parsed.cards.is_empty(), "{path} holds no card to import. {}", parsed.notes.join(" "));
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
    ensure!(
        !text.trim_end_matches('\0').contains('\0'),
        "{path} has NUL bytes, as UTF-16 does. Save it as UTF-8, or give --encoding utf-16le."
    );
    Ok(text.trim_end_matches('\0').replace("\r\n", "\n").replace('\r', "\n"))
}

fn parse(text: &str, extension: &str, site: Option<&str>) -> Result<ParsedCards, String> {
    match extension {
        "json" => parse_json(text),
        "md" | "markdown" => markdown::read(text, site)?.ok_or_else(|| markdown::NO_CARDS.into()),
        "csv" | "tsv" => match delimited::read(text)? {
            Some(table) => Ok(table.cards(site)),
            None => markdown::read_tables(text, site)?.ok_or_else(|| delimited::NO_HEADER.into()),
        },
        _ => parse_any_format(text, site),
    }
}

fn parse_any_format(text: &str, site: Option<&str>) -> Result<ParsedCards, String> {
    if text.trim_start().starts_with(['[', '{']) {
        return parse_json(text);
    }
    if let Some(table) = delimited::read(text)? {
        return Ok(table.cards(site));
    }
    markdown::read(text, site)?.ok_or_else(|| {
        let command = issues::COMMAND;
        format!(
            "it is not a Markdown list, a table with a Title column, or the output of `{command}`"
        )
    })
}

fn parse_json(text: &str) -> Result<ParsedCards, String> {
    let json = document::parse_json(text.as_bytes())?;
    if trello::is_an_export(&json) { trello::read(json) } else { issues::read(json) }
}
