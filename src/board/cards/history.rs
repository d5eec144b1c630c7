//! Keeping the text that a change replaces, and going back to it.

use crate::board::{ReadTx, Result, WriteTx};
use crate::model::api::requests::{CardPatch, TaskDraft, TaskPatch};
use crate::model::api::views::CardView;
use crate::model::card::Task;
use crate::model::card::text_version::{FieldText, TextField, TextVersion, TextVersionSummary};
use crate::model::card::timeline::EntryType;
use crate::model::ids::{CardId, TextVersionId};
use crate::model::refusal::RefusalCode;
use crate::model::remedy::{Remedy, ShowTarget};

/// A title is one line, so the first of these ends it.
const BETWEEN_TITLE_AND_BODY: &str = "\n\n";

impl ReadTx<'_> {
    /// A card's earlier texts, newest first.
    pub fn text_versions(&self, card_ref: &str) -> Result<Vec<TextVersion>> {
        Ok(self.db.text_versions(self.card(card_ref)?.id)?)
    }

    pub fn text_version_summaries(&self, card: CardId) -> Result<Vec<TextVersionSummary>> {
        Ok(self.db.text_version_summaries(card)?)
    }

    pub fn text_version(&self, card_ref: &str, id: TextVersionId) -> Result<TextVersion> {
        let card = self.card(card_ref)?;
        let name = self.ref_of(card.id);
        let missing = || {
            RefusalCode::NotFound
                .because(format!("{name} has no earlier text {id}."))
                .with(Remedy::See(ShowTarget::History(name)))
        };
        Ok(self.db.text_version(card.id, id)?.ok_or_else(missing)?)
    }

    /// What the version's field or task holds now.
    pub fn current_text(&self, card: CardId, version: &TextVersion) -> Result<Option<String>> {
        let is_the_same_place =
            |now: &FieldText| now.field == version.field && now.task_id == version.task_id;
        Ok(self.texts(card)?.into_iter().find(is_the_same_place).and_then(|now| now.text))
    }

    /// All of a card's text as it is stored now.
    pub(in crate::board) fn texts(&self, id: CardId) -> Result<Vec<FieldText>> {
        let card = self.db.card(id)?;
        let long = self.db.card_text(id)?;
        let fields = [
            (TextField::Title, Some(card.title)),
            (TextField::Tag, card.tag),
            (TextField::Description, long.description),
            (TextField::Spec, long.spec),
            (TextField::AcceptanceCriteria, long.acceptance_criteria),
            (TextField::Plan, long.plan),
            (TextField::AiResult, long.ai_result.map(|result| result.to_string())),
        ];
        let fields = fields.map(|(field, text)| FieldText { field, task_id: None, text });
        Ok(fields.into_iter().chain(self.db.tasks(id)?.into_iter().map(text_of_task)).collect())
    }
}

impl WriteTx<'_> {
    /// Puts an earlier text back. That is an edit like any other, so what it replaces is kept too.
    pub fn restore_text(&self, card_ref: &str, id: TextVersionId) -> Result<CardView> {
        let version = self.text_version(card_ref, id)?;
        let text = Some(version.text.clone());
        let mut patch = CardPatch::default();
        match version.field {
            TextField::Title => patch.title = text,
            TextField::Tag => patch.tag = Some(text),
            TextField::Description => patch.description = Some(text),
            TextField::Spec => patch.spec = Some(text),
            TextField::AcceptanceCriteria => patch.acceptance_criteria = Some(text),
            TextField::Plan => patch.plan = Some(text),
            TextField::AiResult => {
                let result = serde_json::from_str(&version.text).expect("a result is kept as JSON");
                patch.ai_result = Some(Some(result));
            }
            TextField::Task => {
                self.restore_task(card_ref, &version)?;
                return self.card_view(card_ref);
            }
        }
        self.edit_card(card_ref, patch)
    }

    /// Runs a change to a card's text or tasks, and keeps each text that it replaces or removes.
    /// The change returns its sentence for the timeline, or `None` if it found nothing to do.
    pub(super) fn change_text(
        &self,
        card: CardId,
        change: impl FnOnce() -> Result<Option<String>>,
    ) -> Result<()> {
        let before = self.texts(card)?;
        let Some(sentence) = change()? else { return Ok(()) };
        let entry = self.record(card, EntryType::Edited, sentence)?;
        let after = self.texts(card)?;
        for old in before.iter().filter(|old| !after.contains(old)) {
            self.db.insert_text_version(card, entry, old)?;
        }
        Ok(())
    }

    /// A task that has been removed comes back as a new one, at the end of the list.
    fn restore_task(&self, card_ref: &str, version: &TextVersion) -> Result<()> {
        let card = self.card_to_change(card_ref)?;
        let (title, body) = match version.text.split_once(BETWEEN_TITLE_AND_BODY) {
            Some((title, body)) => (title.to_owned(), Some(body.to_owned())),
            None => (version.text.clone(), None),
        };
        let tasks = self.db.tasks(card.id)?;
        if let Some(task) = tasks.iter().find(|task| Some(task.id) == version.task_id) {
            self.edit_task(card_ref, task.id, TaskPatch { title: Some(title), body: Some(body) })?;
        } else if !tasks.iter().any(|task| task.title == title && task.body == body) {
            self.record(card.id, EntryType::Edited, format!("Put back the task “{title}”."))?;
            self.append_tasks(&card, vec![TaskDraft { title, body, ..TaskDraft::default() }])?;
        }
        Ok(())
    }
}

fn text_of_task(task: Task) -> FieldText {
    let text = match task.body {
        Some(body) => format!("{}{BETWEEN_TITLE_AND_BODY}{body}", task.title),
        None => task.title,
    };
    FieldText { field: TextField::Task, task_id: Some(task.id), text: Some(text) }
}
