//! `relay trigger`.

use anyhow::Result;
use clap::{Args, Subcommand};
use serde_json::json;

use crate::cli::connection::{Connection, this_boards_repository};
use crate::cli::input::{TextArgument, read_optional, read_secret};
use crate::cli::show;
use crate::model::api::endpoints;
use crate::model::board::stage::StageName;
use crate::model::forge::issue::Forge;
use crate::model::input::json_path::Condition;
use crate::model::webhooks::trigger::NewTrigger;

/// List, set, fire or remove the webhooks, schedules and polls that make cards
#[derive(Subcommand)]
#[command(
    after_help = "Example: relay trigger add ci --preset github-workflow --stage \"Next up\""
)]
pub enum TriggerVerb {
    /// List the triggers, and what each last did
    List,
    /// Add a webhook, a schedule or a poll, or replace the one of that name
    #[command(visible_alias = "add")]
    Set(Box<SetTriggerArgs>),
    /// Fire one now, or have a poll run now
    Fire {
        /// The trigger
        name: String,
        /// A delivery's JSON, to try the condition and fill the paths
        #[arg(long, value_name = "JSON")]
        body: Option<TextArgument>,
    },
    /// Remove one; its cards stay
    Rm {
        /// The trigger
        name: String,
    },
}

/// The arguments of `relay trigger set`.
#[derive(Args)]
pub struct SetTriggerArgs {
    /// A webhook's URL ends with it
    name: String,
    /// github-issue, for a labelled issue, or github-workflow, for a failed run
    #[arg(long)]
    preset: Option<String>,
    /// Have a runner's `gh` poll for labelled issues, and tell them of their cards: github
    #[arg(long, value_name = "FORGE")]
    poll: Option<Forge>,
    /// For --poll and github-issue [default: relay]
    #[arg(long, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    label: Option<String>,
    /// For github-workflow [default: the base branch]
    #[arg(long)]
    branch: Option<String>,
    /// Fire on this schedule, such as "0 3 * * 1-5", and not by webhook
    #[arg(long, value_name = "LINE")]
    cron: Option<String>,
    /// The schedule's time zone [default: the board's]
    #[arg(long, value_name = "ZONE")]
    time_zone: Option<String>,
    /// Take only deliveries with this X-GitHub-Event
    #[arg(long)]
    event: Option<String>,
    /// Take only bodies for which this holds, such as '.status == "failed"'
    #[arg(long, value_name = "CONDITION")]
    #[arg(value_parser = |text: &str| Condition::try_from(text.to_owned()))]
    when: Option<Condition>,
    /// The card's title; {.a.b} is filled from the body
    #[arg(long)]
    title: Option<String>,
    /// The card's description, filled likewise
    #[arg(long, value_name = "TEXT")]
    description: Option<TextArgument>,
    /// Firings with the same subject share one open card [default: the title]
    #[arg(long)]
    subject: Option<String>,
    /// The card's tag
    #[arg(long)]
    tag: Option<String>,
    /// Where its cards go [default: the first stage]
    #[arg(long)]
    stage: Option<String>,
    /// Its cards' repository [default: the one that it has, or else that of this clone or folder]
    #[arg(long, value_name = "NAME")]
    repo: Option<String>,
    /// What deliveries are signed with, as text, - or @FILE [default: a new secret]
    #[arg(long, value_name = "TEXT")]
    secret: Option<TextArgument>,
}

impl TriggerVerb {
    pub fn run(self, board: &Connection) -> Result<()> {
        match self {
            Self::List => board.show(endpoints::LIST_TRIGGERS, |triggers| {
                show::webhooks::triggers(triggers, board.has_several_repositories())
            }),
            Self::Set(arguments) => arguments.run(board),
            Self::Fire { name, body } => {
                let body = match body {
                    Some(body) => body.read_json()?,
                    None => json!({}),
                };
                board
                    .show(endpoints::FIRE_TRIGGER.at(&name).body(&body), |firing| firing.sentence())
            }
            Self::Rm { name } => {
                let sentence = format!("Removed the trigger {name}.");
                board.say(endpoints::REMOVE_TRIGGER.at(&name), &sentence)
            }
        }
    }
}

impl SetTriggerArgs {
    fn run(self, board: &Connection) -> Result<()> {
        let triggers = board.client.call(endpoints::LIST_TRIGGERS)?;
        let mut repo = self.repo;
        // One that is set again keeps its repository, wherever the command is run.
        if triggers.iter().all(|trigger| trigger.name != self.name) {
            repo = this_boards_repository(&board.client, repo)?;
        }
        let new = NewTrigger {
            repo,
            preset: self.preset,
            poll: self.poll,
            label: self.label,
            branch: self.branch,
            cron: self.cron,
            time_zone: self.time_zone,
            event: self.event,
            when: self.when,
            title: self.title,
            description: read_optional(&self.description)?,
            subject: self.subject,
            tag: self.tag,
            stage: self.stage.map(StageName::Name),
            secret: read_secret(&self.secret)?,
        };
        board.show(endpoints::PUT_TRIGGER.at(&self.name).body(&new), |trigger| {
            show::webhooks::saved_trigger(trigger, board.has_several_repositories())
        })
    }
}
