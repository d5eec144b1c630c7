//! Undoing a card's landing.

use maud::{Markup, html};

use crate::model::api::endpoints;
use crate::model::api::views::CardView;
use crate::web::components::card_url;

/// The button of a card that has landed, and once that has been used, the way to the revert's card.
pub fn section(card: &CardView) -> Markup {
    let summary = &card.summary;
    let Some(landed) = &summary.landed_sha else { return html! {} };
    if let Some(revert) = &card.reverted_by {
        return html! {
            p #being-reverted .banner.wait {
                span { a href=(card_url(revert, "")) { (revert) } " is reverting this card." }
            }
        };
    }
    html! {
        details #revert .editor {
            summary.button { "Revert" }
            form #revert-card .stack data-api=(endpoints::REVERT_CARD.at(&summary.card_ref))
                data-says="The revert is on its way." {
                textarea name="reason" rows="3" required aria-label="Why revert it"
                    placeholder="What went wrong? The card's next agent reads this." {}
                p.quiet {
                    "Relay undoes " code { (landed.short()) }
                    @if let Some(base) = &summary.base { " on " code { (base) } }
                    ", and lands that with no further review if the tests pass. "
                    "This card then goes back to the first stage."
                }
                .row {
                    button.primary { "Revert " (summary.card_ref) }
                    button type="reset" data-closes { "Cancel" }
                }
            }
        }
    }
}
