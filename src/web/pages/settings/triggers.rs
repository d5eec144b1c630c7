//! Triggers: the webhooks, schedules and polls that make cards.

use maud::{Markup, html};

use super::fields::{folded_form, optional_text, replacement_secret, revealed_secret};
use crate::board::{ReadTx, Result};
use crate::model::api::endpoints;
use crate::model::forge::issue::Forge;
use crate::model::time::span;
use crate::model::webhooks::trigger::{NewTrigger, SyncView, TriggerView};
use crate::web::components::{action_that_says, age, options, sentence};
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
                details #new-poll {
                    summary { "Take issues from GitHub" }
                    (add_poll_form(tx)?)
                }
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
                @if let Some(issues) = trigger.rule.polled_issues() {
                    span.grow { (issues) }
                    (action_that_says(fire, "Poll now", "A runner will ask GitHub."))
                } @else {
                    (action_that_says(fire, "Fire now", "Fired."))
                }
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
            @if let Some(sync) = &trigger.sync { (sync_notes(tx, sync)) }
            @if trigger.rule.poll.is_some() {
                (folded_form(tx, name, edit_poll_form(tx, trigger)?))
            } @else {
                (folded_form(tx, name, edit_form(tx, trigger)?))
            }
        }
    })
}

fn sync_notes(tx: &ReadTx, sync: &SyncView) -> Markup {
    html! {
        div {
            @for line in sync.summary(|at| format!("{} ago", span(tx.now().since(at)))) {
                p.quiet { (line) }
            }
        }
        @if let Some(problem) = &sync.problem {
            p.error-text { (sentence(&problem.detail)) }
            p { (sentence(&problem.fix)) }
        }
    }
}

fn add_poll_form(tx: &ReadTx) -> Result<Markup> {
    Ok(html! {
        form #add-poll .stack data-api=(endpoints::PUT_TRIGGER.at_form_field("_name")) data-adds {
            p.quiet {
                "A runner whose " code { "gh" } " is signed in makes a card of each open issue that "
                "someone with write access has labelled, and keeps one comment on it up to date."
            }
            .fields {
                label { "Name" input name="_name" required placeholder="issues"; }
                (poll_fields(tx, None)?)
            }
            .row { button { "Start polling" } }
        }
    })
}

fn edit_poll_form(tx: &ReadTx, trigger: &TriggerView) -> Result<Markup> {
    Ok(html! {
        form.stack id={ "edit-trigger-" (trigger.name) } aria-label=(trigger.name)
            data-api=(endpoints::PUT_TRIGGER.at(&trigger.name)) {
            .fields { (poll_fields(tx, Some(trigger))?) }
            .row { button { "Save" } }
        }
    })
}

fn poll_fields(tx: &ReadTx, trigger: Option<&TriggerView>) -> Result<Markup> {
    let rule = trigger.map(|trigger| &trigger.rule);
    let forge = rule.and_then(|rule| rule.poll).unwrap_or(Forge::GitHub);
    let stages = tx.stages().iter().map(|stage| &stage.name);
    Ok(html! {
        input type="hidden" name="poll" value=(forge);
        (optional_text("Label", "label", rule.and_then(|rule| rule.label.as_deref()), "relay"))
        label {
            "Its cards go to"
            select name="stage" { (options(stages, trigger.map(|trigger| trigger.stage.as_str()))) }
        }
        (labelled_repo_menu(tx, trigger.map(|trigger| trigger.repo.as_str()))?)
        (optional_text("Tag", "tag", rule.and_then(|rule| rule.tag.as_deref()), "None"))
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
