//! What needs a person, longest wait first.

use maud::html;

use super::next_step::next_step;
use crate::board::{ReadTx, Result};
use crate::web::frame::frame;
use crate::web::parts::{age, card_url, empty, turn};

pub fn page(tx: &ReadTx) -> Result<String> {
    let items = tx.inbox()?;
    let content = html! {
        .page.narrow.stack {
            h1 { "Inbox" }
            @if items.is_empty() {
                (empty("Nothing needs you", html! { "Questions, reviews and failures come here. Press " kbd { "c" } " to write a card." }))
            }
            @for item in &items {
                @let card = &item.card;
                article.panel.stack id={ "waiting-" (card.id) } {
                    .row {
                        span.quiet { (card.card_ref) }
                        h2.grow { a href=(card_url(&card.card_ref, "")) { (card.title) } }
                        (turn(card))
                        span.quiet { (age(tx, card.status_since)) }
                    }
                    (next_step(&tx.card_view(card.card_ref.as_str())?, &item.why))
                }
            }
        }
    };
    frame(tx, "Inbox", content)
}
