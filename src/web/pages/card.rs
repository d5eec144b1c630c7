//! One card: its text, tasks and files, and beside them its facts.

use maud::{Markup, html};

use super::next_step::next_step;
use super::timeline;
use crate::board::{ReadTx, Result};
use crate::model::api::views::{CardView, Dependency};
use crate::model::card::OwnerKind;
use crate::model::text;
use crate::web::frame::frame;
use crate::web::markdown::markdown;
use crate::web::parts::{action, card_head, card_url, post};

pub fn page(tx: &ReadTx, card_ref: &str) -> Result<String> {
    let (card, why) = (tx.card_view(card_ref)?, tx.diagnose(card_ref)?);
    let (summary, text) = (&card.summary, &card.text);
    let content = html! {
        .page {
            (card_head(summary, "Card"))
            .split {
                .stack.roomy {
                    @if summary.needs_you { section #next .panel.attention.stack aria-label="What it needs" { (next_step(&card, &why)) } }
                    (field(&card, "description", "Description", &text.description))
                    (field(&card, "acceptance_criteria", "Acceptance criteria", &text.acceptance_criteria))
                    (field(&card, "spec", "Spec", &text.spec))
                    (field(&card, "plan", "Plan", &text.plan))
                    (tasks(&card))
                    (timeline::timeline(tx, &card)?)
                    (timeline::talk(&summary.card_ref, &tx.turns(card_ref)?))
                }
                aside.stack.roomy aria-label="About this card" {
                    @if !summary.needs_you { section #why .stack { h2 { "Now" } (next_step(&card, &why)) } }
                    (facts(tx, &card))
                    (super::story_map::placing(tx, card_ref)?)
                    (attachments(&card))
                }
            }
        }
    };
    frame(tx, &format!("{} {}", summary.card_ref, summary.title), content)
}

fn patch(card: &CardView) -> String {
    format!("PATCH /api/cards/{}", card.summary.card_ref)
}

/// The board refuses the edit if the field is no longer what the person began from.
fn unless_changed(name: &str, value: &str) -> Markup {
    html! { input type="hidden" name={ "expect." (name) } value=(text::digest(value)); }
}

fn field(card: &CardView, name: &str, heading: &str, value: &Option<String>) -> Markup {
    let value = value.as_deref().unwrap_or_default();
    html! {
        section.field id=(name) {
            h2.quiet[value.is_empty()] { (heading) }
            details.editor {
                @let verb = if value.is_empty() { "Add" } else { "Edit" };
                summary aria-label={ (verb) " " (heading.to_lowercase()) } { (verb) }
                form.stack id={ "edit-" (name) } data-api=(patch(card)) data-edits=(name) {
                    (unless_changed(name, value))
                    textarea name=(name) rows="8" aria-label=(heading) { "\n" (value) }
                    .row { button.primary { "Save" } button type="reset" data-closes { "Cancel" } }
                }
            }
            @if !value.is_empty() { (markdown(value)) }
        }
    }
}

fn tasks(card: &CardView) -> Markup {
    let path = format!("/api/cards/{}", card.summary.card_ref);
    html! {
        section #tasks .stack {
            h2 { "Tasks" }
            @for task in &card.sub_tasks {
                div id={ "task-" (task.id) } {
                    .row {
                        form.grow data-api={ "PATCH " (path) "/sub-tasks/" (task.id) } data-sends-on-change {
                            label.choice { input type="checkbox" name="done" checked[task.done]; (task.title) }
                        }
                        form data-api={ "DELETE " (path) "/tasks/" (task.id) } data-edits="tasks" data-confirm="Remove this task?" {
                            button.plain aria-label={ "Remove " (task.title) } { "Remove" }
                        }
                    }
                    @if let Some(body) = &task.body { details.indented { summary.quiet { "Details" } (markdown(body)) } }
                }
            }
            form #add-task .row data-api={ "POST " (path) "/tasks" } data-edits="tasks" {
                input.grow name="tasks.0.title" required placeholder="Add a task" aria-label="New task" autocomplete="off";
                button { "Add" }
            }
        }
    }
}

fn facts(tx: &ReadTx, card: &CardView) -> Markup {
    let (summary, name) = (&card.summary, &card.summary.card_ref);
    let links = |links: &[Dependency]| {
        html! {
            @for link in links { div { a href=(card_url(&link.card_ref, "")) { (link.card_ref) } " " (link.title) @if link.satisfied { " (done)" } } }
        }
    };
    let owners: Vec<_> = summary.owners.iter().map(|owner| owner.name.as_str()).collect();
    let blockers: Vec<_> = card.depends_on.iter().map(|link| link.card_ref.as_str()).collect();
    let hand_to = |owner: String, label: &str| {
        html! {
            form data-api=(patch(card)) { input type="hidden" name="owners.0" value=(owner); button { (label) } }
        }
    };
    html! {
        section #facts .stack {
            h2 { "Details" }
            dl.facts {
                dt { "Owner" } dd { @if owners.is_empty() { "Nobody" } @else { (owners.join(", ")) } }
                @if let Some(tag) = &summary.tag { dt { "Tag" } dd { (tag) } }
                @if let Some(branch) = &summary.branch { dt { "Branch" } dd { code { (branch) } } }
                @for (label, commit) in [("Approved", &summary.approved_sha), ("Landed", &summary.landed_sha)] {
                    @if let Some(commit) = commit { dt { (label) } dd { code { (commit.short()) } } }
                }
                @if let Some(url) = &summary.pr_url { dt { "PR" } dd { a href=(url) rel="noreferrer" { (url) } } }
                @if !card.depends_on.is_empty() { dt { "Waits for" } dd { (links(&card.depends_on)) } }
                @if !card.blocks.is_empty() { dt { "Blocks" } dd { (links(&card.blocks)) } }
            }
            details #edit-details {
                summary.quiet { "Edit title, tag and blockers" }
                .stack {
                    @for (field, label, value) in [("title", "Title", summary.title.as_str()), ("tag", "Tag", summary.tag.as_deref().unwrap_or_default())] {
                        form.row id={ "edit-" (field) } data-api=(patch(card)) data-edits=(field) {
                            (unless_changed(field, value))
                            label.grow { (label) input name=(field) value=(value); }
                            button.bottom { "Save" }
                        }
                    }
                    form #edit-blockers .row data-api=(patch(card)) {
                        label.grow { "Waits for" input name="depends_on" data-as="list" value=(blockers.join(" ")) placeholder="Refs, with spaces between"; }
                        button.bottom { "Save" }
                    }
                }
            }
            form #move .row data-api=(post(name, "move")) {
                select.grow name="stage" aria-label="Move to" { @for stage in tx.stages() { option selected[stage.id == summary.stage_id] { (stage.name) } } }
                button { "Move" }
            }
            .row {
                @if summary.active_owner == Some(OwnerKind::Human) { (hand_to("agent".to_owned(), "Hand back")) }
                @else if let Some(me) = tx.identity().user_id { (hand_to(format!("user:{me}"), "Take over")) }
                @if summary.archived { (action(&post(name, "restore"), "Restore")) } @else { (action(&post(name, "archive"), "Archive")) }
            }
        }
    }
}

fn attachments(card: &CardView) -> Markup {
    html! {
        section #attachments .stack {
            h2 { "Attachments" }
            @for file in &card.attachments {
                @let url = format!("/api/attachments/{}", file.id);
                form.row id={ "attachment-" (file.id) } data-api={ "DELETE " (url) } data-confirm={ "Remove " (file.filename) "? Its file is deleted for good." } {
                    a.grow href=(url) {
                        @if file.content_type.starts_with("image/") { img.thumbnail src=(url) alt="" loading="lazy"; }
                        (file.filename)
                    }
                    button.plain.bottom aria-label={ "Remove " (file.filename) } { "Remove" }
                }
            }
            input type="file" multiple aria-label="Attach files" data-attaches-to=(card.summary.card_ref);
        }
    }
}
