//! Starts commands under a supervisor: inside the sandbox, or outside it with the person's
//! credentials. git's commands go through here too.
//!
//! This part joins the sandbox to the supervisor, and so is also where the sandbox is tried.

pub mod canaries;
mod confinement;
mod environment;
mod executor;
mod git_launcher;
mod in_tree;

pub use self::confinement::Confinement;
pub use self::environment::{BaseEnvironment, variables};
pub use self::executor::{CapturedOutput, CommandExecutor, JobCommands};
pub use self::git_launcher::SupervisedLauncher;
pub use self::in_tree::{CommandResult, PythonFolders, TreeCommands};
