//! An admin adds, edits or removes a repository.

use std::path::{Component, Path};

use itertools::Itertools;
use serde_json::json;

use super::is_named;
use crate::board::error::{refuse, refuse_with};
use crate::board::{Result, WriteTx};
use crate::model::api::requests::{NewRepo, RepoPatch};
use crate::model::api::views::RepoView;
use crate::model::evidence::test_paths::TestPaths;
use crate::model::ids::{BranchName, RepoId};
use crate::model::input::limits;
use crate::model::refusal::{Refusal, RefusalCode};
use crate::model::remedy::{Remedy, ShowTarget};
use crate::model::repository::{self, CloneIdentity, RepoCommands, RepoIdentity, Repository};
use crate::model::text;

impl WriteTx<'_> {
    /// Adds a repository, or gives one that has moved its new remote.
    pub fn add_repo(&mut self, new: NewRepo) -> Result<RepoView> {
        let clone = clone_in(&new)?;
        let folder = checked_folder(new.folder.as_deref())?;
        let name = match new.name.as_deref().map(str::trim).filter(|name| !name.is_empty()) {
            Some(name) => name.to_owned(),
            None => default_name(&clone, folder.as_deref()),
        };
        Repository::check_name(&name)?;

        if new.has_moved {
            return self.move_to_another_remote(&name, &clone);
        }
        let repos = self.repositories()?;
        let same_history = repository::repositories_of(&clone, &repos);
        if let Some(known) = same_history.iter().find(|repo| repo.folder == folder) {
            let cause = format!("That is already on the board, as {}.", known.name);
            let remedy = Remedy::See(ShowTarget::Repositories);
            return refuse_with(RefusalCode::Conflict, cause, remedy);
        }
        if let Some(namesake) = repos.iter().find(|repo| is_named(repo, &name))
            && namesake.identity.shares_history_with(&clone)
            && same_history.is_empty()
        {
            let message = format!(
                "Another repository is called {name}, and has the same history at another remote. If \
                 this is a fork, choose a name with --name. If {name} has moved here, add --moved."
            );
            return refuse(RefusalCode::Conflict, message);
        }

        let mut repo = self.row_for(&clone, folder)?;
        if let Some(other_folder) = same_history.first() {
            repo.identity = other_folder.identity.clone();
        }
        self.rename(&mut repo, name)?;
        self.db.save_repo(&repo)?;
        self.learn_of_a_clone_in(&mut repo, &clone)?;
        // A new board may have been given its commands by a template.
        let given = |value: Option<String>| value.map(Some);
        let patch = RepoPatch {
            name: None,
            base: given(new.base),
            verify_command: given(new.verify_command),
            setup_command: given(new.setup_command),
            preview_command: given(new.preview_command),
            test_paths: given(new.test_paths),
        };
        self.edit_repo(&repo.name, patch)
    }

    pub fn edit_repo(&mut self, name: &str, patch: RepoPatch) -> Result<RepoView> {
        let mut repo = self.find_repository(Some(name))?;
        if let Some(name) = patch.name {
            self.rename(&mut repo, name.trim().to_owned())?;
        }
        if let Some(base) = patch.base {
            let chosen = BranchName::of_a_base(base.as_deref()).map_err(Refusal::from)?;
            repo.base_is_chosen = chosen.is_some();
            repo.base = match chosen {
                Some(base) => Some(base.to_string()),
                None => self.base_of_a_runner_with(repo.id)?,
            };
        }
        self.db.save_repo(&repo)?;

        let mut commands = repo.commands.clone();
        for (what, field, edit) in [
            ("test command", &mut commands.verify_command, patch.verify_command),
            ("set-up command", &mut commands.setup_command, patch.setup_command),
            ("preview command", &mut commands.preview_command, patch.preview_command),
            ("list of test paths", &mut commands.test_paths, patch.test_paths),
        ] {
            if let Some(value) = edit {
                *field = limits::text(what, value)?;
            }
        }
        let id = repo.id;
        self.change_the_commands(repo, commands)?;
        self.view_after_a_change(id)
    }

    /// Removes a repository that has no open card and no trigger. Its finished and archived cards stay.
    pub fn remove_repo(&mut self, name: &str) -> Result<()> {
        let mut repo = self.find_repository(Some(name))?;
        let name = &repo.name;
        if self.repositories()?.len() == 1 {
            let message = format!("{name} is the board's only repository. Add another first.");
            return refuse(RefusalCode::InUse, message);
        }
        let open = self.db.open_cards_in_repo(repo.id)?;
        if !open.is_empty() {
            let refs: Vec<_> = open.into_iter().map(|id| self.ref_of(id).to_string()).collect();
            let message = format!(
                "{name} has cards that are not done: {}. Finish or archive them first.",
                text::some_of(&refs)
            );
            return refuse(RefusalCode::InUse, message);
        }
        self.check_that_no_trigger_uses(&repo)?;
        let stored = self.db.repos()?;
        let next = stored.iter().find(|other| !other.is_removed && other.id != repo.id);
        repo.is_removed = true;
        self.db.save_repo(&repo)?;
        if repo.is_first
            && let Some(next) = next
        {
            self.put_in_the_settings(&next.commands)?;
        }
        self.match_every_runner_again()
    }

    /// Forgets a repository's earlier remotes and clones, so that nothing more lands there.
    fn move_to_another_remote(&self, name: &str, clone: &CloneIdentity) -> Result<RepoView> {
        let moved = self.find_repository(Some(name))?;
        if moved.identity.is_unrelated_to(clone) {
            let message = format!("This clone has another history than {name}. Leave out --moved.");
            return refuse(RefusalCode::Invalid, message);
        }
        for mut repo in self.repositories()? {
            if repo.identity == moved.identity {
                repo.identity.remotes.clear();
                repo.identity.clones.clear();
                repo.identity.learn_from(clone);
                repo.identity.clones.extend(clone.id.clone());
                self.db.save_repo(&repo)?;
            }
        }
        self.view_after_a_change(moved.id)
    }

    /// The row for a repository that is being added: its own from before it was removed, the one
    /// that a board with no runner yet was made with, or else a new one.
    fn row_for(&self, clone: &CloneIdentity, folder: Option<String>) -> Result<Repository> {
        let all = self.all_repositories()?;
        let removed: Vec<_> = all.iter().filter(|repo| repo.is_removed).cloned().collect();
        let own = repository::repositories_of(clone, &removed);
        let first = self.find_repository(None)?;
        // One that is older than the first would take over the board's settings.
        if let Some(own) = own.iter().find(|repo| repo.folder == folder && repo.id > first.id) {
            return Ok(Repository { is_removed: false, ..(*own).clone() });
        }
        if self.awaits_a_clone(&first)? {
            return Ok(Repository { folder, ..first });
        }
        let id = self.db.insert_repo()?;
        Ok(Repository { folder, identity: RepoIdentity::default(), ..self.repository(id)? })
    }

    fn rename(&self, repo: &mut Repository, name: String) -> Result<()> {
        Repository::check_name(&name)?;
        let repos = self.repositories()?;
        if repos.iter().any(|other| other.id != repo.id && is_named(other, &name)) {
            let message = format!("Another repository is called {name}. Choose another name.");
            return refuse(RefusalCode::Conflict, message);
        }
        repo.name = name;
        Ok(())
    }

    fn change_the_commands(&mut self, mut repo: Repository, commands: RepoCommands) -> Result<()> {
        if commands == repo.commands {
            return Ok(());
        }
        if repo.is_first {
            return self.put_in_the_settings(&commands);
        }
        TestPaths::parse(commands.test_paths.as_deref().unwrap_or_default())
            .map_err(|reason| RefusalCode::Invalid.because(reason))?;
        let has_other_tests = commands.test_paths != repo.commands.test_paths;
        repo.commands = commands;
        self.db.save_repo(&repo)?;
        if has_other_tests {
            self.measure_cards_in_review(Some(repo.id))?;
        }
        Ok(())
    }

    fn put_in_the_settings(&mut self, commands: &RepoCommands) -> Result<()> {
        self.change_settings(json!(commands).as_object().expect("a struct is an object"))?;
        Ok(())
    }

    fn base_of_a_runner_with(&self, repo: RepoId) -> Result<Option<String>> {
        let runners = self.all_runners()?;
        let latest_first = runners.iter().sorted_by_key(|runner| runner.last_seen_at).rev();
        Ok(latest_first.filter_map(|runner| runner.repo(repo)?.base.clone()).next())
    }

    fn view_after_a_change(&self, id: RepoId) -> Result<RepoView> {
        self.match_every_runner_again()?;
        self.repo_view(self.repository(id)?)
    }
}

/// The clone that a request describes, or one with only the remote that it names.
fn clone_in(new: &NewRepo) -> Result<CloneIdentity> {
    let mut clone = new.clone.clone().unwrap_or_default();
    if let Some(remote) = limits::text("remote", new.remote.clone())? {
        clone.remote = Some(limits::line("remote", &remote, limits::TITLE_CHARS)?);
    }
    if clone.id.is_none() && clone.remote.is_none() && clone.root_commits.is_empty() {
        let cause = "A repository is known by its history or its remote. Give the remote's \
                     address, or add it from a clone.";
        return refuse(RefusalCode::Invalid, cause);
    }
    Ok(clone)
}

/// The last part of the folder's path, or else the clone's name, or else the end of its remote.
fn default_name(clone: &CloneIdentity, folder: Option<&str>) -> String {
    let path = match (folder, &clone.remote) {
        (Some(folder), _) => folder.to_owned(),
        (None, Some(remote)) if clone.name.is_empty() => repository::remote_key(remote),
        (None, _) => clone.name.clone(),
    };
    Repository::name_from(path.rsplit('/').next().unwrap_or_default())
}

/// A folder as it is stored, with no `.` or spare slash in it. The top is `None`.
fn checked_folder(given: Option<&str>) -> Result<Option<String>> {
    let given = given.unwrap_or_default().trim();
    let mut names = Vec::new();
    for part in Path::new(given).components() {
        match part {
            Component::CurDir => {}
            Component::Normal(name) if name != ".git" && !given.contains(char::is_control) => {
                names.push(name.to_string_lossy());
            }
            _ => {
                let message = format!(
                    "{given:?} is not a folder of a repository. Give its path from the top, such \
                     as services/api."
                );
                return refuse(RefusalCode::Invalid, message);
            }
        }
    }
    if names.is_empty() {
        return Ok(None);
    }
    Ok(Some(limits::line("folder", &names.join("/"), limits::TITLE_CHARS)?))
}
