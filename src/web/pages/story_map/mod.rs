//! The story map: a table of cards by step and release, beside the tray of those with no place.

mod editing;
mod view_switches;

use maud::{Markup, html};
use serde_json::json;

pub use self::editing::place_form;
use self::editing::steps_of;
use crate::board::{ReadTx, Result};
use crate::model::board::story_map::{MapPart, MappedCard, StoryMap, Zoom};
use crate::model::ids::PartId;
use crate::model::text;
use crate::web::components::{card_url, cut_short, empty, repo_label, status_pill, tag_and_tasks};
use crate::web::frame::frame;

const TRAY_SHOWN: usize = 200;

/// A column of the map: one step, or all the steps of an activity that is folded or has them hidden.
struct MapColumn<'a> {
    name: &'a str,
    steps: Vec<PartId>,
    is_folded: bool,
}

pub fn page(tx: &ReadTx) -> Result<String> {
    let map = tx.story_map()?;
    let view = &map.view;
    let cards: Vec<_> = map.cards.iter().filter(|card| view.shows(&card.summary)).collect();
    let content = html! {
        h1.visually-hidden { "Story map" }
        (view_switches::toolbar(&map))
        .story-map.(view.zoom) {
            @if view.tray_open { (tray(&cards, view.zoom)) }
            #map .stack.roomy.grow tabindex="0" role="region" aria-label="The map" {
                (table(&map, &cards))
                (editing::parts_editor(&map))
            }
        }
    };
    frame(tx, "Story map", content)
}

fn tray(cards: &[&MappedCard], zoom: Zoom) -> Markup {
    let unmapped: Vec<_> = cards.iter().filter(|card| card.step_id.is_none()).collect();
    html! {
        section #tray .tray data-drop aria-label="Not mapped" {
            h2 { "Not mapped " span.quiet { (unmapped.len()) } }
            ol.lane data-verb="map" data-target="{}" {
                @for card in unmapped.iter().take(TRAY_SHOWN) { (tile(card, zoom)) }
            }
            @if unmapped.len() > TRAY_SHOWN {
                @let rest = html! { "The rest show as these are mapped." };
                (cut_short(TRAY_SHOWN, Some(unmapped.len()), "card", rest))
            }
        }
    }
}

fn table(map: &StoryMap, cards: &[&MappedCard]) -> Markup {
    let view = &map.view;
    let mut activities = Vec::new();
    let mut columns = Vec::new();
    for activity in &map.activities {
        if view.focus.is_none_or(|focus| focus == activity.id) {
            let its_columns = columns_of(map, activity);
            activities.push((activity, its_columns.len()));
            columns.extend(its_columns);
        }
    }
    if activities.is_empty() {
        let advice = html! {
            "Name what a user does, such as “Find a product”, and then its steps. "
            "Cards go under a step, in the row of their release."
        };
        return empty("No story yet", advice);
    }
    html! {
        table {
            thead {
                tr {
                    td rowspan="2" {}
                    @for (activity, column_count) in activities {
                        th.activity-head scope="colgroup" colspan=(column_count) {
                            (view_switches::activity_heading(activity, view))
                        }
                    }
                }
                tr { @for column in &columns { th.quiet scope="col" { (column.name) } } }
            }
            tbody {
                @for release in &map.releases {
                    (release_row(Some(release.id), &release.name, &columns, cards, view.zoom))
                }
                (release_row(None, "No release", &columns, cards, view.zoom))
            }
        }
    }
}

fn columns_of<'a>(map: &'a StoryMap, activity: &MapPart) -> Vec<MapColumn<'a>> {
    let steps = steps_of(activity, &map.steps);
    let is_folded = map.view.collapsed.contains(&activity.id);
    if is_folded || map.view.hide_tasks || steps.is_empty() {
        let name = if steps.is_empty() { "No step yet" } else { "All steps" };
        let steps = steps.iter().map(|step| step.id).collect();
        return vec![MapColumn { name, steps, is_folded }];
    }
    let column =
        |step: &'a MapPart| MapColumn { name: &step.name, steps: vec![step.id], is_folded };
    steps.into_iter().map(column).collect()
}

fn release_row(
    release: Option<PartId>,
    name: &str,
    columns: &[MapColumn],
    cards: &[&MappedCard],
    zoom: Zoom,
) -> Markup {
    html! {
        tr id={ "release-" (release.unwrap_or_default()) } {
            th scope="row" { (name) }
            @for column in columns { (cell(column, release, cards, zoom)) }
        }
    }
}

fn cell(column: &MapColumn, release: Option<PartId>, cards: &[&MappedCard], zoom: Zoom) -> Markup {
    let is_in_the_cell = |card: &&MappedCard| {
        card.release_id == release && card.step_id.is_some_and(|step| column.steps.contains(&step))
    };
    let cards: Vec<_> = cards.iter().copied().filter(is_in_the_cell).collect();
    if column.is_folded || column.steps.is_empty() {
        return html! { td.quiet { @if !cards.is_empty() { (text::count(cards.len(), "card")) } } };
    }
    let first_step = column.steps[0];
    let drop_target = json!({"step_id": first_step, "release_id": release});
    html! {
        td.cell id={ "cell-" (first_step) "-" (release.unwrap_or_default()) } data-drop {
            ol.lane data-verb="map" data-target=(drop_target) data-steps=(json!(column.steps)) {
                @for card in cards { (tile(card, zoom)) }
            }
        }
    }
}

fn tile(MappedCard { summary: card, step_id, .. }: &MappedCard, zoom: Zoom) -> Markup {
    html! {
        li id={ "card-" (card.id) } {
            a.tile href=(card_url(&card.card_ref, "")) title=(card.title)
                data-ref=(card.card_ref) data-id=(card.id) data-step=[step_id] {
                @if zoom != Zoom::Map {
                    span.row.quiet { span { (card.card_ref) } span.end { (status_pill(card)) } }
                }
                span.title { (card.title) }
                @if zoom == Zoom::Full {
                    span.row.quiet { span { (card.stage) } (repo_label(card)) (tag_and_tasks(card)) }
                }
            }
        }
    }
}
