//! Flows, stages, agents, keys and settings.

use serde_json::{Map, Value};

use super::cards::why;
use super::style::{BAD, QUIET, STRONG, paint};
use super::{indent, list, local, table};
use crate::model::api::views::{BudgetView, FlowView, RunnerReadiness, TemplateChanges};
use crate::model::board::access::{Key, UnusedLink};
use crate::model::board::settings::Settings;
use crate::model::board::stage::Stage;
use crate::model::flow::{Edge, Node, START};
use crate::model::harness::Agent;
use crate::model::protocol::HarnessList;
use crate::model::text;
use crate::model::webhooks::notification::ChannelView;
use crate::model::webhooks::trigger::TriggerView;

pub fn flows(flows: Vec<FlowView>) -> String {
    list(
        table(flows.iter().map(flow_row)),
        "The board has no flow. Add one with `relay flow-push KEY FILE`.",
    )
}

pub fn flow(view: FlowView) -> String {
    let mut page = format!("{}\n", table([flow_row(&view)]).concat());
    if let Some(problem) = &view.problem {
        page += &format!(
            "\n{} {}\n{} {}\n",
            problem.what,
            problem.why,
            paint(QUIET, "next:"),
            problem.fix
        );
    }
    page += &format!("\n{START} → {}\n", view.flow.first_node());
    let headings = table(view.flow.nodes.iter().map(node_row));
    for (node, heading) in view.flow.nodes.iter().zip(headings) {
        page += &format!("{heading}\n");
        let edge = |edge: &Edge| {
            let limit = edge
                .max_loops
                .map(|max| format!(", at most {}", text::count(max as usize, "time")));
            [edge.label(), format!("→ {}{}", edge.to, limit.unwrap_or_default())]
        };
        page += &indent(&table(view.flow.edges_from(&node.key).map(edge)).join("\n"), 2);
    }
    page
}

fn node_row(node: &Node) -> [String; 3] {
    let run = match &node.run {
        Some(run) => text::first_line(run, 60),
        None if node.runs_the_verify_command() => "the board's verify_command".to_owned(),
        None => String::new(),
    };
    [paint(STRONG, &node.key), node.kind.to_string(), paint(QUIET, run)]
}

fn flow_row(FlowView { flow, derived, problem }: &FlowView) -> [String; 4] {
    let stages =
        [derived.pulls_from.as_ref(), Some(&flow.trigger.stage), derived.lands_on.as_ref()];
    let state = match (flow.enabled, problem) {
        (Some(false), _) => "disabled".to_owned(),
        (_, Some(_)) => paint(BAD, "paused"),
        _ => String::new(),
    };
    let path = stages.into_iter().flatten().cloned().collect::<Vec<_>>().join(" → ");
    [paint(STRONG, &flow.key), format!("v{}", flow.version.unwrap_or_default()), path, state]
}

pub fn stages(stages: Vec<Stage>) -> String {
    let row = |stage: &Stage| {
        let target = stages.iter().find(|other| Some(other.id) == stage.reject_to_id);
        let notes = [
            stage.ai_enabled.then(|| "has a flow".to_owned()),
            stage.wip_limit.map(|limit| format!("WIP {limit}")),
            target.map(|target| format!("rejects to {}", target.name)),
        ];
        [
            stage.name.clone(),
            stage.kind.to_string(),
            notes.into_iter().flatten().collect::<Vec<_>>().join(", "),
        ]
    };
    table(stages.iter().map(row)).join("\n")
}

pub fn agents(agents: Vec<Agent>) -> String {
    table(
        agents
            .into_iter()
            .map(|agent| [agent.name, agent.harness, agent.model.unwrap_or_default()]),
    )
    .join("\n")
}

pub fn harnesses(all: HarnessList) -> String {
    table(
        all.harnesses
            .into_iter()
            .map(|harness| [harness.key, text::first_line(&String::from(harness.command), 70)]),
    )
    .join("\n")
}

pub fn keys(keys: Vec<Key>) -> String {
    let row = |key: Key| {
        let state = key.revoked_at.map_or(format!("made {}", local(key.created_at)), |at| {
            format!("revoked {}", local(at))
        });
        [key.id.to_string(), key.name, key.role.to_string(), paint(QUIET, state)]
    };
    table(keys.into_iter().map(row)).join("\n")
}

pub fn links(links: Vec<UnusedLink>) -> String {
    let row = |link: UnusedLink| {
        let expiry = format!("expires {}", local(link.expires_at));
        [link.id, link.name, link.role.to_string(), paint(QUIET, expiry)]
    };
    list(table(links.into_iter().map(row)), "There are no unused links.")
}

pub fn settings(settings: Map<String, Value>) -> String {
    table(settings.into_iter().map(|(name, value)| [name, setting(value)])).join("\n")
}

pub fn setting(value: Value) -> String {
    match value {
        Value::Null => paint(QUIET, "not set"),
        Value::String(text) => text,
        other => other.to_string(),
    }
}

pub fn template_changes(
    TemplateChanges { applied, mut changes, consequences }: TemplateChanges,
) -> String {
    if changes.is_empty() {
        return "The board already matches the template.".to_owned();
    }
    // A real change has told of them before it was made.
    if !applied {
        changes.extend(consequences);
    }
    let ending = if applied { "Applied. Every card was kept." } else { "Nothing was changed." };
    format!("The template's changes:\n{}{ending}", indent(&changes.join("\n"), 2))
}

pub fn readiness(runners: Vec<RunnerReadiness>) -> String {
    let line = |runner: &RunnerReadiness| match runner.lacks.as_slice() {
        [] => format!("\n{} is ready to run it.", runner.runner),
        lacks => format!("\n{} lacks {}.", runner.runner, lacks.join(", ")),
    };
    runners.iter().map(line).collect()
}

pub fn triggers(triggers: Vec<TriggerView>) -> String {
    let row = |trigger: TriggerView| {
        let next =
            trigger.next_at.map(|next| format!(", next {}", local(next))).unwrap_or_default();
        let last = trigger
            .last_firing
            .map(|firing| format!("{}: {}", local(firing.at), firing.sentence()));
        let source = trigger.url.or(trigger.rule.cron).unwrap_or_default() + &next;
        [
            paint(STRONG, trigger.name),
            source,
            format!("→ {}", trigger.stage),
            paint(QUIET, last.unwrap_or("never fired".to_owned())),
        ]
    };
    list(
        table(triggers.into_iter().map(row)),
        "The board has no trigger. See `relay trigger set --help`.",
    )
}

pub fn channels(channels: Vec<ChannelView>) -> String {
    let row = |channel: ChannelView| {
        let trouble = channel.trouble().map(|trouble| paint(BAD, trouble)).unwrap_or_default();
        [
            paint(STRONG, &channel.name),
            channel.kind.to_string(),
            channel.host.clone(),
            channel.subjects(),
            trouble,
        ]
    };
    list(
        table(channels.into_iter().map(row)),
        "The board has no channel. See `relay notify set --help`.",
    )
}

pub fn budget(budget: &BudgetView, settings: &Settings) -> String {
    let rows = budget.lines(settings).map(|(name, amount)| [paint(QUIET, name), amount]);
    let hold = budget.hold.as_ref().map(|hold| format!("\n\n{}", why(hold))).unwrap_or_default();
    let blind_spot = budget.blind_spot().map(|note| format!("\n\n{note}")).unwrap_or_default();
    format!(
        "Today, until {}:\n{}{hold}{blind_spot}",
        settings.local(budget.day_ends_at),
        indent(&table(rows).join("\n"), 2).trim_end(),
    )
}

pub fn unpriced(budget: &BudgetView) -> String {
    budget.blind_spot().map(|sentence| format!("\n{sentence}")).unwrap_or_default()
}
