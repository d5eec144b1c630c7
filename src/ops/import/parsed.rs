//! What each format's parser gives back.

use std::collections::HashSet;

use itertools::Itertools;

use crate::model::api::requests::ImportedCard;
use crate::model::text;

/// The cards that were found in a file.
#[derive(Debug, Default, PartialEq)]
pub struct ParsedCards {
    pub cards: Vec<ImportedCard>,
    /// What was left out, and anything else that a person should check, in sentences.
    pub notes: Vec<String>,
}

impl ParsedCards {
    /// Counts the items that were left out as finished. `reasons` has one, such as `Done`, for each.
    pub(super) fn note_finished(&mut self, noun: &str, reasons: &[String]) {
        if !reasons.is_empty() {
            let count = text::count(reasons.len(), noun);
            self.notes.push(format!("Left out {count}: {}.", tally(reasons)));
        }
    }

    /// Names the lines or items, by their numbers, that were left out for lack of a part.
    pub(super) fn note_incomplete(&mut self, noun: &str, numbers: &[String], part: &str) {
        let list = text::some_of(numbers);
        match numbers.len() {
            0 => {}
            1 => self.notes.push(format!("Left out {noun} {list}, which has no {part}.")),
            _ => self.notes.push(format!("Left out {noun}s {list}, which have no {part}.")),
        }
    }

    /// Lists the statuses or lists that the cards were in. A team can call a finished one anything,
    /// and this is where a person would see that one was taken.
    pub(super) fn note_open(&mut self, plural: &str, names: &[String]) {
        if !names.is_empty() {
            self.notes.push(format!(
                "Took these {plural} as open: {}. To skip one, give --leave-out NAME.",
                tally(names)
            ));
        }
    }

    /// Keeps the first card of each item, as where two exports were joined.
    pub(super) fn drop_repeated_items(&mut self) {
        let mut seen = HashSet::new();
        let mut repeated = Vec::new();
        self.cards.retain(|card| {
            let Some(item) = &card.item else { return true };
            let is_first = seen.insert((item.identity.clone(), item.site()));
            if !is_first {
                repeated.push(item.key.clone());
            }
            is_first
        });
        if !repeated.is_empty() {
            let keys: Vec<_> = repeated.into_iter().unique().collect();
            self.notes.push(format!("Left out all but the first of {}.", text::some_of(&keys)));
        }
    }
}

/// The text without the space around it, if anything is left.
pub(super) fn non_blank(text: &str) -> Option<String> {
    let text = text.trim();
    if text.is_empty() { None } else { Some(text.to_owned()) }
}

/// Each name with how often it occurs, such as `Done (3), Won't Do (1)`.
fn tally(names: &[String]) -> String {
    let counts = names.iter().counts();
    let entry = |name: &String| format!("{} ({})", text::first_line(name, 40), counts[name]);
    names.iter().unique().map(entry).join(", ")
}
