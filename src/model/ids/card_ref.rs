//! The name by which people know a card, or one of its tries.

use std::str::FromStr;

use super::checked_text::{InvalidId, checked_text};
use super::rows::CardId;

/// A try's id is the negative of its card's id times this, plus its number. So tries use up no card's
/// number, and a ref is made from an id alone.
const TRY_IDS_PER_CARD: i64 = 100;

checked_text! {
    /// A card's name as the board spells it, such as `RLY-12`. Its second try is `RLY-12.2`.
    ///
    /// What a person types, such as `12` or `rly12`, stays text until [`CardId::from_ref`] reads it.
    CardRef
}

impl FromStr for CardRef {
    type Err = InvalidId;

    fn from_str(text: &str) -> Result<CardRef, InvalidId> {
        match text.split_once('-') {
            Some((key, numbers))
                if is_a_board_key(key) && numbers.splitn(2, '.').all(is_a_number) =>
            {
                Ok(CardRef(text.to_owned()))
            }
            _ => Err(InvalidId::new(text, "is not a card's ref, such as RLY-12")),
        }
    }
}

impl CardRef {
    /// The card that this names a try of, if it names a try.
    pub fn tried_card(&self) -> Option<CardRef> {
        let (card, _) = self.0.split_once('.')?;
        Some(CardRef(card.to_owned()))
    }
}

impl CardId {
    /// Reads `RLY-12`, `rly-12`, `RLY12` or `12`, and any of those with a try's number after a dot.
    pub fn from_ref(board_key: &str, text: &str) -> Option<CardId> {
        let text = text.trim().to_ascii_uppercase();
        let numbers = match text.strip_prefix(board_key) {
            Some(rest) => rest.strip_prefix('-').unwrap_or(rest),
            None => &text,
        };
        if !numbers.splitn(2, '.').all(is_a_number) {
            return None;
        }
        match numbers.split_once('.') {
            Some((card, number)) => CardId(card.parse().ok()?).of_try(number.parse().ok()?),
            None => numbers.parse().ok().map(CardId),
        }
    }

    /// The id of this card's try with that number, unless no try can have the number.
    pub fn of_try(self, number: u32) -> Option<CardId> {
        let number = i64::from(number);
        if !(1..TRY_IDS_PER_CARD).contains(&number) {
            return None;
        }
        Some(CardId(-self.0.checked_mul(TRY_IDS_PER_CARD)?.checked_add(number)?))
    }

    pub fn is_a_try(self) -> bool {
        self.0 < 0
    }

    /// The card that this is a try of, if it is a try.
    pub fn tried_card(self) -> Option<CardId> {
        self.is_a_try().then(|| CardId(-self.0 / TRY_IDS_PER_CARD))
    }

    /// The card's ref on the board with this key, which was checked when the board was made.
    pub(crate) fn to_ref(self, board_key: &str) -> CardRef {
        CardRef(match self.tried_card() {
            Some(card) => format!("{board_key}-{card}.{}", -self.0 % TRY_IDS_PER_CARD),
            None => format!("{board_key}-{self}"),
        })
    }
}

fn is_a_board_key(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_uppercase())
        && text.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit())
}

fn is_a_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}
