//! How each step of a card's latest run ended. It is folded, since the evidence says more.

use maud::{Markup, html};

use crate::board::{ReadTx, Result};
use crate::model::api::views::{AttemptView, CardView};
use crate::model::flow::NodeType;
use crate::model::ids::CardRef;
use crate::model::run::Outcome;
use crate::web::components::{card_url, pill};
use crate::web::output;

/// The last attempt at each node that a runner has run. It starts open if one did not succeed.
pub fn steps(tx: &ReadTx, card: &CardView) -> Result<Markup> {
    let card_ref = &card.summary.card_ref;
    let runs = tx.runs(card_ref.as_str())?;
    let attempts = runs.first().map_or(&[][..], |run| &run.attempts);
    let mut last_attempts = Vec::new();
    for (index, attempt) in attempts.iter().enumerate() {
        let later = &attempts[index + 1..];
        let is_the_last = later.iter().all(|other| other.node_key != attempt.node_key);
        if is_the_last && attempt.runner.is_some() {
            last_attempts.push(attempt);
        }
    }
    if last_attempts.is_empty() {
        return Ok(html! {});
    }
    let summarised = tx.summarising_attempts(card.summary.id)?;
    Ok(html! {
        details #checks open[last_attempts.iter().any(|attempt| went_wrong(attempt))] {
            summary.quiet { "Steps of the last run" }
            .stack {
                @for attempt in last_attempts {
                    (step(card_ref, attempt))
                    @let is_in_the_summary = summarised.iter().any(|other| other.id == attempt.id);
                    @if attempt.node_type == NodeType::Agent && !is_in_the_summary {
                        .quiet.stack { (output::of_attempt(attempt)) }
                    }
                }
            }
        }
    })
}

fn went_wrong(attempt: &AttemptView) -> bool {
    attempt.outcome.is_some_and(|outcome| outcome != Outcome::Succeeded)
}

fn step(card_ref: &CardRef, attempt: &AttemptView) -> Markup {
    let url = card_url(card_ref, &format!("/run#attempt-{}", attempt.id));
    html! {
        .row {
            a.grow href=(url) { (attempt.node_key) }
            @match attempt.outcome {
                Some(Outcome::Succeeded) => span.quiet { (Outcome::Succeeded.label().words) },
                Some(outcome) => (pill(&outcome.label())),
                None => {}
            }
        }
    }
}
