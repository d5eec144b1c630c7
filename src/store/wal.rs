//! Keeps the write-ahead log small on a board that is never idle.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use rusqlite::Connection;

pub const BYTES_KEPT: u32 = 16 * 1024 * 1024;
const WAIT_FOR_READERS: Duration = Duration::from_millis(250);
const WAIT_FOR_ANOTHER_WRITER: Duration = Duration::from_secs(5);
/// Linux records the exact time of the next change to a file that has been looked at, which costs
/// the commit after each look a second write to disk.
const PAUSE_BETWEEN_LOOKS: Duration = Duration::from_millis(20);

pub struct Wal {
    path: PathBuf,
    next_look: Instant,
}

impl Wal {
    pub fn at(path: PathBuf) -> Wal {
        Wal { path, next_look: Instant::now() }
    }

    /// For the writer to call between commits.
    pub fn keep_small(&mut self, connection: &Connection) {
        if Instant::now() < self.next_look {
            return;
        }
        let is_large =
            self.path.metadata().is_ok_and(|about| about.len() > 2 * u64::from(BYTES_KEPT));
        // A long read, such as a backup's, must not stall every commit.
        let is_held = is_large && !reset(connection);
        self.next_look =
            Instant::now() + if is_held { 4 * WAIT_FOR_READERS } else { PAUSE_BETWEEN_LOOKS };
    }
}

/// SQLite starts the log afresh only when no read is under way, which on a busy board may be never.
/// This holds the next write back until those that are under way have ended.
fn reset(connection: &Connection) -> bool {
    connection.busy_timeout(WAIT_FOR_READERS).ok();
    let was_busy = connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0));
    connection.busy_timeout(WAIT_FOR_ANOTHER_WRITER).ok();
    was_busy == Ok(false)
}
