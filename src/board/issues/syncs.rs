//! Lends a trigger's sync to a runner, and takes that runner's reports.

use std::time::Duration;

use crate::board::keys::new_secret;
use crate::board::{ReadTx, Result, WriteTx};
use crate::engine::issues::{status, turns};
use crate::model::board::access::Caller;
use crate::model::forge::issue::{Forge, IssueVersion};
use crate::model::forge::issue_records::{SyncLease, SyncRecord};
use crate::model::protocol::{IssueSync, RunnerInfo, SyncReply, SyncReport, SyncTrouble};
use crate::model::runner::Runner;
use crate::model::text;
use crate::model::time::Time;
use crate::model::webhooks::trigger::Trigger;

const TROUBLE_CHARS: usize = 1000;

/// A sync that a runner could take, and from when.
struct Turn {
    at: Time,
    trigger: Trigger,
    sync: SyncRecord,
}

impl ReadTx<'_> {
    /// When a runner may next take a sync, if any of its repositories wants one.
    pub fn next_sync_for(&self, info: &RunnerInfo) -> Result<Option<Time>> {
        let Some(runner) = self.known_runner(info)? else { return Ok(None) };
        Ok(self.next_turn(&runner)?.map(|turn| turn.at))
    }

    /// Whether a runner has a repository whose issues are synced.
    pub fn has_syncs_for(&self, info: &RunnerInfo) -> Result<bool> {
        let repos = self.db.repos_with_issue_syncs()?;
        if repos.is_empty() {
            return Ok(false);
        }
        let Some(runner) = self.known_runner(info)? else { return Ok(false) };
        Ok(repos.into_iter().any(|repo| runner.repo(repo).is_some()))
    }

    fn next_turn(&self, runner: &Runner) -> Result<Option<Turn>> {
        let connected = self.connected_runners()?;
        let has_left = |id| connected.iter().all(|other| other.id != id);
        let mut all = Vec::new();
        for sync in self.db.issue_syncs()? {
            let trigger = self.trigger(&sync.trigger_name)?;
            if runner.repo(trigger.repo_id).is_some()
                && let Some(at) = turns::next_turn(&sync, runner.id, has_left, self.now)
            {
                all.push(Turn { at, trigger, sync });
            }
        }
        Ok(all.into_iter().min_by_key(|turn| turn.at))
    }
}

impl WriteTx<'_> {
    /// Gives a runner a sync that is due, if there is one for it.
    pub fn claim_a_sync(&self, info: &RunnerInfo) -> Result<Option<IssueSync>> {
        let Some(runner) = self.known_runner(info)? else { return Ok(None) };
        let Some(Turn { trigger, mut sync, .. }) =
            self.next_turn(&runner)?.filter(|turn| turn.at <= self.now)
        else {
            return Ok(None);
        };
        let lease_token = new_secret("sync");
        sync.lease = Some(SyncLease {
            runner_id: runner.id,
            runner: runner.name.clone(),
            token_hash: text::digest(&lease_token),
            until: self.now + turns::LEASE,
        });
        sync.due_at = trigger.rule.poll.map(|_| self.now + turns::POLL_INTERVAL);
        self.db.save_issue_sync(&sync)?;
        let listed = self.db.listed_issues(&trigger.name)?.into_iter();
        let known = listed.map(|issue| IssueVersion { id: issue.issue_id, version: issue.version });
        Ok(Some(IssueSync {
            lease_token,
            forge: trigger.rule.poll.unwrap_or(Forge::GitHub),
            repo: self.assigned_repo(trigger.repo_id, &runner)?,
            label: trigger.rule.label,
            known: known.collect(),
            logins: self.db.labellers_of_held_issues(&trigger.name)?,
            mark: status::mark(&self.board.id),
            trigger: trigger.name,
        }))
    }

    /// Acts on a report from the runner that has a sync. A repeat changes nothing.
    pub fn report_on_a_sync(&self, name: &str, report: SyncReport) -> Result<SyncReply> {
        let Some(mut sync) = self.db.issue_sync(name)? else { return Ok(SyncReply::default()) };
        let token_hash = text::digest(&report.lease_token);
        let Some(lease) = sync.lease.take().filter(|lease| lease.token_hash == token_hash) else {
            return Ok(SyncReply::default());
        };
        let trigger = self.trigger(name)?;
        let relay = self.on_behalf_of(&Caller::Relay);
        for (login, can_write) in &report.can_write {
            relay.settle_held_issues(&trigger, login, *can_write)?;
        }
        for issue in &report.issues {
            relay.take_in_issue(&trigger, issue)?;
        }
        for issue_id in &report.gone {
            relay.note_that_an_issue_is_gone(&trigger, issue_id)?;
        }
        if let Some(result) = report.written {
            self.note_a_write(result, &lease)?;
        }
        let mut write = None;
        if report.is_last {
            self.end(&mut sync, &lease, report.trouble);
        } else {
            sync.lease = Some(SyncLease { until: self.now + turns::LEASE, ..lease });
            if report.wants_a_write {
                write = self.next_write(name)?;
            }
        }
        self.db.save_issue_sync(&sync)?;
        Ok(SyncReply { has_the_lease: true, write })
    }

    /// Has a trigger synced now, by any runner that is not waiting out trouble.
    pub(super) fn want_a_sync(&self, name: &str) -> Result<()> {
        let mut sync = self.db.issue_sync(name)?.unwrap_or_default();
        name.clone_into(&mut sync.trigger_name);
        sync.due_at = Some(sync.due_at.map_or(self.now, |due_at| due_at.min(self.now)));
        Ok(self.db.save_issue_sync(&sync)?)
    }

    /// Has a trigger synced now at a person's word, which may mean that its trouble is mended. Only
    /// a wait that the forge has asked for stands.
    pub(in crate::board) fn sync_afresh(&self, name: &str) -> Result<()> {
        if let Some(mut sync) = self.db.issue_sync(name)? {
            for setback in &mut sync.setbacks {
                let asked_for = setback.trouble.wait_s.unwrap_or(0);
                setback.retry_at = setback.at + Duration::from_secs(asked_for.into());
            }
            self.db.save_issue_sync(&sync)?;
        }
        for mut issue in self.db.issues_with_a_refused_write(name)? {
            issue.refusal = None;
            self.db.save_followed_issue(&issue)?;
        }
        self.db.read_passed_over_issues_again(name)?;
        self.want_a_sync(name)
    }

    /// Starts, keeps or ends the syncs of a trigger that has just been saved.
    pub(in crate::board) fn follow_a_saved_trigger(
        &self,
        old: Option<&Trigger>,
        new: &Trigger,
    ) -> Result<()> {
        let reads_the_same_issues = old.is_some_and(|old| {
            old.repo_id == new.repo_id
                && old.rule.poll == new.rule.poll
                && old.rule.label == new.rule.label
                && old.rule.cron == new.rule.cron
        });
        if !reads_the_same_issues {
            self.db.delete_issue_sync(&new.name)?;
        }
        if new.rule.poll.is_some() || self.db.count_held_issues(&new.name)? > 0 {
            self.sync_afresh(&new.name)?;
        }
        Ok(())
    }

    fn end(&self, sync: &mut SyncRecord, lease: &SyncLease, trouble: Option<SyncTrouble>) {
        let setback =
            trouble.map(|trouble| turns::setback_of_a_sync(sync, lease, tidy(trouble), self.now));
        sync.setbacks.retain(|earlier| earlier.runner_id != lease.runner_id);
        if let Some(setback) = setback {
            sync.setbacks.push(setback);
            // Another runner may do better.
            sync.due_at = Some(self.now);
        } else {
            sync.synced_at = Some(self.now);
            sync.runner_id = Some(lease.runner_id);
        }
    }
}

/// Trouble with each of its texts on one line of a bounded length.
pub(super) fn tidy(trouble: SyncTrouble) -> SyncTrouble {
    let line =
        |words: &str| text::first_line(&text::one_line(&text::printable(words)), TROUBLE_CHARS);
    SyncTrouble { detail: line(&trouble.detail), fix: line(&trouble.fix), ..trouble }
}
