//! The name by which people know a card.

use std::str::FromStr;

use super::checked_text::{InvalidId, checked_text};
use super::rows::CardId;

checked_text! {
    /// A card's name as the board spells it, such as `RLY-12`.
    ///
    /// What a person types, such as `12` or `rly12`, stays text until [`CardId::from_ref`] reads it.
    CardRef
}

impl FromStr for CardRef {
    type Err = InvalidId;

    fn from_str(text: &str) -> Result<CardRef, InvalidId> {
        match text.split_once('-') {
            Some((key, number)) if is_a_board_key(key) && is_a_number(number) => {
                Ok(CardRef(text.to_owned()))
            }
            _ => Err(InvalidId::new(text, "is not a card's ref, such as RLY-12")),
        }
    }
}

impl CardId {
    /// Reads `RLY-12`, `rly-12`, `RLY12` or `12`.
    pub fn from_ref(board_key: &str, text: &str) -> Option<CardId> {
        let text = text.trim().to_ascii_uppercase();
        let number = match text.strip_prefix(board_key) {
            Some(rest) => rest.strip_prefix('-').unwrap_or(rest),
            None => &text,
        };
        if !is_a_number(number) {
            return None;
        }
        number.parse().ok().map(CardId)
    }

    /// The card's ref on the board with this key, which was checked when the board was made.
    pub(crate) fn to_ref(self, board_key: &str) -> CardRef {
        CardRef(format!("{board_key}-{self}"))
    }
}

fn is_a_board_key(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_uppercase())
        && text.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit())
}

fn is_a_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}
