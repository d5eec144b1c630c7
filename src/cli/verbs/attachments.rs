//! A card's files: `relay attachment`, `attach`, `detach` and `mockups`.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use clap::Args;
use itertools::Itertools;

use crate::cli::connection::Connection;
use crate::cli::input::CardArgument;
use crate::cli::{output, show};
use crate::model::api::endpoints;
use crate::model::api::requests::NewAttachment;
use crate::model::ids::AttachmentId;
use crate::model::input::limits;

/// Save an attachment
#[derive(Args)]
#[command(after_help = "Example: relay attachment 7 --output design.png")]
pub struct AttachmentArgs {
    /// Its number, as `relay card` shows it
    id: i64,
    /// The file to write [default: standard output]
    #[arg(short, long = "output", value_name = "PATH")]
    path: Option<PathBuf>,
}

impl AttachmentArgs {
    pub fn run(self, board: &Connection) -> Result<()> {
        let bytes = board.client.download(endpoints::GET_ATTACHMENT.at(&AttachmentId(self.id)))?;
        if let Some(path) = self.path {
            return std::fs::write(&path, bytes)
                .with_context(|| format!("Could not write {}", path.display()));
        }
        ensure!(
            !std::io::stdout().is_terminal(),
            "A file's bytes could upset this terminal. Pass --output PATH."
        );
        output::write_exactly(&bytes)
    }
}

/// Attach files to a card
#[derive(Args)]
#[command(after_help = "Example: relay attach RLY-12 crash.log")]
pub struct AttachArgs {
    #[command(flatten)]
    card: CardArgument,
    /// Each at most 25 MiB
    #[arg(required = true)]
    files: Vec<PathBuf>,
}

impl AttachArgs {
    pub fn run(self, board: &Connection) -> Result<()> {
        attach(board, &self.card, &self.files, false)
    }
}

/// Remove an attachment, and delete its file from the board
#[derive(Args)]
#[command(after_help = "Example: relay detach 7")]
pub struct DetachArgs {
    /// Its number, as `relay card` shows it
    id: i64,
}

impl DetachArgs {
    pub fn run(self, board: &Connection) -> Result<()> {
        let removal = endpoints::REMOVE_ATTACHMENT.at(&AttachmentId(self.id));
        board.show(removal, |file| format!("Removed {}.", file.filename))
    }
}

/// Attach designs to a card, or list them
#[derive(Args)]
#[command(after_help = "Example: relay mockups RLY-12 login.png")]
pub struct MockupsArgs {
    #[command(flatten)]
    card: CardArgument,
    /// With none, lists those that it has
    files: Vec<PathBuf>,
}

impl MockupsArgs {
    pub fn run(self, board: &Connection) -> Result<()> {
        if !self.files.is_empty() {
            return attach(board, &self.card, &self.files, true);
        }
        let card = board.send(endpoints::GET_CARD.at(&self.card))?;
        board.output.show(card.mockups(), |mockups| show::card::attachments(&mockups))
    }
}

fn attach(board: &Connection, card: &CardArgument, paths: &[PathBuf], mockup: bool) -> Result<()> {
    // Every file is read before the first is sent, so that a mistyped name attaches none.
    let files: Vec<_> = paths.iter().map(|path| read_file(path, mockup)).try_collect()?;
    let mut attached = Vec::new();
    for file in &files {
        attached.push(board.send(endpoints::ADD_ATTACHMENT.at(card).body(file))?);
    }
    let sentence = format!("Attached {}.", files.iter().map(|file| &file.filename).join(", "));
    match attached.as_slice() {
        [only] => board.output.say(only, &sentence),
        several => board.output.say(several, &sentence),
    }
}

fn read_file(path: &Path, mockup: bool) -> Result<NewAttachment> {
    let filename = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let unreadable = || format!("Could not read {}", path.display());
    limits::attachment(&filename, path.metadata().with_context(unreadable)?.len())?;
    let bytes = std::fs::read(path).with_context(unreadable)?;
    let data_base64 = BASE64_STANDARD.encode(bytes);
    Ok(NewAttachment { filename, content_type: None, data_base64, mockup })
}
