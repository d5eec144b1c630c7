//! A command that is to be run, and how one has ended.

use std::ffi::OsString;
use std::fs::File;
use std::path::PathBuf;
use std::time::Duration;

use crate::runner::sandbox::{Policy, Variables};

/// A command, and all that it starts with.
pub struct LaunchSpec {
    pub argv: Vec<OsString>,
    pub variables: Variables,
    pub directory: PathBuf,
    /// Its standard input, which is otherwise empty.
    pub input: Option<File>,
    /// What it may reach. With none, it runs outside the sandbox.
    pub policy: Option<Policy>,
    pub time_limit: Duration,
}

/// How a command ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CommandEnding {
    /// Its exit code, or 128 and the number of the signal that killed it.
    Exited(i32),
    /// It was stopped at its time limit.
    TimedOut,
    /// It was stopped because it had printed nothing for too long.
    FellSilent,
}

impl CommandEnding {
    /// Its exit code, unless it was stopped.
    pub fn exit_code(self) -> Option<i32> {
        match self {
            CommandEnding::Exited(code) => Some(code),
            CommandEnding::TimedOut | CommandEnding::FellSilent => None,
        }
    }
}
