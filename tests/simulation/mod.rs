//! Drives the real board and store through random flows, people and faults, on a virtual clock.
//!
//! `RELAY_SIMULATION_STEPS=N` runs at least that many steps, and `RELAY_SIMULATION_SEED=N` replays
//! one seed with each step printed.

mod boards;
mod checks;
mod coverage;
mod network;
mod people;
mod promises;
mod remedies;
mod repositories;
mod rewinds;
mod runners;
mod tries;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Mutex;
use std::time::Duration;

use fastrand::Rng;
use relay::model::board::access::Caller;
use relay::model::protocol::JobKind;

use self::checks::Checker;
use self::coverage::Case;
use self::repositories::Repositories;
use self::rewinds::CommitHistory;
use self::runners::{Message, SimulatedRunner};
use self::tries::TriedCommits;
use crate::support::world::World;

const SEEDS: u64 = 100;
const STEPS_WITH_FAULTS: u32 = 400;
const ROUNDS_TO_SETTLE_MAX: u32 = 3000;
const ROUNDS_OF_HELP_MAX: u32 = 200;

/// One seed's board, runners and network.
struct Simulation {
    world: World,
    rng: Rng,
    runners: Vec<SimulatedRunner>,
    /// The messages that have yet to be delivered, each with its runner's index.
    messages: Vec<(usize, Message)>,
    /// What the remote calls its default branch.
    default_branch: String,
    /// One seed in three has several.
    repositories: Option<Repositories>,
    /// People start tries in one seed of two.
    has_tries: bool,
    tried_commits: TriedCommits,
    commits: CommitHistory,
    has_faults: bool,
    /// The faults have stopped for good.
    is_settling: bool,
    checker: Checker,
    steps: u64,
    is_traced: bool,
}

/// What the seeds have done so far.
#[derive(Default)]
struct Totals {
    seeds: u64,
    steps: u64,
    seeds_by_case: BTreeMap<Case, u64>,
    has_failed: bool,
}

#[test]
fn the_board_keeps_its_promises_through_every_fault() {
    let number = |name| std::env::var(name).ok().map(|value| value.parse::<u64>().unwrap());
    if let Some(seed) = number("RELAY_SIMULATION_SEED") {
        let Simulation { steps, checker, .. } = simulate(seed, true);
        return println!("{steps} steps, which reached {:?}", checker.cases_reached());
    }
    let steps_wanted = number("RELAY_SIMULATION_STEPS").unwrap_or(0);
    let totals = Mutex::default();
    std::thread::scope(|scope| {
        scope.spawn(|| simulate_seeds(&totals, steps_wanted));
        simulate_seeds(&totals, steps_wanted);
    });
    let Totals { seeds, steps, seeds_by_case, .. } = totals.into_inner().unwrap();
    println!("{steps} steps over {seeds} seeds. Seeds that reached each case: {seeds_by_case:#?}");
    for case in Case::ALL {
        assert!(seeds_by_case.contains_key(case), "no seed reached {case:?}");
    }
}

/// Takes the next seed until there have been enough, or one has failed.
fn simulate_seeds(totals: &Mutex<Totals>, steps_wanted: u64) {
    loop {
        let seed = {
            let mut totals = totals.lock().unwrap();
            if totals.has_failed || (totals.seeds >= SEEDS && totals.steps >= steps_wanted) {
                return;
            }
            totals.seeds += 1;
            totals.seeds - 1
        };
        let simulation = match catch_unwind(AssertUnwindSafe(|| simulate(seed, false))) {
            Ok(simulation) => simulation,
            Err(failure) => {
                totals.lock().unwrap().has_failed = true;
                eprintln!("To replay this: RELAY_SIMULATION_SEED={seed} scripts/test simulation");
                resume_unwind(failure)
            }
        };
        let mut totals = totals.lock().unwrap();
        totals.steps += simulation.steps;
        for case in simulation.checker.cases_reached() {
            *totals.seeds_by_case.entry(case).or_default() += 1;
        }
    }
}

fn simulate(seed: u64, is_traced: bool) -> Simulation {
    let mut simulation = Simulation::new(seed, is_traced);
    for step in 0..STEPS_WITH_FAULTS {
        simulation.step_with_faults();
        // Under faults alone, few stacks would get as far as a restack or a landing.
        if simulation.repositories.is_some() && step % 40 == 39 {
            simulation.work_without_faults();
        }
    }
    simulation.end_the_faults();
    // Each card must now be done or name what it waits for, and doing as it says must finish it.
    for _ in 0..ROUNDS_OF_HELP_MAX {
        simulation.settle();
        if !simulation.help_every_card() {
            return simulation;
        }
    }
    panic!("people did as each card asked, and still some are not done");
}

impl Simulation {
    fn new(seed: u64, is_traced: bool) -> Simulation {
        let mut rng = Rng::with_seed(seed);
        let has_repositories = seed % 3 == 2;
        let template = if has_repositories {
            repositories::template(&mut rng)
        } else {
            boards::random_template(&mut rng)
        };
        let world = World::new(&template);
        let default_branch = "main".to_owned();
        let mut runners = Vec::new();
        for number in 0..rng.usize(2..=3) {
            let named_base = (rng.u8(0..6) == 0 && !has_repositories).then_some("release");
            runners.push(SimulatedRunner::new(number, named_base, &default_branch));
        }
        let mut simulation = Simulation {
            checker: Checker::new(&world),
            world,
            rng,
            runners,
            messages: Vec::new(),
            default_branch,
            repositories: has_repositories.then(Repositories::default),
            has_tries: seed % 2 == 1,
            tried_commits: TriedCommits::default(),
            commits: CommitHistory::default(),
            has_faults: true,
            is_settling: false,
            steps: 0,
            is_traced,
        };
        if has_repositories {
            simulation.set_up_the_repositories();
        }
        simulation.trace(|| template.to_string());
        simulation
    }

    fn step_with_faults(&mut self) {
        match self.rng.u32(0..100) {
            0..8 if self.repositories.is_some() => self.a_person_works_across_repositories(),
            0..11 => self.a_person_acts(),
            11..17 => self.time_passes(),
            17..24 => self.daemon_ticks(),
            24 if self.rng.bool() => self.daemon_restarts(),
            25 if self.rng.u8(0..4) == 0 => {
                self.default_branch = format!("main-{}", self.steps);
                self.trace(|| format!("the default branch is now {}", self.default_branch));
            }
            26..29 => self.a_person_talks(),
            29 | 30 => self.a_person_previews(),
            31..34 if self.has_tries => self.a_person_works_with_tries(),
            34 if self.rng.bool() => self.a_person_rewinds(),
            _ => self.a_runner_or_the_network_acts(),
        }
        self.check();
    }

    /// Gives each runner that is up a turn in which its jobs succeed.
    fn work_without_faults(&mut self) {
        self.has_faults = false;
        self.every_runner_takes_a_turn();
        self.daemon_ticks();
        if self.rng.u8(0..4) == 0 {
            self.call_a_restack_off();
        }
        self.check();
        self.has_faults = true;
    }

    fn end_the_faults(&mut self) {
        self.is_settling = true;
        self.has_faults = false;
        for runner in self.runners.iter_mut().filter(|runner| runner.is_down) {
            runner.start_again(&self.default_branch);
        }
    }

    fn time_passes(&mut self) {
        let is_long = self.rng.u8(0..12) == 0;
        let seconds = if is_long { self.rng.u64(20..200) } else { self.rng.u64(0..5) };
        self.trace(|| format!("{seconds} s pass"));
        self.world.pass(Duration::from_secs(seconds));
    }

    fn daemon_ticks(&mut self) {
        self.trace(|| "the reaper and the scheduler have a turn".to_owned());
        self.world.board().write(&Caller::Relay, |tx| tx.reap()).unwrap();
        self.check();
        self.world.board().write(&Caller::Relay, |tx| tx.schedule()).unwrap();
        self.checker.check_that_each_preview_is_wanted();
    }

    fn daemon_restarts(&mut self) {
        self.trace(|| "the daemon restarts".to_owned());
        let mut processes = self.runners.iter().flat_map(SimulatedRunner::processes);
        if processes.any(|job| job.kind() == JobKind::Talk) {
            self.checker.note(Case::DaemonRestartedInATurn);
        }
        self.world.pass(Duration::from_secs(self.rng.u64(0..120)));
        self.world.restart();
        let was_waiting =
            |message: &Message| matches!(message, Message::Claim { has_arrived: true, .. });
        self.messages.retain(|(_, message)| !was_waiting(message));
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
        let queue = self.world.read(|tx| tx.queue());
        panic!("work is left that no runner gets: {queue:#?}");
    }

    fn check(&mut self) {
        self.steps += 1;
        let now = self.world.board().now();
        for runner in &mut self.runners {
            runner.end_processes_past_their_lease(now);
        }
        let processes: Vec<_> = self.runners.iter().flat_map(SimulatedRunner::processes).collect();
        self.checker.check(&processes);
        self.check_that_no_card_has_work_left_behind();
    }

    fn trace(&self, what: impl FnOnce() -> String) {
        if self.is_traced {
            println!("{:>5} {}", self.steps, what());
        }
    }
}
