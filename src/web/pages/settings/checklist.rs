//! The set-up checklist, open for as long as one of its steps is.

use maud::{Markup, html};

use crate::model::board::checklist::{Checklist, SetupStep, StepStatus};
use crate::web::components::sentence;
use crate::web::pages::remedy::remedies;

pub fn section(Checklist { steps, machines, .. }: &Checklist) -> Markup {
    let done = steps.iter().filter(|step| !step.is_open()).count();
    let is_finished = done == steps.len();
    // Until the board's own steps are done, they say all that the first machine's would.
    let mut joining = Vec::new();
    if is_finished {
        joining.extend(machines.iter().filter(|one| one.steps.iter().any(SetupStep::is_open)));
    }
    html! {
        details #set-up open[!is_finished || !joining.is_empty()] {
            summary {
                strong { "Set-up" } " " span.quiet { (done) " of " (steps.len()) " done" }
            }
            .stack {
                (step_list(steps))
                @for machine in joining {
                    h2 { "Joining: " (machine.name) }
                    (step_list(&machine.steps))
                }
            }
        }
    }
}

fn step_list(steps: &[SetupStep]) -> Markup {
    html! { ol.panel.list { @for step in steps { (step_row(step)) } } }
}

fn step_row(step: &SetupStep) -> Markup {
    let is_done = step.status == StepStatus::Done;
    let has_failed = step.status == StepStatus::Failed;
    html! {
        li.row {
            span.pill.good[is_done].bad[has_failed] { (step.status) }
            span { (step.title) }
            @if let Some(evidence) = &step.evidence { span.quiet.end { (sentence(evidence)) } }
            @if let Some(command) = &step.command { .end { (remedies(command.remedies())) } }
        }
    }
}
