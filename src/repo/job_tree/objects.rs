//! Takes objects from a tree's private repository into the clone. They come as one pack, which the
//! clone's git checks, so nothing else in that repository is read outside the sandbox.

use std::fs::File;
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
#[derive(Debug, thiserror::Error)]
#[error(
    "git's checks refuse a commit in the card's tree, so it cannot be taken. Mend or drop that \
     commit. git said: {}",
    .0.message
)]
pub struct RefusedObjects(GitFailure);

impl JobTree {
    /// Gives the clone a commit while a job is still at work in the tree. It moves no ref.
    pub fn import_commit(&self, commit: &CommitId) -> Result<()> {
        self.import(&[commit.as_str()])
    }

    /// Gives the clone these commits or trees with all that they need, and no ref.
    pub(super) fn import(&self, ids: &[&str]) -> Result<()> {
        let mut missing = Vec::new();
        for id in ids {
            // A tree's id has the same form as a commit's.
            ensure!(
                id.parse::<CommitId>().is_ok(),
                "git in the tree gave {id:?} as an object's id."
            );
            if !self.the_clone_has(id)? {
                missing.push(*id);
            }
        }
        if missing.is_empty() {
            return Ok(());
        }
        // The LFS files come first, so that the clone never has a pointer without its file.
        self.import_lfs_files()?;
        self.unpack_in_the_clone(self.pack(&missing)?)?;
        for id in missing {
            ensure!(self.the_clone_has(id)?, "The tree did not give the object {id}.");
        }
        Ok(())
    }

    fn the_clone_has(&self, id: &str) -> Result<bool> {
        Ok(self.layout.repo.open()?.revparse_single(id).is_ok())
    }

    /// Has git in the sandbox pack these objects with all that they need, less what the base has.
    fn pack(&self, ids: &[&str]) -> Result<File> {
        let mut revisions = String::new();
        for id in ids {
            revisions += &format!("{id}\n");
        }
        for pinned in self.layout.repo.refs_under(&self.layout.pins())?.values() {
            revisions += &format!("^{pinned}\n");
        }
        let mut pack = tempfile::tempfile_in(&self.layout.private)?;
        let write =
            ["pack-objects", "--quiet", "--revs", "--local", "--missing=allow-any", "--stdout"];
        let git = self.inside.git.with_variable("GIT_NO_REPLACE_OBJECTS", "1");
        git.pipe(&write, git::input_file(revisions.as_bytes())?, &mut pack)?;
        Ok(pack)
    }

    /// Has the clone's git check a pack, and take its objects.
    fn unpack_in_the_clone(&self, mut pack: File) -> Result<()> {
        let read = if object_count(&mut pack)? < OBJECTS_IN_A_KEPT_PACK_MIN {
            ["unpack-objects", "-q", "--strict"]
        } else {
            ["index-pack", "--strict", "--stdin"]
        };
        let Err(error) = self.layout.repo.git().pipe(&read, Some(pack), &mut std::io::sink())
        else {
            return Ok(());
        };
        let failure: GitFailure = error.downcast()?;
        if failure.message.contains("fsck error") || failure.message.contains("Error in object") {
            return Err(RefusedObjects(failure).into());
        }
        Err(failure.into())
    }

    /// Imports those of these commits that git's checks accept, and returns them.
    pub(super) fn import_what_git_accepts(&self, commits: &[&CommitId]) -> Result<Vec<CommitId>> {
        let ids: Vec<_> = commits.iter().map(|commit| commit.as_str()).collect();
        let Err(error) = self.import(&ids) else {
            return Ok(commits.iter().map(|&commit| commit.clone()).collect());
        };
        if !error.is::<RefusedObjects>() {
            return Err(error);
        }
        if let [commit] = commits {
            log::warn!("{}: {commit} is not kept. {error}", self.layout.key);
            return Ok(Vec::new());
        }
        let (first_half, second_half) = commits.split_at(commits.len() / 2);
        let mut accepted = self.import_what_git_accepts(first_half)?;
        accepted.extend(self.import_what_git_accepts(second_half)?);
        Ok(accepted)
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

/// Reads how many objects a pack has, and leaves the file at its start.
fn object_count(pack: &mut File) -> Result<u32> {
    // A signature, a version and the count, of four bytes each.
    let mut header = [0; 12];
    pack.rewind()?;
    pack.read_exact(&mut header)?;
    pack.rewind()?;
    Ok(u32::from_be_bytes(header[8..].try_into()?))
}
