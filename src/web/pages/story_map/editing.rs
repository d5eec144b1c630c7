//! The forms that change the story map's activities, steps and releases, and a card's place on it.

use maud::{Markup, html};

use crate::board::{ReadTx, Result};
use crate::model::api::endpoints;
use crate::model::board::story_map::{MapPart, MapPartKind, StoryMap};
use crate::model::ids::PartId;

pub fn parts_editor(map: &StoryMap) -> Markup {
    html! {
        details #map-parts open[map.steps.is_empty()] {
            summary { "Edit activities, steps and releases" }
            .panel-grid {
                .panel.list {
                    @for activity in &map.activities { (activity_with_steps(activity, &map.steps)) }
                    (add_form(MapPartKind::Activity, "New activity", None))
                }
                .panel.list {
                    @for release in &map.releases { (part_row(release)) }
                    (add_form(MapPartKind::Release, "New release", None))
                }
            }
        }
    }
}

/// The form on a card's own page, which is the way to map it on a phone.
pub fn place_form(tx: &ReadTx, card_ref: &str) -> Result<Markup> {
    let steps = tx.map_parts(MapPartKind::Step)?;
    if steps.is_empty() {
        return Ok(html! {});
    }
    let card = tx.mapped_card(card_ref)?;
    Ok(html! {
        form #map-place .stack data-api=(endpoints::MAP_CARD.at(&card.summary.card_ref))
            data-says="Saved." {
            h2 { "Story map" }
            .row {
                select.grow name="step_id" data-as="json" aria-label="Step" {
                    option value="null" { "Not mapped" }
                    @for activity in tx.map_parts(MapPartKind::Activity)? {
                        optgroup label=(activity.name) {
                            @for step in steps_of(&activity, &steps) { (option(step, card.step_id)) }
                        }
                    }
                }
                select.grow name="release_id" data-as="json" aria-label="Release" {
                    option value="null" { "No release" }
                    @for release in tx.map_parts(MapPartKind::Release)? {
                        (option(&release, card.release_id))
                    }
                }
                button { "Place" }
            }
        }
    })
}

pub fn steps_of<'a>(activity: &MapPart, steps: &'a [MapPart]) -> Vec<&'a MapPart> {
    steps.iter().filter(|step| step.activity_id == Some(activity.id)).collect()
}

fn option(part: &MapPart, chosen: Option<PartId>) -> Markup {
    html! { option value=(part.id) selected[chosen == Some(part.id)] { (part.name) } }
}

fn activity_with_steps(activity: &MapPart, steps: &[MapPart]) -> Markup {
    let label = format!("New step of {}", activity.name);
    html! {
        .stack {
            (part_row(activity))
            .stack.indented {
                @for step in steps_of(activity, steps) { (part_row(step)) }
                (add_form(MapPartKind::Step, &label, Some(activity.id)))
            }
        }
    }
}

fn part_row(MapPart { id, kind, name, position, .. }: &MapPart) -> Markup {
    let edit = endpoints::EDIT_MAP_PART.at(kind).at(id);
    let remove = endpoints::REMOVE_MAP_PART.at(kind).at(id);
    let is_the_first = *position == 0;
    html! {
        .row id={ "part-" (id) } {
            form.row.grow id={ "name-" (id) } data-api=(edit) aria-label=(name) {
                input.grow name="name" required value=(name) aria-label="Name";
                button { "Save" }
            }
            form data-api=(edit) {
                input type="hidden" name="position" data-as="json" value=(position.saturating_sub(1));
                button.plain disabled[is_the_first] aria-label={ "Move " (name) " earlier" } { "Earlier" }
            }
            form data-api=(remove) data-confirm="Remove this from the map? Its cards stay." {
                button.plain aria-label={ "Remove " (name) } { "Remove" }
            }
        }
    }
}

fn add_form(kind: MapPartKind, label: &str, activity: Option<PartId>) -> Markup {
    html! {
        form.row id={ "add-" (kind) "-" (activity.unwrap_or_default()) }
            data-api=(endpoints::ADD_MAP_PART.at(&kind)) data-says="Added." {
            @if let Some(id) = activity {
                input type="hidden" name="activity_id" data-as="json" value=(id);
            }
            input.grow name="name" required placeholder=(label) aria-label=(label) autocomplete="off";
            button { "Add" }
        }
    }
}
