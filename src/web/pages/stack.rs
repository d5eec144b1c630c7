//! The chain of cards that a card is part of.

use maud::{Markup, html};

use crate::model::api::views::{CardView, StackedCard};
use crate::model::card::CardStatus;
use crate::web::components::card_url;

/// The cards in the order in which they land, unless the card is in no stack. Each links to its page
/// of this `tab`.
pub fn section(card: &CardView, tab: &str) -> Markup {
    let card_ref = &card.summary.card_ref;
    let has_a_log = card.is_being_restacked() || !card.restacked_from.is_empty();
    html! {
        @if !card.stack.is_empty() {
            section #stack .stack {
                h2 { "Stack" }
                ol.panel.list {
                    @for (index, one) in card.stack.iter().enumerate() {
                        @let previous = card.stack[..index].last();
                        (row(one, previous, one.card_ref == *card_ref, tab))
                    }
                }
                @if has_a_log {
                    a.quiet href=(card_url(card_ref, "/restack")) { "Log of its latest restack" }
                }
            }
        }
    }
}

fn row(
    card: &StackedCard,
    previous: Option<&StackedCard>,
    is_this_card: bool,
    tab: &str,
) -> Markup {
    let needs_a_person = card.status.needs_you() && !card.archived && !card.landed && !card.done;
    let has_failed = card.status == CardStatus::Failed;
    // Where two cards build on one, the order alone does not say which is whose parent.
    let follows_another = previous.is_some_and(|other| card.on.as_ref() != Some(&other.card_ref));
    html! {
        li aria-current=[is_this_card.then_some("true")] {
            .row {
                span.quiet { (card.card_ref) }
                @if follows_another {
                    @if let Some(parent) = &card.on { span.quiet { "on " (parent) } }
                }
                span.pill.end.wait[needs_a_person].bad[needs_a_person && has_failed] { (card.state()) }
            }
            @if is_this_card {
                strong { (card.title) }
            } @else {
                a href=(card_url(&card.card_ref, tab)) { (card.title) }
            }
        }
    }
}
