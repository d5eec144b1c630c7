//! The panel in which a reviewer has a runner start the card's app, and gets the link to it.

use maud::{Markup, html};

use crate::board::{ReadTx, Result};
use crate::model::api::endpoints;
use crate::model::api::queries::PreviewLogQuery;
use crate::model::api::views::{CardView, PreviewView};
use crate::model::card::CardStatus;
use crate::model::ids::CardRef;
use crate::model::preview::{self, PreviewStatus};
use crate::model::run::label::{StatusLabel, Tone};
use crate::model::text;
use crate::web::components::{action, copyable, is_an_admin, pill, sentence};

/// Draws the panel, for a card that is in review and has a commit.
pub fn panel(tx: &ReadTx, card: &CardView) -> Result<Markup> {
    if card.summary.status != CardStatus::InReview || !card.has_a_diff {
        return Ok(html! {});
    }
    let card_ref = &card.summary.card_ref;
    let mut latest = tx.preview(card_ref.as_str())?;
    latest.take_if(|preview| Some(&preview.git_sha) != card.summary.git_sha.as_ref());
    let is_live = latest.as_ref().is_some_and(|preview| preview.status.is_live());
    if !is_live && tx.repository_of(card.summary.id)?.commands.preview_command.is_none() {
        return how_to_set_a_command(tx);
    }
    let refusal = if is_live { None } else { tx.why_no_preview(card_ref.as_str())? };
    Ok(html! {
        section #preview .panel.stack aria-label="The app" {
            .row {
                h2 { "The app" }
                span role="status" {
                    @if let Some(preview) = &latest { (pill(&label(preview.status))) }
                }
                .end {
                    @if is_live {
                        (action(endpoints::STOP_PREVIEW.at(card_ref), "Stop"))
                    } @else if refusal.is_none() {
                        (action(endpoints::START_PREVIEW.at(card_ref), "Preview"))
                    }
                }
            }
            @if let Some(preview) = &latest { (state(tx, card_ref, preview)) }
            @if let Some(refusal) = &refusal {
                p {
                    @if let Some(words) = refusal.message.words() { (words.to_string()) }
                    " This runs it on your own machine:"
                }
                (command(card_ref))
            }
            @if let Some(preview) = &latest {
                @if preview.runner.is_some() { (log(card_ref, preview)) }
            }
        }
    })
}

fn how_to_set_a_command(tx: &ReadTx) -> Result<Markup> {
    let (owner, section) = if tx.has_several_repositories()? {
        ("its repository", "repositories")
    } else {
        ("the board", "work")
    };
    Ok(html! {
        p #no-preview .quiet {
            "To try the app from here, " (owner) " needs a " code { "preview_command" } ". "
            @if is_an_admin(tx) {
                a href={ "/settings#" (section) } { "Set one" }
            } @else {
                "An admin can set one."
            }
        }
    })
}

fn label(status: PreviewStatus) -> StatusLabel {
    match status {
        PreviewStatus::Queued => StatusLabel::new(Tone::Plain, "Queued"),
        PreviewStatus::Starting => StatusLabel::new(Tone::Live, "Starting"),
        PreviewStatus::Running => StatusLabel::new(Tone::Good, "Running"),
        PreviewStatus::Stopped => StatusLabel::new(Tone::Plain, "Stopped"),
        PreviewStatus::Failed => StatusLabel::new(Tone::Bad, "Failed"),
    }
}

/// Its link, or why it has ended, or what it waits for.
fn state(tx: &ReadTx, card_ref: &CardRef, preview: &PreviewView) -> Markup {
    let runner = preview.runner.as_deref().unwrap_or("a runner");
    html! {
        @if let Some(url) = &preview.url {
            p {
                a #preview-link href=(url) target="_blank" rel="noopener noreferrer" { (url) }
                @if let Some(end) = preview.stops_at {
                    @let minutes = end.since(tx.now()).as_secs().div_ceil(60) as usize;
                    span.quiet { "Stops in " (text::count(minutes, "minute")) "." }
                }
            }
            @if let Some(warning) = &preview.detail { p.error-text { (warning) } }
            p.quiet {
                @if preview::is_local(preview::host_of(url)) {
                    "The link opens only on the machine of " (runner) ", unless that sets "
                    code { "preview_host" } ". Anywhere else, run:"
                } @else {
                    "If your browser cannot reach " (runner) ", run:"
                }
            }
            (command(card_ref))
        } @else if let Some(detail) = &preview.detail {
            p.quiet[preview.status == PreviewStatus::Stopped] { (sentence(detail)) }
        } @else {
            p.quiet { "Waiting for " (runner) " to start it." }
        }
    }
}

fn command(card_ref: &CardRef) -> Markup {
    copyable(format!("relay preview {card_ref}"))
}

/// Its log, which `scripts/log.js` follows. It is unfolded for as long as it is what matters.
fn log(card_ref: &CardRef, preview: &PreviewView) -> Markup {
    let query = PreviewLogQuery { id: Some(preview.id.to_string()), ..PreviewLogQuery::default() };
    let url = endpoints::GET_PREVIEW_LOG.at(card_ref).query(&query).url();
    let is_open = match preview.status {
        PreviewStatus::Starting | PreviewStatus::Failed => true,
        PreviewStatus::Running => preview.detail.is_some(),
        PreviewStatus::Queued | PreviewStatus::Stopped => false,
    };
    html! {
        // The page keeps an element as the person has folded it, so each state has its own.
        details id={ (preview.id) "-" (preview.status) } open[is_open]
            data-unfinished[preview.status.is_live()] {
            summary { "Log" }
            .log data-log=(url) data-keep tabindex="0" role="log" aria-live="off"
                aria-label="Log of the preview" {}
        }
    }
}
