//! What a try is given of its card, and what the card takes from the try that is picked: its text,
//! its tasks, and what people have said.

use crate::board::{Result, WriteTx};
use crate::model::api::requests::TaskDraft;
use crate::model::card::review_comment::ReviewComment;
use crate::model::card::timeline::{Author, AuthorType, EntryType, TimelineEntry};
use crate::model::card::{Card, CardText};
use crate::model::flow::prompts::REQUESTED_CHANGES_TASK;
use crate::model::ids::CardId;

impl WriteTx<'_> {
    /// Gives a new try its agent, and copies of its card's text, tasks and conversation.
    pub(super) fn give_the_brief_to_a_try(
        &self,
        card: &Card,
        id: CardId,
        agent: Option<String>,
    ) -> Result<()> {
        self.db.save_card(&Card { agent, ..self.db.card(id)? })?;
        self.db.save_card_text(id, &self.db.card_text(card.id)?)?;
        for task in self.db.tasks(card.id)? {
            self.db.append_task(id, &task.title, task.body.as_deref(), task.done)?;
        }
        self.copy_the_conversation(card.id, id)?;
        self.record(id, EntryType::Created, format!("Made this try of {}.", self.ref_of(card.id)))?;
        Ok(())
    }

    /// Gives a card the text and the tasks that a try has left, and what was said there. The changes
    /// are an agent's, so that the card's evidence tells of one that alters what was asked.
    pub(super) fn take_the_brief_from_a_try(&self, card: &mut Card, picked: &Card) -> Result<()> {
        self.copy_the_conversation(picked.id, card.id)?;
        let before = self.texts(card.id)?;
        card.title.clone_from(&picked.title);
        card.tag.clone_from(&picked.tag);
        self.db.save_card(card)?;
        self.db.save_card_text(card.id, &self.db.card_text(picked.id)?)?;
        self.replace_tasks(card, self.tasks_as_a_try_left_them(card.id, picked.id)?)?;

        let after = self.texts(card.id)?;
        if before == after {
            return Ok(());
        }
        let sentence = format!("Changed the card's text in {}.", self.ref_of(picked.id));
        // After a second pick the card may differ only by what the first try had changed.
        let versions = self.db.text_versions(picked.id)?;
        let is_an_agents = versions.iter().any(|old| old.replaced_by.kind == AuthorType::Agent);
        let author = if is_an_agents { Author::agent() } else { Author::relay() };
        let entry = self.record_as(author, card.id, EntryType::Edited, sentence)?;
        for old in before.iter().filter(|old| !after.contains(old)) {
            self.db.insert_text_version(card.id, entry, old)?;
        }
        Ok(())
    }

    /// Gives the tasks that a card has gained since its pick to the try that it had, and to the one that
    /// takes its place. Those for changes to the former's work are of no use to the other.
    pub(super) fn pass_tasks_on_a_second_pick(
        &self,
        card: &Card,
        former: CardId,
        chosen: CardId,
    ) -> Result<()> {
        let formers = self.db.task_summaries(former)?;
        let chosens = self.db.task_summaries(chosen)?;
        for task in self.db.tasks(card.id)? {
            if formers.iter().any(|known| known.title == task.title) {
                continue;
            }
            let body = task.body.as_deref();
            self.db.append_task(former, &task.title, body, task.done)?;
            let is_known = chosens.iter().any(|known| known.title == task.title);
            if task.title != REQUESTED_CHANGES_TASK && !is_known {
                self.db.append_task(chosen, &task.title, body, false)?;
            }
        }
        Ok(())
    }

    /// Passes a person's edit of a card on to its tries, so that no later pick undoes it. `before` is
    /// the card as it was.
    pub(in crate::board) fn pass_an_edit_to_its_tries(
        &self,
        card: &Card,
        before: &Card,
        text_before: &CardText,
    ) -> Result<()> {
        let text = self.db.card_text(card.id)?;
        for one in self.db.tries(card.id)? {
            let mut copy = self.db.card(one.card_id)?;
            follow(&mut copy.title, &before.title, &card.title);
            follow(&mut copy.tag, &before.tag, &card.tag);
            self.db.save_card(&copy)?;
            let mut its_text = self.db.card_text(copy.id)?;
            follow(&mut its_text.description, &text_before.description, &text.description);
            follow(&mut its_text.spec, &text_before.spec, &text.spec);
            follow(
                &mut its_text.acceptance_criteria,
                &text_before.acceptance_criteria,
                &text.acceptance_criteria,
            );
            follow(&mut its_text.plan, &text_before.plan, &text.plan);
            follow(&mut its_text.ai_result, &text_before.ai_result, &text.ai_result);
            self.db.save_card_text(copy.id, &its_text)?;
        }
        Ok(())
    }

    /// Gives a card's open tries what has been said on it.
    pub(in crate::board) fn pass_comments_to_its_tries(&self, card: CardId) -> Result<()> {
        for one in self.db.open_tries(card)? {
            self.copy_the_conversation(card, one.id)?;
        }
        Ok(())
    }

    /// Copies the comments, questions, answers and requests for changes that `to` lacks, and the
    /// replies to comments on the diff.
    pub(super) fn copy_the_conversation(&self, from: CardId, to: CardId) -> Result<()> {
        let known = self.db.timeline(to)?;
        let comments = self.db.review_comments(from)?;
        for entry in self.db.timeline(from)?.iter().filter(|entry| entry.kind.is_comment()) {
            let on_the_diff: Vec<_> =
                comments.iter().filter(|one| one.entry_id == entry.id).collect();
            let entry_id = match known.iter().find(|other| is_a_copy(other, entry)) {
                Some(copy) => copy.id,
                None => {
                    let entry_id = self.db.insert_entry(to, entry)?;
                    for &comment in &on_the_diff {
                        let copy = ReviewComment { entry_id, ..comment.clone() };
                        self.db.insert_review_comment(to, &copy)?;
                    }
                    entry_id
                }
            };
            if on_the_diff.is_empty() {
                continue;
            }
            let mut copies = self.db.review_comments(to)?;
            copies.retain(|copy| copy.entry_id == entry_id);
            for (comment, copy) in on_the_diff.iter().zip(copies) {
                if let Some(reply) = &comment.reply {
                    self.db.save_reply(copy.id, reply)?;
                }
            }
        }
        Ok(())
    }

    /// A try's tasks. Each has the id of the card's task of the same title, if there is one.
    fn tasks_as_a_try_left_them(&self, card: CardId, picked: CardId) -> Result<Vec<TaskDraft>> {
        let mut own = self.db.task_summaries(card)?;
        let mut drafts = Vec::new();
        for task in self.db.tasks(picked)? {
            let same = own.iter().position(|other| other.title == task.title);
            drafts.push(TaskDraft {
                id: same.map(|index| own.remove(index).id),
                title: task.title,
                body: task.body,
                done: Some(task.done),
                position: None,
            });
        }
        Ok(drafts)
    }
}

/// Gives a copy the new value of its original, if that has changed.
fn follow<T: Clone + PartialEq>(copy: &mut T, before: &T, after: &T) {
    if before != after {
        copy.clone_from(after);
    }
}

fn is_a_copy(one: &TimelineEntry, other: &TimelineEntry) -> bool {
    one.kind == other.kind && one.inserted_at == other.inserted_at && one.text == other.text
}
