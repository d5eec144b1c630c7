//! `relay shell`.

use std::io;

use anyhow::{Context, Result};
use clap::Args;

use super::owners::hand_to_the_agent;
use crate::cli::connection::Connection;
use crate::cli::input::CardArgument;
use crate::cli::output::write_to_stderr;
use crate::model::api::endpoints;
use crate::model::terminal::TerminalMode;
use crate::model::text;
use crate::ops::{login, shell};

/// Take a card over, and open its agent's CLI in its session and tree
#[derive(Args)]
#[command(after_help = "Example: relay shell RLY-12")]
pub struct ShellArgs {
    #[command(flatten)]
    card: CardArgument,
    /// Open a shell in the tree instead
    #[arg(long, group = "instead")]
    sh: bool,
    /// Print the tree's folder instead, for an editor
    #[arg(long, group = "instead")]
    path: bool,
    /// End whoever's `relay shell` is open on the card, and keep their work
    #[arg(long, group = "instead")]
    stop: bool,
}

impl ShellArgs {
    pub fn run(self, board: &Connection) -> Result<()> {
        let Some(client) = login::as_a_person(&board.client)? else {
            return self.run_as_a_person(board, "");
        };
        self.run_as_a_person(&Connection { client, output: board.output }, ", on your own machine,")
    }

    /// `elsewhere` is the words that say where the person's other commands work, if not here.
    fn run_as_a_person(self, board: &Connection, elsewhere: &str) -> Result<()> {
        if self.stop {
            let request = endpoints::STOP_TERMINAL.at(&self.card);
            return board.show(request, |view| format!("No one is in {} now.", view.card_ref));
        }
        let mode = if self.path {
            TerminalMode::Folder
        } else if self.sh {
            TerminalMode::Shell
        } else {
            TerminalMode::Agent
        };
        let view = shell::run(&board.client, &self.card.to_string(), mode)?;
        let card = &view.card_ref;
        for line in text::printable(view.detail.as_deref().unwrap_or_default()).lines() {
            write_to_stderr(&format!("{line}\n"));
        }
        let how_to_hand_back = format!("`relay own {card} [\"NOTE\"]`{elsewhere} hands it back.");
        if self.path {
            write_to_stderr(&format!(
                "{card} is yours. An agent wrote these files, and what you run there is outside the \
                 sandbox. When you have saved your work, {how_to_hand_back}\n"
            ));
            return board.output.say(&view, view.folder.as_deref().unwrap_or_default());
        }
        if board.output.assumes_yes || person_hands_it_back(card.as_str())? {
            return hand_to_the_agent(board, &self.card);
        }
        board.output.say(&view, &format!("{card} is still yours. {how_to_hand_back}"))
    }
}

fn person_hands_it_back(card: &str) -> Result<bool> {
    write_to_stderr(&format!("Hand {card} back to its agent? [Y/n] "));
    let mut answer = String::new();
    let count = io::stdin().read_line(&mut answer).context("Could not read your answer")?;
    Ok(count > 0 && matches!(answer.trim().to_lowercase().as_str(), "" | "y" | "yes"))
}
