//! Gives a tree the person's git hooks: one copy in its private repository, for jobs' own commits,
//! and one that no job can write, for the git of shell nodes.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use cap_std::fs::MetadataExt;

use super::TreeLayout;
use crate::repo::JobFolder;

/// The files of a folder of hooks, by their paths in it.
type HookFiles = BTreeMap<PathBuf, HookFile>;

/// A hook, or a file that lies beside the hooks.
struct HookFile {
    content: Vec<u8>,
    is_executable: bool,
}

impl TreeLayout {
    /// The copy of the person's hooks that no job can write.
    pub(super) fn persons_hooks(&self) -> PathBuf {
        self.settings().join("hooks")
    }

    /// Brings both copies up to date. `source` is the person's folder of hooks, unless that is a part
    /// of the tree.
    pub(super) fn lend_hooks(&self, private: &JobFolder, source: Option<&Path>) -> Result<()> {
        let mut hooks = HookFiles::new();
        if let Some(source) = source {
            read_into(&mut hooks, source, "".as_ref())?;
        }
        let mut earlier = HookFiles::new();
        read_into(&mut earlier, &self.persons_hooks(), "".as_ref())?;

        let settings = JobFolder::open(&self.settings())?;
        for name in earlier.keys().filter(|name| !hooks.contains_key(*name)) {
            private.remove(Path::new("hooks").join(name))?;
            settings.remove(Path::new("hooks").join(name))?;
        }
        for (name, hook) in hooks {
            let hook = HookFile { content: self.for_this_tree(hook.content), ..hook };
            let path = Path::new("hooks").join(&name);
            hook.put_in(private, &path)?;
            hook.put_in(&settings, &path)?;
        }
        Ok(())
    }

    /// A hook with the tree's path in place of the checkout's. Some installers write the path of a
    /// program in the checkout into their hooks, and a job can reach only its own tree's.
    fn for_this_tree(&self, hook: Vec<u8>) -> Vec<u8> {
        let checkout = &self.repo.root;
        if std::env::home_dir().as_ref() == Some(checkout) {
            return hook;
        }
        match String::from_utf8(hook) {
            Ok(script) => {
                let tree = format!("{}/", self.tree.display());
                script.replace(&format!("{}/", checkout.display()), &tree).into_bytes()
            }
            Err(error) => error.into_bytes(),
        }
    }
}

impl HookFile {
    /// Writes it under this name, unless the folder has it there already.
    fn put_in(&self, folder: &JobFolder, name: &Path) -> Result<()> {
        let mode = if self.is_executable { 0o700 } else { 0o600 };
        if let Some(metadata) = folder.metadata(name)?
            && metadata.is_file()
            && metadata.mode() & 0o777 == mode
            && folder.read(name, self.content.len() + 1)?.as_ref() == Some(&self.content)
        {
            return Ok(());
        }
        folder.write_from(name, self.content.as_slice(), mode)
    }
}

/// Adds the files at or below `source`, less hidden ones and samples, under the path `name`.
fn read_into(files: &mut HookFiles, source: &Path, name: &Path) -> Result<()> {
    if source.is_dir() {
        for entry in source.read_dir()? {
            let entry = entry?;
            if !entry.file_name().to_string_lossy().starts_with('.') {
                read_into(files, &entry.path(), &name.join(entry.file_name()))?;
            }
        }
    } else if source.is_file() && source.extension().is_none_or(|extension| extension != "sample") {
        let is_executable = source.metadata()?.permissions().mode() & 0o111 != 0;
        files.insert(name.to_owned(), HookFile { content: std::fs::read(source)?, is_executable });
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hook_is_written_again_only_if_it_differs() {
        let top = tempfile::tempdir().unwrap();
        let folder = JobFolder::open(top.path()).unwrap();
        let hook = HookFile { content: b"exit 1".to_vec(), is_executable: true };
        let name = Path::new("pre-commit");
        let metadata = || folder.metadata(name).unwrap().unwrap();
        hook.put_in(&folder, name).unwrap();
        let first = metadata().ino();
        hook.put_in(&folder, name).unwrap();
        assert_eq!(metadata().ino(), first);

        for (content, mode) in [("exit 0", 0o700), ("exit 1 & true", 0o700), ("exit 1", 0o600)] {
            folder.write_from(name, content.as_bytes(), mode).unwrap();
            hook.put_in(&folder, name).unwrap();
            assert_eq!(folder.read(name, 100).unwrap().unwrap(), hook.content);
            assert_eq!(metadata().mode() & 0o777, 0o700);
        }
    }
}
