//! The card verbs as tools. Each is one request, whose endpoint gives the tool's schema.

use anyhow::{Context, Result, bail, ensure};
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use crate::client::Client;
use crate::model::api::description::query::Query;
use crate::model::api::description::{ContentFormat, Endpoint, Request};
use crate::model::api::endpoints;
use crate::model::api::queries::{BoardQuery, CardQuery};
use crate::model::api::requests::RejectRequest;
use crate::model::card::filter::CardFilter;
use crate::model::text;
use crate::ops::repositories;

// The tools that list cards. They take a filter, and their arguments go in a query.
const BOARD: &str = "board";
const INBOX: &str = "inbox";
const SEARCH: &str = "search";

const CREATE: &str = "create";
const REJECT: &str = "reject";

/// The field by which a rejection or one of its comments becomes a rule. No tool offers it.
const REMEMBER: &str = "remember";

/// A card verb that an agent can call.
pub struct McpTool {
    pub name: &'static str,
    /// A request to its endpoint, with nothing filled in.
    request: Request,
    description: &'static str,
}

/// An argument of a tool that goes in its request's address. All others make up the body.
struct AddressArgument {
    name: &'static str,
    json_type: &'static str,
    description: &'static str,
}

const CARD: AddressArgument =
    AddressArgument { name: "ref", json_type: "string", description: "The card, such as RLY-12." };
const TASK: AddressArgument =
    AddressArgument { name: "task", json_type: "integer", description: "The task's id." };
const WORDS: AddressArgument = AddressArgument {
    name: "words",
    json_type: "string",
    description: "Each must begin a word of the card's.",
};

pub fn all() -> Vec<McpTool> {
    vec![
        tool(BOARD, endpoints::GET_BOARD, "The stages, and every card that is not done."),
        tool(INBOX, endpoints::GET_INBOX, "The cards that need a person, and why."),
        tool(
            SEARCH,
            endpoints::LIST_CARDS,
            "Find cards by the words in them. It gives only the newest 100.",
        ),
        tool("card", endpoints::GET_CARD, "One card, with its text, tasks and timeline."),
        tool("why", endpoints::GET_DIAGNOSIS, "Why a card is where it is, and what would move it."),
        tool("runs", endpoints::LIST_RUNS, "A card's runs, with each attempt's verdict and cost."),
        tool("logs", endpoints::GET_LOGS, "The end of each log of a card's latest run."),
        tool("diff", endpoints::GET_DIFF, "What a card's branch changes."),
        tool(
            "rules",
            endpoints::LIST_RULES,
            "The rules that the board's agents follow. Only a person, outside these tools, can \
             change them.",
        ),
        tool(
            CREATE,
            endpoints::CREATE_CARD,
            "Write a card. It goes to the first stage unless one is named. Without a repo, it is in \
             its parent's repository, or else in that of the folder where this server runs.",
        ),
        tool(
            "update",
            endpoints::EDIT_CARD,
            "Change a card's fields. Those that are left out stay, and null clears one. Its \
             agent can be changed too, from the next step on.",
        ),
        tool(
            "history",
            endpoints::LIST_TEXT_VERSIONS,
            "The earlier versions of a card's text and tasks, newest first.",
        ),
        tool("comment", endpoints::ADD_COMMENT, "Comment on a card. Its next agent reads it."),
        tool("add_tasks", endpoints::ADD_TASKS, "Add tasks to a card."),
        tool("update_task", endpoints::EDIT_TASK, "Change a task's title or body."),
        tool("check_task", endpoints::CHECK_TASK, "Mark a task as done, or as not done."),
        tool("remove_task", endpoints::REMOVE_TASK, "Remove a task."),
        tool(
            "move",
            endpoints::MOVE_CARD,
            "Move a card to a stage. This approves nothing. A move to the last stage cancels its \
             run.",
        ),
        tool(
            "needs_input",
            endpoints::ASK_A_PERSON,
            "Ask a person, and park the card until they answer.",
        ),
        tool(
            "answer",
            endpoints::ANSWER_CARD,
            "Answer a card's question, which resumes its run. Give the question_id of the card \
             that you read.",
        ),
        tool("steer", endpoints::STEER_CARD, "Stop a card's agent, and have it go on with a note."),
        tool(
            REJECT,
            endpoints::REJECT_CARD,
            "Send a card in review back, with a note. Give the git_sha of the diff, or the \
             fingerprint of the card, that you read.",
        ),
        tool(
            "try",
            endpoints::START_TRIES,
            "Have up to four agents each try a card. Only a person, outside these tools, can pick one.",
        ),
        tool(
            "tries",
            endpoints::LIST_TRIES,
            "A card's latest tries, with their evidence and cost. The other tools take a try's ref.",
        ),
        tool(
            "stop_tries",
            endpoints::STOP_TRIES,
            "Stop those of a card's tries that have not ended.",
        ),
        tool("retry", endpoints::RETRY_CARD, "Revive a card's failed or blocked run."),
        tool(
            "rewind",
            endpoints::REWIND_CARD,
            "Have a card go on from where an earlier attempt began, in a new session. It stops the \
             card's agent and voids an approval. The reply says where later work is kept.",
        ),
        tool("cancel", endpoints::CANCEL_CARD, "Stop a card's run. Its commits stay."),
        tool("archive", endpoints::ARCHIVE_CARD, "Take a card off the board, and cancel its run."),
        tool("restore", endpoints::RESTORE_CARD, "Bring an archived card back."),
    ]
}

fn tool<P, Q, B, R>(
    name: &'static str,
    endpoint: Endpoint<P, Q, B, R>,
    description: &'static str,
) -> McpTool {
    McpTool { name, request: endpoint.into_request(), description }
}

impl McpTool {
    pub fn describe(&self) -> Value {
        json!({
            "name": self.name,
            "description": self.description,
            "inputSchema": self.input_schema(),
            "annotations": {"readOnlyHint": self.request.endpoint.method == "GET"},
        })
    }

    pub fn call(&self, client: &Client, mut arguments: Map<String, Value>) -> Result<Value> {
        let mut request = match self.name {
            BOARD => {
                let query = BoardQuery { include_done: false, filter: filter_in(&arguments)? };
                endpoints::GET_BOARD.query(&query).into_request()
            }
            INBOX => endpoints::GET_INBOX.query(&filter_in(&arguments)?).into_request(),
            SEARCH => {
                let query = CardQuery {
                    words: Some(WORDS.take_from(&mut arguments)?),
                    filter: filter_in(&arguments)?,
                    include_done: true,
                    ..CardQuery::default()
                };
                return Ok(client.send(endpoints::LIST_CARDS.query(&query))?.into_json());
            }
            CREATE => {
                add_the_default_repository(client, &mut arguments)?;
                self.request.clone()
            }
            _ => self.request.clone(),
        };
        for argument in self.address_arguments() {
            request.push_path_value(&argument.take_from(&mut arguments)?);
        }
        if self.name == REJECT {
            refuse_to_write_rules(&arguments)?;
        }
        if request.endpoint.body.is_some() {
            request.set_body(&arguments);
        }
        Ok(client.send_request(&request, None)?)
    }

    fn input_schema(&self) -> Value {
        let body = self.body_schema();
        let mut required = body["required"].as_array().cloned().unwrap_or_default();
        let mut properties = body["properties"].as_object().cloned().unwrap_or_default();
        // A default of null would read as an invitation to clear the field.
        for property in properties.values_mut().filter_map(Value::as_object_mut) {
            property.remove("default");
        }
        if self.name == REJECT {
            properties.remove(REMEMBER);
            if let Some(of_a_comment) =
                properties["comments"]["items"]["properties"].as_object_mut()
            {
                of_a_comment.remove(REMEMBER);
            }
        }
        for AddressArgument { name, json_type, description } in self.address_arguments() {
            let property = json!({"type": json_type, "description": description});
            properties.insert(name.to_owned(), property);
            required.push(name.into());
        }
        if [BOARD, INBOX, SEARCH].contains(&self.name) {
            for field in CardFilter::fields() {
                let property = json!({"type": field.json_type, "description": field.meaning});
                properties.insert(field.name.to_owned(), property);
            }
        }
        json!({
            "type": "object",
            "properties": properties,
            "required": required,
            "additionalProperties": false,
        })
    }

    /// Gives the schema of its endpoint's body, with no references in it, or null if it takes none.
    fn body_schema(&self) -> Value {
        let Some(ContentFormat::Json(schema)) = self.request.endpoint.body else {
            return Value::Null;
        };
        let mut settings = SchemaSettings::draft2020_12();
        settings.inline_subschemas = true;
        schema(&mut settings.into_generator()).to_value()
    }

    fn address_arguments(&self) -> Vec<AddressArgument> {
        if self.name == SEARCH {
            return vec![WORDS];
        }
        let argument = |parameter| match parameter {
            "ref" => CARD,
            "id" => TASK,
            _ => unreachable!("a tool's path names only a card and a task"),
        };
        self.request.endpoint.path_parameters().map(argument).collect()
    }
}

impl AddressArgument {
    fn take_from(&self, arguments: &mut Map<String, Value>) -> Result<String> {
        let name = self.name;
        let value =
            arguments.remove(name).with_context(|| format!("The argument {name:?} is missing."))?;
        let text = match value {
            Value::String(text) => text,
            other => other.to_string(),
        };
        ensure!(!text.is_empty(), "The argument {name:?} is empty.");
        Ok(text)
    }
}

/// The board takes this server for the person whose key it has, so it would not refuse a rule itself.
fn refuse_to_write_rules(arguments: &Map<String, Value>) -> Result<()> {
    let rejection: RejectRequest = serde_json::from_value(Value::Object(arguments.clone()))
        .context("The arguments cannot be read")?;
    ensure!(
        !rejection.remembers_anything(),
        "Only a person, outside these tools, can write a rule. Leave out {REMEMBER:?}."
    );
    Ok(())
}

/// Gives a new card the repository of this folder, unless it has one or a parent.
fn add_the_default_repository(client: &Client, card: &mut Map<String, Value>) -> Result<()> {
    let is_given = |name| card.get(name).is_some_and(|value| !value.is_null() && value != "");
    if is_given("repo") || is_given("on") {
        return Ok(());
    }
    let here = repositories::of_this_folder(client).context("The argument \"repo\" is needed")?;
    card.insert("repo".to_owned(), here.into());
    Ok(())
}

/// Reads a filter. Any other argument is refused, since a list that ignored it would look filtered.
fn filter_in(arguments: &Map<String, Value>) -> Result<CardFilter> {
    let names: Vec<_> = CardFilter::fields().iter().map(|field| field.name).collect();
    let mut pairs = Vec::new();
    for (name, value) in arguments {
        if !names.contains(&name.as_str()) {
            bail!("There is no argument {name:?}. {}", text::suggest(name, names));
        }
        match value {
            Value::String(text) => pairs.push((name.clone(), text.clone())),
            Value::Null => {}
            _ => bail!("The argument {name:?} must be a string."),
        }
    }
    Ok(CardFilter::read(&pairs)?)
}
