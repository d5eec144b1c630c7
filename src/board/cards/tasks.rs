//! A card's ordered tasks. One that stays keeps its id, to which attempts are bound.

use crate::board::error::refuse;
use crate::board::{ReadTx, Result, WriteTx};
use crate::model::api::requests::{TaskDraft, TaskPatch};
use crate::model::card::{Card, Task};
use crate::model::ids::TaskId;
use crate::model::input::limits;
use crate::model::refusal::RefusalCode;
use crate::model::remedy::{Remedy, ShowTarget};

impl ReadTx<'_> {
    pub fn tasks(&self, card_ref: &str) -> Result<Vec<Task>> {
        Ok(self.db.task_summaries(self.card(card_ref)?.id)?)
    }

    pub fn task(&self, card_ref: &str, id: TaskId) -> Result<Task> {
        self.task_of(&self.card(card_ref)?, id)
    }

    /// A card whose tasks the caller may change. A pick would replace those of one that has open tries.
    fn card_with_tasks_to_change(&self, card_ref: &str) -> Result<Card> {
        let card = self.card_to_change(card_ref)?;
        self.refuse_before_a_pick(card.id, "have its tasks changed")?;
        Ok(card)
    }

    fn task_of(&self, card: &Card, id: TaskId) -> Result<Task> {
        let name = self.ref_of(card.id);
        let missing = || {
            RefusalCode::NotFound
                .because(format!("{name} has no task {id}."))
                .with(Remedy::See(ShowTarget::Tasks(name)))
        };
        Ok(self.db.task(card.id, id)?.ok_or_else(missing)?)
    }
}

impl WriteTx<'_> {
    pub fn add_tasks(&self, card_ref: &str, drafts: Vec<TaskDraft>) -> Result<Vec<Task>> {
        self.append_tasks(&self.card_with_tasks_to_change(card_ref)?, drafts)
    }

    pub fn edit_task(&self, card_ref: &str, id: TaskId, patch: TaskPatch) -> Result<Task> {
        let card = self.card_with_tasks_to_change(card_ref)?;
        let old = self.task_of(&card, id)?;
        let title = patch.title.as_ref().unwrap_or(&old.title);
        let (title, body) = checked(title, patch.body.unwrap_or_else(|| old.body.clone()))?;
        let task = Task { title, body, ..old };
        if task.title != old.title || task.body != old.body {
            self.change_text(card.id, || {
                self.db.save_task(&task)?;
                Ok(Some(format!("Changed the task “{}”.", task.title)))
            })?;
        }
        Ok(task)
    }

    pub fn check_task(&self, card_ref: &str, id: TaskId, done: bool) -> Result<Task> {
        let task = Task { done, ..self.task_of(&self.card_with_tasks_to_change(card_ref)?, id)? };
        self.db.save_task(&task)?;
        Ok(task)
    }

    pub fn remove_task(&self, card_ref: &str, id: TaskId) -> Result<Task> {
        let card = self.card_with_tasks_to_change(card_ref)?;
        let task = self.task_of(&card, id)?;
        self.change_text(card.id, || {
            self.db.delete_task(card.id, &task)?;
            Ok(Some(format!("Removed the task “{}”.", task.title)))
        })?;
        Ok(task)
    }

    pub(in crate::board) fn append_tasks(
        &self,
        card: &Card,
        drafts: Vec<TaskDraft>,
    ) -> Result<Vec<Task>> {
        check_count(self.db.task_progress(card.id)?.1 as usize + drafts.len())?;
        let append = |draft: TaskDraft| {
            let (title, body) = checked(&draft.title, draft.body)?;
            Ok(self.db.append_task(
                card.id,
                &title,
                body.as_deref(),
                draft.done.unwrap_or(false),
            )?)
        };
        drafts.into_iter().map(append).collect()
    }

    pub(in crate::board) fn replace_tasks(
        &self,
        card: &Card,
        drafts: Vec<TaskDraft>,
    ) -> Result<()> {
        check_count(drafts.len())?;
        for task in self.db.task_summaries(card.id)?.iter().rev() {
            match drafts.iter().filter(|draft| draft.id == Some(task.id)).count() {
                0 => self.db.delete_task(card.id, task)?,
                1 => {}
                _ => {
                    return refuse(
                        RefusalCode::Invalid,
                        format!("Task {} is listed twice. Remove one.", task.id),
                    );
                }
            }
        }
        for (position, draft) in (0..).zip(drafts) {
            let old = match draft.id {
                Some(id) => self.task_of(card, id)?,
                None => self.db.append_task(card.id, "", None, false)?,
            };
            let (title, body) = checked(&draft.title, draft.body.or(old.body))?;
            self.db.save_task(&Task {
                id: old.id,
                title,
                body,
                done: draft.done.unwrap_or(old.done),
                position,
            })?;
        }
        Ok(())
    }
}

/// A task's title and body, once they are known to be within the limits.
fn checked(title: &str, body: Option<String>) -> Result<(String, Option<String>)> {
    Ok((
        limits::line("task's title", title, limits::TITLE_CHARS)?,
        limits::text("task's body", body)?,
    ))
}

fn check_count(tasks: usize) -> Result<()> {
    if tasks > limits::TASKS {
        return refuse(
            RefusalCode::TooLarge,
            format!("The limit is {} tasks on a card. Split the card.", limits::TASKS),
        );
    }
    Ok(())
}
