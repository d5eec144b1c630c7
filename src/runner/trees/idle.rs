//! The trees that no card has: the first is warmed ahead of time, and they are kept few.

use anyhow::{Result, bail};

use super::registry::{TreePool, TreeRecord};
use super::{SetUpFailure, SetUpRequest, TreeTools, Trees};
use crate::model::ids::CommitId;
use crate::model::protocol::IdleTree;
use crate::repo::bytes_in;
use crate::repo::job_tree::JobTree;
use crate::runner::link::JobLog;
use crate::runner::sandbox::HomeKind;
use crate::runner::supervisor::system;

/// How much more free disk than the board asks for is kept, by deleting idle trees.
const DISK_MARGIN_MB: u64 = 1024;

impl Trees {
    /// The idle trees, for the board.
    pub fn idle(&self) -> Vec<IdleTree> {
        let describe = |(name, record): (String, TreeRecord)| IdleTree {
            path: self.folder.join(name).to_string_lossy().into_owned(),
            bytes: record.bytes,
        };
        self.idle_records().into_iter().map(describe).collect()
    }

    /// Fills a work tree, sets it up and leaves it idle, unless there is one already.
    pub fn warm_a_work_tree(
        &self,
        commit: &CommitId,
        setup_command: Option<&str>,
        tools: TreeTools,
        log: &mut JobLog,
    ) -> Result<()> {
        let has_one =
            self.registry.records().values().any(|record| record.pool == Some(TreePool::Work));
        if has_one || self.max_idle == 0 {
            return Ok(());
        }
        let lock = self.registry.take(TreePool::Work, "", None, &self.folder)?;
        let tree = self.job_tree(&lock.key, tools, &[])?;
        let set_up = self.fill_and_set_up(&tree, commit, setup_command, tools, log);
        self.give_back(&lock.key)?;
        match set_up? {
            Some(failure) => bail!(failure.explain()),
            None => Ok(()),
        }
    }

    fn fill_and_set_up(
        &self,
        tree: &JobTree,
        commit: &CommitId,
        command: Option<&str>,
        tools: TreeTools,
        log: &mut JobLog,
    ) -> Result<Option<SetUpFailure>> {
        self.fill(tree, None, commit, tools, log)?;
        let commands = self.commands_in(&tree.layout, "", "", tools);
        let request =
            SetUpRequest { tree, commands, command, home: HomeKind::Agents, is_unused: true };
        let failure = self.set_up(request, tools, log);
        self.run_the_cleanup_hook(&tree.layout, tools);
        failure
    }

    /// Deletes the idle trees for which there is no room, oldest first, and measures the others.
    /// Says whether anything has changed that the board shows.
    pub fn prune_and_measure_idle_trees(&self, min_free_disk_mb: u32) -> Result<bool> {
        let mut has_changed = false;
        for (name, _) in self.idle_records() {
            let Some(lock) = self.registry.try_lock(&name) else { continue };
            let Some(record) = self.registry.record(&name).filter(TreeRecord::is_idle) else {
                continue;
            };
            let free_mb = system::free_disk_mb(&self.folder);
            let wanted_mb = u64::from(min_free_disk_mb) + DISK_MARGIN_MB;
            let is_short = free_mb.is_some_and(|free_mb| free_mb < wanted_mb);
            let path = self.folder.join(&name);
            if is_short || self.count_idle(record.pool) > self.max_idle || !path.exists() {
                self.discard(&name)?;
                has_changed = true;
            } else if record.bytes.is_none() {
                // A card that came during this would get a cold tree if this one stayed locked.
                drop(lock);
                has_changed |= self.measure(&name, &record)?;
            }
        }
        Ok(has_changed)
    }

    /// Deletes all idle trees, as when no card will come for them. Says whether there were any.
    pub fn delete_idle_trees(&self) -> Result<bool> {
        let mut has_changed = false;
        for (name, _) in self.idle_records() {
            let Some(_lock) = self.registry.try_lock(&name) else { continue };
            if self.registry.record(&name).is_some_and(|record| record.is_idle()) {
                self.discard(&name)?;
                has_changed = true;
            }
        }
        Ok(has_changed)
    }

    /// Records an idle tree's size. Says whether it stayed idle for long enough to be measured.
    fn measure(&self, name: &str, before: &TreeRecord) -> Result<bool> {
        let bytes = bytes_in(&self.folder.join(name));
        if self.registry.record(name).as_ref() != Some(before) {
            return Ok(false);
        }
        let bytes = bytes?;
        self.registry.update(name, |record| record.bytes = Some(bytes))?;
        Ok(true)
    }

    fn count_idle(&self, pool: Option<TreePool>) -> usize {
        self.idle_records().iter().filter(|(_, record)| record.pool == pool).count()
    }

    /// The names and records of the idle trees, oldest first.
    fn idle_records(&self) -> Vec<(String, TreeRecord)> {
        let mut idle = Vec::from_iter(self.registry.records());
        idle.retain(|(_, record)| record.is_idle());
        idle.sort_by_key(|(_, record)| record.idle_since);
        idle
    }
}
