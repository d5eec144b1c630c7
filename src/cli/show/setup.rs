//! Stages, agents, harnesses, settings, the budget and templates.

use serde_json::{Map, Value};

use super::layout::{indent, json_value, table};
use super::style::{QUIET, paint};
use super::why::why;
use crate::model::api::views::{BudgetView, TemplateChanges};
use crate::model::board::settings::Settings;
use crate::model::board::stage::Stage;
use crate::model::harness::{Agent, Harness};
use crate::model::protocol::HarnessList;
use crate::model::text;

pub fn stages(stages: Vec<Stage>) -> String {
    table(stages.iter().map(|stage| stage_row(stage, &stages)))
}

fn stage_row(stage: &Stage, all: &[Stage]) -> [String; 3] {
    let mut notes = Vec::new();
    if stage.ai_enabled {
        notes.push("has a flow".to_owned());
    }
    if let Some(limit) = stage.wip_limit {
        notes.push(format!("WIP {limit}"));
    }
    if let Some(target) = all.iter().find(|other| Some(other.id) == stage.reject_to_id) {
        notes.push(format!("rejects to {}", target.name));
    }
    [stage.name.clone(), stage.kind.to_string(), notes.join(", ")]
}

pub fn agents(agents: Vec<Agent>) -> String {
    let row = |agent: Agent| [agent.name, agent.harness, agent.model.unwrap_or_default()];
    table(agents.into_iter().map(row))
}

pub fn harnesses(list: HarnessList) -> String {
    let row =
        |harness: Harness| [harness.key, text::first_line(&String::from(harness.command), 70)];
    table(list.harnesses.into_iter().map(row))
}

pub fn settings(settings: Map<String, Value>) -> String {
    table(settings.into_iter().map(|(name, value)| [name, json_value(&value)]))
}

pub fn budget(budget: &BudgetView, settings: &Settings) -> String {
    let rows = budget.lines(settings).map(|(name, amount)| [paint(QUIET, name), amount]);
    let figures = indent(&table(rows), 2);
    let day_end = settings.local(budget.day_ends_at);
    let mut paragraphs = vec![format!("Today, until {day_end}:\n{}", figures.trim_end())];
    if let Some(hold) = &budget.hold {
        paragraphs.push(why(hold));
    }
    if let Some(note) = budget.blind_spot() {
        paragraphs.push(note);
    }
    paragraphs.join("\n\n")
}

pub fn template_changes(template: TemplateChanges) -> String {
    let TemplateChanges { applied, mut changes, consequences } = template;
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
