//! The board's repositories: reading them, changing them, and finding which ones a runner has.
//!
//! The first repository's commands are stored as the board's settings, so nothing outside this
//! folder reads a repository from the store itself.

mod changes;
mod clones;
mod labels;

use std::rc::Rc;

use itertools::Itertools;

use super::error::{refuse, refuse_with};
use super::{ReadTx, Result};
use crate::model::api::views::RepoView;
use crate::model::board::access::Caller;
use crate::model::ids::{CardId, CommitId, RepoId};
use crate::model::refusal::RefusalCode;
use crate::model::remedy::{Remedy, ShowTarget};
use crate::model::repository::{RepoCommands, Repository};

impl ReadTx<'_> {
    /// The repositories that have not been removed, oldest first. There is always one.
    pub fn repositories(&self) -> Result<Vec<Repository>> {
        Ok(self.all_repositories()?.iter().filter(|repo| !repo.is_removed).cloned().collect())
    }

    /// A repository, which may have been removed.
    pub fn repository(&self, id: RepoId) -> Result<Repository> {
        let all = self.all_repositories()?;
        Ok(all.iter().find(|repo| repo.id == id).expect("no repository's row is deleted").clone())
    }

    /// The repository that a card is in.
    pub fn repository_of(&self, card: CardId) -> Result<Repository> {
        self.repository(self.db.card(card)?.workspace.repo_id)
    }

    pub fn repository_of_ref(&self, card_ref: &str) -> Result<Repository> {
        self.repository(self.card(card_ref)?.workspace.repo_id)
    }

    /// The repository of this name, in any case, or else the first if no name is given.
    pub fn find_repository(&self, name: Option<&str>) -> Result<Repository> {
        let mut repos = self.repositories()?;
        let Some(name) = name.map(str::trim).filter(|name| !name.is_empty()) else {
            return Ok(repos.swap_remove(0));
        };
        if let Some(index) = repos.iter().position(|repo| is_named(repo, name)) {
            return Ok(repos.swap_remove(index));
        }
        let names = repos.iter().map(|repo| &repo.name).join(", ");
        let cause = format!("The board has no repository {name:?}. It has {names}.");
        refuse_with(RefusalCode::NotFound, cause, Remedy::See(ShowTarget::Repositories))
    }

    pub fn repo_views(&self) -> Result<Vec<RepoView>> {
        self.repositories()?.into_iter().map(|repo| self.repo_view(repo)).collect()
    }

    fn repo_view(&self, repo: Repository) -> Result<RepoView> {
        let runners = self.connected_runners()?;
        let that_have_it = runners.iter().filter(|runner| runner.repo(repo.id).is_some());
        Ok(RepoView {
            known_by_commits: self.commits_that_identify(&repo)?,
            awaits_a_clone: self.awaits_a_clone(&repo)?,
            id: repo.id,
            name: repo.name,
            folder: repo.folder,
            base: repo.base,
            base_is_chosen: repo.base_is_chosen,
            commands: repo.commands,
            remotes: repo.identity.remotes.into_iter().collect(),
            is_first: repo.is_first,
            runners: that_have_it.map(|runner| runner.name.clone()).collect(),
        })
    }

    /// Refuses a job or a talk turn the code and the logs of a card in another repository.
    pub fn check_access_to_the_code_of(&self, card_ref: &str) -> Result<()> {
        let own_card = match self.caller {
            Caller::Job { card_id, .. } => Some(*card_id),
            Caller::Talk(job) => self.db.job(job)?.map(|job| job.card_id),
            _ => return Ok(()),
        };
        let card = self.card(card_ref)?;
        if let Some(own) = own_card
            && self.db.card(own)?.workspace.repo_id == card.workspace.repo_id
        {
            return Ok(());
        }
        let message = format!(
            "{} is in another repository, so this job may read its text, but not its code or logs.",
            self.ref_of(card.id)
        );
        refuse(RefusalCode::Forbidden, message)
    }

    /// Whether it is the repository that the board was made with, and no clone has been seen yet.
    fn awaits_a_clone(&self, repo: &Repository) -> Result<bool> {
        Ok(repo.identity.is_unknown() && !self.db.has_had_a_runner()?)
    }

    /// The commits by which a repository is known until the board has seen a clone of it.
    fn commits_that_identify(&self, repo: &Repository) -> Result<Vec<CommitId>> {
        if !repo.identity.is_unknown() {
            return Ok(Vec::new());
        }
        Ok(self.db.commits_on_the_base_of(repo.id)?)
    }

    /// Every repository, the removed ones too.
    pub(super) fn all_repositories(&self) -> Result<Rc<[Repository]>> {
        let read = || {
            let mut repos = self.db.repos()?;
            for repo in repos.iter_mut().filter(|repo| repo.is_first) {
                repo.commands = RepoCommands::in_settings(&self.board.settings);
            }
            Ok(repos)
        };
        self.cached(|cache| &cache.repositories, read)
    }
}

fn is_named(repo: &Repository, name: &str) -> bool {
    repo.name.to_lowercase() == name.to_lowercase()
}
