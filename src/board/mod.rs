//! Everything that can happen to the board, and its queries.
//!
//! An event is one method on [`Tx`], which changes card, run, job and timeline together. Nothing
//! is held in memory between transactions, so there is nothing for a crash to lose.

mod cards;
mod error;
mod expiry;
mod jobs;
mod keys;
mod runs;
mod scheduler;
mod setup;
mod sign_in;
mod talk;

use std::sync::Arc;

use crossbeam_channel::Receiver;

pub use self::cards::Glance;
pub use self::error::{Error, Result};
pub use self::sign_in::SESSION_LIFETIME;
use crate::model::access::Caller;
use crate::model::settings::BoardInfo;
use crate::model::stage::{Columns, Stage};
use crate::model::time::Time;
pub use crate::store::Revision;
use crate::store::{self, Db, Files, Store};

pub type Clock = Arc<dyn Fn() -> Time + Send + Sync>;

pub struct Board {
    store: Store,
    clock: Clock,
}

/// One transaction, on behalf of one caller, at one instant.
pub struct Tx<'a> {
    db: Db<'a>,
    files: &'a Files,
    caller: &'a Caller,
    now: Time,
    board: BoardInfo,
    columns: Columns,
}

impl Board {
    pub fn new(store: Store) -> Board {
        Board::with_clock(store, Arc::new(|| jiff::Timestamp::now().into()))
    }

    pub fn with_clock(store: Store, clock: Clock) -> Board {
        Board { store, clock }
    }

    pub fn read<T>(&self, caller: &Caller, query: impl FnOnce(&Tx) -> Result<T>) -> Result<T> {
        self.store.read(|db| query(&Tx::begin(db, self.files(), caller, self.now())?))
    }

    pub fn write<T: Send + 'static>(
        &self,
        caller: &Caller,
        event: impl FnOnce(&mut Tx) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (caller, files, clock) = (caller.clone(), self.files().clone(), self.clock.clone());
        self.store.write(move |db| {
            let mut tx = Tx::begin(db, &files, &caller, clock())?;
            // A key or token may have died while this waited its turn.
            tx.check_credential(&caller)?;
            event(&mut tx)
        })
    }

    pub fn commits(&self) -> Receiver<()> {
        self.store.commits()
    }

    pub fn revision(&self) -> Revision {
        self.store.revision()
    }

    pub fn files(&self) -> &Files {
        &self.store.files
    }

    pub fn now(&self) -> Time {
        (self.clock)()
    }
}

impl<'a> Tx<'a> {
    fn begin(db: Db<'a>, files: &'a Files, caller: &'a Caller, now: Time) -> Result<Self> {
        let board = db.board()?.ok_or(store::Error::NoBoard)?;
        Ok(Tx { db, files, caller, now, board, columns: db.columns()? })
    }

    /// The same snapshot, as another caller sees it.
    pub fn on_behalf_of<'b>(&'b self, caller: &'b Caller) -> Tx<'b> {
        Tx { caller, board: self.board.clone(), columns: self.columns.clone(), ..*self }
    }

    pub fn info(&self) -> &BoardInfo {
        &self.board
    }

    pub fn now(&self) -> Time {
        self.now
    }

    pub fn stages(&self) -> &[Stage] {
        &self.columns.0
    }
}
