//! Everything that can happen to the board, and its queries.
//!
//! An event is one method on [`Tx`], which changes card, run, job and timeline together. Nothing
//! is held only in memory between transactions, so there is nothing for a crash to lose.

mod backups;
mod budgets;
mod cards;
mod channels;
mod checklist;
mod clock;
mod consequences;
mod error;
mod expiry;
mod fleet;
mod flow_history;
mod health;
mod insights;
mod jobs;
mod keys;
mod known_keys;
mod notifications;
mod repeats;
mod runs;
mod scheduler;
mod setup;
mod sign_in;
mod story_map;
mod talk;
mod triggers;
mod vitals;
mod waits;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use crossbeam_channel::Receiver;

pub use self::cards::{DONE_SHOWN, Glance, Matches, Since};
use self::error::refuse;
pub use self::error::{Error, Result};
use self::known_keys::KnownKeys;
pub use self::sign_in::SESSION_LIFETIME;
pub use self::triggers::Delivered;
pub use self::vitals::Vitals;
use crate::model::access::Caller;
use crate::model::ids::CardId;
use crate::model::refusal::Code;
use crate::model::settings::BoardInfo;
use crate::model::stage::{Columns, Stage};
use crate::model::time::Time;
use crate::store::{Db, Files, Store};

pub use crate::store::Revision;

pub type Clock = Arc<dyn Fn() -> Time + Send + Sync>;

pub struct Board {
    store: Store,
    clock: Clock,
    known_keys: Arc<KnownKeys>,
}

/// One transaction, on behalf of one caller, at one instant.
pub struct Tx<'a> {
    db: Db<'a>,
    files: &'a Files,
    known_keys: &'a KnownKeys,
    caller: &'a Caller,
    now: Time,
    board: BoardInfo,
    columns: Columns,
    /// Cards whose status has changed. They are announced once the whole event has been written.
    news: Rc<RefCell<BTreeSet<CardId>>>,
    fleet: Option<Rc<fleet::Fleet>>,
}

impl Board {
    pub fn new(store: Store) -> Board {
        Board::with_clock(store, Arc::new(|| jiff::Timestamp::now().into()))
    }

    pub fn with_clock(store: Store, clock: Clock) -> Board {
        Board { store, clock, known_keys: Arc::default() }
    }

    pub fn read<T>(&self, caller: &Caller, query: impl FnOnce(&Tx) -> Result<T>) -> Result<T> {
        self.store.read(|db| {
            query(&Tx {
                fleet: Some(Rc::default()),
                ..Tx::begin(db, self.files(), &self.known_keys, caller, self.now())?
            })
        })
    }

    pub fn write<T: Send + 'static>(
        &self,
        caller: &Caller,
        event: impl FnOnce(&mut Tx) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (caller, files, clock) = (caller.clone(), self.files().clone(), self.clock.clone());
        let known_keys = Arc::clone(&self.known_keys);
        self.store.write(move |db| {
            let mut tx = Tx::begin(db, &files, &known_keys, &caller, clock())?;
            // A key or token may have died while this waited its turn.
            tx.check_credential(&caller)?;
            let result = event(&mut tx)?;
            tx.announce_the_news().map(|()| result)
        })
    }

    /// A dry run is the real change, undone, so it cannot differ from it.
    fn write_or_rehearse<T: Send + 'static>(
        &self,
        caller: &Caller,
        dry_run: bool,
        event: impl FnOnce(&mut Tx) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        if !dry_run {
            return self.write(caller, event);
        }
        let (report, reported) = crossbeam_channel::bounded(1);
        let undone = self.write(caller, move |tx| {
            report.send(event(tx)?).ok();
            refuse(Code::Conflict, "This was a dry run.")
        });
        reported.try_recv().or(undone)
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
    fn begin(
        db: Db<'a>,
        files: &'a Files,
        known_keys: &'a KnownKeys,
        caller: &'a Caller,
        now: Time,
    ) -> Result<Self> {
        let (board, columns) = db.board_and_columns()?;
        Ok(Tx {
            db,
            files,
            known_keys,
            caller,
            now,
            board,
            columns,
            news: Rc::default(),
            fleet: None,
        })
    }

    /// The same snapshot, as another caller sees it.
    pub fn on_behalf_of<'b>(&'b self, caller: &'b Caller) -> Tx<'b> {
        Tx {
            caller,
            board: self.board.clone(),
            columns: self.columns.clone(),
            news: self.news.clone(),
            fleet: self.fleet.clone(),
            ..*self
        }
    }

    pub fn info(&self) -> &BoardInfo {
        &self.board
    }

    pub fn now(&self) -> Time {
        self.now
    }

    /// Without their sub-lanes.
    pub fn main_stages(&self) -> impl DoubleEndedIterator<Item = &Stage> {
        self.stages().iter().filter(|stage| stage.parent_id.is_none())
    }

    pub fn stages(&self) -> &[Stage] {
        &self.columns.0
    }
}
