//! Verbs for an admin.

mod agents;
mod keys;
mod stages;
mod users;

use anyhow::{Context, Result};
use clap::Subcommand;
use serde_json::{Map, Value, json};

use crate::cli::connect;
use crate::cli::output::Output;
use crate::cli::show::setup;
use crate::model::text;

#[derive(Subcommand)]
pub enum Verb {
    /// Add, list or remove people
    #[command(subcommand, after_help = "Example: relay user add NAME --role admin")]
    User(users::Verb),
    /// Create, list or revoke keys
    #[command(subcommand, after_help = "Example: relay key create build-box --role runner")]
    Key(keys::Verb),
    /// List, add, edit or remove stages
    #[command(subcommand, after_help = "Example: relay stage edit Code --wip-limit 6")]
    Stage(stages::Verb),
    /// List, set or remove the agents that flows can name
    #[command(
        subcommand,
        after_help = "Example: relay agent set Quick --harness claude-code --model haiku"
    )]
    Agent(agents::AgentVerb),
    /// List, show, set or remove the descriptions of agent CLIs
    #[command(subcommand, after_help = "Example: relay harness show codex")]
    Harness(agents::HarnessVerb),
    /// Show the board's settings, or change one
    #[command(after_help = "Example: relay settings verify_command \"cargo test\"")]
    Settings {
        /// The setting
        name: Option<String>,
        /// Its new value; "" puts back the default
        value: Option<String>,
    },
}

impl Verb {
    pub fn run(self, output: &Output) -> Result<()> {
        match self {
            Verb::User(verb) => verb.run(&connect()?, output),
            Verb::Key(verb) => verb.run(output),
            Verb::Stage(verb) => verb.run(&connect()?, output),
            Verb::Agent(verb) => verb.run(&connect()?, output),
            Verb::Harness(verb) => verb.run(&connect()?, output),
            Verb::Settings { name: None, .. } => {
                output.show(connect()?.get::<Value>("/settings")?, setup::settings)
            }
            Verb::Settings { name: Some(name), value: None } => {
                let all: Map<String, Value> = connect()?.get("/settings")?;
                let unknown = || {
                    format!(
                        "There is no setting named {name:?}. {}",
                        text::suggest(&name, all.keys().map(String::as_str))
                    )
                };
                output.show(all.get(&name).with_context(unknown)?, setup::setting)
            }
            Verb::Settings { name: Some(name), value: Some(value) } => {
                // A command such as `true` is still a command.
                let is_text = name.ends_with("_command") || name.ends_with("_agent");
                let value = serde_json::from_str(&value)
                    .ok()
                    .filter(|_| !is_text)
                    .unwrap_or(Value::from(value));
                let all: Value = connect()?.send("PATCH", "/settings", &json!({&name: value}))?;
                output.show(all, |mut all: Value| {
                    format!("{name} is now {}.", setup::setting(all[&name].take()))
                })
            }
        }
    }
}
