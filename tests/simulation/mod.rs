//! Drives the real board and store through random flows, people and faults, on a virtual clock.
//!
//! `RELAY_SIMULATION_STEPS=N` runs at least that many steps, and `RELAY_SIMULATION_SEED=N` replays
//! one seed with each step printed.

mod boards;
mod checks;
mod people;
mod remedies;
mod runners;

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use fastrand::Rng;
use relay::model::board::access::Caller;

use self::checks::Checker;
use self::runners::Fleet;
use crate::support::world::World;

const SEEDS: u64 = 300;
const STEPS_WITH_FAULTS: u32 = 400;
const ROUNDS_TO_SETTLE_MAX: u32 = 3000;
const ROUNDS_OF_HELP_MAX: u32 = 200;

struct Simulation {
    world: World,
    rng: Rng,
    fleet: Fleet,
    checker: Checker,
    steps: u64,
    is_traced: bool,
}

#[test]
fn the_board_keeps_its_promises_through_every_fault() {
    let number = |name| std::env::var(name).ok().map(|value| value.parse::<u64>().unwrap());
    if let Some(seed) = number("RELAY_SIMULATION_SEED") {
        return println!("{} steps", simulate(seed, true));
    }
    let (wanted, next_seed, steps) =
        (number("RELAY_SIMULATION_STEPS").unwrap_or(0), AtomicU64::new(0), AtomicU64::new(0));
    let has_failed = std::sync::atomic::AtomicBool::new(false);
    let work = || {
        while !has_failed.load(Ordering::Relaxed)
            && (next_seed.load(Ordering::Relaxed) < SEEDS || steps.load(Ordering::Relaxed) < wanted)
        {
            let seed = next_seed.fetch_add(1, Ordering::Relaxed);
            let taken = catch_unwind(AssertUnwindSafe(|| simulate(seed, false))).unwrap_or_else(|failure| {
                has_failed.store(true, Ordering::Relaxed);
                eprintln!("Seed {seed} failed. To replay it: RELAY_SIMULATION_SEED={seed} scripts/test simulation");
                resume_unwind(failure)
            });
            steps.fetch_add(taken, Ordering::Relaxed);
        }
    };
    std::thread::scope(|scope| {
        scope.spawn(work);
        work();
    });
    println!("{} steps over {} seeds", steps.into_inner(), next_seed.into_inner());
}

fn simulate(seed: u64, is_traced: bool) -> u64 {
    let mut rng = Rng::with_seed(seed);
    let template = boards::random_template(&mut rng);
    let world = World::new(&template);
    let (fleet, checker) = (Fleet::new(&mut rng), Checker::new(&world));
    let mut simulation = Simulation { world, rng, fleet, checker, steps: 0, is_traced };
    simulation.trace(|| template.to_string());

    (0..STEPS_WITH_FAULTS).for_each(|_| simulation.step_with_faults());
    simulation.fleet.end_the_faults();
    // Each card must now be done or name what it waits for, and doing as it says must finish it.
    for _ in 0..ROUNDS_OF_HELP_MAX {
        simulation.settle();
        if !simulation.help_every_card() {
            return simulation.steps;
        }
    }
    panic!("people did as each card asked, and still some are not done");
}

impl Simulation {
    fn step_with_faults(&mut self) {
        match self.rng.u32(0..100) {
            0..11 => self.a_person_acts(),
            11..17 => self.time_passes(),
            17..24 => self.daemon_ticks(),
            24 if self.rng.bool() => {
                self.trace(|| "the daemon restarts".to_owned());
                self.world.pass(Duration::from_secs(self.rng.u64(0..120)));
                self.world.restart();
                self.fleet.drop_waiting_claims();
            }
            _ => self.a_runner_or_the_network_acts(),
        }
        self.check();
    }

    fn time_passes(&mut self) {
        let seconds =
            if self.rng.u8(0..12) == 0 { self.rng.u64(20..200) } else { self.rng.u64(0..5) };
        self.trace(|| format!("{seconds} s pass"));
        self.world.pass(Duration::from_secs(seconds));
    }

    fn daemon_ticks(&mut self) {
        self.trace(|| "the reaper and the scheduler have a turn".to_owned());
        self.world.board().write(&Caller::Relay, |tx| tx.reap()).unwrap();
        self.check();
        self.world.board().write(&Caller::Relay, |tx| tx.schedule()).unwrap();
    }

    /// Runs without faults until nothing is left to do without a person.
    fn settle(&mut self) {
        for _ in 0..ROUNDS_TO_SETTLE_MAX {
            let was_busy = self.every_runner_takes_a_turn();
            self.daemon_ticks();
            self.check();
            if !was_busy && !self.checker.has_work_for_runners() {
                return;
            }
            self.world.pass(Duration::from_secs(if was_busy { 1 } else { 15 }));
        }
        panic!(
            "work is left that no runner gets: {:#}",
            self.world.read(|tx| Ok(serde_json::json!(tx.queue()?)))
        );
    }

    fn check(&mut self) {
        self.steps += 1;
        self.fleet.end_processes_past_their_lease(self.world.board().now());
        self.checker.check(&self.fleet.processes());
    }

    fn trace(&self, what: impl FnOnce() -> String) {
        if self.is_traced {
            println!("{:>5} {}", self.steps, what());
        }
    }
}
