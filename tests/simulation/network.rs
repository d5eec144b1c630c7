//! What the runners do, on a network that loses, delays and repeats their messages.

use std::time::Duration;

use relay::board::Error;
use relay::model::flow::{Isolation, NodeType};
use relay::model::protocol::{AssignedWork, Assignment, CheckIn, JobKind, JobReport};
use serde_json::json;

use super::Simulation;
use super::coverage::Case;
use super::runners::Message;
use crate::support::world::request;

pub const BASE_COMMIT: &str = "eeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeee";

impl Simulation {
    pub(super) fn a_runner_or_the_network_acts(&mut self) {
        if !self.messages.is_empty() && self.rng.u8(0..10) < 6 {
            return self.the_network_acts();
        }
        let index = self.rng.usize(0..self.runners.len());
        let now = self.world.board().now();
        let runner = &mut self.runners[index];
        match self.rng.u8(0..100) {
            0..26 if runner.is_down => runner.start_again(&self.default_branch),
            _ if runner.is_down => {}
            0 | 1 => {
                if runner.processes().any(|job| job.kind() == JobKind::Talk) {
                    self.checker.note(Case::RunnerDiedInATurn);
                }
                runner.die();
                self.trace(|| format!("runner {index} dies"));
            }
            2..20 => self.messages.push((index, runner.heartbeat(now))),
            roll if roll < 30 || runner.jobs.is_empty() || !runner.awaits_a_claim => {
                self.messages.push((index, runner.claim(now)));
            }
            _ => {
                let position = self.rng.usize(0..runner.jobs.len());
                self.work_on(index, position);
            }
        }
    }

    /// Has each runner call in and finish its jobs. Says whether any of them had one.
    pub(super) fn every_runner_takes_a_turn(&mut self) -> bool {
        let now = self.world.board().now();
        let mut was_busy = false;
        for index in 0..self.runners.len() {
            if self.runners[index].is_down {
                continue;
            }
            self.messages.push((index, self.runners[index].heartbeat(now)));
            self.messages.push((index, self.runners[index].claim(now)));
            self.deliver_everything();
            for position in (0..self.runners[index].jobs.len()).rev() {
                was_busy = true;
                self.work_on(index, position);
            }
            self.deliver_everything();
        }
        was_busy
    }

    fn the_network_acts(&mut self) {
        // It mostly takes the newest, so that work gets done while a few messages grow very old.
        let count = self.messages.len();
        let which = if self.rng.u8(0..3) > 0 { count - 1 } else { self.rng.usize(0..count) };
        let (runner, message) = self.messages.remove(which);
        match self.rng.u8(0..25) {
            0 => self.trace(|| format!("a message of runner {runner} is lost")),
            1 => {
                // It will arrive again.
                self.messages.insert(0, (runner, message.clone()));
                self.deliver(runner, message);
            }
            // It is delayed.
            2 => self.messages.insert(0, (runner, message)),
            _ => self.deliver(runner, message),
        }
    }

    fn deliver_everything(&mut self) {
        while !self.messages.is_empty() {
            let (runner, message) = self.messages.remove(0);
            self.deliver(runner, message);
            self.check();
        }
    }

    /// Takes one of a runner's jobs a step further: it stops, asks, ends, or sends its result again.
    fn work_on(&mut self, index: usize, position: usize) {
        let held = &self.runners[index].jobs[position];
        let job = held.job.clone();
        let report = match held.result.clone() {
            Some(report) => report,
            None if held.is_revoked => {
                self.runners[index].jobs.remove(position);
                return;
            }
            None if job.kind() == JobKind::Preview && self.has_faults && self.rng.u8(0..4) > 0 => {
                return self.a_preview_answers(job);
            }
            None if job.kind() == JobKind::Node && self.has_faults && self.rng.u8(0..20) == 0 => {
                return self.an_agent_asks(job);
            }
            None => {
                let report = self.result_of(&job);
                self.note_a_result(index, &job, &report);
                self.note_the_tries_in(&job, &report);
                self.note_where_a_commit_came_from(&job, &report);
                report
            }
        };
        self.runners[index].jobs[position].result = Some(report.clone());
        self.messages.push((index, Message::Result { job: Box::new(job), report }));
    }

    fn an_agent_asks(&self, job: Assignment) {
        self.trace(|| format!("{} {} asks", job.card_ref, job.name()));
        let board = self.world.board();
        let Some(agent) = expect_no_fault(board.authenticate(&job.job_token)) else { return };
        let question = request(json!({"question": "Well?"}));
        expect_no_fault(board.write(&agent, move |tx| tx.ask(job.card_ref.as_str(), question)));
    }

    fn a_preview_answers(&self, job: Assignment) {
        let notice = request(json!({"lease_token": job.lease_token, "port": 61000}));
        let board = "https://board.example";
        expect_no_fault(
            self.world.as_runner(move |tx| tx.note_a_previews_port(&job.id, &notice, board)),
        );
    }

    /// How a job ends. Once the faults have stopped, each succeeds.
    fn result_of(&mut self, job: &Assignment) -> JobReport {
        let roll = if self.has_faults { self.rng.u8(1..20) } else { 19 };
        let node = match &job.work {
            AssignedWork::Node(node) => node,
            AssignedWork::Talk(_) => {
                return request(json!({
                    "lease_token": job.lease_token,
                    "outcome": if roll < 5 { "failed" } else { "done" },
                    "detail": format!("Re: {}", job.run),
                    "session_id": "a session",
                }));
            }
            AssignedWork::Restack(_) | AssignedWork::Revert(_) => {
                return self.result_of_a_move(job);
            }
            AssignedWork::Preview(_) | AssignedWork::Terminal(_) => {
                let outcome = if roll < 10 { "blocked" } else { "succeeded" };
                return request(json!({"lease_token": job.lease_token, "outcome": outcome}));
            }
            AssignedWork::Evidence(work) => {
                let result = |name| json!({"name": name, "result": "no", "reason": "It ran."});
                let results: Vec<_> = work.experiments.iter().map(result).collect();
                return request(json!({
                    "lease_token": job.lease_token,
                    "outcome": if roll < 5 { "blocked" } else { "succeeded" },
                    "experiments": if roll < 5 { Vec::new() } else { results },
                }));
            }
        };
        let outcome = match roll {
            1..5 => "failed",
            5 => "partial",
            6 | 7 => "blocked",
            8 => "needs_input",
            _ => "succeeded",
        };
        let new_commit = json!(format!("{:040x}", self.rng.u64(..)));
        let lands = match self.is_the_landing(job) {
            Some(is_the_landing) => is_the_landing && outcome == "succeeded",
            None if job.card_ref.tried_card().is_some() => false,
            None => node.node_type == NodeType::Shell && (10..14).contains(&roll),
        };
        let refusal = match roll {
            6 => Some("usage"),
            7 => self.rng.choice(["auth", "overload", "usage"]),
            _ => None,
        };
        let harness = node.agent.harness.as_ref().map(|harness| &harness.key);
        if let Some(session) = &node.agent.resume_session {
            assert_eq!(Some(session), harness, "a session is resumed by the CLI that made it");
        }
        request(json!({
            "lease_token": job.lease_token,
            "outcome": outcome,
            "detail": format!("Reason {}", self.rng.u8(0..3)),
            "git_sha": if roll == 9 { json!(job.git_sha) } else { new_commit.clone() },
            "landed_sha": lands.then_some(new_commit),
            "resume_at": (roll == 6).then(|| self.world.board().now() + Duration::from_secs(40)),
            "refusal": refusal,
            "session_id": harness,
        }))
    }

    fn deliver(&mut self, index: usize, message: Message) {
        let reply = match message {
            Message::Claim { request, sent_at, has_arrived } => {
                let job = self.claim(index, request.clone(), has_arrived);
                if job.is_none() && self.has_faults && self.rng.bool() {
                    let waiting = Message::Claim { request, sent_at, has_arrived: true };
                    return self.messages.insert(0, (index, waiting));
                }
                let claim_seq = request.claim_seq.unwrap();
                Message::ClaimReply { job: job.map(Box::new), claim_seq, sent_at }
            }
            Message::Heartbeat { request, sent_at } => {
                let sent = request.clone();
                let revoked = self.world.as_runner(move |tx| {
                    tx.heartbeat(&sent)?;
                    tx.jobs_to_stop(&sent)
                });
                let revoked = revoked.unwrap();
                self.trace(|| format!("runner {index}'s heartbeat stops {revoked:?}"));
                Message::HeartbeatReply { request, revoked, sent_at }
            }
            Message::Result { job, report } => {
                self.report(index, &job, report);
                Message::ResultReply { lease_token: job.lease_token }
            }
            reply => return self.runners[index].receive(reply),
        };
        self.messages.push((index, reply));
    }

    fn claim(&self, index: usize, request: CheckIn, has_arrived: bool) -> Option<Assignment> {
        let job = self.world.as_runner(move |tx| {
            if has_arrived { tx.claim_again(&request) } else { tx.claim(&request) }
        });
        let job = job.unwrap();
        self.trace(|| {
            let names = job.as_ref().map(|job| (&job.id, &job.card_ref, job.name()));
            format!("runner {index}'s claim gets {names:?}")
        });
        job
    }

    fn report(&mut self, index: usize, job: &Assignment, report: JobReport) {
        let moves_commits = matches!(job.kind(), JobKind::Restack | JobKind::Revert);
        if moves_commits || job.node().is_some_and(|node| node.isolation == Isolation::Exclusive) {
            self.send_the_branch(job, &report);
        }
        let id = job.id.clone();
        let outcome = report.outcome.clone();
        let reply = expect_no_fault(self.world.as_runner(move |tx| tx.report(&id, report)));
        self.trace(|| format!("runner {index} reports {outcome} for {}: {reply:?}", job.id));

        let is_a_turn = job.kind() == JobKind::Talk;
        // One that is blocked is given out again under the same id, and then has another result.
        if moves_commits && outcome == "blocked" {
            return;
        }
        if let Some(reply) = reply {
            let id = job.id.clone();
            let is_a_repeat = self.checker.note_accepted(id, &job.lease_token, reply.outcome);
            if is_a_turn && is_a_repeat {
                self.checker.note(Case::TurnResultRepeated);
            }
        } else if is_a_turn {
            self.checker.note(Case::TurnResultRefused);
        }
    }

    /// Names a job's branch if that is new, and sends the checkpoint of its commit.
    fn send_the_branch(&self, job: &Assignment, report: &JobReport) {
        if job.node().is_some_and(|node| node.branch_is_new || job.git_sha.is_none()) {
            let id = job.id.clone();
            let first = job.parent.as_ref().map_or(BASE_COMMIT, |parent| parent.git_sha.as_str());
            let first = job.git_sha.as_ref().map_or(first, |commit| commit.as_str());
            let start = request(json!({
                "lease_token": job.lease_token, "branch": job.vars.branch, "git_sha": first,
            }));
            expect_no_fault(self.world.as_runner(move |tx| tx.start_branch(&id, start)));
        }
        let Some(commit) = &report.git_sha else { return };
        let checkpoint = request(json!({
            "lease_token": job.lease_token, "git_sha": commit, "base_sha": self.start_of(commit),
            "files": [{"path": "tests/a.py"}, {"path": "a.py"}], "truncated": true, "diff": "",
            "is_portable": !commit.as_str().ends_with(['0', '1', '2', '3']),
        }));
        let board = self.world.board();
        expect_no_fault(board.store_checkpoint(&self.world.machine, job.id.clone(), checkpoint));
    }
}

/// The value, or `None` for a refusal, which is one of the board's right answers. A fault in storage
/// or a panic never is.
pub fn expect_no_fault<T>(result: Result<T, Error>) -> Option<T> {
    match result {
        Ok(value) => Some(value),
        Err(Error::Refused(_)) => None,
        Err(Error::Store(fault)) => panic!("{fault}"),
    }
}
