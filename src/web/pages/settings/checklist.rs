//! The set-up checklist, open for as long as one of its steps is.

use maud::{Markup, html};

use crate::model::board::checklist::{Checklist, SetupStep, StepStatus};
use crate::web::pages::remedy::remedies;
use crate::web::parts::sentence;

pub fn section(Checklist { steps, machines, .. }: &Checklist) -> Markup {
    let open = steps.iter().filter(|step| step.is_open()).count();
    // The first machine's steps are the board's own.
    let joining: Vec<_> = machines
        .iter()
        .filter(|machine| open == 0 && machine.steps.iter().any(SetupStep::is_open))
        .collect();
    html! {
        details #set-up open[open > 0 || !joining.is_empty()] {
            summary { strong { "Set-up" } " " span.quiet { (steps.len() - open) " of " (steps.len()) " done" } }
            .stack {
                (list(steps))
                @for machine in joining { h2 { "Joining: " (machine.name) } (list(&machine.steps)) }
            }
        }
    }
}

fn list(steps: &[SetupStep]) -> Markup {
    html! {
        ol.panel.list {
            @for step in steps {
                li.row {
                    span.pill.good[step.status == StepStatus::Done].bad[step.status == StepStatus::Failed] { (step.status) }
                    span { (step.title) }
                    @if let Some(evidence) = &step.evidence { span.quiet.end { (sentence(evidence)) } }
                    @if let Some(command) = &step.command { .end { (remedies(command.remedies())) } }
                }
            }
        }
    }
}
