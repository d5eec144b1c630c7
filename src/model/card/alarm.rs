//! An alarm on a card, and the words that people are told it in.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::text;

/// One of a card's own commits that is on the base, although Relay did not land it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Alarm {
    pub git_sha: String,
    /// The branch that the commit was found on.
    pub base: String,
    /// Whether a person has seen it. Until then, no job of the card starts.
    pub is_acknowledged: bool,
}

impl Alarm {
    /// Says in a sentence what was found.
    pub fn describe(&self) -> String {
        format!(
            "The card's commit {} is on {}, and neither Relay nor the card's pull request landed it.",
            text::short_sha(&self.git_sha),
            self.base
        )
    }
}

/// Says what a person should do about a card's open alarms.
pub fn remedy(alarms: &[Alarm], card_ref: &str) -> String {
    let commits: Vec<_> = alarms.iter().map(|alarm| text::short_sha(&alarm.git_sha)).collect();
    let base = alarms.first().map_or("the base", |alarm| &alarm.base);
    format!(
        "If the change is unwanted, undo it on {base} with `git revert {}`. Protect that branch \
         from direct pushes. Then run `relay acknowledge {card_ref}`, and the card goes on.",
        commits.join(" ")
    )
}
