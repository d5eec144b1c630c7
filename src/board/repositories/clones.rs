//! Finds which of the board's repositories a runner's clones are of.

use crate::board::{ReadTx, Result, WriteTx};
use crate::model::api::views::RepoView;
use crate::model::ids::RepoId;
use crate::model::protocol::{AssignedRepo, CheckIn, RunnerClone};
use crate::model::repository::{self, CloneIdentity, RepoIdentity, Repository};
use crate::model::runner::{Runner, RunnerRepo};

impl ReadTx<'_> {
    /// The repositories that a clone is of.
    pub fn identify_clone(&self, clone: &CloneIdentity) -> Result<Vec<RepoView>> {
        let repos = self.repositories()?;
        let found = repository::repositories_of(clone, &repos);
        found.into_iter().map(|repo| self.repo_view(repo.clone())).collect()
    }

    /// A repository as a runner that has it is told of it.
    pub(in crate::board) fn assigned_repo(
        &self,
        id: RepoId,
        runner: &Runner,
    ) -> Result<AssignedRepo> {
        let Repository { name, folder, base, base_is_chosen, .. } = self.repository(id)?;
        Ok(AssignedRepo {
            id,
            name,
            folder,
            clone: runner.repo(id).and_then(|served| served.clone.clone()),
            base: base.filter(|_| base_is_chosen).and_then(|base| base.parse().ok()),
        })
    }

    /// What a runner has of each repository that one of its clones is of. Of two clones of one
    /// repository, the first counts.
    fn match_clones(&self, clones: &[RunnerClone]) -> Result<Vec<RunnerRepo>> {
        let repos = self.repositories()?;
        let mut served: Vec<RunnerRepo> = Vec::new();
        for clone in clones {
            for repo in repository::repositories_of(&clone.identity, &repos) {
                if served.iter().all(|known| known.repo_id != repo.id) {
                    served.push(RunnerRepo {
                        repo_id: repo.id,
                        clone: clone.identity.id.clone(),
                        base: clone.base.clone(),
                        follows_the_default_branch: clone.follows_the_default_branch,
                        has_no_remote: clone.has_no_remote,
                        base_trial: None,
                    });
                }
            }
        }
        Ok(served)
    }
}

impl WriteTx<'_> {
    /// The repositories that a check-in shows its runner to have. `known` is how the board knew that
    /// runner until now.
    pub(in crate::board) fn repos_in(
        &self,
        request: &CheckIn,
        known: Option<&Runner>,
    ) -> Result<Vec<RunnerRepo>> {
        let info = &request.runner;
        let mut served = match &info.clones {
            Some(clones) => {
                if known.is_none_or(|known| known.clones.as_ref() != Some(clones)) {
                    self.learn_from_new_clones(clones, known)?;
                }
                self.match_clones(clones)?
            }
            None if self.repository(Repository::ORIGINAL)?.is_removed => Vec::new(),
            None => vec![RunnerRepo {
                repo_id: Repository::ORIGINAL,
                clone: None,
                base: info.base.clone(),
                follows_the_default_branch: info.follows_the_default_branch,
                has_no_remote: info.has_no_remote,
                base_trial: None,
            }],
        };
        for repo in &mut served {
            repo.base_trial = request.base_trials.get(&repo.repo_id).cloned();
        }
        Ok(served)
    }

    /// Names the repository that the board was made with after a clone, unless it has seen one.
    pub fn take_for_the_original_repository(&self, clone: &CloneIdentity) -> Result<()> {
        let mut original = self.repository(Repository::ORIGINAL)?;
        let repos = self.repositories()?;
        if !original.identity.is_unknown() || !repository::repositories_of(clone, &repos).is_empty()
        {
            return Ok(());
        }
        let name = Repository::name_from(&clone.name);
        if original.name == Repository::UNNAMED
            && !repos.iter().any(|other| super::is_named(other, &name))
        {
            original.name = name;
        }
        self.learn_of_a_clone_in(&mut original, clone)
    }

    /// Takes a clone for the repository that is known only by its commits, of which it has one.
    pub fn recognise_a_clone(&self, clone: &CloneIdentity) -> Result<Vec<RepoView>> {
        self.take_for_the_original_repository(clone)?;
        self.match_every_runner_again()?;
        self.identify_clone(clone)
    }

    /// Matches each runner's clones again, after a repository has come or gone.
    pub(super) fn match_every_runner_again(&self) -> Result<()> {
        let repos = self.repositories()?;
        for mut runner in self.db.runners()? {
            let mut served = match &runner.clones {
                Some(clones) => self.match_clones(clones)?,
                None => runner.repos.clone(),
            };
            served.retain(|one| repos.iter().any(|repo| repo.id == one.repo_id));
            for one in &mut served {
                one.base_trial = runner.repo(one.repo_id).and_then(|old| old.base_trial.clone());
            }
            runner.repos = served;
            self.db.save_runner(&runner)?;
        }
        Ok(())
    }

    /// Teaches a repository, and the other folders of the same one, that this clone is theirs.
    pub(super) fn learn_of_a_clone_in(
        &self,
        repo: &mut Repository,
        clone: &CloneIdentity,
    ) -> Result<()> {
        if !repo.identity.is_unknown() {
            self.learn_of_a_clone(&repo.identity, clone)?;
        }
        repo.identity.learn_from(clone);
        repo.identity.clones.extend(clone.id.clone());
        Ok(self.db.save_repo(repo)?)
    }

    /// Teaches each repository with this identity that the clone is theirs.
    pub(super) fn learn_of_a_clone(
        &self,
        identity: &RepoIdentity,
        clone: &CloneIdentity,
    ) -> Result<()> {
        for mut repo in self.repositories()?.into_iter().filter(|repo| repo.identity == *identity) {
            repo.identity.learn_from(clone);
            repo.identity.clones.extend(clone.id.clone());
            self.db.save_repo(&repo)?;
        }
        Ok(())
    }

    /// Learns what clones say of the repositories that they are of, which a clone does not stop being
    /// when its remote changes.
    fn learn_from_new_clones(&self, clones: &[RunnerClone], known: Option<&Runner>) -> Result<()> {
        let original = self.repository(Repository::ORIGINAL)?;
        let has_worked_on_it = known.is_some_and(|runner| runner.repo(original.id).is_some());
        if let Some(first) = clones.first()
            && (has_worked_on_it || self.commits_that_identify(&original)?.is_empty())
        {
            self.take_for_the_original_repository(&first.identity)?;
        }
        for (index, RunnerClone { identity: clone, .. }) in clones.iter().enumerate() {
            let repos = self.repositories()?;
            let mut own = repository::repositories_of(clone, &repos);
            if own.is_empty()
                && let Some(known) = known
            {
                // A runner that named no clones had just one, which is now its first.
                let was_this_clone = |served: &RunnerRepo| match &served.clone {
                    Some(id) => clone.id.as_ref() == Some(id),
                    None => index == 0,
                };
                own.extend(repos.iter().filter(|repo| {
                    known.repo(repo.id).is_some_and(was_this_clone)
                        && !repo.identity.is_unrelated_to(clone)
                }));
            }
            for repo in own {
                let mut learnt = repo.clone();
                learnt.identity.learn_from(clone);
                if learnt.identity != repo.identity {
                    self.db.save_repo(&learnt)?;
                }
            }
        }
        Ok(())
    }
}
