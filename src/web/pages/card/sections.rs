//! A card's texts, tasks and attachments. Each that is empty is folded into a button that adds it.

use maud::{Markup, html};

use crate::model::api::endpoints;
use crate::model::api::views::CardView;
use crate::model::card::{Attachment, Task};
use crate::model::ids::CardRef;
use crate::model::text;
use crate::web::markdown::markdown;

/// One part of a card, drawn.
struct Section {
    is_empty: bool,
    markup: Markup,
}

/// Every section, with the empty ones last.
///
/// They all have one parent, so that a form keeps its typing when someone else fills its section.
pub fn all(card: &CardView) -> Markup {
    let card_ref = &card.summary.card_ref;
    let text = &card.text;
    let mut sections = [
        text_section(card_ref, "description", "Description", &text.description),
        text_section(
            card_ref,
            "acceptance_criteria",
            "Acceptance criteria",
            &text.acceptance_criteria,
        ),
        text_section(card_ref, "spec", "Spec", &text.spec),
        text_section(card_ref, "plan", "Plan", &text.plan),
        tasks(card_ref, &card.sub_tasks),
        attachments(card_ref, &card.attachments),
    ];
    sections.sort_by_key(|section| section.is_empty);
    html! { .card-sections { @for section in sections { (section.markup) } } }
}

/// A hidden field with which the board refuses an edit, if the text is no longer `value`.
pub fn unless_changed(name: &str, value: &str) -> Markup {
    html! { input type="hidden" name={ "expect." (name) } value=(text::digest(value)); }
}

fn text_section(card_ref: &CardRef, name: &str, heading: &str, value: &Option<String>) -> Section {
    let value = value.as_deref().unwrap_or_default();
    let is_empty = value.is_empty();
    let verb = if is_empty { "Add" } else { "Edit" };
    let label = format!("{verb} {}", heading.to_lowercase());
    let markup = html! {
        section.is-empty[is_empty] id=(name) {
            h2 { (heading) }
            details.editor {
                summary aria-label=(label) { @if is_empty { (label) } @else { (verb) } }
                form.stack id={ "edit-" (name) } data-api=(endpoints::EDIT_CARD.at(card_ref))
                    data-edits=(name) {
                    (unless_changed(name, value))
                    // A browser drops a first line break, which must not be the text's own.
                    textarea name=(name) rows="8" aria-label=(heading) { "\n" (value) }
                    .row {
                        button.primary { "Save" }
                        button type="reset" data-closes { "Cancel" }
                    }
                }
            }
            @if !is_empty { (markdown(value)) }
        }
    };
    Section { is_empty, markup }
}

fn tasks(card_ref: &CardRef, tasks: &[Task]) -> Section {
    let is_empty = tasks.is_empty();
    let markup = html! {
        section #tasks .stack.is-empty[is_empty] {
            h2 { "Tasks" }
            @for task in tasks { (task_row(card_ref, task)) }
            details.adder {
                summary { "Add a task" }
                form #add-task .row data-api=(endpoints::ADD_TASKS.at(card_ref))
                    data-edits="tasks" data-says="Added." {
                    input.grow name="tasks.0.title" required autocomplete="off"
                        placeholder="Its title" aria-label="New task";
                    button { "Add" }
                }
            }
        }
    };
    Section { is_empty, markup }
}

fn task_row(card_ref: &CardRef, task: &Task) -> Markup {
    let tick = endpoints::CHECK_TASK.at(card_ref).at(&task.id);
    let remove = endpoints::REMOVE_TASK.at(card_ref).at(&task.id);
    html! {
        div id={ "task-" (task.id) } {
            .row {
                form.grow data-api=(tick) data-sends-on-change {
                    label.choice { input type="checkbox" name="done" checked[task.done]; (task.title) }
                }
                form data-api=(remove) data-edits="tasks" data-confirm="Remove this task?" {
                    button.plain aria-label={ "Remove " (task.title) } { "Remove" }
                }
            }
            @if let Some(body) = &task.body {
                details.indented { summary.quiet { "Details" } (markdown(body)) }
            }
        }
    }
}

fn attachments(card_ref: &CardRef, files: &[Attachment]) -> Section {
    let is_empty = files.is_empty();
    let markup = html! {
        section #attachments .stack.is-empty[is_empty] {
            h2 { "Attachments" }
            @for file in files { (attachment_row(file)) }
            label.attach {
                "Attach files"
                input.visually-hidden type="file" multiple data-attaches-to=(card_ref);
            }
        }
    };
    Section { is_empty, markup }
}

fn attachment_row(file: &Attachment) -> Markup {
    let url = endpoints::GET_ATTACHMENT.at(&file.id).url();
    let remove = endpoints::REMOVE_ATTACHMENT.at(&file.id);
    let question = format!("Remove {}? Its file is deleted for good.", file.filename);
    html! {
        form.row id={ "attachment-" (file.id) } data-api=(remove) data-confirm=(question) {
            a.grow href=(url) {
                @if file.content_type.starts_with("image/") {
                    img.thumbnail src=(url) alt="" loading="lazy";
                }
                (file.filename)
            }
            button.plain.bottom aria-label={ "Remove " (file.filename) } { "Remove" }
        }
    }
}
