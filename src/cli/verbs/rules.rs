//! `relay rule`.

use anyhow::Result;
use clap::Subcommand;

use crate::cli::connection::Connection;
use crate::cli::input::TextArgument;
use crate::cli::show;
use crate::model::api::endpoints;
use crate::model::api::requests::NewRule;
use crate::model::ids::RuleId;

/// List, add or remove the rules that every agent step is given
#[derive(Subcommand)]
#[command(after_help = "Example: relay rule add \"Keep money in whole cents\" --repo api")]
pub enum RuleVerb {
    /// List the rules, with where each came from
    List,
    /// Add a rule for every later agent step
    Add {
        /// What agents should do, in words that make sense on any card
        #[arg(allow_hyphen_values = true)]
        text: TextArgument,
        /// Only for this repository's cards, and not the whole board's
        #[arg(long, value_name = "NAME")]
        repo: Option<String>,
    },
    /// Remove a rule
    Rm {
        /// The rule's number
        id: i64,
    },
}

impl RuleVerb {
    pub fn run(self, board: &Connection) -> Result<()> {
        match self {
            Self::List => board.show(endpoints::LIST_RULES, show::rules::list),
            Self::Add { text, repo } => {
                let new = NewRule { text: text.read()?, repo };
                board.show(endpoints::ADD_RULE.body(&new), |rule| {
                    format!("Added rule {}, for {}.", rule.id, rule.scope())
                })
            }
            Self::Rm { id } => board.show(endpoints::REMOVE_RULE.at(&RuleId(id)), |rule| {
                format!("Removed rule {}, for {}: {}", rule.id, rule.scope(), rule.text)
            }),
        }
    }
}
