//! An alarm on a card, and the words that people are told it in.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::ids::CommitId;

/// One of a card's own commits that is on the base, although Relay did not land it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Alarm {
    pub git_sha: CommitId,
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
            self.git_sha.short(),
            self.base
        )
    }

    /// Says what to do about the commits of a card's open alarms.
    pub fn how_to_undo(alarms: &[Alarm]) -> String {
        let commits: Vec<_> = alarms.iter().map(|alarm| alarm.git_sha.short()).collect();
        let base = alarms.first().map_or("the base", |alarm| &alarm.base);
        format!(
            "If the change is unwanted, undo it on {base} with `git revert {}`. Protect that \
             branch from direct pushes.",
            commits.join(" ")
        )
    }
}
