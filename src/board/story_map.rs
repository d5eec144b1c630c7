//! The story map. Removing a part of it never touches a card, which goes back to the tray.

use std::collections::HashSet;

use serde_json::{Map, Value, json};

use super::error::refuse;
use super::{ReadTx, Result, WriteTx};
use crate::model::api::queries::BoardQuery;
use crate::model::board::story_map::{
    MapMove, MapPart, MapPartEdit, MapPartKind, MapPlace, MapView, MappedCard, StoryMap,
};
use crate::model::ids::PartId;
use crate::model::input::document;
use crate::model::input::limits;
use crate::model::refusal::RefusalCode;

const VIEW: &str = "story_map_view";
/// A position after all others.
const LAST: u32 = u32::MAX;

impl ReadTx<'_> {
    pub fn story_map(&self) -> Result<StoryMap> {
        let places = self.db.map_places()?;
        let mut cards = Vec::new();
        for place in &places {
            let card = self.db.card(place.card_id)?;
            if !card.archived {
                cards.push(MappedCard {
                    summary: self.summary(&card)?,
                    step_id: Some(place.step_id),
                    release_id: place.release_id,
                });
            }
        }
        let mapped: HashSet<_> = places.iter().map(|place| place.card_id).collect();
        for summary in self.board_view(&BoardQuery::default())?.cards {
            if !mapped.contains(&summary.id) {
                cards.push(MappedCard { summary, step_id: None, release_id: None });
            }
        }
        Ok(StoryMap {
            activities: self.map_parts(MapPartKind::Activity)?,
            steps: self.map_parts(MapPartKind::Step)?,
            releases: self.map_parts(MapPartKind::Release)?,
            cards,
            view: self.db.named_value(VIEW)?,
        })
    }

    pub fn map_parts(&self, kind: MapPartKind) -> Result<Vec<MapPart>> {
        Ok(self.db.map_parts()?.into_iter().filter(|part| part.kind == kind).collect())
    }

    pub fn mapped_card(&self, card_ref: &str) -> Result<MappedCard> {
        let card = self.card(card_ref)?;
        let place = self.db.map_place(card.id)?;
        Ok(MappedCard {
            summary: self.summary(&card)?,
            step_id: place.map(|place| place.step_id),
            release_id: place.and_then(|place| place.release_id),
        })
    }
}

impl WriteTx<'_> {
    pub fn add_map_part(&self, kind: MapPartKind, edit: MapPartEdit) -> Result<MapPart> {
        if self.db.map_parts()?.len() >= limits::MAP_PARTS {
            return refuse(
                RefusalCode::TooLarge,
                format!(
                    "The limit is {} activities, steps and releases. Remove some.",
                    limits::MAP_PARTS
                ),
            );
        }
        let name =
            limits::line("name", edit.name.as_deref().unwrap_or_default(), limits::NAME_CHARS)?;
        let part = MapPart {
            id: PartId::default(),
            kind,
            name,
            activity_id: self.activity_for(kind, edit.activity_id)?,
            position: 0,
        };
        let id = self.db.insert_part(&part)?;
        self.arrange_map(MapPart { id, ..part }, edit.position.unwrap_or(LAST))
    }

    pub fn edit_map_part(
        &self,
        kind: MapPartKind,
        id: PartId,
        edit: MapPartEdit,
    ) -> Result<MapPart> {
        let old = self.map_part(kind, id)?;
        let name =
            limits::line("name", edit.name.as_ref().unwrap_or(&old.name), limits::NAME_CHARS)?;
        let activity_id = self.activity_for(kind, edit.activity_id.or(old.activity_id))?;
        let usual_position = if activity_id == old.activity_id { old.position } else { LAST };
        let position = edit.position.unwrap_or(usual_position);
        let part = self.arrange_map(MapPart { name, activity_id, ..old.clone() }, position)?;
        self.renumber(self.siblings(&old)?)?;
        Ok(part)
    }

    pub fn remove_map_part(&self, kind: MapPartKind, id: PartId) -> Result<()> {
        let part = self.map_part(kind, id)?;
        self.db.delete_part(id)?;
        self.renumber(self.siblings(&part)?)?;
        let mut view: MapView = self.db.named_value(VIEW)?;
        view.collapsed.retain(|activity| *activity != id);
        if view.focus == Some(id) {
            view.focus = None;
        }
        Ok(self.db.save_named_value(VIEW, view)?)
    }

    pub fn map_card(
        &self,
        card_ref: &str,
        MapMove { step_id, release_id, before }: MapMove,
    ) -> Result<MappedCard> {
        let card_id = self.card_on_the_board(card_ref)?.id;
        self.refuse_for_a_try(card_id, "go on the map")?;
        if let Some(id) = release_id {
            self.map_part(MapPartKind::Release, id)?;
        }
        let Some(step_id) = step_id else {
            if release_id.is_some() {
                return refuse(
                    RefusalCode::Invalid,
                    "A card in a release needs a step too. Choose one.",
                );
            }
            self.db.delete_map_place(card_id)?;
            return self.mapped_card(card_ref);
        };
        self.map_part(MapPartKind::Step, step_id)?;
        let next = match before {
            Some(card) => self.db.map_place(card)?,
            None => None,
        };
        let position = self.db.open_map_position(next)?;
        self.db.save_map_place(&MapPlace { card_id, step_id, release_id, position })?;
        self.mapped_card(card_ref)
    }

    /// Changes the keys that are given, all or none.
    pub fn change_map_view(&self, changes: Map<String, Value>) -> Result<MapView> {
        let mut merged = json!(self.db.named_value::<MapView>(VIEW)?);
        for (key, value) in changes {
            merged[key] = value;
        }
        let view: MapView = document::from_value(&merged)
            .map_err(|reason| RefusalCode::Invalid.because(reason + "."))?;
        for activity in view.collapsed.iter().chain(&view.focus) {
            self.map_part(MapPartKind::Activity, *activity)?;
        }
        let is_an_owner = |owner: &&String| {
            ["agent", "none"].contains(&owner.as_str())
                || owner.strip_prefix("user:").is_some_and(|id| id.parse::<u32>().is_ok())
        };
        if let Some(unknown) = view.owner_filter.iter().find(|owner| !is_an_owner(owner)) {
            return refuse(
                RefusalCode::Invalid,
                format!("{unknown:?} is no owner. Use agent, none or user:ID."),
            );
        }
        self.db.save_named_value(VIEW, &view)?;
        Ok(view)
    }

    /// Finds a heading, and refuses an id that the map does not have.
    fn map_part(&self, kind: MapPartKind, id: PartId) -> Result<MapPart> {
        let missing = || {
            RefusalCode::NotFound.because(format!(
                "The story map's {kind} have no number {id}. It may just have been removed."
            ))
        };
        Ok(self.map_parts(kind)?.into_iter().find(|part| part.id == id).ok_or_else(missing)?)
    }

    fn activity_for(&self, kind: MapPartKind, activity: Option<PartId>) -> Result<Option<PartId>> {
        if (kind == MapPartKind::Step) != activity.is_some() {
            return refuse(
                RefusalCode::Invalid,
                "A step needs an activity_id, and nothing else takes one.",
            );
        }
        if let Some(id) = activity {
            self.map_part(MapPartKind::Activity, id)?;
        }
        Ok(activity)
    }

    /// The headings of the same kind under the same activity.
    fn siblings(&self, part: &MapPart) -> Result<Vec<MapPart>> {
        Ok(self
            .map_parts(part.kind)?
            .into_iter()
            .filter(|other| other.activity_id == part.activity_id)
            .collect())
    }

    /// Saves a heading at a position among its siblings.
    fn arrange_map(&self, part: MapPart, position: u32) -> Result<MapPart> {
        let mut order = self.siblings(&part)?;
        order.retain(|other| other.id != part.id);
        if order.iter().any(|other| other.name.to_lowercase() == part.name.to_lowercase()) {
            return refuse(
                RefusalCode::Invalid,
                format!("There is already one called {:?} there. Give it another name.", part.name),
            );
        }
        let position = position.min(order.len() as u32);
        order.insert(position as usize, part.clone());
        self.renumber(order)?;
        Ok(MapPart { position, ..part })
    }

    fn renumber(&self, parts: Vec<MapPart>) -> Result<()> {
        for (position, part) in (0..).zip(parts) {
            self.db.save_part(&MapPart { position, ..part })?;
        }
        Ok(())
    }
}
