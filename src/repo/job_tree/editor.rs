//! Moves a tree's files to a folder for a person's editor, and back.
//!
//! An editor runs git, and often the project's code, outside the sandbox whenever a file changes, and
//! it may stay open for ever. So no job may write a folder that an editor has seen: the files are at
//! the editor's path only between jobs, and they return into newly made folders, which no process has
//! as its working directory.

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::TreeLayout;
use crate::repo::files::{read_if_there, replace_file};

/// How often a folder is emptied again while one of the person's programs adds files to it.
const PASSES_MAX: usize = 10;

impl TreeLayout {
    /// Moves the tree to a folder that is named after its card, and returns where the repository is
    /// there. A link takes the tree's place, since set-up may have written that path into scripts.
    pub fn move_to_an_editor(&self) -> Result<PathBuf> {
        let start = self.start_folder().unwrap_or_else(|_| self.tree.clone());
        let parent = self.tree.with_file_name("editor");
        std::fs::create_dir_all(&parent)?;
        // An editor that saves too late makes its folder again, and what it wrote is not the card's.
        let mut folder = parent.join(&self.owner);
        let mut number = 1;
        while folder.symlink_metadata().is_ok() {
            number += 1;
            folder = parent.join(format!("{}-{number}", self.owner));
        }
        replace_file(&self.editors_path_file(), folder.as_os_str().as_bytes())?;
        std::fs::rename(&self.tree, &folder)?;
        std::os::unix::fs::symlink(&folder, &self.tree)?;
        folder.extend(start.strip_prefix(&self.tree)?);
        Ok(folder)
    }

    /// Moves the files back, if an editor has them. It goes on from wherever a crash stopped either move.
    pub fn move_back_from_an_editor(&self) -> Result<()> {
        let Some(path) = read_if_there(&self.editors_path_file())? else { return Ok(()) };
        let folder = PathBuf::from(OsString::from_vec(path));
        let returning = self.private.join("returning");
        let move_back = || -> io::Result<()> {
            if self.tree.is_symlink() {
                std::fs::remove_file(&self.tree)?;
            }
            if !self.tree.exists() && !returning.exists() && folder.exists() {
                std::fs::rename(&folder, &returning)?;
            }
            if returning.exists() {
                move_into_new_folders(&returning, &self.tree)?;
            }
            std::fs::remove_file(self.editors_path_file())
        };
        move_back().with_context(|| {
            format!(
                "Could not move the files of {} back to {}. Stop any program that you started \
                 there, and try again. Those not yet moved are in {}",
                folder.display(),
                self.tree.display(),
                returning.display()
            )
        })
    }

    /// The file that names the editor's folder, for as long as the tree's files may be there.
    fn editors_path_file(&self) -> PathBuf {
        self.private.join("editors-path")
    }
}

/// Moves all files below `from` to the same places below `to`, and removes the folders that held them.
fn move_into_new_folders(from: &Path, to: &Path) -> io::Result<()> {
    let permissions = from.metadata()?.permissions();
    std::fs::create_dir_all(to)?;
    // Some tools make their folders read-only.
    for folder in [from, to] {
        std::fs::set_permissions(folder, PermissionsExt::from_mode(permissions.mode() | 0o700))?;
    }
    for _ in 0..PASSES_MAX {
        for entry in from.read_dir()?.collect::<io::Result<Vec<_>>>()? {
            let target = to.join(entry.file_name());
            if entry.file_type()?.is_dir() {
                move_into_new_folders(&entry.path(), &target)?;
            } else {
                std::fs::rename(entry.path(), target)?;
            }
        }
        match std::fs::remove_dir(from) {
            Ok(()) => return std::fs::set_permissions(to, permissions),
            Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty => {}
            Err(error) => return Err(error),
        }
    }
    Err(ErrorKind::DirectoryNotEmpty.into())
}
