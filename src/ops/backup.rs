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

#[derive(Serialize, Deserialize)]
pub struct Kept {
    #[serde(flatten)]
    pub label: BackupLabel,
    pub bytes: u64,
}

pub fn through(client: &Client, path: &Path) -> Result<Kept> {
    let kept = keep(path, |file, _| Ok(client.download_into(endpoints::GET_BACKUP, file)?))?;
    // A board whose disk is full cannot note it, and that is when a backup matters most.
    client.send(endpoints::NOTE_BACKUP).ok();
    Ok(kept)
}

/// Needs no key, no daemon, and no room on the board's own disk.
pub fn of_directory(data: &Path, path: &Path) -> Result<Kept> {
    let board = Board::new(
        Store::open_beside_the_daemon(data)
            .with_context(|| format!("Could not open {}", data.display()))?,
    );
    let kept = keep(path, |file, folder| Ok(board.backup(folder)?(file)?))?;
    board.write(&Caller::Relay, |tx| tx.note_a_backup()).ok();
    Ok(kept)
}

pub fn restore(backup: &Path, data: &Path) -> Result<Vec<Key>> {
    ensure!(backup.is_file(), "There is no file {}.", backup.display());
    // A daemon that was then started on an empty one would make a new board.
    let is_new = !data.exists();
    Board::restore(backup, data)
        .inspect_err(|_| drop(is_new.then(|| std::fs::remove_dir(data))))
        .with_context(|| format!("Could not restore {} into {}", backup.display(), data.display()))
}

/// An earlier backup at that path is replaced only by a whole one, and no other file is.
fn keep(
    path: &Path,
    write: impl FnOnce(&mut BufWriter<&File>, &Path) -> Result<()>,
) -> Result<Kept> {
    let name = path.display();
    let is_free = !path.exists()
        || (path.is_file()
            && File::open(path).is_ok_and(|old| {
                old.metadata().is_ok_and(|about| about.len() == 0) || label_of(&old).is_some()
            }));
    ensure!(is_free, "{name} exists, and is not a backup. Give another file's name.");
    let folder = std::path::absolute(path)?.parent().context("a file is in a folder")?.to_owned();
    let file = tempfile::NamedTempFile::new_in(&folder)
        .with_context(|| format!("Could not write {name}"))?;
    let mut sink = BufWriter::new(file.as_file());
    write(&mut sink, &folder)
        .and_then(|()| Ok(sink.flush()?))
        .with_context(|| format!("{name} was not written"))?;
    drop(sink);
    let label = label_of(&file.reopen()?).with_context(|| {
        format!("The backup was cut short, so {name} was not written. The board's log may say why.")
    })?;
    file.as_file().sync_all()?;
    let bytes =
        file.persist(path).with_context(|| format!("Could not write {name}"))?.metadata()?.len();
    File::open(folder)?.sync_all()?;
    Ok(Kept { label, bytes })
}

fn label_of(file: &File) -> Option<BackupLabel> {
    let mut archive = tar::Archive::new(BufReader::new(file));
    let mut entries = archive.entries_with_seek().ok()?.map_while(Result::ok);
    serde_json::from_reader(
        entries.find(|entry| *entry.path_bytes() == *BackupLabel::FILE.as_bytes())?,
    )
    .ok()
}
