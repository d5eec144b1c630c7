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
/// A long read, such as a backup's, must not stall every commit.
const PAUSE_AFTER_A_FAILURE: Duration = Duration::from_secs(1);

/// Watches the size of the write-ahead log, and empties it when it has grown large.
pub struct WalTrimmer {
    path: PathBuf,
    next_look: Instant,
}

impl WalTrimmer {
    pub fn new(path: PathBuf) -> WalTrimmer {
        WalTrimmer { path, next_look: Instant::now() }
    }

    /// Empties the log if that is due. The writer calls this between commits.
    pub fn keep_small(&mut self, connection: &Connection) {
        if Instant::now() < self.next_look {
            return;
        }
        let is_large =
            self.path.metadata().is_ok_and(|about| about.len() > 2 * u64::from(BYTES_KEPT));
        let mut pause = PAUSE_BETWEEN_LOOKS;
        if is_large {
            match empty_the_log(connection) {
                Ok(true) => {}
                Ok(false) => pause = PAUSE_AFTER_A_FAILURE,
                Err(error) => {
                    log::warn!("the write-ahead log could not be emptied: {error}");
                    pause = PAUSE_AFTER_A_FAILURE;
                }
            }
        }
        self.next_look = Instant::now() + pause;
    }
}

/// Waits briefly for the reads that are under way, and says whether the log could then be emptied.
///
/// SQLite does that by itself only when no read is under way, which on a busy board may be never.
fn empty_the_log(connection: &Connection) -> rusqlite::Result<bool> {
    connection.busy_timeout(WAIT_FOR_READERS)?;
    let was_busy: rusqlite::Result<bool> =
        connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0));
    connection.busy_timeout(WAIT_FOR_ANOTHER_WRITER)?;
    Ok(!was_busy?)
}
