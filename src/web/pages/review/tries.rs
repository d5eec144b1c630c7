//! A card's tries, side by side. Review shows them in place of a diff until one has been picked.

use maud::{Markup, html};

use super::brief::{asked, shortened};
use crate::board::{DiffStart, ReadTx, Result};
use crate::model::api::views::{CardView, TryView};
use crate::model::card::tries::TryState;
use crate::model::diff::{self, DiffLine, FileStatus};
use crate::model::flow::metrics::seconds;
use crate::model::text;
use crate::web::components::{card_head, card_url, empty, pill};
use crate::web::evidence;
use crate::web::frame::frame;
use crate::web::markdown::markdown;
use crate::web::pages::next_step::next_step;
use crate::web::pages::remedy::{pick_a_try, stop_tries};

/// A try's own Review has the rest of its diff.
const LINES_SHOWN: usize = 400;
const LINE_BYTES_SHOWN: usize = 300;

pub fn page(tx: &ReadTx, card_ref: &str) -> Result<String> {
    let card = tx.card_view(card_ref)?;
    if let Some(tried) = &card.summary.try_of {
        return page(tx, tried.as_str());
    }
    let name = &card.summary.card_ref;
    let tries = tx.tries(card_ref)?;
    let is_waiting = tries.iter().any(|one| !one.state.has_ended());
    let content = html! {
        #compare .page.stack {
            (card_head(&card.summary, "Review"))
            details #asked .panel { summary { "What was asked" } .stack { (asked(&card)) } }
            @if tries.is_empty() {
                (empty("This card has no tries", html! { "Its own page starts some." }))
            } @else {
                .row {
                    h2.grow { "Tries" }
                    @if is_waiting { (stop_tries(name)) }
                }
                #tries {
                    @for one in &tries { (column(tx, &card, one)?) }
                }
            }
        }
    };
    frame(tx, &format!("{name} tries"), content)
}

/// What to ask before the pick of a try that has not finished.
fn question_before_a_pick(one: &TryView) -> Option<&'static str> {
    if one.state != TryState::Finished {
        Some("This try has not finished. Pick it, and run the flow from its commits?")
    } else {
        None
    }
}

/// One try. Its parts are rows of the page's grid, so that each stands level with the others'.
fn column(tx: &ReadTx, card: &CardView, one: &TryView) -> Result<Markup> {
    let name = &one.card_ref;
    let can_be_picked = !one.picked && !card.summary.done && !card.summary.archived;
    Ok(html! {
        article.panel.try id={ "try-" (one.number) } aria-label={ "Try " (one.number) } {
            header.row {
                h3 { a href=(card_url(name, "")) { "Try " (one.number) } }
                @if let Some(agent) = &one.agent { strong { (agent) } }
                (pill(&one.label()))
                @if can_be_picked {
                    .end { (pick_a_try(&card.summary.card_ref, one.number, question_before_a_pick(one))) }
                }
            }
            dl.facts {
                dt { "Time" } dd { (seconds(Some(one.seconds))) }
                dt { "Cost" } dd { (one.spend()) }
            }
            .stack {
                @if let Some(why) = &one.why { (next_step(&tx.card_view(name.as_str())?, why)) }
                @if let Some(measured) = &one.evidence { (evidence::in_a_column(name, measured)) }
            }
            section.stack {
                @if let Some(summary) = &one.summary {
                    h4 { "What the agent says" }
                    (shortened(summary, markdown(summary)))
                }
            }
            section.stack {
                @for written in &one.texts {
                    h4 { "Its " (written.field.label()) }
                    (markdown(&written.text))
                }
                @if one.texts.is_empty() || !one.files.is_empty() { (change(tx, one)?) }
            }
        }
    })
}

fn change(tx: &ReadTx, one: &TryView) -> Result<Markup> {
    let review = card_url(&one.card_ref, "/review");
    if one.files.is_empty() {
        return Ok(
            html! { p.quiet { "It has changed no file. " a href=(review) { "Open its review" } } },
        );
    }
    let (whole, _) = tx.whole_and_new(one.card_ref.as_str(), &DiffStart::Base)?;
    let mut room = LINES_SHOWN;
    let mut files = Vec::new();
    for file in diff::files_of(&whole).iter().take(LINES_SHOWN) {
        let fits = file.lines.len() <= room && !file.is_too_large;
        if fits {
            room -= file.lines.len();
        }
        files.push(html! {
            details.try-file open[fits && file.status != FileStatus::Deleted] {
                summary {
                    code { (text::printable_name(&file.path)) }
                    span.quiet { " +" (file.added) " −" (file.removed) }
                }
                @if fits {
                    pre tabindex="0" { @for one in &file.lines { (line(one)) } }
                } @else {
                    p.quiet { "It is too long to show here." }
                }
            }
        });
    }
    Ok(html! {
        .row { h4.grow { "Its change" } a href=(review) { "Open the whole review" } }
        @for file in files { (file) }
    })
}

fn line(line: &DiffLine) -> Markup {
    let shown = text::printable(text::head(line.text, LINE_BYTES_SHOWN));
    html! {
        @match (line.old, line.new) {
            (None, Some(_)) => ins { "+" (shown) },
            (Some(_), None) => del { "-" (shown) },
            (Some(_), Some(_)) => span { " " (shown) },
            (None, None) => span.quiet { (shown) },
        }
    }
}
