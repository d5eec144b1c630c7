//! What a reviewer reads before the diff: what was asked, what the agent says that it did, the
//! card's pictures, and where the change will land.

use maud::{Markup, html};

use crate::board::{ReadTx, Result};
use crate::model::api::endpoints;
use crate::model::api::views::{AttemptView, CardView};
use crate::model::card::Attachment;
use crate::model::text;
use crate::web::components::card_url;
use crate::web::markdown::markdown;
use crate::web::output;

/// A text with more than this is cut short until it is asked for, to keep the diff in reach.
const SHORT_TEXT_BYTES: usize = 700;
const SHORT_TEXT_LINES: usize = 10;
/// Of the steps after the first, this many of the latest are shown, and the others are folded.
const LATER_STEPS_SHOWN: usize = 2;

/// The panel above the diff. A card with no commit has its text in place of a diff, and so not here.
pub fn brief(tx: &ReadTx, card: &CardView, shows_a_diff: bool) -> Result<Markup> {
    let mut steps = tx.summarising_attempts(card.summary.id)?;
    steps.retain(|step| step.detail.is_some());
    if !shows_a_diff && steps.is_empty() && card.attachments.is_empty() {
        return Ok(html! {});
    }
    Ok(html! {
        #brief .panel.list {
            @if shows_a_diff || !steps.is_empty() {
                #asked-and-done {
                    // A decision names the text that was shown, so that must not change.
                    @if shows_a_diff { section #asked .stack data-keep { (asked(card)) } }
                    section #summary .stack { (summary(card, &steps)) }
                }
            }
            (attachments(&card.attachments))
            @if shows_a_diff { (landing(tx, card)?) }
        }
    })
}

/// All of a card's text and its tasks, which are what is reviewed while it has no commit.
pub fn whole_text(card: &CardView) -> Markup {
    html! {
        .panel.stack.roomy {
            @for (heading, body) in texts(card) {
                section.stack { h2 { (heading) } (markdown(body)) }
            }
            @if !card.sub_tasks.is_empty() {
                section.stack {
                    h2 { "Tasks" }
                    @for (index, task) in card.sub_tasks.iter().enumerate() {
                        p { strong { (index + 1) ". " (task.title) } }
                        @if let Some(body) = &task.body { (markdown(body)) }
                    }
                }
            }
        }
    }
}

/// The texts that a card has, with their headings.
fn texts(CardView { text, .. }: &CardView) -> Vec<(&'static str, &str)> {
    let fields = [
        ("Description", &text.description),
        ("Acceptance criteria", &text.acceptance_criteria),
        ("Spec", &text.spec),
        ("Plan", &text.plan),
    ];
    fields.into_iter().filter_map(|(heading, body)| Some((heading, body.as_deref()?))).collect()
}

/// The description and the acceptance criteria, with the spec and the plan folded below them.
pub(super) fn asked(card: &CardView) -> Markup {
    let text = &card.text;
    let is_all_in_the_title = texts(card).is_empty();
    let has_a_shorter_text = text.description.is_some() || text.acceptance_criteria.is_some();
    html! {
        h2 { "What was asked" }
        @if is_all_in_the_title { p.quiet { "The card has only its title." } }
        @if let Some(description) = &text.description {
            (shortened(description, markdown(description)))
        }
        @if let Some(criteria) = &text.acceptance_criteria {
            h3 { "Acceptance criteria" }
            (shortened(criteria, markdown(criteria)))
        }
        @if let Some(spec) = &text.spec {
            @if has_a_shorter_text {
                (folded("Spec", markdown(spec)))
            } @else {
                (shortened(spec, markdown(spec)))
            }
        }
        @if let Some(plan) = &text.plan { (folded("Plan", markdown(plan))) }
    }
}

/// What the agent said of the step that began the change, and then of each that added to it.
fn summary(card: &CardView, steps: &[AttemptView]) -> Markup {
    let Some((first, later)) = steps.split_first() else {
        return html! { h2 { "What the agent says" } p.quiet { "No agent has given a summary." } };
    };
    let (middle, latest) = later.split_at(later.len().saturating_sub(LATER_STEPS_SHOWN));
    html! {
        h2 { "What the agent says" }
        @if let Some(task) = task_title(card, first) { h3 { (task) } }
        (step_summary(first))
        @if !middle.is_empty() {
            (folded(&text::count(middle.len(), "more step"), html! {
                @for step in middle { (later_step(card, step)) }
            }))
        }
        @for step in latest { (later_step(card, step)) }
    }
}

fn later_step(card: &CardView, step: &AttemptView) -> Markup {
    let url = card_url(&card.summary.card_ref, &format!("/run#attempt-{}", step.id));
    html! {
        .later-step id={ "summary-" (step.id) } {
            h3 { "Then " a href=(url) { (task_title(card, step).unwrap_or(&step.node_key)) } }
            (step_summary(step))
        }
    }
}

fn task_title<'a>(card: &'a CardView, step: &AttemptView) -> Option<&'a str> {
    let task = card.sub_tasks.iter().find(|task| Some(task.id) == step.sub_task_id)?;
    Some(&task.title)
}

fn step_summary(step: &AttemptView) -> Markup {
    shortened(step.detail.as_deref().unwrap_or_default(), output::of_attempt(step))
}

/// The pictures on a card, and links to its other files.
fn attachments(files: &[Attachment]) -> Markup {
    html! {
        @if !files.is_empty() {
            section #pictures .row aria-label="Attachments" {
                @for file in files {
                    @let url = endpoints::GET_ATTACHMENT.at(&file.id).url();
                    a href=(url) {
                        @if file.content_type.starts_with("image/") {
                            img.thumbnail src=(url) alt="";
                        }
                        (file.filename)
                        @if file.mockup { " (mock-up)" }
                    }
                }
            }
        }
    }
}

fn landing(tx: &ReadTx, card: &CardView) -> Result<Markup> {
    let summary = &card.summary;
    let Some(base) = tx.base_of(summary.id)? else { return Ok(html! {}) };
    Ok(html! {
        p #lands-on .quiet {
            @if summary.landed_sha.is_some() { "Landed on " } @else { "Lands on " }
            code { (base) }
            @if let Some(branch) = &summary.branch { " from " code { (branch) } }
            @if let Some(url) = summary.pr_url.as_deref().filter(|url| text::is_a_link(url)) {
                ", by " a href=(url) { "its pull request" }
            }
            @if let Some(parent) = card.unlanded_parent() { ", after " (parent.card_ref) }
        }
    })
}

/// Markup that is cut short, with a control for showing all of it, if its `source` is long.
pub(super) fn shortened(source: &str, markup: Markup) -> Markup {
    if source.len() <= SHORT_TEXT_BYTES && source.lines().count() <= SHORT_TEXT_LINES {
        return markup;
    }
    html! {
        .shortened {
            .stack { (markup) }
            details { summary.quiet { "Show all" } }
        }
    }
}

fn folded(label: &str, content: Markup) -> Markup {
    html! { details { summary.quiet { (label) } .stack { (content) } } }
}
