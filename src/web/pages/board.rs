//! The board: a column for each stage, with its sub-lanes under it.

use maud::{Markup, html};

use super::remedy::{advice, remedies};
use crate::board::{BoardTiles, CardTile, DONE_SHOWN, ReadTx, Result};
use crate::model::api::endpoints;
use crate::model::api::views::StageCount;
use crate::model::board::stage::Stage;
use crate::model::card::CardStatus;
use crate::model::card::diagnosis::Verdict;
use crate::model::card::filter::CardFilter;
use crate::model::text;
use crate::web::components::{
    action_that_says, age, card_url, cut_short, empty, hand_to_the_agent, repo_label, status_pill,
    tag_and_tasks,
};
use crate::web::filter::{filter_bar, filtered_url, hidden_waiting};
use crate::web::frame::filtered_frame;

/// The page with no filter.
pub fn page(tx: &ReadTx) -> Result<String> {
    let filter = CardFilter::default();
    page_around(tx, &filter, content(tx, &filter)?)
}

/// Puts the frame of the person who asks around the board's [`content`].
pub fn page_around(tx: &ReadTx, filter: &CardFilter, content: Markup) -> Result<String> {
    filtered_frame(tx, "Board", filter, "", content)
}

/// The part of the page that is the same for everyone with this filter.
pub fn content(tx: &ReadTx, filter: &CardFilter) -> Result<Markup> {
    let board = tx.tiles(filter)?;
    Ok(html! {
        h1.visually-hidden { "Board" }
        (why_nothing_starts(tx)?)
        (filter_bar(tx, filter, "/", what_is_hidden(tx, filter, &board)?)?)
        @if board.tiles.is_empty() && !filter.is_set() { (no_cards_yet(tx)) }
        #columns .columns tabindex="0" role="region" aria-label="Stages" {
            @for (stage, count) in tx.main_stages().zip(&board.stage_counts) {
                (column(tx, stage, count, &board, filter))
            }
        }
    })
}

fn what_is_hidden(tx: &ReadTx, filter: &CardFilter, board: &BoardTiles) -> Result<Markup> {
    let hidden: usize = board.stage_counts.iter().map(|count| count.hidden).sum();
    Ok(html! {
        @if hidden == 0 {
            "The filter hides no open card. "
        } @else {
            "The filter hides " (text::count(hidden, "open card")) ". "
        }
        (hidden_waiting(tx.count_hidden_waiting(filter)?))
    })
}

/// The banner for a board that is paused, has stopped, or is outside its hours.
fn why_nothing_starts(tx: &ReadTx) -> Result<Markup> {
    if tx.info().paused {
        return Ok(html! {
            .banner.wait {
                p { strong { "The board is paused." } " Jobs under way finish, and nothing starts." }
                (action_that_says(endpoints::RESUME_BOARD, "Resume", "Resumed."))
            }
        });
    }
    if let Some(stopped) = tx.stoppage()? {
        let card_ref = &stopped.card.card_ref;
        return Ok(html! {
            .banner.bad {
                .stack {
                    p {
                        strong { (stopped.heading_of_a_stoppage()) " " }
                        a href=(card_url(card_ref, "")) { (card_ref) } ": " (stopped.why.detail)
                    }
                    @if let Some(fix) = &stopped.why.fix { (advice(fix)) }
                }
            }
        });
    }
    Ok(html! {
        @if let Some(hold) = tx.hours_hold()? {
            .banner.wait { .stack { p { (hold.detail) } (remedies(hold.remedies())) } }
        }
    })
}

fn no_cards_yet(tx: &ReadTx) -> Markup {
    let source = tx.stages().iter().take_while(|stage| !stage.ai_enabled).last();
    let next_step = html! {
        "Press " kbd { "c" } " to write one. "
        @if let Some(source) = source { "Agents take cards from " (source.name) ". " }
        a href="/settings#set-up" { "See what is left to set up." }
    };
    empty("No cards yet", next_step)
}

fn column(
    tx: &ReadTx,
    stage: &Stage,
    count: &StageCount,
    board: &BoardTiles,
    filter: &CardFilter,
) -> Markup {
    let is_its_lane = |lane: &&Stage| lane.id == stage.id || lane.parent_id == Some(stage.id);
    let lanes: Vec<_> = tx.stages().iter().filter(is_its_lane).collect();
    let is_cut_short = board.has_more_done_cards && lanes.iter().any(|lane| is_the_last(tx, lane));
    html! {
        section.column id={ "stage-" (stage.id) } aria-label=(stage.name) data-drop {
            h2 {
                (stage.name) " "
                span.quiet {
                    @if is_cut_short { "latest " }
                    (count.beside(stage.wip_limit))
                    @if count.hidden > 0 { ", " (count.hidden) " hidden" }
                }
            }
            @for one in lanes { (lane(tx, one, &board.tiles)) }
            @if is_cut_short {
                @let link = html! { a href=(filtered_url("/search", filter)) { "See all cards" } };
                (cut_short(DONE_SHOWN, None, "card", link))
            }
        }
    }
}

fn lane(tx: &ReadTx, lane: &Stage, tiles: &[CardTile]) -> Markup {
    html! {
        @if lane.parent_id.is_some() { h3 { (lane.name.rsplit(':').next().unwrap_or(&lane.name)) } }
        ol.lane id={ "lane-" (lane.id) } data-stage=(lane.name) data-verb="move"
            data-in-order-of-arrival[is_the_last(tx, lane)] {
            @for tile in tiles_in(lane, tiles) { (card_tile(tx, tile)) }
        }
    }
}

fn tiles_in<'a>(lane: &'a Stage, tiles: &'a [CardTile]) -> impl Iterator<Item = &'a CardTile> {
    tiles.iter().filter(|tile| tile.summary.stage_id == lane.id)
}

fn is_the_last(tx: &ReadTx, lane: &Stage) -> bool {
    tx.stages().last().is_some_and(|last| last.id == lane.id)
}

fn card_tile(tx: &ReadTx, tile: &CardTile) -> Markup {
    let card = &tile.summary;
    let tab = if card.status == CardStatus::InReview { "/review" } else { "" };
    let parent = card.on.as_ref().filter(|_| !card.done);
    let has_facts = card.repo_label.is_some()
        || parent.is_some()
        || card.tag.is_some()
        || card.sub_task_progress.total > 0
        || tile.cost.is_some();
    let waits_to_be_handed_on =
        tile.why.as_ref().is_some_and(|why| why.verdict == Verdict::OwnedByHuman);
    html! {
        li id={ "card-" (card.id) } {
            a.tile href=(card_url(&card.card_ref, tab)) data-ref=(card.card_ref)
                data-index=(tile.index) data-running[tile.running_since.is_some()] {
                span.row.quiet {
                    span { (card.card_ref) }
                    span.end {
                        @if !card.done || card.has_an_alarm { (status_pill(card)) }
                        @if let Some(since) = tile.running_since { " " (age(tx, since)) }
                    }
                }
                span.title { (card.title) }
                @if has_facts {
                    span.row.quiet {
                        (repo_label(card))
                        @if let Some(parent) = parent { span { "on " (parent) } }
                        (tag_and_tasks(card))
                        @if let Some(cost) = tile.cost { span { (text::dollars(cost)) } }
                    }
                }
                @if let Some(line) = &tile.last_line { code.last-line { (line) } }
                @if let Some(why) = &tile.why { span.why { (why.detail) } }
            }
            @if waits_to_be_handed_on { (hand_to_the_agent(&card.card_ref)) }
        }
    }
}
