//! The board's columns.

use maud::{Markup, html};

use crate::board::ReadTx;
use crate::model::board::stage::{Stage, StageType};
use crate::model::text::segment;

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
                form #move-stage .row data-api="PATCH /api/stages/{_stage}" {
                    select.grow name="_stage" aria-label="Stage to move" { @for stage in tx.main_stages() { option { (stage.name) } } }
                    select name="before" aria-label="Its new place" {
                        @for stage in tx.main_stages() { (place_before(stage)) }
                        (place_at_the_end(tx))
                    }
                    button { "Move" }
                }
                form #add-stage .row data-api="POST /api/stages" {
                    input.grow name="name" required placeholder="New stage" aria-label="New stage";
                    select name="type" aria-label="Type" { @for kind in StageType::WORDS { option { (kind) } } }
                    select name="before" aria-label="Place" {
                        @for stage in tx.main_stages().rev() { (place_before(stage)) }
                        (place_at_the_end(tx))
                    }
                    button { "Add" }
                }
            }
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

fn row(tx: &ReadTx, stage: &Stage) -> Markup {
    let path = format!("/api/stages/{}", segment(&stage.name));
    let lanes = tx.stages().iter().filter(|lane| lane.parent_id == Some(stage.id));
    let lanes = lanes.map(|lane| lane.kind.as_str()).collect::<Vec<_>>().join(" ");
    let earlier = tx
        .stages()
        .iter()
        .filter(|other| other.position < stage.position && other.kind != StageType::Review);
    html! {
        form.stage-row id={ "stage-" (stage.id) } data-api={ "PATCH " (path) } aria-label=(stage.name) {
            input name="name" required value=(stage.name) aria-label="Name";
            select name="type" aria-label="Type" { @for kind in StageType::ALL { option selected[*kind == stage.kind] { (kind) } } }
            select name="sublanes" data-as="list" aria-label="Sub-lanes" {
                @for (value, label) in SUBLANES { option value=(value) selected[lanes == value] { (label) } }
            }
            input type="number" name="wip_limit" min="1" value=[stage.wip_limit] placeholder="No limit" aria-label="WIP limit";
            select name="reject_to" data-as="optional" aria-label="Sends back to" {
                option value="" selected[stage.reject_to_id.is_none()] { "Default" }
                @for other in earlier { option selected[stage.reject_to_id == Some(other.id)] { (other.name) } }
            }
            button { "Save" }
            button.plain data-api={ "DELETE " (path) } data-question={ "Remove the stage " (stage.name) "?" } { "Remove" }
        }
    }
}
