//! The story map: a table of cards by step and release, beside the tray of those that have no place.

mod controls;

use maud::{Markup, html};
use serde_json::json;

pub use self::controls::placing;
use crate::board::{ReadTx, Result};
use crate::model::board::story_map::{MappedCard, Part, StoryMap, Zoom};
use crate::model::ids::PartId;
use crate::model::text;
use crate::web::frame::frame;
use crate::web::parts::{card_url, cut_short, empty, turn};

const TRAY_SHOWN: usize = 200;

/// One step, or all the steps of an activity that is collapsed or has them hidden.
struct MapColumn<'a> {
    name: &'a str,
    steps: Vec<PartId>,
    is_collapsed: bool,
}

pub fn page(tx: &ReadTx) -> Result<String> {
    let map = tx.story_map()?;
    let view = &map.view;
    let cards: Vec<_> = map.cards.iter().filter(|card| view.shows(&card.summary)).collect();
    let shown = map
        .activities
        .iter()
        .filter(|activity| view.focus.is_none_or(|focus| focus == activity.id));
    let activities: Vec<_> = shown.map(|activity| (activity, columns(&map, activity))).collect();
    let all_columns = || activities.iter().flat_map(|(_, columns)| columns);
    let tray: Vec<_> = cards.iter().copied().filter(|card| card.step_id.is_none()).collect();
    let content = html! {
        h1.unseen { "Story map" }
        (controls::view(&map))
        .story-map.(view.zoom) {
            @if view.tray_open {
                section #tray.tray data-drop aria-label="Not mapped" {
                    h2 { "Not mapped " span.quiet { (tray.len()) } }
                    ol.lane data-verb="map" data-target="{}" { @for card in tray.iter().take(TRAY_SHOWN) { (tile(card, view.zoom)) } }
                    @if tray.len() > TRAY_SHOWN { (cut_short(TRAY_SHOWN, Some(tray.len()), "card", html! { "The rest show as these are mapped." })) }
                }
            }
            #map.stack.roomy.grow tabindex="0" role="region" aria-label="The map" {
                @if activities.is_empty() {
                    (empty("No story yet", html! { "Name what a user does, such as “Find a product”, and then its steps. Cards go under a step, in the row of their release." }))
                } @else {
                    table {
                        thead {
                            tr {
                                td rowspan="2" {}
                                @for (activity, columns) in &activities {
                                    th.activity-head scope="colgroup" colspan=(columns.len()) {
                                        (controls::activity(activity, view))
                                    }
                                }
                            }
                            tr { @for column in all_columns() { th.quiet scope="col" { (column.name) } } }
                        }
                        tbody {
                            @for release in map.releases.iter().map(Some).chain([None]) {
                                @let id = release.map(|release| release.id);
                                tr id={ "release-" (id.unwrap_or_default()) } {
                                    th scope="row" { (release.map_or("No release", |release| &release.name)) }
                                    @for column in all_columns() { (cell(column, id, &cards, view.zoom)) }
                                }
                            }
                        }
                    }
                }
                (controls::parts(&map))
            }
        }
    };
    frame(tx, "Story map", content)
}

fn columns<'a>(map: &'a StoryMap, activity: &Part) -> Vec<MapColumn<'a>> {
    let steps: Vec<_> =
        map.steps.iter().filter(|step| step.activity_id == Some(activity.id)).collect();
    let is_collapsed = map.view.collapsed.contains(&activity.id);
    if is_collapsed || map.view.hide_tasks || steps.is_empty() {
        return vec![MapColumn {
            name: if steps.is_empty() { "No step yet" } else { "All steps" },
            steps: steps.iter().map(|step| step.id).collect(),
            is_collapsed,
        }];
    }
    steps
        .iter()
        .map(|step| MapColumn { name: &step.name, steps: vec![step.id], is_collapsed })
        .collect()
}

fn cell(column: &MapColumn, release: Option<PartId>, cards: &[&MappedCard], zoom: Zoom) -> Markup {
    let own: Vec<_> = cards
        .iter()
        .filter(|card| {
            card.release_id == release
                && card.step_id.is_some_and(|step| column.steps.contains(&step))
        })
        .collect();
    html! {
        @if let Some(step) = column.steps.first().filter(|_| !column.is_collapsed) {
            td.cell id={ "cell-" (step) "-" (release.unwrap_or_default()) } data-drop {
                ol.lane data-verb="map" data-target=(json!({"step_id": step, "release_id": release}).to_string()) data-steps=(json!(column.steps).to_string()) {
                    @for card in own { (tile(card, zoom)) }
                }
            }
        } @else {
            td.quiet { @if !own.is_empty() { (text::count(own.len(), "card")) } }
        }
    }
}

fn tile(MappedCard { summary: card, step_id, .. }: &MappedCard, zoom: Zoom) -> Markup {
    let progress = &card.sub_task_progress;
    html! {
        li id={ "card-" (card.id) } {
            a.face href=(card_url(&card.card_ref, "")) title=(card.title) data-ref=(card.card_ref) data-id=(card.id) data-step=[step_id] {
                @if zoom != Zoom::Map { span.row.quiet { span { (card.card_ref) } span.end { (turn(card)) } } }
                span.title { (card.title) }
                @if zoom == Zoom::Full {
                    span.row.quiet {
                        span { (card.stage) }
                        @if let Some(tag) = &card.tag { span { "#" (tag) } }
                        @if progress.total > 0 { span { (progress.done) "/" (progress.total) " tasks" } }
                    }
                }
            }
        }
    }
}
