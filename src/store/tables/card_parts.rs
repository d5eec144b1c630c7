//! What a card holds: tasks, timeline and attachments.

use crate::model::card::timeline::TimelineEntry;
use crate::model::card::{Attachment, Task};
use crate::model::ids::{AttachmentId, AttemptId, CardId, EntryId, TaskId};
use crate::store::columns::JsonColumn;
use crate::store::db::sql;
use crate::store::rows::record;
use crate::store::{ReadDb, Result, WriteDb};

record!(Task { id, title, body, done, position });
record!(TimelineEntry { id, kind, text, prose_bytes, delivered_to, inserted_at; json: author, questions });
record!(Attachment { id, filename, content_type, size, sha256, mockup });

impl ReadDb<'_> {
    pub fn tasks(self, card: CardId) -> Result<Vec<Task>> {
        self.all(sql!(tasks / of_card), [card])
    }

    /// A card's tasks, without their bodies.
    pub fn task_summaries(self, card: CardId) -> Result<Vec<Task>> {
        self.all(sql!(tasks / summaries), [card])
    }

    pub fn task(self, card: CardId, id: TaskId) -> Result<Option<Task>> {
        self.optional(sql!(tasks / get), (card, id))
    }

    /// The title of a task on any card or try, unless it has been removed.
    pub fn title_of_task(self, id: TaskId) -> Result<Option<String>> {
        self.optional_value(sql!(tasks / title), [id])
    }

    /// How many of a card's tasks are done, and how many there are.
    pub fn task_progress(self, card: CardId) -> Result<(u32, u32)> {
        self.one(sql!(tasks / progress), [card])
    }

    pub fn timeline(self, card: CardId) -> Result<Vec<TimelineEntry>> {
        self.all(sql!(timeline / of_card), [card])
    }

    pub fn entry(self, id: EntryId) -> Result<TimelineEntry> {
        self.one(sql!(timeline / get), [id])
    }

    pub fn attachments(self, card: CardId) -> Result<Vec<Attachment>> {
        self.all(sql!(attachments / of_card), [card])
    }

    pub fn attachment(self, id: AttachmentId) -> Result<Option<Attachment>> {
        self.optional(sql!(attachments / get), [id])
    }
}

impl WriteDb<'_> {
    pub fn append_task(
        self,
        card: CardId,
        title: &str,
        body: Option<&str>,
        done: bool,
    ) -> Result<Task> {
        self.one(sql!(tasks / append), (card, title, body, done))
    }

    pub fn save_task(self, task: &Task) -> Result<()> {
        self.save(sql!(tasks / save), task)
    }

    pub fn delete_task(self, card: CardId, task: &Task) -> Result<()> {
        self.execute(sql!(tasks / delete), [task.id])?;
        self.execute(sql!(tasks / close_gap), (card, task.position))
    }

    pub fn insert_entry(self, card: CardId, entry: &TimelineEntry) -> Result<EntryId> {
        let TimelineEntry { kind, author, text, prose_bytes, questions, inserted_at, .. } = entry;
        let values =
            (card, kind, JsonColumn(author), text, prose_bytes, JsonColumn(questions), inserted_at);
        self.execute(sql!(timeline / insert), values)?;
        Ok(EntryId(self.inserted_id()))
    }

    pub fn deliver_steers(self, card: CardId, to: AttemptId) -> Result<()> {
        self.execute(sql!(timeline / deliver_steers), (card, to))
    }

    /// Deletes an attachment, and returns the card that had it.
    pub fn delete_attachment(self, id: AttachmentId) -> Result<CardId> {
        self.value(sql!(attachments / delete), [id])
    }

    pub fn insert_attachment(self, card: CardId, attachment: &Attachment) -> Result<Attachment> {
        let Attachment { filename, content_type, size, sha256, mockup, id: _ } = attachment;
        self.one(sql!(attachments / insert), (card, filename, content_type, size, sha256, mockup))
    }
}
