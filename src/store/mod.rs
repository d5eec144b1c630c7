//! The data directory: SQLite behind one writer and a pool of readers, and files for bulk.
//! This is the only code that runs SQL. It knows no rule of the board.

mod backup;
mod columns;
mod database_copy;
mod db;
mod directory;
mod disk;
mod error;
mod file_names;
mod files;
mod migrations;
mod rows;
mod search;
mod tables;
mod wal;
mod writer;

pub use self::backup::BackupSnapshot;
pub use self::db::{ReadDb, WriteDb};
pub use self::directory::Store;
pub use self::disk::DiskUse;
pub use self::error::{Error, Result};
pub use self::files::{FileStore, FinishedBlob};
pub use self::writer::Revision;
