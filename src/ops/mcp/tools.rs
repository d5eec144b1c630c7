//! The card verbs as tools. Each is one request, whose body's type gives the tool's schema.

use anyhow::{Context, Result, ensure};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::{Map, Value, json};

use crate::client::{Client, segment};
use crate::model::api::requests::{
    Answer, Ask, Cancel, CardPatch, Move, NewCard, NewComment, NewTasks, Reject, Retry, TaskCheck,
    TaskPatch,
};

pub struct Tool {
    pub name: &'static str,
    /// Such as `GET /cards/{ref}`. Each `{name}` is an argument.
    request: &'static str,
    description: &'static str,
    body: fn(SchemaGenerator) -> Schema,
}

#[derive(JsonSchema)]
#[schemars(deny_unknown_fields)]
struct Nothing {}

const fn tool<Body: JsonSchema>(
    name: &'static str,
    request: &'static str,
    description: &'static str,
) -> Tool {
    Tool { name, request, description, body: SchemaGenerator::into_root_schema_for::<Body> }
}

pub const ALL: &[Tool] = &[
    tool::<Nothing>("board", "GET /board", "The stages, and every card that is not done."),
    tool::<Nothing>("inbox", "GET /inbox", "The cards that need a person, and why."),
    tool::<Nothing>(
        "search",
        "GET /cards?include_done=1&q={words}",
        "Find cards by the words in them. It gives only the newest 100.",
    ),
    tool::<Nothing>("card", "GET /cards/{ref}", "One card, with its text, tasks and timeline."),
    tool::<Nothing>(
        "why",
        "GET /cards/{ref}/diagnosis",
        "Why a card is where it is, and what would move it.",
    ),
    tool::<Nothing>(
        "runs",
        "GET /cards/{ref}/runs",
        "A card's runs, with each attempt's verdict and cost.",
    ),
    tool::<Nothing>("logs", "GET /cards/{ref}/logs", "The end of each log of a card's latest run."),
    tool::<Nothing>("diff", "GET /cards/{ref}/diff", "What a card's branch changes."),
    tool::<NewCard>(
        "create",
        "POST /cards",
        "Write a card. It goes to the first stage unless one is named.",
    ),
    tool::<CardPatch>(
        "update",
        "PATCH /cards/{ref}",
        "Change a card's fields. Those that are left out stay, and null clears one.",
    ),
    tool::<Nothing>(
        "history",
        "GET /cards/{ref}/history",
        "The earlier versions of a card's text and tasks, newest first.",
    ),
    tool::<NewComment>(
        "comment",
        "POST /cards/{ref}/comments",
        "Comment on a card. Its next agent reads it.",
    ),
    tool::<NewTasks>("add_tasks", "POST /cards/{ref}/tasks", "Add tasks to a card."),
    tool::<TaskPatch>(
        "update_task",
        "PATCH /cards/{ref}/tasks/{task}",
        "Change a task's title or body.",
    ),
    tool::<TaskCheck>(
        "check_task",
        "PATCH /cards/{ref}/sub-tasks/{task}",
        "Mark a task as done, or as not done.",
    ),
    tool::<Nothing>("remove_task", "DELETE /cards/{ref}/tasks/{task}", "Remove a task."),
    tool::<Move>(
        "move",
        "POST /cards/{ref}/move",
        "Move a card to a stage. This approves nothing. A move to the last stage cancels its run.",
    ),
    tool::<Ask>(
        "needs_input",
        "POST /cards/{ref}/needs-input",
        "Ask a person, and park the card until they answer.",
    ),
    tool::<Answer>(
        "answer",
        "POST /cards/{ref}/answer",
        "Answer a card's question, which resumes its run. Give the question_id of the card that you read.",
    ),
    tool::<NewComment>(
        "steer",
        "POST /cards/{ref}/steer",
        "Stop a card's agent, and have it go on with a note.",
    ),
    tool::<Reject>(
        "reject",
        "POST /cards/{ref}/reject",
        "Send a card in review back, with a note. Give the git_sha of the diff, or the fingerprint of the card, that you read.",
    ),
    tool::<Retry>("retry", "POST /cards/{ref}/retry", "Revive a card's failed or blocked run."),
    tool::<Cancel>("cancel", "POST /cards/{ref}/cancel", "Stop a card's run. Its commits stay."),
    tool::<Nothing>(
        "archive",
        "POST /cards/{ref}/archive",
        "Take a card off the board, and cancel its run.",
    ),
    tool::<Nothing>("restore", "POST /cards/{ref}/restore", "Bring an archived card back."),
];

const IN_THE_PATH: [(&str, &str, &str); 3] = [
    ("ref", "string", "The card, such as RLY-12."),
    ("task", "integer", "The task's id."),
    ("words", "string", "Each must begin a word of the card's."),
];

impl Tool {
    pub fn describe(&self) -> Value {
        let settings = schemars::generate::SchemaSettings::draft2020_12()
            .with(|settings| (settings.inline_subschemas, settings.meta_schema) = (true, None));
        let mut schema = (self.body)(settings.into_generator()).to_value();
        let mut required = schema["required"].as_array().cloned().unwrap_or_default();
        let mut properties = schema["properties"].as_object().cloned().unwrap_or_default();
        for (name, kind, description) in self.path_arguments() {
            properties.insert(name.to_owned(), json!({"type": kind, "description": description}));
            required.push(name.into());
        }
        // A default of null would read as an invitation to clear the field.
        properties
            .values_mut()
            .filter_map(Value::as_object_mut)
            .for_each(|property| drop(property.remove("default")));
        schema = json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false});
        json!({"name": self.name, "description": self.description, "inputSchema": schema, "annotations": {"readOnlyHint": self.request.starts_with("GET")}})
    }

    pub fn call(&self, client: &Client, mut arguments: Map<String, Value>) -> Result<Value> {
        let (method, path) = self.request.split_once(' ').expect("a request has a method");
        let mut path = path.to_owned();
        for (name, ..) in self.path_arguments() {
            let value = arguments
                .remove(name)
                .with_context(|| format!("The argument {name:?} is missing."))?;
            let value = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            ensure!(!value.is_empty(), "The argument {name:?} is empty.");
            path = path.replace(&format!("{{{name}}}"), &segment(&value));
        }
        Ok(if method == "GET" {
            client.get(&path)?
        } else {
            client.send(method, &path, &arguments)?
        })
    }

    fn path_arguments(&self) -> impl Iterator<Item = (&'static str, &'static str, &'static str)> {
        IN_THE_PATH.into_iter().filter(|(name, ..)| self.request.contains(&format!("{{{name}}}")))
    }
}
