//! The previews that people have asked runners for.

use crate::model::ids::{CardId, JobId};
use crate::model::preview::Preview;
use crate::store::db::sql;
use crate::store::rows::record;
use crate::store::{ReadDb, Result, WriteDb};

record!(Preview { job_id, card_id, git_sha, author, url, ending, detail });

impl ReadDb<'_> {
    pub fn find_preview(self, job: &JobId) -> Result<Option<Preview>> {
        self.optional(sql!(previews / get), [job])
    }

    pub fn preview(self, job: &JobId) -> Result<Preview> {
        self.one(sql!(previews / get), [job])
    }

    pub fn latest_preview(self, card: CardId) -> Result<Option<Preview>> {
        self.optional(sql!(previews / latest), [card])
    }
}

impl WriteDb<'_> {
    pub fn insert_preview(self, preview: &Preview) -> Result<()> {
        self.save(sql!(previews / insert), preview)
    }

    pub fn save_preview(self, preview: &Preview) -> Result<()> {
        self.save(sql!(previews / save), preview)
    }
}
