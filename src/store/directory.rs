//! Opens a data directory, and runs reads and writes on its database.

use std::fs::{DirBuilder, File, Permissions, TryLockError};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use crossbeam_channel::Receiver;
use r2d2_sqlite::SqliteConnectionManager;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};

use super::file_names::{BACKUPS, DAEMON_LOCK, DATABASE, WAL};
use super::wal::{self, WalTrimmer};
use super::writer::Writer;
use super::{
    DiskUse, Error, FileStore, ReadDb, Result, Revision, WriteDb, disk, migrations, search,
};

const READERS: u32 = 8;
const CACHED_STATEMENTS: usize = 256;

/// An open data directory.
pub struct Store {
    writer: Writer,
    readers: r2d2::Pool<SqliteConnectionManager>,
    pub files: FileStore,
    pub(super) directory: PathBuf,
    _daemon_lock: Option<DaemonLock>,
}

/// The sole right to be a directory's daemon.
struct DaemonLock(File);

impl DaemonLock {
    /// `None` if a daemon has it.
    fn take(directory: &Path) -> Result<Option<DaemonLock>> {
        let file = File::create(directory.join(DAEMON_LOCK))?;
        match file.try_lock() {
            Ok(()) => Ok(Some(DaemonLock(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error.into()),
        }
    }
}

impl Drop for DaemonLock {
    /// Closing is not enough while a child that was just forked has a copy of the descriptor.
    fn drop(&mut self) {
        if let Err(error) = self.0.unlock() {
            log::warn!("the data directory could not be unlocked: {error}");
        }
    }
}

/// A transaction that only reads. Unlike `rusqlite`'s own, it does not parse its two statements each time.
struct ReadTransaction<'a>(&'a Connection);

impl<'a> ReadTransaction<'a> {
    fn begin(connection: &'a Connection) -> Result<Self> {
        connection.prepare_cached("BEGIN")?.execute([])?;
        Ok(ReadTransaction(connection))
    }
}

impl Drop for ReadTransaction<'_> {
    fn drop(&mut self) {
        let ended = self.0.prepare_cached("ROLLBACK").and_then(|mut rollback| rollback.execute([]));
        if let Err(error) = ended {
            log::warn!("a read of the database could not be ended: {error}");
        }
    }
}

impl Store {
    /// Opens the directory as its one daemon, making it if need be.
    pub fn open(directory: &Path) -> Result<Store> {
        DirBuilder::new().recursive(true).mode(0o700).create(directory)?;
        disk::refuse_a_network(directory)?;

        let is_a_boards = directory.join(DAEMON_LOCK).exists() || directory.join(DATABASE).exists();
        if !is_a_boards && !disk::is_empty(directory)? {
            return Err(Error::NotADataDirectory);
        }
        std::fs::set_permissions(directory, Permissions::from_mode(0o700))?;
        let lock = DaemonLock::take(directory)?.ok_or(Error::InUse)?;
        Self::connect(directory, Some(lock))
    }

    /// Opens an existing board whether or not its daemon is running. SQLite's own locks order
    /// the two writers.
    pub fn open_beside_the_daemon(directory: &Path) -> Result<Store> {
        let path = directory.join(DATABASE);
        if !path.exists() {
            return Err(Error::NoBoard);
        }
        // A migration would take tables away from under an older daemon.
        let mut _while_migrating = None;
        if migrations::is_due(&Connection::open(path)?)? {
            _while_migrating = Some(DaemonLock::take(directory)?.ok_or(Error::OlderDaemon)?);
        }
        Self::connect(directory, None)
    }

    /// The name of the board in a directory, and how many cards it has. It only reads, so a board
    /// of an older format stays in that format.
    pub fn name_and_cards(directory: &Path) -> Result<Option<(String, usize)>> {
        let path = directory.join(DATABASE);
        if !path.exists() {
            return Ok(None);
        }
        let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        ReadDb::new(&connection).name_and_cards()
    }

    fn connect(directory: &Path, daemon_lock: Option<DaemonLock>) -> Result<Store> {
        let path = directory.join(DATABASE);
        let mut connection = Connection::open(&path)?;
        migrations::refuse_a_newer_format(&connection)?;
        connection.pragma_update(None, "journal_mode", "WAL")?;
        connection.pragma_update(None, "synchronous", "FULL")?;
        // On macOS, a plain `fsync` leaves the data in the drive's cache. Other systems ignore this.
        connection.pragma_update(None, "fullfsync", true)?;
        connection.pragma_update(None, "temp_store", "MEMORY")?;
        keep_statements(&connection)?;
        connection.pragma_update(None, "journal_size_limit", wal::BYTES_KEPT)?;
        search::add_the_sql_function(&connection)?;
        migrations::apply(&mut connection, &directory.join(BACKUPS))?;

        let manager = SqliteConnectionManager::file(path)
            .with_flags(OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX)
            .with_init(|reader| keep_statements(reader));
        let pool =
            r2d2::Pool::builder().max_size(READERS).min_idle(Some(1)).test_on_check_out(false);
        Ok(Store {
            readers: pool.idle_timeout(None).max_lifetime(None).build(manager)?,
            writer: Writer::start(connection, WalTrimmer::new(directory.join(WAL))),
            files: FileStore::open(directory)?,
            directory: directory.to_owned(),
            _daemon_lock: daemon_lock,
        })
    }

    /// Runs `query` on one consistent snapshot.
    pub fn read<T, E: From<Error>>(
        &self,
        query: impl FnOnce(ReadDb) -> Result<T, E>,
    ) -> Result<T, E> {
        let connection = self.readers.get().map_err(Error::from)?;
        let _snapshot = ReadTransaction::begin(&connection)?;
        query(ReadDb::new(&connection))
    }

    /// Runs `change` whole or not at all, and returns once it is on disk.
    pub fn write<T, E>(
        &self,
        change: impl FnOnce(WriteDb) -> Result<T, E> + Send + 'static,
    ) -> Result<T, E>
    where
        T: Send + 'static,
        E: From<Error> + Send + 'static,
    {
        self.writer.submit(change)
    }

    /// Gets a message after commits that changed something. Several commits may share one.
    pub fn commits(&self) -> Receiver<()> {
        self.writer.subscribe()
    }

    pub fn disk_use(&self) -> Result<DiskUse> {
        disk::use_of(&self.directory)
    }

    pub fn revision(&self) -> Revision {
        self.writer.revision.clone()
    }
}

/// Has each statement prepared once. SQLite would otherwise plan some again for each bound value.
fn keep_statements(connection: &Connection) -> rusqlite::Result<()> {
    connection.set_prepared_statement_cache_capacity(CACHED_STATEMENTS);
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    Ok(())
}
