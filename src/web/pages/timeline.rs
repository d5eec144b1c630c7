//! What has been said and done on a card, and the two ways of saying more.

use maud::{Markup, html};

use crate::board::{ReadTx, Result};
use crate::model::api::views::{CardView, EntryView, TalkTurnView};
use crate::model::card::Status;
use crate::model::card::talk::TalkTurnStatus;
use crate::model::card::text_version::TextVersionSummary;
use crate::model::card::timeline::EntryType;
use crate::model::ids::CardRef;
use crate::web::output;
use crate::web::parts::{action, age, card_url, post, sentence};

pub fn timeline(tx: &ReadTx, card: &CardView) -> Result<Markup> {
    let name = &card.summary.card_ref;
    let versions = tx.text_version_summaries(card.summary.id)?;
    Ok(html! {
        section #timeline .stack {
            h2 { "Timeline" }
            ol.timeline {
                @for item in &card.timeline {
                    li id={ "entry-" (item.id) } { (entry(tx, item)) (replaced_texts(name, item, &versions)) }
                }
            }
            form #comment .stack data-api=(post(name, "comments")) {
                textarea name="body" rows="3" required aria-label="Comment" placeholder="Comment. The next agent on this card reads it." {}
                .row {
                    button { "Comment" }
                    button data-api=(post(name, "steer")) { "Steer now" }
                    @if card.summary.status == Status::Working { span.quiet { "Steering stops the agent, which goes on with your note." } }
                }
            }
        }
    })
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

fn entry(tx: &ReadTx, entry: &EntryView) -> Markup {
    let when = html! { span.quiet.end { (age(tx, entry.inserted_at)) " ago" } };
    if !entry.kind.is_comment() && entry.kind != EntryType::NodeFinished {
        let (first, rest) = entry.text().split_once('\n').unwrap_or((entry.text(), ""));
        return html! {
            .activity { span { strong { (entry.author.name) } " " (sentence(first)) } (when) }
            @if !rest.trim().is_empty() { details.indented { summary.quiet { "More" } (output::printed(rest)) } }
        };
    }
    html! {
        .panel.stack {
            .row {
                strong { (entry.author.name) }
                @if !matches!(entry.kind, EntryType::Comment | EntryType::NodeFinished) { span.pill { (entry.kind.as_str().replace('_', " ")) } }
                (when)
            }
            (output::of_entry(entry))
            @if let Some(receipt) = &entry.receipt {
                p.quiet {
                    "Given to " (receipt.node) @if receipt.session_kept { ", in its own session." } @else { ", in a new session." }
                    @if let Some(reply) = &receipt.reply { " It said: " (reply) }
                }
            } @else if entry.kind == EntryType::Steer {
                p.quiet { "Not given to an agent yet." }
            }
        }
    }
}

pub fn talk(card_ref: &CardRef, turns: &[TalkTurnView]) -> Markup {
    html! {
        section #talk .stack {
            h2 { "Talk" }
            @for turn in turns {
                .stack id=(turn.id) {
                    p { strong { (turn.author) } " " (turn.prompt) }
                    @if turn.status.is_live() {
                        .row data-running { span.pill.live { "Reading" } (action(&format!("POST /api/talk/turns/{}/stop", turn.id), "Stop")) }
                    } @else {
                        .panel.stack { @if turn.status == TalkTurnStatus::Failed { span { span.pill.bad { "Failed" } } } (output::of_turn(turn)) }
                    }
                }
            }
            form #ask .stack data-api=(post(card_ref, "talk")) {
                textarea name="prompt" rows="2" required aria-label="Ask the agent" placeholder="Ask the agent. It reads, and changes nothing." {}
                .row { button { "Ask" } }
            }
        }
    }
}
