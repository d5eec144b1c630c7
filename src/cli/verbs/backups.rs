//! Copies of the whole board: `relay backup`, `restore-backup` and `export`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use serde_json::json;

use crate::cli::connection::{Connection, connect};
use crate::cli::output::Output;
use crate::cli::show;
use crate::cli::show::layout::indent;
use crate::model::text;
use crate::ops::{backup, export};

/// Write one archive of the whole board, while it runs
#[derive(Args)]
#[command(after_help = "Example: relay backup relay-backup.tar")]
pub struct BackupArgs {
    /// The archive. It holds the board's secrets, so keep it private
    file: PathBuf,
    /// Read this data directory, which needs no key and no daemon
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
}

impl BackupArgs {
    pub fn run(self, output: &Output) -> Result<()> {
        let archive = match &self.data {
            Some(data) => backup::from_a_directory(data, &self.file)?,
            None => backup::from_the_daemon(&connect()?, &self.file)?,
        };
        output.show_value(&archive, |archive| {
            let size = text::size(archive.bytes);
            format!("Backed up {} to {} ({size}).", archive.label.board, self.file.display())
        })
    }
}

/// Fill an empty data directory from a backup
#[derive(Args)]
#[command(after_help = "Example: relay restore-backup relay-backup.tar --data /var/lib/relay")]
pub struct RestoreBackupArgs {
    /// An archive, or a copy in a data directory's backups folder
    file: PathBuf,
    /// The directory, which must be new or empty
    #[arg(long, value_name = "DIR")]
    data: PathBuf,
}

impl RestoreBackupArgs {
    pub fn run(self, output: &Output) -> Result<()> {
        let keys = backup::restore(&self.file, &self.data)?;
        output.show_value(&keys, |keys| {
            let keys = indent(&show::access::keys(keys), 2);
            let data = self.data.display();
            format!(
                "Restored. These keys are valid, even any that was revoked after the backup:\n\
                 {keys}\
                 Stop the old daemon, and run `relay serve --data {data}`. The board starts \
                 paused.\n\
                 After `relay resume` it still hands out nothing until one lease period from its \
                 start."
            )
        })
    }
}

/// Write the board as JSON and Markdown, for use without Relay
#[derive(Args)]
#[command(after_help = "Example: relay export board-2027")]
pub struct ExportArgs {
    /// A new or empty folder
    #[arg(default_value = "relay-export")]
    folder: PathBuf,
}

impl ExportArgs {
    pub fn run(self, board: &Connection) -> Result<()> {
        let cards = export::export(&board.client, &self.folder)?;
        let sentence = format!(
            "Wrote {} to {}. README.md there lists them.",
            text::count(cards, "card"),
            self.folder.display()
        );
        board.output.say(json!({"folder": self.folder, "cards": cards}), &sentence)
    }
}
