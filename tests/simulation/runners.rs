//! Runners that keep to the protocol, on a network that loses, delays and repeats their messages.

use std::time::Duration;

use fastrand::Rng;
use relay::board::Error;
use relay::model::ids::{CommitId, JobId};
use relay::model::protocol::{Assignment, Capacity, CheckIn, RUNNER_VERSION, Report, slots_used};
use relay::model::time::Time;
use serde_json::json;

use super::Simulation;
use crate::support::world::request;

const SLOTS: u32 = 2;

pub struct Fleet {
    runners: Vec<Runner>,
    /// On the wire, or for a claim, waiting at the board.
    messages: Vec<(usize, Message)>,
    has_faults: bool,
}

#[derive(Default)]
struct Runner {
    is_down: bool,
    claim_seq: i64,
    awaits_a_claim: bool,
    jobs: Vec<Held>,
}

struct Held {
    job: Assignment,
    deadline: Time,
    is_revoked: bool,
    /// Once its processes have ended. This survives a restart.
    result: Option<Report>,
}

#[derive(Clone)]
enum Message {
    Claim { request: CheckIn, sent_at: Time, has_arrived: bool },
    Granted { job: Option<Box<Assignment>>, claim_seq: i64, sent_at: Time },
    Heartbeat { request: CheckIn, sent_at: Time },
    Renewed { request: CheckIn, revoked: Vec<JobId>, sent_at: Time },
    Result(JobId, Report),
    Acknowledged { lease_token: String },
}

impl Fleet {
    pub fn new(rng: &mut Rng) -> Fleet {
        Fleet {
            runners: (0..rng.usize(2..=3)).map(|_| Runner::default()).collect(),
            messages: Vec::new(),
            has_faults: true,
        }
    }

    pub fn end_the_faults(&mut self) {
        self.has_faults = false;
        self.runners.iter_mut().for_each(|runner| runner.is_down = false);
    }

    pub fn drop_waiting_claims(&mut self) {
        self.messages
            .retain(|(_, message)| !matches!(message, Message::Claim { has_arrived: true, .. }));
    }

    /// What each job's supervisor does, whatever state its runner is in.
    pub fn end_processes_past_their_lease(&mut self, now: Time) {
        for runner in &mut self.runners {
            runner.jobs.retain(|held| held.result.is_some() || now < held.deadline);
        }
    }

    pub fn processes(&self) -> Vec<&Assignment> {
        self.runners
            .iter()
            .flat_map(|runner| &runner.jobs)
            .filter(|held| held.result.is_none())
            .map(|held| &held.job)
            .collect()
    }
}

impl Simulation {
    pub(super) fn a_runner_or_the_network_acts(&mut self) {
        let (index, in_flight) =
            (self.rng.usize(0..self.fleet.runners.len()), self.fleet.messages.len());
        if in_flight > 0 && self.rng.u8(0..10) < 6 {
            // Mostly the newest, so that work gets done while a few messages grow very old.
            let which =
                if self.rng.u8(0..3) > 0 { in_flight - 1 } else { self.rng.usize(0..in_flight) };
            let (runner, message) = self.fleet.messages.remove(which);
            match self.rng.u8(0..25) {
                0 => return,
                1 => self.fleet.messages.insert(0, (runner, message.clone())),
                2 => return self.fleet.messages.insert(0, (runner, message)),
                _ => {}
            }
            return self.deliver(runner, message);
        }
        let runner = &mut self.fleet.runners[index];
        match self.rng.u8(0..100) {
            roll if runner.is_down => runner.is_down = roll > 25,
            0 | 1 => {
                (runner.is_down, runner.awaits_a_claim) = (true, false);
                runner.jobs.retain(|held| held.result.is_some());
                runner.claim_seq += 1;
                self.trace(|| format!("runner {index} dies"));
            }
            2..20 => self.send_a_heartbeat(index),
            roll if roll < 30 || runner.jobs.is_empty() || !runner.awaits_a_claim => {
                self.send_a_claim(index)
            }
            _ => {
                let job = self.rng.usize(0..runner.jobs.len());
                self.work_on(index, job);
            }
        }
    }

    /// Says whether any of them had a job.
    pub(super) fn every_runner_takes_a_turn(&mut self) -> bool {
        let mut was_busy = false;
        for index in 0..self.fleet.runners.len() {
            self.send_a_heartbeat(index);
            self.send_a_claim(index);
            self.deliver_everything();
            for job in (0..self.fleet.runners[index].jobs.len()).rev() {
                was_busy = true;
                self.work_on(index, job);
            }
            self.deliver_everything();
        }
        was_busy
    }

    fn deliver_everything(&mut self) {
        while !self.fleet.messages.is_empty() {
            let (runner, message) = self.fleet.messages.remove(0);
            self.deliver(runner, message);
            self.check();
        }
    }

    fn check_in(&self, index: usize, capacity: Capacity) -> CheckIn {
        let Runner { jobs, claim_seq, .. } = &self.fleet.runners[index];
        CheckIn {
            runner: request(
                json!({"name": format!("runner-{index}"), "id": index.to_string(), "version": RUNNER_VERSION}),
            ),
            capacity,
            running: Some(jobs.iter().map(|held| held.job.id.clone()).collect()),
            claim_seq: Some(*claim_seq),
            leases: jobs
                .iter()
                .map(|held| (held.job.id.clone(), held.job.lease_token.clone()))
                .collect(),
            ..CheckIn::default()
        }
    }

    fn send_a_heartbeat(&mut self, index: usize) {
        let (request, sent_at) =
            (self.check_in(index, Capacity::from_fn(|_| SLOTS)), self.world.board().now());
        self.fleet.messages.push((index, Message::Heartbeat { request, sent_at }));
    }

    /// Gives up on any claim that is still unanswered.
    fn send_a_claim(&mut self, index: usize) {
        let runner = &mut self.fleet.runners[index];
        (runner.claim_seq, runner.awaits_a_claim) = (runner.claim_seq + 1, true);
        let used = slots_used(runner.jobs.iter().filter_map(|held| held.job.slot()));
        let request =
            self.check_in(index, Capacity::from_fn(|class| SLOTS.saturating_sub(used.of(class))));
        self.fleet.messages.push((
            index,
            Message::Claim { request, sent_at: self.world.board().now(), has_arrived: false },
        ));
    }

    fn work_on(&mut self, index: usize, position: usize) {
        let held = &self.fleet.runners[index].jobs[position];
        let (job, roll) =
            (held.job.clone(), if self.fleet.has_faults { self.rng.u8(0..20) } else { 19 });
        if held.is_revoked && held.result.is_none() {
            self.fleet.runners[index].jobs.remove(position);
            return;
        }
        if held.result.is_none() && roll == 0 {
            self.trace(|| format!("{} {} asks", job.card_ref, job.name()));
            let ask = |agent| {
                self.world.board().write(&agent, move |tx| {
                    tx.ask(job.card_ref.as_str(), request(json!({"question": "Well?"})))
                })
            };
            return expect_no_fault(self.world.board().authenticate(&job.job_token).and_then(ask))
                .map_or((), drop);
        }
        let outcome = match roll {
            1..5 => "failed",
            5 => "partial",
            6 | 7 => "blocked",
            8 => "needs_input",
            _ => "succeeded",
        };
        let fresh = request(json!({
            "lease_token": job.lease_token, "outcome": outcome, "detail": format!("Reason {}", self.rng.u8(0..3)),
            "git_sha": if roll == 9 { job.git_sha.as_ref().map(ToString::to_string) } else { Some(format!("{:040x}", self.rng.u64(..))) },
            "resume_at": (roll == 6).then(|| self.world.board().now() + Duration::from_secs(40)),
        }));
        let report = self.fleet.runners[index].jobs[position].result.get_or_insert(fresh).clone();
        self.fleet.messages.push((index, Message::Result(job.id, report)));
    }

    fn deliver(&mut self, index: usize, message: Message) {
        let reply = match message {
            Message::Claim { request, sent_at, has_arrived } => {
                let (sent, claim_seq) = (request.clone(), request.claim_seq.unwrap());
                let job = self
                    .world
                    .as_runner(
                        move |tx| if has_arrived { tx.claim_again(&sent) } else { tx.claim(&sent) },
                    )
                    .unwrap();
                self.trace(|| {
                    format!(
                        "runner {index}'s claim {claim_seq} gets {:?}",
                        job.as_ref().map(|job| (&job.card_ref, job.name()))
                    )
                });
                if job.is_none() && self.fleet.has_faults && self.rng.bool() {
                    return self.fleet.messages.insert(
                        0,
                        (index, Message::Claim { request, sent_at, has_arrived: true }),
                    );
                }
                Message::Granted { job: job.map(Box::new), claim_seq, sent_at }
            }
            Message::Heartbeat { request, sent_at } => {
                let sent = request.clone();
                let revoked = self
                    .world
                    .as_runner(move |tx| tx.heartbeat(&sent).and_then(|()| tx.jobs_to_stop(&sent)))
                    .unwrap();
                self.trace(|| {
                    format!(
                        "runner {index}'s heartbeat at claim {:?} lists {}, stops {}",
                        request.claim_seq,
                        request.leases.len(),
                        revoked.len()
                    )
                });
                Message::Renewed { request, revoked, sent_at }
            }
            Message::Result(id, report) => {
                let (job, lease_token, outcome) =
                    (id.clone(), report.lease_token.clone(), report.outcome.clone());
                expect_no_fault(self.world.send_a_checkpoint(
                    &id,
                    &lease_token,
                    report.git_sha.as_ref().map(CommitId::as_str),
                ));
                let reply =
                    expect_no_fault(self.world.as_runner(move |tx| tx.report(&job, report)));
                self.trace(|| format!("runner {index} reports {outcome}: {reply:?}"));
                if let Some(reply) = reply {
                    self.checker.note_accepted(id, &lease_token, reply.outcome);
                }
                Message::Acknowledged { lease_token }
            }
            reply => return self.fleet.runners[index].hear(reply),
        };
        self.fleet.messages.push((index, reply));
    }
}

impl Runner {
    fn hear(&mut self, reply: Message) {
        let lease_end =
            |job: &Assignment, sent_at: Time| sent_at + Duration::from_secs(job.lease_ttl_s);
        match reply {
            _ if self.is_down => {}
            Message::Granted { job, claim_seq, sent_at }
                if self.awaits_a_claim && claim_seq == self.claim_seq =>
            {
                self.awaits_a_claim = false;
                self.jobs.extend(job.map(|job| Held {
                    deadline: lease_end(&job, sent_at),
                    job: *job,
                    is_revoked: false,
                    result: None,
                }));
            }
            Message::Renewed { request, revoked, sent_at } => {
                for held in &mut self.jobs {
                    let listed = request
                        .leases
                        .get(&held.job.id)
                        .map(|token| *token == held.job.lease_token);
                    match (listed, revoked.contains(&held.job.id)) {
                        (Some(true) | None, true) => held.is_revoked = true,
                        (Some(true), false) => {
                            held.deadline = held.deadline.max(lease_end(&held.job, sent_at))
                        }
                        _ => {}
                    }
                }
            }
            Message::Acknowledged { lease_token } => {
                self.jobs.retain(|held| held.job.lease_token != lease_token)
            }
            _ => {}
        }
    }
}

/// A refusal is one of the board's right answers. A fault in storage, or a panic, never is.
pub fn expect_no_fault<T>(result: Result<T, Error>) -> Option<T> {
    match result {
        Err(Error::Store(fault)) => panic!("{fault}"),
        result => result.ok(),
    }
}
