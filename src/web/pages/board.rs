//! The board: a column for each stage, with its sub-lanes under it.

use maud::{Markup, html};

use crate::board::{CardTile, DONE_SHOWN, ReadTx, Result};
use crate::model::board::stage::Stage;
use crate::model::card::Status;
use crate::model::card::diagnosis::Verdict;
use crate::model::text;
use crate::web::frame::frame;
use crate::web::pages::remedy::{advice, remedies};
use crate::web::parts::{action, age, card_url, cut_short, empty, hand_to_the_agent, turn};

pub fn page(tx: &ReadTx) -> Result<String> {
    let cards = tx.tiles()?;
    let stoppage = tx.stoppage()?;
    let has_more_done_cards = tx.has_more_done_cards()?;
    let source = tx.stages().iter().take_while(|stage| !stage.ai_enabled).last();
    let content = html! {
        h1.unseen { "Board" }
        @if tx.info().paused {
            .banner.wait { p { strong { "The board is paused." } " Jobs under way finish, and nothing starts." } (action("POST /api/board/resume", "Resume")) }
        } @else if let Some(stopped) = stoppage {
            .banner.bad { .stack {
                p {
                    strong { "Work has stopped. " }
                    a href=(card_url(&stopped.card.card_ref, "")) { (stopped.card.card_ref) }
                    ": " (stopped.why.detail)
                }
                @if let Some(fix) = &stopped.why.fix { (advice(fix)) }
            } }
        } @else if let Some(hold) = tx.hours_hold()? {
            .banner.wait { .stack { p { (hold.detail) } (remedies(hold.remedies())) } }
        }
        @if cards.is_empty() {
            (empty("No cards yet", html! { "Press " kbd { "c" } " to write one." @if let Some(source) = source { " Agents take cards from " (source.name) "." }
                " " a href="/settings#set-up" { "See what is left to set up." } }))
        }
        #columns .columns tabindex="0" role="region" aria-label="Stages" {
            @for stage in tx.main_stages() { (column(tx, stage, &cards, has_more_done_cards)) }
        }
    };
    frame(tx, "Board", content)
}

fn column(tx: &ReadTx, stage: &Stage, cards: &[CardTile], has_more_done_cards: bool) -> Markup {
    let lanes: Vec<_> = tx
        .stages()
        .iter()
        .filter(|lane| lane.id == stage.id || lane.parent_id == Some(stage.id))
        .collect();
    let count = cards
        .iter()
        .filter(|card| lanes.iter().any(|lane| lane.id == card.summary.stage_id))
        .count();
    let last = tx.stages().last().map(|last| last.id);
    let is_cut_short = has_more_done_cards && lanes.iter().any(|lane| Some(lane.id) == last);
    html! {
        section.column id={ "stage-" (stage.id) } aria-label=(stage.name) data-drop {
            h2 {
                (stage.name) " "
                span.quiet {
                    @if is_cut_short { "latest " }
                    (count)
                    @if let Some(limit) = stage.wip_limit { " of " (limit) }
                }
            }
            @for lane in lanes {
                @if lane.id != stage.id { h3 { (lane.name.rsplit(':').next().unwrap_or_default()) } }
                ol.lane id={ "lane-" (lane.id) } data-stage=(lane.name) data-verb="move" data-in-order-of-arrival[Some(lane.id) == last] {
                    @for card in cards.iter().filter(|card| card.summary.stage_id == lane.id) { (card_tile(tx, card)) }
                }
            }
            @if is_cut_short { (cut_short(DONE_SHOWN, None, "card", html! { a href="/search" { "See all cards" } })) }
        }
    }
}

fn card_tile(
    tx: &ReadTx,
    CardTile { summary: card, why, running_since, last_line, cost }: &CardTile,
) -> Markup {
    let progress = &card.sub_task_progress;
    let tab = if card.status == Status::InReview { "/review" } else { "" };
    html! {
        li id={ "card-" (card.id) } {
            a.face href=(card_url(&card.card_ref, tab)) data-ref=(card.card_ref) data-running[running_since.is_some()] {
                span.row.quiet {
                    span { (card.card_ref) }
                    span.end { @if !card.done || card.has_an_alarm { (turn(card)) } @if let Some(since) = running_since { " " (age(tx, *since)) } }
                }
                span.title { (card.title) }
                @if card.tag.is_some() || progress.total > 0 || cost.is_some() {
                    span.row.quiet {
                        @if let Some(tag) = &card.tag { span { "#" (tag) } }
                        @if progress.total > 0 { span { (progress.done) "/" (progress.total) " tasks" } }
                        @if let Some(cost) = cost { span { (text::dollars(*cost)) } }
                    }
                }
                @if let Some(line) = last_line { code.last-line { (line) } }
                @if let Some(why) = why { span.why { (why.detail) } }
            }
            @if why.as_ref().is_some_and(|why| why.verdict == Verdict::OwnedByHuman) { (hand_to_the_agent(&card.card_ref)) }
        }
    }
}
