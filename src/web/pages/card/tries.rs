//! Starting tries on a card, and the way from a card to its tries and back.

use maud::{Markup, html};

use crate::board::{ReadTx, Result};
use crate::model::api::endpoints;
use crate::model::api::views::CardSummary;
use crate::model::card::tries::AT_ONCE_MAX;
use crate::web::components::{card_url, options, pill};

pub fn section(tx: &ReadTx, card: &CardSummary) -> Result<Markup> {
    let name = &card.card_ref;
    let tries = tx.tries(name.as_str())?;
    let tried = card.try_of.as_ref().unwrap_or(name);
    Ok(html! {
        @if !tries.is_empty() {
            section #its-tries .stack {
                .row { h2.grow { "Tries" } a href=(card_url(tried, "/tries")) { "Compare" } }
                @for one in &tries {
                    p.row {
                        a href=(card_url(&one.card_ref, "")) { (one.card_ref) }
                        @if let Some(agent) = &one.agent { span { (agent) } }
                        (pill(&one.label()))
                    }
                }
            }
        }
        @if tx.can_be_tried(name.as_str())? { (form(tx, card)?) }
    })
}

fn form(tx: &ReadTx, card: &CardSummary) -> Result<Markup> {
    let agents: Vec<_> = tx.agents()?.into_iter().map(|agent| agent.name).collect();
    Ok(html! {
        details #try-agents .editor {
            summary.button { @if card.tries.is_some() { "Add tries" } @else { "Try several agents" } }
            form #start-tries .stack data-api=(endpoints::START_TRIES.at(&card.card_ref))
                data-says="The tries are on their way." {
                @for number in 1..=AT_ONCE_MAX {
                    select name="agents" data-as="list-item" aria-label={ "Agent " (number) } {
                        option value="" { @if number == 1 { "Choose an agent" } @else { "No other" } }
                        (options(&agents, None))
                    }
                }
                p.quiet {
                    "Each works on a branch of its own, and you pick one."
                    @if card.git_sha.is_some() { " The card's work so far is kept." }
                }
                .row {
                    button.primary { "Start the tries" }
                    button type="reset" data-closes { "Cancel" }
                }
            }
        }
    })
}
