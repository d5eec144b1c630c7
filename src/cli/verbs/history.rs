//! `relay history`: the earlier versions of a card's text.

use anyhow::Result;
use clap::Args;
use serde_json::json;

use super::Card;
use crate::cli::output::Output;
use crate::cli::show::style::{QUIET, paint};
use crate::cli::show::{list, local, table};
use crate::client::Client;
use crate::model::api::views::CardSummary;
use crate::model::card::text_version::TextVersion;
use crate::model::text;

const PREVIEW_CHARS: usize = 50;

#[derive(Args)]
pub struct History {
    #[command(flatten)]
    card: Card,
    /// Show the whole of this one, by its number in the list
    id: Option<u64>,
    /// Put it back; what it replaces is kept too
    #[arg(long, requires = "id")]
    restore: bool,
}

impl History {
    pub fn run(self, client: &Client, output: &Output) -> Result<()> {
        let Some(id) = self.id else {
            return output.show(self.card.get(client, "/history")?, versions);
        };
        if self.restore {
            let card = self.card.post(client, &format!("history/{id}/restore"), &json!({}))?;
            return output.show(card, |card: CardSummary| {
                format!("Put text {id} back on {}.", card.card_ref)
            });
        }
        let version = self.card.get(client, &format!("/history/{id}"))?;
        output.show(version, |version: TextVersion| version.text)
    }
}

fn versions(versions: Vec<TextVersion>) -> String {
    let rows = versions.iter().map(|version| {
        let replaced =
            format!("replaced {} by {}", local(version.replaced_at), version.replaced_by.name);
        [
            version.id.to_string(),
            version.field.label().to_owned(),
            paint(QUIET, replaced),
            text::first_line(&version.text, PREVIEW_CHARS),
        ]
    });
    list(table(rows), "None of its text has been replaced.")
}
