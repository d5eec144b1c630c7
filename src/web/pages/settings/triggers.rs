//! Triggers: the webhooks and schedules that make cards.

use maud::{Markup, html};

use super::fields::{folded_form, optional_text, replacement_secret, revealed_secret};
use crate::board::{ReadTx, Result};
use crate::model::api::endpoints;
use crate::model::time::span;
use crate::model::webhooks::trigger::{NewTrigger, TriggerView};
use crate::web::components::{action_that_says, age, options};
use crate::web::repo_fields::labelled_repo_menu;

const TITLE_EXAMPLE: &str = "{.alert.name} is firing";
const SCHEDULE_EXAMPLE: &str = "0 3 * * 1-5";
const CONDITION_EXAMPLE: &str = r#".status == "failed""#;

pub fn section(tx: &ReadTx, public_url: &str) -> Result<Markup> {
    Ok(html! {
        section #triggers .stack {
            h2 { "Triggers" }
            .panel.list {
                @for trigger in tx.triggers(public_url)? { (row(tx, &trigger)?) }
                details #new-trigger {
                    summary { "Add a webhook or a schedule" }
                    (add_form(tx)?)
                }
            }
            (revealed_secret())
        }
    })
}

fn row(tx: &ReadTx, trigger: &TriggerView) -> Result<Markup> {
    let name = &trigger.name;
    let fire = endpoints::FIRE_TRIGGER.at(name);
    let remove = endpoints::REMOVE_TRIGGER.at(name);
    let url_or_schedule = trigger.url.as_ref().or(trigger.rule.cron.as_ref());
    Ok(html! {
        .stack id={ "trigger-" (name) } {
            .row {
                strong { (name) }
                @if let Some(source) = url_or_schedule { code.grow { (source) } }
                (action_that_says(fire, "Fire now", "Fired."))
                form data-api=(remove) data-confirm={ "Remove the trigger " (name) "?" } {
                    button.plain { "Remove" }
                }
            }
            p.quiet {
                "Its cards go to " (trigger.stage)
                @if tx.has_several_repositories()? { ", in " (trigger.repo) }
                ". "
                @if let Some(next) = trigger.next_at {
                    "Next: " (tx.info().settings.local(next)) ", in " (span(next.since(tx.now()))) ". "
                }
                @if let Some(firing) = &trigger.last_firing {
                    (age(tx, firing.at)) " ago: " (firing.sentence())
                }
            }
            (folded_form(tx, name, edit_form(tx, trigger)?))
        }
    })
}

/// A form with all of a trigger, since a save replaces all of it but the secret.
fn edit_form(tx: &ReadTx, trigger: &TriggerView) -> Result<Markup> {
    let rule = &trigger.rule;
    let condition = rule.when.clone().map(String::from);
    let stages = tx.stages().iter().map(|stage| &stage.name);
    Ok(html! {
        form.stack id={ "edit-trigger-" (trigger.name) } aria-label=(trigger.name)
            data-api=(endpoints::PUT_TRIGGER.at(&trigger.name)) data-reveals="secret" {
            @if rule.cron.is_some() {
                .fields {
                    label { "Schedule" input name="cron" required value=[&rule.cron]; }
                    (optional_text("Its time zone", "time_zone", rule.time_zone.as_deref(), "The board's"))
                }
            } @else {
                (optional_text("Condition", "when", condition.as_deref(), "Every delivery"))
                .fields {
                    (optional_text("GitHub event", "event", rule.event.as_deref(), "Any"))
                    (replacement_secret("Secret", "secret"))
                }
            }
            label { "Title" input name="title" required value=(rule.title); }
            (description(rule.description.as_deref()))
            .fields {
                label {
                    "Its cards go to"
                    select name="stage" { (options(stages, Some(&trigger.stage))) }
                }
                (labelled_repo_menu(tx, Some(&trigger.repo))?)
                (optional_text("Tag", "tag", rule.tag.as_deref(), "None"))
                @let subject_default = if rule.cron.is_some() { "The trigger" } else { "The title" };
                (optional_text("One open card for each", "subject", rule.subject.as_deref(), subject_default))
            }
            .row { button { "Save" } }
        }
    })
}

fn add_form(tx: &ReadTx) -> Result<Markup> {
    let stages = tx.main_stages().map(|stage| &stage.name);
    Ok(html! {
        form #add-trigger .stack data-api=(endpoints::PUT_TRIGGER.at_form_field("_name")) data-adds
            data-reveals="secret" {
            .fields {
                label { "Name" input name="_name" required; }
                label {
                    "Preset"
                    select name="preset" data-as="optional" {
                        option value="" { "None" }
                        (options(NewTrigger::presets(), None))
                    }
                }
                label { "Its cards go to" select name="stage" { (options(stages, None)) } }
                (labelled_repo_menu(tx, None)?)
                (optional_text("Title", "title", None, TITLE_EXAMPLE))
                (optional_text("Schedule, if not a webhook", "cron", None, SCHEDULE_EXAMPLE))
                (optional_text("Condition", "when", None, CONDITION_EXAMPLE))
                (optional_text("Label, for github-issue", "label", None, "relay"))
                (optional_text("Branch, for github-workflow", "branch", None, "The base branch"))
            }
            (description(None))
            .row { button { "Add" } }
        }
    })
}

fn description(text: Option<&str>) -> Markup {
    html! {
        label {
            "Description"
            textarea name="description" data-as="optional" rows="3" { "\n" (text.unwrap_or_default()) }
        }
    }
}
