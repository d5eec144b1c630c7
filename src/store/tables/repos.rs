//! Repositories.

use crate::model::ids::{CardId, CommitId, RepoId, UncheckedCommitId};
use crate::model::repository::Repository;
use crate::store::db::sql;
use crate::store::rows::record;
use crate::store::{ReadDb, Result, WriteDb};

record!(Repository {
    id, name, folder, base, base_is_chosen, is_removed, is_first; json: commands, identity
});

impl ReadDb<'_> {
    /// Every repository, oldest first. The commands in the first one's row do not count.
    pub fn repos(self) -> Result<Vec<Repository>> {
        self.all(sql!(repos / all), [])
    }

    /// Some commits that a repository's cards have begun from, or landed as.
    pub fn commits_on_the_base_of(self, repo: RepoId) -> Result<Vec<CommitId>> {
        let commits: Vec<UncheckedCommitId> =
            self.values(sql!(repos / commits_on_the_base), [repo])?;
        Ok(commits.iter().filter_map(UncheckedCommitId::checked).collect())
    }

    /// A repository's cards that are neither finished nor archived.
    pub fn open_cards_in_repo(self, repo: RepoId) -> Result<Vec<CardId>> {
        self.values(sql!(repos / open_cards), [repo])
    }
}

impl WriteDb<'_> {
    /// Makes a repository with no name yet.
    pub fn insert_repo(self) -> Result<RepoId> {
        self.execute(sql!(repos / insert), [])?;
        Ok(RepoId(self.inserted_id()))
    }

    pub fn save_repo(self, repo: &Repository) -> Result<()> {
        self.save(sql!(repos / save), repo)
    }
}
