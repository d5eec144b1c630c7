//! A folder that jobs can write, as the runner reads and writes it from outside the sandbox.
//!
//! A job may have left a link, a pipe or a folder under any name in it. Nothing here follows a link
//! out of the folder, or waits on a pipe.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use cap_std::fs::{Dir, MetadataExt, OpenOptions, OpenOptionsExt};

use crate::model::ids::random_hex;

/// An open folder that jobs can write. Every name is a path from its top.
pub struct JobFolder {
    dir: Dir,
    path: PathBuf,
}

impl JobFolder {
    /// Opens the folder, which is made if it is missing. No job may be able to write its parent.
    pub fn open(path: &Path) -> Result<JobFolder> {
        let context = || format!("Could not open {}", path.display());
        std::fs::create_dir_all(path).with_context(context)?;
        let dir =
            Dir::open_ambient_dir(path, cap_std::ambient_authority()).with_context(context)?;
        Ok(JobFolder { dir, path: path.to_owned() })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Opens a plain file to read it. Anything else under that name is an error.
    pub fn open_file(&self, name: impl AsRef<Path>) -> Result<Option<File>> {
        let path = self.path.join(&name);
        let Some(metadata) = self.metadata(name.as_ref())? else { return Ok(None) };
        ensure!(metadata.is_file(), "{} is not a plain file", path.display());
        let mut options = OpenOptions::new();
        options.read(true).custom_flags(libc::O_NONBLOCK);
        let file = self
            .dir
            .open_with(name, &options)
            .with_context(|| format!("Could not read {}", path.display()))?;
        Ok(Some(file.into_std()))
    }

    /// Reads the start of a plain file. Anything else under that name is an error.
    pub fn read(&self, name: impl AsRef<Path>, bytes_max: usize) -> Result<Option<Vec<u8>>> {
        let Some(file) = self.open_file(name)? else { return Ok(None) };
        let mut bytes = Vec::new();
        file.take(bytes_max as u64).read_to_end(&mut bytes)?;
        Ok(Some(bytes))
    }

    /// Puts a private file in place of whatever has that name.
    pub fn write(&self, name: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> Result<()> {
        self.write_from(name, bytes.as_ref(), 0o600)
    }

    /// The same, unless just that file is there already, and has no other name by which to change it.
    pub fn write_if_changed(&self, name: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> Result<()> {
        let bytes = bytes.as_ref();
        if let Some(metadata) = self.metadata(&name)?
            && metadata.is_file()
            && metadata.nlink() == 1
            && metadata.mode() & 0o777 == 0o600
            && self.read(&name, bytes.len() + 1)?.as_deref() == Some(bytes)
        {
            return Ok(());
        }
        self.write(name, bytes)
    }

    /// Puts a file in place of whatever has that name. A reader sees the old one or the new one.
    pub fn write_from(
        &self,
        name: impl AsRef<Path>,
        mut content: impl Read,
        mode: u32,
    ) -> Result<()> {
        self.replace(name.as_ref(), |draft| {
            let mut options = OpenOptions::new();
            options.write(true).create_new(true).mode(mode);
            let mut file = self.dir.open_with(draft, &options)?;
            io::copy(&mut content, &mut file)?;
            file.flush()
        })
    }

    /// Puts a symbolic link in place of whatever has that name.
    pub fn link(&self, name: impl AsRef<Path>, target: &Path) -> Result<()> {
        if self.dir.read_link_contents(&name).is_ok_and(|current| current == target) {
            return Ok(());
        }
        self.replace(name.as_ref(), |draft| self.dir.symlink_contents(target, draft))
    }

    /// Makes a folder and those above it, in place of anything else that has their names.
    pub fn create_folder(&self, name: impl AsRef<Path>) -> Result<()> {
        let mut folder = PathBuf::new();
        for part in name.as_ref().components() {
            folder.push(part);
            if self.is_a_folder(&folder)? {
                continue;
            }
            self.remove(&folder)?;
            self.dir.create_dir_all(&folder).with_context(|| {
                format!("Could not create {}", self.path.join(&folder).display())
            })?;
        }
        Ok(())
    }

    /// Removes whatever has that name, with all that is in it.
    pub fn remove(&self, name: impl AsRef<Path>) -> Result<()> {
        let name = name.as_ref();
        let removed = match self.metadata(name)? {
            None => Ok(()),
            Some(metadata) if metadata.is_dir() => self.dir.remove_dir_all(name),
            Some(_) => self.dir.remove_file(name),
        };
        removed.with_context(|| format!("Could not remove {}", self.path.join(name).display()))
    }

    /// Moves whatever has that name out of the folder, to a path on the same file system.
    pub fn move_out(&self, name: impl AsRef<Path>, to: &Path) -> Result<()> {
        let (folder, to_name) = open_parent(to)?;
        self.dir
            .rename(&name, &folder.dir, to_name)
            .with_context(|| format!("Could not move {}", self.path.join(name).display()))
    }

    /// Moves something from the same file system in place of whatever has that name.
    pub fn move_in(&self, name: impl AsRef<Path>, from: &Path) -> Result<()> {
        let (folder, from_name) = open_parent(from)?;
        self.remove(&name)?;
        folder
            .dir
            .rename(from_name, &self.dir, &name)
            .with_context(|| format!("Could not move {}", from.display()))
    }

    /// Copies a file or a folder that no job can write, in place of whatever has that name.
    pub fn copy_in(&self, name: impl AsRef<Path>, from: &Path) -> Result<()> {
        if from.is_file() {
            return self.write_from(name, File::open(from)?, 0o600);
        }
        self.remove(&name)?;
        self.create_folder(&name)?;
        for entry in from.read_dir()? {
            let entry = entry?;
            self.copy_in(name.as_ref().join(entry.file_name()), &entry.path())?;
        }
        Ok(())
    }

    /// The paths of what a folder holds. There are none if the name is not a folder's.
    pub fn entries(&self, name: impl AsRef<Path>) -> Result<Vec<PathBuf>> {
        let name = name.as_ref();
        let folder = Path::new(".").join(name);
        if !self.is_a_folder(&folder)? {
            return Ok(Vec::new());
        }
        let mut paths = Vec::new();
        for entry in self.dir.read_dir(folder)? {
            paths.push(name.join(entry?.file_name()));
        }
        Ok(paths)
    }

    /// What has that name, itself and not what it links to.
    pub fn metadata(&self, name: impl AsRef<Path>) -> Result<Option<cap_std::fs::Metadata>> {
        match self.dir.symlink_metadata(&name) {
            Ok(metadata) => Ok(Some(metadata)),
            Err(error) if is_missing(&error) => Ok(None),
            Err(error) => Err(error)
                .with_context(|| format!("Could not look at {}", self.path.join(name).display())),
        }
    }

    /// Whether the name is a plain file's, and not a link to one.
    pub fn is_a_file(&self, name: impl AsRef<Path>) -> Result<bool> {
        Ok(self.metadata(name)?.is_some_and(|metadata| metadata.is_file()))
    }

    /// Whether the name is a folder's, and not a link to one.
    pub fn is_a_folder(&self, name: impl AsRef<Path>) -> Result<bool> {
        Ok(self.metadata(name)?.is_some_and(|metadata| metadata.is_dir()))
    }

    /// Has `create` make something under a free name, and then moves that in place of `name`.
    fn replace(&self, name: &Path, create: impl FnOnce(&Path) -> io::Result<()>) -> Result<()> {
        if let Some(parent) = name.parent() {
            self.create_folder(parent)?;
        }
        if self.is_a_folder(name)? {
            self.remove(name)?;
        }
        let draft = name.with_file_name(format!(".relay-{}", random_hex(4)));
        let context = || format!("Could not write {}", self.path.join(name).display());
        create(&draft).with_context(context)?;
        self.dir.rename(&draft, &self.dir, name).with_context(context)
    }
}

/// Opens the folder that a path is in, and returns it with the last part of the path.
pub(super) fn open_parent(path: &Path) -> Result<(JobFolder, &std::ffi::OsStr)> {
    let parent = path.parent().context("a path is in a folder")?;
    let name = path.file_name().context("a path has a name")?;
    Ok((JobFolder::open(parent)?, name))
}

/// Whether the folder has nothing under a name. That is also so if a link on the way leads out of
/// it, for which `cap_std` makes an error of its own.
fn is_missing(error: &io::Error) -> bool {
    let leads_out = error.kind() == ErrorKind::PermissionDenied && error.raw_os_error().is_none();
    leads_out || matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_file_is_left_alone_only_if_it_is_the_same_and_has_one_name() {
        let top = tempfile::tempdir().unwrap();
        let folder = JobFolder::open(top.path()).unwrap();
        let inode = || folder.metadata("file").unwrap().unwrap().ino();
        folder.write("file", "same, and more").unwrap();
        folder.write_if_changed("file", "same").unwrap();
        assert_eq!(folder.read("file", 100).unwrap().unwrap(), b"same");
        let first = inode();
        folder.write_if_changed("file", "same").unwrap();
        assert_eq!(inode(), first);

        std::fs::hard_link(top.path().join("file"), top.path().join("other")).unwrap();
        folder.write_if_changed("file", "same").unwrap();
        assert_ne!(inode(), first);
    }

    #[test]
    fn no_link_that_a_job_left_leads_out_of_the_folder() {
        let top = tempfile::tempdir().unwrap();
        let secret = top.path().join("secret");
        std::fs::write(&secret, "private").unwrap();
        let folder = JobFolder::open(&top.path().join("job")).unwrap();
        symlink(&secret, folder.path().join("file")).unwrap();
        symlink(top.path(), folder.path().join("up")).unwrap();
        assert_eq!(std::fs::read(folder.path().join("up/secret")).unwrap(), b"private");

        assert!(folder.read("file", 100).is_err());
        assert_eq!(folder.read("up/secret", 100).unwrap(), None);
        assert_eq!(folder.entries("up").unwrap(), Vec::<PathBuf>::new());
        folder.remove("up/secret").unwrap();
        folder.write("file", "new").unwrap();
        folder.write("up/secret", "new").unwrap();

        assert_eq!(std::fs::read(&secret).unwrap(), b"private");
        assert_eq!(folder.read("up/secret", 100).unwrap().unwrap(), b"new");
    }
}
