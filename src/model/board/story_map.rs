//! The story map: activities and their steps across the top, and releases down the side.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::api::views::CardSummary;
use crate::model::card::CardStatus;
use crate::model::ids::{CardId, PartId};
use crate::model::view_structs::views;
use crate::model::vocabulary::vocabulary;

vocabulary! {
    /// Which kind of heading of the story map this is.
    MapPartKind { Activity = "activities", Step = "steps", Release = "releases" }
}

vocabulary! {
    /// How much of each card the story map shows.
    #[derive(Default)]
    Zoom { Map = "map", #[default] Compact = "compact", Full = "full" }
}

/// How the story map is zoomed, filtered and folded. The whole team shares it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct MapView {
    pub tray_open: bool,
    pub zoom: Zoom,
    /// Shows each activity as one column, without its steps.
    pub hide_tasks: bool,
    /// Any of `agent`, `user:ID` and `none`. Empty shows everyone's.
    pub owner_filter: Vec<String>,
    pub needs_input_filter: bool,
    /// Activities.
    pub collapsed: Vec<PartId>,
    /// The only activity that is shown.
    pub focus: Option<PartId>,
    pub hide_complete: bool,
}

/// A new heading of the story map, or changes to one.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MapPartEdit {
    pub name: Option<String>,
    /// For a step.
    pub activity_id: Option<PartId>,
    /// From 0. A new part goes last.
    pub position: Option<u32>,
}

/// Where to put a card on the story map. With no step, a card is in the tray. With no release, it
/// is in the last row.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct MapMove {
    pub step_id: Option<PartId>,
    pub release_id: Option<PartId>,
    /// The card that it goes above. The default is the bottom.
    pub before: Option<CardId>,
}

views! {
    /// The story map, with its cards.
    pub struct StoryMap {
        pub activities: Vec<MapPart>,
        pub steps: Vec<MapPart>,
        pub releases: Vec<MapPart>,
        /// In order, whatever the view hides. Of the cards that are done, only those that are mapped.
        pub cards: Vec<MappedCard>,
        pub view: MapView,
    }

    /// A heading of the story map: an activity, a step or a release.
    pub struct MapPart {
        pub id: PartId,
        pub kind: MapPartKind,
        pub name: String,
        pub activity_id: Option<PartId>,
        pub position: u32,
    }

    /// A card, with its place on the story map.
    pub struct MappedCard {
        #[serde(flatten)]
        pub summary: CardSummary,
        pub step_id: Option<PartId>,
        pub release_id: Option<PartId>,
    }
}

/// A card's place on the story map, as it is stored.
#[derive(Clone, Copy)]
pub struct MapPlace {
    pub card_id: CardId,
    pub step_id: PartId,
    pub release_id: Option<PartId>,
    pub position: i64,
}

impl Default for MapView {
    fn default() -> Self {
        MapView {
            tray_open: true,
            zoom: Zoom::default(),
            hide_tasks: false,
            owner_filter: Vec::new(),
            needs_input_filter: false,
            collapsed: Vec::new(),
            focus: None,
            hide_complete: true,
        }
    }
}

impl MapView {
    pub fn shows(&self, card: &CardSummary) -> bool {
        if self.hide_complete && card.done {
            return false;
        }
        if self.needs_input_filter && card.status != CardStatus::NeedsInput {
            return false;
        }
        self.owner_filter.is_empty() || self.shows_an_owner_of(card)
    }

    fn shows_an_owner_of(&self, card: &CardSummary) -> bool {
        let is_chosen = |word: &str| self.owner_filter.iter().any(|chosen| chosen == word);
        if card.owners.is_empty() {
            return is_chosen("none");
        }
        card.owners.iter().any(|owner| match owner.id {
            Some(id) => is_chosen(&format!("user:{id}")),
            None => is_chosen("agent"),
        })
    }
}
