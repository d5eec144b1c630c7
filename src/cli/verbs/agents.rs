//! `relay agent` and `relay harness`.

use anyhow::{Result, bail, ensure};
use clap::Subcommand;

use crate::cli::connection::Connection;
use crate::cli::show;
use crate::model::api::endpoints;
use crate::model::harness::Agent;
use crate::model::text;
use crate::ops::templates;

/// List, set or remove the agents that flows can name
#[derive(Subcommand)]
#[command(after_help = "Example: relay agent set Quick --harness claude-code --model haiku")]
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

impl AgentVerb {
    pub fn run(self, board: &Connection) -> Result<()> {
        match self {
            Self::List => board.show(endpoints::LIST_AGENTS, show::setup::agents),
            Self::Set { name, harness, model } => {
                let agent = Agent { name, harness, model };
                let save = endpoints::PUT_AGENT.at(&agent.name).body(&agent);
                board.show(save, |agent| format!("Saved the agent {}.", agent.name))
            }
            Self::Rm { name } => {
                board.say(endpoints::REMOVE_AGENT.at(&name), &format!("Removed the agent {name}."))
            }
        }
    }
}

/// List, show, set or remove the descriptions of agent CLIs
#[derive(Subcommand)]
#[command(after_help = "Example: relay harness show codex")]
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

impl HarnessVerb {
    pub fn run(self, board: &Connection) -> Result<()> {
        match self {
            Self::List => board.show(endpoints::LIST_HARNESSES, show::setup::harnesses),
            Self::Show { key } => show_harness(board, &key),
            Self::Set { file } => set_harness(board, &file),
            Self::Rm { key } => {
                let sentence = format!("Removed the harness {key}.");
                board.say(endpoints::REMOVE_HARNESS.at(&key), &sentence)
            }
        }
    }
}

fn show_harness(board: &Connection, key: &str) -> Result<()> {
    let all = board.client.harnesses()?.harnesses;
    let Some(harness) = all.iter().find(|harness| harness.key == key) else {
        let hint = text::suggest(key, all.iter().map(|harness| harness.key.as_str()));
        bail!("There is no harness {key:?}. {hint}");
    };
    board.output.document(&serde_json::to_value(harness)?)
}

fn set_harness(board: &Connection, file: &str) -> Result<()> {
    let harness = templates::json_file(file)?;
    let key = harness["key"].as_str().unwrap_or_default();
    ensure!(!key.is_empty(), "{file} has no \"key\". Add one.");
    let save = endpoints::PUT_HARNESS.at(key).unchecked_body(&harness);
    board.say(save, &format!("Saved the harness {key}."))
}
