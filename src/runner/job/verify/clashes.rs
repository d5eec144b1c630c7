//! Tells a failure of the tests from a clash with another program, as over a port.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use anyhow::Result;
use regex::Regex;

use crate::model::flow::NodeType;
use crate::model::ids::JobId;
use crate::runner::job::Parts;
use crate::runner::job::outcome::NOT_YET;
use crate::runner::link::JobLog;
use crate::runner::supervisor::{Control, Ending};
use crate::runner::tree_commands::Ran;

static BUSY_PORT: LazyLock<Regex> = LazyLock::new(|| {
    let words = concat!(
        r"(?i)EADDRINUSE|AddrInUse|address (is )?already in use|address in use",
        r"|(port|localhost:)\W*\d+\W* (is|was) already (in use|used)|port is already allocated",
    );
    Regex::new(words).expect("a valid pattern")
});
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const PAUSE_MAX: Duration = Duration::from_secs(30);
/// How long a busy port is waited for while no job here could be holding it, and while one could.
const WAIT_FOR_ANOTHER_PROGRAM: Duration = Duration::from_secs(3);
const WAIT_FOR_AN_AGENT: Duration = Duration::from_secs(10 * 60);

/// A run of the tests, which may be repeated.
pub struct Tests<'a> {
    pub parts: &'a Parts,
    pub control: &'a Control,
    /// The job that it is for, if any.
    pub job: Option<&'a JobId>,
}

impl Tests<'_> {
    /// Runs the tests, and again with no other run beside them if they may have met one.
    pub fn run_clear_of_others(
        &self,
        begins_alone: bool,
        log: &mut JobLog,
        mut run: impl FnMut(&mut JobLog) -> Result<Ran>,
    ) -> Result<Ran> {
        let had_an_agent_beside_it = self.is_an_agent_at_work();
        let first = self.parts.test_runs.begin(begins_alone, self.control)?;
        let mut ran = run(log)?;
        let had_company =
            first.has_had_company() || had_an_agent_beside_it || self.is_an_agent_at_work();
        drop(first);
        if had_company && !begins_alone && is_a_plain_failure(&ran) {
            log.line(
                "[Other jobs were at work, so the tests run again, with no others beside them.]",
            );
            let _alone = self.parts.test_runs.begin(true, self.control)?;
            ran = run(log)?;
        }

        let began = Instant::now();
        let mut pause = FIRST_PAUSE;
        while met_a_busy_port(&ran) && began.elapsed() < self.patience() {
            log.line("[A port that the tests need is in use, so they run again in a moment.]");
            self.control.sleep(pause)?;
            pause = PAUSE_MAX.min(pause * 2);
            let _alone = self.parts.test_runs.begin(true, self.control)?;
            ran = run(log)?;
        }
        Ok(ran)
    }

    fn patience(&self) -> Duration {
        if self.is_an_agent_at_work() { WAIT_FOR_AN_AGENT } else { WAIT_FOR_ANOTHER_PROGRAM }
    }

    /// Agents run the tests too, whenever they like.
    fn is_an_agent_at_work(&self) -> bool {
        self.parts.link.held_jobs().iter().any(|held| {
            let job = &held.assignment;
            job.node_type == NodeType::Agent && Some(&job.id) != self.job
        })
    }
}

pub fn met_a_busy_port(ran: &Ran) -> bool {
    !ran.succeeded() && ran.refusal.is_none() && BUSY_PORT.is_match(&ran.output)
}

fn is_a_plain_failure(ran: &Ran) -> bool {
    let has_failed =
        matches!(ran.ending, Ending::Exited(code) if code != 0 && code != i32::from(NOT_YET));
    has_failed && ran.refusal.is_none()
}
