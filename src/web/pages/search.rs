//! Cards that match some words, open and done first, then archived.

use maud::{Markup, html};

use crate::board::{ReadTx, Result, SearchResults};
use crate::model::api::views::CardSummary;
use crate::model::text::segment;
use crate::web::components::{card_url, cut_short, empty, status_pill};
use crate::web::frame::frame_with_a_search;

/// One page of results. `after` is the ref of the last card on the page before.
pub fn page(tx: &ReadTx, words: &str, after: Option<&str>) -> Result<String> {
    let SearchResults { cards, has_more } = tx.search(words, after)?;
    let first_page = format!("/search?q={}", segment(words));
    let content = html! {
        .page.narrow.stack {
            h1 {
                @if words.trim().is_empty() { "Newest cards" } @else { "Cards with “" (words) "”" }
            }
            @if let Some(after) = after {
                p.quiet { "These come after " (after) ". " a href=(first_page) { "Back to the first" } }
            }
            @if let Some(last) = cards.last() {
                ul.panel.list { @for card in &cards { (result(card)) } }
                @if has_more {
                    (cut_short(cards.len(), None, "card", html! {
                        a href={ (first_page) "&after=" (last.card_ref) } { "Show the next" }
                    }))
                }
            } @else {
                (empty("No card matches", html! {
                    "Try fewer words, or press " kbd { "c" } " to write the card."
                }))
            }
        }
    };
    frame_with_a_search(tx, "Search", words, content)
}

fn result(card: &CardSummary) -> Markup {
    html! {
        li.row {
            span.quiet { (card.card_ref) }
            a.grow href=(card_url(&card.card_ref, "")) { (card.title) }
            span.quiet { (card.stage) }
            @if !card.done || card.archived || card.has_an_alarm { (status_pill(card)) }
        }
    }
}
