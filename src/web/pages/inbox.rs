//! What needs a person, longest wait first.

use maud::{Markup, html};

use super::next_step::next_step;
use crate::board::{ReadTx, Result};
use crate::model::api::views::WaitingCard;
use crate::model::card::filter::CardFilter;
use crate::web::components::{age, card_url, empty, repo_label, status_pill};
use crate::web::filter::{filter_bar, hidden_waiting};
use crate::web::frame::filtered_frame;

pub fn page(tx: &ReadTx, filter: &CardFilter) -> Result<String> {
    let waiting = tx.filtered_inbox(filter)?;
    let hidden = tx.count_hidden_waiting(filter)?;
    let content = html! {
        .page.narrow.stack {
            h1 { "Inbox" }
            (filter_bar(tx, filter, "/inbox", hidden_waiting(hidden))?)
            @if waiting.is_empty() && hidden > 0 {
                (empty("The filter hides all that needs you", html! {
                    a href="/inbox" { "Show the whole inbox" }
                }))
            } @else if waiting.is_empty() {
                (empty("Nothing needs you", html! {
                    "Questions, reviews and failures come here. Press " kbd { "c" } " to write a card."
                }))
            }
            @for one in &waiting { (waiting_card(tx, one)?) }
        }
    };
    filtered_frame(tx, "Inbox", filter, "", content)
}

fn waiting_card(tx: &ReadTx, WaitingCard { card, why, .. }: &WaitingCard) -> Result<Markup> {
    Ok(html! {
        article.panel.stack id={ "waiting-" (card.id) } {
            .row {
                span.quiet { (card.card_ref) }
                h2.grow { a href=(card_url(&card.card_ref, "")) { (card.title) } }
                (repo_label(card))
                (status_pill(card))
                span.quiet { (age(tx, card.status_since)) }
            }
            (next_step(&tx.card_view(card.card_ref.as_str())?, why))
        }
    })
}
