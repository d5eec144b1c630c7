//! Shows the board what an agent has committed while it is still at work.
//!
//! It only reads the tree. No ref moves, and nothing that goes wrong here touches the job.

use std::time::{Duration, Instant};

use anyhow::Result;
use crossbeam_channel::{Receiver, RecvTimeoutError};

use super::attempt::RunningAttempt;
use super::launcher::JobLauncher;
use crate::client::{self, Lease};
use crate::model::flow::NodeType;
use crate::model::ids::CommitId;
use crate::repo::job_tree::JobTree;
use crate::runner::link::send_commits_so_far;
use crate::runner::publisher::Publisher;

const LOOK_EVERY: Duration = Duration::from_secs(2);
/// After sending, it waits this many times as long as that took, so a large change is sent rarely.
const PAUSE_FACTOR: u32 = 10;

/// Watches the card's branch in an agent's tree.
struct BranchWatcher<'a> {
    launcher: &'a JobLauncher<'a>,
    publisher: &'a Publisher,
    tree: JobTree,
    lease: Lease,
    /// The commit that the board shows, or the last that could not be sent.
    last_seen: Option<CommitId>,
}

/// Runs a node. If that is an agent with the card's branch to itself, its commits are sent meanwhile.
pub fn send_during<T>(
    attempt: &mut RunningAttempt,
    run: impl FnOnce(&mut RunningAttempt) -> T,
) -> T {
    if attempt.node.node_type != NodeType::Agent || !attempt.has_the_tree_to_itself() {
        return run(attempt);
    }
    let watcher = BranchWatcher {
        launcher: attempt.launcher,
        publisher: attempt.context.tools.publisher,
        tree: attempt.tree.tree.clone(),
        lease: attempt.context.job.lease(),
        last_seen: attempt.job().git_sha.clone(),
    };
    std::thread::scope(|scope| {
        // The watcher goes on until this end is dropped.
        let (_running, finished) = crossbeam_channel::bounded(0);
        scope.spawn(move || watcher.watch(&finished));
        run(attempt)
    })
}

impl BranchWatcher<'_> {
    fn watch(mut self, finished: &Receiver<()>) {
        let mut pause = LOOK_EVERY;
        while finished.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
            let began = Instant::now();
            if let Err(error) = self.look() {
                let card_ref = &self.launcher.job.card_ref;
                log::debug!("{card_ref}: its commits so far were not sent. {error:#}");
                if error.downcast_ref().is_some_and(client::Error::is_transient) {
                    self.last_seen = None;
                }
            }
            pause = LOOK_EVERY.max(began.elapsed() * PAUSE_FACTOR);
        }
    }

    /// Sends the change, if the branch has moved.
    fn look(&mut self) -> Result<()> {
        let JobLauncher { parts, job, branch, .. } = self.launcher;
        let Some(tip) = self.tree.inside.tip(branch)? else { return Ok(()) };
        let before = self.last_seen.replace(tip.clone());
        if before.as_ref() == Some(&tip) {
            return Ok(());
        }
        self.tree.import_commit(&tip)?;
        let fork = parts.trees.own_commits.diff_base(&job.card_ref, self.publisher, &tip)?;
        let has_only_begun = before.is_none() && tip == fork;
        if has_only_begun {
            return Ok(());
        }
        send_commits_so_far(&parts.link.client, &self.lease, &self.publisher.repo, &fork, &tip)
    }
}
