//! `relay trigger`.

use anyhow::Result;
use clap::{Args, Subcommand};
use serde_json::{Value, json};

use crate::cli::input::{Text, read_optional};
use crate::cli::output::Output;
use crate::cli::show::{indent, setup, table};
use crate::cli::verbs::remove;
use crate::client::{Client, segment};
use crate::model::board::stage::StageName;
use crate::model::input::json_path::Condition;
use crate::model::webhooks::trigger::{NewTrigger, TriggerFiring, TriggerView};

#[derive(Subcommand)]
pub enum Verb {
    /// List the triggers, and what each last did
    List,
    /// Add a webhook or a schedule, or replace the one of that name
    #[command(visible_alias = "add")]
    Set(Box<Definition>),
    /// Fire one now
    Fire {
        /// The trigger
        name: String,
        /// A delivery's JSON, to try the condition and fill the paths
        #[arg(long, value_name = "JSON")]
        body: Option<Text>,
    },
    /// Remove one; its cards stay
    Rm {
        /// The trigger
        name: String,
    },
}

#[derive(Args)]
pub struct Definition {
    /// A webhook's URL ends with it
    name: String,
    /// github-issue, for a labelled issue, or github-workflow, for a failed run
    #[arg(long)]
    preset: Option<String>,
    /// For github-issue [default: relay]
    #[arg(long)]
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
    #[arg(long, value_name = "CONDITION", value_parser = |text: &str| Condition::try_from(text.to_owned()))]
    when: Option<Condition>,
    /// The card's title; {.a.b} is filled from the body
    #[arg(long)]
    title: Option<String>,
    /// The card's description, filled likewise
    #[arg(long, value_name = "TEXT")]
    description: Option<Text>,
    /// Firings with the same subject share one open card [default: the title]
    #[arg(long)]
    subject: Option<String>,
    /// The card's tag
    #[arg(long)]
    tag: Option<String>,
    /// Where its cards go [default: the first stage]
    #[arg(long)]
    stage: Option<String>,
    /// What deliveries are signed with, as text, - or @FILE [default: a new secret]
    #[arg(long, value_name = "TEXT")]
    secret: Option<Text>,
}

impl Verb {
    pub fn run(self, client: &Client, output: &Output) -> Result<()> {
        let path = |name: &str| format!("/triggers/{}", segment(name));
        match self {
            Verb::List => output.show(client.get::<Value>("/triggers")?, setup::triggers),
            Verb::Set(definition) => {
                let new = NewTrigger {
                    preset: definition.preset,
                    label: definition.label,
                    branch: definition.branch,
                    cron: definition.cron,
                    time_zone: definition.time_zone,
                    event: definition.event,
                    when: definition.when,
                    title: definition.title,
                    description: read_optional(&definition.description)?,
                    subject: definition.subject,
                    tag: definition.tag,
                    stage: definition.stage.map(StageName::Name),
                    secret: read_optional(&definition.secret)?
                        .map(|secret| secret.trim().to_owned()),
                };
                output.show(client.send::<Value>("PUT", &path(&definition.name), &new)?, saved)
            }
            Verb::Fire { name, body } => {
                let body = body.as_ref().map(Text::read_json).transpose()?.unwrap_or(json!({}));
                output.show(
                    client.send::<Value>("POST", &format!("{}/fire", path(&name)), &body)?,
                    |firing: TriggerFiring| firing.sentence(),
                )
            }
            Verb::Rm { name } => remove(client, output, &path(&name), "trigger", &name),
        }
    }
}

fn saved(TriggerView { name, stage, rule, url, secret, next_at, .. }: TriggerView) -> String {
    let facts = [
        ("URL", url),
        ("Secret", secret.map(|secret| format!("{secret} (shown only this once)"))),
        ("Event", rule.event),
        ("When", rule.when.map(String::from)),
        ("Next", next_at.map(|time| time.to_string())),
    ];
    let facts =
        table(facts.into_iter().filter_map(|(name, value)| Some([name.to_owned(), value?])));
    format!("Saved the trigger {name}. Its cards go to {stage}.\n{}", indent(&facts.join("\n"), 2))
}
