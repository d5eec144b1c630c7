//! `relay stage`.

use anyhow::Result;
use clap::{Args, Subcommand};
use serde_json::{Map, Value, json};

use crate::cli::confirm;
use crate::cli::output::Output;
use crate::cli::show::setup;
use crate::cli::verbs::remove;
use crate::client::{Client, segment};
use crate::model::board::stage::{Category, Stage, StageType};

#[derive(Subcommand)]
pub enum Verb {
    /// List the stages from left to right
    List,
    /// Add a stage, by default just before the last
    Add {
        /// Its name
        name: String,
        #[command(flatten)]
        shape: Shape,
    },
    /// Change, rename or move a stage
    Edit {
        /// The stage
        stage: String,
        /// Its new name
        #[arg(long)]
        name: Option<String>,
        #[command(flatten)]
        shape: Shape,
    },
    /// Remove a stage that holds no card and no flow
    Rm {
        /// The stage
        stage: String,
    },
}

#[derive(Args)]
pub struct Shape {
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

impl Verb {
    pub fn run(self, client: &Client, output: &Output) -> Result<()> {
        let path = |stage: &str| format!("/stages/{}", segment(stage));
        match self {
            Verb::List => output.show(client.get::<Value>("/stages")?, setup::stages),
            Verb::Add { name, shape } => {
                let body =
                    Shape { kind: shape.kind.or(Some(StageType::Work)), ..shape }.body(Some(name));
                let added = confirm::send(client, output, "POST", "/stages", &body)?;
                output.show(added, |stage: Stage| format!("Added the stage {}.", stage.name))
            }
            Verb::Edit { stage, name, shape } => {
                let edited =
                    confirm::send(client, output, "PATCH", &path(&stage), &shape.body(name))?;
                output.show(edited, |stage: Stage| format!("Saved the stage {}.", stage.name))
            }
            Verb::Rm { stage } => remove(client, output, &path(&stage), "stage", &stage),
        }
    }
}

impl Shape {
    fn body(self, name: Option<String>) -> Map<String, Value> {
        let lanes = |lanes: String| {
            lanes.split(',').map(str::trim).filter(|lane| !lane.is_empty()).collect()
        };
        let fields = [
            ("name", name.map(Value::from)),
            ("type", self.kind.map(|kind| json!(kind))),
            ("category", self.category.map(|category| json!(category))),
            ("wip_limit", self.wip_limit.map(|limit| json!((limit > 0).then_some(limit)))),
            ("sublanes", self.sublanes.map(lanes)),
            ("reject_to", self.reject_to.map(|stage| json!((!stage.is_empty()).then_some(stage)))),
            ("before", self.before.map(Value::from)),
            ("after", self.after.map(Value::from)),
        ];
        fields.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect()
    }
}
