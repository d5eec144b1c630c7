//! Gets a job's tree ready: made if it is missing, on the right commit, and set up.

use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::{SHARED, Trees, Turn};
use crate::model::flow::Isolation;
use crate::model::protocol::Assignment;
use crate::repo::Tree;
use crate::runner::control::Control;
use crate::runner::job_log::JobLog;
use crate::runner::{Runner, lock};

/// A job that is in a tree but not yet at work. Others wait at the door until it lets them in.
pub struct Visit<'a> {
    pub tree: Tree,
    pub branch: String,
    pub slot: u32,
    turn: Turn<'a>,
    /// What the tree must have been made ready for. `None` while others are at work in it.
    readiness: Option<String>,
}

/// A job at work in a tree.
pub struct Presence<'a> {
    trees: &'a Trees,
    key: String,
}

impl Runner {
    pub(in crate::runner) fn enter_tree(
        &self,
        job: &Assignment,
        control: &Control,
        log: &mut JobLog,
    ) -> Result<Visit<'_>> {
        let is_shared = job.isolation == Isolation::SharedClean;
        let turn = self.trees.turn(if is_shared { SHARED } else { &job.card_ref });
        let (tree, branch) = match turn.is_occupied() {
            true if is_shared => (Tree::open(&turn.path())?, job.vars.branch.clone()),
            true => {
                let tree = Tree::open(&turn.path())?;
                let branch = tree.branch()?.unwrap_or_else(|| job.vars.branch.clone());
                (tree, branch)
            }
            false if is_shared => (self.shared_tree(&turn, job, log)?, job.vars.branch.clone()),
            false => self.card_tree(&turn, job, control, log)?,
        };
        let record = match turn.record() {
            Some(record) if record.retained_at.is_none() => record,
            _ => turn.update(|record| record.retained_at = None)?,
        };
        // A newer base may have newer dependencies.
        let readiness = match &job.setup_command {
            Some(command) if !turn.is_occupied() && !tree.is_rebasing() => {
                Some(format!("{} {command}", tree.fork_point(&self.base.full_ref())?))
            }
            _ => None,
        };
        Ok(Visit { tree, branch, slot: record.slot, turn, readiness })
    }

    fn card_tree(
        &self,
        turn: &Turn,
        job: &Assignment,
        control: &Control,
        log: &mut JobLog,
    ) -> Result<(Tree, String)> {
        let (branch, commit) = self.settle_branch(job, control, &turn.path())?;
        let tree = self.ensure_tree(turn, &commit, log)?;
        tree.remove_stale_locks();
        for salvage in self.return_to_branch(&tree, &branch, job, &commit)? {
            log.line(&salvage);
            self.announce(&job.card_ref, &salvage);
        }
        Ok((tree, branch))
    }

    /// Brought up to date for each run that finds it idle.
    fn shared_tree(&self, turn: &Turn, job: &Assignment, log: &mut JobLog) -> Result<Tree> {
        if lock(&self.trees.state).shared_tree_was_refreshed_for == Some(job.run_id) {
            return self.ensure_tree(turn, &self.base.commit(&self.repo)?, log);
        }
        let commit = self.base.fetch(&self.repo)?;
        let tree = self.ensure_tree(turn, &commit, log)?;
        let (head, loose) = (tree.head()?, tree.salvage_loose_files(SHARED)?);
        loose.iter().for_each(|salvage| log.line(salvage));
        if head != commit {
            self.repo.salvage_commit(SHARED, &head)?.iter().for_each(|salvage| log.line(salvage));
            tree.check_out(None, &commit)?;
        }
        lock(&self.trees.state).shared_tree_was_refreshed_for = Some(job.run_id);
        Ok(tree)
    }

    fn ensure_tree(&self, turn: &Turn, commit: &str, log: &mut JobLog) -> Result<Tree> {
        let path = turn.path();
        if path.exists() && turn.record().is_none_or(|record| record.is_complete) {
            if turn.record().is_none() {
                turn.update(|record| record.is_complete = true)?;
            }
            return Tree::open(&path)
                .context("Relay will not delete files that it cannot save. Move that folder away");
        }
        turn.update(|record| (record.is_complete, record.prepared_for) = (false, None))?;
        let tree = self.repo.add_worktree(&turn.worktree_name(), &path, commit)?;
        for name in &self.config.copy {
            self.copy_in(&tree, name, log)?;
        }
        turn.update(|record| record.is_complete = true)?;
        Ok(tree)
    }

    fn copy_in(&self, tree: &Tree, name: &str, log: &mut JobLog) -> Result<()> {
        let name = name.trim_end_matches('/');
        let (source, target) = (self.repo.root.join(name), tree.path.join(name));
        if !source.exists() {
            log.line(format!("[{name} is not in the checkout, so it was not copied.]"));
            return Ok(());
        }
        ensure!(
            tree.ignores(&format!("{name}{}", if source.is_dir() { "/" } else { "" })),
            "{name} is not ignored on the card's branch, so an agent could commit it. Add it to \
             .gitignore on the base, or stop copying it."
        );
        std::fs::create_dir_all(target.parent().unwrap_or(&tree.path))?;
        let copied = Command::new("cp").arg("-pRH").args([&source, &target]).output()?;
        ensure!(
            copied.status.success(),
            "Could not copy {name}: {}",
            String::from_utf8_lossy(&copied.stderr)
        );
        Ok(())
    }
}

impl<'a> Visit<'a> {
    pub fn prepare(&mut self, set_up: impl FnOnce() -> Result<()>) -> Result<()> {
        let prepared_for = self.turn.record().and_then(|record| record.prepared_for);
        if let Some(readiness) =
            self.readiness.take().filter(|wanted| Some(wanted) != prepared_for.as_ref())
        {
            set_up()?;
            self.turn.update(|record| record.prepared_for = Some(readiness))?;
        }
        Ok(())
    }

    pub fn let_others_in(self) -> Presence<'a> {
        let Turn { trees, key } = &self.turn;
        *lock(&trees.state).occupants.entry(key.clone()).or_default() += 1;
        Presence { trees, key: key.clone() }
    }
}

impl Drop for Presence<'_> {
    fn drop(&mut self) {
        let occupants = &mut lock(&self.trees.state).occupants;
        occupants.entry(self.key.clone()).and_modify(|count| *count -= 1);
        occupants.retain(|_, count| *count > 0);
    }
}
