//! The earlier versions of cards' text.

use crate::model::card::text_version::{FieldText, TextField, TextVersion, TextVersionSummary};
use crate::model::ids::{CardId, CommitId, EntryId, TextVersionId};
use crate::store::db::sql;
use crate::store::rows::record;
use crate::store::{ReadDb, Result, WriteDb};

record!(TextVersion { id, field, task_id, text, entry_id, replaced_at; json: replaced_by });
record!(TextVersionSummary { id, entry_id, field });

impl WriteDb<'_> {
    pub fn insert_text_version(self, card: CardId, entry: EntryId, old: &FieldText) -> Result<()> {
        self.execute(sql!(text_versions / insert), (card, entry, old.field, old.task_id, &old.text))
    }
}

impl ReadDb<'_> {
    /// A card's versions, newest first.
    pub fn text_versions(self, card: CardId) -> Result<Vec<TextVersion>> {
        self.all(sql!(text_versions / of_card), [card])
    }

    pub fn text_version(self, card: CardId, id: TextVersionId) -> Result<Option<TextVersion>> {
        self.optional(sql!(text_versions / get), (card, id))
    }

    pub fn text_version_summaries(self, card: CardId) -> Result<Vec<TextVersionSummary>> {
        self.all(sql!(text_versions / summaries), [card])
    }

    /// What a field said when a person last stood behind it, if an agent has changed it since. The
    /// commit is the one that is under review.
    pub fn versions_that_an_agent_replaced(
        self,
        card: CardId,
        field: TextField,
        commit: &CommitId,
    ) -> Result<Vec<TextVersionId>> {
        self.values(sql!(text_versions / replaced_by_an_agent), (card, field, commit))
    }

    /// The timeline entry of the latest change to a field, even if that filled an empty one.
    pub fn last_change_to(self, card: CardId, field: TextField) -> Result<Option<EntryId>> {
        self.optional_value(sql!(text_versions / last_change), (card, field))
    }
}
