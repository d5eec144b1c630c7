//! Triggers: webhooks, schedules and polls that make cards.

use croner::parser::{CronParser, FixedTimeRule};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::model::board::settings::Settings;
use crate::model::board::stage::StageName;
use crate::model::card::timeline::Author;
use crate::model::embedded;
use crate::model::forge::issue::Forge;
use crate::model::ids::{CardRef, RepoId, StageId};
use crate::model::input::document;
use crate::model::input::json_path::{Condition, JsonPath};
use crate::model::input::limits;
use crate::model::text;
use crate::model::time::{self, Time};
use crate::model::vocabulary::vocabulary;

const DEFAULT_LABEL: &str = "relay";

/// A trigger to add or replace. A preset fills in whatever is left out.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NewTrigger {
    /// `github-issue` or `github-workflow`.
    pub preset: Option<String>,
    /// Makes it a poll of this forge's issues, and not a webhook.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub poll: Option<Forge>,
    /// For a poll and for `github-issue`: the label that makes a card.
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

/// A webhook, a schedule or a poll that makes cards.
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
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct TriggerRule {
    /// For a poll: whose issues it reads.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub poll: Option<Forge>,
    /// For a poll: the label that makes a card.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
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
    /// For a poll, and for a webhook whose deliveries runners have had to check.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sync: Option<SyncView>,
}

/// How runners' reading and writing of a trigger's issues stands.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SyncView {
    /// When a sync last ended without trouble, and on which runner.
    pub synced_at: Option<Time>,
    pub runner: Option<String>,
    /// How many open issues with the label have a card, and how many have been refused one.
    pub with_a_card: usize,
    pub passed_over: usize,
    /// A sentence for each of the first few that have been refused.
    pub why_passed_over: Vec<String>,
    /// How many delivered issues wait for a runner to check who labelled them.
    pub held: usize,
    pub problem: Option<SyncProblem>,
}

/// What keeps a trigger's issues from being read or written, and what to do about it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SyncProblem {
    pub detail: String,
    pub fix: String,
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
        HasACard = "has_a_card",
        Restored = "restored",
        AwaitsARunner = "awaits_a_runner",
        NotAWriter = "not_a_writer",
    }
}

impl Trigger {
    /// Who its cards are created by.
    pub fn author(&self) -> Author {
        Author { name: format!("Trigger {}", self.name), ..Author::relay() }
    }
}

impl SyncView {
    /// Says in lines of sentences what the syncs have found. `when` words a time.
    pub fn summary(&self, when: impl Fn(Time) -> String) -> Vec<String> {
        let mut sentences = vec![match (self.synced_at, &self.runner) {
            (Some(at), Some(runner)) => format!("Last synced {}, by {runner}.", when(at)),
            (Some(at), None) => format!("Last synced {}.", when(at)),
            (None, _) => "Not synced yet.".to_owned(),
        }];
        if self.with_a_card > 0 {
            sentences.push(format!("Following {}.", text::count(self.with_a_card, "open issue")));
        }
        if self.held > 0 {
            let issues = text::count(self.held, "issue");
            sentences
                .push(format!("Holding {issues} until a runner has checked who labelled each."));
        }
        let mut lines = vec![sentences.join(" ")];
        if self.passed_over > 0 {
            lines.push(format!(
                "Passed over {}. To have one taken, read it, remove its label and add it again.",
                text::count(self.passed_over, "issue")
            ));
            lines.extend(self.why_passed_over.iter().cloned());
        }
        lines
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
            TriggerFiringResult::HasACard => format!("That issue has a card already, {card}."),
            TriggerFiringResult::Restored => format!("Restored {card}."),
            TriggerFiringResult::AwaitsARunner => "A runner will ask GitHub.".to_owned(),
            TriggerFiringResult::NotAWriter => {
                "Nobody with write access gave the label, so no card was made.".to_owned()
            }
        }
    }
}

impl NewTrigger {
    pub fn presets() -> impl Iterator<Item = &'static str> {
        embedded::TRIGGERS.iter().map(|(name, _)| *name)
    }

    pub fn rule(&self, base_branch: &str) -> Result<TriggerRule, String> {
        if let Some(forge) = self.poll {
            return self.rule_of_a_poll(forge);
        }
        let preset = match &self.preset {
            Some(name) => self.expand(name, base_branch)?,
            None => NewTrigger::default(),
        };
        let rule = TriggerRule {
            poll: None,
            label: None,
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

    fn rule_of_a_poll(&self, forge: Forge) -> Result<TriggerRule, String> {
        let others = [
            ("preset", given(&self.preset).is_some()),
            ("branch", given(&self.branch).is_some()),
            ("schedule", given(&self.cron).is_some()),
            ("time zone", given(&self.time_zone).is_some()),
            ("event", given(&self.event).is_some()),
            ("condition", self.when.is_some()),
            ("title", given(&self.title).is_some()),
            ("description", given(&self.description).is_some()),
            ("subject", given(&self.subject).is_some()),
            ("secret", given(&self.secret).is_some()),
        ];
        if let Some((option, _)) = others.iter().find(|(_, is_given)| *is_given) {
            return Err(format!(
                "A poll takes only a label, a stage, a repository and a tag. Leave out the {option}."
            ));
        }
        let label = text::one_line(given(&self.label).as_deref().unwrap_or(DEFAULT_LABEL));
        if label.contains(',') {
            return Err(format!(
                "{} would read {label:?} as several labels. Choose one without a comma.",
                forge.label()
            ));
        }
        Ok(TriggerRule {
            poll: Some(forge),
            label: Some(label),
            title: "{.issue.title}".to_owned(),
            tag: given(&self.tag),
            ..TriggerRule::default()
        })
    }

    fn expand(&self, name: &str, base_branch: &str) -> Result<NewTrigger, String> {
        let found = embedded::TRIGGERS.iter().find(|(known, _)| *known == name);
        let (_, source) = found.ok_or_else(|| {
            format!("There is no preset {name:?}. {}", text::suggest(name, Self::presets()))
        })?;
        let mut preset = document::parse_json(source.as_bytes())?;
        let label = json!(self.label.as_deref().unwrap_or(DEFAULT_LABEL));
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

    pub fn is_a_webhook(&self) -> bool {
        self.cron.is_none() && self.poll.is_none()
    }

    /// For a poll: what it reads, such as `GitHub issues labelled relay`.
    pub fn polled_issues(&self) -> Option<String> {
        Some(format!("{} issues labelled {}", self.poll?.label(), self.label.as_ref()?))
    }

    /// When a schedule next fires. It is `None` for any other trigger.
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

/// An option's text, unless that is blank.
fn given(text: &Option<String>) -> Option<String> {
    text.clone().filter(|text| !text.trim().is_empty())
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
