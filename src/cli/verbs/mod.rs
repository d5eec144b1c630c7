//! The verbs, one file for each group in `relay --help`.

mod admin;
mod diff;
mod flows;
mod hand_over;
mod history;
mod logs;
mod node;
mod read;
mod recover;
mod running;
mod search;
mod set_up;
mod talk;
mod tasks;
mod write;

use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::{Args, Command, Subcommand};
use serde::Serialize;
use serde_json::{Value, json};

use super::output::{Output, for_a_terminal};
use super::{confirm, connect, show};
use crate::client::{Client, segment};
use crate::model::api::views::CardSummary;
use crate::model::card::diagnosis::Diagnosis;

/// How long a verb that follows a card waits for a board that is restarting.
const RESTART_PATIENCE: Duration = Duration::from_secs(60);

#[derive(Subcommand)]
pub enum Verb {
    #[command(flatten)]
    Running(running::Verb),
    #[command(flatten)]
    Read(read::Verb),
    #[command(flatten)]
    Write(write::Verb),
    #[command(flatten)]
    Tasks(tasks::Verb),
    #[command(flatten)]
    HandOver(hand_over::Verb),
    #[command(flatten)]
    Recover(recover::Verb),
    #[command(flatten)]
    Node(node::Verb),
    #[command(flatten)]
    Flows(flows::Verb),
    #[command(flatten)]
    Admin(admin::Verb),
    #[command(flatten)]
    SetUp(set_up::Verb),
}

type AddVerbs = fn(Command) -> Command;

pub const GROUPS: [(&str, AddVerbs); 10] = [
    ("Run", running::Verb::augment_subcommands),
    ("Read", read::Verb::augment_subcommands),
    ("Write a card", write::Verb::augment_subcommands),
    ("Tasks", tasks::Verb::augment_subcommands),
    ("Hand over", hand_over::Verb::augment_subcommands),
    ("Recover", recover::Verb::augment_subcommands),
    ("Inside a node", node::Verb::augment_subcommands),
    ("Flows", flows::Verb::augment_subcommands),
    ("Admin", admin::Verb::augment_subcommands),
    ("Set-up", set_up::Verb::augment_subcommands),
];

impl Verb {
    pub fn run(self, output: &Output) -> Result<ExitCode> {
        match self {
            Verb::Read(verb) => return verb.run(output),
            Verb::Running(verb) => return verb.run(output),
            Verb::Write(verb) => verb.run(&connect()?, output)?,
            Verb::Tasks(verb) => verb.run(&connect()?, output)?,
            Verb::HandOver(verb) => verb.run(&connect()?, output)?,
            Verb::Recover(verb) => verb.run(&connect()?, output)?,
            Verb::Node(verb) => return verb.run(output),
            Verb::Flows(verb) => verb.run(output)?,
            Verb::Admin(verb) => verb.run(output)?,
            Verb::SetUp(verb) => return verb.run(output),
        }
        Ok(ExitCode::SUCCESS)
    }
}

#[derive(Args)]
pub struct Card {
    /// The card, as RLY-12 or just 12
    #[arg(value_name = "REF", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    card_ref: String,
}

impl Card {
    fn path(&self, rest: &str) -> String {
        format!("/cards/{}{rest}", segment(&self.card_ref))
    }

    fn get(&self, client: &Client, rest: &str) -> Result<Value> {
        Ok(client.get(&self.path(rest))?)
    }

    fn post(&self, client: &Client, verb: &str, body: &impl Serialize) -> Result<Value> {
        Ok(client.send("POST", &self.path(&format!("/{verb}")), body)?)
    }

    /// As `post`, for an event that may cancel a run or release other cards.
    fn post_confirmed(
        &self,
        client: &Client,
        output: &Output,
        verb: &str,
        body: &impl Serialize,
    ) -> Result<Value> {
        confirm::send(client, output, "POST", &self.path(&format!("/{verb}")), body)
    }

    fn patch(&self, client: &Client, body: &impl Serialize) -> Result<Value> {
        Ok(client.send("PATCH", &self.path(""), body)?)
    }
}

fn remove(client: &Client, output: &Output, path: &str, kind: &str, name: &str) -> Result<()> {
    let removed = confirm::send(client, output, "DELETE", path, &json!({}))?;
    output.confirm(removed, format!("Removed the {kind} {name}."))
}

/// The event has happened whether or not this can be had.
fn diagnosis(client: &Client, card_ref: &str) -> Option<Diagnosis> {
    for_a_terminal(client.get(&format!("/cards/{}/diagnosis", segment(card_ref))).ok()?).ok()
}

/// Says what was done to a card and, if that leaves it waiting, on what.
fn report(
    client: &Client,
    output: &Output,
    card: Value,
    sentence: impl FnOnce(&CardSummary) -> String,
) -> Result<()> {
    output.show(card, |card: CardSummary| {
        let waits = diagnosis(client, card.card_ref.as_str())
            .filter(|diagnosis| diagnosis.fix.is_some() || (card.done && card.git_sha.is_some()));
        sentence(&card)
            + &waits
                .map(|diagnosis| format!("\n{}", show::cards::why(&diagnosis)))
                .unwrap_or_default()
    })
}
