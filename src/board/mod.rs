//! Everything that can happen to the board, and its queries.
//!
//! An event is one method on [`WriteTx`], which changes card, run, job and timeline together. Nothing
//! is held only in memory between transactions, so there is nothing for a crash to lose.

mod backups;
mod budgets;
mod cards;
mod channels;
mod checklist;
mod clock;
mod consequences;
mod error;
mod evidence;
mod expiry;
mod flow_history;
mod health;
mod insights;
mod issues;
mod jobs;
mod keys;
mod known_keys;
mod notifications;
mod persons_work;
mod previews;
mod remove_runner;
mod repeats;
mod repositories;
mod reverts;
mod rules;
mod runs;
mod scheduler;
mod setup;
mod sign_in;
mod stacks;
mod story_map;
mod talk;
mod terminals;
mod tries;
mod triggers;
mod tx;
mod vitals;
mod waits;
mod workspaces;

use std::sync::Arc;

use crossbeam_channel::Receiver;

pub use self::cards::{
    BoardTiles, CardTile, DONE_SHOWN, DiffStart, FileContents, FilterChoices, OwnerChoice,
    SearchResults,
};
use self::error::refuse;
pub use self::error::{Error, Result};
use self::evidence::SummaryCache;
use self::known_keys::KnownKeys;
pub use self::sign_in::SESSION_LIFETIME;
pub use self::triggers::WebhookDelivery;
pub use self::tx::{ReadTx, WriteTx};
pub use self::vitals::BoardMetrics;
use crate::model::board::access::Caller;
use crate::model::refusal::RefusalCode;
use crate::model::time::Time;
use crate::store::{FileStore, Store};

pub use crate::store::Revision;

/// Gives the time. Tests put a virtual one in its place.
pub type Clock = Arc<dyn Fn() -> Time + Send + Sync>;

/// The board: its store and its clock, and the way to a transaction on them.
pub struct Board {
    store: Store,
    clock: Clock,
    known_keys: Arc<KnownKeys>,
    summaries: Arc<SummaryCache>,
}

impl Board {
    pub fn new(store: Store) -> Board {
        Board::with_clock(store, Arc::new(|| jiff::Timestamp::now().into()))
    }

    pub fn with_clock(store: Store, clock: Clock) -> Board {
        Board { store, clock, known_keys: Arc::default(), summaries: Arc::default() }
    }

    /// Runs a query on one snapshot of the board.
    pub fn read<T>(&self, caller: &Caller, query: impl FnOnce(&ReadTx) -> Result<T>) -> Result<T> {
        self.store.read(|db| {
            let Board { known_keys, summaries, .. } = self;
            query(&ReadTx::begin(db, self.files(), known_keys, summaries, caller, self.now())?)
        })
    }

    /// Carries out an event in one transaction, and returns once that is on disk.
    pub fn write<T: Send + 'static>(
        &self,
        caller: &Caller,
        event: impl FnOnce(&mut WriteTx) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let caller = caller.clone();
        let files = self.files().clone();
        let clock = Arc::clone(&self.clock);
        let known_keys = Arc::clone(&self.known_keys);
        let summaries = Arc::clone(&self.summaries);
        self.store.write(move |db| {
            let mut tx = WriteTx::begin(db, &files, &known_keys, &summaries, &caller, clock())?;
            // A key or token may have died while this waited its turn.
            tx.check_credential(&caller)?;
            let result = event(&mut tx)?;
            tx.announce_changed_cards()?;
            Ok(result)
        })
    }

    /// Carries out an event, or in a dry run, only says what it would do. A dry run is the real
    /// change, undone, so it cannot differ from it.
    fn write_or_rehearse<T: Send + 'static>(
        &self,
        caller: &Caller,
        dry_run: bool,
        event: impl FnOnce(&mut WriteTx) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        if !dry_run {
            return self.write(caller, event);
        }
        let (report, reported) = crossbeam_channel::bounded(1);
        let undone = self.write(caller, move |tx| {
            // The receiver outlives this write, and has room for the one result.
            report.send(event(tx)?).expect("the result is awaited");
            refuse(RefusalCode::Conflict, "This was a dry run.")
        });
        reported.try_recv().or(undone)
    }

    pub fn commits(&self) -> Receiver<()> {
        self.store.commits()
    }

    pub fn revision(&self) -> Revision {
        self.store.revision()
    }

    pub fn files(&self) -> &FileStore {
        &self.store.files
    }

    pub fn now(&self) -> Time {
        (self.clock)()
    }
}
