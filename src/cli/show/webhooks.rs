//! Triggers, and the channels that notifications go to.

use super::layout::{indent, local, or_if_empty, table};
use super::style::{BAD, QUIET, STRONG, paint};
use crate::model::webhooks::notification::ChannelView;
use crate::model::webhooks::trigger::TriggerView;

pub fn triggers(triggers: Vec<TriggerView>, names_the_repo: bool) -> String {
    let if_empty = "The board has no trigger. See `relay trigger set --help`.";
    let notes: String = triggers.iter().map(sync_note).collect();
    let rows = triggers.into_iter().map(|trigger| trigger_row(trigger, names_the_repo));
    or_if_empty(table(rows) + &notes, if_empty)
}

pub fn saved_trigger(trigger: TriggerView, names_the_repo: bool) -> String {
    let place = place_of_its_cards(&trigger, names_the_repo);
    let mut rows = Vec::new();
    for (name, value) in [
        ("Polls", trigger.rule.polled_issues().map(|issues| issues + ", with a runner's `gh`")),
        ("URL", trigger.url),
        ("Secret", trigger.secret.map(|secret| format!("{secret} (shown only this once)"))),
        ("Event", trigger.rule.event),
        ("When", trigger.rule.when.map(String::from)),
        ("Next", trigger.next_at.map(|time| time.to_string())),
    ] {
        if let Some(value) = value {
            rows.push([name.to_owned(), value]);
        }
    }
    let facts = indent(&table(rows), 2);
    format!("Saved the trigger {}. Its cards go to {place}.\n{facts}", trigger.name)
}

pub fn channels(channels: Vec<ChannelView>) -> String {
    let if_empty = "The board has no channel. See `relay notify set --help`.";
    or_if_empty(table(channels.iter().map(channel_row)), if_empty)
}

pub fn saved_channel(ChannelView { name, secret, .. }: ChannelView) -> String {
    let mut lines = format!("Saved the channel {name}. Try it with `relay notify test {name}`.");
    if let Some(secret) = secret {
        lines += &format!("\nIts signing secret is shown only this once:\n  {secret}");
    }
    lines
}

fn place_of_its_cards(trigger: &TriggerView, names_the_repo: bool) -> String {
    if names_the_repo {
        format!("{}, in {}", trigger.stage, trigger.repo)
    } else {
        trigger.stage.clone()
    }
}

fn trigger_row(trigger: TriggerView, names_the_repo: bool) -> [String; 4] {
    let place = place_of_its_cards(&trigger, names_the_repo);
    let polled = trigger.rule.polled_issues();
    let mut source = trigger.url.or(trigger.rule.cron).or(polled).unwrap_or_default();
    if let Some(next) = trigger.next_at {
        source += &format!(", next {}", local(next));
    }
    let last = match trigger.last_firing {
        Some(firing) => format!("{}: {}", local(firing.at), firing.sentence()),
        None => "never fired".to_owned(),
    };
    [paint(STRONG, trigger.name), source, format!("→ {place}"), paint(QUIET, last)]
}

/// A paragraph on how a trigger's issues are being synced, if they are.
fn sync_note(trigger: &TriggerView) -> String {
    let Some(sync) = &trigger.sync else { return String::new() };
    let summary = sync.summary(local).join("\n  ");
    let mut note = format!("\n\n{}: {summary}", paint(STRONG, &trigger.name));
    if let Some(problem) = &sync.problem {
        note += &format!("\n  {}\n  {}", paint(BAD, &problem.detail), problem.fix);
    }
    note
}

fn channel_row(channel: &ChannelView) -> [String; 5] {
    let trouble = match channel.trouble() {
        Some(trouble) => paint(BAD, trouble),
        None => String::new(),
    };
    let name = paint(STRONG, &channel.name);
    [name, channel.kind.to_string(), channel.host.clone(), channel.subjects(), trouble]
}
