//! What a claim and a heartbeat both do: note the runner, and take back the jobs that it lacks.

use std::time::Duration;

use crate::board::error::refuse;
use crate::board::{ReadTx, Result, WriteTx};
use crate::model::board::access::Caller;
use crate::model::card::talk::TalkTurnStatus;
use crate::model::ids::{JobId, RunnerId};
use crate::model::input::limits;
use crate::model::protocol::{Capacity, CheckIn, RunnerInfo, slots_used};
use crate::model::refusal::Code;
use crate::model::run::job::JobState;
use crate::model::runner::Runner;
use crate::model::text;
use crate::model::time::Time;

/// For a runner that does not number its claims: how long a claim's reply may be on its way.
const REPLY_IN_FLIGHT: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stated {
    FreeSlots,
    TotalSlots,
}

impl ReadTx<'_> {
    pub(super) fn known_runner(&self, info: &RunnerInfo) -> Result<Option<Runner>> {
        Ok(self.db.runner_with_identity(&self.identity_of(info))?)
    }

    pub(super) fn runner_id(&self, info: &RunnerInfo) -> Result<Option<RunnerId>> {
        Ok(self.db.runner_and_claim_seq(&self.identity_of(info))?.map(|(id, _)| id))
    }

    /// Whether the runner has since sent a later number, and so has no more use for this claim.
    pub fn is_withdrawn(&self, claim: &CheckIn) -> Result<bool> {
        if claim.claim_seq.is_none() {
            return Ok(false);
        }
        let latest = self.db.runner_and_claim_seq(&self.identity_of(&claim.runner))?;
        Ok(claim.is_replaced_by(latest.and_then(|(_, seq)| seq)))
    }

    /// A claim that does not list one of its runner's jobs is held only until the next can show
    /// whether that job's reply was lost.
    pub fn longest_hold_of(&self, claim: &CheckIn) -> Result<Duration> {
        let longest = self.board.settings.longest_hold();
        let Some(running) = claim.running.as_ref().filter(|_| claim.claim_seq.is_none()) else {
            return Ok(longest);
        };
        let leased = self.db.jobs_leased_to(self.runner_id(&claim.runner)?)?;
        Ok(if leased.iter().all(|job| running.contains(&job.id)) {
            longest
        } else {
            longest.min(REPLY_IN_FLIGHT)
        })
    }

    fn identity_of(&self, info: &RunnerInfo) -> String {
        text::digest(match (&info.id, self.caller) {
            (Some(id), _) => format!("id {id}"),
            (None, Caller::Key(key)) => format!("key {} name {}", key.id, info.name),
            (None, _) => format!("name {}", info.name),
        })
    }
}

impl WriteTx<'_> {
    /// For one who knows that the runner of this clone is not running, however lately it called.
    pub fn note_that_it_has_left(&self, clone_id: &str) -> Result<()> {
        let info = RunnerInfo { id: Some(clone_id.to_owned()), ..RunnerInfo::default() };
        let Some(runner) = self.known_runner(&info)? else { return Ok(()) };
        Ok(self.db.save_runner(&Runner { has_left: true, ..runner })?)
    }

    pub(super) fn check_in(&mut self, request: &CheckIn, stated: Stated) -> Result<Runner> {
        self.follow_the_clock()?;
        let info = &request.runner;
        let identity = self.identity_of(info);
        let name = limits::line("runner's name", &info.name, limits::TITLE_CHARS)?;
        let known = self.db.runner_with_identity(&identity)?;
        self.refuse_a_double(&name, info, &identity, known.as_ref())?;
        let leased = self.db.jobs_leased_to(known.as_ref().map(|known| known.id))?;
        let capacity = match &known {
            Some(known) if stated == Stated::FreeSlots && known.capacity_is_stated => {
                known.capacity
            }
            Some(_) if stated == Stated::FreeSlots => {
                let claimed = leased.iter().filter(|job| job.state == JobState::Claimed);
                let busy = slots_used(claimed.map(|job| (job.isolation, job.card_id)));
                Capacity::from_fn(|class| request.capacity.of(class).saturating_add(busy.of(class)))
            }
            _ => request.capacity,
        };
        let known = known.as_ref();
        // A claim lists only what can run now, which must not erase a heartbeat's fuller account.
        let harnesses = match known.and_then(|known| known.harnesses.clone()) {
            Some(stored)
                if stated == Stated::FreeSlots && known.is_some_and(|k| k.capacity_is_stated) =>
            {
                Some(stored)
            }
            stored => request.harnesses.clone().or(stored),
        };
        // A claim may have waited since before the last heartbeat.
        let last_heartbeat = known.filter(|_| stated == Stated::FreeSlots);
        let mut runner = Runner {
            id: known.map(|known| known.id).unwrap_or_default(),
            identity,
            name,
            host: info.host.clone(),
            base: info.base.clone(),
            version: info.version.unwrap_or(0),
            interval_s: info.interval.unwrap_or(0),
            capacity,
            capacity_is_stated: stated == Stated::TotalSlots
                || known.is_some_and(|k| k.capacity_is_stated),
            harnesses,
            capabilities: request.capabilities.clone().or_else(|| known?.capabilities.clone()),
            held: last_heartbeat.map_or(&request.held, |known| &known.held).clone(),
            idle_trees: last_heartbeat
                .map_or(&request.idle_trees, |known| &known.idle_trees)
                .clone(),
            base_trial: last_heartbeat
                .map_or(&request.base_trial, |known| &known.base_trial)
                .clone(),
            has_no_remote: info.has_no_remote,
            key_id: if let Caller::Key(key) = self.caller { Some(key.id) } else { None },
            first_claim_at: known.and_then(|known| known.first_claim_at),
            free: request.free.or(known.map(|known| known.free)).unwrap_or_default(),
            sandbox: request.sandbox.clone().or_else(|| known?.sandbox.clone()),
            claim_seq: request.claim_seq.max(known.and_then(|known| known.claim_seq)),
            last_seen_at: self.now,
            has_left: request.leaving,
        };
        match known {
            Some(_) => self.db.save_runner(&runner)?,
            None => runner.id = self.db.insert_runner(&runner)?,
        }
        self.choose_a_default_agent(runner.harnesses.as_deref().unwrap_or_default())?;

        for job in leased {
            if self.is_known_to_lack(request, &job.id, job.claim_seq, job.claimed_at) {
                self.end_lease(job)?;
            }
        }
        for turn in self.db.live_turns()? {
            if turn.runner_id == Some(runner.id)
                && self.is_known_to_lack(request, &turn.id, turn.claim_seq, turn.claimed_at)
            {
                self.end_turn(
                    turn,
                    TalkTurnStatus::Failed,
                    Some("The runner lost this turn. Send it again.".to_owned()),
                )?;
            }
        }
        Ok(runner)
    }

    fn refuse_a_double(
        &self,
        name: &str,
        info: &RunnerInfo,
        identity: &str,
        known: Option<&Runner>,
    ) -> Result<()> {
        let is_connected = |runner: &Runner| runner.is_connected(&self.board.settings, self.now);
        if self.db.namesakes(name, identity)?.iter().any(is_connected) {
            let message =
                format!("Another runner called {name} is connected. Start this one with --name.");
            return refuse(Code::RunnerNameTaken, message);
        }
        // It would pass for that runner come back, and be given the jobs that are running there.
        let is_elsewhere = |known: &Runner| {
            known.name != name
                || (info.host.is_some() && known.host.is_some() && known.host != info.host)
        };
        match known.filter(|known| is_connected(known) && is_elsewhere(known)) {
            None => Ok(()),
            Some(Runner { name, .. }) => refuse(
                Code::RunnerNameTaken,
                format!(
                    "The runner {name} is connected from this clone, or from one that was copied with it. \
                 Give each runner a `git clone` of its own. If {name} has just been killed, wait a minute."
                ),
            ),
        }
    }

    /// A job missing from the list may just have crossed it on the wire.
    fn is_known_to_lack(
        &self,
        request: &CheckIn,
        id: &JobId,
        claim_seq: Option<i64>,
        claimed_at: Option<Time>,
    ) -> bool {
        let is_listed = request.running.as_ref().is_none_or(|running| running.contains(id));
        let would_have_arrived = match request.claim_seq.zip(claim_seq) {
            Some((in_flight, granted)) => granted < in_flight,
            None => claimed_at.is_some_and(|at| self.now.since(at) >= REPLY_IN_FLIGHT),
        };
        !is_listed && !request.leases.contains_key(id) && would_have_arrived
    }
}
