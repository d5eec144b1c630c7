//! Gets a job's tree ready: made if it is missing, and on the right commit.

use std::time::Duration;

use anyhow::{Result, ensure};

use super::catch_up::CatchUp;
use super::registry::{BASE, Record, SHARED, Side, TreeLock};
use super::{JobContext, Tools, TreeInUse, Trees, branch};
use crate::model::flow::{Isolation, NodeType};
use crate::repo::JobFolder;
use crate::repo::job_tree::{JobTree, Layout, RefusedObjects};
use crate::runner::sandbox::Home;

const LOOK_AGAIN_AFTER: Duration = Duration::from_millis(100);

impl Trees {
    /// Gives a node its tree. Others that want it wait until the node begins.
    pub fn enter(&self, context: &mut JobContext) -> Result<TreeInUse<'_>> {
        let job = &context.job.assignment;
        let is_shared = job.isolation == Isolation::SharedClean;
        let key = if is_shared { SHARED } else { &job.card_ref };
        let side = if job.node_type == NodeType::Shell { Side::Outside } else { Side::Inside };
        let lock = self.wait_for(key, side, context)?;
        let tree = self.job_tree(key, context.tools.commands, &[])?;
        let mut in_use = TreeInUse::new(self, tree, job.vars.branch.clone(), side, lock);
        if !in_use.is_first {
            if !is_shared && let Some(branch) = in_use.tree.layout.branch()? {
                in_use.branch = branch;
            }
            return Ok(in_use);
        }
        if is_shared {
            self.refresh_the_shared_tree(&in_use.tree, context)?;
        } else {
            in_use.branch = self.bring_to_the_cards_commit(&in_use.tree, context)?;
        }
        self.registry.update(key, |record| record.retained_at = None)?;
        Ok(in_use)
    }

    /// Gives a talk turn the card's tree as it stands, or else a detached one at the same path, by
    /// which CLIs find their sessions. The turn cannot write it, so it keeps no other job out.
    pub fn enter_to_talk(&self, context: &mut JobContext) -> Result<Layout> {
        let job = &context.job.assignment;
        let lock = self.registry.lock(&job.card_ref);
        let tree = self.job_tree(&job.card_ref, context.tools.commands, &[])?;
        let layout = tree.layout.clone();
        if self.registry.users(&job.card_ref).is_none() {
            branch::obtain_commits(context)?;
            let commit = match &job.git_sha {
                Some(commit) => commit.clone(),
                None => context.tools.publisher.fetch_base()?,
            };
            let mut in_use =
                TreeInUse::new(self, tree, job.vars.branch.clone(), Side::Inside, lock);
            self.open_or_make(&in_use.tree, &commit, context)?;
            in_use.tree.follow(layout.branch()?.as_deref())?;
            in_use.finish(context)?;
        }
        Ok(layout)
    }

    /// Runs `test` in a fresh tree at a commit of the base, unless another job already has.
    pub fn once_on_the_base(
        &self,
        commit: &str,
        context: &mut JobContext,
        test: impl FnOnce(&mut TreeInUse, &mut JobContext) -> Result<bool>,
    ) -> Result<bool> {
        let job = &context.job.assignment;
        let lock = self.registry.lock(BASE);
        let question = (job.run.clone(), commit.to_owned());
        if let Some(passed) = self.memory.lock().base_results.get(&question) {
            return Ok(*passed);
        }
        self.discard(BASE)?;
        let tree = self.job_tree(BASE, context.tools.commands, &[])?;
        let mut in_use = TreeInUse::new(self, tree, job.vars.branch.clone(), Side::Inside, lock);
        // The tree goes even if the job is stopped while it is being made.
        let passed = self.open_or_make(&in_use.tree, commit, context).and_then(|_| {
            let passed = test(&mut in_use, context);
            self.run_the_cleanup_hook(&in_use.tree.layout, context.tools);
            passed
        });
        self.discard(BASE)?;
        let passed = passed?;
        self.memory.lock().base_results.insert(question, passed);
        Ok(passed)
    }

    /// Makes a tree that belongs to no job, for as long as `work` takes.
    pub fn with_a_scratch_tree<T>(
        &self,
        commit: &str,
        tools: Tools,
        work: impl FnOnce(&Layout) -> Result<T>,
    ) -> Result<T> {
        const KEY: &str = "sandbox";
        let tree = self.job_tree(KEY, tools.commands, &[])?;
        let done = self.make(&tree, commit, tools).and_then(|missing| {
            for name in missing {
                log::warn!("{name} is not in the checkout, so it was not copied.");
            }
            let done = work(&tree.layout);
            self.run_the_cleanup_hook(&tree.layout, tools);
            done
        });
        self.discard(KEY)?;
        done
    }

    /// Fetches the base again, for a job that asks from inside the sandbox.
    pub fn fetch_the_base_for(&self, tree: &JobTree, tools: Tools) -> Result<()> {
        let commit = tools.publisher.fetch_base()?;
        tools.publisher.fetch_files(&commit)?;
        tools.publisher.fetch_submodules(&self.mirrors(), &commit)?;
        tree.update_the_base(&tools.publisher.base)
    }

    /// Makes the private git folder the tree's, with all that it needs of the base and of `wanted`.
    pub(super) fn open_inside(&self, tree: &JobTree, wanted: &str, tools: Tools) -> Result<()> {
        let Tools { commands, publisher } = tools;
        let layout = &tree.layout;
        let base = publisher.base.commit(&self.repo)?;
        let record = self.registry.record(&layout.key).unwrap_or_default();
        if record.fetched_for.as_ref() != Some(&base) {
            publisher.fetch_files(&base)?;
            self.registry.update(&layout.key, |record| record.fetched_for = Some(base))?;
        }
        let submodules = publisher.fetch_submodules(&self.mirrors(), wanted)?;
        tree.enter(&publisher.base, &submodules)?;
        let sandbox = &commands.executor.sandbox;
        if sandbox.is_on() {
            let settings = std::fs::read(layout.global_settings_file())?;
            for home in [Home::Agents, Home::Verdicts] {
                JobFolder::open(&sandbox.home(home))?.write(".gitconfig", &settings)?;
            }
        }
        Ok(())
    }

    /// Moves a clean tree to one of the clone's commits.
    pub(super) fn check_out(
        &self,
        tree: &JobTree,
        branch: Option<&str>,
        commit: &str,
        tools: Tools,
    ) -> Result<()> {
        self.fetch_files_for(tree, commit, tools)?;
        tree.check_out(branch, commit)
    }

    pub(super) fn fetch_files_for(&self, tree: &JobTree, commit: &str, tools: Tools) -> Result<()> {
        let record = self.registry.record(&tree.layout.key).unwrap_or_default();
        if record.fetched_for.as_deref() != Some(commit) {
            tools.publisher.fetch_files(commit)?;
            tools.publisher.fetch_submodules(&self.mirrors(), commit)?;
        }
        Ok(())
    }

    /// Takes the tree's lock once no job is at work on the other side of the sandbox. The shared
    /// tree cannot be moved under other jobs, so one that needs a blocker's commits waits too.
    fn wait_for(&self, key: &str, side: Side, context: &mut JobContext) -> Result<TreeLock<'_>> {
        let blockers = &context.job.assignment.commits.blockers;
        let mut has_said_so = false;
        loop {
            let lock = self.registry.lock(key);
            let Some(users) = self.registry.users(key) else { return Ok(lock) };
            if users.side == side
                && (key != SHARED || self.repo.holds_all(&self.layout(key).head()?, blockers)?)
            {
                return Ok(lock);
            }
            drop(lock);
            if !std::mem::replace(&mut has_said_so, true) {
                context.log.line("[Waiting for the other jobs in this tree to end.]");
            }
            context.job.control.check()?;
            std::thread::sleep(LOOK_AGAIN_AFTER);
        }
    }

    /// Returns the card's branch.
    fn bring_to_the_cards_commit(
        &self,
        tree: &JobTree,
        context: &mut JobContext,
    ) -> Result<String> {
        let job = &context.job.assignment;
        let (branch, commit) = branch::settle(&tree.layout, context)?;
        match self.open_or_make(tree, &commit, context) {
            // Only an agent can mend such a commit.
            Err(error) if error.is::<RefusedObjects>() && job.node_type == NodeType::Agent => {
                return Ok(branch);
            }
            opened => opened?,
        }
        tree.follow(Some(&branch))?;
        let salvage = branch::return_to(tree, &branch, job, &commit)?;
        context.announce(salvage);
        context.announce(tree.export()?);
        if !tree.inside.is_rebasing()? {
            CatchUp { trees: self, tree, branch: &branch, context }.run()?;
        }
        Ok(branch)
    }

    /// Brings the shared tree up to date, once for each run that finds it idle.
    fn refresh_the_shared_tree(&self, tree: &JobTree, context: &mut JobContext) -> Result<()> {
        let job = &context.job.assignment;
        let publisher = context.tools.publisher;
        let is_fresh = self.memory.lock().shared_tree_was_refreshed_for == job.run_id
            && job.commits.blockers.is_empty();
        let commit = if is_fresh {
            publisher.base.commit(&self.repo)?
        } else {
            branch::base_for(job, publisher)?
        };
        self.open_or_make(tree, &commit, context)?;
        tree.follow(None)?;
        if is_fresh {
            return Ok(());
        }
        let head = tree.inside.head()?;
        let mut kept = Vec::from_iter(tree.salvage_loose_files(SHARED)?);
        if head != commit {
            kept.extend(tree.salvage_commit(SHARED, &head)?);
            self.check_out(tree, None, &commit, context.tools)?;
            kept.extend(tree.export()?);
        }
        for salvage in kept {
            context.log.line(salvage);
        }
        self.memory.lock().shared_tree_was_refreshed_for = job.run_id;
        Ok(())
    }

    /// Opens the tree with whatever an interrupted job left in it, or makes it at `commit`.
    fn open_or_make(&self, tree: &JobTree, commit: &str, context: &mut JobContext) -> Result<()> {
        let key = &tree.layout.key;
        let is_whole = self.registry.record(key).is_none_or(|record| record.is_complete);
        if tree.layout.tree.exists() && is_whole {
            self.registry.update(key, |record| record.is_complete = true)?;
            self.open_inside(tree, commit, context.tools)?;
            context.announce(tree.export()?);
            return Ok(());
        }
        for name in self.make(tree, commit, context.tools)? {
            context.log.line(format!("[{name} is not in the checkout, so it was not copied.]"));
        }
        Ok(())
    }

    /// Makes the tree, detached at `commit`. Returns the paths to copy that the checkout lacks.
    fn make(&self, tree: &JobTree, commit: &str, tools: Tools) -> Result<Vec<String>> {
        let key = &tree.layout.key;
        self.registry.update(key, |record| {
            *record = Record { slot: record.slot, ..Record::default() };
        })?;
        tree.layout.create()?;
        self.open_inside(tree, commit, tools)?;
        tree.follow(None)?;
        self.check_out(tree, None, commit, tools)?;
        let mut missing = Vec::new();
        for name in &self.copy {
            let name = name.trim_end_matches('/');
            if self.repo.root.join(name).exists() {
                self.copy_in(key, name, tools)?;
            } else {
                missing.push(name.to_owned());
            }
        }
        tree.export()?;
        self.registry.update(key, |record| record.is_complete = true)?;
        Ok(missing)
    }

    fn copy_in(&self, key: &str, name: &str, tools: Tools) -> Result<()> {
        let source = self.repo.root.join(name).canonicalize()?;
        let tree = self.job_tree(key, tools.commands, std::slice::from_ref(&source))?;
        let slash = if source.is_dir() { "/" } else { "" };
        ensure!(
            tree.inside.ignores(&format!("{name}{slash}"))?,
            "{name} is not ignored on the card's branch, so an agent could commit it. Add it to \
             .gitignore on the base, or stop copying it."
        );
        tree.copy_in(&source, name)
    }
}
