//! Copies of the data directory: an archive of all of it, and the database by itself.

use std::collections::HashSet;
use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, BufReader, Read, Seek, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rusqlite::{Connection, OpenFlags};
use tempfile::{NamedTempFile, TempDir};

use super::file_names::{BACKUPS, BLOBS, DATABASE, LOGS, WAL};
use super::files::if_present;
use super::{Error, ReadDb, Result, Store, database_copy, disk};
use crate::model::api::views::BackupLabel;
use crate::model::ids::AttemptId;
use crate::model::text;

const DAILY_COPIES: usize = 7;
const DAILY_PREFIX: &str = "daily-";
const SQLITE_HEADER: &[u8; 16] = b"SQLite format 3\0";

/// The database at one instant. While it lives, no file that it names expires.
pub struct BackupSnapshot {
    directory: PathBuf,
    database: File,
    files: ReferencedFiles,
    _expiry_lock: File,
}

/// The blobs and logs that belong with a database.
struct ReferencedFiles {
    blobs: HashSet<String>,
    latest_attempt: AttemptId,
}

/// The two things that a board can be restored from.
#[derive(PartialEq)]
enum BackupKind {
    Archive,
    DatabaseCopy,
}

impl Store {
    /// Takes a snapshot. It needs room in `folder` for a copy of the database.
    pub fn snapshot(&self, folder: &Path) -> Result<BackupSnapshot> {
        let expiry_lock = self.files.keep_all()?;
        let copy = NamedTempFile::new_in(folder)?;
        database_copy::fill(&open_to_read(&self.directory.join(DATABASE))?, copy.path())?;
        let files = ReferencedFiles::of(ReadDb::new(&open_to_read(copy.path())?))?;
        Ok(BackupSnapshot {
            directory: self.directory.clone(),
            database: copy.reopen()?,
            files,
            _expiry_lock: expiry_lock,
        })
    }

    /// Copies the database unless there is a copy for this date, and removes the oldest copies. It
    /// refuses to take the last of the disk.
    pub fn keep_a_daily_copy(&self, date: &str) -> Result<()> {
        let folder = self.directory.join(BACKUPS);
        let copy = folder.join(format!("{DAILY_PREFIX}{date}.db"));
        if !copy.exists() {
            let database_bytes = self.read(|db| db.size())? as u64;
            if self.disk_use()?.free_bytes < 3 * database_bytes {
                return Err(Error::DiskFull);
            }
            database_copy::write(&open_to_read(&self.directory.join(DATABASE))?, &copy)?;
        }
        let mut names = names_in(&folder)?;
        names.retain(|name| name.starts_with(DAILY_PREFIX));
        names.sort();
        for name in names.iter().rev().skip(DAILY_COPIES) {
            fs::remove_file(folder.join(name))?;
        }
        Ok(())
    }

    /// Fills an empty directory from an archive, or from a copy in `backups` and the files beside
    /// that. `prepare` is given the board before any daemon can be.
    pub fn restore<T, E: From<Error>>(
        backup: &Path,
        directory: &Path,
        prepare: impl FnOnce(Store) -> Result<T, E>,
    ) -> Result<T, E> {
        let (staging, store) = stage(backup, directory)?;
        let prepared = prepare(store)?;
        put_in_place(staging.path(), directory)?;
        Ok(prepared)
    }
}

impl BackupSnapshot {
    pub fn write_archive(mut self, sink: impl Write, label: &BackupLabel) -> Result<()> {
        let mut archive = tar::Builder::new(sink);
        let mut append = |name: &str, bytes: u64, content: &mut dyn Read| {
            let mut header = tar::Header::new_gnu();
            header.set_size(bytes);
            header.set_mode(0o600);
            header.set_mtime((label.taken_at.0 / 1000) as u64);
            archive.append_data(&mut header, name, content.take(bytes))
        };
        append(DATABASE, self.database.metadata()?.len(), &mut self.database)?;
        for name in self.files.paths_in(&self.directory)? {
            // An attachment may have been removed since the snapshot.
            if let Some(mut file) = if_present(File::open(self.directory.join(&name)))? {
                append(&name, file.metadata()?.len(), &mut file)?;
            }
        }
        let label = serde_json::to_vec(label)?;
        append(BackupLabel::FILE, label.len() as u64, &mut label.as_slice())?;
        Ok(archive.into_inner()?.flush()?)
    }
}

impl ReferencedFiles {
    fn of(db: ReadDb) -> Result<ReferencedFiles> {
        Ok(ReferencedFiles { blobs: db.blobs_in_use()?, latest_attempt: db.latest_attempt()? })
    }

    /// Those that are in a data directory, as paths from its top.
    fn paths_in(&self, directory: &Path) -> Result<Vec<String>> {
        let mut paths = Vec::new();
        for name in names_in(&directory.join(BLOBS))? {
            if self.blobs.contains(&name) {
                paths.push(format!("{BLOBS}/{name}"));
            }
        }
        for name in names_in(&directory.join(LOGS))? {
            // The attempt that next takes a later one's id would inherit its log.
            let attempt = name.trim_end_matches(".log").parse().map(AttemptId);
            if !attempt.is_ok_and(|attempt| attempt > self.latest_attempt) {
                paths.push(format!("{LOGS}/{name}"));
            }
        }
        Ok(paths)
    }
}

/// Builds the restored board in a temporary folder inside `directory`, and opens it.
fn stage(backup: &Path, directory: &Path) -> Result<(TempDir, Store)> {
    let mut file = File::open(backup)?;
    let kind = kind_of(&mut file).map_err(|_| Error::NotABackup)?;
    DirBuilder::new().recursive(true).mode(0o700).create(directory)?;
    if !disk::is_empty(directory)? {
        return Err(Error::NotEmpty);
    }
    fs::set_permissions(directory, Permissions::from_mode(0o700))?;
    let staging = tempfile::tempdir_in(directory)?;
    match kind {
        BackupKind::Archive => unpack(file, staging.path())?,
        BackupKind::DatabaseCopy => {
            fs::copy(backup, staging.path().join(DATABASE))?;
        }
    }

    // Opening it brings it to this release's format, which every query needs.
    let store = Store::open(staging.path())?;
    if !store.read(|db| db.integrity()).is_ok_and(|lines| lines == ["ok"]) {
        return Err(Error::NotABackup);
    }
    if kind == BackupKind::DatabaseCopy
        && let Some(original) = backup.canonicalize()?.ancestors().nth(2)
        && original.join(BLOBS).is_dir()
    {
        for path in store.read(ReferencedFiles::of)?.paths_in(original)? {
            fs::copy(original.join(&path), staging.path().join(&path))?;
        }
    }
    Ok((staging, store))
}

fn kind_of(backup: &mut File) -> io::Result<BackupKind> {
    let mut header = [0; SQLITE_HEADER.len()];
    backup.read_exact(&mut header)?;
    backup.rewind()?;
    Ok(if header == *SQLITE_HEADER { BackupKind::DatabaseCopy } else { BackupKind::Archive })
}

/// Unpacks an archive, and checks that it is whole.
fn unpack(archive: File, into: &Path) -> Result<()> {
    let blame_the_archive = |error: io::Error| match Error::from(error) {
        Error::DiskFull => Error::DiskFull,
        _ => Error::NotABackup,
    };
    let blobs = into.join(BLOBS);
    fs::create_dir(&blobs)?;
    let mut archive = tar::Archive::new(BufReader::new(archive));
    for entry in archive.entries().map_err(blame_the_archive)? {
        let mut entry = entry.map_err(blame_the_archive)?;
        if entry.header().entry_type().is_file() {
            entry.unpack_in(into).map_err(blame_the_archive)?;
        }
    }
    for name in names_in(&blobs)? {
        let (digest, _) = text::digest_of(File::open(blobs.join(&name))?)?;
        if digest != name {
            return Err(Error::NotABackup);
        }
    }
    if !into.join(BackupLabel::FILE).exists() || !into.join(DATABASE).exists() {
        return Err(Error::NotABackup);
    }
    Ok(())
}

/// The database goes last, so that a directory which has it has everything.
fn put_in_place(staging: &Path, directory: &Path) -> Result<()> {
    for name in [BLOBS, LOGS, WAL, DATABASE] {
        if_present(fs::rename(staging.join(name), directory.join(name)))?;
    }
    rustix::fs::sync();
    Ok(())
}

fn open_to_read(database: &Path) -> Result<Connection> {
    Ok(Connection::open_with_flags(database, OpenFlags::SQLITE_OPEN_READ_ONLY)?)
}

fn names_in(folder: &Path) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in folder.read_dir()? {
        names.push(entry?.file_name().to_string_lossy().into_owned());
    }
    Ok(names)
}
