//! Adds and removes clones while the runner works.

use crossbeam_channel::Receiver;

use super::runner::ActiveRunner;
use crate::runner::clones::{CloneChange, ServedClone};

/// Makes each change, and has the board hear of it at once.
pub(super) fn keep_following(runner: &ActiveRunner, changes: &Receiver<CloneChange>) {
    for change in changes {
        let mut removed = None;
        match change {
            CloneChange::Add(ready) => {
                let root = ready.setup.repo.root.clone();
                if let Err(error) = runner.clones.add(*ready) {
                    log::warn!("The clone at {} cannot be served. {error:#}", root.display());
                }
            }
            CloneChange::Remove(clone_id) => removed = runner.clones.remove(&clone_id),
        }
        // The claim that is waiting names the clones as they were.
        runner.link().withdraw_the_claim();
        if let Some(clone) = removed {
            delete_idle_trees(&clone);
        }
    }
}

fn delete_idle_trees(clone: &ServedClone) {
    for parts in clone.all_parts() {
        if let Err(error) = parts.trees.delete_idle_trees() {
            log::warn!("Idle trees stay in {}. {error:#}", parts.trees.folder.display());
        }
    }
}
