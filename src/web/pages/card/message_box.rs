//! The one box in which a person writes a comment, a steer, or a question for the agent.

use maud::{Markup, html};

use crate::board::{ReadTx, Result};
use crate::model::api::endpoints;
use crate::model::api::views::CardSummary;

/// The box, and a button for each thing that can be done with its text now.
///
/// A form stays as it is while it has typing, so the buttons stand outside it and go on updating.
pub fn message_box(tx: &ReadTx, card: &CardSummary) -> Result<Markup> {
    let card_ref = &card.card_ref;
    let can_steer = tx.has_an_agent_at_work(card.id)?;
    let can_talk = tx.can_talk(card_ref.as_str())?;
    Ok(html! {
        form #comment data-api=(endpoints::ADD_COMMENT.at(card_ref))
            data-says="Added your comment." {
            textarea name="body" rows="3" required aria-label="Message"
                placeholder="Write a message, in Markdown" {}
        }
        .message-actions {
            button #send-comment form="comment" aria-describedby="about-comment" { "Comment" }
            span #about-comment .quiet { "Adds it to the card. The next agent reads it." }
            @if can_steer {
                button #send-steer form="comment" aria-describedby="about-steer"
                    data-api=(endpoints::STEER_CARD.at(card_ref))
                    data-says="Steered the agent." { "Steer now" }
                span #about-steer .quiet { "Stops the agent, which goes on with your note." }
            }
            @if can_talk {
                button #send-talk form="comment" aria-describedby="about-talk"
                    data-api=(endpoints::START_TURN.at(card_ref)) data-text-name="prompt"
                    data-says="Asked. The reply will show in the timeline." { "Ask the agent" }
                span #about-talk .quiet { "Gets you a reply here, and changes nothing." }
            }
        }
    })
}
