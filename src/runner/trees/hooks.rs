//! The project's own scripts for a tree that a card takes, or gives back.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::runner::config::RunnerConfig;

const ARGUMENTS: &str =
    r#""$RELAY_WORKTREE" "$RELAY_REF" "$RELAY_BRANCH" "$RELAY_BASE" "$RELAY_CACHE_DIR""#;

/// The prepare and cleanup hooks. They come from the person's checkout, never from a card's branch.
pub struct TreeHooks {
    checkout: PathBuf,
    prepare: Option<PathBuf>,
    cleanup: Option<PathBuf>,
}

impl TreeHooks {
    pub fn of(config: &RunnerConfig, checkout: &Path) -> TreeHooks {
        TreeHooks {
            checkout: checkout.to_owned(),
            prepare: config.worktrees.prepare.clone(),
            cleanup: config.worktrees.cleanup.clone(),
        }
    }

    /// The prepare hook's path, if there is one. It is an error if the hook cannot be run.
    pub fn prepare(&self) -> Result<Option<PathBuf>> {
        self.find(self.prepare.as_deref(), "prepare")
    }

    /// The same for the cleanup hook.
    pub fn cleanup(&self) -> Result<Option<PathBuf>> {
        self.find(self.cleanup.as_deref(), "cleanup")
    }

    /// Whether there is a hook of either kind, even one that cannot be run.
    pub fn exist(&self) -> bool {
        !matches!((self.prepare(), self.cleanup()), (Ok(None), Ok(None)))
    }

    /// The shell line that makes a tree ready: the `prepare` hook, or else the board's command.
    ///
    /// The line starts in `folder`. The hook is the whole clone's, so it runs at the top of the tree.
    pub fn setup_line(&self, setup_command: Option<&str>, folder: &str) -> Result<Option<String>> {
        let Some(hook) = self.prepare()? else { return Ok(setup_command.map(str::to_owned)) };
        let mut command = setup_command.unwrap_or_default().to_owned();
        let mut to_the_top = "";
        if !folder.is_empty() {
            command.insert_str(0, r#"cd "$RELAY_WORKTREE/$RELAY_FOLDER" || exit; "#);
            to_the_top = r#"cd "$RELAY_WORKTREE" && "#;
        }
        let command = shlex::try_quote(&command)?;
        Ok(Some(format!("{to_the_top}RELAY_SETUP_COMMAND={command} {}", with_arguments(&hook)?)))
    }

    /// What a hook may read of the checkout: the hooks, and the files beside the usual ones.
    pub fn readable(&self) -> Vec<PathBuf> {
        let configured = self.prepare.iter().chain(&self.cleanup).map(PathBuf::as_path);
        configured.chain([Path::new(".relay")]).map(|path| self.checkout.join(path)).collect()
    }

    fn find(&self, configured: Option<&Path>, name: &str) -> Result<Option<PathBuf>> {
        let usual = PathBuf::from(format!(".relay/{name}-worktree.sh"));
        let path = self.checkout.join(configured.unwrap_or(&usual));
        if configured.is_none() && !path.exists() {
            return Ok(None);
        }
        ensure!(
            which::which(&path).is_ok(),
            "The {name} hook {} is missing or not executable. Correct its path, or run `chmod +x {}`.",
            path.display(),
            shlex::try_quote(&path.to_string_lossy())?
        );
        let script = std::fs::read(&path)?;
        let first_line = script.split(|byte| *byte == b'\n').next().unwrap_or_default();
        ensure!(
            !first_line.ends_with(b"\r"),
            "The {name} hook {} has Windows line ends. Save it with LF.",
            path.display()
        );
        Ok(Some(path))
    }
}

/// The shell line that runs a hook with its five arguments.
pub(super) fn with_arguments(hook: &Path) -> Result<String> {
    Ok(format!("{} {ARGUMENTS}", shlex::try_quote(&hook.to_string_lossy())?))
}
