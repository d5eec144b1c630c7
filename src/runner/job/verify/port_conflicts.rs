//! Keeps a conflict with another program, as over a port, from deciding how the tests went. It can
//! fail tests that are sound, and it can pass tests that reached another card's server.

use std::collections::BTreeSet;
use std::net::{Ipv4Addr, Ipv6Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use anyhow::Result;
use backon::{BackoffBuilder, ExponentialBuilder};
use itertools::Itertools;
use regex::Regex;

use super::repeat;
use super::test_runs::TestRun;
use crate::model::flow::NodeType;
use crate::model::ids::JobId;
use crate::model::protocol::JobKind;
use crate::runner::commands::CommandResult;
use crate::runner::job::RunnerParts;
use crate::runner::job::outcome::NOT_YET;
use crate::runner::link::JobLog;
use crate::runner::supervisor::{CommandEnding, LeaseControl, StopReason};
use crate::runner::trees::PORTS;

static PORT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)(?::|\bport )(\d{2,5})\b").expect("a valid pattern"));
const LOOK_AT_PORTS_EVERY: Duration = Duration::from_millis(200);
const WHILE_A_PORT_IS_BUSY: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(500))
    .with_max_delay(Duration::from_secs(15))
    .with_jitter()
    .without_max_times();
/// How long a busy port is waited for while no job here could be holding it, and while one could.
const WAIT_FOR_ANOTHER_PROGRAM: Duration = Duration::from_secs(3);
const WAIT_FOR_ANOTHER_JOB: Duration = Duration::from_secs(10 * 60);

/// How a run of the tests is kept apart from other jobs.
#[derive(Clone, Copy, PartialEq)]
pub enum RunPolicy {
    /// It runs beside others, and again alone if it fails.
    Usual,
    Alone,
    /// It runs again only at a sign of a conflict, since a failure is no such sign.
    FailureIsExpected,
}

/// Runs the tests in one tree, and repeats them if another program may have got in their way.
pub struct TestRunner<'a> {
    pub parts: &'a RunnerParts,
    pub control: &'a LeaseControl,
    /// The job that it is for, if any.
    pub job: Option<&'a JobId>,
    /// The tree that it is in.
    pub tree: &'a Path,
}

impl TestRunner<'_> {
    /// Runs the tests, and again with no other run beside them if they may have met one.
    pub fn run_clear_of_others(
        &self,
        policy: RunPolicy,
        log: &mut JobLog,
        mut run: impl FnMut(&mut JobLog) -> Result<CommandResult>,
    ) -> Result<CommandResult> {
        let runs = &self.parts.test_runs;
        let begins_alone = policy == RunPolicy::Alone;
        let had_an_agent_beside_it = self.is_an_agent_at_work();
        let first = runs.begin(begins_alone, self.control)?;
        let mut ran = self.watching_ports(&first, || run(log))?;
        let had_tests_beside_it = first.has_had_others_beside_it();
        drop(first);
        let had_others_beside_it =
            had_tests_beside_it || had_an_agent_beside_it || self.is_an_agent_at_work();
        let is_a_surprise = is_a_plain_failure(&ran) && policy != RunPolicy::FailureIsExpected;
        let may_have_conflicted = is_a_surprise || ran.busy_port.is_some();
        let has_shared_a_port = had_tests_beside_it && runs.need_a_fixed_port();
        if has_shared_a_port || (had_others_beside_it && may_have_conflicted && !begins_alone) {
            log.line(
                "[Other jobs were at work, so the tests run again, with no others beside them.]",
            );
            let alone = runs.begin(true, self.control)?;
            ran = self.watching_ports(&alone, || run(log))?;
        }

        if met_a_busy_port(&ran) {
            self.stop_previews_with_fixed_ports()?;
        }
        let began = Instant::now();
        for pause in WHILE_A_PORT_IS_BUSY.build() {
            if !met_a_busy_port(&ran) || began.elapsed() >= self.longest_wait_for_a_port() {
                break;
            }
            log.line("[A port that the tests need is in use, so they run again in a moment.]");
            self.control.sleep(pause)?;
            let alone = runs.begin(true, self.control)?;
            ran = self.watching_ports(&alone, || run(log))?;
        }
        Ok(ran)
    }

    /// Runs the tests, and notes which jobs listen on fixed ports as they run. A server that loses
    /// such a port need not say so.
    fn watching_ports(
        &self,
        run: &TestRun,
        tests: impl FnOnce() -> Result<CommandResult>,
    ) -> Result<CommandResult> {
        let runs = &self.parts.test_runs;
        let mut others_ports = BTreeSet::new();
        let mut look = || {
            for (port, folder) in self.fixed_ports() {
                // A preview's port says nothing of what the tests need.
                let is_a_previews = self.parts.trees.card_previewed_in(&folder).is_some();
                if run.has_others_beside_it() && !is_a_previews {
                    runs.note_a_fixed_port();
                }
                if folder.starts_with(self.tree) {
                    runs.note_a_port_of_the_tests(port);
                } else {
                    others_ports.insert(port);
                }
            }
        };
        let mut ran = repeat::repeat_during(LOOK_AT_PORTS_EVERY, &mut look, tests)?;
        look();
        ran.has_lost_a_port = others_ports.iter().any(|port| runs.is_a_port_of_the_tests(*port));
        Ok(ran)
    }

    /// The fixed ports on which this runner's commands listen, each with its process's folder.
    fn fixed_ports(&self) -> Vec<(u16, PathBuf)> {
        let mut listeners = self.parts.executor.supervisor.listening_ports();
        // Those from `$RELAY_PORT` on are a tree's own, or were picked by the system.
        listeners.retain(|(port, _)| u32::from(*port) < PORTS.start);
        listeners
    }

    /// Stops the previews that may be in the tests' way, and waits until they are gone.
    fn stop_previews_with_fixed_ports(&self) -> Result<()> {
        loop {
            let previewed_in =
                |(_, folder): (u16, PathBuf)| self.parts.trees.card_previewed_in(&folder);
            let cards: BTreeSet<_> =
                self.fixed_ports().into_iter().filter_map(previewed_in).collect();
            let mut in_the_way = self.parts.link.held_jobs();
            in_the_way.retain(|held| {
                let job = &held.assignment;
                job.kind() == JobKind::Preview && cards.contains(job.card_ref.as_str())
            });
            if in_the_way.is_empty() {
                return Ok(());
            }
            for held in in_the_way {
                held.control.stop(StopReason::PortIsNeeded);
            }
            self.control.sleep(LOOK_AT_PORTS_EVERY)?;
        }
    }

    fn longest_wait_for_a_port(&self) -> Duration {
        if self.is_an_agent_at_work() || self.is_another_repository_at_work() {
            return WAIT_FOR_ANOTHER_JOB;
        }
        WAIT_FOR_ANOTHER_PROGRAM
    }

    /// Whether the runner has jobs of several repositories. Their tests do not take turns, so that
    /// one's slow suite holds up no other.
    fn is_another_repository_at_work(&self) -> bool {
        let mut jobs = self.parts.link.held_jobs();
        jobs.retain(|held| held.is_worth_waiting_for());
        !jobs.iter().map(|held| held.assignment.repo.id).all_equal()
    }

    /// Whether another job is an agent's. Agents run the tests too, whenever they like.
    fn is_an_agent_at_work(&self) -> bool {
        self.parts.link.held_jobs().iter().any(|held| {
            let job = &held.assignment;
            job.is_a_node_of_type(NodeType::Agent) && Some(&job.id) != self.job
        })
    }
}

/// Whether tests that have ended could not have a port. Tests that pass may be about just that, so
/// for those the port must still be held.
pub fn met_a_busy_port(ran: &CommandResult) -> bool {
    if ran.has_lost_a_port {
        return true;
    }
    let Some(line) = &ran.busy_port else { return false };
    if !ran.succeeded() {
        return ran.refusal.is_none();
    }
    let mut ports = PORT.captures_iter(line).filter_map(|found| found[1].parse().ok());
    ports.any(is_held)
}

fn is_held(port: u16) -> bool {
    let is_in_use = |bound: std::io::Result<TcpListener>| {
        bound.is_err_and(|error| error.kind() == std::io::ErrorKind::AddrInUse)
    };
    is_in_use(TcpListener::bind((Ipv4Addr::LOCALHOST, port)))
        || is_in_use(TcpListener::bind((Ipv6Addr::LOCALHOST, port)))
}

fn is_a_plain_failure(ran: &CommandResult) -> bool {
    let has_failed = matches!(ran.ending, CommandEnding::Exited(code) if code != 0 && code != i32::from(NOT_YET));
    has_failed && ran.refusal.is_none()
}
