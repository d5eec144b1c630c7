//! Verbs for a card's tasks.

use anyhow::Result;
use clap::{Args, Subcommand};
use serde_json::{Map, Value, json};

use super::Card;
use crate::cli::input::{Text, read_optional};
use crate::cli::output::Output;
use crate::cli::show::cards;
use crate::client::Client;
use crate::model::api::views::CardView;
use crate::model::card::Task;

#[derive(Subcommand)]
pub enum Verb {
    /// Add or list a card's tasks
    #[command(
        subcommand,
        after_help = "Example: relay tasks add RLY-12 --task \"Parse it\" @parse.md --task \"Test it\" \"\""
    )]
    Tasks(Tasks),
    /// Show, update or remove one task
    #[command(
        subcommand,
        after_help = "Example: relay task update RLY-12 3 --title \"Parse the header\""
    )]
    Task(OneTask),
    /// Replace all of a card's tasks
    #[command(
        after_help = "Example: relay sub-tasks RLY-12 '[{\"title\": \"Parse it\"}, {\"id\": 3, \"title\": \"Test it\"}]'"
    )]
    SubTasks {
        #[command(flatten)]
        card: Card,
        /// A JSON list of {title, body, done}; an id keeps that task
        list: Text,
    },
    /// Mark a task as done
    #[command(after_help = "Example: relay check RLY-12 3")]
    Check(Which),
    /// Mark a task as not done
    #[command(after_help = "Example: relay uncheck RLY-12 3")]
    Uncheck(Which),
}

#[derive(Subcommand)]
pub enum Tasks {
    /// Add tasks after those that the card has
    Add {
        #[command(flatten)]
        card: Card,
        /// One task; may be repeated
        #[arg(long = "task", num_args = 2, value_names = ["TITLE", "BODY"], required = true, allow_hyphen_values = true)]
        parts: Vec<String>,
    },
    /// List them, with their ids
    List(Card),
}

#[derive(Subcommand)]
pub enum OneTask {
    /// Show a task with its body
    Show(Which),
    /// Change a task's title or body
    #[command(group = clap::ArgGroup::new("change").required(true).multiple(true))]
    Update {
        #[command(flatten)]
        which: Which,
        /// The new title
        #[arg(long, group = "change")]
        title: Option<String>,
        /// The new body
        #[arg(long, group = "change", value_name = "TEXT", allow_hyphen_values = true)]
        body: Option<Text>,
    },
    /// Remove a task
    Rm(Which),
}

#[derive(Args)]
pub struct Which {
    #[command(flatten)]
    card: Card,
    /// The task's id, as `relay tasks list` shows it
    id: u64,
}

impl Verb {
    pub fn run(self, client: &Client, output: &Output) -> Result<()> {
        let send = |method, which: &Which, list, body: Value| -> Result<Value> {
            Ok(client.send(method, &which.card.path(&format!("/{list}/{}", which.id)), &body)?)
        };
        let row = |task| cards::tasks(vec![task]);
        match self {
            Verb::Tasks(Tasks::Add { card, parts }) => {
                let task = |pair: &[String]| {
                    Ok(json!({"title": pair[0], "body": Text::from(pair[1].clone()).read()?}))
                };
                let tasks: Vec<_> = parts.chunks(2).map(task).collect::<Result<_>>()?;
                output.show(card.post(client, "tasks", &json!({"tasks": tasks}))?, cards::tasks)
            }
            Verb::Tasks(Tasks::List(card)) => {
                output.show(card.get(client, "/tasks")?, cards::tasks)
            }
            Verb::Task(OneTask::Show(which)) => {
                output.show(which.card.get(client, &format!("/tasks/{}", which.id))?, cards::task)
            }
            Verb::Task(OneTask::Update { which, title, body }) => {
                let changes = [("title", title), ("body", read_optional(&body)?)];
                let changes: Map<_, _> = changes
                    .into_iter()
                    .filter_map(|(name, value)| Some((name.to_owned(), value?.into())))
                    .collect();
                output.show(send("PATCH", &which, "tasks", changes.into())?, row)
            }
            Verb::Task(OneTask::Rm(which)) => output
                .show(send("DELETE", &which, "tasks", json!({}))?, |task: Task| {
                    format!("Removed the task {:?}.", task.title)
                }),
            Verb::SubTasks { card, list } => {
                let list = list.read_json()?;
                anyhow::ensure!(
                    list.is_array(),
                    "The tasks must be a JSON list, such as [{{\"title\": \"Parse it\"}}]."
                );
                output.show(card.patch(client, &json!({"sub_tasks": list}))?, |view: CardView| {
                    cards::tasks(view.sub_tasks)
                })
            }
            Verb::Check(which) => {
                output.show(send("PATCH", &which, "sub-tasks", json!({"done": true}))?, row)
            }
            Verb::Uncheck(which) => {
                output.show(send("PATCH", &which, "sub-tasks", json!({"done": false}))?, row)
            }
        }
    }
}
