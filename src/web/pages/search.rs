//! Cards that match some words, open and done first, then archived.

use maud::html;

use crate::board::{Result, Tx};
use crate::model::limits;
use crate::model::requests::CardQuery;
use crate::web::frame::frame;
use crate::web::parts::{card_url, empty, turn};

pub fn page(tx: &Tx, words: &str) -> Result<String> {
    let query = |archived| CardQuery {
        words: Some(words.to_owned()),
        archived,
        include_done: true,
        ..CardQuery::default()
    };
    let mut cards = tx.list_cards(&query(false))?;
    if cards.len() < limits::CARDS_PER_PAGE_UNASKED {
        let mut archived = tx.list_cards(&query(true))?;
        archived.retain(|card| cards.iter().all(|found| found.id != card.id));
        cards.extend(archived);
    }
    let content = html! {
        .page.narrow.stack {
            h1 { @if words.trim().is_empty() { "Newest cards" } @else { "Cards with “" (words) "”" } }
            @if cards.is_empty() {
                (empty("No card matches", html! { "Try fewer words, or press " kbd { "c" } " to write the card." }))
            } @else {
                ul.panel.list {
                    @for card in &cards {
                        li.row {
                            span.quiet { (card.card_ref) }
                            a.grow href=(card_url(&card.card_ref, "")) { (card.title) }
                            span.quiet { (card.stage) }
                            @if !card.done || card.has_an_alarm { (turn(card)) }
                        }
                    }
                }
            }
        }
    };
    frame(tx, "Search", content)
}
