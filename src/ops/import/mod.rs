//! Reads cards from a file as a person, a spreadsheet, a tracker or `gh` saved it.

mod columns;
mod delimited;
mod issues;
mod jira_markup;
mod list;
mod markdown;
mod options;
mod parsed;
mod table;
mod trello;
mod words;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};

pub use self::options::ReadOptions;
pub use self::parsed::ParsedCards;
use crate::model::input::{document, limits};
use crate::model::text;

/// The first bytes of a zip archive, which `.xlsx`, `.ods` and `.numbers` files are, and of an `.xls`.
const WORKBOOK_STARTS: [&[u8]; 2] = [b"PK\x03\x04", b"\xd0\xcf\x11\xe0"];

/// Reads the cards in a file. The path `-` is standard input.
pub fn read(path: &str, options: &ReadOptions) -> Result<ParsedCards> {
    if let Some(site) = &options.site {
        ensure!(text::is_a_link(site), "{site:?} is not an address. Give it from https:// on.");
    }
    let bytes = read_bytes(path)?;
    let extension =
        Path::new(path).extension().unwrap_or_default().to_string_lossy().to_lowercase();
    ensure!(extension != "zip", "{path} is an archive. Unpack it, and import the file inside.");
    let is_a_workbook = ["xlsx", "xls", "ods", "numbers"].contains(&extension.as_str())
        || WORKBOOK_STARTS.iter().any(|start| bytes.starts_with(start));
    ensure!(!is_a_workbook, "{path} is a workbook. Save its sheet as CSV in UTF-8.");
    let text = decode(path, &bytes, options.encoding.as_deref().unwrap_or("utf-8"))?;
    ensure!(!text.trim().is_empty(), "{path} is empty.");
    let mut parsed = parse(without_a_fence(&text), &extension, options)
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
        !text.chars().take(2).any(|c| c == '\0'),
        "{path} seems to be UTF-16. Save it as UTF-8, or give --encoding utf-16le."
    );
    Ok(text.replace('\0', "").replace("\r\n", "\n").replace('\r', "\n"))
}

/// The text inside the fence that is left from copying all of it out of a chat. Lines keep their numbers.
fn without_a_fence(text: &str) -> &str {
    let inside = text.strip_prefix("```").and_then(|rest| rest.trim_end().strip_suffix("```"));
    match inside {
        Some(inside) if !inside.contains("\n```") => inside.trim_start_matches(|c| c != '\n'),
        _ => text,
    }
}

fn parse(text: &str, extension: &str, options: &ReadOptions) -> Result<ParsedCards, String> {
    match extension {
        "json" => parse_json(text, options),
        "md" | "markdown" => {
            markdown::read(text, options)?.ok_or_else(|| markdown::NO_CARDS.into())
        }
        "csv" | "tsv" => match delimited::read(text)? {
            Some(table) => Ok(table.cards(options)),
            // In a real CSV file, a Markdown table would be part of a description.
            None if text.trim_start().starts_with(['|', '#']) => parse(text, "md", options),
            None => Err(delimited::NO_HEADER.to_owned()),
        },
        _ => parse_any_format(text, options),
    }
}

fn parse_any_format(text: &str, options: &ReadOptions) -> Result<ParsedCards, String> {
    if text.trim_start().starts_with(['[', '{']) {
        return parse_json(text, options);
    }
    if let Some(table) = delimited::read(text)? {
        return Ok(table.cards(options));
    }
    markdown::read(text, options)?.ok_or_else(|| {
        let command = issues::COMMAND;
        format!(
            "it is not a Markdown list, a table with a Title column, or the output of `{command}`"
        )
    })
}

fn parse_json(text: &str, options: &ReadOptions) -> Result<ParsedCards, String> {
    let json = document::parse_json(text.as_bytes())?;
    if trello::is_an_export(&json) {
        trello::read(json, options)
    } else {
        issues::read(json, options)
    }
}
