//! Programs' output, and the texts that may hold some. Output is never read as Markdown.

use maud::{Markup, html};

use super::components::sentence;
use super::markdown::markdown;
use crate::model::api::views::{AttemptView, EntryView, TalkTurnView};
use crate::model::card::talk::TalkTurnStatus;
use crate::model::card::timeline::{AuthorType, EntryType};
use crate::model::flow::NodeType;
use crate::model::run::Outcome;
use crate::model::run::output::split_prose;

/// Output in a box that opens at its end, which is where a command says why it failed.
pub fn printed(text: &str) -> Markup {
    let text = text.trim_start_matches('\n').trim_end();
    html! { pre.output.from-its-end tabindex="0" { span { (text) } } }
}

/// Output that is folded away until it is asked for. Blank output gives nothing.
pub fn folded(text: &str) -> Markup {
    html! {
        @if !text.trim().is_empty() {
            details { summary.quiet { "More" } (printed(text)) }
        }
    }
}

/// The text of a comment, or of a node's summary.
pub fn of_entry(entry: &EntryView) -> Markup {
    match entry.kind {
        EntryType::ChangesRequested | EntryType::NodeFinished
            if entry.author.kind == AuthorType::Relay =>
        {
            message_and_output(entry.text())
        }
        EntryType::NodeFinished => prose_and_output(entry.split_prose()),
        _ => markdown(entry.text()),
    }
}

/// An attempt's detail, if it has one.
pub fn of_attempt(attempt: &AttemptView) -> Markup {
    let Some(detail) = &attempt.detail else { return html! {} };
    let is_blocked = attempt.outcome == Some(Outcome::Blocked);
    if attempt.node_type == NodeType::Agent && !is_blocked {
        prose_and_output(split_prose(detail, attempt.prose_bytes))
    } else {
        message_and_output(detail)
    }
}

/// The reply to a talk turn that has ended.
pub fn of_turn(turn: &TalkTurnView) -> Markup {
    let reply = turn.reply.as_deref().unwrap_or("Stopped.");
    if turn.status == TalkTurnStatus::Failed { message_and_output(reply) } else { markdown(reply) }
}

/// A line from Relay, and then what a program printed.
fn message_and_output(text: &str) -> Markup {
    let (message, output) = text.split_once('\n').unwrap_or((text, ""));
    let has_a_command_of_several_lines = message.matches('`').count() % 2 == 1;
    if has_a_command_of_several_lines {
        return printed(text);
    }
    html! {
        p { (sentence(message)) }
        @if !output.trim().is_empty() { (printed(output)) }
    }
}

/// An agent's Markdown, and then any output that Relay has put after it.
fn prose_and_output((prose, output): (&str, &str)) -> Markup {
    html! {
        (markdown(prose))
        @if !output.is_empty() { (printed(output)) }
    }
}
