//! Every limit on input, in one place.

use std::time::Duration;

use crate::model::refusal::{Refusal, RefusalCode};
use crate::model::text::one_line;

pub const KIB: usize = 1024;
pub const MIB: usize = 1024 * KIB;

pub const REQUEST_HEAD_BYTES: usize = 16 * KIB;
pub const REQUEST_HEADERS: usize = 64;
pub const REQUEST_TIME: Duration = Duration::from_secs(30);
/// An upload earns one more second for each this many bytes.
pub const UPLOAD_BYTES_PER_SECOND: usize = 16 * KIB;
pub const CONNECTIONS: usize = 4096;

pub const TITLE_CHARS: usize = 1000;
pub const NAME_CHARS: usize = 100;
pub const TEXT_BYTES: usize = MIB;
pub const JSON_BODY_BYTES: usize = 4 * MIB;
/// For all the bodies together, such as webhooks', that are on disk before anyone has shown a key.
pub const KEYLESS_BODIES_BYTES: usize = 32 * MIB;
pub const JSON_DEPTH: usize = 64;
/// Parsed, a value takes some fifty times the bytes of its text.
pub const JSON_VALUES: usize = 150_000;
pub const COMPARISONS: usize = 64;
pub const ATTACHMENT_BYTES: usize = 25 * MIB;
/// Room for the largest attachment in base64, or the largest diff with its escapes.
pub const UPLOAD_BODY_BYTES: usize = 36 * MIB;
/// For each diff in a checkpoint: the whole change, and the part since each review.
pub const DIFF_BYTES: usize = 5 * MIB;
/// For a bundle, and for a patch.
pub const BUNDLE_BYTES: usize = 256 * MIB;
/// A changed file takes four to eleven.
pub const CHECKPOINT_VALUES: usize = 1_000_000;
/// How many commits a diff lists, and how much of each one's message.
pub const COMMITS_LISTED: usize = 200;
pub const COMMIT_MESSAGE_BYTES: usize = 8 * KIB;
/// In a change with more files, the rest go without the ids of their contents.
pub const FILES_WITH_IDS: usize = 5000;
/// For the changed files' contents that go with a checkpoint: all together, a text, and an image.
pub const CONTENTS_BYTES: usize = 32 * MIB;
pub const TEXT_CONTENT_BYTES: usize = MIB;
pub const IMAGE_CONTENT_BYTES: usize = 8 * MIB;
/// For the diff of one file that Review shows.
pub const FILE_DIFF_BYTES: usize = 16 * MIB;
pub const FILE_DIFF_LINES: u32 = 250_000;
/// For one person on one card.
pub const VIEWED_FILES: usize = 10_000;
/// How many of a card's reviewed commits each checkpoint is measured from.
pub const REVIEWS_COMPARED: u32 = 8;
/// For one person on one card.
pub const DRAFT_COMMENTS: usize = 500;
pub const PATH_BYTES: usize = 4 * KIB;

pub const RULE_CHARS: usize = 1000;
/// For the whole board's rules, and again for each repository's: how many, and their text together.
pub const RULES: usize = 100;
pub const RULES_CHARS: usize = 8000;

pub const NODES: usize = 500;
pub const TASKS: usize = 500;
pub const MAP_PARTS: usize = 500;
pub const IMPORTED_CARDS: usize = 10_000;
pub const CARDS_PER_PAGE: usize = 1000;
pub const CARDS_PER_PAGE_UNASKED: usize = 100;

pub const LOG_BYTES: usize = 64 * MIB;
pub const LOG_PAGE_BYTES: usize = 512 * KIB;
pub const SUMMARY_BYTES: usize = 2 * KIB;

/// Trims a one-line text such as a title, and refuses one that is blank or too long.
pub fn line(what: &str, text: &str, chars_max: usize) -> Result<String, Refusal> {
    let line = one_line(text);
    if line.is_empty() {
        return Err(
            RefusalCode::Invalid.because(format!("The {what} is empty. Give it a few words."))
        );
    }
    if line.chars().count() > chars_max {
        let message =
            format!("The {what} is over the limit of {chars_max} characters. Shorten it.");
        return Err(RefusalCode::TooLarge.because(message));
    }
    Ok(line)
}

/// Passes a long text on unchanged, or as `None` when it is blank.
pub fn text(what: &str, text: Option<String>) -> Result<Option<String>, Refusal> {
    match text {
        Some(text) if text.len() > TEXT_BYTES => Err(RefusalCode::TooLarge.because(format!(
            "The {what} is over the limit of {} MiB. Shorten it, or attach it as a file.",
            TEXT_BYTES / MIB
        ))),
        text => Ok(text.filter(|text| !text.trim().is_empty())),
    }
}

pub fn required_text(what: &str, value: String) -> Result<String, Refusal> {
    text(what, Some(value))?.ok_or_else(|| {
        RefusalCode::Invalid.because(format!("The {what} is empty. Give it some text."))
    })
}

/// Whether a name can be the key of a flow, a node or a harness, which stands in a URL.
pub fn is_a_key(name: &str) -> bool {
    let is_plain = |c: char| c.is_alphanumeric() || c == '_' || c == '-';
    (1..=NAME_CHARS).contains(&name.len()) && name.chars().all(is_plain)
}

/// Refuses a name that cannot be a key.
pub fn key(what: &str, name: &str) -> Result<(), Refusal> {
    if is_a_key(name) {
        return Ok(());
    }
    Err(RefusalCode::Invalid.because(format!(
        "{name:?} cannot name {what}. Use up to {NAME_CHARS} letters, digits, `_` and `-`."
    )))
}

pub fn attachment(filename: &str, bytes: u64) -> Result<(), Refusal> {
    if bytes > ATTACHMENT_BYTES as u64 {
        let limit = ATTACHMENT_BYTES / MIB;
        let message = format!(
            "{filename} is over the limit of {limit} MiB. Attach a smaller file, or a link."
        );
        return Err(RefusalCode::TooLarge.because(message));
    }
    Ok(())
}

/// Measures a body before it is parsed, which would take the memory that this is to spare.
pub fn json(body: &[u8]) -> Result<(), Refusal> {
    json_of_at_most(JSON_VALUES, body)
}

/// As [`json`], for a body that may have another number of values.
pub fn json_of_at_most(values_max: usize, body: &[u8]) -> Result<(), Refusal> {
    let mut depth: usize = 0;
    let mut values = 0;
    let mut is_in_a_string = false;
    let mut bytes = body.iter();
    while let Some(byte) = bytes.next() {
        match (byte, is_in_a_string) {
            (b'"', _) => is_in_a_string = !is_in_a_string,
            (b'\\', true) => {
                bytes.next();
            }
            (b'[' | b'{', false) => {
                depth += 1;
                values += 1;
            }
            (b']' | b'}', false) => depth = depth.saturating_sub(1),
            (b',', false) => values += 1,
            _ => {}
        }
        if depth > JSON_DEPTH {
            return Err(RefusalCode::TooLarge.because(format!(
                "The body nests deeper than the limit of {JSON_DEPTH}. Flatten it."
            )));
        }
    }
    if values > values_max {
        return Err(RefusalCode::TooLarge.because(format!(
            "The body has more than the limit of {values_max} values. Send it in parts."
        )));
    }
    Ok(())
}
