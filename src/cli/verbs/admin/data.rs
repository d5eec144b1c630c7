//! `relay backup`, `restore-backup` and `export`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Subcommand;
use serde_json::json;

use crate::cli::connect;
use crate::cli::output::Output;
use crate::cli::show::{indent, setup};
use crate::model::text;
use crate::ops::backup::{self, Kept};
use crate::ops::export;

#[derive(Subcommand)]
pub enum Verb {
    /// Write one archive of the whole board, while it runs
    #[command(after_help = "Example: relay backup relay-backup.tar")]
    Backup {
        /// The archive. It holds the board's secrets, so keep it private
        file: PathBuf,
        /// Read this data directory, which needs no key and no daemon
        #[arg(long, value_name = "DIR")]
        data: Option<PathBuf>,
    },
    /// Fill an empty data directory from a backup
    #[command(after_help = "Example: relay restore-backup relay-backup.tar --data /var/lib/relay")]
    RestoreBackup {
        /// An archive, or a copy in a data directory's backups folder
        file: PathBuf,
        /// The directory, which must be new or empty
        #[arg(long, value_name = "DIR")]
        data: PathBuf,
    },
    /// Write the board as JSON and Markdown, for use without Relay
    #[command(after_help = "Example: relay export board-2027")]
    Export {
        /// A new or empty folder
        #[arg(default_value = "relay-export")]
        folder: PathBuf,
    },
}

impl Verb {
    pub fn run(self, output: &Output) -> Result<()> {
        match self {
            Verb::Backup { file, data } => {
                let kept = match data {
                    Some(data) => backup::of_directory(&data, &file)?,
                    None => backup::through(&connect()?, &file)?,
                };
                output.show(kept, |Kept { label, bytes }| format!("Backed up {} to {} ({}).", label.board, file.display(), text::size(bytes)))
            }
            Verb::RestoreBackup { file, data } => output.show(backup::restore(&file, &data)?, |keys| {
                format!(
                    "Restored. These keys are valid, even any that was revoked after the backup:\n{}\
                     Stop the old daemon, and run `relay serve --data {}`. The board starts paused.\n\
                     After `relay resume` it still hands out nothing until one lease period from its start.",
                    indent(&setup::keys(keys), 2),
                    data.display()
                )
            }),
            Verb::Export { folder } => {
                let cards = export::export(&connect()?, &folder)?;
                output.confirm(json!({"folder": folder, "cards": cards}), format!("Wrote {} to {}. README.md there lists them.", text::count(cards, "card"), folder.display()))
            }
        }
    }
}
