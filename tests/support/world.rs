//! The real board and store in this process, on a clock that moves only when told to.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use relay::board::{Board, ReadTx, Result, WriteTx};
use relay::model::api::requests::NewKey;
use relay::model::board::access::{Caller, Role};
use relay::model::board::template::Template;
use relay::model::ids::JobId;
use relay::model::time::Time;
use relay::store::Store;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::team::ADMIN_KEY;

/// A board in this process, with an admin called Tester and a key for runners.
///
/// Its clock starts on Friday 15 January 2027 at 08:00 UTC.
pub struct World {
    board: Option<Arc<Board>>,
    clock: Arc<AtomicI64>,
    pub person: Caller,
    pub machine: Caller,
    pub folder: TempDir,
}

/// Reads JSON as the type of request that the board expects.
pub fn request<T: DeserializeOwned>(body: Value) -> T {
    serde_json::from_value(body).unwrap()
}

/// Does what the daemon's timers do after a commit.
pub fn reap_and_schedule(board: &Board) {
    board.write(&Caller::Relay, |tx| tx.reap()).unwrap();
    while board.write(&Caller::Relay, |tx| tx.schedule()).unwrap() > 0 {}
}

impl World {
    pub fn new(template: &Value) -> World {
        // In memory a sync costs nothing, and what these tests kill is never the machine.
        let folder = tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap();
        let clock = Arc::new(AtomicI64::new(1_800_000_000_000));
        let mut world =
            World { board: None, clock, person: Caller::Relay, machine: Caller::Relay, folder };
        world.open();
        let template =
            Template::read(template).unwrap_or_else(|problems| panic!("{template} {problems}"));
        let keys = |tx: &mut WriteTx| {
            let person = NewKey { name: "Tester".to_owned(), role: Role::Admin };
            let person = tx.adopt_key(&person, ADMIN_KEY.to_owned())?;
            let machine =
                tx.mint_key(&NewKey { name: "machine".to_owned(), role: Role::Runner })?;
            Ok((Caller::Key(person.record), Caller::Key(machine.record)))
        };
        let (person, machine) = world.board().create("Test".to_owned(), template, keys).unwrap();
        world.person = person;
        world.machine = machine;
        world
    }

    pub fn board(&self) -> &Arc<Board> {
        self.board.as_ref().unwrap()
    }

    /// Closes the store and opens it again, as a daemon that restarts does.
    pub fn restart(&mut self) {
        self.board = None;
        self.open();
        self.board().write(&Caller::Relay, |tx| tx.forgive_silence()).unwrap();
    }

    /// Moves the clock on.
    pub fn pass(&self, time: Duration) {
        self.clock.fetch_add(time.as_millis() as i64, Ordering::Relaxed);
    }

    pub fn set_the_clock_back(&self, time: Duration) {
        self.clock.fetch_sub(time.as_millis() as i64, Ordering::Relaxed);
    }

    /// Gives the reaper and the scheduler their turn.
    pub fn tick(&self) {
        reap_and_schedule(self.board());
    }

    /// Runs a query that must succeed, as the admin.
    #[track_caller]
    pub fn read<T>(&self, query: impl FnOnce(&ReadTx) -> Result<T>) -> T {
        self.board().read(&self.person, query).unwrap()
    }

    /// Makes a change with the admin's key.
    pub fn as_person<T: Send + 'static>(
        &self,
        event: impl FnOnce(&mut WriteTx) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.board().write(&self.person, event)
    }

    /// Makes a change with the runners' key.
    pub fn as_runner<T: Send + 'static>(
        &self,
        event: impl FnOnce(&mut WriteTx) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.board().write(&self.machine, event)
    }

    /// Sends an empty diff of a job's commit, if it has one, without which nobody could approve it.
    pub fn send_a_checkpoint(
        &self,
        job: &JobId,
        lease_token: &str,
        commit: Option<&str>,
    ) -> Result<()> {
        let Some(commit) = commit else { return Ok(()) };
        let checkpoint = json!({
            "lease_token": lease_token, "git_sha": commit, "base_sha": "e".repeat(40),
            "files": [], "truncated": false, "diff": "",
        });
        self.board().store_checkpoint(&self.machine, job.clone(), request(checkpoint))
    }

    fn open(&mut self) {
        let clock = Arc::clone(&self.clock);
        let store = Store::open(self.folder.path()).unwrap();
        let now = move || Time(clock.load(Ordering::Relaxed));
        self.board = Some(Arc::new(Board::with_clock(store, Arc::new(now))));
    }
}
