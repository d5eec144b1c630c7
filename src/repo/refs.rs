//! The clone's refs.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use git2::{ErrorCode, Oid, Reference, Repository};

use super::Repo;
use crate::model::ids::{BranchName, CommitId};

impl Repo {
    /// The commit that a ref or an id stands for, if this clone has it.
    pub fn commit_of(&self, revision: &str) -> Result<Option<CommitId>> {
        let Some(id) = commit_id(&self.open()?, revision)? else { return Ok(None) };
        Ok(Some(id.to_string().parse()?))
    }

    pub fn has_commit(&self, commit: &CommitId) -> Result<bool> {
        Ok(self.commit_of(commit.as_str())?.is_some())
    }

    /// The commit of a local branch, if there is such a branch.
    pub fn tip(&self, branch: &BranchName) -> Result<Option<CommitId>> {
        self.commit_of(&branch.full_ref())
    }

    pub fn local_branches(&self) -> Result<Vec<BranchName>> {
        let refs = self.refs_under("refs/heads")?.into_keys();
        Ok(refs.filter_map(|name| name.strip_prefix("refs/heads/")?.parse().ok()).collect())
    }

    /// Where a branch has been, newest first, as far as its reflog remembers.
    pub fn past_tips_of(&self, branch: &BranchName) -> Result<Vec<CommitId>> {
        if self.tip(branch)?.is_none() {
            return Ok(Vec::new());
        }
        let reference = branch.full_ref();
        self.git().list_commits(&["rev-list", "--walk-reflogs", &reference, "--"])
    }

    /// The refs in a folder such as `refs/tags`, with the id that each holds.
    pub fn refs_under(&self, folder: &str) -> Result<BTreeMap<String, String>> {
        let mut refs = BTreeMap::new();
        for reference in self.open()?.references_glob(&format!("{folder}/*"))? {
            let reference = reference?;
            if let Some(id) = reference.target() {
                let name = String::from_utf8_lossy(reference.name_bytes()).into_owned();
                refs.insert(name, id.to_string());
            }
        }
        Ok(refs)
    }

    /// Whether any ref leads to a commit.
    pub fn is_held_by_a_ref(&self, commit: &CommitId) -> Result<bool> {
        let list = ["for-each-ref", "--count=1", "--contains", commit.as_str()];
        Ok(!self.git().output(&list)?.is_empty())
    }

    pub fn set_ref(&self, reference: &str, commit: &CommitId) -> Result<()> {
        self.git().run(&["update-ref", reference, commit.as_str()])
    }

    /// Moves a branch, but only from the commit that it is expected at. `None` makes a new one.
    pub fn move_branch(
        &self,
        branch: &BranchName,
        from: Option<&CommitId>,
        to: &CommitId,
    ) -> Result<()> {
        let reference = branch.full_ref();
        let from = from.map_or("", CommitId::as_str);
        let update =
            ["update-ref", "--create-reflog", "-m", "relay", &reference, to.as_str(), from];
        self.git().run(&update)
    }

    pub fn delete_ref(&self, reference: &str) -> Result<()> {
        self.git().run(&["update-ref", "-d", reference])
    }

    pub fn delete_branch(&self, branch: &BranchName) -> Result<()> {
        self.git().run(&["branch", "--quiet", "-D", "--", branch.as_str()])
    }
}

pub(super) fn commit_id(repository: &Repository, revision: &str) -> Result<Option<Oid>> {
    // As a revision, a missing ref that ends like `-gcc` would be read as `git describe`'s output.
    let commit = if revision.starts_with("refs/") && Reference::is_valid_name(revision) {
        repository.find_reference(revision).and_then(|reference| reference.peel_to_commit())
    } else {
        repository.revparse_single(revision).and_then(|object| object.peel_to_commit())
    };
    match commit {
        Ok(commit) => Ok(Some(commit.id())),
        Err(error) if names_no_commit(&error) => Ok(None),
        Err(error) => Err(error).with_context(|| format!("Could not look up {revision}")),
    }
}

fn names_no_commit(error: &git2::Error) -> bool {
    matches!(
        error.code(),
        ErrorCode::NotFound | ErrorCode::InvalidSpec | ErrorCode::UnbornBranch | ErrorCode::Peel
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_branch_whose_name_ends_like_an_id_is_only_a_branch() {
        let folder = tempfile::tempdir().unwrap();
        let repository = Repository::init_bare(folder.path()).unwrap();
        let tree = repository.treebuilder(None).unwrap().write().unwrap();
        let tree = repository.find_tree(tree).unwrap();
        let author = git2::Signature::now("Ada", "ada@example.com").unwrap();
        let id = repository.commit(None, &author, &author, "First", &tree, &[]).unwrap();
        for name in ["refs/heads/rly-1-support-gcc".to_owned(), format!("refs/heads/a-g{id:.7}")] {
            assert_eq!(commit_id(&repository, &name).unwrap(), None, "{name}");
            repository.reference(&name, id, false, "").unwrap();
            assert_eq!(commit_id(&repository, &name).unwrap(), Some(id), "{name}");
        }
    }
}
