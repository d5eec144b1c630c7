//! Reading and changing flows: `relay flow`, `flow-push` and `flow-check`.

use anyhow::Result;
use clap::{ArgGroup, Args};

use crate::cli::connection::Connection;
use crate::cli::output::Output;
use crate::cli::show;
use crate::model::api::endpoints;
use crate::model::text;
use crate::ops::templates;

/// List the flows, or show one; --json gives a document to edit
#[derive(Args)]
#[command(after_help = "Example: relay flow code --json > code.json")]
#[command(group = ArgGroup::new("change").requires("key"))]
pub struct FlowArgs {
    /// The flow
    key: Option<String>,
    /// Let it take cards
    #[arg(long, group = "change")]
    enable: bool,
    /// Stop it taking cards; runs under way finish
    #[arg(long, group = "change")]
    disable: bool,
    /// Remove it; runs under way finish
    #[arg(long, group = "change")]
    delete: bool,
    /// List its versions
    #[arg(long, group = "change")]
    history: bool,
    /// Print an earlier version, which flow-push brings back
    #[arg(long, group = "change", value_name = "VERSION")]
    at: Option<u32>,
}

impl FlowArgs {
    pub fn run(self, board: &Connection) -> Result<()> {
        let Some(key) = &self.key else {
            return board.show(endpoints::LIST_FLOWS, |flows| show::flows::flows(&flows));
        };
        if self.delete {
            return board.say(endpoints::REMOVE_FLOW.at(key), &format!("Removed the flow {key}."));
        }
        if self.history {
            return board.show(endpoints::LIST_FLOW_VERSIONS.at(key), show::flows::versions);
        }
        if let Some(version) = self.at {
            let flow = board.send(endpoints::GET_FLOW_VERSION.at(key).at(&version))?;
            return board.output.document(flow.json());
        }
        if self.enable || self.disable {
            return set_enabled(board, key, self.enable);
        }
        board.show(endpoints::GET_FLOW.at(key), |flow| {
            let runners = board.try_to_get(endpoints::GET_FLOW_READINESS.at(key));
            show::flows::flow(&flow) + &show::flows::readiness(&runners.unwrap_or_default())
        })
    }
}

fn set_enabled(board: &Connection, key: &str, enabled: bool) -> Result<()> {
    // It goes back as it came, so that nothing is lost which only a newer board knows.
    let mut flow = board.send(endpoints::GET_FLOW.at(key))?.into_json();
    flow["enabled"] = enabled.into();
    let push = endpoints::PUSH_FLOW.at(key).unchecked_body(&flow);
    board.show(push, |flow| show::flows::flows(&[flow]))
}

/// Add or change a flow; runs under way keep their version
#[derive(Args)]
#[command(after_help = "Example: relay flow-push code code.json")]
pub struct FlowPushArgs {
    /// The flow, which the document must also name
    key: String,
    /// The document, or - for standard input
    file: String,
}

impl FlowPushArgs {
    pub fn run(self, output: &Output) -> Result<()> {
        let flow = templates::flow(&self.file)?;
        let board = Connection::open(output)?;
        // If this fails for any reason but that the flow is new, the push fails too and says why.
        let before = board.send(endpoints::GET_FLOW.at(&self.key));
        let after = board.send(endpoints::PUSH_FLOW.at(&self.key).body(&flow))?;
        let is_unchanged = before.is_ok_and(|before| before.json() == after.json());
        let deed = if is_unchanged { "Nothing has changed." } else { "Pushed." };
        output.show(after, |flow| format!("{deed}\n{}", show::flows::flows(&[flow])))
    }
}

/// Report every problem in a flow's file, with no board
#[derive(Args)]
#[command(after_help = "Example: relay flow-check code.json")]
pub struct FlowCheckArgs {
    /// The document, or - for standard input
    file: String,
}

impl FlowCheckArgs {
    pub fn run(self, output: &Output) -> Result<()> {
        let flow = templates::flow(&self.file)?;
        let nodes = text::count(flow.nodes.len(), "node");
        output.say(&flow, &format!("The flow {} is valid, with {nodes}.", flow.key))
    }
}
