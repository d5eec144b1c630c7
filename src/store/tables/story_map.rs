//! The story map's parts, and where cards lie on it. One order runs through all of its cells.

use crate::model::board::story_map::{MapPart, MapPlace};
use crate::model::ids::{CardId, PartId};
use crate::store::db::sql;
use crate::store::rows::record;
use crate::store::{ReadDb, Result, WriteDb};

record!(MapPart { id, kind, name, activity_id, position });
record!(MapPlace { card_id, step_id, release_id, position });

impl ReadDb<'_> {
    pub fn map_parts(self) -> Result<Vec<MapPart>> {
        self.all(sql!(story_map / parts), [])
    }

    pub fn map_places(self) -> Result<Vec<MapPlace>> {
        self.all(sql!(story_map / places), [])
    }

    pub fn map_place(self, card: CardId) -> Result<Option<MapPlace>> {
        self.optional(sql!(story_map / place), [card])
    }
}

impl WriteDb<'_> {
    pub fn insert_part(self, part: &MapPart) -> Result<PartId> {
        self.save(sql!(story_map / insert_part), part)?;
        Ok(PartId(self.inserted_id()))
    }

    pub fn save_part(self, part: &MapPart) -> Result<()> {
        self.save(sql!(story_map / save_part), part)
    }

    pub fn delete_part(self, id: PartId) -> Result<()> {
        self.execute(sql!(story_map / delete_part), [id])
    }

    /// Frees the position just above `next`, or else gives the last.
    pub fn open_map_position(self, next: Option<MapPlace>) -> Result<i64> {
        match next {
            Some(next) => {
                self.execute(sql!(story_map / make_room), [next.position])?;
                Ok(next.position)
            }
            None => self.value(sql!(story_map / bottom), []),
        }
    }

    pub fn save_map_place(self, place: &MapPlace) -> Result<()> {
        self.save(sql!(story_map / save_place), place)
    }

    pub fn delete_map_place(self, card: CardId) -> Result<()> {
        self.execute(sql!(story_map / delete_place), [card])
    }
}
