//! The ignored files that each tree is given from the checkout.

use std::path::Path;

use anyhow::{Result, bail, ensure};

use super::{TreeTools, Trees, python};
use crate::model::text;
use crate::repo::job_tree::JobTree;
use crate::runner::link::JobLog;

impl Trees {
    pub(super) fn copy_files_into(
        &self,
        tree: &JobTree,
        tools: TreeTools,
        log: &mut JobLog,
    ) -> Result<()> {
        for name in &self.copy {
            let name = name.trim_end_matches('/');
            if self.repo.root.join(name).exists() {
                self.copy_in(&tree.layout.key, name, tools)?;
            } else {
                log.line(format!("[{name} is not in the checkout, so it was not copied.]"));
            }
        }
        Ok(())
    }

    /// A digest that changes when any of those files does.
    pub(super) fn digest_of_copies(&self) -> Result<String> {
        let mut description = String::new();
        for name in &self.copy {
            let path = self.repo.root.join(name);
            if path.exists() {
                describe(&path.canonicalize()?, &mut description)?;
            }
        }
        Ok(text::digest(description))
    }

    fn copy_in(&self, tree_name: &str, name: &str, tools: TreeTools) -> Result<()> {
        let source = self.repo.root.join(name).canonicalize()?;
        if let Some(other) = tools.commands.executor.sandbox.other_clone_in(&source) {
            bail!(
                "{name} cannot be copied into worktrees, since {} is another repository's. Copy \
                 only the files that are needed.",
                other.display()
            );
        }
        let tree = self.job_tree(tree_name, tools, std::slice::from_ref(&source))?;
        let slash = if source.is_dir() { "/" } else { "" };
        ensure!(
            tree.inside.ignores(&format!("{name}{slash}"))?,
            "{name} is not ignored on the card's branch, so an agent could commit it. Add it to \
             .gitignore on the base, or stop copying it."
        );
        tree.copy_in(&source, name)?;
        let files = tree.inside.files()?;
        python::move_a_virtual_environment(&files, name.as_ref(), &self.repo.root)
    }
}

/// Adds a line for each file at or below a path.
fn describe(path: &Path, description: &mut String) -> Result<()> {
    let metadata = path.symlink_metadata()?;
    if !metadata.is_dir() {
        *description +=
            &format!("{} {} {:?}\n", path.display(), metadata.len(), metadata.modified()?);
        return Ok(());
    }
    for entry in path.read_dir()? {
        let entry = entry?;
        // The person's own runs write these all the time.
        if !["__pycache__", ".cache"].iter().any(|name| entry.file_name() == *name) {
            describe(&entry.path(), description)?;
        }
    }
    Ok(())
}
