//! `relay settings` and `relay budget`.

use anyhow::{Result, bail};
use clap::Args;
use serde_json::{Map, Value, json};

use crate::cli::connection::Connection;
use crate::cli::show;
use crate::client::Received;
use crate::model::api::endpoints;
use crate::model::board::settings::Settings;
use crate::model::text;

/// Show the board's settings, or change one
#[derive(Args)]
#[command(after_help = "Example: relay settings verify_command \"cargo test\"")]
pub struct SettingsArgs {
    /// The setting
    name: Option<String>,
    /// Its new value; "" puts back the default, and none lifts a limit
    value: Option<String>,
}

impl SettingsArgs {
    pub fn run(self, board: &Connection) -> Result<()> {
        match (self.name, self.value) {
            (Some(name), Some(value)) => change(board, &name, value),
            (Some(name), None) => show_one(board, &name),
            (None, _) => {
                let all = by_name(board.send(endpoints::GET_SETTINGS)?);
                board.output.show(all, show::setup::settings)
            }
        }
    }
}

fn show_one(board: &Connection, name: &str) -> Result<()> {
    let all = by_name(board.send(endpoints::GET_SETTINGS)?).read()?;
    let Some(value) = all.get(name) else {
        let hint = text::suggest(name, all.keys().map(String::as_str));
        bail!("There is no setting named {name:?}. {hint}");
    };
    board.output.show_value(value, |value| show::layout::json_value(&value))
}

/// Changes a setting, or with a name such as `harness_caps.codex`, one entry of it.
fn change(board: &Connection, name: &str, typed: String) -> Result<()> {
    // A command such as `true` is still a command.
    let is_text = name.ends_with("_command") || name.ends_with("_agent");
    let value = match serde_json::from_str(typed.trim_start_matches('$')) {
        Ok(value) if !is_text => value,
        _ => Value::from(typed),
    };
    let (name, value) = match name.split_once('.') {
        Some((name, entry)) => (name, json!({entry: value})),
        None => (name, value),
    };
    let changes = Map::from_iter([(name.to_owned(), value)]);
    let all = by_name(board.send(endpoints::CHANGE_SETTINGS.body(&changes))?);
    board.output.show(all, |all| describe_change(board, name, all.get(name)))
}

fn describe_change(board: &Connection, name: &str, value: Option<&Value>) -> String {
    let Some(value) = value.filter(|value| !value.is_null()) else {
        return format!("{name} is no longer set.");
    };
    let mut sentence = format!("{name} is now {}.", show::layout::json_value(value));
    if name.ends_with("_usd")
        && let Some(budget) = board.try_to_get(endpoints::GET_BUDGET)
        && let Some(note) = budget.blind_spot()
    {
        sentence += &format!("\n{note}");
    }
    sentence
}

/// Takes the settings as names and values, so that those of a newer board are shown too.
fn by_name(settings: Received<Settings>) -> Received<Map<String, Value>> {
    Received::new(settings.into_json())
}

/// Show what agents have used today, and what that holds back
#[derive(Args)]
#[command(after_help = "Example: relay budget")]
pub struct BudgetArgs;

impl BudgetArgs {
    pub fn run(self, board: &Connection) -> Result<()> {
        let settings = board.client.call(endpoints::GET_SETTINGS)?;
        board.show(endpoints::GET_BUDGET, |budget| show::setup::budget(&budget, &settings))
    }
}
