//! Sends a change that may stop or release other work, and says so first.

use std::io::{self, IsTerminal};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::output::{Output, write_to_stderr};
use super::show::style::{STRONG, paint};
use crate::client::{Client, Error};
use crate::model::api::description::Request;
use crate::model::text;

/// Sends a request. A person at a terminal is asked about its consequences. A program is warned of
/// them, and its change is made.
pub fn send(client: &Client, output: &Output, request: &Request) -> Result<Value> {
    if !request.endpoint.asks_first {
        return Ok(client.send_request(request, None)?);
    }
    let is_at_a_terminal = io::stdin().is_terminal() && io::stderr().is_terminal();
    let asks = is_at_a_terminal && output.is_for_a_person() && !output.assumes_yes;
    let mut agreed_to = "ask".to_owned();
    loop {
        match client.send_request(request, Some(&agreed_to)) {
            Err(Error::Unconfirmed { consequences, confirmation }) => {
                warn_of(&consequences);
                if !asks {
                    return Ok(client.send_request(request, None)?);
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
        write_to_stderr(&format!("{} {line}\n", paint(STRONG, "warning:")));
    }
}

fn person_agrees() -> Result<bool> {
    write_to_stderr("Go ahead? [y/N] ");
    let mut answer = String::new();
    io::stdin().read_line(&mut answer).context("Could not read your answer")?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}
