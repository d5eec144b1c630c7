//! One clone of a runner, with the parts for each of its repositories.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;

use super::setup::RunnerSetup;
use crate::client::home;
use crate::model::protocol::{AssignedRepo, RunnerClone};
use crate::model::repository::CloneIdentity;
use crate::model::repository::CommandsPlace;
use crate::model::text;
use crate::runner::commands::CommandExecutor;
use crate::runner::harnesses::Harnesses;
use crate::runner::job::{self, RunnerParts};
use crate::runner::link::{BoardLink, Outbox};
use crate::runner::publisher::Publisher;
use crate::runner::supervisor::Sweeper;
use crate::runner::trees::Trees;

/// The file that lists the folders of a clone which have been repositories of a board.
const FOLDERS: &str = "folders.json";

/// A clone that is locked, and whose sandbox has been tried.
pub struct ReadyClone {
    pub setup: Arc<RunnerSetup>,
    pub executor: CommandExecutor,
    /// What the board is told of it.
    pub description: RunnerClone,
}

/// What all of a runner's clones share.
pub(super) struct SharedParts {
    pub board_id: String,
    pub link: Arc<BoardLink>,
    /// Those of the first clone. Each other's share what is known of the CLIs with these.
    pub harnesses: Arc<Harnesses>,
    /// The blocks of ports that its repositories' trees have.
    pub port_blocks: Mutex<Vec<u32>>,
}

/// A clone that a runner serves. It stays locked for as long as this lasts.
pub struct ServedClone {
    pub id: String,
    pub setup: Arc<RunnerSetup>,
    pub executor: Arc<CommandExecutor>,
    pub harnesses: Arc<Harnesses>,
    pub(super) description: RunnerClone,
    shared: Arc<SharedParts>,
    /// By the folder's path from the top, which for the whole clone is empty. A folder that is no
    /// longer a repository stays, since it may still have trees.
    parts: Mutex<BTreeMap<String, Arc<RunnerParts>>>,
    _sweeper: Sweeper,
}

impl ReadyClone {
    /// Tries the sandbox of a clone that has been locked.
    pub fn new(setup: Arc<RunnerSetup>) -> Result<ReadyClone> {
        let RunnerSetup { repo, base, .. } = &*setup;
        let description = RunnerClone {
            identity: repo.identity(base)?,
            base: Some(base.branch.to_string()),
            follows_the_default_branch: base.followed_remote(repo)?.is_some(),
            has_no_remote: base.remote.is_none(),
        };
        let executor = setup.executor(&setup.folder)?;
        Ok(ReadyClone { setup, executor, description })
    }
}

impl ServedClone {
    pub fn identity(&self) -> &CloneIdentity {
        &self.description.identity
    }

    /// Opens the state of the whole clone, and of each folder that it has served for this board.
    pub(super) fn open(ready: ReadyClone, shared: &Arc<SharedParts>) -> Result<ServedClone> {
        let ReadyClone { setup, executor, description } = ready;
        let harnesses = shared.harnesses.for_clone(setup.repo.root.clone(), setup.clis_folder());
        let sweeper = executor.supervisor.start_a_sweeper()?;
        let clone = ServedClone {
            id: setup.repo.id()?,
            setup,
            executor: Arc::new(executor),
            harnesses: Arc::new(harnesses),
            description,
            shared: Arc::clone(shared),
            parts: Mutex::default(),
            _sweeper: sweeper,
        };
        let mut folders = vec![String::new()];
        folders.extend(clone.recorded_folders()?);
        for folder in folders {
            let parts = clone.make_parts(&folder)?;
            clone.parts.lock().insert(folder, Arc::new(parts));
        }
        Ok(clone)
    }

    /// Deals with what an earlier runner left: its temporary files, sign-ins, trees and results.
    pub fn recover(&self) -> Result<()> {
        self.executor.sandbox.remove_old_temporary_folders();
        self.harnesses.sync_sign_ins();
        for parts in self.all_parts() {
            if parts.shells.exists() {
                std::fs::remove_dir_all(&parts.shells)?;
            }
            parts.trees.repair()?;
            job::deliver_saved_results(&parts)?;
        }
        Ok(())
    }

    /// The parts for one of the repositories that the clone is of.
    pub fn parts_for(&self, repo: &AssignedRepo) -> Result<Arc<RunnerParts>> {
        let parts = self.parts_in(repo.folder.as_deref().unwrap_or_default())?;
        parts.trees.set_commands_place(CommandsPlace::of(repo.id, &repo.name));
        Ok(parts)
    }

    fn parts_in(&self, folder: &str) -> Result<Arc<RunnerParts>> {
        let mut all = self.parts.lock();
        if let Some(parts) = all.get(folder) {
            return Ok(Arc::clone(parts));
        }
        // The next runner must find its results before the board has named any repository.
        let mut folders = self.recorded_folders()?;
        folders.push(folder.to_owned());
        home::write_private(&self.state_of("").join(FOLDERS), &serde_json::to_vec(&folders)?)?;

        let parts = Arc::new(self.make_parts(folder)?);
        all.insert(folder.to_owned(), Arc::clone(&parts));
        Ok(parts)
    }

    pub fn all_parts(&self) -> Vec<Arc<RunnerParts>> {
        self.parts.lock().values().cloned().collect()
    }

    fn recorded_folders(&self) -> Result<Vec<String>> {
        Ok(home::read_json(&self.state_of("").join(FOLDERS))?.unwrap_or_default())
    }

    /// A short name for this clone, one of its folders and the board together.
    fn key_of(&self, folder: &str) -> String {
        let mut words = format!("{} {}", self.id, text::digest(&self.shared.board_id));
        if !folder.is_empty() {
            words += &format!(" {folder}");
        }
        text::short_sha(&text::digest(words)).to_owned()
    }

    fn state_of(&self, folder: &str) -> PathBuf {
        self.setup.folder.join(self.key_of(folder))
    }

    fn make_parts(&self, folder: &str) -> Result<RunnerParts> {
        let RunnerSetup { repo, base, config, .. } = &*self.setup;
        let state = self.state_of(folder);
        home::create_private_folder(&state)?;
        let parent = self.setup.trees_parent();
        let mut trees = Trees::open(repo, folder, config, &parent, &self.key_of(folder), &state)?;
        let mut port_blocks = self.shared.port_blocks.lock();
        trees.avoid_port_blocks(&port_blocks);
        port_blocks.push(trees.port_block);
        Ok(RunnerParts {
            config: config.clone(),
            link: Arc::clone(&self.shared.link),
            outbox: Outbox::in_folder(&state),
            executor: Arc::clone(&self.executor),
            trees: Arc::new(trees),
            harnesses: Arc::clone(&self.harnesses),
            publisher: Publisher::new(repo.clone(), base.clone()),
            listings: Mutex::default(),
            shells: state.join("shells"),
            terminals: self.setup.folder.join(job::terminal::socket::FOLDER),
            state,
            test_runs: Default::default(),
            base_results: Default::default(),
            suite_runs: Default::default(),
            refusals: Mutex::default(),
        })
    }
}
