//! A card's tries.

use crate::model::card::diagnosis::Diagnosis;
use crate::model::card::text_version::TextField;
use crate::model::card::tries::TryState;
use crate::model::evidence::Evidence;
use crate::model::ids::{CardRef, CommitId};
use crate::model::protocol::ChangedFile;
use crate::model::run::label::{StatusLabel, Tone};
use crate::model::text;
use crate::model::view_structs::views;

views! {
    /// One agent's try at a card.
    pub struct TryView {
        pub number: u32,
        /// Such as `RLY-12.2`. The routes of a card take it too, for the try's diff, logs or question.
        #[serde(rename = "ref")]
        pub card_ref: CardRef,
        pub agent: Option<String>,
        pub state: TryState,
        pub picked: bool,
        /// Another was picked, or the card went on without any.
        pub set_aside: bool,
        /// What it waits for or why it stopped, while it is open and has not finished.
        pub why: Option<Diagnosis>,
        pub git_sha: Option<CommitId>,
        /// What its agent says of its work.
        pub summary: Option<String>,
        pub evidence: Option<Evidence>,
        pub files: Vec<ChangedFile>,
        /// The parts of the card's text that it has written, such as a spec, or a plan and its tasks.
        pub texts: Vec<WrittenText>,
        /// How long its steps have run.
        pub seconds: f64,
        pub cost: Option<f64>,
        pub tokens: Option<i64>,
    }

    /// A part of a card's text, as a try has left it.
    pub struct WrittenText { pub field: TextField, pub text: String }

    /// How far the tries are among which a person has yet to pick.
    pub struct TriesProgress { pub total: usize, pub ended: usize, pub needing_input: usize }
}

impl TryView {
    pub fn label(&self) -> StatusLabel {
        if self.picked {
            StatusLabel::new(Tone::Good, "Picked")
        } else if self.set_aside {
            StatusLabel::new(Tone::Plain, format!("{}, set aside", self.state.label().words))
        } else {
            self.state.label()
        }
    }

    /// Its cost, or its tokens where its CLI reports no cost.
    pub fn spend(&self) -> String {
        match (self.cost, self.tokens) {
            (Some(cost), _) => text::dollars(cost),
            (None, Some(tokens)) => format!("{tokens} tokens"),
            (None, None) => "none reported".to_owned(),
        }
    }
}

impl TriesProgress {
    pub fn label(&self) -> StatusLabel {
        if self.needing_input > 0 {
            StatusLabel::new(Tone::Waiting, "A try needs input")
        } else if self.ended == self.total {
            StatusLabel::new(Tone::Waiting, "To pick")
        } else {
            StatusLabel::new(Tone::Live, format!("{}/{} tries ended", self.ended, self.total))
        }
    }
}
