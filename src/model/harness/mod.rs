//! A harness describes an agent CLI as data: how to start it and how to read what it prints.

pub mod account;
pub(super) mod builtin;
pub mod interactive;
pub mod sandbox;
mod upgrade;
pub mod usage;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::flow::command_template::CommandTemplate;
use crate::model::harness::account::Account;
use crate::model::harness::interactive::InteractiveForm;
use crate::model::harness::sandbox::HarnessSandbox;
use crate::model::harness::usage::{UsageRule, UsageSource};
use crate::model::input::json_path::{Condition, JsonPath};
use crate::model::vocabulary::vocabulary;

/// An agent CLI, described as data: how to start it, and how to read what it prints.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Harness {
    pub key: String,
    pub command: CommandTemplate,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resume_command: Option<CommandTemplate>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session_id_path: Option<JsonPath>,
    /// A read-only command for talk, with its resume part in brackets.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub talk_command: Option<CommandTemplate>,
    /// How `relay shell` opens the CLI for a person. A built-in CLI's is the default for that program.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub interactive: Option<InteractiveForm>,
    /// Exits 0 when the CLI is signed in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signed_in_check: Option<CommandTemplate>,
    /// What a person types to install the CLI.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub install: Option<String>,
    /// What a person types to sign it in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sign_in: Option<String>,
    /// Variables that sign the CLI in. Its jobs get them, although they are secrets.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub credentials: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stream: Option<StreamRules>,
    /// Those of `credentials` that stand for a subscription, not for an API key.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub subscription_credentials: Vec<String>,
    /// Those of `credentials` that projects use too, and that jobs get only with no subscription.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fallback_credentials: Vec<String>,
    /// Variables that its jobs get like `credentials`, but that alone do not sign it in.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pass_env: Vec<String>,
    /// The accounts that variables or its settings may tell it to use, the strongest first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accounts: Option<Vec<Account>>,
    /// Words that `signed_in_check` prints only when the sign-in is a subscription.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subscription_words: Option<String>,
    /// Variables that upset the CLI.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unset: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub usage: Option<UsageRule>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session_records: Option<SessionRecords>,
    /// How many seconds it may go on once its agent has declared an outcome or asked a question.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub finish_within_s: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub finds: Option<SkillFolders>,
    /// What the CLI needs inside Relay's sandbox. A built-in CLI's is the default for that program.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sandbox: Option<HarnessSandbox>,
}

impl Harness {
    /// Whether its CLI can hold a conversation of several turns.
    pub fn can_talk(&self) -> bool {
        self.resume_command.is_some() || self.talk_command.is_some()
    }

    /// The commands that start the CLI for a job.
    pub fn commands(&self) -> impl Iterator<Item = &CommandTemplate> {
        [&self.command].into_iter().chain(&self.resume_command).chain(&self.talk_command)
    }

    /// Whether any of its rules reads the CLI's output as one JSON event a line.
    pub fn prints_events(&self) -> bool {
        self.stream.is_some()
            || self.session_id_path.is_some()
            || self.usage.as_ref().is_some_and(|rule| rule.source == UsageSource::Output)
    }
}

/// Where the CLI looks for sub-agents and skills: folders of the repository, or under `~`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SkillFolders {
    pub agents: Vec<String>,
    pub skills: Vec<String>,
    pub built_in_agents: Vec<String>,
}

/// A name that flows can ask for: a harness, and perhaps a model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Agent {
    pub name: String,
    pub harness: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
}

/// How to read a CLI that prints one JSON event a line.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct StreamRules {
    pub text: Vec<TextRule>,
    pub tools: Vec<ToolRule>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub results: Vec<ResultRule>,
    /// The first rule that fits an event applies.
    pub errors: Vec<ErrorRule>,
    /// Exit codes that mean it is signed out.
    pub signed_out_exits: Vec<i32>,
    pub cost: Option<AmountRule>,
    pub tokens: Option<AmountRule>,
    /// Events after which the CLI has nothing more to do.
    pub last_events: Vec<Condition>,
    /// Events that show work in the background, for which it may wait after a last event.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub background_events: Vec<Condition>,
}

/// Where an event holds what the agent says.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TextRule {
    pub when: Condition,
    pub path: JsonPath,
    /// Each event holds only a piece of the message.
    #[serde(default)]
    pub in_pieces: bool,
}

/// Where an event holds the agent's tool calls.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ToolRule {
    pub when: Condition,
    /// Where the calls are. `name` and `input` start from each of them.
    pub each: JsonPath,
    pub name: JsonPath,
    /// The first of these that is present describes the call.
    pub input: Vec<JsonPath>,
}

/// Where an event holds the results of tool calls.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ResultRule {
    pub when: Condition,
    /// Where the results are. The other paths and conditions start from each of them.
    pub each: JsonPath,
    /// Which of those values are results, if not all are.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub only: Option<Condition>,
    /// The first of these that is present is the tool's output.
    pub output: Vec<JsonPath>,
    /// The call failed or was refused if any of these holds.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub failed: Vec<Condition>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<JsonPath>,
}

/// Which events are errors, and what each means.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ErrorRule {
    pub when: Condition,
    pub message: JsonPath,
    /// For a CLI whose errors have no code: words that the message must hold, in any case.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub contains: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub refusal: Option<ServiceRefusal>,
    /// Where the event says how many seconds to wait: a number, or text such as "retry after 2m5s".
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry_after: Option<JsonPath>,
}

/// Where events hold a cost or a number of tokens.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AmountRule {
    pub when: Condition,
    pub sum: Vec<JsonPath>,
    /// The figure is a running total that takes in earlier turns of a resumed session.
    #[serde(default)]
    pub whole_session: bool,
    /// Events with the same text at this path count once.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub once_per: Option<JsonPath>,
}

/// How to read a whole session's cost and tokens from the CLI's own files, once it has ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SessionRecords {
    /// A shell line that prints one JSON event a line. `$1` is the session's id.
    pub command: String,
    /// For a slow command: it runs only after an event like this, or if the CLI was cut short.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub only_after: Option<Condition>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost: Option<AmountRule>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tokens: Option<AmountRule>,
}

vocabulary! {
    /// Why the model's service would not work, through no fault of the card.
    ServiceRefusal { Auth = "auth", Billing = "billing", Overload = "overload", Usage = "usage" }
}

/// The first install command that any of them gives.
pub fn how_to_install_one(harnesses: &[Harness]) -> &str {
    harnesses.iter().find_map(|harness| harness.install.as_deref()).unwrap_or_default()
}
