//! Backups, and what a board must forget when it comes back from one.

use std::io::Write;
use std::path::Path;

use super::{Board, ReadTx, Result, WriteTx};
use crate::model::api::views::{BackupLabel, BuildInfo};
use crate::model::board::access::{Caller, Key};
use crate::model::flow::Isolation;
use crate::model::time::Time;
use crate::store::Store;

pub(super) const LAST_BACKUP: &str = "last_backup";
/// The wait is counted from when a daemon first runs, since the old one may have run until then.
const NOT_YET_STARTED: Time = Time(i64::MAX);

impl Board {
    /// Takes the snapshot now, and gives the means of writing it out, which may take long.
    pub fn backup(
        &self,
        scratch: &Path,
    ) -> Result<impl FnOnce(&mut dyn Write) -> Result<()> + Send + use<>> {
        let label = BackupLabel {
            board: self.read(&Caller::Relay, |tx| Ok(tx.board.name.clone()))?,
            version: BuildInfo::of_this_build().version,
            taken_at: self.now(),
        };
        let snapshot = self.store.snapshot(scratch)?;
        Ok(move |sink: &mut dyn Write| Ok(snapshot.write_archive(sink, &label)?))
    }

    pub fn keep_a_daily_copy(&self) -> Result<()> {
        let day = jiff::Timestamp::from(self.now()).strftime("%Y-%m-%d").to_string();
        Ok(self.store.keep_a_daily_copy(&day)?)
    }

    /// Makes a paused board from a backup, and returns the keys that are valid on it.
    pub fn restore(backup: &Path, directory: &Path) -> Result<Vec<Key>> {
        Store::restore(backup, directory, |store| {
            Board::new(store).write(&Caller::Relay, |tx| {
                tx.void_every_lease()?;
                tx.board.paused = true;
                tx.board.quiet_until = Some(NOT_YET_STARTED);
                tx.db.save_board(&tx.board)?;
                Ok(tx.keys()?.into_iter().filter(|key| key.revoked_at.is_none()).collect())
            })
        })
    }
}

impl WriteTx<'_> {
    pub fn note_a_backup(&self) -> Result<()> {
        Ok(self.db.save_named_value(LAST_BACKUP, self.now)?)
    }

    /// On the first start after a restore, begins the wait for earlier leases to end. Says whether
    /// this is that start.
    pub fn begin_the_wait_after_a_restore(&mut self) -> Result<bool> {
        let is_the_first = self.board.quiet_until == Some(NOT_YET_STARTED);
        if is_the_first {
            self.board.quiet_until = Isolation::ALL
                .iter()
                .map(|class| self.now + self.board.settings.lease(*class))
                .max();
            self.db.save_board(&self.board)?;
        }
        Ok(is_the_first)
    }
}

impl ReadTx<'_> {
    /// When that wait ends, if it has begun.
    pub(super) fn quiet_until(&self) -> Option<Time> {
        self.board.quiet_until.filter(|until| *until != NOT_YET_STARTED)
    }
}
