//! Triggers: webhooks and schedules that make cards.

use croner::parser::{CronParser, FixedTimeRule};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::model::board::settings::Settings;
use crate::model::board::stage::StageName;
use crate::model::embedded;
use crate::model::ids::{CardRef, RepoId, StageId};
use crate::model::input::document;
use crate::model::input::json_path::{Condition, JsonPath};
use crate::model::input::limits;
use crate::model::text;
use crate::model::time::{self, Time};
use crate::model::vocabulary::vocabulary;

/// A trigger to add or replace. A preset fills in whatever is left out.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NewTrigger {
    /// `github-issue` or `github-workflow`.
    pub preset: Option<String>,
    /// For `github-issue`: the label that makes a card.
    pub label: Option<String>,
    /// For `github-workflow`: the branch whose failures make one.
    pub branch: Option<String>,
    /// Makes it a schedule, and not a webhook.
    pub cron: Option<String>,
    pub time_zone: Option<String>,
    /// The `X-GitHub-Event` that a delivery must have.
    pub event: Option<String>,
    pub when: Option<Condition>,
    pub title: Option<String>,
    pub description: Option<String>,
    /// Firings with the same subject share one open card. The default is the title.
    pub subject: Option<String>,
    pub tag: Option<String>,
    pub stage: Option<StageName>,
    /// The name of its cards' repository. The default is the one that it has, or else the first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repo: Option<String>,
    /// The default is the one that it has, or a new one.
    pub secret: Option<String>,
}

/// A webhook or a schedule that makes cards.
#[derive(Clone, Debug)]
pub struct Trigger {
    pub name: String,
    pub rule: TriggerRule,
    pub repo_id: RepoId,
    /// `None` is the first stage.
    pub stage_id: Option<StageId>,
    pub secret: String,
    pub next_at: Option<Time>,
    pub last_firing: Option<TriggerFiring>,
}

/// When a trigger fires, and what its cards say. `title`, `description` and `subject` may hold
/// paths into the body, such as `{.issue.title}`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TriggerRule {
    pub cron: Option<String>,
    /// The default is the board's.
    pub time_zone: Option<String>,
    pub event: Option<String>,
    pub when: Option<Condition>,
    pub title: String,
    pub description: Option<String>,
    pub subject: Option<String>,
    pub tag: Option<String>,
}

/// A trigger as the API shows it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TriggerView {
    pub name: String,
    #[serde(flatten)]
    pub rule: TriggerRule,
    pub stage: String,
    /// The name of its cards' repository.
    #[serde(default)]
    pub repo: String,
    /// Where a webhook takes deliveries.
    pub url: Option<String>,
    /// Only in the reply that makes it.
    pub secret: Option<String>,
    pub next_at: Option<Time>,
    pub last_firing: Option<TriggerFiring>,
}

/// What came of one time that a trigger fired.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TriggerFiring {
    pub result: TriggerFiringResult,
    #[serde(rename = "ref")]
    pub card_ref: Option<CardRef>,
    pub at: Time,
}

vocabulary! {
    /// Whether a firing made a card, or why not.
    TriggerFiringResult {
        Created = "created",
        Filtered = "filtered",
        Redelivered = "redelivered",
        StillOpen = "still_open",
    }
}

impl TriggerFiring {
    pub fn sentence(&self) -> String {
        let card = self.card_ref.as_ref().map_or("", CardRef::as_str);
        match self.result {
            TriggerFiringResult::Created => format!("Created {card}."),
            TriggerFiringResult::Filtered => {
                "The delivery did not match, so no card was made.".to_owned()
            }
            TriggerFiringResult::Redelivered => {
                "That delivery had come before, so no card was made.".to_owned()
            }
            TriggerFiringResult::StillOpen => format!("{card} is still open, so no card was made."),
        }
    }
}

impl NewTrigger {
    pub fn presets() -> impl Iterator<Item = &'static str> {
        embedded::TRIGGERS.iter().map(|(name, _)| *name)
    }

    pub fn rule(&self, base_branch: &str) -> Result<TriggerRule, String> {
        let preset = match &self.preset {
            Some(name) => self.expand(name, base_branch)?,
            None => NewTrigger::default(),
        };
        let given = |text: &Option<String>| text.clone().filter(|text| !text.trim().is_empty());
        let rule = TriggerRule {
            cron: given(&self.cron),
            time_zone: given(&self.time_zone),
            event: given(&self.event).or(preset.event),
            when: self.when.clone().or(preset.when),
            title: given(&self.title)
                .or(preset.title)
                .ok_or("A trigger needs a title for its cards, or a preset. Give one.")?,
            description: given(&self.description).or(preset.description),
            subject: given(&self.subject).or(preset.subject),
            tag: given(&self.tag).or(preset.tag),
        };
        if rule.cron.is_some() && (rule.event.is_some() || rule.when.is_some()) {
            return Err("A schedule has no deliveries to filter. Remove the cron line, or the \
                        preset, event and condition."
                .to_owned());
        }
        for (option, value, preset) in
            [("label", &self.label, "github-issue"), ("branch", &self.branch, "github-workflow")]
        {
            if value.is_some() && self.preset.as_deref() != Some(preset) {
                return Err(format!(
                    "Only the preset {preset} takes a {option}. Name that preset, or use a condition."
                ));
            }
        }
        for template in [&rule.title].into_iter().chain(&rule.description).chain(&rule.subject) {
            fill(template, &Value::Null)?;
        }
        Ok(rule)
    }

    fn expand(&self, name: &str, base_branch: &str) -> Result<NewTrigger, String> {
        let found = embedded::TRIGGERS.iter().find(|(known, _)| *known == name);
        let (_, source) = found.ok_or_else(|| {
            format!("There is no preset {name:?}. {}", text::suggest(name, Self::presets()))
        })?;
        let mut preset = document::parse_json(source.as_bytes())?;
        let label = json!(self.label.as_deref().unwrap_or("relay"));
        let branch = json!(self.branch.as_deref().unwrap_or(base_branch));
        preset["when"] = preset["when"]
            .as_str()
            .unwrap_or_default()
            .replace("$BRANCH", &branch.to_string())
            .replace("$LABEL", &label.to_string())
            .into();
        document::from_value(&preset)
    }
}

impl TriggerRule {
    /// Whether passing tests settle its cards: it is a schedule, or hears of CI's runs. They would not
    /// settle a card for someone's issue.
    pub fn is_about_the_build(&self) -> bool {
        self.cron.is_some() || self.event.as_deref() == Some("workflow_run")
    }

    /// When a schedule next fires. It is `None` for a webhook.
    pub fn next_after(&self, now: Time, settings: &Settings) -> Result<Option<Time>, String> {
        let zone = time::zone(self.time_zone.as_ref().unwrap_or(&settings.time_zone))?;
        let Some(line) = &self.cron else { return Ok(None) };
        let cron =
            CronParser::builder().fixed_time_rule(FixedTimeRule::NoWildcard).build().parse(line);
        let example = "Write it like \"0 3 * * 1-5\".";
        let cron =
            cron.map_err(|error| format!("{line:?} is not a schedule ({error}). {example}"))?;
        let whole_second = Time(now.0 - now.0 % 1000).in_zone(&zone);
        let next = cron
            .find_next_occurrence(&whole_second, false)
            .map_err(|_| format!("{line:?} is not a schedule that will ever fire. {example}"))?;
        Ok(Some(next.timestamp().into()))
    }
}

/// Replaces each `{.path}` by what the body has there, in one pass, until the text is full.
pub fn fill(template: &str, body: &Value) -> Result<String, String> {
    let mut filled = String::new();
    let mut rest = template;
    while let Some(start) = rest.find("{.") {
        let (path, after) = rest[start + 1..]
            .split_once('}')
            .ok_or_else(|| format!("{template:?} has a {{ that is never closed. Close it."))?;
        let path = JsonPath::try_from(path.to_owned()).map_err(|reason| reason + ".")?;
        let room = limits::TEXT_BYTES.saturating_sub(filled.len());
        let found = if room > 0 { path.find(body) } else { Vec::new() };
        let words: Vec<_> = found
            .into_iter()
            .map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned))
            .collect();
        filled.extend([&rest[..start], text::head(&words.join(", "), room)]);
        rest = after;
    }
    Ok(filled + rest)
}
