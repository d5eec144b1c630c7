//! The data directory: SQLite behind one writer and a pool of readers, and files for bulk.
//! This is the only code that runs SQL. It knows no rule of the board.

mod backup;
mod columns;
mod db;
mod disk;
mod error;
mod files;
mod migrations;
mod rows;
mod search;
mod tables;
mod wal;
mod writer;

use std::fs::{DirBuilder, File, Permissions, TryLockError};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use crossbeam_channel::Receiver;
use r2d2_sqlite::SqliteConnectionManager;
use rusqlite::{Connection, OpenFlags};

pub use self::backup::Snapshot;
pub use self::db::{ReadDb, WriteDb};
pub use self::disk::DiskUse;
pub use self::error::{Error, Result};
pub use self::files::{Files, FinishedBlob};
pub use self::writer::Revision;
use self::writer::Writer;

const DATABASE: &str = "relay.db";
const WAL: &str = "relay.db-wal";
const READERS: u32 = 8;
const CACHED_STATEMENTS: usize = 256;

pub struct Store {
    writer: Writer,
    readers: r2d2::Pool<SqliteConnectionManager>,
    pub files: Files,
    directory: PathBuf,
    _daemon_lock: Option<DaemonLock>,
}

struct DaemonLock(File);

impl Drop for DaemonLock {
    /// Closing is not enough while a child that was just forked has a copy of the descriptor.
    fn drop(&mut self) {
        self.0.unlock().ok();
    }
}

/// Unlike `rusqlite`'s own transaction, this does not parse its two statements each time.
struct Reading<'a>(&'a Connection);

impl<'a> Reading<'a> {
    fn begin(connection: &'a Connection) -> Result<Self> {
        connection.prepare_cached("BEGIN")?.execute([])?;
        Ok(Reading(connection))
    }
}

impl Drop for Reading<'_> {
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

        let lock_path = directory.join("daemon.lock");
        if !disk::is_empty(directory)? && !lock_path.exists() && !directory.join(DATABASE).exists()
        {
            return Err(Error::NotADataDirectory);
        }
        std::fs::set_permissions(directory, Permissions::from_mode(0o700))?;
        let lock = File::create(lock_path)?;
        match lock.try_lock() {
            Ok(()) => Self::connect(directory, Some(DaemonLock(lock))),
            Err(TryLockError::WouldBlock) => Err(Error::InUse),
            Err(TryLockError::Error(error)) => Err(error.into()),
        }
    }

    /// Opens an existing board whether or not its daemon is running. SQLite's own locks order
    /// the two writers.
    pub fn open_beside_the_daemon(directory: &Path) -> Result<Store> {
        if !directory.join(DATABASE).exists() {
            return Err(Error::NoBoard);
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
        connection.pragma_update(None, "temp_store", "MEMORY")?;
        keep_statements(&connection)?;
        connection.pragma_update(None, "journal_size_limit", wal::BYTES_KEPT)?;
        search::add_the_sql_function(&connection)?;
        migrations::apply(&mut connection, &directory.join(backup::FOLDER))?;

        let manager = SqliteConnectionManager::file(path)
            .with_flags(OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX)
            .with_init(|reader| keep_statements(reader));
        let pool =
            r2d2::Pool::builder().max_size(READERS).min_idle(Some(1)).test_on_check_out(false);
        Ok(Store {
            readers: pool.idle_timeout(None).max_lifetime(None).build(manager)?,
            writer: Writer::start(connection, wal::Wal::at(directory.join(WAL))),
            files: Files::open(directory)?,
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
        let _snapshot = Reading::begin(&connection)?;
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

    pub fn revision(&self) -> Revision {
        self.writer.revision.clone()
    }
}

/// SQLite would otherwise plan some queries again each time that a value is bound.
fn keep_statements(connection: &Connection) -> rusqlite::Result<()> {
    connection.set_prepared_statement_cache_capacity(CACHED_STATEMENTS);
    connection
        .set_db_config(rusqlite::config::DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)
        .map(drop)
}
