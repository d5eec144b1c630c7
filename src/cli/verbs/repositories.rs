//! `relay repo`.

use anyhow::{Result, ensure};
use clap::{Args, Subcommand};

use super::why::report;
use crate::cli::connection::Connection;
use crate::cli::input::CardArgument;
use crate::cli::output::Output;
use crate::cli::show;
use crate::model::api::endpoints;
use crate::model::api::requests::{CardPatch, RepoPatch};
use crate::ops::repositories::{self, AddOptions, AddedRepo};

/// List, add, edit or remove the board's repositories, or move a card to one
#[derive(Subcommand)]
#[command(after_help = "Example: relay repo add ../web")]
pub enum RepoVerb {
    /// List the repositories, with their commands and runners
    List,
    /// Add a clone or a folder of one, and detect its commands
    Add(AddOptions),
    /// Change a repository's name, base or commands; "" clears any but the name
    Edit(EditArgs),
    /// Remove a repository that has no open cards; its clones are left alone
    Rm {
        /// The repository
        name: String,
    },
    /// Put a card in another repository, before work on it has begun
    Move {
        #[command(flatten)]
        card: CardArgument,
        /// The repository
        name: String,
    },
}

/// The arguments of `relay repo edit`.
#[derive(Args)]
pub struct EditArgs {
    /// The repository
    #[arg(value_name = "NAME")]
    repo: String,
    /// Its new name
    #[arg(long, value_name = "N")]
    name: Option<String>,
    /// The branch that its cards land on
    #[arg(long, value_name = "BRANCH")]
    base: Option<String>,
    /// The command that runs its tests
    #[arg(long, value_name = "CMD")]
    verify: Option<String>,
    /// The command that makes a new worktree ready
    #[arg(long, value_name = "CMD")]
    setup: Option<String>,
    /// The command that serves its app on $PORT
    #[arg(long, value_name = "CMD")]
    preview: Option<String>,
    /// Patterns that correct which files count as tests, from the top of the clone
    #[arg(long, value_name = "PATTERNS")]
    test_paths: Option<String>,
}

impl RepoVerb {
    pub fn run(self, output: &Output) -> Result<()> {
        let board = || Connection::open(output);
        match self {
            Self::List => board()?.show(endpoints::LIST_REPOS, show::repositories::list),
            Self::Add(options) => {
                let AddedRepo { repo, lines } = repositories::add(options)?;
                output.say(repo, &lines.join("\n"))
            }
            Self::Edit(arguments) => arguments.run(&board()?),
            Self::Rm { name } => {
                let sentence = format!("Removed the repository {name}.");
                board()?.say(endpoints::REMOVE_REPO.at(&name), &sentence)
            }
            Self::Move { card, name } => {
                let board = board()?;
                let patch = CardPatch { repo: Some(name), ..CardPatch::default() };
                let moved = board.send(endpoints::EDIT_CARD.at(&card).body(&patch))?;
                report(&board, moved, |card| {
                    format!("{} is in the repository {}.", card.card_ref, card.repo)
                })
            }
        }
    }
}

impl EditArgs {
    fn run(self, board: &Connection) -> Result<()> {
        let EditArgs { repo, name, base, verify, setup, preview, test_paths } = self;
        ensure!(
            [&name, &base, &verify, &setup, &preview, &test_paths]
                .iter()
                .any(|flag| flag.is_some()),
            "Say what to change, with --name, --base, --verify, --setup, --preview or --test-paths."
        );
        let patch = RepoPatch {
            name,
            base: base.map(Some),
            verify_command: verify.map(Some),
            setup_command: setup.map(Some),
            preview_command: preview.map(Some),
            test_paths: test_paths.map(Some),
        };
        let request = endpoints::EDIT_REPO.at(&repo).body(&patch);
        board.show(request, |repo| show::repositories::repository(&repo))
    }
}
