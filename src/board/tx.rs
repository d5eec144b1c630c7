//! The two kinds of transaction. The other files of `board` add their methods.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeSet;
use std::ops::{Deref, DerefMut};
use std::rc::Rc;

use super::error::Result;
use super::evidence::SummaryCache;
use super::known_keys::KnownKeys;
use crate::model::board::access::Caller;
use crate::model::board::settings::BoardInfo;
use crate::model::board::stage::{BoardStages, Stage};
use crate::model::ids::CardId;
use crate::model::repository::Repository;
use crate::model::run::job::LiveJob;
use crate::model::runner::Runner;
use crate::model::time::Time;
use crate::store::{FileStore, ReadDb, WriteDb};

/// One look at the board, on behalf of one caller, at one instant. It has no method that writes.
pub struct ReadTx<'a> {
    pub(super) db: ReadDb<'a>,
    pub(super) files: &'a FileStore,
    pub(super) known_keys: &'a KnownKeys,
    pub(super) summaries: &'a SummaryCache,
    pub(super) caller: &'a Caller,
    pub(super) now: Time,
    pub(super) board: BoardInfo,
    pub(super) columns: BoardStages,
    /// Absent inside a [`WriteTx`], where runners and jobs may change between two reads.
    pub(super) runner_cache: Option<Rc<RunnerCache>>,
}

/// One change to the board, on behalf of one caller, at one instant. It can also read.
pub struct WriteTx<'a> {
    read: ReadTx<'a>,
    pub(super) db: WriteDb<'a>,
    /// Cards whose status has changed. They are announced once the whole event has been written.
    pub(super) changed_cards: Rc<RefCell<BTreeSet<CardId>>>,
}

/// The runners, their repositories and their live jobs, which one look at the board may ask for
/// hundreds of times.
#[derive(Default)]
pub(super) struct RunnerCache {
    pub repositories: OnceCell<Rc<[Repository]>>,
    pub runners: OnceCell<Rc<[Runner]>>,
    pub connected: OnceCell<Rc<[Runner]>>,
    pub jobs: OnceCell<Rc<[LiveJob]>>,
}

impl<'a> ReadTx<'a> {
    pub(super) fn begin(
        db: ReadDb<'a>,
        files: &'a FileStore,
        known_keys: &'a KnownKeys,
        summaries: &'a SummaryCache,
        caller: &'a Caller,
        now: Time,
    ) -> Result<Self> {
        let (board, columns) = db.board_and_columns()?;
        let runner_cache = Some(Rc::default());
        Ok(ReadTx { db, files, known_keys, summaries, caller, now, board, columns, runner_cache })
    }

    /// The same snapshot, as another caller sees it.
    pub fn on_behalf_of<'b>(&'b self, caller: &'b Caller) -> ReadTx<'b> {
        ReadTx {
            caller,
            board: self.board.clone(),
            columns: self.columns.clone(),
            runner_cache: self.runner_cache.clone(),
            ..*self
        }
    }

    pub fn info(&self) -> &BoardInfo {
        &self.board
    }

    pub fn now(&self) -> Time {
        self.now
    }

    /// The stages, without their sub-lanes.
    pub fn main_stages(&self) -> impl DoubleEndedIterator<Item = &Stage> {
        self.stages().iter().filter(|stage| stage.parent_id.is_none())
    }

    pub fn stages(&self) -> &[Stage] {
        &self.columns.0
    }
}

impl<'a> WriteTx<'a> {
    pub(super) fn begin(
        db: WriteDb<'a>,
        files: &'a FileStore,
        known_keys: &'a KnownKeys,
        summaries: &'a SummaryCache,
        caller: &'a Caller,
        now: Time,
    ) -> Result<Self> {
        let mut read = ReadTx::begin(*db, files, known_keys, summaries, caller, now)?;
        read.runner_cache = None;
        Ok(WriteTx { read, db, changed_cards: Rc::default() })
    }

    /// The same transaction, with another caller as the author of what it writes.
    pub(super) fn on_behalf_of<'b>(&'b self, caller: &'b Caller) -> WriteTx<'b> {
        WriteTx {
            read: self.read.on_behalf_of(caller),
            db: self.db,
            changed_cards: Rc::clone(&self.changed_cards),
        }
    }
}

impl<'a> Deref for WriteTx<'a> {
    type Target = ReadTx<'a>;

    fn deref(&self) -> &ReadTx<'a> {
        &self.read
    }
}

impl DerefMut for WriteTx<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.read
    }
}
