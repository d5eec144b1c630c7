//! Tries what a runner will need of this clone, without changing it.

use anyhow::{Result, ensure};

use super::{Repo, brief};

impl Repo {
    /// What sets it apart from a plain clone, in words.
    pub fn kinds(&self) -> Vec<&'static str> {
        let says = |arguments: &[&str]| {
            self.git().run(arguments).is_ok_and(|answer| answer.ends_with("true"))
        };
        let kinds = [
            ("bare", says(&["rev-parse", "--is-bare-repository"])),
            ("shallow", says(&["rev-parse", "--is-shallow-repository"])),
            ("partial", says(&["config", "--get-regexp", r"^remote\..*\.promisor$"])),
            ("sparse", says(&["config", "core.sparseCheckout"])),
            ("with submodules", self.root.join(".gitmodules").exists()),
            ("with LFS", self.uses_lfs()),
        ];
        kinds.into_iter().filter_map(|(kind, is_so)| is_so.then_some(kind)).collect()
    }

    pub fn uses_lfs(&self) -> bool {
        self.git().head_uses_lfs()
    }

    pub fn try_to_fetch(&self, remote: &str, branch: &str) -> Result<()> {
        let listing = ["ls-remote", "--exit-code", "--", remote, &format!("refs/heads/{branch}")];
        let (status, said) = brief::run(&mut self.reaching(remote, self.git())?.command(&listing))?;
        ensure!(
            status.success(),
            "{}",
            if said.is_empty() { format!("{remote} has no branch {branch}") } else { said }
        );
        Ok(())
    }

    /// Says whether commits are signed here. The trial commit goes to a folder of its own.
    pub fn try_to_sign(&self) -> Result<bool> {
        let signs = self.git().run(&["config", "--type=bool", "commit.gpgSign"]);
        if !signs.is_ok_and(|answer| answer == "true") {
            return Ok(false);
        }
        let objects = tempfile::tempdir()?;
        let empty_tree = self.git().run(&["hash-object", "-t", "tree", "--stdin"])?;
        let (status, said) = brief::run(
            self.git()
                .command(&["commit-tree", "-S", "-m", "A trial", &empty_tree])
                .env("GIT_OBJECT_DIRECTORY", objects.path()),
        )?;
        ensure!(status.success(), "{said}");
        Ok(true)
    }
}
