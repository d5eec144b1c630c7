//! A template: the stages, flows, agents and settings that a board is made from.

use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value};

use crate::model::board::settings::Settings;
use crate::model::board::stage::{self, Category, StageType, Sublane, same_name};
use crate::model::embedded;
use crate::model::flow::Flow;
use crate::model::harness::builtin;
use crate::model::harness::{Agent, Harness};
use crate::model::input::document::{self, ObjectReader, Problems};
use crate::model::input::limits;
use crate::model::text;

/// A document with all that a board is made from: stages, flows, agents and settings.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Template {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// What each card's ref begins with, such as `RLY`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    #[schemars(default, with = "Settings")]
    pub settings: Map<String, Value>,
    pub stages: Vec<StageSpec>,
    #[serde(default)]
    pub agents: Vec<Agent>,
    #[serde(default)]
    pub harnesses: Vec<Harness>,
    /// Each is a flow, or the name of a built-in one.
    #[schemars(default, schema_with = "flows_schema")]
    pub flows: Vec<Flow>,
}

fn flows_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
    let flow = generator.subschema_for::<Flow>();
    schemars::json_schema!({"type": "array", "items": {"anyOf": [flow, {"type": "string"}]}})
}

/// A stage as a template gives it.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct StageSpec {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: StageType,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub category: Option<Category>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wip_limit: Option<NonZeroU32>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sublanes: Vec<Sublane>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reject_to: Option<String>,
}

impl Template {
    pub fn read(document: &Value) -> Result<Template, Problems> {
        let mut problems = Problems::default();
        let mut fields = ObjectReader::of(document, "", &mut problems);
        fields.ignore(&["$schema", "slug", "tagline", "blurb", "warning", "description"]);
        let name = fields.optional("name");
        let key = fields.optional::<String>("key").map(|key| key.to_ascii_uppercase());
        let settings = fields.optional("settings").unwrap_or_default();
        let stages: Option<Vec<Value>> = fields.required("stages");
        if stages.as_ref().is_some_and(Vec::is_empty) {
            fields.problem("stages", "A board needs at least one stage. Add one.");
        }
        let agents: Vec<Value> = fields.optional("agents").unwrap_or_default();
        let harnesses: Vec<Value> = fields.optional("harnesses").unwrap_or_default();
        let flows: Vec<Value> = fields.optional("flows").unwrap_or_default();
        fields.finish();

        let read_flow = |flow: &Value| Flow::read(&embedded::with_shared_flow(flow)?);
        let template = Template {
            name,
            key,
            settings,
            stages: read_each(
                "stages",
                &stages.unwrap_or_default(),
                StageSpec::read,
                &mut problems,
            ),
            agents: read_each("agents", &agents, read_plain, &mut problems),
            harnesses: read_each("harnesses", &harnesses, read_plain, &mut problems),
            flows: read_each("flows", &flows, read_flow, &mut problems),
        };
        // These checks compare parts with one another, which needs every part to have been read.
        if problems.0.is_empty() {
            template.check_stages(&mut problems);
            template.check_flows(&mut problems);
            template.check_board_key(&mut problems);
            template.check_harnesses(&mut problems);
            template.check_settings(&mut problems);
        }
        problems.or_ok(template)
    }

    fn worked_stage_problem(&self, name: &str) -> Option<String> {
        let worked = self.stages.iter().filter(|stage| stage.kind.is_worked());
        let names = worked.map(|stage| stage.name.as_str());
        let is_known = names.clone().any(|known| same_name(known, name));
        if is_known {
            return None;
        }
        let hint = text::suggest(name, names);
        Some(format!("There is no work or planning stage named {name:?}. {hint}"))
    }

    fn check_stages(&self, problems: &mut Problems) {
        for (index, stage) in self.stages.iter().enumerate() {
            if self.stages[..index].iter().any(|other| same_name(&other.name, &stage.name)) {
                let message =
                    format!("An earlier stage is also called {:?}. Rename one.", stage.name);
                problems.add(format!("stages[{index}].name"), message);
            }
            let names = self.stages.iter().map(|stage| stage.name.as_str());
            if let Some(target) = &stage.reject_to
                && !names.clone().any(|name| same_name(name, target))
            {
                let hint = text::suggest(target, names);
                let message = format!("There is no stage named {target:?}. {hint}");
                problems.add(format!("stages[{index}].reject_to"), message);
            }
        }
    }

    fn check_flows(&self, problems: &mut Problems) {
        for (index, flow) in self.flows.iter().enumerate() {
            let stage = &flow.trigger.stage;
            let earlier = &self.flows[..index];
            if let Some(message) = self.worked_stage_problem(stage) {
                problems.add(format!("flows[{index}].trigger"), message);
            }
            if earlier.iter().any(|other| same_name(&other.trigger.stage, stage)) {
                let message =
                    format!("{stage} already has a flow, and a stage takes one. Move one.");
                problems.add(format!("flows[{index}].trigger"), message);
            }
            if earlier.iter().any(|other| other.key == flow.key) {
                let message = format!("An earlier flow is also called {:?}. Rename one.", flow.key);
                problems.add(format!("flows[{index}].key"), message);
            }
        }
    }

    fn check_board_key(&self, problems: &mut Problems) {
        let Some(key) = &self.key else { return };
        let is_valid = key.len() <= 10
            && key.starts_with(|c: char| c.is_ascii_alphabetic())
            && key.chars().all(|c| c.is_ascii_alphanumeric());
        if !is_valid {
            problems.add("key", "Use a letter and up to nine more letters or digits, such as RLY.");
        }
    }

    /// Checks the harnesses' keys, and that each agent names one.
    fn check_harnesses(&self, problems: &mut Problems) {
        for (index, harness) in self.harnesses.iter().enumerate() {
            if !limits::is_a_key(&harness.key) {
                problems
                    .add(format!("harnesses[{index}].key"), "Use letters, digits, `_` and `-`.");
            }
        }
        let harnesses = self.harnesses.iter().chain(builtin::harnesses()).map(|h| h.key.as_str());
        for (index, Agent { harness, .. }) in self.agents.iter().enumerate() {
            if !harnesses.clone().any(|key| key == harness) {
                let hint = text::suggest(harness, harnesses.clone());
                let message = format!("There is no harness {harness:?}. {hint}");
                problems.add(format!("agents[{index}].harness"), message);
            }
        }
    }

    fn check_settings(&self, problems: &mut Problems) {
        let agents = self.agents.iter().chain(builtin::agents()).map(|agent| agent.name.as_str());
        match Settings::default().with(&self.settings).map(|settings| settings.default_agent) {
            Ok(Some(name)) if !agents.clone().any(|known| same_name(known, &name)) => {
                let message =
                    format!("There is no agent {name:?}. {}", text::suggest(&name, agents));
                problems.add("settings.default_agent", message);
            }
            Ok(_) => {}
            Err(message) => problems.add("settings", message),
        }
    }
}

impl StageSpec {
    fn read(value: &Value) -> Result<StageSpec, Problems> {
        let mut problems = Problems::default();
        let mut fields = ObjectReader::of(value, "", &mut problems);
        fields.ignore(&["description"]);
        let name: Option<String> = fields.required("name");
        let stage = StageSpec {
            name: name.as_deref().unwrap_or_default().trim().to_owned(),
            kind: fields.required("type").unwrap_or(StageType::Work),
            category: fields.optional("category"),
            wip_limit: fields.optional("wip_limit"),
            sublanes: fields.optional("sublanes").unwrap_or_default(),
            reject_to: fields.optional("reject_to"),
        };
        if let Some(Err(refusal)) = name.as_deref().map(stage::checked_name) {
            fields.problem("name", refusal.to_string());
        }
        if !stage.sublanes.is_empty() && !stage.kind.is_worked() {
            fields.problem("sublanes", "Only a work or planning stage has sub-lanes. Remove them.");
        }
        fields.finish();
        problems.or_ok(stage)
    }
}

fn read_plain<T: serde::de::DeserializeOwned>(value: &Value) -> Result<T, Problems> {
    document::from_value(value).map_err(|reason| Problems::one(reason + "."))
}

/// Reads each item of a list, and notes the problems of those that cannot be read.
fn read_each<T>(
    place: &str,
    values: &[Value],
    read: impl Fn(&Value) -> Result<T, Problems>,
    problems: &mut Problems,
) -> Vec<T> {
    let mut parts = Vec::new();
    for (index, value) in values.iter().enumerate() {
        match read(value) {
            Ok(part) => parts.push(part),
            Err(nested) => problems.include(&format!("{place}[{index}]"), nested),
        }
    }
    parts
}
