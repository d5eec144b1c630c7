//! The scheduler and the reaper, which commits and deadlines wake, and the hourly upkeep.

use std::sync::Arc;
use std::time::Duration;

use crossbeam_channel::{Receiver, after, select, tick};

use crate::board::{Board, Result};
use crate::model::board::access::Caller;

/// One turn serves a whole burst of commits. A claim that finds no job runs the scheduler itself.
const PAUSE_BETWEEN_TURNS: Duration = Duration::from_millis(20);
const PAUSE_AFTER_FAULT: Duration = Duration::from_secs(1);
/// The machine may sleep, or its clock be set, so a long wait is cut into short ones.
const NAP_MAX: Duration = Duration::from_secs(5);
/// Soon, for a laptop that is never up for an hour, but not in the way of the start.
const FIRST_UPKEEP: Duration = Duration::from_secs(60);
const UPKEEP_INTERVAL: Duration = Duration::from_secs(60 * 60);
const OVERSLEPT: Duration = Duration::from_secs(2);

pub fn start(board: &Arc<Board>) {
    let expiring = Arc::clone(board);
    std::thread::spawn(move || {
        for _ in after(FIRST_UPKEEP).iter().take(1).chain(tick(UPKEEP_INTERVAL)) {
            expiring.keep_a_daily_copy().unwrap_or_else(|fault| {
                log::error!("there is no copy of the database for today: {fault}")
            });
            expiring.expire().unwrap_or_else(|fault| {
                log::error!("old logs and checkpoints stay for now: {fault}")
            });
        }
    });
    for (name, turn) in
        [("scheduler", schedule as fn(&Board, &Receiver<()>) -> Result<()>), ("reaper", reap)]
    {
        let (board, commits) = (Arc::clone(board), board.commits());
        std::thread::spawn(move || {
            loop {
                if let Err(fault) = turn(&board, &commits) {
                    log::error!("the {name} will try again: {fault}");
                    std::thread::sleep(PAUSE_AFTER_FAULT);
                    // Runners could not renew their leases through the fault either.
                    board.write(&Caller::Relay, |tx| tx.forgive_silence()).ok();
                }
            }
        });
    }
}

fn schedule(board: &Board, commits: &Receiver<()>) -> Result<()> {
    board.write(&Caller::Relay, |tx| tx.schedule())?;
    std::thread::sleep(PAUSE_BETWEEN_TURNS);
    commits.recv().ok();
    Ok(())
}

fn reap(board: &Board, commits: &Receiver<()>) -> Result<()> {
    std::thread::sleep(PAUSE_BETWEEN_TURNS);
    let began = board.now();
    let nap = match board.read(&Caller::Relay, |tx| tx.next_deadline())? {
        Some(deadline) if deadline <= began => return board.write(&Caller::Relay, |tx| tx.reap()),
        deadline => deadline.map_or(NAP_MAX, |deadline| deadline.since(began).min(NAP_MAX)),
    };
    select! {
        recv(commits) -> _ => {}
        recv(after(nap)) -> _ => {}
    }
    if board.now().since(began) > nap + OVERSLEPT {
        board.write(&Caller::Relay, |tx| tx.forgive_silence())?;
    }
    Ok(())
}
