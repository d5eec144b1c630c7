//! What each format's parser gives back.

use crate::model::api::requests::ImportedCard;

/// The cards that were found in a file.
#[derive(Debug, Default, PartialEq)]
pub struct ParsedCards {
    pub cards: Vec<ImportedCard>,
    /// What was in the file and is left out, in sentences.
    pub left_out: Vec<String>,
}

/// The text without the space around it, if anything is left.
pub(super) fn non_blank(text: &str) -> Option<String> {
    let text = text.trim();
    if text.is_empty() { None } else { Some(text.to_owned()) }
}
