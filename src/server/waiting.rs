//! Holds requests that wait for something, without holding a worker. Each commit wakes it.

use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, at, never, select, unbounded};
use parking_lot::Mutex;
use tiny_http::Request;

use super::reply::Answer;
use crate::board::{Board, ReadTx, Result};
use crate::model::board::access::Caller;

const ANSWERERS: usize = 4;

/// What a request is waiting for.
pub trait Awaited: Send {
    /// Asked after each commit, so it must be cheap.
    fn is_ready(&self, tx: &ReadTx) -> Result<bool>;

    /// `None` goes back to waiting, which is not allowed once `time_is_up`.
    fn answer(&self, board: &Board, caller: &Caller, time_is_up: bool) -> Result<Option<Answer>>;
}

pub struct Wait {
    until: Instant,
    awaited: Box<dyn Awaited>,
}

#[derive(Clone)]
pub struct Room {
    /// `None` only asks for another look at those already there. The cap on connections bounds it.
    door: Sender<Option<Parked>>,
    departed: Arc<Mutex<HashSet<u64>>>,
}

struct Parked {
    id: u64,
    request: Request,
    caller: Caller,
    wait: Wait,
}

/// While this lives, the request's client counts as gone.
pub struct Departure(Room, u64);

impl Wait {
    pub fn up_to(longest: Duration, awaited: impl Awaited + 'static) -> Wait {
        Wait { until: Instant::now() + longest, awaited: Box::new(awaited) }
    }
}

impl Room {
    pub fn open(board: Arc<Board>) -> Room {
        let ((door, arrivals), (due, to_answer)) = (unbounded(), unbounded::<Parked>());
        let room = Room { door, departed: Arc::default() };
        for _ in 0..ANSWERERS {
            let (room, board, to_answer) = (room.clone(), Arc::clone(&board), to_answer.clone());
            std::thread::spawn(move || {
                for parked in to_answer {
                    catch_unwind(AssertUnwindSafe(|| room.answer(&board, parked))).ok();
                }
            });
        }
        let (watcher, commits) = (room.clone(), board.commits());
        std::thread::spawn(move || watcher.watch(&board, &commits, &arrivals, &due));
        room
    }

    pub fn park(&self, id: u64, request: Request, caller: Caller, wait: Wait) {
        self.door.send(Some(Parked { id, request, caller, wait })).ok();
    }

    pub fn note_departure(&self, id: u64) -> Departure {
        self.departed.lock().insert(id);
        self.door.send(None).ok();
        Departure(self.clone(), id)
    }

    fn watch(
        &self,
        board: &Board,
        commits: &Receiver<()>,
        arrivals: &Receiver<Option<Parked>>,
        due: &Sender<Parked>,
    ) {
        let mut parked: Vec<Parked> = Vec::new();
        loop {
            let alarm = parked.iter().map(|parked| parked.wait.until).min().map_or_else(never, at);
            // Without a commit, only newcomers can have become ready: each may have just missed one.
            let mut already_seen = parked.len();
            let no_commits = never();
            select! {
                recv(if parked.is_empty() { &no_commits } else { commits }) -> _ => already_seen = 0,
                recv(arrivals) -> arrival => parked.extend(arrival.ok().flatten()),
                recv(alarm) -> _ => {}
            }
            parked.extend(arrivals.try_iter().flatten());
            let ready = ready_among(board, &parked[already_seen..]);
            let is_due = |parked: &mut Parked| {
                ready.contains(&parked.id)
                    || parked.wait.until <= Instant::now()
                    || self.has_departed(parked)
            };
            parked.extract_if(.., is_due).for_each(|parked| drop(due.send(parked)));
        }
    }

    fn answer(&self, board: &Board, parked: Parked) {
        // Nothing is claimed for a client that is no longer there to hear of it.
        if self.has_departed(&parked) {
            return Answer::nothing().send(parked.request, board.files());
        }
        let Parked { caller, wait, .. } = &parked;
        let is_still_allowed = board.read(caller, |tx| tx.check_credential(caller));
        match is_still_allowed
            .and_then(|()| wait.awaited.answer(board, caller, wait.until <= Instant::now()))
        {
            Ok(Some(answer)) => answer.send(parked.request, board.files()),
            Ok(None) => drop(self.door.send(Some(parked))),
            Err(error) => {
                Answer::refusal(&error.into_refusal()).send(parked.request, board.files())
            }
        }
    }

    fn has_departed(&self, parked: &Parked) -> bool {
        self.departed.lock().contains(&parked.id)
    }
}

impl Drop for Departure {
    fn drop(&mut self) {
        self.0.departed.lock().remove(&self.1);
    }
}

/// One whose question fails counts as ready, so that its client hears of the failure.
fn ready_among(board: &Board, parked: &[Parked]) -> HashSet<u64> {
    if parked.is_empty() {
        return HashSet::new();
    }
    let look = |tx: &ReadTx| {
        let is_ready = |Parked { caller, wait, .. }: &&Parked| {
            let asked = || {
                tx.check_credential(caller)
                    .and_then(|()| wait.awaited.is_ready(&tx.on_behalf_of(caller)))
            };
            !matches!(catch_unwind(AssertUnwindSafe(asked)), Ok(Ok(false)))
        };
        Ok(parked.iter().filter(is_ready).map(|parked| parked.id).collect())
    };
    board
        .read(&Caller::Relay, look)
        .unwrap_or_else(|_| parked.iter().map(|parked| parked.id).collect())
}
