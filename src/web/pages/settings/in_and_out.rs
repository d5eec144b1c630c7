//! Triggers, which bring work in, and channels, which are told of it.

use maud::{Markup, html};

use super::revealed;
use crate::board::{ReadTx, Result};
use crate::model::text::segment;
use crate::model::time::span;
use crate::model::webhooks::notification::ChannelKind;
use crate::model::webhooks::trigger::NewTrigger;
use crate::web::parts::age;

pub fn triggers(tx: &ReadTx, public_url: &str) -> Result<Markup> {
    let optional = |label: &str, name: &str, example: &str| html! { label { (label) input name=(name) data-as="optional" placeholder=(example); } };
    Ok(html! {
        section #triggers.stack {
            h2 { "Triggers" }
            .panel.list {
                @for trigger in tx.triggers(public_url)? {
                    @let path = format!("/api/triggers/{}", segment(&trigger.name));
                    form.stack id={ "trigger-" (trigger.name) } data-api={ "POST " (path) "/fire" } aria-label=(trigger.name) {
                        .row {
                            strong { (trigger.name) }
                            code.grow { (trigger.url.or(trigger.rule.cron).unwrap_or_default()) }
                            button { "Fire now" }
                            button.plain data-api={ "DELETE " (path) } data-confirm="Remove this trigger?" { "Remove" }
                        }
                        p.quiet {
                            "Its cards go to " (trigger.stage) ". "
                            @if let Some(next) = trigger.next_at { "Next: " (tx.info().settings.local(next)) ", in " (span(next.since(tx.now()))) ". " }
                            @if let Some(firing) = trigger.last_firing { (age(tx, firing.at)) " ago: " (firing.sentence()) }
                        }
                    }
                }
                details #new-trigger {
                    summary { "Add a webhook or a schedule" }
                    form #add-trigger.stack data-api="PUT /api/triggers/{_name}" data-adds data-reveals="secret" {
                        .fields {
                            label { "Name" input name="_name" required; }
                            label { "Preset" select name="preset" data-as="optional" { option value="" { "None" } @for preset in NewTrigger::presets() { option { (preset) } } } }
                            label { "Its cards go to" select name="stage" { @for stage in tx.main_stages() { option { (stage.name) } } } }
                            (optional("Title", "title", "{.alert.name} is firing"))
                            (optional("Schedule, if not a webhook", "cron", "0 3 * * 1-5"))
                            (optional("Condition", "when", ".status == \"failed\""))
                            (optional("Label, for github-issue", "label", "relay"))
                            (optional("Branch, for github-workflow", "branch", "The base branch"))
                        }
                        label { "Description" textarea name="description" data-as="optional" rows="2" {} }
                        .row { button { "Add" } }
                    }
                }
            }
            (revealed())
        }
    })
}

pub fn channels(tx: &ReadTx) -> Result<Markup> {
    Ok(html! {
        section #channels.stack {
            h2 { "Notifications" }
            p.quiet { "A channel is told when a card needs a person or lands, and when work has stopped." }
            .panel.list {
                @for channel in tx.channels()? {
                    @let path = format!("/api/channels/{}", segment(&channel.name));
                    form.row id={ "channel-" (channel.name) } data-api={ "DELETE " (path) } aria-label=(channel.name) {
                        strong { (channel.name) }
                        span.pill { (channel.kind) }
                        span.grow.quiet { (channel.host) ", " (channel.subjects()) }
                        button data-api={ "POST " (path) "/test" } data-says="The test arrived." { "Send a test" }
                        button.plain data-confirm="Remove this channel?" { "Remove" }
                        @if let Some(trouble) = channel.trouble() { p.trouble { (trouble) } }
                    }
                }
                form #add-channel.row data-api="PUT /api/channels/{_name}" data-adds data-reveals="secret" {
                    input name="_name" required placeholder="New channel" aria-label="New channel";
                    select name="kind" aria-label="Kind" { @for kind in ChannelKind::WORDS { option { (kind) } } }
                    input.grow type="url" name="url" required placeholder="Its URL" aria-label="Its URL";
                    button { "Add" }
                }
            }
            (revealed())
        }
    })
}
