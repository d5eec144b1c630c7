//! Looks through a change's commits for secrets and large files that its last commit no longer has.

use anyhow::Result;
use git2::{Commit, DiffFindOptions, ErrorCode, Patch, Repository, Tree};

use super::{Repo, git};
use crate::model::evidence::flags::earlier_commits::{LARGE_BYTES, adds_a_secret};
use crate::model::evidence::project_files::{FileRole, ProjectFiles};
use crate::model::protocol::{CommitSummary, EarlierVersion};

const VERSIONS_MAX: usize = 100;

impl Repo {
    /// The versions of files that a reviewer should know of, in all but the last of these commits.
    pub(super) fn earlier_versions(
        &self,
        commits: &[CommitSummary],
    ) -> Result<Vec<EarlierVersion>> {
        let Some((last, earlier)) = commits.split_last() else { return Ok(Vec::new()) };
        let repository = self.open()?;
        let last_tree = repository.find_commit(git::object_id(last.git_sha.as_str())?)?.tree()?;
        let mut versions = Vec::new();
        for summary in earlier {
            let commit = repository.find_commit(git::object_id(summary.git_sha.as_str())?)?;
            // What a merge brings in is the base's, or is in another of the commits.
            if commit.parent_count() == 1 {
                versions.extend(versions_in(&repository, &commit, &last_tree)?);
            }
        }
        versions.truncate(VERSIONS_MAX);
        Ok(versions)
    }
}

fn versions_in(
    repository: &Repository,
    commit: &Commit,
    last_tree: &Tree,
) -> Result<Vec<EarlierVersion>> {
    let project = ProjectFiles::new(None, None);
    let objects = repository.odb()?;
    // A file that is absent, or is a submodule, has no object here.
    let size = |id: git2::Oid| match objects.read_header(id) {
        Ok((bytes, _)) => Ok(bytes as u64),
        Err(error) if id.is_zero() || error.code() == ErrorCode::NotFound => Ok(0),
        Err(error) => Err(error),
    };
    let parent = commit.parent(0)?.tree()?;
    let mut diff = repository.diff_tree_to_tree(Some(&parent), Some(&commit.tree()?), None)?;
    diff.find_similar(Some(DiffFindOptions::new().renames(true)))?;

    let mut versions = Vec::new();
    for (index, delta) in diff.deltas().enumerate() {
        let file = delta.new_file();
        let Some(path) = file.path() else { continue };
        let is_the_last_version = last_tree.get_path(path).is_ok_and(|last| last.id() == file.id());
        let path = path.to_string_lossy().into_owned();
        let role = project.role_of(&path);
        if file.id().is_zero() || is_the_last_version || role == FileRole::LockFile {
            continue;
        }
        let added_bytes = size(file.id())?.saturating_sub(size(delta.old_file().id())?);
        let mut has_a_secret = false;
        if added_bytes < LARGE_BYTES
            && let Some(mut patch) = Patch::from_diff(&diff, index)?
        {
            has_a_secret = adds_a_secret(&String::from_utf8_lossy(&patch.to_buf()?), role);
        }
        if has_a_secret || added_bytes >= LARGE_BYTES {
            let git_sha = commit.id().to_string().parse()?;
            versions.push(EarlierVersion { git_sha, path, has_a_secret, added_bytes });
        }
    }
    Ok(versions)
}
