//! `relay agent` and `relay harness`.

use anyhow::{Context, Result};
use clap::Subcommand;
use serde_json::{Value, json};

use crate::cli::confirm;
use crate::cli::output::Output;
use crate::cli::show::setup;
use crate::cli::verbs::remove;
use crate::client::{Client, segment};
use crate::model::harness::Agent;
use crate::model::text;
use crate::ops::templates;

#[derive(Subcommand)]
pub enum AgentVerb {
    /// List the agents
    List,
    /// Add an agent, or replace the one of that name
    #[command(alias = "add")]
    Set {
        /// What a node's "llm" calls it
        name: String,
        /// The CLI that it runs on
        #[arg(long, value_name = "KEY")]
        harness: String,
        /// The model, if not the CLI's default
        #[arg(long)]
        model: Option<String>,
    },
    /// Remove one of the board's own agents
    Rm {
        /// The agent
        name: String,
    },
}

#[derive(Subcommand)]
pub enum HarnessVerb {
    /// List the harnesses
    List,
    /// Print one as a document to edit
    Show {
        /// The harness
        key: String,
    },
    /// Add a harness, or replace the one with its key
    #[command(alias = "add")]
    Set {
        /// The document, or - for standard input
        file: String,
    },
    /// Remove one of the board's own harnesses
    Rm {
        /// The harness
        key: String,
    },
}

impl AgentVerb {
    pub fn run(self, client: &Client, output: &Output) -> Result<()> {
        let path = |name: &str| format!("/agents/{}", segment(name));
        match self {
            AgentVerb::List => output.show(client.get::<Value>("/agents")?, setup::agents),
            AgentVerb::Set { name, harness, model } => {
                let saved = confirm::send(
                    client,
                    output,
                    "PUT",
                    &path(&name),
                    &Agent { name, harness, model },
                )?;
                output.show(saved, |agent: Agent| format!("Saved the agent {}.", agent.name))
            }
            AgentVerb::Rm { name } => remove(client, output, &path(&name), "agent", &name),
        }
    }
}

impl HarnessVerb {
    pub fn run(self, client: &Client, output: &Output) -> Result<()> {
        let path = |key: &str| format!("/harnesses/{}", segment(key));
        match self {
            HarnessVerb::List => output.show(client.harnesses()?, setup::harnesses),
            HarnessVerb::Show { key } => {
                let all = client.harnesses()?.harnesses;
                let unknown = || {
                    format!(
                        "There is no harness {key:?}. {}",
                        text::suggest(&key, all.iter().map(|h| h.key.as_str()))
                    )
                };
                let harness =
                    json!(all.iter().find(|harness| harness.key == key).with_context(unknown)?);
                output.document(&harness)
            }
            HarnessVerb::Set { file } => {
                let harness = templates::json_file(&file)?;
                let key = harness["key"].as_str().filter(|key| !key.is_empty());
                let key = key.with_context(|| format!("{file} has no \"key\". Add one."))?;
                output.confirm(
                    confirm::send(client, output, "PUT", &path(key), &harness)?,
                    format!("Saved the harness {key}."),
                )
            }
            HarnessVerb::Rm { key } => remove(client, output, &path(&key), "harness", &key),
        }
    }
}
