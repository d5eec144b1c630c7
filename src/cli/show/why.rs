//! Why a card is where it is.

use super::layout::{abridged, indent};
use super::style::next_step;
use crate::model::card::diagnosis::Diagnosis;

pub fn why(diagnosis: &Diagnosis) -> String {
    let mut lines = vec![diagnosis.detail.clone()];
    if let Some(last_words) = diagnosis.evidence["last_words"].as_array() {
        for words in last_words.iter().filter_map(|words| words.as_str()) {
            // The detail has the first line.
            if let Some((_, rest)) = words.split_once('\n') {
                let rest = indent(&abridged(rest.trim(), "relay card"), 2);
                lines.push(rest.trim_end().to_owned());
            }
        }
    }
    if let Some(fix) = &diagnosis.fix {
        lines.push(next_step(fix));
    }
    lines.join("\n")
}
