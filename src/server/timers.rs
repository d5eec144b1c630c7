//! The scheduler and the reaper, which commits and deadlines wake, and the hourly upkeep.

use std::sync::Arc;
use std::time::Duration;

use crossbeam_channel::{Receiver, after, select, tick};

use crate::board::{Board, Result};
use crate::model::board::access::Caller;

/// One pass serves a whole burst of commits. A claim that finds no job runs the scheduler itself.
const PAUSE_BETWEEN_PASSES: Duration = Duration::from_millis(20);
const PAUSE_AFTER_FAULT: Duration = Duration::from_secs(1);
/// The machine may sleep, or its clock be set, so a long wait is cut into short ones.
const WAIT_MAX: Duration = Duration::from_secs(5);
/// Soon, for a laptop that is never up for an hour, but not in the way of the start.
const FIRST_UPKEEP: Duration = Duration::from_secs(60);
const UPKEEP_INTERVAL: Duration = Duration::from_secs(60 * 60);
/// A wait that took this much longer than it should have means that the machine slept.
const OVERSLEPT: Duration = Duration::from_secs(2);

pub fn start(board: &Arc<Board>) {
    start_upkeep(Arc::clone(board));
    start_loop("scheduler", Arc::clone(board), schedule);
    start_loop("reaper", Arc::clone(board), reap);
}

fn start_upkeep(board: Arc<Board>) {
    std::thread::spawn(move || {
        let ticks = tick(UPKEEP_INTERVAL);
        std::thread::sleep(FIRST_UPKEEP);
        do_upkeep(&board);
        for _ in ticks {
            do_upkeep(&board);
        }
    });
}

fn do_upkeep(board: &Board) {
    if let Err(fault) = board.keep_a_daily_copy() {
        log::error!("there is no copy of the database for today: {fault}");
    }
    if let Err(fault) = board.expire() {
        log::error!("old logs and checkpoints stay for now: {fault}");
    }
}

/// Starts a thread that makes one pass after another. Each pass is given word of commits.
fn start_loop(
    name: &'static str,
    board: Arc<Board>,
    pass: fn(&Board, &Receiver<()>) -> Result<()>,
) {
    let commits = board.commits();
    std::thread::spawn(move || {
        loop {
            let Err(fault) = pass(&board, &commits) else { continue };
            log::error!("the {name} will try again: {fault}");
            std::thread::sleep(PAUSE_AFTER_FAULT);
            // Runners could not renew their leases through the fault either.
            if let Err(fault) = board.write(&Caller::Relay, |tx| tx.forgive_silence()) {
                log::debug!("leases are not extended yet: {fault}");
            }
        }
    });
}

/// Runs the scheduler, and waits for a commit.
fn schedule(board: &Board, commits: &Receiver<()>) -> Result<()> {
    board.write(&Caller::Relay, |tx| tx.schedule())?;
    std::thread::sleep(PAUSE_BETWEEN_PASSES);
    // It fails only if the writer has gone, which the next pass reports.
    commits.recv().ok();
    Ok(())
}

/// Runs the reaper if a deadline has passed, and otherwise waits for that or for a commit.
fn reap(board: &Board, commits: &Receiver<()>) -> Result<()> {
    std::thread::sleep(PAUSE_BETWEEN_PASSES);
    let began = board.now();
    let wait = match board.read(&Caller::Relay, |tx| tx.next_deadline())? {
        Some(deadline) if deadline <= began => return board.write(&Caller::Relay, |tx| tx.reap()),
        Some(deadline) => deadline.since(began).min(WAIT_MAX),
        None => WAIT_MAX,
    };
    select! {
        recv(commits) -> _ => {}
        recv(after(wait)) -> _ => {}
    }
    if board.now().since(began) > wait + OVERSLEPT {
        board.write(&Caller::Relay, |tx| tx.forgive_silence())?;
    }
    Ok(())
}
