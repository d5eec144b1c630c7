//! Holds requests that wait for something, without holding a worker. Each commit wakes it.

use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::task::Poll;
use std::time::Instant;

use crossbeam_channel::{Receiver, Sender, at, never, select, unbounded};
use parking_lot::Mutex;
use tiny_http::Request;

use super::long_poll::LongPoll;
use super::response::Response;
use crate::board::{Board, ReadTx, Result};
use crate::model::board::access::Caller;

const REPLYING_THREADS: usize = 4;

/// The requests that are parked until their conditions are met.
#[derive(Clone)]
pub struct WaitingRequests {
    /// `None` only asks for another look at those already there. The cap on connections bounds it.
    arrivals: Sender<Option<ParkedRequest>>,
    /// The ids of the requests whose clients have hung up.
    hung_up: Arc<Mutex<HashSet<u64>>>,
}

/// A request that waits.
pub struct ParkedRequest {
    /// The number that the gate gave it.
    pub id: u64,
    pub request: Request,
    pub caller: Caller,
    pub long_poll: LongPoll<Response>,
}

/// A note that a request's client has hung up. It is withdrawn when dropped.
pub struct HangUpNote<'a> {
    waiting: &'a WaitingRequests,
    id: u64,
}

impl WaitingRequests {
    /// Starts the thread that watches the requests, and those that reply to them.
    pub fn start(board: Arc<Board>) -> WaitingRequests {
        let (arrivals, arrived) = unbounded();
        let (due, to_answer) = unbounded::<ParkedRequest>();
        let waiting = WaitingRequests { arrivals, hung_up: Arc::default() };
        for _ in 0..REPLYING_THREADS {
            let waiting = waiting.clone();
            let board = Arc::clone(&board);
            let to_answer = to_answer.clone();
            std::thread::spawn(move || {
                for parked in to_answer {
                    // The panic has been printed, and the request that it dropped gets a 500.
                    catch_unwind(AssertUnwindSafe(|| waiting.answer(&board, parked))).ok();
                }
            });
        }
        let watcher = waiting.clone();
        let commits = board.commits();
        std::thread::spawn(move || watcher.watch(&board, &commits, &arrived, &due));
        waiting
    }

    pub fn park(&self, parked: ParkedRequest) {
        self.wake_the_watcher(Some(parked));
    }

    pub fn note_hang_up(&self, id: u64) -> HangUpNote<'_> {
        self.hung_up.lock().insert(id);
        self.wake_the_watcher(None);
        HangUpNote { waiting: self, id }
    }

    fn wake_the_watcher(&self, arrival: Option<ParkedRequest>) {
        if self.arrivals.send(arrival).is_err() {
            log::error!("The thread that holds waiting requests has ended.");
        }
    }

    /// Passes each request on to `due` once it is ready, its time is up or its client has gone.
    fn watch(
        &self,
        board: &Board,
        commits: &Receiver<()>,
        arrived: &Receiver<Option<ParkedRequest>>,
        due: &Sender<ParkedRequest>,
    ) {
        let no_commits = never();
        let mut all: Vec<ParkedRequest> = Vec::new();
        loop {
            let next_deadline = match all.iter().map(|parked| parked.long_poll.deadline).min() {
                Some(deadline) => at(deadline),
                None => never(),
            };
            // Without a commit, only newcomers can be ready: each may have just missed one.
            let mut already_seen = all.len();
            select! {
                recv(if all.is_empty() { &no_commits } else { commits }) -> _ => already_seen = 0,
                recv(arrived) -> arrival => {
                    if let Ok(Some(parked)) = arrival {
                        all.push(parked);
                    }
                }
                recv(next_deadline) -> _ => {}
            }
            all.extend(arrived.try_iter().flatten());

            let ready = ready_among(board, &all[already_seen..]);
            let is_due = |parked: &mut ParkedRequest| {
                ready.contains(&parked.id) || parked.time_is_up() || self.has_hung_up(parked)
            };
            for parked in all.extract_if(.., is_due) {
                due.send(parked).expect("the replying threads outlive their panics");
            }
        }
    }

    fn answer(&self, board: &Board, parked: ParkedRequest) {
        // Nothing is claimed for a client that is no longer there to hear of it.
        if self.has_hung_up(&parked) {
            return Response::no_content().send(parked.request, board.files());
        }
        let response = match parked.reply(board) {
            Ok(Poll::Ready(response)) => response,
            Ok(Poll::Pending) => return self.park(parked),
            Err(error) => Response::refusal(&error.into_refusal()),
        };
        response.send(parked.request, board.files());
    }

    fn has_hung_up(&self, parked: &ParkedRequest) -> bool {
        self.hung_up.lock().contains(&parked.id)
    }
}

impl ParkedRequest {
    fn time_is_up(&self) -> bool {
        self.long_poll.deadline <= Instant::now()
    }

    /// Says whether its condition is met. A failure counts too, so that its client hears of that.
    fn is_ready(&self, tx: &ReadTx) -> bool {
        let is_met = || {
            tx.check_credential(&self.caller)?;
            self.long_poll.condition.is_met(&tx.on_behalf_of(&self.caller))
        };
        !matches!(catch_unwind(AssertUnwindSafe(is_met)), Ok(Ok(false)))
    }

    fn reply(&self, board: &Board) -> Result<Poll<Response>> {
        board.read(&self.caller, |tx| tx.check_credential(&self.caller))?;
        self.long_poll.condition.reply(board, &self.caller, self.time_is_up())
    }
}

impl Drop for HangUpNote<'_> {
    fn drop(&mut self) {
        self.waiting.hung_up.lock().remove(&self.id);
    }
}

/// Gives the ids of the requests that are ready. If the board cannot be read, all are to hear so.
fn ready_among(board: &Board, requests: &[ParkedRequest]) -> HashSet<u64> {
    if requests.is_empty() {
        return HashSet::new();
    }
    let ready = board.read(&Caller::Relay, |tx| {
        Ok(requests.iter().filter(|parked| parked.is_ready(tx)).map(|parked| parked.id).collect())
    });
    ready.unwrap_or_else(|_| requests.iter().map(|parked| parked.id).collect())
}
