//! `relay stage`.

use std::num::NonZeroU32;

use anyhow::{Result, anyhow};
use clap::{Args, Subcommand};

use crate::cli::connection::Connection;
use crate::cli::show;
use crate::model::api::endpoints;
use crate::model::api::requests::{NewStage, StagePatch};
use crate::model::board::stage::{Category, StageName, StageType, Sublane};

/// List, add, edit or remove stages
#[derive(Subcommand)]
#[command(after_help = "Example: relay stage edit Code --wip-limit 6")]
pub enum StageVerb {
    /// List the stages from left to right
    List,
    /// Add a stage, by default just before the last
    Add {
        /// Its name
        name: String,
        #[command(flatten)]
        options: StageOptions,
    },
    /// Change, rename or move a stage
    Edit {
        /// The stage
        stage: String,
        /// Its new name
        #[arg(long)]
        name: Option<String>,
        #[command(flatten)]
        options: StageOptions,
    },
    /// Remove a stage that holds no card and no flow
    Rm {
        /// The stage
        stage: String,
    },
}

/// The flags that both adding and editing a stage take.
#[derive(Args)]
pub struct StageOptions {
    /// queue, planning, work, review or done [a new stage's default: work]
    #[arg(long = "type", value_name = "TYPE")]
    kind: Option<StageType>,
    /// unstarted, planning, in_progress or complete [default: from the type]
    #[arg(long)]
    category: Option<Category>,
    /// The most cards that flows pull into it and its sub-lanes; 0 for no limit
    #[arg(long, value_name = "N")]
    wip_limit: Option<u32>,
    /// review, done, both with a comma, or "" for none
    #[arg(long, value_name = "LANES")]
    sublanes: Option<String>,
    /// Where its cards go when they are sent back; "" for the nearest work stage
    #[arg(long, value_name = "STAGE")]
    reject_to: Option<String>,
    /// Put it just before this stage
    #[arg(long, value_name = "STAGE", conflicts_with = "after")]
    before: Option<String>,
    /// Put it just after this stage
    #[arg(long, value_name = "STAGE")]
    after: Option<String>,
}

impl StageVerb {
    pub fn run(self, board: &Connection) -> Result<()> {
        match self {
            Self::List => board.show(endpoints::LIST_STAGES, show::setup::stages),
            Self::Add { name, options } => {
                let add = endpoints::ADD_STAGE.body(&options.into_new_stage(name)?);
                board.show(add, |stage| format!("Added the stage {}.", stage.name))
            }
            Self::Edit { stage, name, options } => {
                let patch = StagePatch { name, ..options.into_patch()? };
                let edit = endpoints::EDIT_STAGE.at(&stage).body(&patch);
                board.show(edit, |stage| format!("Saved the stage {}.", stage.name))
            }
            Self::Rm { stage } => {
                let sentence = format!("Removed the stage {stage}.");
                board.say(endpoints::REMOVE_STAGE.at(&stage), &sentence)
            }
        }
    }
}

impl StageOptions {
    fn into_patch(self) -> Result<StagePatch> {
        let reject_to = match self.reject_to {
            Some(stage) if stage.is_empty() => Some(None),
            Some(stage) => Some(Some(StageName::Name(stage))),
            None => None,
        };
        Ok(StagePatch {
            name: None,
            kind: self.kind,
            category: self.category,
            wip_limit: self.wip_limit.map(NonZeroU32::new),
            sublanes: self.sublanes.as_deref().map(parse_sublanes).transpose()?,
            reject_to,
            before: self.before.map(StageName::Name),
            after: self.after.map(StageName::Name),
        })
    }

    fn into_new_stage(self, name: String) -> Result<NewStage> {
        let given = self.into_patch()?;
        Ok(NewStage {
            name,
            kind: given.kind.unwrap_or(StageType::Work),
            category: given.category,
            wip_limit: given.wip_limit.flatten(),
            sublanes: given.sublanes.unwrap_or_default(),
            reject_to: given.reject_to.flatten(),
            before: given.before,
            after: given.after,
        })
    }
}

fn parse_sublanes(list: &str) -> Result<Vec<Sublane>> {
    list.split(',')
        .map(str::trim)
        .filter(|word| !word.is_empty())
        .map(|word| word.parse().map_err(|reason| anyhow!("In --sublanes, {reason}.")))
        .collect()
}
