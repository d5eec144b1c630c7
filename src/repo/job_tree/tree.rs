//! A tree together with the sandbox in which git runs on its private folder.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};

use super::layout::{PRIVATE_GIT_DIR, TreeLayout};
use crate::model::ids::{BranchName, CommitId};
use crate::repo::{Invocation, JobFolder, Launcher, WorkingTree};

/// A tree that jobs work in, and the sandbox that runs git on its private folder.
#[derive(Clone)]
pub struct JobTree {
    pub layout: TreeLayout,
    /// The tree as jobs see it.
    pub inside: WorkingTree,
    pub(super) sandbox: Arc<dyn Launcher>,
}

impl JobTree {
    /// Opens a tree. `sandbox` runs commands where they can write it and its private repository.
    pub fn new(layout: TreeLayout, sandbox: Arc<dyn Launcher>) -> JobTree {
        let git = layout
            .git_of(&layout.git_dir())
            .with_variable("GIT_CONFIG_GLOBAL", layout.global_settings_file())
            .through(Arc::clone(&sandbox));
        let inside = WorkingTree {
            path: layout.tree.clone(),
            git,
            common_dir: layout.git_common_dir(),
            git_dir: PRIVATE_GIT_DIR.into(),
        };
        JobTree { layout, inside, sandbox }
    }

    /// Moves a clean tree to `commit`, with its submodules: on `branch`, or else detached.
    pub fn check_out(&self, branch: Option<&BranchName>, commit: &CommitId) -> Result<()> {
        self.inside.check_out(branch, commit)?;
        self.inside.update_submodules()
    }

    /// Removes the locks of a git that was killed. No process of a job may be at work in the tree.
    pub fn remove_stale_locks(&self) -> Result<()> {
        let private = JobFolder::open(&self.layout.git_common_dir())?;
        let mut folders = vec![PathBuf::new(), PRIVATE_GIT_DIR.into(), "refs".into()];
        while let Some(folder) = folders.pop() {
            for path in private.entries(&folder)? {
                if path.extension().is_some_and(|extension| extension == "lock") {
                    private.remove(path)?;
                } else if path.starts_with("refs") && !path.starts_with("refs/tags") {
                    folders.push(path);
                }
            }
        }
        self.layout.remove_stale_locks_in_the_clone()
    }

    /// Copies a file or a folder into the tree. That is done in the sandbox, since the card may have
    /// a link on the way to that name.
    pub fn copy_in(&self, source: &Path, name: &str) -> Result<()> {
        let script = r#"mkdir -p -- "$(dirname -- "$2")" && cp -pRH -- "$1" "$2""#;
        let invocation = self.shell_script(script, vec![source.into(), name.into()]);
        let exit = self.sandbox.run(invocation, &mut std::io::sink())?;
        ensure!(exit.code == 0, "Could not copy {name}: {}", exit.errors.trim());
        Ok(())
    }

    /// The command that runs a shell script at the top of the tree.
    pub(super) fn shell_script(&self, script: &str, arguments: Vec<OsString>) -> Invocation {
        let mut argv = vec!["/bin/sh".into(), "-c".into(), script.into(), "sh".into()];
        argv.extend(arguments);
        Invocation { argv, directory: self.layout.tree.clone(), variables: Vec::new(), input: None }
    }
}
