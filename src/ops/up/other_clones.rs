//! Has the runner of `relay up` serve the clones that are added to its board, for as long as they are.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use crossbeam_channel::Receiver;

use super::checks;
use crate::model::protocol::SandboxStatus;
use crate::ops::added_clones::AddedClone;
use crate::ops::default_branch::{self, DefaultBranchWatch};
use crate::ops::local_board::LocalBoard;
use crate::ops::up_options::SavedUpOptions;
use crate::ops::{clones, repositories, warnings};
use crate::runner::{CloneChange, ReadyClone, RunnerSetup};

const LOOK_EVERY: Duration = Duration::from_millis(250);
const TRY_AGAIN_AFTER: Duration = Duration::from_secs(3);

/// The clones besides the board's own, each by its id.
pub struct OtherClones {
    local: Arc<LocalBoard>,
    /// Those of the board's own clone.
    options: SavedUpOptions,
    is_unconfined: bool,
    watch: DefaultBranchWatch,
    served: BTreeMap<String, Arc<RunnerSetup>>,
    /// Why each of those that could not be opened could not, and when that was.
    failures: BTreeMap<String, (String, Instant)>,
}

impl OtherClones {
    pub fn new(
        local: &Arc<LocalBoard>,
        options: SavedUpOptions,
        is_unconfined: bool,
        watch: DefaultBranchWatch,
    ) -> OtherClones {
        OtherClones {
            local: Arc::clone(local),
            options,
            is_unconfined,
            watch,
            served: BTreeMap::new(),
            failures: BTreeMap::new(),
        }
    }

    /// Opens each clone that is to be served and is not yet. Of one that cannot be, it warns once.
    pub fn open_new_ones(&mut self) -> Result<Vec<ReadyClone>> {
        let mut opened = Vec::new();
        for added in self.wanted()? {
            let failure = self.failures.get(&added.id);
            let has_just_failed = failure.is_some_and(|(_, at)| at.elapsed() < TRY_AGAIN_AFTER);
            if self.served.contains_key(&added.id) || has_just_failed {
                continue;
            }
            match self.open(&added) {
                Ok(ready) => {
                    self.failures.remove(&added.id);
                    self.watch.add(&ready.setup);
                    self.served.insert(added.id, Arc::clone(&ready.setup));
                    opened.push(ready);
                }
                Err(error) => self.note_a_failure(&added, format!("{error:#}"))?,
            }
        }
        Ok(opened)
    }

    /// Starts the thread that looks for clones which have been added or removed.
    pub fn keep_following(mut self) -> Receiver<CloneChange> {
        let (sender, changes) = crossbeam_channel::unbounded();
        std::thread::spawn(move || {
            let mut last_error = None;
            loop {
                std::thread::sleep(LOOK_EVERY);
                let mut found = Vec::new();
                let error = self.look(&mut found).err().map(|error| format!("{error:#}"));
                if let Some(message) = &error
                    && error != last_error
                {
                    log::warn!("Could not look for added repositories. {message}");
                }
                last_error = error;
                if found.into_iter().any(|change| sender.send(change).is_err()) {
                    return;
                }
            }
        });
        changes
    }

    fn look(&mut self, changes: &mut Vec<CloneChange>) -> Result<()> {
        let wanted = self.wanted()?;
        let is_wanted = |id: &String, setup: &RunnerSetup| {
            wanted.iter().any(|added| {
                added.id == *id && added.repo.root == setup.repo.root && added.is_still_there()
            })
        };
        let removed = self.served.extract_if(.., |id, setup| !is_wanted(id, setup));
        changes.extend(removed.map(|(id, _)| CloneChange::Remove(id)));
        for ready in self.open_new_ones()? {
            let warned = warnings::warn_of_trouble(&ready, true)
                .and_then(|_| checks::warn_of_missing_programs(&self.local, &ready));
            changes.push(CloneChange::Add(Box::new(ready)));
            if let Err(error) = warned {
                log::warn!("Could not check the clone that was added. {error:#}");
            }
        }
        Ok(())
    }

    /// The added clones that are to be served. It forgets those whose repositories have been removed.
    fn wanted(&self) -> Result<Vec<AddedClone>> {
        let mut wanted = Vec::new();
        for added in AddedClone::on_the_board_of(&self.local.setup.repo.id()?)? {
            if self.local.repositories_of(&added.identity)?.is_empty() {
                added.forget()?;
                continue;
            }
            // Even one that is not served is another repository's.
            self.local.setup.hide_clone(&added.repo);
            if !added.is_spare {
                wanted.push(added);
            }
        }
        Ok(wanted)
    }

    fn open(&self, added: &AddedClone) -> Result<ReadyClone> {
        ensure!(
            added.is_still_there(),
            "It is no longer there. Run `relay repo add` in its new place or in a new clone, or take \
             it off the board with `relay repo rm`."
        );
        let mut setup = clones::open(added.repo.clone())?;
        default_branch::follow(&mut setup)?;
        SavedUpOptions::read(&setup.folder)?.apply_to(&mut setup.config);
        self.options.allow_in(&mut setup.config);
        if self.is_unconfined {
            setup.config.confine = false;
        }
        let mut others = vec![Arc::clone(&self.local.setup)];
        others.extend(self.served.values().cloned());
        setup.serve_beside(&others)?;
        let ready = ReadyClone::new(Arc::new(setup))?;
        // The board would give this runner no job at all.
        let sandbox = ready.executor.sandbox.state();
        ensure!(sandbox.status != SandboxStatus::Broken, "{}", sandbox.describe());
        Ok(ready)
    }

    fn note_a_failure(&mut self, added: &AddedClone, reason: String) -> Result<()> {
        let is_new = self.failures.get(&added.id).is_none_or(|(earlier, _)| *earlier != reason);
        if is_new {
            log::warn!(
                "The clone at {} cannot be served, so the cards of {} wait. {reason}",
                added.repo.root.display(),
                repositories::names(&self.local.repositories_of(&added.identity)?)
            );
        }
        self.failures.insert(added.id.clone(), (reason, Instant::now()));
        Ok(())
    }
}
