//! The files in a tree that its commit does not have: what set-up installed, build caches, and all
//! that jobs have left.
//!
//! No link is followed here. Nothing is changed while a job is at work in the tree, which could put
//! one in the way.

use std::collections::HashMap;
use std::fs::{Metadata, Permissions};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::files::remove_folder;
use super::{JobFolder, TrackedPaths};

/// The build caches that notice a changed or a deleted source, each as a file that marks the tool's
/// folder, and what is kept beside that. Programs and test results are left out, since those can
/// outlive their source.
const BUILD_CACHES: [(&str, &[&str]); 6] = [
    (".rustc_info.json", &[".rustc_info.json", "CACHEDIR.TAG"]),
    (".cargo-lock", &[".cargo-lock", ".fingerprint", "build", "deps", "incremental"]),
    ("build.gradle", GRADLE_CACHES),
    ("build.gradle.kts", GRADLE_CACHES),
    ("settings.gradle", GRADLE_CACHES),
    ("settings.gradle.kts", GRADLE_CACHES),
];
const GRADLE_CACHES: &[&str] = &[".gradle", "build/classes", "build/kotlin", "build/tmp"];
const CARGO_HASH_CHARS: usize = 16;
const OWNER_MAY_EDIT: u32 = 0o600;
const OWNER_MAY_DO_ALL: u32 = 0o700;

/// A record of a tree's untracked files at one time, less its build caches.
///
/// For the hash of each path, it has a hash of what would show a change to it.
#[derive(Default, Serialize, Deserialize)]
pub struct UntrackedSnapshot(HashMap<u64, u64>);

/// The files in a tree that its commit does not have. That is the commit which the tree is at, or is
/// about to be at.
pub struct UntrackedFiles<'a> {
    pub tree: &'a Path,
    pub tracked: &'a TrackedPaths,
}

impl UntrackedFiles<'_> {
    pub fn snapshot(&self) -> Result<UntrackedSnapshot> {
        let mut snapshot = UntrackedSnapshot::default();
        self.walk(&mut |path, metadata| {
            // Python judges these by their source's size and second, which two commits may share.
            let is_of_tracked_sources = path.ends_with("__pycache__")
                && path.parent().is_some_and(|folder| self.tracked.has_folder(folder));
            if !is_of_tracked_sources {
                snapshot.0.insert(hash(path), change_stamp(metadata));
            }
            Ok(!is_of_tracked_sources)
        })?;
        Ok(snapshot)
    }

    /// Deletes all that is not as `snapshot` has it, and each submodule's files. Says whether all
    /// of the snapshot is still there.
    pub fn clean_back_to(&self, snapshot: &UntrackedSnapshot) -> Result<bool> {
        for submodule in self.tracked.submodules() {
            self.remove_a_submodule(submodule)?;
        }
        let is_intact = self.clean(snapshot)?;
        self.remove_locked_files()?;
        Ok(is_intact)
    }

    /// Deletes all but the build caches.
    pub fn clean_all(&self) -> Result<()> {
        self.clean(&UntrackedSnapshot::default())?;
        Ok(())
    }

    /// The files that `snapshot` does not have, less what `skips` names and all below that.
    pub fn files_added_to(
        &self,
        snapshot: &UntrackedSnapshot,
        skips: impl Fn(&Path) -> bool,
    ) -> Result<Vec<PathBuf>> {
        let mut files = Vec::new();
        self.walk(&mut |path, metadata| {
            if skips(path) {
                return Ok(false);
            }
            if metadata.is_file() && !snapshot.0.contains_key(&hash(path)) {
                files.push(path.to_owned());
            }
            Ok(true)
        })?;
        files.sort();
        Ok(files)
    }

    /// Replaces each file that has another name too with a copy. Package managers link files from
    /// their caches, and an edit in the tree would then change the cache.
    pub fn break_hard_links(&self) -> Result<()> {
        self.walk(&mut |path, metadata| {
            if metadata.is_file() && metadata.nlink() > 1 {
                let file = self.tree.join(path);
                let folder = file.parent().context("a file is in a folder")?;
                let copy = tempfile::NamedTempFile::new_in(folder)?;
                std::fs::copy(&file, copy.path())?;
                copy.as_file().set_modified(metadata.modified()?)?;
                copy.persist(&file)?;
            }
            Ok(true)
        })
    }

    fn clean(&self, snapshot: &UntrackedSnapshot) -> Result<bool> {
        let mut unchanged = 0;
        let mut other_folders = Vec::new();
        self.walk(&mut |path, metadata| {
            if snapshot.0.get(&hash(path)) == Some(&change_stamp(metadata)) {
                unchanged += 1;
            } else if metadata.is_dir() {
                other_folders.push(self.tree.join(path));
            } else {
                std::fs::remove_file(self.tree.join(path))?;
            }
            Ok(true)
        })?;
        // One that holds a build cache is not empty.
        for folder in other_folders.iter().rev() {
            if folder.read_dir()?.next().is_none() {
                std::fs::remove_dir(folder)?;
            }
        }
        Ok(unchanged == snapshot.0.len())
    }

    /// Deletes the tracked files that a job has made read-only, since git would leave them so.
    fn remove_locked_files(&self) -> Result<()> {
        let tree = JobFolder::open(self.tree)?;
        let is_locked = |metadata: Metadata| {
            metadata.is_file() && metadata.mode() & OWNER_MAY_EDIT != OWNER_MAY_EDIT
        };
        for file in self.tracked.files() {
            if self.tree.join(file).symlink_metadata().is_ok_and(is_locked) {
                tree.remove(file)?;
            }
        }
        Ok(())
    }

    fn remove_a_submodule(&self, path: &Path) -> Result<()> {
        let mut full_path = self.tree.to_owned();
        for part in path {
            full_path.push(part);
            if !full_path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir()) {
                return Ok(());
            }
        }
        remove_folder(&full_path)
    }

    /// Calls `on_entry` for each thing that is neither tracked nor a build cache. It says whether to
    /// look inside a folder.
    fn walk(&self, on_entry: &mut dyn FnMut(&Path, &Metadata) -> Result<bool>) -> Result<()> {
        let mut folders = vec![PathBuf::new()];
        while let Some(folder) = folders.pop() {
            let full_path = self.tree.join(&folder);
            let context = || format!("Could not look through {}", full_path.display());
            let entries = entries_of(&full_path).with_context(context)?;
            for (name, metadata) in entries {
                let path = folder.join(name);
                if self.is_left_alone(&path, &metadata) {
                    continue;
                }
                let is_tracked = metadata.is_dir() && self.tracked.has_folder(&path);
                let looks_inside =
                    is_tracked || on_entry(&path, &metadata).with_context(context)?;
                if metadata.is_dir() && looks_inside {
                    folders.push(path);
                }
            }
        }
        Ok(())
    }

    fn is_left_alone(&self, path: &Path, metadata: &Metadata) -> bool {
        if path == Path::new(".git") {
            return true;
        }
        if metadata.is_dir() && self.tracked.has_submodule(path) {
            return true;
        }
        if !metadata.is_dir() && self.tracked.has_file(path) {
            return true;
        }
        !metadata.is_symlink() && !self.tracked.has_folder(path) && self.is_a_build_cache(path)
    }

    fn is_a_build_cache(&self, path: &Path) -> bool {
        for (marker, caches) in BUILD_CACHES {
            if caches.iter().any(|cache| self.is_beside_its_marker(path, cache, marker)) {
                return true;
            }
        }
        self.is_a_compiled_example(path)
    }

    /// Whether `path` is `cache`, in a folder that has the file `marker`.
    fn is_beside_its_marker(&self, path: &Path, cache: &str, marker: &str) -> bool {
        // This is asked of every installed file, and bytes are far quicker to compare than paths.
        let may_be_it = path.as_os_str().as_encoded_bytes().ends_with(cache.as_bytes());
        if !may_be_it || !path.ends_with(cache) {
            return false;
        }
        let depth = Path::new(cache).components().count();
        let Some(folder) = path.ancestors().nth(depth) else { return false };
        self.tree.join(folder).join(marker).exists()
    }

    /// Whether a file is an example that Cargo has built. Cargo keeps each under a name with a hash, and
    /// links the plain name to that.
    fn is_a_compiled_example(&self, path: &Path) -> bool {
        let Some(folder) = path.parent().filter(|folder| folder.ends_with("examples")) else {
            return false;
        };
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        let has_a_hash =
            name.rsplit_once('-').is_some_and(|(_, hash)| hash.len() == CARGO_HASH_CHARS);
        has_a_hash && self.tree.join(folder).with_file_name(".cargo-lock").exists()
    }
}

/// Lists a folder, which is first made writable. Go and others leave theirs read-only.
fn entries_of(folder: &Path) -> Result<Vec<(PathBuf, Metadata)>> {
    let mode = folder.symlink_metadata()?.mode();
    if mode & OWNER_MAY_DO_ALL != OWNER_MAY_DO_ALL {
        std::fs::set_permissions(folder, Permissions::from_mode(mode | OWNER_MAY_DO_ALL))?;
    }
    let mut entries = Vec::new();
    for entry in folder.read_dir()? {
        let entry = entry?;
        entries.push((entry.file_name().into(), entry.metadata()?));
    }
    Ok(entries)
}

/// A hash that changes when a file does.
///
/// No program can set a file's change time. But that also moves when another tree links the file.
fn change_stamp(metadata: &Metadata) -> u64 {
    if metadata.is_dir() {
        return 0;
    }
    let modified = (metadata.mtime(), metadata.mtime_nsec());
    let changed =
        if metadata.nlink() == 1 { (metadata.ctime(), metadata.ctime_nsec()) } else { modified };
    hash((metadata.ino(), metadata.mode(), metadata.len(), changed))
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
