//! The runner: claims jobs, runs them in trees and in the sandbox, and reports. It knows nothing of
//! stages or flows, names no agent CLI, and reaches the board only over HTTP.
//!
//! Each module here is a part that owns its state, and uses only the parts before it in this order:
//! `secrets`, `sandbox`, `config`, `supervisor`, `publisher`, `link`, `commands`, `harnesses`,
//! `trees`, `job`, `clones`, `issues`, `loops`, `startup`.

mod clones;
pub mod commands;
mod config;
pub mod harnesses;
pub mod issues;
pub mod job;
pub mod link;
mod loops;
pub mod publisher;
pub mod sandbox;
mod secrets;
mod startup;
pub mod supervisor;
pub mod trees;

pub use self::clones::{
    CloneChange, ReadyClone, RunnerSetup, check_sign_ins, recognise_by_commits, try_the_sandbox,
};
pub use self::commands::canaries;
pub use self::config::{PATH as CONFIG_PATH, RunnerConfig};
pub use self::link::update;
pub use self::loops::{RunnerEvent, RunnerExit, RunnerOptions, events};
pub use self::secrets::Masker;
pub use self::startup::{LeftOnDisk, RunnerClones, left_on_disk, run};
