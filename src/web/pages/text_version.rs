//! One earlier text of a card, how it differs from today's, and the way back to it.

use maud::html;

use super::text_diff::text_diff;
use crate::board::{ReadTx, Result};
use crate::model::api::endpoints;
use crate::model::ids::TextVersionId;
use crate::web::components::{age, card_head, card_url};
use crate::web::frame::frame;

pub fn page(tx: &ReadTx, card_ref: &str, id: TextVersionId) -> Result<String> {
    let card = tx.card_view(card_ref)?.summary;
    let version = tx.text_version(card_ref, id)?;
    let current = tx.current_text(card.id, &version)?.unwrap_or_default();
    let label = version.field.label();
    let card_page = card_url(&card.card_ref, "");
    let restore = endpoints::RESTORE_TEXT_VERSION.at(&card.card_ref).at(&id);
    let content = html! {
        .page {
            (card_head(&card, ""))
            .stack.roomy {
                section #version .stack {
                    h2 { "The earlier " (label) }
                    p.quiet {
                        (version.replaced_by.name) " replaced this "
                        (age(tx, version.replaced_at)) " ago. "
                        a href={ (card_page) "#entry-" (version.entry_id) } { "Back to the timeline" }
                    }
                    pre.output.whole { "\n" (version.text) }
                    @if current == version.text {
                        p { "The card has this " (label) " now." }
                    } @else {
                        form.row data-api=(restore) data-then-opens=(card_page)
                            data-says={ "Put back the " (label) "." } {
                            button.primary { "Go back to this" }
                            span.quiet { "What it replaces is kept too." }
                        }
                    }
                }
                @if current != version.text {
                    section #since .stack {
                        h2 { "What has changed since" }
                        (text_diff(&version.text, &current))
                    }
                }
            }
        }
    };
    frame(tx, &format!("{} earlier {label}", card.card_ref), content)
}
