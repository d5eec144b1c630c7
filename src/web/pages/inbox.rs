//! What needs a person, longest wait first.

use maud::{Markup, html};

use super::next_step::next_step;
use crate::board::{ReadTx, Result};
use crate::model::api::views::WaitingCard;
use crate::web::components::{age, card_url, empty, status_pill};
use crate::web::frame::frame;

pub fn page(tx: &ReadTx) -> Result<String> {
    let waiting = tx.inbox()?;
    let content = html! {
        .page.narrow.stack {
            h1 { "Inbox" }
            @if waiting.is_empty() {
                (empty("Nothing needs you", html! {
                    "Questions, reviews and failures come here. Press " kbd { "c" } " to write a card."
                }))
            }
            @for one in &waiting { (waiting_card(tx, one)?) }
        }
    };
    frame(tx, "Inbox", content)
}

fn waiting_card(tx: &ReadTx, WaitingCard { card, why, .. }: &WaitingCard) -> Result<Markup> {
    Ok(html! {
        article.panel.stack id={ "waiting-" (card.id) } {
            .row {
                span.quiet { (card.card_ref) }
                h2.grow { a href=(card_url(&card.card_ref, "")) { (card.title) } }
                (status_pill(card))
                span.quiet { (age(tx, card.status_since)) }
            }
            (next_step(&tx.card_view(card.card_ref.as_str())?, why))
        }
    })
}
