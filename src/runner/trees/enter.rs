//! Gets a job's tree ready: made if it is missing, on the right commit, and set up.

use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::catch_up::CatchUp;
use super::{BASE, SHARED, Trees, Turn};
use crate::model::flow::Isolation;
use crate::model::protocol::{Assignment, JobKind};
use crate::repo::Tree;
use crate::runner::Runner;
use crate::runner::control::Control;
use crate::runner::job_log::JobLog;

const LOOK_AGAIN_AFTER: Duration = Duration::from_millis(100);

/// A job that is in a tree but not yet at work. Others wait at the door until it lets them in.
pub struct Visit<'a> {
    pub tree: Tree,
    pub branch: String,
    pub slot: u32,
    turn: Turn<'a>,
    /// The line that makes the tree ready. `None` while others are at work in it.
    setup_line: Option<String>,
    /// A newer base may have newer dependencies.
    fork: String,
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
        let turn = if is_shared {
            self.turn_in_the_shared_tree(job, control)?
        } else {
            self.trees.turn(&job.card_ref)
        };
        if job.kind == JobKind::Talk {
            let tree = self.talk_tree(&turn, job, control, log)?;
            return self.visit(turn, tree, job.vars.branch.clone(), None);
        }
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
        if turn.record().is_some_and(|record| record.retained_at.is_some()) {
            turn.update(|record| record.retained_at = None)?;
        }
        let setup_line =
            self.setup_line(job)?.filter(|_| !turn.is_occupied() && !tree.is_rebasing());
        self.visit(turn, tree, branch, setup_line)
    }

    /// Runs `test` in a fresh tree at a commit of the base, unless another job already has.
    pub(in crate::runner) fn once_on_the_base(
        &self,
        commit: &str,
        job: &Assignment,
        log: &mut JobLog,
        test: impl FnOnce(&mut Visit, &mut JobLog) -> Result<bool>,
    ) -> Result<bool> {
        let (turn, question) = (self.trees.turn(BASE), (job.run.clone(), commit.to_owned()));
        if let Some(passed) = self.trees.state.lock().base_results.get(&question) {
            return Ok(*passed);
        }
        self.discard(&turn)?;
        let tree = self.ensure_tree(&turn, commit, log)?;
        let mut visit = self.visit(turn, tree, job.vars.branch.clone(), self.setup_line(job)?)?;
        let passed = test(&mut visit, log);
        self.run_cleanup_hook(&visit.tree, BASE);
        self.discard(&visit.turn)?;
        let passed = passed?;
        self.trees.state.lock().base_results.insert(question, passed);
        Ok(passed)
    }

    fn visit<'a>(
        &self,
        turn: Turn<'a>,
        tree: Tree,
        branch: String,
        setup_line: Option<String>,
    ) -> Result<Visit<'a>> {
        let fork = match setup_line {
            Some(_) => tree.fork_point(&self.base.full_ref())?,
            None => String::new(),
        };
        Ok(Visit { tree, branch, slot: self.trees.slot_of(&turn.key), turn, setup_line, fork })
    }

    /// The tree cannot be moved under other jobs, so one that needs a blocker's commits waits.
    fn turn_in_the_shared_tree(&self, job: &Assignment, control: &Control) -> Result<Turn<'_>> {
        loop {
            let turn = self.trees.turn(SHARED);
            if !turn.is_occupied() || Tree::open(&turn.path())?.holds(&job.commits.blockers) {
                return Ok(turn);
            }
            drop(turn);
            control.check()?;
            std::thread::sleep(LOOK_AGAIN_AFTER);
        }
    }

    /// The card's tree as it stands, or else a detached one at its path, where sessions are kept.
    fn talk_tree(
        &self,
        turn: &Turn,
        job: &Assignment,
        control: &Control,
        log: &mut JobLog,
    ) -> Result<Tree> {
        self.obtain_commits(job, control)?;
        let commit = job.git_sha.clone().map_or_else(|| self.base.fetch(&self.repo), Ok)?;
        self.ensure_tree(turn, &commit, log)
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
            self.announce_in(log, job, &salvage);
        }
        if !tree.is_rebasing() {
            CatchUp { runner: self, job, tree: &tree, branch: &branch, log }.run(control)?;
        }
        Ok((tree, branch))
    }

    /// Brought up to date for each run that finds it idle.
    fn shared_tree(&self, turn: &Turn, job: &Assignment, log: &mut JobLog) -> Result<Tree> {
        if self.trees.state.lock().shared_tree_was_refreshed_for == job.run_id
            && job.commits.blockers.is_empty()
        {
            return self.ensure_tree(turn, &self.base.commit(&self.repo)?, log);
        }
        let commit = self.base_for(job)?;
        let tree = self.ensure_tree(turn, &commit, log)?;
        let (head, loose) = (tree.head()?, tree.salvage_loose_files(SHARED)?);
        loose.iter().for_each(|salvage| log.line(salvage));
        if head != commit {
            self.repo.salvage_commit(SHARED, &head)?.iter().for_each(|salvage| log.line(salvage));
            tree.check_out(None, &commit)?;
        }
        self.trees.state.lock().shared_tree_was_refreshed_for = job.run_id;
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
    pub fn prepare(&mut self, set_up: impl FnOnce(&str) -> Result<()>) -> Result<()> {
        let Some(line) = self.setup_line.take() else { return Ok(()) };
        let readiness = Some(format!("{} {line}", self.fork));
        if self.turn.record().and_then(|record| record.prepared_for) != readiness {
            set_up(&line)?;
            self.turn.update(|record| record.prepared_for = readiness)?;
        }
        Ok(())
    }

    pub fn let_others_in(self) -> Presence<'a> {
        let Turn { trees, key } = &self.turn;
        *trees.state.lock().occupants.entry(key.clone()).or_default() += 1;
        Presence { trees, key: key.clone() }
    }
}

impl Drop for Presence<'_> {
    fn drop(&mut self) {
        let occupants = &mut self.trees.state.lock().occupants;
        occupants.entry(self.key.clone()).and_modify(|count| *count -= 1);
        occupants.retain(|_, count| *count > 0);
    }
}
