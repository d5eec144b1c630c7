//! Channels, which notifications go to.

use maud::{Markup, html};

use super::fields::{folded_form, new_name, replacement_secret, revealed_secret};
use crate::board::{ReadTx, Result};
use crate::model::api::endpoints;
use crate::model::webhooks::notification::{ChannelKind, ChannelView, NotificationEvent};
use crate::web::components::{action_that_says, options};

pub fn section(tx: &ReadTx) -> Result<Markup> {
    Ok(html! {
        section #channels .stack {
            h2 { "Notifications" }
            p.quiet {
                "A channel is told when a card needs a person or lands, and when work has stopped."
            }
            .panel.list {
                @for channel in tx.channels()? { (row(tx, &channel)) }
                form #add-channel .row data-api=(endpoints::PUT_CHANNEL.at_form_field("_name"))
                    data-adds data-reveals="secret" {
                    (new_name("New channel"))
                    select name="kind" aria-label="Kind" { (options(ChannelKind::WORDS, None)) }
                    input.grow type="url" name="url" required
                        placeholder="Its URL" aria-label="Its URL";
                    button { "Add" }
                }
            }
            (revealed_secret())
        }
    })
}

fn row(tx: &ReadTx, channel: &ChannelView) -> Markup {
    let name = &channel.name;
    let test = endpoints::TEST_CHANNEL.at(name);
    let remove = endpoints::REMOVE_CHANNEL.at(name);
    html! {
        .stack id={ "channel-" (name) } {
            .row {
                strong { (name) }
                span.pill { (channel.kind) }
                span.grow.quiet { (channel.host) ", " (channel.subjects()) }
                (action_that_says(test, "Send a test", "The test arrived."))
                form data-api=(remove) data-confirm={ "Remove the channel " (name) "?" } {
                    button.plain { "Remove" }
                }
            }
            @if let Some(trouble) = channel.trouble() { p.error-text { (trouble) } }
            (folded_form(tx, name, edit_form(channel)))
        }
    }
}

fn edit_form(channel: &ChannelView) -> Markup {
    let secret_label = match channel.kind {
        ChannelKind::Webhook => Some("Signing secret"),
        ChannelKind::Ntfy => Some("Access token"),
        ChannelKind::Slack | ChannelKind::Discord => None,
    };
    html! {
        form.stack id={ "edit-channel-" (channel.name) } aria-label=(channel.name)
            data-api=(endpoints::PUT_CHANNEL.at(&channel.name)) data-reveals="secret" {
            .fields {
                label {
                    "Kind"
                    select name="kind" { (options(ChannelKind::WORDS, Some(channel.kind.as_str()))) }
                }
                (replacement_secret("URL", "url"))
                @if let Some(label) = secret_label { (replacement_secret(label, "secret")) }
            }
            @if secret_label.is_some() {
                p.quiet { "The old secret is never sent to another host, or another kind of channel." }
            }
            fieldset {
                legend.quiet { "Tell it only when (with no tick, it is told everything)" }
                .row.tick-boxes { @for &event in NotificationEvent::ALL { (event_box(channel, event)) } }
            }
            .row { button { "Save" } }
        }
    }
}

fn event_box(channel: &ChannelView, event: NotificationEvent) -> Markup {
    let label = match event {
        NotificationEvent::NeedsInput => "A card needs input",
        NotificationEvent::InReview => "A card is in review",
        NotificationEvent::Failed => "A card fails",
        NotificationEvent::Landed => "A card lands",
        NotificationEvent::Stopped => "Work has stopped",
        // A test is sent whatever the channel has chosen.
        NotificationEvent::Test => return html! {},
    };
    html! {
        label.choice {
            input type="checkbox" name="events" data-as="list-item" value=(event)
                checked[channel.events.contains(&event)];
            (label)
        }
    }
}
