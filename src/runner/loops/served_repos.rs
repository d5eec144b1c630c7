//! Follows which of the board's repositories the runner has. It tells the person of each change, and
//! has each one's base tried.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::base_trials::BaseTrials;
use super::runner::ActiveRunner;
use crate::model::ids::RepoId;
use crate::model::protocol::{AssignedRepo, HeartbeatReply, SandboxStatus};
use crate::runner::clones::{ServedClone, recognise_by_commits};

/// What has been done about the board's earlier replies.
#[derive(Default)]
pub(super) struct ServedRepos {
    trials: BTreeMap<RepoId, BaseTrials>,
    /// The ids of the clones of which the person has been told that they get no work.
    without_work: BTreeSet<String>,
}

impl ServedRepos {
    /// Acts on the reply to a heartbeat. `named` has the ids of the clones that the heartbeat named.
    pub fn follow(&mut self, runner: &Arc<ActiveRunner>, named: &[String], reply: &HeartbeatReply) {
        let Some(repos) = &reply.repos else { return };
        let earlier = runner.clones.repos.lock().replace(repos.clone());
        // With the one repository that it was started in, there is nothing to say.
        let is_plain = earlier.is_none() && repos.len() == 1 && named.len() == 1;
        let earlier = earlier.unwrap_or_default();
        for gone in earlier.iter().filter(|old| repos.iter().all(|repo| repo.id != old.id)) {
            log::info!("No longer serving the repository {}.", gone.name);
            self.without_work.extend(gone.clone.clone());
            if let Some(trials) = self.trials.get(&gone.id) {
                trials.stop();
            }
        }
        for repo in repos.iter().filter(|repo| !earlier.contains(repo)) {
            let Some(clone) = runner.clones.clone_for(repo) else { continue };
            if !is_plain && earlier.iter().all(|old| old.id != repo.id) {
                let mut place = clone.setup.repo.root.clone();
                place.extend(&repo.folder);
                log::info!("Serving the repository {}, in {}.", repo.name, place.display());
            }
            self.try_the_base(runner, clone, repo);
        }
        let clones = runner.clones.all();
        for clone in clones.iter().filter(|clone| named.contains(&clone.id)) {
            if repos.iter().any(|repo| repo.clone.as_ref() == Some(&clone.id)) {
                self.without_work.remove(&clone.id);
            } else if self.without_work.insert(clone.id.clone()) && !is_recognised(runner, clone) {
                warn_that_it_gets_no_work(clone, &clones);
            }
        }
    }

    fn try_the_base(
        &mut self,
        runner: &Arc<ActiveRunner>,
        clone: Arc<ServedClone>,
        repo: &AssignedRepo,
    ) {
        let is_broken = clone.executor.sandbox.state().status == SandboxStatus::Broken;
        if runner.options.tries_the_base && !is_broken {
            let earlier = self.trials.remove(&repo.id);
            self.trials.insert(repo.id, BaseTrials::start(runner, clone, repo.clone(), earlier));
        }
    }
}

/// Whether the board has now taken the clone for a repository that it knew only by some commits.
fn is_recognised(runner: &ActiveRunner, clone: &ServedClone) -> bool {
    let client = &runner.link().client;
    match recognise_by_commits(client, &clone.setup.repo, clone.identity()) {
        Ok(repo) => repo.is_some(),
        Err(error) => {
            log::warn!("Could not ask the board about a clone: {error:#}");
            false
        }
    }
}

fn warn_that_it_gets_no_work(clone: &ServedClone, clones: &[Arc<ServedClone>]) {
    let root = clone.setup.repo.root.display();
    let remote = &clone.identity().remote;
    let is_of_the_same = |other: &&Arc<ServedClone>| {
        other.id != clone.id && remote.is_some() && other.identity().remote == *remote
    };
    if let Some(other) = clones.iter().take_while(|other| other.id != clone.id).find(is_of_the_same)
    {
        let other = other.setup.repo.root.display();
        log::warn!("The clone at {root} gets no work, since {other} is of the same repository.");
        return;
    }
    let place = match remote {
        Some(remote) => format!("any clone of {remote}"),
        None => "that clone".to_owned(),
    };
    log::warn!(
        "The clone at {root} is not of one of the board's repositories, so it gets no work. An admin \
         adds it with `relay repo add` in {place}, and this runner then serves it by itself."
    );
}
