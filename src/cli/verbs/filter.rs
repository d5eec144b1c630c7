//! The flags that narrow a list of cards, or the runs that figures count.

use clap::Args;

use crate::model::card::filter::CardFilter;

/// The flags that make a [`CardFilter`].
#[derive(Args)]
pub struct FilterArgs {
    /// Only cards in this repository
    #[arg(long, value_name = "NAME", help_heading = "Filter")]
    repo: Option<String>,
    /// Only cards with this tag
    #[arg(long, help_heading = "Filter")]
    tag: Option<String>,
    /// Only cards that this person owns, or `agent`, or `none`
    #[arg(long, value_name = "NAME", help_heading = "Filter")]
    owner: Option<String>,
    /// Only cards on which this agent has made an attempt
    #[arg(long, value_name = "NAME", help_heading = "Filter")]
    agent: Option<String>,
}

impl FilterArgs {
    pub fn to_filter(&self) -> CardFilter {
        CardFilter {
            repo: self.repo.clone(),
            tag: self.tag.clone(),
            owner: self.owner.clone(),
            agent: self.agent.clone(),
        }
    }
}
