//! The board's columns.

use itertools::Itertools;
use maud::{Markup, html};

use super::fields::remove_button;
use crate::board::ReadTx;
use crate::model::api::endpoints;
use crate::model::board::stage::{Stage, StageType};
use crate::web::components::options;

/// Each choice of sub-lanes: their types, and its label.
const SUBLANES: [(&str, &str); 4] =
    [("", "None"), ("review", "Review"), ("done", "Done"), ("review done", "Review, Done")];
const HEADINGS: [&str; 5] = ["Name", "Type", "Sub-lanes", "WIP limit", "Sends back to"];

pub fn section(tx: &ReadTx) -> Markup {
    html! {
        section #stages .stack {
            h2 { "Stages" }
            p.quiet { "A WIP limit holds back only the cards that agents pull in." }
            .panel.list {
                .stage-row.quiet aria-hidden="true" { @for heading in HEADINGS { span { (heading) } } }
                @for stage in tx.main_stages() { (row(tx, stage)) }
                (move_form(tx))
                (add_form(tx))
            }
        }
    }
}

fn row(tx: &ReadTx, stage: &Stage) -> Markup {
    let save = endpoints::EDIT_STAGE.at(&stage.name);
    let remove = endpoints::REMOVE_STAGE.at(&stage.name);
    html! {
        form.stage-row id={ "stage-" (stage.id) } aria-label=(stage.name)
            data-api=(save) {
            input name="name" required value=(stage.name) aria-label="Name";
            (narrow_heading("Type"))
            (type_menu(Some(stage.kind)))
            (narrow_heading("Sub-lanes"))
            (sublanes_menu(tx, stage))
            (narrow_heading("WIP limit"))
            input type="number" name="wip_limit" min="1" value=[stage.wip_limit]
                placeholder="No limit" aria-label="WIP limit";
            (narrow_heading("Sends back to"))
            (send_back_menu(tx, stage))
            button { "Save" }
            (remove_button(remove, &format!("the stage {}", stage.name)))
        }
    }
}

/// A field's heading, for a screen that is too narrow for the row of headings.
fn narrow_heading(heading: &str) -> Markup {
    html! { span.narrow-heading.quiet aria-hidden="true" { (heading) } }
}

fn type_menu(saved: Option<StageType>) -> Markup {
    let saved = saved.map(StageType::as_str);
    html! { select name="type" aria-label="Type" { (options(StageType::WORDS, saved)) } }
}

fn sublanes_menu(tx: &ReadTx, stage: &Stage) -> Markup {
    let lanes = tx.stages().iter().filter(|lane| lane.parent_id == Some(stage.id));
    let saved = lanes.map(|lane| lane.kind).join(" ");
    html! {
        select name="sublanes" data-as="list" aria-label="Sub-lanes" {
            @for (value, label) in SUBLANES {
                option value=(value) selected[saved == value] { (label) }
            }
        }
    }
}

fn send_back_menu(tx: &ReadTx, stage: &Stage) -> Markup {
    let can_take_a_card_back =
        |other: &&Stage| other.position < stage.position && other.kind != StageType::Review;
    html! {
        select name="reject_to" data-as="optional" aria-label="Sends back to" {
            option value="" selected[stage.reject_to_id.is_none()] { "Default" }
            @for other in tx.stages().iter().filter(can_take_a_card_back) {
                option selected[stage.reject_to_id == Some(other.id)] { (other.name) }
            }
        }
    }
}

fn move_form(tx: &ReadTx) -> Markup {
    let names = tx.main_stages().map(|stage| &stage.name);
    html! {
        form #move-stage .row data-api=(endpoints::EDIT_STAGE.at_form_field("_stage")) {
            select.grow name="_stage" aria-label="Stage to move" { (options(names, None)) }
            select name="before" aria-label="Its new place" {
                @for stage in tx.main_stages() { (place_before(stage)) }
                (place_at_the_end(tx))
            }
            button { "Move" }
        }
    }
}

fn add_form(tx: &ReadTx) -> Markup {
    html! {
        form #add-stage .row data-api=(endpoints::ADD_STAGE) data-says="Added." {
            input.grow name="name" required placeholder="New stage" aria-label="New stage";
            (type_menu(None))
            select name="before" aria-label="Place" {
                // A new stage most often goes just before the last, so that comes first.
                @for stage in tx.main_stages().rev() { (place_before(stage)) }
                (place_at_the_end(tx))
            }
            button { "Add" }
        }
    }
}

fn place_before(stage: &Stage) -> Markup {
    html! { option value=(stage.name) { "before " (stage.name) } }
}

fn place_at_the_end(tx: &ReadTx) -> Markup {
    html! {
        @if let Some(last) = tx.main_stages().next_back() {
            option data-name="after" value=(last.name) { "at the end" }
        }
    }
}
