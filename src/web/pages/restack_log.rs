//! What a card's latest restack printed.

use maud::html;

use crate::board::{ReadTx, Result};
use crate::model::input::limits;
use crate::model::text;
use crate::web::components::card_head;
use crate::web::frame::frame;
use crate::web::output::printed;

pub fn page(tx: &ReadTx, card_ref: &str) -> Result<String> {
    let card = tx.card_view(card_ref)?;
    let summary = &card.summary;
    let size = tx.restack_log(card_ref, 0, 0)?.size;
    let start = size.saturating_sub(limits::LOG_PAGE_BYTES as u64);
    let log = tx.restack_log(card_ref, start, limits::LOG_PAGE_BYTES)?;
    let content = html! {
        .page {
            (card_head(summary, ""))
            section #restack-log .stack data-running[card.is_being_restacked()] {
                h2 { "Its latest restack" }
                p.quiet {
                    "A restack rebases the card after its parent has changed or landed, and tests it again."
                    @if start > 0 { " The first " (text::size(start)) " are left out." }
                }
                @if size == 0 { p { "It has printed nothing." } } @else { (printed(&log.text)) }
            }
        }
    };
    frame(tx, &format!("{} restack", summary.card_ref), content)
}
