//! Diffs that are there to be read and not decided on: one step's, and an agent's commits so far.

use maud::{Markup, html};

use super::commits::step_links;
use super::listing::read_only_files;
use crate::board::{ReadTx, Result};
use crate::model::api::views::CardView;
use crate::model::ids::AttemptId;
use crate::web::components::{card_head, card_url};
use crate::web::frame::frame;

/// What the agent that is at work on a card has committed, if it has.
pub fn commits_so_far(tx: &ReadTx, card: &CardView) -> Result<Option<Markup>> {
    let card_ref = &card.summary.card_ref;
    let Some(view) = tx.diff_so_far(card_ref.as_str())? else { return Ok(None) };
    let commit = &view.change.git_sha;
    Ok(Some(html! {
        // A refresh replaces it only when its id changes, which is with each commit.
        .stack id={ "so-far-" (commit) } data-keep {
            p.banner.live {
                span {
                    "An agent is still at work. These are its commits so far, up to "
                    code { (commit.short()) } "."
                }
                @if card.has_a_diff {
                    a href=(card_url(card_ref, "/review?whole=1")) { "Before this step" }
                }
            }
            (read_only_files(tx, card_ref, &view.change)?)
        }
    }))
}

/// A notice for a page that shows the card's own commit, if an agent has committed more since.
pub fn link_to_commits_so_far(tx: &ReadTx, card: &CardView) -> Result<Markup> {
    let card_ref = &card.summary.card_ref;
    Ok(html! {
        @if tx.has_commits_so_far(card_ref.as_str())? {
            p #has-commits-so-far .banner.live {
                "An agent is at work, and has committed more than this page shows."
                a href=(card_url(card_ref, "/review")) { "Show its commits so far" }
            }
        }
    })
}

/// The page with what one attempt changed.
pub fn step_page(tx: &ReadTx, card_ref: &str, attempt: AttemptId) -> Result<String> {
    let card = tx.card_view(card_ref)?;
    let card_ref = &card.summary.card_ref;
    let step = tx.step_change(card_ref.as_str(), attempt)?;
    let change = tx.diff_of_a_step(card_ref.as_str(), attempt)?.change;
    let steps = tx.step_changes(card_ref.as_str())?;
    let content = html! {
        .page {
            (card_head(&card.summary, "Review"))
            .stack {
                .row {
                    h2 { "The change of one step" }
                    (step_links(card_ref, &steps, Some(attempt)))
                    a.end href=(card_url(card_ref, &format!("/run#attempt-{attempt}"))) { "Its log" }
                    a href=(card_url(card_ref, "/review")) { "Back to the review" }
                }
                #step .stack data-keep { (read_only_files(tx, card_ref, &change)?) }
            }
        }
    };
    frame(tx, &format!("{card_ref} {}", step.node_key), content)
}
