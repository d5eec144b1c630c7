//! The project's own scripts for a tree that has been made, or is about to go.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};

use crate::model::protocol::Assignment;
use crate::model::text;
use crate::repo::Tree;
use crate::runner::inventory::find_program;
use crate::runner::process::Ending;
use crate::runner::{Config, Runner};

const CLEANUP_TIME_MAX: Duration = Duration::from_secs(120);
const OUTPUT_SHOWN_BYTES: usize = 1024;

impl Runner {
    /// The shell line that makes a tree ready: the `prepare` hook, or else the board's command.
    pub(super) fn setup_line(&self, job: &Assignment) -> Result<Option<String>> {
        let Some(hook) = self.config.prepare_hook(&self.repo.root)? else {
            return Ok(job.setup_command.clone());
        };
        let command = shlex::try_quote(job.setup_command.as_deref().unwrap_or_default())?;
        Ok(Some(format!("RELAY_SETUP_COMMAND={command} {}", with_arguments(&hook)?)))
    }

    /// A hook that fails must not keep a tree for ever.
    pub(super) fn run_cleanup_hook(&self, tree: &Tree, card_ref: &str) {
        let run = || {
            let Some(hook) = self.config.cleanup_hook(&self.repo.root)? else {
                return Ok(());
            };
            let variables = [
                ("RELAY_WORKTREE", tree.path.clone().into()),
                ("RELAY_REF", card_ref.into()),
                ("RELAY_BRANCH", tree.branch()?.unwrap_or_default().into()),
                ("RELAY_SLOT", self.trees.slot_of(card_ref).to_string().into()),
            ];
            let argv = ["/bin/sh", "-c", &with_arguments(&hook)?].map(Into::into).into();
            let (ending, printed) =
                self.run_errand(argv, &tree.path, &[], variables, CLEANUP_TIME_MAX)?;
            ensure!(
                ending == Ending::Exited(0),
                "{} failed. {}",
                hook.display(),
                text::tail(&printed, OUTPUT_SHOWN_BYTES).trim()
            );
            Ok(())
        };
        run().unwrap_or_else(|error| log::warn!("{card_ref}: {error:#}"));
    }
}

impl Config {
    pub fn prepare_hook(&self, checkout: &Path) -> Result<Option<PathBuf>> {
        hook(checkout, self.worktrees.prepare.as_deref(), "prepare")
    }

    pub fn cleanup_hook(&self, checkout: &Path) -> Result<Option<PathBuf>> {
        hook(checkout, self.worktrees.cleanup.as_deref(), "cleanup")
    }
}

fn hook(checkout: &Path, configured: Option<&Path>, name: &str) -> Result<Option<PathBuf>> {
    let usual = PathBuf::from(format!(".relay/{name}-worktree.sh"));
    let path = checkout.join(configured.unwrap_or(&usual));
    if configured.is_none() && !path.exists() {
        return Ok(None);
    }
    ensure!(
        find_program(&path.to_string_lossy()).is_some(),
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

fn with_arguments(hook: &Path) -> Result<String> {
    let arguments =
        r#""$RELAY_WORKTREE" "$RELAY_REF" "$RELAY_BRANCH" "$RELAY_BASE" "$RELAY_CACHE_DIR""#;
    Ok(format!("{} {arguments}", shlex::try_quote(&hook.to_string_lossy())?))
}
