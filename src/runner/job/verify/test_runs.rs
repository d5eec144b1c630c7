//! Lets runs of the test command go side by side, or one of them alone.

use std::collections::BTreeSet;

use anyhow::Result;
use parking_lot::{Condvar, Mutex};

use crate::runner::supervisor::{LOOK_FOR_A_STOP_EVERY, LeaseControl};

/// The runs of one repository's test command on this runner.
#[derive(Default)]
pub struct TestRuns {
    state: Mutex<TestRunsState>,
    changed: Condvar,
}

/// How many runs are under way, and what is known of the ports that they use.
#[derive(Default)]
struct TestRunsState {
    running: usize,
    /// How many runs wait to be alone, or are. While there are any, no other begins.
    wanting_to_be_alone: usize,
    begun: u64,
    /// The tests have been seen to listen on a fixed port, so each run is alone from then on.
    need_a_fixed_port: bool,
    /// The fixed ports on which the tests have been seen to listen.
    ports: BTreeSet<u16>,
}

/// One run, which ends when this is dropped.
pub struct TestRun<'a> {
    runs: &'a TestRuns,
    is_alone: bool,
    number: u64,
    joined_others: bool,
}

impl TestRuns {
    /// Waits until a run may begin.
    pub fn begin(&self, is_alone: bool, control: &LeaseControl) -> Result<TestRun<'_>> {
        let mut state = self.state.lock();
        let is_alone = is_alone || state.need_a_fixed_port;
        state.wanting_to_be_alone += usize::from(is_alone);
        loop {
            let in_the_way = if is_alone { state.running } else { state.wanting_to_be_alone };
            if in_the_way == 0 {
                break;
            }
            if let Err(stop) = control.check() {
                state.wanting_to_be_alone -= usize::from(is_alone);
                return Err(stop.into());
            }
            self.changed.wait_for(&mut state, LOOK_FOR_A_STOP_EVERY);
        }
        let joined_others = state.running > 0;
        state.running += 1;
        state.begun += 1;
        Ok(TestRun { runs: self, is_alone, number: state.begun, joined_others })
    }

    pub fn note_a_fixed_port(&self) {
        self.state.lock().need_a_fixed_port = true;
    }

    pub fn note_a_port_of_the_tests(&self, port: u16) {
        self.state.lock().ports.insert(port);
    }

    pub fn is_a_port_of_the_tests(&self, port: u16) -> bool {
        self.state.lock().ports.contains(&port)
    }

    pub fn need_a_fixed_port(&self) -> bool {
        self.state.lock().need_a_fixed_port
    }
}

impl TestRun<'_> {
    /// Whether another run is under way now.
    pub fn has_others_beside_it(&self) -> bool {
        self.runs.state.lock().running > 1
    }

    /// Whether another run has been under way at any time during this one.
    pub fn has_had_others_beside_it(&self) -> bool {
        self.joined_others || self.runs.state.lock().begun != self.number
    }
}

impl Drop for TestRun<'_> {
    fn drop(&mut self) {
        let mut state = self.runs.state.lock();
        state.running -= 1;
        state.wanting_to_be_alone -= usize::from(self.is_alone);
        self.runs.changed.notify_all();
    }
}
