//! `relay backup` and `relay restore-backup`.

use std::fs::File;
use std::io::{BufReader, BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::board::Board;
use crate::client::Client;
use crate::model::api::endpoints;
use crate::model::api::views::BackupLabel;
use crate::model::board::access::{Caller, Key};
use crate::store::Store;

/// A backup that has been written to a file.
#[derive(Serialize, Deserialize)]
pub struct SavedBackup {
    #[serde(flatten)]
    pub label: BackupLabel,
    pub bytes: u64,
}

/// Downloads a backup from a running board.
pub fn from_the_daemon(client: &Client, path: &Path) -> Result<SavedBackup> {
    let saved = save(path, |file, _| Ok(client.download_into(endpoints::GET_BACKUP, file)?))?;
    // A board whose disk is full cannot note it, and that is when a backup matters most.
    if let Err(error) = client.send(endpoints::NOTE_BACKUP) {
        log::debug!("The board could not note the backup. {error}");
    }
    Ok(saved)
}

/// Backs up a data directory. It needs no key, no daemon, and no room on the board's own disk.
pub fn from_a_directory(data: &Path, path: &Path) -> Result<SavedBackup> {
    let store = Store::open_beside_the_daemon(data)
        .with_context(|| format!("Could not open {}", data.display()))?;
    let board = Board::new(store);
    let saved = save(path, |file, folder| {
        let write_the_archive = board.backup(folder)?;
        Ok(write_the_archive(file)?)
    })?;
    if let Err(error) = board.write(&Caller::Relay, |tx| tx.note_a_backup()) {
        log::debug!("The board could not note the backup. {error}");
    }
    Ok(saved)
}

/// Makes a data directory of a backup, and returns the keys that it has.
pub fn restore(backup: &Path, data: &Path) -> Result<Vec<Key>> {
    ensure!(backup.is_file(), "There is no file {}.", backup.display());
    let is_new = !data.exists();
    let restored = Board::restore(backup, data);
    // A daemon that was then started on an empty directory would make a new board.
    if restored.is_err()
        && is_new
        && let Err(error) = std::fs::remove_dir(data)
    {
        log::debug!("Could not remove {}: {error}", data.display());
    }
    restored
        .with_context(|| format!("Could not restore {} into {}", backup.display(), data.display()))
}

/// Has `write` fill a new file in the folder of `path`, and moves that to `path` if it is whole.
fn save(
    path: &Path,
    write: impl FnOnce(&mut BufWriter<&File>, &Path) -> Result<()>,
) -> Result<SavedBackup> {
    let name = path.display();
    ensure!(may_be_replaced(path), "{name} exists, and is not a backup. Give another file's name.");
    let folder = std::path::absolute(path)?.parent().context("a file is in a folder")?.to_owned();
    let could_not_write = || format!("Could not write {name}");
    let draft = tempfile::NamedTempFile::new_in(&folder).with_context(could_not_write)?;

    let was_not_written = || format!("{name} was not written");
    let mut writer = BufWriter::new(draft.as_file());
    write(&mut writer, &folder).with_context(was_not_written)?;
    writer.flush().with_context(was_not_written)?;
    drop(writer);

    let label = label_of(&draft.reopen()?).with_context(|| {
        format!("The backup was cut short, so {name} was not written. The board's log may say why.")
    })?;
    draft.as_file().sync_all()?;
    let file = draft.persist(path).with_context(could_not_write)?;
    File::open(folder)?.sync_all()?;
    Ok(SavedBackup { label, bytes: file.metadata()?.len() })
}

/// Whether there is nothing at a path but an empty file or an earlier backup.
fn may_be_replaced(path: &Path) -> bool {
    let Ok(metadata) = path.metadata() else { return true };
    if !metadata.is_file() {
        return false;
    }
    metadata.len() == 0 || File::open(path).is_ok_and(|file| label_of(&file).is_some())
}

/// The label of a whole backup. Any other file has none.
fn label_of(file: &File) -> Option<BackupLabel> {
    let mut archive = tar::Archive::new(BufReader::new(file));
    let mut entries = archive.entries_with_seek().ok()?.map_while(Result::ok);
    let label = entries.find(|entry| *entry.path_bytes() == *BackupLabel::FILE.as_bytes())?;
    serde_json::from_reader(label).ok()
}
