//! The buttons that change how the team sees the story map.

use std::collections::BTreeMap;

use maud::{Markup, html};
use serde_json::{Value, json};

use crate::model::api::endpoints;
use crate::model::board::story_map::{MapPart, MapView, StoryMap, Zoom};

/// The row of switches above the map.
pub fn toolbar(map: &StoryMap) -> Markup {
    let view = &map.view;
    html! {
        .row.toolbar role="group" aria-label="The team's view" {
            (toggle("Tray", "tray_open", view.tray_open))
            .segments {
                @for &zoom in Zoom::ALL {
                    (switch(zoom.as_str(), zoom == view.zoom, json!({"zoom": zoom})))
                }
            }
            (toggle("Hide steps", "hide_tasks", view.hide_tasks))
            (toggle("Hide done", "hide_complete", view.hide_complete))
            span.quiet.end { "Only" }
            (toggle("Needs input", "needs_input_filter", view.needs_input_filter))
            @for (owner, label) in &owners(map) {
                @let change = json!({"owner_filter": toggled(&view.owner_filter, owner)});
                (switch(label, view.owner_filter.contains(owner), change))
            }
        }
    }
}

/// An activity's name, with the switches that focus on it and fold it.
pub fn activity_heading(activity: &MapPart, view: &MapView) -> Markup {
    let is_the_focus = view.focus == Some(activity.id);
    let next_focus = if is_the_focus { None } else { Some(activity.id) };
    let is_folded = view.collapsed.contains(&activity.id);
    html! {
        .row {
            span { (activity.name) }
            (switch("Focus", is_the_focus, json!({"focus": next_focus})))
            (switch("Fold", is_folded, json!({"collapsed": toggled(&view.collapsed, &activity.id)})))
        }
    }
}

/// The label of each owner that the map can be filtered by, under its value in the filter.
fn owners(map: &StoryMap) -> BTreeMap<String, String> {
    let mut labels = BTreeMap::new();
    // A person in the filter may have no card left, and must still be switched off.
    for owner in &map.view.owner_filter {
        labels.insert(owner.clone(), owner.clone());
    }
    for owner in map.cards.iter().flat_map(|card| &card.summary.owners) {
        if let Some(id) = owner.id {
            labels.insert(format!("user:{id}"), owner.name.clone());
        }
    }
    labels.insert("agent".to_owned(), "The agent's".to_owned());
    labels.insert("none".to_owned(), "Nobody's".to_owned());
    labels
}

/// A switch for a key of the view that is true or false.
fn toggle(label: &str, key: &str, is_on: bool) -> Markup {
    switch(label, is_on, json!({ key: !is_on }))
}

/// A button that shows whether it is on, and sends `change` when it is pressed.
fn switch(label: &str, is_on: bool, change: Value) -> Markup {
    html! {
        form data-api=(endpoints::CHANGE_MAP_VIEW) data-says="Saved for the whole team." {
            input type="hidden" data-as="body" value=(change.to_string());
            button.switch aria-pressed=(is_on) { (label) }
        }
    }
}

/// The list without the item if it has it, and otherwise with it.
fn toggled<T: Clone + PartialEq>(list: &[T], item: &T) -> Vec<T> {
    let mut changed = list.to_vec();
    if list.contains(item) {
        changed.retain(|other| other != item);
    } else {
        changed.push(item.clone());
    }
    changed
}
