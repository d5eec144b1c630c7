//! How flows have performed: `relay flow-stats` and `audit`.

use anyhow::Result;
use clap::Args;
use itertools::Itertools;

use super::filter::FilterArgs;
use crate::cli::connection::{Connection, this_repository};
use crate::cli::show;
use crate::model::api::endpoints;
use crate::model::api::queries::{AuditQuery, RunsQuery};
use crate::model::flow::metrics::Period;
use crate::ops::audit;

/// Show where a flow's time and money go, by node, version and agent
#[derive(Args)]
#[command(after_help = "Example: relay flow-stats code --window 7d")]
pub struct FlowStatsArgs {
    /// The flow
    key: String,
    /// 7d, 30d or all
    #[arg(long, default_value = "30d")]
    window: Period,
    /// Only this card's runs, all of them
    #[arg(long, value_name = "REF")]
    card: Option<String>,
    /// Only runs of this version
    #[arg(long, value_name = "VERSION")]
    at: Option<u32>,
    #[command(flatten)]
    filter: FilterArgs,
}

impl FlowStatsArgs {
    pub fn run(self, board: &Connection) -> Result<()> {
        let query = RunsQuery {
            window: Some(self.window),
            card: self.card,
            version: self.at,
            filter: self.filter.to_filter(),
        };
        board.show(endpoints::GET_FLOW_METRICS.at(&self.key).query(&query), show::insights::metrics)
    }
}

/// Look for faults in the flows' history, and for checks that only CI runs
#[derive(Args)]
#[command(after_help = "Example: relay audit code")]
pub struct AuditArgs {
    /// The flow [default: all]
    key: Option<String>,
    /// 7d, 30d or all
    #[arg(long, default_value = "30d")]
    window: Period,
    #[command(flatten)]
    filter: FilterArgs,
}

impl AuditArgs {
    pub fn run(self, board: &Connection) -> Result<()> {
        let checkout = this_repository().ok();
        let query = AuditQuery { window: Some(self.window), filter: self.filter.to_filter() };
        let audits = audit::audit(&board.client, self.key.as_deref(), &query, checkout.as_ref())?;
        let remark = match checkout {
            Some(_) => "",
            None => "\nRun this in a clone to compare the gates with its CI too.",
        };
        if self.key.is_some() {
            return board.output.show_value(&audits[0], |one| show::insights::audit(&one) + remark);
        }
        board
            .output
            .show_value(&audits, |all| all.iter().map(show::insights::audit).join("\n") + remark)
    }
}
