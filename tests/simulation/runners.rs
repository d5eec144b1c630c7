//! Runners that keep to the protocol, and the messages between them and the board.

use std::time::Duration;

use relay::model::ids::JobId;
use relay::model::protocol::{
    Assignment, Capacity, CheckIn, JobKind, JobReport, RUNNER_VERSION, slots_used,
};
use relay::model::time::Time;
use serde_json::{Value, json};

use crate::support::world::request;

const SLOTS: u32 = 2;

/// A runner's own state, apart from what the board knows of it.
pub struct SimulatedRunner {
    number: usize,
    base: String,
    follows_the_default_branch: bool,
    /// The names of its clones, if it gives them.
    pub clones: Option<Vec<&'static str>>,
    pub is_down: bool,
    claim_seq: i64,
    pub awaits_a_claim: bool,
    pub jobs: Vec<HeldJob>,
}

/// A job that a runner has.
pub struct HeldJob {
    pub job: Assignment,
    deadline: Time,
    pub is_revoked: bool,
    /// Its result, once its processes have ended. This survives a restart.
    pub result: Option<JobReport>,
}

/// A request or a reply on the wire.
#[derive(Clone)]
pub enum Message {
    /// One that `has_arrived` is waiting at the board.
    Claim {
        request: CheckIn,
        sent_at: Time,
        has_arrived: bool,
    },
    ClaimReply {
        job: Option<Box<Assignment>>,
        claim_seq: i64,
        sent_at: Time,
    },
    Heartbeat {
        request: CheckIn,
        sent_at: Time,
    },
    HeartbeatReply {
        request: CheckIn,
        revoked: Vec<JobId>,
        sent_at: Time,
    },
    Result {
        job: Box<Assignment>,
        report: JobReport,
    },
    ResultReply {
        lease_token: String,
    },
}

impl SimulatedRunner {
    /// With no named base, it follows the remote's default branch.
    pub fn new(number: usize, named_base: Option<&str>, default_branch: &str) -> SimulatedRunner {
        SimulatedRunner {
            number,
            base: named_base.unwrap_or(default_branch).to_owned(),
            follows_the_default_branch: named_base.is_none(),
            clones: None,
            is_down: false,
            claim_seq: 0,
            awaits_a_claim: false,
            jobs: Vec::new(),
        }
    }

    /// Its processes end with it, and its saved results stay.
    pub fn die(&mut self) {
        self.is_down = true;
        self.awaits_a_claim = false;
        self.claim_seq += 1;
        self.jobs.retain(|held| held.result.is_some());
    }

    pub fn start_again(&mut self, default_branch: &str) {
        self.is_down = false;
        if self.follows_the_default_branch {
            self.base = default_branch.to_owned();
        }
    }

    /// Whether it has a clone of the repository of this name.
    pub fn has(&self, repo: &str) -> bool {
        let clone = if repo == "docs" { "web" } else { repo };
        self.clones.as_ref().map_or(clone == "api", |clones| clones.contains(&clone))
    }

    /// The branch that it lands a job on. One that names no clones knows only its own.
    pub fn base_for(&self, job: &Assignment) -> String {
        match (&self.clones, &job.base) {
            (Some(_), Some(base)) => base.to_string(),
            _ => self.base.clone(),
        }
    }

    /// The jobs that are running.
    pub fn processes(&self) -> impl Iterator<Item = &Assignment> {
        self.jobs.iter().filter(|held| held.result.is_none()).map(|held| &held.job)
    }

    /// Does what each job's supervisor does, whatever state its runner is in.
    pub fn end_processes_past_their_lease(&mut self, now: Time) {
        self.jobs.retain(|held| held.result.is_some() || now < held.deadline);
    }

    pub fn heartbeat(&self, now: Time) -> Message {
        Message::Heartbeat { request: self.check_in(Capacity::from_fn(|_| SLOTS)), sent_at: now }
    }

    /// Makes a claim, and gives up on any that is still unanswered.
    pub fn claim(&mut self, now: Time) -> Message {
        self.claim_seq += 1;
        self.awaits_a_claim = true;
        let used = slots_used(self.jobs.iter().filter_map(|held| held.job.slot()));
        let free = Capacity::from_fn(|class| SLOTS.saturating_sub(used.of(class)));
        Message::Claim { request: self.check_in(free), sent_at: now, has_arrived: false }
    }

    pub fn receive(&mut self, reply: Message) {
        match reply {
            _ if self.is_down => {}
            Message::ClaimReply { job, claim_seq, sent_at }
                if self.awaits_a_claim && claim_seq == self.claim_seq =>
            {
                self.awaits_a_claim = false;
                if let Some(job) = job {
                    let deadline = lease_end(&job, sent_at);
                    self.jobs.push(HeldJob {
                        job: *job,
                        deadline,
                        is_revoked: false,
                        result: None,
                    });
                }
            }
            Message::HeartbeatReply { request, revoked, sent_at } => {
                for held in &mut self.jobs {
                    let listed_token = request.leases.get(&held.job.id);
                    if listed_token.is_some_and(|token| *token != held.job.lease_token) {
                        // The reply is about an earlier claim of the same job.
                    } else if revoked.contains(&held.job.id) {
                        held.is_revoked = true;
                    } else if listed_token.is_some() {
                        held.deadline = held.deadline.max(lease_end(&held.job, sent_at));
                    }
                }
            }
            Message::ResultReply { lease_token } => {
                self.jobs.retain(|held| held.job.lease_token != lease_token);
            }
            _ => {}
        }
    }

    fn check_in(&self, capacity: Capacity) -> CheckIn {
        let jobs = || self.jobs.iter().map(|held| &held.job);
        let describe = |name: &&str| {
            let mut clone = clone_of(name);
            clone["id"] = json!(format!("{}-{name}", self.number));
            clone["base"] = json!(self.base);
            clone["follows_the_default_branch"] = json!(self.follows_the_default_branch);
            clone
        };
        let clones: Option<Vec<_>> =
            self.clones.as_ref().map(|names| names.iter().map(describe).collect());
        CheckIn {
            runner: request(json!({
                "name": format!("runner-{}", self.number),
                "id": self.number.to_string(),
                "version": RUNNER_VERSION,
                "clones": clones,
                "base": self.base,
                // The first is of a version that knows only nodes and talk turns.
                "job_kinds": if self.number == 0 { &[] } else { JobKind::ALL },
                "follows_the_default_branch": self.follows_the_default_branch,
            })),
            capacity,
            running: Some(jobs().map(|job| job.id.clone()).collect()),
            claim_seq: Some(self.claim_seq),
            leases: jobs().map(|job| (job.id.clone(), job.lease_token.clone())).collect(),
            ..CheckIn::default()
        }
    }
}

/// What a runner says of its clone of a git repository.
pub fn clone_of(name: &str) -> Value {
    let root_commit = if name == "api" { "a" } else { "b" }.repeat(40);
    json!({"name": name, "root_commits": [root_commit], "remote": format!("git@host:acme/{name}")})
}

fn lease_end(job: &Assignment, sent_at: Time) -> Time {
    sent_at + Duration::from_secs(job.lease_ttl_s)
}
