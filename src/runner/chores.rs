//! Slow work between heartbeats. It has its own thread, so that it can never cost a job its lease.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::Sender;

use super::Runner;
use crate::model::protocol::HeartbeatReply;

const MINUTE: Duration = Duration::from_secs(60);

/// When each thing that recurs was last done.
#[derive(Default)]
pub struct Rota(BTreeMap<String, Instant>);

impl Rota {
    pub fn is_due(&mut self, name: &str, every: Duration) -> bool {
        let is_due = self.0.get(name).is_none_or(|last| last.elapsed() >= every);
        if is_due {
            self.0.insert(name.to_owned(), Instant::now());
        }
        is_due
    }
}

impl Runner {
    /// A reply that comes while it is busy is dropped, since the next one says the same.
    pub(super) fn start_chores(self: &Arc<Self>) -> Sender<HeartbeatReply> {
        let runner = Arc::clone(self);
        let (chores, replies) = crossbeam_channel::bounded(0);
        std::thread::spawn(move || {
            let mut rota = Rota::default();
            replies.into_iter().for_each(|reply| runner.do_chores(&reply, &mut rota));
        });
        chores
    }

    fn do_chores(&self, reply: &HeartbeatReply, rota: &mut Rota) {
        reply.release_held.iter().for_each(|release| self.release(release, None));
        let is_outdated = self.inventory.lock().digest != reply.harnesses_digest;
        let awaits_a_sign_in =
            self.inventory.lock().states().iter().any(|state| state.is_signed_out());
        if is_outdated || (awaits_a_sign_in && rota.is_due("sign-ins", MINUTE / 4)) {
            self.refresh_inventory().and_then(|()| self.beat(0)).ok();
        }
        for harness in self.installed_harnesses() {
            let minutes = harness.usage.as_ref().and_then(|rule| rule.interval_min);
            if minutes.is_some_and(|minutes| {
                rota.is_due(&format!("usage of {}", harness.key), MINUTE * minutes)
            }) {
                self.poll_usage(&harness);
            }
        }
        let update_interval =
            Duration::from_secs(self.config.auto_update_min_interval.get().into());
        if rota.is_due("update", update_interval) {
            self.look_for_an_update();
        }
        if rota.is_due("strays", MINUTE) {
            self.reap_strays();
        }
        if rota.is_due("salvage", MINUTE * 60)
            && let Err(error) = self.expire_salvage(reply.log_retention_days)
        {
            log::warn!("{error:#}");
        }
    }
}
