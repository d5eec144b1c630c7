//! Makes a tree ready with the project's set-up command, unless it still is.

use std::time::Duration;

use anyhow::Result;

use super::install::InstallRecord;
use super::{TreeTools, Trees};
use crate::model::board::setting::Setting;
use crate::model::ids::CommitId;
use crate::model::text;
use crate::repo::job_tree::JobTree;
use crate::repo::{TrackedPaths, UntrackedFiles};
use crate::runner::commands::{CommandResult, TreeCommands};
use crate::runner::link::JobLog;
use crate::runner::sandbox::HomeKind;

const TIME_MAX: Duration = Duration::from_secs(60 * 60);
/// How long an install is reused. Registries and toolchains change too, and no commit shows that.
const INSTALL_AGE_MAX: Duration = Duration::from_secs(24 * 60 * 60);

/// A tree that is to be set up, with how.
pub struct SetUpRequest<'a> {
    pub tree: &'a JobTree,
    pub commands: TreeCommands<'a>,
    /// The board's `setup_command`.
    pub command: Option<&'a str>,
    pub home: HomeKind,
    /// No job has used the tree since it was filled, so nothing in it can be lost.
    pub is_unused: bool,
}

/// A set-up that has failed.
pub struct SetUpFailure {
    pub ran: CommandResult,
    pub line: String,
    is_a_hook: bool,
}

impl Trees {
    /// Runs set-up if what it installs from may have changed since it last ran in the tree.
    pub fn set_up(
        &self,
        mut set_up: SetUpRequest,
        tools: TreeTools,
        log: &mut JobLog,
    ) -> Result<Option<SetUpFailure>> {
        let tree = set_up.tree;
        let name = &tree.layout.key;
        let record = self.registry.record(name).unwrap_or_default();
        let commit = tree.inside.head()?;
        let Some(line) = self.setup_line(set_up.command)? else {
            if set_up.is_unused && record.install.is_some() {
                self.reset_install(tree, &self.repo.tracked_paths(&commit)?, tools, log)?;
            }
            return Ok(None);
        };
        let mut wanted = InstallRecord {
            home: set_up.home,
            recipe: self.recipe(&line, set_up.home, tools)?,
            commit,
            was_watched: true,
            at: jiff::Timestamp::now().into(),
        };
        let is_current = match &record.install {
            Some(install) => self.is_current(install, &wanted, &line, set_up.is_unused)?,
            None => false,
        };
        if is_current && (record.was_set_up_for_the_card || !self.is_for_each_card(&line)?) {
            return Ok(None);
        }

        let tracked = self.repo.tracked_paths(&wanted.commit)?;
        if let Some(earlier) = &record.install {
            if set_up.is_unused && !is_current {
                // Installing over it would keep whatever another card's install scripts did.
                self.reset_install(tree, &tracked, tools, log)?;
            } else if earlier.home != wanted.home {
                // Or pnpm would ask whether to replace what it installed. Other runs go without
                // this, since tools such as husky then install no hooks.
                set_up.commands = set_up.commands.with_ci_set();
            }
            // Running it for another card does not make the install any younger.
            if is_current {
                wanted.at = earlier.at;
            }
        }
        let ran = self.install(set_up, &line, wanted, &tracked, log)?;
        if ran.succeeded() {
            return Ok(None);
        }
        Ok(Some(SetUpFailure { ran, line, is_a_hook: self.hooks.prepare()?.is_some() }))
    }

    /// The shell line that makes a tree ready, given the repository's set-up command.
    pub fn setup_line(&self, command: Option<&str>) -> Result<Option<String>> {
        self.hooks.setup_line(command, &self.repository_folder)
    }

    /// The home with which a tree was last set up.
    pub fn home_of(&self, name: &str) -> HomeKind {
        match self.registry.record(name).and_then(|record| record.install) {
            Some(install) => install.home,
            None => HomeKind::Agents,
        }
    }

    /// Whether set-up installs from anything that differs between two commits.
    pub fn inputs_differ(&self, older: &CommitId, newer: &CommitId, line: &str) -> Result<bool> {
        let changes = self.repo.changed_paths(older, newer)?;
        let folder = &self.repository_folder;
        Ok(changes.is_none_or(|changes| self.inputs.are_among(&changes, line, folder)))
    }

    /// A digest of all that shapes a tree besides its commit.
    pub fn digest_of_set_up(&self, command: Option<&str>, tools: TreeTools) -> Result<String> {
        let line = self.setup_line(command)?.unwrap_or_default();
        let recipe = self.recipe(&line, HomeKind::Judging, tools)?;
        Ok(text::digest(recipe + &self.digest_of_copies()?))
    }

    /// A digest of the line, the hook and the home. A home that a person has deleted is made again
    /// without what set-up had put there, so that changes it too.
    fn recipe(&self, line: &str, home: HomeKind, tools: TreeTools) -> Result<String> {
        let hook = match self.hooks.prepare()? {
            Some(path) => std::fs::read(path)?,
            None => Vec::new(),
        };
        let home_id = tools.commands.executor.sandbox.id_of(home)?;
        Ok(text::digest(format!("{line} {home_id} {}", text::digest(hook))))
    }

    /// Whether an earlier install serves in place of the one that is wanted.
    fn is_current(
        &self,
        install: &InstallRecord,
        wanted: &InstallRecord,
        line: &str,
        is_unused: bool,
    ) -> Result<bool> {
        let is_too_old = is_unused && wanted.at.since(install.at) > INSTALL_AGE_MAX;
        if install.recipe != wanted.recipe || install.home != wanted.home || is_too_old {
            return Ok(false);
        }
        if install.commit == wanted.commit {
            return Ok(true);
        }
        Ok(install.was_watched && !self.inputs_differ(&install.commit, &wanted.commit, line)?)
    }

    /// Whether set-up is told which card it is for, and so may do something for each.
    fn is_for_each_card(&self, line: &str) -> Result<bool> {
        let names_the_card = line.contains("RELAY_REF") || line.contains("RELAY_BRANCH");
        Ok(names_the_card || self.hooks.prepare()?.is_some())
    }

    /// Runs the line, keeps what it leaves out of the card's work, and records that.
    fn install(
        &self,
        set_up: SetUpRequest,
        line: &str,
        wanted: InstallRecord,
        tracked: &TrackedPaths,
        log: &mut JobLog,
    ) -> Result<CommandResult> {
        let SetUpRequest { tree, mut commands, home, is_unused, .. } = set_up;
        let layout = &tree.layout;
        let metadata = self.metadata_of(&layout.key);
        let mut installed = metadata.installed()?.unwrap_or_default();
        metadata.forget_what_is_installed()?;
        self.registry.update(&layout.key, |record| record.install = None)?;

        let loose_before = tree.inside.loose()?;
        let settings_before = tree.git_settings()?;
        commands.access.read.extend(self.hooks.readable());
        let run = || commands.run_line(home, line, TIME_MAX, log);
        // A build that asks git for its version must not seem to install from every file.
        let watch = || self.inputs.watch(layout, tracked, run);
        let watched = tree.while_git_trusts_the_index(watch)?;
        let (ran, was_watched) = watched?;
        let ran = ran?;
        installed.unignored.extend(hide_what_was_made(tree, tracked, &loose_before)?);
        self.large_outputs.ignore_in(layout, &installed.unignored)?;
        let untracked = UntrackedFiles { tree: &layout.tree, tracked };
        if home == HomeKind::Judging {
            untracked.break_hard_links()?;
        }

        let install = ran.succeeded().then_some(InstallRecord { was_watched, ..wanted });
        // Submodules are checked out afresh for each card.
        if is_unused && ran.succeeded() && !tree.inside.has_extra_files_in_submodules()? {
            installed.files = untracked.snapshot()?;
            installed.python_files = metadata.snapshot_of_python_files()?;
            installed.git_settings.add(tree.git_settings()?.since(&settings_before));
            installed.install = install.clone();
        } else {
            // The next card must not start from this, and no digest of the copies is empty.
            installed.copies.clear();
            installed.install = None;
        }
        metadata.set_installed(&installed)?;
        self.registry.update(&layout.key, |record| {
            record.was_set_up_for_the_card = install.is_some();
            record.install = install;
        })?;
        Ok(ran)
    }
}

impl SetUpFailure {
    /// Says that set-up failed, and what to do about it.
    pub fn explain(&self) -> String {
        let what = if self.is_a_hook { "prepare hook" } else { "set-up command" };
        format!("The {what} failed. {}\n\n{}", self.advice(), self.ran.describe_failure(&self.line))
    }

    /// What a person should do about it.
    pub fn advice(&self) -> String {
        if let Some(refusal) = &self.ran.refusal {
            return refusal.clone();
        }
        let command = self.ran.commands_place.name_of(Setting::SetupCommand);
        if self.is_a_hook {
            return format!("Mend it in the runner's checkout, or {command} if it runs that.");
        }
        format!("Mend it, or change {command}.")
    }

    /// Says that set-up failed, to an agent that is to mend it.
    pub fn blame_the_card(&self) -> String {
        format!("Set-up fails with the card's changes. {}", self.ran.describe_failure(&self.line))
    }
}

/// Undoes set-up's changes to tracked files, and has its new folders ignored. Returns its other
/// new files.
fn hide_what_was_made(
    tree: &JobTree,
    tracked: &TrackedPaths,
    loose_before: &[String],
) -> Result<Vec<String>> {
    let mut files = Vec::new();
    for path in tree.inside.loose()? {
        if loose_before.contains(&path) {
            continue;
        }
        if path.ends_with('/') {
            tree.inside.ignore_what_is_in(&path)?;
        } else if tracked.has_file(path.as_ref()) || tracked.has_submodule(path.as_ref()) {
            tree.inside.restore_if_tracked(&path)?;
        } else {
            files.push(path);
        }
    }
    Ok(files)
}
