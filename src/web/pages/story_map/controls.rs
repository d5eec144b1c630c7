//! The forms that change the story map, and the team's view of it.

use std::collections::BTreeMap;

use maud::{Markup, html};
use serde_json::{Value, json};

use crate::board::{ReadTx, Result};
use crate::model::board::story_map::{MapView, Part, PartKind, StoryMap, Zoom};
use crate::model::ids::PartId;
use crate::web::parts::post;

const VIEW: &str = "PATCH /api/story-map/view";

pub fn view(StoryMap { view, cards, .. }: &StoryMap) -> Markup {
    let people = cards
        .iter()
        .flat_map(|card| &card.summary.owners)
        .filter_map(|owner| Some((format!("user:{}", owner.id?), owner.name.clone())));
    let mut owners: BTreeMap<_, _> =
        view.owner_filter.iter().map(|owner| (owner.clone(), owner.clone())).collect();
    owners.extend(people);
    owners.insert("agent".to_owned(), "The agent's".to_owned());
    owners.insert("none".to_owned(), "Nobody's".to_owned());
    html! {
        .row.toolbar role="group" aria-label="The team's view" {
            (switch("Tray", view.tray_open, json!({"tray_open": !view.tray_open})))
            .segments { @for &zoom in Zoom::ALL { (switch(zoom.as_str(), zoom == view.zoom, json!({"zoom": zoom}))) } }
            (switch("Hide steps", view.hide_tasks, json!({"hide_tasks": !view.hide_tasks})))
            (switch("Hide done", view.hide_complete, json!({"hide_complete": !view.hide_complete})))
            span.quiet.end { "Only" }
            (switch("Needs input", view.needs_input_filter, json!({"needs_input_filter": !view.needs_input_filter})))
            @for (owner, name) in &owners { (switch(name, view.owner_filter.contains(owner), json!({"owner_filter": toggled(&view.owner_filter, owner)}))) }
        }
    }
}

pub fn activity(Part { id, name, .. }: &Part, view: &MapView) -> Markup {
    let is_the_focus = view.focus == Some(*id);
    html! {
        .row {
            span { (name) }
            (switch("Focus", is_the_focus, json!({"focus": (!is_the_focus).then_some(id)})))
            (switch("Fold", view.collapsed.contains(id), json!({"collapsed": toggled(&view.collapsed, id)})))
        }
    }
}

pub fn parts(StoryMap { activities, steps, releases, .. }: &StoryMap) -> Markup {
    html! {
        details #map-parts open[steps.is_empty()] {
            summary { "Edit activities, steps and releases" }
            .tiles {
                .panel.list {
                    @for activity in activities {
                        .stack {
                            (part(activity))
                            .stack.indented {
                                @for step in steps.iter().filter(|step| step.activity_id == Some(activity.id)) { (part(step)) }
                                (add(PartKind::Step, &format!("New step of {}", activity.name), Some(activity.id)))
                            }
                        }
                    }
                    (add(PartKind::Activity, "New activity", None))
                }
                .panel.list {
                    @for release in releases { (part(release)) }
                    (add(PartKind::Release, "New release", None))
                }
            }
        }
    }
}

/// For the card's own page, which is the way to map it on a phone.
pub fn placing(tx: &ReadTx, card_ref: &str) -> Result<Markup> {
    let (card, steps) = (tx.mapped_card(card_ref)?, tx.map_parts(PartKind::Step)?);
    Ok(html! {
        @if !steps.is_empty() {
            form #map-place.stack data-api=(post(&card.summary.card_ref, "map")) {
                h2 { "Story map" }
                .row {
                    select.grow name="step_id" data-as="json" aria-label="Step" {
                        option value="null" { "Not mapped" }
                        @for activity in tx.map_parts(PartKind::Activity)? {
                            optgroup label=(activity.name) {
                                @for step in steps.iter().filter(|step| step.activity_id == Some(activity.id)) {
                                    option value=(step.id) selected[card.step_id == Some(step.id)] { (step.name) }
                                }
                            }
                        }
                    }
                    select.grow name="release_id" data-as="json" aria-label="Release" {
                        option value="null" { "No release" }
                        @for release in tx.map_parts(PartKind::Release)? {
                            option value=(release.id) selected[card.release_id == Some(release.id)] { (release.name) }
                        }
                    }
                    button { "Place" }
                }
            }
        }
    })
}

fn part(Part { id, kind, name, position, .. }: &Part) -> Markup {
    let path = format!("/api/story-map/{kind}/{id}");
    html! {
        .row id={ "part-" (id) } {
            form.row.grow id={ "name-" (id) } data-api={ "PATCH " (path) } aria-label=(name) {
                input.grow name="name" required value=(name) aria-label="Name";
                button { "Save" }
            }
            form data-api={ "PATCH " (path) } {
                input type="hidden" name="position" data-as="json" value=(position.saturating_sub(1));
                button.plain disabled[*position == 0] aria-label={ "Move " (name) " earlier" } { "Earlier" }
            }
            form data-api={ "DELETE " (path) } data-confirm="Remove this from the map? Its cards stay." {
                button.plain aria-label={ "Remove " (name) } { "Remove" }
            }
        }
    }
}

fn add(kind: PartKind, label: &str, activity: Option<PartId>) -> Markup {
    html! {
        form.row id={ "add-" (kind) "-" (activity.unwrap_or_default()) } data-api={ "POST /api/story-map/" (kind) } {
            @if let Some(id) = activity { input type="hidden" name="activity_id" data-as="json" value=(id); }
            input.grow name="name" required placeholder=(label) aria-label=(label) autocomplete="off";
            button { "Add" }
        }
    }
}

fn switch(label: &str, is_on: bool, change: Value) -> Markup {
    html! { form data-api=(VIEW) { input type="hidden" data-as="body" value=(change.to_string()); button.switch aria-pressed=(is_on) { (label) } } }
}

fn toggled<T: Clone + PartialEq>(list: &[T], item: &T) -> Vec<T> {
    list.iter()
        .filter(|other| *other != item)
        .chain((!list.contains(item)).then_some(item))
        .cloned()
        .collect()
}
