//! Tells the board what this runner has and is doing, and hears which jobs must stop.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use super::control::Stop;
use super::process::system;
use super::{Event, Jobs, PAUSE_WHILE_THE_BOARD_IS_DOWN, REPEAT_A_WARNING_AFTER, Runner};
use crate::client;
use crate::model::protocol::{Capacity, CheckIn, HeartbeatReply, Resources};

/// The board answers at once for as long as a job is stopping or harnesses are being fetched.
const PAUSE_WHILE_ACTING_ON_NEWS: Duration = Duration::from_millis(200);

impl Runner {
    pub(super) fn keep_beating(self: Arc<Self>) {
        let chores = self.start_chores();
        let mut outage: Option<(Instant, Instant)> = None;
        loop {
            match self.beat(self.config.heartbeat_interval.get()) {
                Ok(reply) => {
                    if let Some((began, _)) = outage.take() {
                        log::info!(
                            "The board answers again, after {} s.",
                            began.elapsed().as_secs()
                        );
                    }
                    if !reply.revoked.is_empty()
                        || self.inventory.lock().digest != reply.harnesses_digest
                    {
                        thread::sleep(PAUSE_WHILE_ACTING_ON_NEWS);
                    }
                    chores.try_send(reply).ok();
                }
                Err(error) if error.may_pass() => {
                    if outage.is_none_or(|(_, warned)| warned.elapsed() > REPEAT_A_WARNING_AFTER) {
                        log::warn!("{error} Jobs go on while their leases last.");
                        let began = outage.map_or_else(Instant::now, |(began, _)| began);
                        outage = Some((began, Instant::now()));
                    }
                    thread::sleep(PAUSE_WHILE_THE_BOARD_IS_DOWN / 4);
                }
                Err(error) => return drop(self.events.send(Event::Fatal(error.into()))),
            }
        }
    }

    /// One heartbeat: renews the leases that the board confirms, and stops the jobs that it does not.
    pub(super) fn beat(&self, wait_s: u32) -> client::Result<HeartbeatReply> {
        let (harnesses, held) = (self.inventory.lock().states(), self.trees.held());
        let capabilities = Some(self.capabilities());
        let free = Resources {
            disk_mb: system::free_disk_mb(&self.trees.folder),
            memory_mb: system::free_memory_mb(),
        };
        let harnesses_digest = Some(self.inventory.lock().digest.clone());
        let (request, listed) = {
            let jobs = self.jobs.lock();
            let running = || jobs.running.iter();
            let request = CheckIn {
                capacity: if jobs.is_draining {
                    Capacity::default()
                } else {
                    self.config.capacity()
                },
                leases: running().map(|(id, job)| (id.clone(), job.lease_token.clone())).collect(),
                sessions: running()
                    .filter_map(|(id, job)| Some((id.clone(), job.session_id()?)))
                    .collect(),
                harnesses: Some(harnesses),
                harnesses_digest,
                capabilities,
                held,
                free: Some(free),
                leaving: jobs.is_leaving,
                ..self.check_in(&jobs)
            };
            (request, jobs.running.clone())
        };
        let sent_at = system::uptime();
        let reply = self.client.heartbeat(&request, wait_s)?;
        for (_, job) in listed.iter().filter(|(id, _)| !reply.revoked.contains(id)) {
            job.renew(sent_at);
        }
        for id in &reply.revoked {
            // The claim that was listed is the one that is meant, if the job has since come again.
            let job = listed.get(id).cloned().or_else(|| self.jobs.lock().running.get(id).cloned());
            job.inspect(|job| job.stop(Stop::Revoked));
        }
        Ok(reply)
    }

    pub(super) fn check_in(&self, jobs: &Jobs) -> CheckIn {
        CheckIn {
            runner: self.info.clone(),
            running: Some(jobs.running.keys().cloned().collect()),
            claim_seq: Some(jobs.claim_seq),
            ..CheckIn::default()
        }
    }
}
