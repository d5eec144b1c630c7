//! The forms that rewind a card. The board says what is left behind, and asks, before it does so.

use maud::{Markup, html};

use crate::model::api::endpoints;
use crate::model::api::views::RewindView;
use crate::model::ids::{AttemptId, CardRef};
use crate::web::components::{card_url, sentence};

pub fn to_an_attempt(card_ref: &CardRef, attempt: AttemptId) -> Markup {
    let id = format!("rewind-to-{attempt}");
    let help = "The card goes back to where this step began, and makes it again in a new session.";
    form(card_ref, &id, &attempt.to_string(), "Rewind to here", help)
}

pub fn to_the_start(card_ref: &CardRef) -> Markup {
    let help = "The card begins again from the base, in a new session.";
    form(card_ref, "rewind-to-start", "\"start\"", "Start again", help)
}

/// Says that a run began with a rewind, and what that left behind.
pub fn account(rewind: &RewindView) -> Markup {
    html! {
        details #rewound .panel {
            summary { "This run began with a rewind to attempt " (rewind.attempt_id) "." }
            .stack { @for line in &rewind.consequences { p { (sentence(line)) } } }
        }
    }
}

/// `target` is the request's `to`, as JSON.
fn form(card_ref: &CardRef, id: &str, target: &str, label: &str, help: &str) -> Markup {
    html! {
        details.editor.rewind id=(id) {
            summary.button { (label) }
            form.stack id={ (id) "-form" } data-api=(endpoints::REWIND_CARD.at(card_ref))
                data-question="Rewind the card?" data-says="Rewound the card."
                data-then-opens=(card_url(card_ref, "/run")) {
                input type="hidden" name="to" value=(target) data-as="json";
                textarea name="note" rows="3" aria-label="Note for the agent"
                    placeholder="What should it do differently? The next agent reads this." {}
                p.quiet { (help) " Later work is kept aside, and an approval is void." }
                .row {
                    button.primary { "Rewind " (card_ref) }
                    button type="reset" data-closes { "Cancel" }
                }
            }
        }
    }
}
