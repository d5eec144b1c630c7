//! `relay settings` and `relay budget`.

use anyhow::{Result, bail};
use clap::Args;
use serde_json::{Map, Value, json};

use crate::cli::connection::Connection;
use crate::cli::show;
use crate::client::Received;
use crate::model::api::endpoints;
use crate::model::board::setting::{Setting, SettingType};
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
    let (name, entry) = match name.split_once('.') {
        Some((name, entry)) => (name, Some(entry)),
        None => (name, None),
    };
    let setting = Setting::named(name).map_err(anyhow::Error::msg)?;
    let value = setting.value_type().parse(&typed);
    let value = match entry {
        Some(entry) => json!({entry: value}),
        None => value,
    };
    let changes = Map::from_iter([(name.to_owned(), value)]);
    let all = by_name(board.send(endpoints::CHANGE_SETTINGS.body(&changes))?);
    board.output.show(all, |all| describe_change(board, setting, all.get(name)))
}

fn describe_change(board: &Connection, setting: Setting, value: Option<&Value>) -> String {
    let Some(value) = value.filter(|value| !value.is_null()) else {
        return format!("{setting} is no longer set.");
    };
    let mut sentence = format!("{setting} is now {}.", show::layout::json_value(value));
    if setting.value_type() == SettingType::DollarLimit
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
