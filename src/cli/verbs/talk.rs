//! Asks a card's agent something, and waits for its reply.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};

use super::Card;
use crate::cli::output::Output;
use crate::cli::show;
use crate::client::Client;
use crate::model::api::requests::Talk;
use crate::model::api::views::TalkTurnView;
use crate::model::card::talk::TalkTurnStatus;

const LOOK_AGAIN_AFTER: Duration = Duration::from_millis(200);

pub fn ask(client: &Client, card: &Card, prompt: String, output: &Output) -> Result<()> {
    let mut turn: TalkTurnView = client.send("POST", &card.path("/talk"), &Talk { prompt })?;
    while turn.status.is_live() {
        std::thread::sleep(LOOK_AGAIN_AFTER);
        turn = client.get(&format!("/talk/turns/{}", turn.id))?;
    }
    match turn.status {
        TalkTurnStatus::Done => {
            output.show(turn, |turn: TalkTurnView| turn.reply.unwrap_or_default())
        }
        _ => bail!(turn.reply.unwrap_or_else(|| "The turn was stopped.".to_owned())),
    }
}

pub fn stop(client: &Client, card: &Card, output: &Output) -> Result<()> {
    let turns: Vec<TalkTurnView> = client.get(&card.path("/talk"))?;
    let live = turns
        .iter()
        .find(|turn| turn.status.is_live())
        .context("The agent has replied to everything, so there is nothing to stop.")?;
    output.confirm(
        client.send::<Value>("POST", &format!("/talk/turns/{}/stop", live.id), &json!({}))?,
        "Stopped.",
    )
}

pub fn recall(client: &Client, card: &Card, output: &Output) -> Result<()> {
    output.show(card.get(client, "/talk")?, show::cards::talk)
}
