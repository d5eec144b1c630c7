//! A card's tasks: `relay tasks`, `task`, `sub-tasks`, `check` and `uncheck`.

use anyhow::{Result, ensure};
use clap::{ArgGroup, Args, Subcommand};
use itertools::Itertools;
use serde_json::json;

use crate::cli::connection::Connection;
use crate::cli::input::{CardArgument, TextArgument, read_optional};
use crate::cli::show;
use crate::model::api::endpoints;
use crate::model::api::requests::{NewTasks, TaskCheck, TaskDraft, TaskPatch};
use crate::model::card::Task;
use crate::model::ids::TaskId;

/// A verb for a card's tasks.
#[derive(Subcommand)]
pub enum TaskVerb {
    #[command(subcommand)]
    Tasks(TaskListVerb),
    #[command(subcommand)]
    Task(OneTaskVerb),
    /// Replace all of a card's tasks
    #[command(after_help = "Example: relay sub-tasks RLY-12 \
        '[{\"title\": \"Parse it\"}, {\"id\": 3, \"title\": \"Test it\"}]'")]
    SubTasks {
        #[command(flatten)]
        card: CardArgument,
        /// A JSON list of {title, body, done}; an id keeps that task
        list: TextArgument,
    },
    /// Mark a task as done
    #[command(after_help = "Example: relay check RLY-12 3")]
    Check(TaskArgument),
    /// Mark a task as not done
    #[command(after_help = "Example: relay uncheck RLY-12 3")]
    Uncheck(TaskArgument),
}

/// A task as a person names it on the command line.
#[derive(Args)]
pub struct TaskArgument {
    #[command(flatten)]
    card: CardArgument,
    /// The task's id, as `relay tasks list` shows it
    id: i64,
}

impl TaskVerb {
    pub fn run(self, board: &Connection) -> Result<()> {
        match self {
            Self::Tasks(verb) => verb.run(board),
            Self::Task(verb) => verb.run(board),
            Self::SubTasks { card, list } => replace_all(board, &card, &list),
            Self::Check(task) => check(board, &task, true),
            Self::Uncheck(task) => check(board, &task, false),
        }
    }
}

fn replace_all(board: &Connection, card: &CardArgument, list: &TextArgument) -> Result<()> {
    let list = list.read_json()?;
    ensure!(
        list.is_array(),
        "The tasks must be a JSON list, such as [{{\"title\": \"Parse it\"}}]."
    );
    let edit = endpoints::EDIT_CARD.at(card).unchecked_body(&json!({"sub_tasks": list}));
    board.show(edit, |card| show::card::tasks(&card.sub_tasks))
}

fn check(board: &Connection, task: &TaskArgument, done: bool) -> Result<()> {
    let check = endpoints::CHECK_TASK.at(&task.card).at(&TaskId(task.id)).body(&TaskCheck { done });
    board.show(check, as_a_row)
}

/// Add or list a card's tasks
#[derive(Subcommand)]
#[command(after_help = "Example: relay tasks add RLY-12 --task \"Parse it\" @parse.md \
    --task \"Test it\" \"\"")]
pub enum TaskListVerb {
    /// Add tasks after those that the card has
    Add {
        #[command(flatten)]
        card: CardArgument,
        /// One task; may be repeated
        #[arg(long = "task", required = true, allow_hyphen_values = true)]
        #[arg(num_args = 2, value_names = ["TITLE", "BODY"])]
        parts: Vec<String>,
    },
    /// List them, with their ids
    List(CardArgument),
}

impl TaskListVerb {
    fn run(self, board: &Connection) -> Result<()> {
        let tasks = match self {
            Self::Add { card, parts } => {
                let mut tasks = Vec::new();
                for (title, body) in parts.into_iter().tuples() {
                    let body = Some(TextArgument::from(body).read()?);
                    tasks.push(TaskDraft { title, body, ..TaskDraft::default() });
                }
                board.send(endpoints::ADD_TASKS.at(&card).body(&NewTasks { tasks }))?
            }
            Self::List(card) => board.send(endpoints::LIST_TASKS.at(&card))?,
        };
        board.output.show(tasks, |tasks| show::card::tasks(&tasks))
    }
}

/// Show, update or remove one task
#[derive(Subcommand)]
#[command(after_help = "Example: relay task update RLY-12 3 --title \"Parse the header\"")]
pub enum OneTaskVerb {
    /// Show a task with its body
    Show(TaskArgument),
    /// Change a task's title or body
    #[command(group = ArgGroup::new("change").required(true).multiple(true))]
    Update {
        #[command(flatten)]
        task: TaskArgument,
        /// The new title
        #[arg(long, group = "change")]
        title: Option<String>,
        /// The new body
        #[arg(long, group = "change", value_name = "TEXT", allow_hyphen_values = true)]
        body: Option<TextArgument>,
    },
    /// Remove a task
    Rm(TaskArgument),
}

impl OneTaskVerb {
    fn run(self, board: &Connection) -> Result<()> {
        match self {
            Self::Show(TaskArgument { card, id }) => {
                board.show(endpoints::GET_TASK.at(&card).at(&TaskId(id)), show::card::task)
            }
            Self::Update { task: TaskArgument { card, id }, title, body } => {
                let patch = TaskPatch { title, body: read_optional(&body)?.map(Some) };
                board.show(endpoints::EDIT_TASK.at(&card).at(&TaskId(id)).body(&patch), as_a_row)
            }
            Self::Rm(TaskArgument { card, id }) => {
                let removal = endpoints::REMOVE_TASK.at(&card).at(&TaskId(id));
                board.show(removal, |task| format!("Removed the task {:?}.", task.title))
            }
        }
    }
}

fn as_a_row(task: Task) -> String {
    show::card::tasks(&[task])
}
