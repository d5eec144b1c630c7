//! Gives a tree the person's git hooks: one copy in its private repository, for jobs' own commits,
//! and one that no job can write, for the git of shell nodes.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Layout;
use crate::repo::JobFolder;

/// The files of a folder of hooks, by their paths in it.
type Files = BTreeMap<PathBuf, File>;

#[derive(PartialEq)]
struct File {
    content: Vec<u8>,
    mode: u32,
}

impl Layout {
    /// The copy that no job can write.
    pub(super) fn persons_hooks(&self) -> PathBuf {
        self.settings().join("hooks")
    }

    /// `source` is the person's folder of hooks, unless that is a part of the tree.
    pub(super) fn lend_hooks(&self, private: &JobFolder, source: Option<&Path>) -> Result<()> {
        let mut hooks = Files::new();
        if let Some(source) = source {
            read_into(&mut hooks, source, "".as_ref())?;
        }
        let mut earlier = Files::new();
        read_into(&mut earlier, &self.persons_hooks(), "".as_ref())?;

        let settings = JobFolder::open(&self.settings())?;
        for name in earlier.keys().filter(|name| !hooks.contains_key(*name)) {
            private.remove(Path::new("hooks").join(name))?;
            settings.remove(Path::new("hooks").join(name))?;
        }
        for (name, hook) in hooks {
            let hook = File { content: self.for_this_tree(hook.content), ..hook };
            let path = Path::new("hooks").join(&name);
            private.write_from(&path, hook.content.as_slice(), hook.mode)?;
            if earlier.get(&name) != Some(&hook) {
                settings.write_from(&path, hook.content.as_slice(), hook.mode)?;
            }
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

fn read_into(files: &mut Files, source: &Path, name: &Path) -> Result<()> {
    if source.is_dir() {
        for entry in source.read_dir()? {
            let entry = entry?;
            if !entry.file_name().to_string_lossy().starts_with('.') {
                read_into(files, &entry.path(), &name.join(entry.file_name()))?;
            }
        }
    } else if source.is_file() && source.extension().is_none_or(|extension| extension != "sample") {
        let mode = source.metadata()?.permissions().mode() & 0o777;
        files.insert(name.to_owned(), File { content: std::fs::read(source)?, mode });
    }
    Ok(())
}
