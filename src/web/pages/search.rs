//! Cards that match some words, open and done first, then archived.

use maud::{Markup, html};

use crate::board::{ReadTx, Result, SearchResults};
use crate::model::api::views::CardSummary;
use crate::model::card::filter::CardFilter;
use crate::model::text::segment;
use crate::web::components::{card_url, cut_short, empty, repo_label, status_pill};
use crate::web::filter::{filter_bar, filtered_url};
use crate::web::frame::filtered_frame;

/// One page of results. `after` is the ref of the last card on the page before.
pub fn page(tx: &ReadTx, words: &str, filter: &CardFilter, after: Option<&str>) -> Result<String> {
    let SearchResults { cards, has_more } = tx.search(words, filter, after)?;
    let unfiltered = format!("/search?q={}", segment(words));
    let first_page = filtered_url(&unfiltered, filter);
    let content = html! {
        .page.narrow.stack {
            h1 {
                @if words.trim().is_empty() { "Newest cards" } @else { "Cards with “" (words) "”" }
            }
            (filter_bar(tx, filter, &unfiltered, html! { "Other cards are hidden." })?)
            @if let Some(after) = after {
                p.quiet { "These come after " (after) ". " a href=(first_page) { "Back to the first" } }
            }
            @if let Some(last) = cards.last() {
                ul.panel.list { @for card in &cards { (result(card)) } }
                @if has_more {
                    (cut_short(cards.len(), None, "card", html! {
                        a href={ (first_page) "&after=" (last.card_ref) } { "Show the next" }
                    }))
                }
            } @else if filter.is_set() {
                (empty("No card matches with this filter", html! {
                    a href=(unfiltered) { "Search all cards" }
                }))
            } @else {
                (empty("No card matches", html! {
                    "Try fewer words, or press " kbd { "c" } " to write the card."
                }))
            }
        }
    };
    filtered_frame(tx, "Search", filter, words, content)
}

fn result(card: &CardSummary) -> Markup {
    html! {
        li.row {
            span.quiet { (card.card_ref) }
            a.grow href=(card_url(&card.card_ref, "")) { (card.title) }
            (repo_label(card))
            span.quiet { (card.stage) }
            @if !card.done || card.archived || card.has_an_alarm { (status_pill(card)) }
        }
    }
}
