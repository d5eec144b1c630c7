//! The names of what a data directory holds.

pub const DATABASE: &str = "relay.db";
pub const WAL: &str = "relay.db-wal";
pub const DAEMON_LOCK: &str = "daemon.lock";
pub const BLOBS: &str = "blobs";
pub const LOGS: &str = "logs";
pub const SCRATCH: &str = "tmp";
pub const BACKUPS: &str = "backups";
