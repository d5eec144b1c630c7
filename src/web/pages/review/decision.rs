//! Approve and Request changes, and the card that comes after this one.

use maud::{Markup, html};

use super::ShownVersion;
use crate::board::{ReadTx, Result};
use crate::model::api::endpoints;
use crate::model::api::views::CardView;
use crate::model::evidence::Evidence;
use crate::model::text;
use crate::web::components::card_url;
use crate::web::evidence;
use crate::web::pages::next_step::decides_on;

/// How much of a title the next page repeats, when it says what became of this card.
const TITLE_CHARS: usize = 60;

/// Both forms, for the version that is shown. `scripts/decision.js` sends them and goes on.
pub fn decision(
    card: &CardView,
    shown: &ShownVersion,
    evidence: Option<&Evidence>,
    is_outdated: bool,
) -> Markup {
    let is_routine = !is_outdated && !evidence.is_some_and(Evidence::needs_a_look);
    let card_ref = &card.summary.card_ref;
    let name = format!("{card_ref}, “{}”", text::first_line(&card.summary.title, TITLE_CHARS));
    let version_fields = decides_on(shown.git_sha.as_ref(), &shown.fingerprint);
    let can_approve = !card.lacks_its_diff();
    let hint = if card.has_a_diff {
        "What should change? Press a line's number to comment on it."
    } else {
        "What should change?"
    };
    html! {
        section #verdict .panel.stack aria-label="Your verdict" {
            form #reject .stack data-api=(endpoints::REJECT_CARD.at(card_ref))
                data-says={ "Requested changes to " (name) "." } {
                textarea name="note" rows="3" aria-label="What should change" placeholder=(hint) {}
                input type="hidden" name="comments" data-as="json" value="[]";
                (version_fields)
            }
            @if can_approve {
                form #approve data-api=(endpoints::APPROVE_CARD.at(card_ref))
                    data-says={ "Approved " (name) "." } {
                    (version_fields)
                }
            }
            .row {
                button form="reject" { "Request changes" }
                @if can_approve { button.end.primary[is_routine] form="approve" { "Approve" } }
            }
            p #draft-count .quiet data-keep hidden {}
            @if can_approve { (approval_dialog(card, shown, evidence, is_routine)) }
        }
    }
}

/// What the key `a` opens, so that no single key approves.
fn approval_dialog(
    card: &CardView,
    shown: &ShownVersion,
    evidence: Option<&Evidence>,
    is_routine: bool,
) -> Markup {
    html! {
        dialog #confirm-approval aria-labelledby="confirm-approval-title" {
            .stack {
                h2 #confirm-approval-title {
                    "Approve " (card.summary.card_ref)
                    @if let Some(commit) = &shown.git_sha { " at " code { (commit.short()) } }
                    "?"
                }
                p { (card.summary.title) }
                @if let Some(evidence) = evidence { (evidence::line(evidence)) }
                .row {
                    span.quiet { kbd { "Enter" } " approves, and " kbd { "Esc" } " cancels." }
                    button.end type="button" data-closes { "Cancel" }
                    button.primary[is_routine] form="approve" autofocus { "Approve" }
                }
            }
        }
    }
}

/// The card's place among those that wait for a review, and a link to the next of them.
pub fn queue(tx: &ReadTx, card: &CardView) -> Result<Markup> {
    let waiting = tx.review_queue()?;
    let index = waiting.iter().position(|other| *other == card.summary.card_ref);
    // After the last comes the first, which the reviewer may have passed over.
    let next = match index {
        Some(index) if waiting.len() > 1 => waiting.get((index + 1) % waiting.len()),
        Some(_) => None,
        None => waiting.first(),
    };
    Ok(html! {
        nav #review-queue .row.quiet aria-label="Cards to review" {
            @if let Some(index) = index {
                span { (index + 1) " of " (waiting.len()) " to review" }
            }
            @if let Some(next) = next {
                a #next-review href=(card_url(next, "/review")) { "Next: " (next) }
            }
            button.plain.end type="button" data-opens="review-keys" { "Keys" kbd { "?" } }
        }
    })
}
