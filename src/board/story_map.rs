//! The story map. Removing a part of it never touches a card, which goes back to the tray.

use std::collections::HashSet;

use serde_json::{Map, Value, json};

use super::error::refuse;
use super::{ReadTx, Result, WriteTx};
use crate::model::board::story_map::{
    MapPlace, MapView, MappedCard, Part, PartEdit, PartKind, Placing, StoryMap,
};
use crate::model::ids::PartId;
use crate::model::input::document;
use crate::model::input::limits;
use crate::model::refusal::Code;

const VIEW: &str = "story_map_view";

impl ReadTx<'_> {
    pub fn story_map(&self) -> Result<StoryMap> {
        let (places, mut cards) = (self.db.map_places()?, Vec::new());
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
        let unmapped = self
            .board_view(false)?
            .cards
            .into_iter()
            .filter(|summary| !mapped.contains(&summary.id));
        cards.extend(unmapped.map(|summary| MappedCard {
            summary,
            step_id: None,
            release_id: None,
        }));
        Ok(StoryMap {
            activities: self.map_parts(PartKind::Activity)?,
            steps: self.map_parts(PartKind::Step)?,
            releases: self.map_parts(PartKind::Release)?,
            cards,
            view: self.db.named_value(VIEW)?,
        })
    }

    pub fn map_parts(&self, kind: PartKind) -> Result<Vec<Part>> {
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
    pub fn add_map_part(&self, kind: PartKind, edit: PartEdit) -> Result<Part> {
        if self.db.map_parts()?.len() >= limits::MAP_PARTS {
            return refuse(
                Code::TooLarge,
                format!(
                    "The limit is {} activities, steps and releases. Remove some.",
                    limits::MAP_PARTS
                ),
            );
        }
        let name =
            limits::line("name", edit.name.as_deref().unwrap_or_default(), limits::NAME_CHARS)?;
        let part = Part {
            id: PartId::default(),
            kind,
            name,
            activity_id: self.activity_for(kind, edit.activity_id)?,
            position: 0,
        };
        self.arrange_map(
            Part { id: self.db.insert_part(&part)?, ..part },
            edit.position.unwrap_or(u32::MAX),
        )
    }

    pub fn edit_map_part(&self, kind: PartKind, id: PartId, edit: PartEdit) -> Result<Part> {
        let old = self.map_part(kind, id)?;
        let name =
            limits::line("name", edit.name.as_ref().unwrap_or(&old.name), limits::NAME_CHARS)?;
        let activity_id = self.activity_for(kind, edit.activity_id.or(old.activity_id))?;
        let position = edit.position.unwrap_or(if activity_id == old.activity_id {
            old.position
        } else {
            u32::MAX
        });
        let part = self.arrange_map(Part { name, activity_id, ..old.clone() }, position)?;
        self.renumber(self.siblings(&old)?).map(|()| part)
    }

    pub fn remove_map_part(&self, kind: PartKind, id: PartId) -> Result<()> {
        let part = self.map_part(kind, id)?;
        self.db.delete_part(id)?;
        self.renumber(self.siblings(&part)?)?;
        let mut view: MapView = self.db.named_value(VIEW)?;
        view.collapsed.retain(|activity| *activity != id);
        Ok(self.db.save_named_value(
            VIEW,
            MapView { focus: view.focus.filter(|activity| *activity != id), ..view },
        )?)
    }

    pub fn map_card(
        &self,
        card_ref: &str,
        Placing { step_id, release_id, before }: Placing,
    ) -> Result<MappedCard> {
        let card_id = self.card_on_the_board(card_ref)?.id;
        release_id.map(|id| self.map_part(PartKind::Release, id)).transpose()?;
        match step_id.map(|id| self.map_part(PartKind::Step, id)).transpose()? {
            None if release_id.is_some() => {
                return refuse(Code::Invalid, "A card in a release needs a step too. Choose one.");
            }
            None => self.db.delete_map_place(card_id)?,
            Some(step) => {
                let position = self.db.open_map_position(
                    before.map(|next| self.db.map_place(next)).transpose()?.flatten(),
                )?;
                self.db.save_map_place(&MapPlace {
                    card_id,
                    step_id: step.id,
                    release_id,
                    position,
                })?;
            }
        }
        self.mapped_card(card_ref)
    }

    /// Changes the keys that are given, all or none.
    pub fn change_map_view(&self, changes: Map<String, Value>) -> Result<MapView> {
        let mut merged = json!(self.db.named_value::<MapView>(VIEW)?);
        changes.into_iter().for_each(|(key, value)| merged[key] = value);
        let view: MapView =
            document::from_value(&merged).map_err(|reason| Code::Invalid.because(reason + "."))?;
        view.collapsed
            .iter()
            .chain(&view.focus)
            .try_for_each(|id| self.map_part(PartKind::Activity, *id).map(drop))?;
        let is_an_owner = |owner: &&String| {
            ["agent", "none"].contains(&owner.as_str())
                || owner.strip_prefix("user:").is_some_and(|id| id.parse::<u32>().is_ok())
        };
        if let Some(unknown) = view.owner_filter.iter().find(|owner| !is_an_owner(owner)) {
            return refuse(
                Code::Invalid,
                format!("{unknown:?} is no owner. Use agent, none or user:ID."),
            );
        }
        self.db.save_named_value(VIEW, &view)?;
        Ok(view)
    }

    fn map_part(&self, kind: PartKind, id: PartId) -> Result<Part> {
        let missing = || {
            Code::NotFound.because(format!(
                "The story map's {kind} have no number {id}. It may just have been removed."
            ))
        };
        Ok(self.map_parts(kind)?.into_iter().find(|part| part.id == id).ok_or_else(missing)?)
    }

    fn activity_for(&self, kind: PartKind, activity: Option<PartId>) -> Result<Option<PartId>> {
        if (kind == PartKind::Step) != activity.is_some() {
            return refuse(
                Code::Invalid,
                "A step needs an activity_id, and nothing else takes one.",
            );
        }
        activity
            .map(|id| self.map_part(PartKind::Activity, id).map(|activity| activity.id))
            .transpose()
    }

    fn siblings(&self, part: &Part) -> Result<Vec<Part>> {
        Ok(self
            .map_parts(part.kind)?
            .into_iter()
            .filter(|other| other.activity_id == part.activity_id)
            .collect())
    }

    fn arrange_map(&self, part: Part, position: u32) -> Result<Part> {
        let mut order = self.siblings(&part)?;
        order.retain(|other| other.id != part.id);
        if order.iter().any(|other| other.name.to_lowercase() == part.name.to_lowercase()) {
            return refuse(
                Code::Invalid,
                format!("There is already one called {:?} there. Give it another name.", part.name),
            );
        }
        let position = position.min(order.len() as u32);
        order.insert(position as usize, part.clone());
        self.renumber(order).map(|()| Part { position, ..part })
    }

    fn renumber(&self, parts: Vec<Part>) -> Result<()> {
        Ok((0..)
            .zip(parts)
            .try_for_each(|(position, part)| self.db.save_part(&Part { position, ..part }))?)
    }
}
