//! Times a scheduling pass beside 1,000 finished cards and beside 100,000. Run with `cargo bench`.
//!
//! Every finished card has really been through a flow, so it has a run, an attempt and a job. The
//! pass has twenty waiting cards to rule on and no slot for them, so it writes nothing.

use std::time::{Duration, Instant};

use relay::board::{Board, Result, WriteTx};
use relay::model::api::requests::NewCard;
use relay::model::board::access::Caller;
use relay::model::board::template::Template;
use relay::model::protocol::{CheckIn, JobReport, RUNNER_VERSION};
use relay::store::Store;
use serde_json::json;

const CARDS_PER_COMMIT: usize = 500;
const WAITING_CARDS: usize = 20;
const PASSES: usize = 5000;

fn main() {
    let boards = [1000, 100_000].map(|finished| (finished, board_with(finished)));
    // Taking turns gives both the same share of whatever else the machine is doing.
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..PASSES {
        for ((_, (board, _)), times) in boards.iter().zip(&mut times) {
            let began = Instant::now();
            board.write(&Caller::Relay, |tx| tx.schedule()).unwrap();
            times.push(began.elapsed());
        }
    }
    let medians: [Duration; 2] = times.map(|mut times| *times.select_nth_unstable(PASSES / 2).1);
    for ((finished, _), median) in boards.iter().zip(medians) {
        println!("{finished:>7} finished cards: {median:.1?} a pass");
    }
    println!("ratio: {:.2}", medians[1].div_duration_f64(medians[0]));
}

fn board_with(finished: usize) -> (Board, tempfile::TempDir) {
    let template = json!({
        "stages": [
            {"name": "Next up", "type": "queue"},
            {"name": "Work", "type": "work", "wip_limit": 4},
            {"name": "Done", "type": "done"},
        ],
        "settings": {"stale_after_s": 3600},
        "flows": [{
            "key": "work",
            "trigger": {"stage": "Work"},
            "nodes": [{"key": "a", "type": "shell", "run": "true"}],
            "edges": [{"from": "start", "to": "a"}, {"from": "a", "on": "succeeded", "to": "done"}],
        }],
    });
    let folder = tempfile::tempdir().unwrap();
    let board = Board::new(Store::open(folder.path()).unwrap());
    board.create("Benchmark".to_owned(), Template::read(&template).unwrap(), |_| Ok(())).unwrap();
    for _ in 0..finished / CARDS_PER_COMMIT {
        board
            .write(&Caller::Relay, |tx| (0..CARDS_PER_COMMIT).try_for_each(|_| finish_a_card(tx)))
            .unwrap();
    }
    let fill_the_slot = |tx: &mut WriteTx| {
        (0..=WAITING_CARDS).try_for_each(|_| create(tx))?;
        tx.claim(&one_slot())
    };
    board.write(&Caller::Relay, fill_the_slot).unwrap();
    (board, folder)
}

fn finish_a_card(tx: &mut WriteTx) -> Result<()> {
    create(tx)?;
    let job = tx.claim(&one_slot())?.unwrap();
    let report = JobReport {
        lease_token: job.lease_token,
        outcome: "succeeded".to_owned(),
        ..JobReport::default()
    };
    tx.report(&job.id, report)?;
    Ok(())
}

fn create(tx: &WriteTx) -> Result<()> {
    tx.create_card(NewCard { title: "A card".to_owned(), ..NewCard::default() }, None)?;
    Ok(())
}

fn one_slot() -> CheckIn {
    serde_json::from_value(
        json!({"runner": {"name": "a", "version": RUNNER_VERSION}, "capacity": {"exclusive": 1}}),
    )
    .unwrap()
}
