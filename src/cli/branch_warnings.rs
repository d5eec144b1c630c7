//! The lines that follow a card's new branch or base, as far as this clone can tell. The runner that
//! starts the card looks too.

use anyhow::Result;

use super::connection::{Connection, this_repository};
use super::show::style::{WAITING, paint};
use crate::model::api::views::CardSummary;
use crate::ops::{adoption, repositories};
use crate::repo::Repo;

/// A new line on the commits that the card's branch already has, or nothing.
pub fn commits_that_come_along(board: &Connection, card: &CardSummary) -> String {
    line_from(adoption::commits_that_come_along, board, card)
}

/// A new line on a base that this clone lacks, or nothing.
pub fn missing_base(board: &Connection, card: &CardSummary) -> String {
    line_from(adoption::missing_base, board, card)
}

fn line_from(
    look: fn(&Repo, &CardSummary) -> Result<Option<String>>,
    board: &Connection,
    card: &CardSummary,
) -> String {
    let found = this_repository().and_then(|repo| {
        repositories::of_a_card_in(&board.client, card, &repo)?;
        look(&repo, card)
    });
    match found {
        Ok(Some(sentence)) => format!("\n{}", paint(WAITING, sentence)),
        Ok(None) => String::new(),
        Err(error) => {
            log::debug!("The card's branches could not be looked at here. {error:#}");
            String::new()
        }
    }
}
