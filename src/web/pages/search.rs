//! Cards that match some words, open and done first, then archived.

use maud::html;

use crate::board::{ReadTx, Result, SearchResults};
use crate::model::text::segment;
use crate::web::frame::frame_with_a_search;
use crate::web::parts::{card_url, cut_short, empty, turn};

/// `after` is the ref of the last card on the page before.
pub fn page(tx: &ReadTx, words: &str, after: Option<&str>) -> Result<String> {
    let SearchResults { cards, has_more } = tx.search(words, after)?;
    let first_page = format!("/search?q={}", segment(words));
    let content = html! {
        .page.narrow.stack {
            h1 { @if words.trim().is_empty() { "Newest cards" } @else { "Cards with “" (words) "”" } }
            @if let Some(after) = after {
                p.quiet { "These come after " (after) ". " a href=(first_page) { "Back to the first" } }
            }
            @if cards.is_empty() {
                (empty("No card matches", html! { "Try fewer words, or press " kbd { "c" } " to write the card." }))
            } @else {
                ul.panel.list {
                    @for card in &cards {
                        li.row {
                            span.quiet { (card.card_ref) }
                            a.grow href=(card_url(&card.card_ref, "")) { (card.title) }
                            span.quiet { (card.stage) }
                            @if !card.done || card.archived || card.has_an_alarm { (turn(card)) }
                        }
                    }
                }
            }
            @if let Some(last) = cards.last().filter(|_| has_more) {
                (cut_short(cards.len(), None, "card", html! {
                    a href={ (first_page) "&after=" (last.card_ref) } { "Show the next" }
                }))
            }
        }
    };
    frame_with_a_search(tx, "Search", words, content)
}
