//! Sends a change that may stop or release other work, and says so first.

use std::io::{self, IsTerminal, Write};

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use serde_json::Value;

use super::output::Output;
use super::show::style::STRONG;
use crate::client::{Client, Error};
use crate::model::text;

/// A person at a terminal is asked. A program gets warnings, and its change is made.
pub fn send(
    client: &Client,
    output: &Output,
    method: &str,
    path: &str,
    body: &impl Serialize,
) -> Result<Value> {
    let is_at_a_terminal = io::stdin().is_terminal() && io::stderr().is_terminal();
    let asks = is_at_a_terminal && output.is_for_a_person() && !output.assumes_yes;
    let mut agreed_to = "ask".to_owned();
    loop {
        match client.send_confirmed(method, path, body, &agreed_to) {
            Err(Error::Unconfirmed { consequences, confirmation }) => {
                warn_of(&consequences);
                if !asks {
                    return Ok(client.send(method, path, body)?);
                }
                ensure!(person_agrees()?, "Nothing was changed.");
                agreed_to = confirmation;
            }
            reply => return Ok(reply?),
        }
    }
}

fn warn_of(consequences: &str) {
    for line in text::printable(consequences).lines() {
        writeln!(anstream::stderr(), "{STRONG}warning:{STRONG:#} {line}").ok();
    }
}

fn person_agrees() -> Result<bool> {
    write!(io::stderr(), "Go ahead? [y/N] ").ok();
    let mut answer = String::new();
    io::stdin().read_line(&mut answer).context("Could not read your answer")?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}
