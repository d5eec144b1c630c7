//! Copies of the data directory: an archive of all of it, and the database by itself.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{Read, Seek, Write};
use std::path::{Path, PathBuf};

use rusqlite::{Connection, OpenFlags};

use super::files::if_present;
use super::{DATABASE, Error, ReadDb, Result, Store, disk};
use crate::model::api::views::BackupLabel;
use crate::model::ids::AttemptId;
use crate::model::text;

pub const FOLDER: &str = "backups";
const DAILY_COPIES: usize = 7;
const SQLITE_HEADER: &[u8; 16] = b"SQLite format 3\0";

/// The database at one instant, and the right to every file that it names.
pub struct Snapshot {
    directory: PathBuf,
    database: File,
    blobs: HashSet<String>,
    latest_attempt: AttemptId,
    _kept: File,
}

impl Store {
    /// It needs room in `folder` for a copy of the database.
    pub fn snapshot(&self, folder: &Path) -> Result<Snapshot> {
        let (_kept, copy) = (self.files.keep_all()?, tempfile::NamedTempFile::new_in(folder)?);
        vacuum_into(&self.own_reader()?, copy.path())?;
        let connection =
            Connection::open_with_flags(copy.path(), OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        let db = ReadDb::new(&connection);
        Ok(Snapshot {
            directory: self.directory.clone(),
            blobs: db.blobs_in_use()?,
            latest_attempt: db.latest_attempt()?,
            database: copy.reopen()?,
            _kept,
        })
    }

    /// Does nothing if there is one for this date, or if it would take the last of the disk.
    pub fn keep_a_daily_copy(&self, date: &str) -> Result<()> {
        let (folder, name) = (self.directory.join(FOLDER), format!("daily-{date}.db"));
        if !folder.join(&name).exists() {
            if self.disk_use()?.free_bytes < 3 * self.read(|db| db.size())? as u64 {
                return Err(Error::DiskFull);
            }
            copy_database(&self.own_reader()?, &folder.join(name))?;
        }
        let mut copies: Vec<_> = folder
            .read_dir()?
            .flatten()
            .filter(|entry| entry.file_name().to_string_lossy().starts_with("daily-"))
            .map(|entry| entry.path())
            .collect();
        copies.sort();
        Ok(copies.iter().rev().skip(DAILY_COPIES).try_for_each(fs::remove_file)?)
    }

    /// Fills an empty directory from an archive, or from a copy in `backups` and the files beside
    /// that. `settle` is given the board before any daemon can be.
    pub fn restore<T, E: From<Error>>(
        backup: &Path,
        directory: &Path,
        settle: impl FnOnce(Store) -> Result<T, E>,
    ) -> Result<T, E> {
        let staging = stage(backup, directory)?;
        let store = Store::open(staging.path())?;
        if store.read(|db| db.integrity()).ok().is_none_or(|lines| lines != ["ok"]) {
            return Err(Error::NotABackup.into());
        }
        let settled = settle(store)?;
        let put_in_place = || {
            for name in ["blobs", "logs", super::WAL, DATABASE]
                .into_iter()
                .filter(|name| staging.path().join(name).exists())
            {
                fs::rename(staging.path().join(name), directory.join(name))?;
            }
            rustix::fs::sync();
            Ok::<_, Error>(())
        };
        Ok(put_in_place().map(|()| settled)?)
    }

    fn own_reader(&self) -> Result<Connection> {
        Ok(Connection::open_with_flags(
            self.directory.join(DATABASE),
            OpenFlags::SQLITE_OPEN_READ_ONLY,
        )?)
    }
}

impl Snapshot {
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
        for name in files_of(&self.directory, &self.blobs, self.latest_attempt)? {
            // An attachment may have been removed since the snapshot.
            let Some(mut file) = if_present(File::open(self.directory.join(&name)))? else {
                continue;
            };
            append(&name, file.metadata()?.len(), &mut file)?;
        }
        let label = serde_json::to_vec(label)?;
        append(BackupLabel::FILE, label.len() as u64, &mut label.as_slice())?;
        Ok(archive.into_inner()?.flush()?)
    }
}

/// The log of a later attempt is left out, or the attempt that next takes its id would inherit it.
fn files_of(
    directory: &Path,
    blobs: &HashSet<String>,
    latest_attempt: AttemptId,
) -> Result<Vec<String>> {
    let names = |folder| {
        Ok::<_, Error>(
            directory
                .join(folder)
                .read_dir()?
                .flatten()
                .map(|entry| entry.file_name().to_string_lossy().into_owned()),
        )
    };
    let is_later = |name: &String| {
        name.trim_end_matches(".log").parse().is_ok_and(|id| AttemptId(id) > latest_attempt)
    };
    let blobs =
        names("blobs")?.filter(|name| blobs.contains(name)).map(|name| format!("blobs/{name}"));
    Ok(blobs
        .chain(names("logs")?.filter(|name| !is_later(name)).map(|name| format!("logs/{name}")))
        .collect())
}

fn stage(backup: &Path, directory: &Path) -> Result<tempfile::TempDir> {
    let (mut file, mut header) = (File::open(backup)?, [0; SQLITE_HEADER.len()]);
    file.read_exact(&mut header).and_then(|()| file.rewind()).map_err(|_| Error::NotABackup)?;
    std::os::unix::fs::DirBuilderExt::mode(fs::DirBuilder::new().recursive(true), 0o700)
        .create(directory)?;
    if !disk::is_empty(directory)? {
        return Err(Error::NotEmpty);
    }
    fs::set_permissions(directory, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
    let staging = tempfile::tempdir_in(directory)?;
    ["blobs", "logs"].iter().try_for_each(|folder| fs::create_dir(staging.path().join(folder)))?;
    if header == *SQLITE_HEADER {
        take_a_copy(backup, staging.path())?
    } else {
        unpack(file, staging.path())?
    }
    Ok(staging)
}

fn take_a_copy(copy: &Path, into: &Path) -> Result<()> {
    fs::copy(copy, into.join(DATABASE))?;
    let Some(directory) = copy
        .canonicalize()?
        .ancestors()
        .nth(2)
        .filter(|directory| directory.join("blobs").is_dir())
        .map(Path::to_owned)
    else {
        return Ok(());
    };
    let connection = Connection::open(into.join(DATABASE))?;
    let db = ReadDb::new(&connection);
    for name in files_of(&directory, &db.blobs_in_use()?, db.latest_attempt()?)? {
        fs::copy(directory.join(&name), into.join(&name))?;
    }
    Ok(())
}

fn unpack(file: File, into: &Path) -> Result<()> {
    let unfit = |error: std::io::Error| match Error::from(error) {
        Error::DiskFull => Error::DiskFull,
        _ => Error::NotABackup,
    };
    for entry in tar::Archive::new(std::io::BufReader::new(file)).entries().map_err(unfit)? {
        let mut entry = entry.map_err(unfit)?;
        if entry.header().entry_type().is_file() {
            entry.unpack_in(into).map_err(unfit)?;
        }
    }
    for blob in into.join("blobs").read_dir()?.flatten() {
        if *text::digest_of(File::open(blob.path())?)?.0 != blob.file_name() {
            return Err(Error::NotABackup);
        }
    }
    [BackupLabel::FILE, DATABASE]
        .iter()
        .all(|name| into.join(name).exists())
        .then_some(())
        .ok_or(Error::NotABackup)
}

/// Whole or not at all.
pub fn copy_database(connection: &Connection, to: &Path) -> Result<()> {
    let folder = to.parent().expect("a copy is in a folder");
    fs::create_dir_all(folder)?;
    // One name for all, so that a copy which is cut short is cleared away by the next.
    let partial = tempfile::TempPath::try_from_path(folder.join("partial"))?;
    File::create(&partial)?;
    vacuum_into(connection, &partial)?;
    File::open(&partial)?.sync_all()?;
    partial.persist(to).map_err(|failure| failure.error)?;
    Ok(File::open(folder)?.sync_all()?)
}

fn vacuum_into(connection: &Connection, empty_file: &Path) -> Result<()> {
    Ok(connection.execute("VACUUM INTO ?1", [empty_file.to_string_lossy()]).map(drop)?)
}
