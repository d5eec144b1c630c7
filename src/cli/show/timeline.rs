//! What has happened and been said on a card: its timeline, and its talk.

use itertools::Itertools;

use super::layout::{abridged, indent, local, or_if_empty};
use super::style::{QUIET, STRONG, WAITING, paint};
use crate::model::api::views::{EntryView, SteerReceipt, TalkTurnView};
use crate::model::card::timeline::{AuthorType, EntryType};

pub fn timeline(entries: &[EntryView]) -> String {
    let mut page = String::new();
    for entry in entries {
        let time = paint(QUIET, local(entry.inserted_at));
        let content = if entry.kind.is_comment() { comment(entry) } else { activity(entry) };
        page += &format!("{time}  {content}");
    }
    page
}

pub fn talk(turns: Vec<TalkTurnView>) -> String {
    or_if_empty(turns.iter().map(turn).join("\n"), "Nobody has asked its agent anything.")
}

fn comment(entry: &EntryView) -> String {
    let is_a_commands_output =
        entry.kind == EntryType::ChangesRequested && entry.author.kind == AuthorType::Relay;
    let body = if is_a_commands_output {
        abridged(entry.text(), "relay logs REF --all")
    } else {
        entry.text().to_owned()
    };
    let kind = entry.kind.as_str().replace('_', " ");
    let mut lines = format!("{}, {kind}:\n{}", entry.author.name, indent(&body, 4));
    if let Some(receipt) = &entry.receipt {
        lines += &indent(&paint(QUIET, describe_receipt(receipt)), 4);
    } else if entry.kind == EntryType::Steer {
        lines += &indent(&paint(WAITING, "Not given to an agent yet."), 4);
    }
    lines
}

fn describe_receipt(receipt: &SteerReceipt) -> String {
    let session = if receipt.session_kept { "its own session" } else { "a new session" };
    let mut sentence = format!("Given to {}, in {session}.", receipt.node);
    if let Some(reply) = &receipt.reply {
        sentence += &format!(" It said: {reply}");
    }
    sentence
}

fn activity(entry: &EntryView) -> String {
    let ends_in_output =
        matches!(entry.kind, EntryType::RunFailed | EntryType::RunParked | EntryType::Receipt);
    let text = if ends_in_output {
        abridged(entry.text(), "relay logs REF")
    } else {
        entry.text().to_owned()
    };
    let (first_line, rest) = text.split_once('\n').unwrap_or((&text, ""));
    format!("{}: {first_line}\n{}", entry.author.name, indent(rest, 4))
}

fn turn(turn: &TalkTurnView) -> String {
    let time = paint(QUIET, local(turn.created_at));
    let question = format!("{time}  {}:\n{}", turn.author, indent(&turn.prompt, 4));
    let reply = match &turn.reply {
        Some(reply) => reply.clone(),
        None => format!("({})", turn.status),
    };
    format!("{question}{}\n{}", paint(STRONG, "Agent:"), indent(&reply, 4))
}
