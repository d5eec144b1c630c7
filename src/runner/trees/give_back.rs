//! Makes a tree idle, or deletes it. Whatever work was in it must have been saved.

use anyhow::Result;

use super::Trees;
use super::registry::COLD;
use crate::repo::remove_folder;

impl Trees {
    /// Makes a tree idle, or deletes one that is of no pool. It saves nothing.
    pub(super) fn give_back(&self, name: &str) -> Result<()> {
        if self.registry.record(name).is_none_or(|record| record.pool.is_none()) {
            return self.discard(name);
        }
        // From here on, whatever a crash leaves of it is known to hold no work.
        self.registry.update(name, |record| record.is_complete = false)?;
        self.layout(name).remove_git_folders()?;
        self.registry.update(name, |record| {
            record.card = None;
            record.was_set_up_for_the_card = false;
            record.retained_at = None;
            record.idle_since = Some(jiff::Timestamp::now().into());
            record.bytes = None;
        })
    }

    /// Deletes a tree, and saves nothing.
    pub(super) fn discard(&self, name: &str) -> Result<()> {
        self.registry.update(name, |record| record.is_complete = false)?;
        self.delete_files(name)?;
        self.layout(name).remove_git_folders()?;
        self.registry.forget(name)
    }

    pub(super) fn delete_files(&self, name: &str) -> Result<()> {
        remove_folder(&self.metadata_of(name).folder)?;
        remove_folder(&self.folder.join(name))
    }

    /// Makes each tree a worktree of the clone again, as after a crash or a move of the clone. No
    /// process of an earlier runner may be left.
    pub fn repair(&self) -> Result<()> {
        for (name, record) in self.registry.records() {
            let layout = self.layout(&name);
            if name == COLD {
                // It holds no card's work, and only the job that made it would remove it.
                self.discard(COLD)?;
            } else if record.card.as_deref() == Some("") {
                self.give_back(&name)?;
            } else if !record.is_idle() && !record.is_complete {
                // It was being filled or given back, so its git folders may be half there.
                layout.remove_git_folders()?;
            } else if !record.is_idle() && layout.tree.exists() {
                layout.point_at_the_clone()?;
            }
        }
        Ok(())
    }
}
