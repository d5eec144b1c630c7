//! Takes objects from a tree's private repository into the clone. They come as one pack, which the
//! clone's git checks, so nothing else in that repository is read outside the sandbox.

use std::fmt;
use std::io::{Read, Seek};
use std::path::Path;

use anyhow::{Result, ensure};

use super::JobTree;
use crate::model::ids::CommitId;
use crate::model::text;
use crate::repo::{GitFailure, JobFolder, git};

/// As git does with a fetch, a pack with fewer objects than this is taken apart.
const OBJECTS_IN_A_KEPT_PACK_MIN: u32 = 100;

/// The error for objects that git's checks refuse, such as a tree with a `.git` folder in it.
#[derive(Debug)]
pub struct RefusedObjects(GitFailure);

impl JobTree {
    /// Gives the clone these commits or trees with all that they need, and no ref.
    pub(super) fn import(&self, ids: &[&str]) -> Result<()> {
        let repo = &self.layout.repo;
        let mut wanted = String::new();
        for id in ids {
            ensure!(
                id.parse::<CommitId>().is_ok(),
                "git in the tree gave {id:?} as an object's id."
            );
            if repo.open()?.revparse_single(id).is_err() {
                wanted += &format!("{id}\n");
            }
        }
        if wanted.is_empty() {
            return Ok(());
        }
        // The LFS files come first, so that the clone never has a pointer without its file.
        self.import_lfs_files()?;
        for pinned in repo.refs_under(&self.layout.pins())?.values() {
            wanted += &format!("^{pinned}\n");
        }
        let mut pack = tempfile::tempfile_in(&self.layout.private)?;
        let write =
            ["pack-objects", "--quiet", "--revs", "--local", "--missing=allow-any", "--stdout"];
        let inside = self.inside.git.with_variable("GIT_NO_REPLACE_OBJECTS", "1");
        inside.pipe(&write, git::file_with(wanted.as_bytes())?, &mut pack)?;

        let mut header = [0; 12];
        pack.rewind()?;
        pack.read_exact(&mut header)?;
        pack.rewind()?;
        let count = u32::from_be_bytes(header[8..].try_into()?);
        let read: &[&str] = match count {
            ..OBJECTS_IN_A_KEPT_PACK_MIN => &["unpack-objects", "-q", "--strict"],
            _ => &["index-pack", "--strict", "--stdin"],
        };
        if let Err(error) = repo.git().pipe(read, Some(pack), &mut std::io::sink()) {
            let failure: GitFailure = error.downcast()?;
            let is_refused = ["fsck error", "Error in object"]
                .iter()
                .any(|words| failure.message.contains(words));
            return Err(if is_refused { RefusedObjects(failure).into() } else { failure.into() });
        }
        for id in ids {
            ensure!(
                repo.open()?.revparse_single(id).is_ok(),
                "The tree did not give the object {id}."
            );
        }
        Ok(())
    }

    /// Imports those of these commits that git's checks accept, and returns them.
    pub(super) fn import_what_git_accepts(&self, commits: &[&CommitId]) -> Result<Vec<CommitId>> {
        let ids: Vec<_> = commits.iter().map(|commit| commit.as_str()).collect();
        match self.import(&ids) {
            Ok(()) => Ok(commits.iter().copied().cloned().collect()),
            Err(error) if !error.is::<RefusedObjects>() => Err(error),
            Err(refusal) if commits.len() == 1 => {
                log::warn!("{}: {} is not kept. {refusal}", self.layout.key, commits[0]);
                Ok(Vec::new())
            }
            Err(_) => {
                let (first, second) = commits.split_at(commits.len() / 2);
                Ok([self.import_what_git_accepts(first)?, self.import_what_git_accepts(second)?]
                    .concat())
            }
        }
    }

    /// Copies the LFS files that the clone lacks. Each is named by its digest, which is checked.
    fn import_lfs_files(&self) -> Result<()> {
        let private = JobFolder::open(&self.layout.git_common_dir())?;
        let mut paths = private.entries("lfs/objects")?;
        if paths.is_empty() {
            return Ok(());
        }
        // They lie two folders down.
        for _ in 0..2 {
            let mut deeper = Vec::new();
            for folder in paths {
                deeper.extend(private.entries(folder)?);
            }
            paths = deeper;
        }
        let store = self.layout.repo.lfs_folder()?;
        for path in paths {
            let digest = path.file_name().unwrap_or_default().to_string_lossy();
            if !text::is_a_digest(&digest) {
                continue;
            }
            let folder = store.join(&digest[..2]).join(&digest[2..4]);
            if !folder.join(&*digest).exists() {
                copy_lfs_file(&private, &path, &folder, &digest)?;
            }
        }
        Ok(())
    }
}

fn copy_lfs_file(private: &JobFolder, path: &Path, folder: &Path, digest: &str) -> Result<()> {
    let Some(mut source) = private.open_file(path)? else { return Ok(()) };
    std::fs::create_dir_all(folder)?;
    let mut copy = tempfile::NamedTempFile::new_in(folder)?;
    std::io::copy(&mut source, &mut copy)?;
    let (found, _) = text::digest_of(copy.reopen()?)?;
    ensure!(found == digest, "The LFS file {digest} in the card's tree is damaged.");
    copy.as_file().sync_all()?;
    copy.persist(folder.join(digest))?;
    Ok(())
}

impl fmt::Display for RefusedObjects {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "git's checks refuse a commit in the card's tree, so it cannot be taken. Mend or drop that \
             commit. git said: {}",
            self.0.message
        )
    }
}

impl std::error::Error for RefusedObjects {}
