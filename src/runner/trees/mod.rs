//! The runner's trees: work trees, which cards take and give back; judging trees, in which the tests
//! run; and one that is shared. This part fills them, sets them up, brings them to the right commit,
//! takes in people's commits, and salvages them.
//!
//! [`Trees`] holds what is stored, such as the `registry` and the `card_notes`. Each thing that can be
//! done to a tree, such as `fill`, `enter` or `release`, is a file of methods on it.

mod adoption;
mod branch;
mod branch_action;
mod card_notes;
mod cargo;
mod catch_up;
mod cleanup;
mod context;
mod copies;
mod enter;
mod fetch;
mod fill;
mod give_back;
mod hooks;
mod idle;
mod ignored_files;
mod in_use;
mod inputs;
mod install;
mod judging;
mod large_outputs;
mod metadata;
mod own_branches;
mod own_commits;
mod python;
mod registry;
mod release;
mod revert_watch;
mod reverted;
mod rewound;
mod salvage;
mod set_up;
mod tries;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use parking_lot::Mutex;

pub use self::branch::obtain_commits;
use self::card_notes::CardNotesStore;
pub use self::context::{JobContext, TreeTools};
pub use self::hooks::TreeHooks;
pub use self::in_use::{HeadPosition, TreeInUse};
use self::inputs::SetUpInputs;
pub use self::judging::{CommitToJudge, JudgingTree};
use self::large_outputs::LargeOutputs;
use self::metadata::TreeMetadata;
use self::own_commits::OwnCommits;
use self::registry::{COLD, TreeRegistry};
pub use self::registry::{SandboxSide, TreePool};
use self::revert_watch::RevertWatch;
pub use self::reverted::start_of_a_landing;
use self::salvage::ExpiringSalvage;
pub use self::set_up::{SetUpFailure, SetUpRequest};
use crate::client::home;
use crate::model::ids::RunId;
use crate::model::protocol::HeldTree;
use crate::model::repository::CommandsPlace;
use crate::repo::Repo;
use crate::repo::job_tree::{JobTree, TreeLayout};
use crate::runner::commands::{PythonFolders, SupervisedLauncher, TreeCommands, variables};
use crate::runner::config::RunnerConfig;
use crate::runner::sandbox::{ExtraAccess, HomeKind};

/// The ports that trees are given. They are below the range that Linux hands out to outgoing
/// connections.
pub const PORTS: std::ops::Range<u32> = 20_000..32_000;
const PORTS_PER_RUNNER: u32 = 200;
const PORT_BLOCKS: u32 = (PORTS.end - PORTS.start) / PORTS_PER_RUNNER;
const PORTS_PER_SLOT: u32 = 10;

/// All the trees that a runner has for one repository of one board.
pub struct Trees {
    pub folder: PathBuf,
    /// The path from the top of a tree to the repository. It is empty for a whole clone.
    pub repository_folder: String,
    /// Which of the blocks of [`PORTS`] its trees' ports are in.
    pub port_block: u32,
    pub hooks: TreeHooks,
    pub own_commits: OwnCommits,
    pub revert_watch: RevertWatch,
    pub expiring_salvage: ExpiringSalvage,
    pub notes: CardNotesStore,
    repo: Repo,
    /// Names this clone, its folder and the board together.
    clone_and_board: String,
    /// Ignored paths that each new tree is given from the checkout.
    copy: Vec<String>,
    max_retained_failed: usize,
    /// How many idle trees each pool keeps.
    max_idle: usize,
    object_folders: Vec<PathBuf>,
    registry: TreeRegistry,
    inputs: SetUpInputs,
    pub large_outputs: LargeOutputs,
    unstored: Mutex<UnstoredState>,
}

/// What is known of the trees, and is not stored.
#[derive(Default)]
struct UnstoredState {
    commands_place: CommandsPlace,
    shared_tree_was_refreshed_for: Option<RunId>,
    /// The name of the base, or the id of the parent's commit, that the shared tree was last put on.
    shared_tree_is_on: String,
    /// The judging trees that are in use, by their names.
    judging: BTreeMap<String, JobTree>,
    /// Removals that have failed. Each is tried again and again, but told only once.
    reported_failures: BTreeSet<String>,
}

impl Trees {
    /// Reads the trees' records.
    ///
    /// `parent` holds a folder of trees for each clone and board. `state` is the runner's own.
    pub fn open(
        repo: &Repo,
        repository_folder: &str,
        config: &RunnerConfig,
        parent: &Path,
        clone_and_board: &str,
        state: &Path,
    ) -> Result<Trees> {
        home::create_private_folder(&parent.join(clone_and_board))?;
        let folder = parent.join(clone_and_board).canonicalize()?;
        ensure!(
            config.worktree_dir.is_none() || !folder.starts_with(&repo.root),
            "worktree_dir is inside the checkout, where tools would find its files. Choose a \
             folder outside."
        );
        // Runners on one machine mostly start from different ports.
        let port_block = u32::from_str_radix(clone_and_board, 16).unwrap_or_default() % PORT_BLOCKS;
        Ok(Trees {
            folder,
            repository_folder: repository_folder.to_owned(),
            port_block,
            hooks: TreeHooks::of(config, &repo.root),
            own_commits: OwnCommits::in_folder(state),
            revert_watch: RevertWatch::in_folder(state),
            expiring_salvage: ExpiringSalvage::in_folder(state),
            notes: CardNotesStore::in_folder(state),
            repo: repo.clone(),
            clone_and_board: clone_and_board.to_owned(),
            copy: config.copy.clone(),
            max_retained_failed: config.max_retained_failed,
            max_idle: config.max_idle_trees(),
            object_folders: repo.object_folders()?,
            registry: TreeRegistry::open(state)?,
            inputs: SetUpInputs::open(state)?,
            large_outputs: LargeOutputs::in_folder(state),
            unstored: Mutex::default(),
        })
    }

    /// Notes where the repository's commands are changed, for the advice on one that fails.
    pub fn set_commands_place(&self, place: CommandsPlace) {
        self.unstored.lock().commands_place = place;
    }

    /// Moves on to the next block of ports that is not among these, if there is one.
    pub fn avoid_port_blocks(&mut self, taken: &[u32]) {
        let mut blocks = (0..PORT_BLOCKS).map(|step| (self.port_block + step) % PORT_BLOCKS);
        self.port_block = blocks.find(|block| !taken.contains(block)).unwrap_or(self.port_block);
    }

    /// The names of the trees that a runner with this state folder knows of.
    pub fn known_in(state: &Path) -> Result<Vec<String>> {
        Ok(TreeRegistry::open(state)?.records().into_keys().collect())
    }

    /// The cards' work trees, for the board.
    pub fn held(&self) -> Vec<HeldTree> {
        let mut held = Vec::new();
        for (name, record) in self.registry.records() {
            let Some(card_ref) = record.card.clone() else { continue };
            if card_ref.is_empty() || name == COLD || record.only_runs_commits() {
                continue;
            }
            let state = match record.retained_at {
                Some(_) => "retained",
                None if self.registry.users(&name).is_some() => "running",
                None => "bound",
            };
            let path = self.folder.join(&name).to_string_lossy().into_owned();
            held.push(HeldTree { card_ref, state: state.to_owned(), path: Some(path) });
        }
        held
    }

    /// The commands of a tree, with the variables that describe it and the card.
    pub fn commands_in<'a>(
        &self,
        layout: &TreeLayout,
        card_ref: &str,
        branch: &str,
        tools: TreeTools<'a>,
    ) -> TreeCommands<'a> {
        let (slot, port) = self.slot_and_port(&layout.key);
        let variables = variables([
            ("RELAY_REF", card_ref.into()),
            ("RELAY_BRANCH", branch.into()),
            ("RELAY_BASE", tools.publisher.base.to_string().into()),
            ("RELAY_WORKTREE", layout.tree.clone().into()),
            ("RELAY_FOLDER", self.repository_folder.clone().into()),
            ("RELAY_SLOT", slot.to_string().into()),
            ("RELAY_PORT", port.to_string().into()),
        ]);
        let mut access = self.access(layout);
        let user_base = self.metadata_of(&layout.key).python_user_base();
        let has_a_user_base = tools.commands.executor.sandbox.is_on() && user_base.exists();
        let python_path = python::path_for(layout);
        let python = PythonFolders {
            first_on_the_path: python_path.exists().then_some(python_path),
            user_base: has_a_user_base.then_some(user_base),
        };
        access.write.extend(python.user_base.clone());
        TreeCommands {
            commands: tools.commands,
            layout: layout.clone(),
            access,
            variables,
            python,
            commands_place: self.unstored.lock().commands_place.clone(),
            socket: None,
        }
    }

    /// What a command needs in order to work in a tree.
    fn access(&self, layout: &TreeLayout) -> ExtraAccess {
        let mut read = self.object_folders.clone();
        read.extend([layout.settings(), self.mirrors()]);
        ExtraAccess { read, write: vec![layout.tree.clone(), layout.git_common_dir()] }
    }

    /// A tree's number, and the first of its ports.
    fn slot_and_port(&self, name: &str) -> (u32, u32) {
        let slot = self.registry.record(name).unwrap_or_default().slot;
        (slot, PORTS.start + self.port_block * PORTS_PER_RUNNER + slot * PORTS_PER_SLOT)
    }

    fn layout(&self, name: &str) -> TreeLayout {
        let card = self.registry.record(name).and_then(|record| record.card);
        TreeLayout {
            repo: self.repo.clone(),
            key: name.to_owned(),
            owner: card.unwrap_or_else(|| name.to_owned()),
            name: format!("relay-{}-{name}", self.clone_and_board),
            tree: self.folder.join(name),
            private: self.folder.join(".private").join(name),
            repository_folder: self.repository_folder.clone(),
        }
    }

    fn metadata_of(&self, name: &str) -> TreeMetadata {
        TreeMetadata { folder: self.folder.join(".kept").join(name) }
    }

    /// A tree whose git runs in the sandbox, and which no editor has any longer. In a work tree, that
    /// git obeys settings which an agent may have written, so it never gets the verdicts' home.
    fn job_tree(&self, name: &str, tools: TreeTools, also_read: &[PathBuf]) -> Result<JobTree> {
        let commands = tools.commands;
        let mut layout = self.layout(name);
        layout.repo = tools.publisher.repo.clone();
        layout.move_back_from_an_editor()?;
        let mut access = self.access(&layout);
        access.read.extend_from_slice(also_read);
        let home = self.usual_home_of(name);
        let confinement = commands.confine(home, access)?;
        Ok(JobTree::new(layout, SupervisedLauncher::inside(&confinement, &commands.control)))
    }

    fn is_for_judging(&self, name: &str) -> bool {
        name == COLD || self.registry.record(name).is_some_and(|record| record.only_runs_commits())
    }

    fn usual_home_of(&self, name: &str) -> HomeKind {
        let is_for_a_verdict = self.is_for_judging(name) && !self.is_for_previews(name);
        if is_for_a_verdict { HomeKind::Judging } else { HomeKind::Agents }
    }

    fn is_for_previews(&self, name: &str) -> bool {
        self.registry.record(name).is_some_and(|record| record.pool == Some(TreePool::Preview))
    }

    /// The card whose preview runs in this folder, or in one above it.
    pub fn card_previewed_in(&self, folder: &Path) -> Option<String> {
        let name = folder.strip_prefix(&self.folder).ok()?.iter().next()?.to_str()?;
        if !self.is_for_previews(name) {
            return None;
        }
        self.registry.record(name)?.card
    }

    /// The folder of the copies of submodules.
    fn mirrors(&self) -> PathBuf {
        self.folder.join(".submodules")
    }
}
