//! One card: what it needs and what can be done with it, then its text and its timeline.
//!
//! That is the order on a phone. A wide window has the actions and the details at the side.

mod details;
mod message_box;
mod revert;
mod sections;
mod timeline;
mod tries;

use maud::{Markup, html};

use super::next_step::next_step;
use super::stack;
use crate::board::{ReadTx, Result};
use crate::model::api::endpoints;
use crate::model::api::views::CardSummary;
use crate::model::card::OwnerKind;
use crate::model::card::diagnosis::Diagnosis;
use crate::model::remedy::Remedy;
use crate::web::components::{action_that_says, card_head, options, set_owner};
use crate::web::frame::frame;

pub fn page(tx: &ReadTx, card_ref: &str) -> Result<String> {
    let card = tx.card_view(card_ref)?;
    let summary = &card.summary;
    let why = tx.diagnose(card_ref)?;
    let next_step = next_step(&card, &why);
    let content = html! {
        .page {
            (card_head(summary, "Card"))
            @if summary.needs_you {
                section #next .panel.attention.stack aria-label="What it needs" { (next_step) }
            }
            #card-layout {
                section #actions .stack.roomy aria-label="Actions" {
                    @if !summary.needs_you { #why .stack { h2 { "Now" } (next_step) } }
                    (actions(tx, summary, &why))
                    (tries::section(tx, summary)?)
                    @if let Some(step_in) = &why.step_in { #step-in { (super::remedy::advice(step_in)) } }
                    (revert::section(&card))
                    (stack::section(&card, ""))
                }
                #card-body .stack.roomy {
                    (sections::all(&card))
                    section #timeline .stack {
                        h2 { "Timeline" }
                        (timeline::entries(tx, &card)?)
                        (message_box::message_box(tx, summary)?)
                    }
                }
                aside #card-details .stack.roomy aria-label="About this card" {
                    (details::section(tx, &card)?)
                    @if summary.try_of.is_none() { (super::story_map::place_form(tx, card_ref)?) }
                }
            }
        }
    };
    frame(tx, &format!("{} {}", summary.card_ref, summary.title), content)
}

/// Moving the card, taking it over and archiving it.
fn actions(tx: &ReadTx, card: &CardSummary, why: &Diagnosis) -> Markup {
    let mut remedies = why.fix.iter().flat_map(|fix| fix.remedies());
    let next_step_hands_it_back =
        remedies.any(|remedy| matches!(remedy, Remedy::HandToTheAgent { .. }));
    let card_ref = &card.card_ref;
    let stages = tx.stages().iter().map(|stage| &stage.name);
    let is_a_try = card.try_of.is_some();
    html! {
        #card-actions .stack {
            @if !is_a_try {
                form #move .row data-api=(endpoints::MOVE_CARD.at(card_ref))
                    data-says="Moved the card." {
                    select.grow name="stage" aria-label="Move to" { (options(stages, Some(&card.stage))) }
                    button { "Move" }
                }
            }
            .row {
                @if card.active_owner == Some(OwnerKind::Human) {
                    @if !next_step_hands_it_back {
                        (set_owner(card_ref, "agent", "Hand to the agent", "Handed the card over."))
                    }
                } @else if let Some(me) = tx.identity().user_id.filter(|_| card.tries.is_none()) {
                    (set_owner(card_ref, &format!("user:{me}"), "Take over", "The card is yours."))
                }
                @if is_a_try {
                } @else if card.archived {
                    (action_that_says(endpoints::RESTORE_CARD.at(card_ref), "Restore", "Restored."))
                } @else {
                    (action_that_says(endpoints::ARCHIVE_CARD.at(card_ref), "Archive", "Archived."))
                }
            }
        }
    }
}
