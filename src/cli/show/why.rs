//! Why a card is where it is.

use super::layout::{abridged, indent};
use super::style::next_step;
use crate::model::card::diagnosis::Diagnosis;

pub fn why(diagnosis: &Diagnosis) -> String {
    let mut lines = vec![diagnosis.detail.to_string()];
    for output in diagnosis.outputs() {
        lines.push(indent(&abridged(output, "relay card REF"), 2).trim_end().to_owned());
    }
    if let Some(fix) = &diagnosis.fix {
        lines.push(next_step(&fix.to_string()));
    }
    if let Some(step_in) = &diagnosis.step_in {
        lines.push(step_in.to_string());
    }
    lines.join("\n")
}
