//! `relay settings` and `relay budget`.

use anyhow::{Context, Result};
use serde_json::{Map, Value, json};

use crate::cli::confirm;
use crate::cli::output::{Output, for_a_terminal};
use crate::cli::show::setup;
use crate::client::Client;
use crate::model::board::settings::Settings;
use crate::model::text;

pub fn show(client: &Client, output: &Output, name: Option<String>) -> Result<()> {
    let all: Map<String, Value> = client.get("/settings")?;
    let Some(name) = name else { return output.show(all, setup::settings) };
    let unknown = || {
        format!(
            "There is no setting named {name:?}. {}",
            text::suggest(&name, all.keys().map(String::as_str))
        )
    };
    output.show(all.get(&name).with_context(unknown)?, setup::setting)
}

/// `harness_caps.codex` names one entry of a setting.
pub fn change(client: &Client, output: &Output, name: &str, value: String) -> Result<()> {
    // A command such as `true` is still a command.
    let is_text = name.ends_with("_command") || name.ends_with("_agent");
    let value = serde_json::from_str(value.trim_start_matches('$'))
        .ok()
        .filter(|_| !is_text)
        .unwrap_or(Value::from(value));
    let (name, value) = match name.split_once('.') {
        Some((name, entry)) => (name, json!({entry: value})),
        None => (name, value),
    };
    let all = confirm::send(client, output, "PATCH", "/settings", &json!({name: value}))?;
    output.show(all, |mut all: Value| {
        if all[name].is_null() {
            return format!("{name} is no longer set.");
        }
        let is_in_dollars = name.ends_with("_usd");
        let budget =
            is_in_dollars.then(|| for_a_terminal(client.get("/budget").ok()?).ok()).flatten();
        format!(
            "{name} is now {}.{}",
            setup::setting(all[name].take()),
            budget.as_ref().map(setup::unpriced).unwrap_or_default()
        )
    })
}

pub fn budget(client: &Client, output: &Output) -> Result<()> {
    let settings: Settings = client.get("/settings")?;
    output.show(client.get::<Value>("/budget")?, |budget| setup::budget(&budget, &settings))
}
