//! Carries commits between clones in a file, so that nothing has to be pushed.

use std::path::Path;

use anyhow::Result;

use super::Repo;
use crate::model::ids::{CommitId, random_hex};

impl Repo {
    /// Writes all that lies after `fork`, up to `tip`, and returns the file's size.
    pub fn write_bundle(&self, fork: &CommitId, tip: &CommitId, file: &Path) -> Result<u64> {
        // A bundle is made from a ref, and the card's branch could move while this is written.
        let reference = format!("refs/relay/bundling/{}", random_hex(8));
        self.set_ref(&reference, tip)?;
        let range = format!("{fork}..{reference}");
        let written =
            self.git().run(&["bundle", "create", "--quiet", &file.to_string_lossy(), &range]);
        self.delete_ref(&reference)?;
        written?;
        Ok(file.metadata()?.len())
    }

    /// Adds the bundle's commits, and no ref.
    pub fn read_bundle(&self, file: &Path) -> Result<()> {
        self.git().run(&["bundle", "unbundle", &file.to_string_lossy()])
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::path::PathBuf;
    use std::sync::Arc;

    use super::*;
    use crate::repo::TransferWatchdog;
    use crate::repo::launcher::{CommandExit, DirectLauncher, Invocation, Launcher};

    /// Finishes adding a worktree, once git has failed on the half of it.
    struct SlowWorktree {
        commondir: PathBuf,
    }

    impl Launcher for SlowWorktree {
        fn run(&self, command: Invocation, output: &mut (dyn Write + Send)) -> Result<CommandExit> {
            let is_half_made = std::fs::read(&self.commondir)?.is_empty();
            let exit = DirectLauncher.run(command, output)?;
            assert_eq!(exit.code != 0, is_half_made, "{}", exit.errors);
            std::fs::write(&self.commondir, "../..\n")?;
            Ok(exit)
        }

        fn run_watched(
            &self,
            command: Invocation,
            watchdog: &TransferWatchdog,
            output: &mut (dyn Write + Send),
        ) -> Result<Option<CommandExit>> {
            DirectLauncher.run_watched(command, watchdog, output)
        }
    }

    #[test]
    fn a_bundle_is_read_while_a_worktree_is_being_added() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("a.txt"), "a").unwrap();
        let author = [("user.name", "Ada"), ("user.email", "ada@example.com")];
        let repo = Repo::create(folder.path(), &author, "First").unwrap();
        let git = repo.git();
        git.run(&["commit", "--allow-empty", "--message", "Second"]).unwrap();
        git.run(&["bundle", "create", "second.bundle", "HEAD~..HEAD"]).unwrap();
        git.run(&["worktree", "add", "--detach", "other"]).unwrap();
        let commondir = repo.common_dir.join("worktrees/other/commondir");
        std::fs::write(&commondir, "").unwrap();

        let git = git.through(Arc::new(SlowWorktree { commondir }));
        git.run(&["bundle", "unbundle", "second.bundle"]).unwrap();
    }
}
