//! Claims syncs of a forge's issues, and carries each out. It has its own thread, and takes no slot.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use crossbeam_channel::RecvTimeoutError;

use super::outages::until_answered;
use super::runner::ActiveRunner;
use crate::client::github::{self, GitHub, GitHubIssues};
use crate::client::home;
use crate::client::issue_tracker::{IssueTracker, TrackerError};
use crate::model::forge::issue::Forge;
use crate::model::protocol::{
    HeartbeatReply, IssueSync, SyncClaim, SyncReply, SyncReport, SyncTrouble,
};
use crate::runner::issues::{self, Stop};

/// A quarter of the lease.
const RENEW_EVERY: Duration = Duration::from_secs(15);
const PAUSE_AFTER_A_REFUSAL: Duration = Duration::from_secs(30);

/// The thread, once the board has had a use for it.
#[derive(Default)]
pub(super) struct IssueSyncs(Option<JoinHandle<()>>);

impl IssueSyncs {
    /// Has the thread claim syncs for as long as the board says that there are any.
    pub fn follow(&mut self, runner: &Arc<ActiveRunner>, reply: &HeartbeatReply) {
        runner.clones.syncs_issues.store(reply.syncs_issues, Ordering::Relaxed);
        if !reply.syncs_issues || runner.options.once {
            return;
        }
        match &self.0 {
            Some(started) if !started.is_finished() => started.thread().unpark(),
            _ => {
                let runner = Arc::clone(runner);
                self.0 = Some(thread::spawn(move || keep_syncing(&runner)));
            }
        }
    }
}

fn keep_syncing(runner: &ActiveRunner) {
    let link = runner.link();
    let mut last_trouble = None;
    loop {
        while !runner.clones.syncs_issues.load(Ordering::Relaxed) {
            thread::park();
        }
        let claim = SyncClaim { runner: link.info() };
        let wait_s = runner.config.poll_timeout.get();
        match until_answered(runner, || link.client.claim_a_sync(&claim, wait_s)) {
            Ok(None) => {}
            Ok(Some(sync)) => {
                let trouble = carry_out(runner, &sync);
                if let Some(detail) = &trouble
                    && trouble != last_trouble
                {
                    log::warn!(
                        "Could not sync the issues of the trigger {}. {detail}",
                        sync.trigger
                    );
                }
                last_trouble = trouble;
            }
            Err(error) => {
                log::warn!("Could not claim a sync of issues. {error}");
                thread::sleep(PAUSE_AFTER_A_REFUSAL);
            }
        }
    }
}

/// Does a sync to its last report, and says what trouble it met, if any.
fn carry_out(runner: &ActiveRunner, sync: &IssueSync) -> Option<String> {
    let send = |report: SyncReport| send_a_report(runner, sync, report);
    let ended =
        while_renewing(&send, || issues::run(sync, &*open_the_tracker(runner, sync)?, &send));
    let trouble = match ended {
        Ok(()) => None,
        Err(Stop::Trouble(error)) => Some(error.trouble),
        Err(Stop::LostTheLease) => return None,
    };
    let detail = trouble.as_ref().map(|trouble| trouble.detail.clone());
    match send(SyncReport { is_last: true, trouble, ..SyncReport::default() }) {
        Ok(_) | Err(Stop::LostTheLease) => detail,
        Err(Stop::Trouble(error)) => {
            // The lease is still this runner's, so it would be given the same sync again at once.
            thread::sleep(PAUSE_AFTER_A_REFUSAL);
            Some(error.trouble.detail)
        }
    }
}

fn send_a_report(
    runner: &ActiveRunner,
    sync: &IssueSync,
    report: SyncReport,
) -> Result<SyncReply, Stop> {
    let report = SyncReport { lease_token: sync.lease_token.clone(), ..report };
    let client = &runner.link().client;
    match until_answered(runner, || client.report_on_a_sync(&sync.trigger, &report)) {
        Ok(reply) if reply.has_the_lease => Ok(reply),
        Ok(_) => Err(Stop::LostTheLease),
        Err(error) => {
            let detail = format!("The board refused its report. {error}");
            Err(own_trouble(detail, "Look at the daemon's log.").into())
        }
    }
}

/// Does some work, and meanwhile renews the sync's lease.
fn while_renewing<T>(
    send: &(impl Fn(SyncReport) -> Result<SyncReply, Stop> + Sync),
    work: impl FnOnce() -> T,
) -> T {
    thread::scope(|scope| {
        let (_is_working, ended) = crossbeam_channel::bounded::<()>(0);
        scope.spawn(move || {
            while ended.recv_timeout(RENEW_EVERY) == Err(RecvTimeoutError::Timeout) {
                // The work's own next report fails in the same way.
                if send(SyncReport::default()).is_err() {
                    break;
                }
            }
        });
        work()
    })
}

fn open_the_tracker(
    runner: &ActiveRunner,
    sync: &IssueSync,
) -> Result<Box<dyn IssueTracker>, TrackerError> {
    const FIX: &str = "Mend that on the runner's machine, or start a runner on another.";
    let Some(clone) = runner.clones.clone_for(&sync.repo) else {
        return Err(own_trouble(format!("It no longer has a clone of {}.", sync.repo.name), FIX));
    };
    let cache = home::cache().map_err(|error| own_trouble(format!("{error:#}"), FIX))?;
    match sync.forge {
        Forge::GitHub => {
            let address = github::find_repository(clone.identity().remote.as_deref())?;
            Ok(Box::new(GitHubIssues::new(GitHub::new(address).with_cache(&cache))))
        }
    }
}

fn own_trouble(detail: String, fix: &str) -> TrackerError {
    let trouble = SyncTrouble { detail, fix: fix.to_owned(), wait_s: None };
    TrackerError { trouble, is_a_refusal: false }
}
