//! What has been said and done on a card, in order and in sentences. Talk is among it.

use itertools::Itertools;
use maud::{Markup, html};

use crate::board::{ReadTx, Result};
use crate::model::api::endpoints;
use crate::model::api::views::{CardView, EntryView, TalkTurnView};
use crate::model::card::talk::TalkTurnStatus;
use crate::model::card::text_version::TextVersionSummary;
use crate::model::card::timeline::{AuthorType, EntryType};
use crate::model::ids::CardRef;
use crate::model::text;
use crate::model::time::Time;
use crate::web::components::{action_that_says, age, card_url, sentence};
use crate::web::output;

/// How an entry's text makes a sentence with its author.
enum Wording {
    /// The text is the author's own words, and this says what they did in writing them.
    Quotation(&'static str),
    /// The text says what the author did, and begins with the verb.
    Action,
    /// The text is a sentence by itself.
    Statement,
}

pub fn entries(tx: &ReadTx, card: &CardView) -> Result<Markup> {
    let card_ref = &card.summary.card_ref;
    let versions = tx.text_version_summaries(card.summary.id)?;
    let turns = tx.turns(card_ref.as_str())?;
    let entries = card.timeline.iter().map(|entry| {
        let markup = html! {
            li id={ "entry-" (entry.id) } {
                (one_entry(tx, entry))
                (replaced_texts(card_ref, entry, &versions))
            }
        };
        (entry.inserted_at, markup)
    });
    let turns = turns.iter().map(|turn| (turn.created_at, talk_turn(tx, turn)));
    let in_order = entries.merge_by(turns, |(entry_at, _), (turn_at, _)| entry_at <= turn_at);
    Ok(html! { ol.timeline { @for (_, markup) in in_order { (markup) } } })
}

fn wording(entry: &EntryView) -> Wording {
    let is_by_relay = entry.author.kind == AuthorType::Relay;
    match entry.kind {
        EntryType::Comment => Wording::Quotation("commented"),
        EntryType::OutsideComment => Wording::Quotation("wrote"),
        EntryType::Question => Wording::Quotation("asked"),
        EntryType::Answer => Wording::Quotation("answered"),
        EntryType::ChangesRequested => Wording::Quotation("requested changes"),
        EntryType::Steer => Wording::Quotation("steered the agent"),
        EntryType::NodeFinished => Wording::Quotation("reported on a step"),
        // Relay raises an alarm, and a person acknowledges it.
        EntryType::Alarm | EntryType::AgentChanged if is_by_relay => Wording::Statement,
        EntryType::Alarm
        | EntryType::Created
        | EntryType::Edited
        | EntryType::Moved
        | EntryType::OwnersChanged
        | EntryType::AgentChanged
        | EntryType::Tried
        | EntryType::Attached
        | EntryType::Approved
        | EntryType::Archived
        | EntryType::Restored
        | EntryType::RunStarted
        | EntryType::RunResumed
        | EntryType::RunCancelled
        | EntryType::TookIn
        | EntryType::SteppedIn
        | EntryType::Restacked
        | EntryType::Rewound
        | EntryType::Reverted
        | EntryType::Landed => Wording::Action,
        EntryType::Receipt
        | EntryType::RunWaiting
        | EntryType::RunParked
        | EntryType::RunFailed
        | EntryType::RevertedWithGit
        | EntryType::IssueChanged
        | EntryType::Salvaged => Wording::Statement,
    }
}

fn one_entry(tx: &ReadTx, entry: &EntryView) -> Markup {
    let author = &entry.author.name;
    let (first_line, rest) = entry.text().split_once('\n').unwrap_or((entry.text(), ""));
    let line = match wording(entry) {
        Wording::Quotation(verb) => {
            return html! {
                .panel.stack {
                    (byline(tx, author, verb, entry.inserted_at))
                    (output::of_entry(entry))
                    (steer_receipt(entry))
                    @if entry.kind == EntryType::OutsideComment {
                        p.quiet { "They have no write access, so no agent is shown this." }
                    }
                }
            };
        }
        Wording::Action => {
            html! { strong { (author) } " " (sentence(&text::uncapitalised(first_line))) }
        }
        Wording::Statement => sentence(first_line),
    };
    html! {
        .activity { span { (line) } (time_ago(tx, entry.inserted_at)) }
        @if !rest.is_empty() { .indented { (output::folded(rest)) } }
    }
}

fn byline(tx: &ReadTx, author: &str, verb: &str, at: Time) -> Markup {
    html! { .activity { span { strong { (author) } " " (verb) ":" } (time_ago(tx, at)) } }
}

fn time_ago(tx: &ReadTx, at: Time) -> Markup {
    html! { span.end { (age(tx, at)) " ago" } }
}

/// Whether a steer has reached an agent, and what that said.
fn steer_receipt(entry: &EntryView) -> Markup {
    html! {
        @if let Some(receipt) = &entry.receipt {
            p.quiet {
                "It was given to " (receipt.node)
                @if receipt.session_kept { ", in its own session." } @else { ", in a new session." }
                @if let Some(reply) = &receipt.reply { " It said: " (reply) }
            }
        } @else if entry.kind == EntryType::Steer {
            p.quiet { "No agent has been given it yet." }
        }
    }
}

/// Links to the texts that the entry's change replaced.
fn replaced_texts(
    card_ref: &CardRef,
    entry: &EntryView,
    versions: &[TextVersionSummary],
) -> Markup {
    let replaced: Vec<_> = versions.iter().filter(|version| version.entry_id == entry.id).collect();
    html! {
        @if !replaced.is_empty() {
            .row.indented.quiet {
                @for version in replaced {
                    a href=(card_url(card_ref, &format!("/history/{}", version.id))) {
                        "Earlier " (version.field.label())
                    }
                }
            }
        }
    }
}

fn talk_turn(tx: &ReadTx, turn: &TalkTurnView) -> Markup {
    let stop = endpoints::STOP_TURN.at(&turn.id);
    html! {
        li.panel.list id=(turn.id) {
            .stack {
                (byline(tx, &turn.author, "asked the agent", turn.created_at))
                p.as-typed { (turn.prompt) }
            }
            @if turn.status.is_live() {
                .row data-running {
                    span.pill.live { "The agent is reading" }
                    (action_that_says(stop, "Stop", "Stopped."))
                }
            } @else {
                .stack {
                    @match turn.status {
                        TalkTurnStatus::Done => p.quiet { strong { "Agent" } " replied:" },
                        TalkTurnStatus::Failed => p.error-text { "The agent could not reply." },
                        _ => {}
                    }
                    (output::of_turn(turn))
                }
            }
        }
    }
}
