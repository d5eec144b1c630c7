//! Git, with one function for each operation: the person's clone, its remotes, and the trees that
//! jobs work in.
//!
//! "There is no such thing" is a value here, and any other failure is an error. The person's own
//! checkout, index, stash and current branch change only where a function says so.

mod attributes;
mod authorship;
mod base;
mod base_update;
mod bundle;
mod change;
mod checkout;
mod clone;
mod commit_files;
mod config;
mod contents;
mod earlier_versions;
mod files;
mod git;
mod head;
mod history;
mod identity;
mod job_folder;
pub mod job_tree;
mod landings;
mod launcher;
mod mix;
mod outage;
pub mod quick_command;
mod rebase;
mod refs;
mod remote;
mod rewrite;
mod salvage;
mod special_cases;
mod status;
mod submodules;
mod take_in;
mod tracked_paths;
mod transfer;
mod transplant;
mod tree;
mod untracked;
mod url;
mod watchdog;
mod worktrees;

pub use self::base::BaseBranch;
pub use self::clone::Repo;
pub use self::commit_files::CommitFiles;
pub use self::config::CloneKind;
pub use self::files::{bytes_in, read_if_there, remove_folder};
pub use self::git::{Git, GitFailure};
pub use self::head::ReflogEntry;
pub use self::job_folder::JobFolder;
pub use self::launcher::{
    CommandExit, DirectLauncher, Invocation, Launcher, REDIRECTING_VARIABLES,
};
pub use self::mix::FileSource;
pub use self::outage::RemoteOutage;
pub use self::rebase::{MergeOutcome, RebaseOutcome};
pub use self::remote::Remote;
pub use self::salvage::Salvage;
pub use self::submodules::{Submodule, SubmoduleMirrors};
pub use self::take_in::TakeInPlan;
pub use self::tracked_paths::{ChangedPath, TrackedPaths};
pub use self::transplant::Transplant;
pub use self::tree::WorkingTree;
pub use self::untracked::{UntrackedFiles, UntrackedSnapshot};
pub use self::url::without_credentials;
pub use self::watchdog::TransferWatchdog;
