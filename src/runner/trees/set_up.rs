//! Makes a tree ready with the project's set-up command, unless it still is.

use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::kept::Installed;
use super::{Tools, Trees};
use crate::model::ids::CommitId;
use crate::model::text;
use crate::model::time::Time;
use crate::repo::job_tree::JobTree;
use crate::repo::{TrackedPaths, UntrackedFiles};
use crate::runner::link::JobLog;
use crate::runner::sandbox::Home;
use crate::runner::tree_commands::{Ran, TreeCommands};

const TIME_MAX: Duration = Duration::from_secs(60 * 60);
/// Registries and toolchains change too, and nothing in a commit shows that.
const INSTALL_AGE_MAX: Duration = Duration::from_secs(24 * 60 * 60);

/// A tree that is to be made ready.
pub struct SetUp<'a> {
    pub tree: &'a JobTree,
    pub commands: TreeCommands<'a>,
    /// The board's `setup_command`.
    pub command: Option<&'a str>,
    pub home: Home,
    /// No job has used the tree since it was filled, so nothing in it can be lost.
    pub is_unused: bool,
}

/// What a successful set-up was run for.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Install {
    /// What was installed may point into this, as pnpm's store and uv's Python do.
    pub home: Home,
    /// A digest of the line, the hook, and which folder the home was.
    recipe: String,
    commit: CommitId,
    /// It is known which files it opened.
    was_watched: bool,
    at: Time,
}

/// A set-up that has failed.
pub struct SetUpFailure {
    pub ran: Ran,
    pub line: String,
    is_a_hook: bool,
}

impl Trees {
    /// Runs set-up if what it installs from may have changed since it last ran in the tree.
    pub fn set_up(
        &self,
        mut set_up: SetUp,
        tools: Tools,
        log: &mut JobLog,
    ) -> Result<Option<SetUpFailure>> {
        let tree = set_up.tree;
        let name = &tree.layout.key;
        let record = self.registry.record(name).unwrap_or_default();
        let commit = tree.inside.head()?;
        let Some(line) = self.hooks.setup_line(set_up.command)? else {
            if set_up.is_unused && record.install.is_some() {
                self.start_afresh(tree, &self.repo.tracked_paths(&commit)?, tools, log)?;
            }
            return Ok(None);
        };
        let wanted = Install {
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
                self.start_afresh(tree, &tracked, tools, log)?;
            } else if earlier.home != wanted.home {
                // Or pnpm would ask whether to replace what it installed. Other runs go without
                // this, since tools such as husky then install no hooks.
                set_up.commands = set_up.commands.as_in_ci();
            }
        }
        let wanted = match record.install {
            Some(earlier) if is_current => Install { at: earlier.at, ..wanted },
            _ => wanted,
        };
        let ran = self.install(set_up, &line, wanted, &tracked, log)?;
        if ran.succeeded() {
            return Ok(None);
        }
        Ok(Some(SetUpFailure { ran, line, is_a_hook: self.hooks.prepare()?.is_some() }))
    }

    /// The home with which a tree was last set up.
    pub fn home_of(&self, name: &str) -> Home {
        let install = self.registry.record(name).and_then(|record| record.install);
        install.map_or(Home::Agents, |install| install.home)
    }

    /// Whether set-up installs from anything that differs between two commits.
    pub fn inputs_differ(&self, older: &CommitId, newer: &CommitId, line: &str) -> Result<bool> {
        let changes = self.repo.changed_paths(older, newer)?;
        Ok(changes.is_none_or(|changes| self.inputs.are_among(&changes, line)))
    }

    /// A digest of all that shapes a tree besides its commit.
    pub fn digest_of_set_up(&self, command: Option<&str>, tools: Tools) -> Result<String> {
        let line = self.hooks.setup_line(command)?.unwrap_or_default();
        let recipe = self.recipe(&line, Home::Verdicts, tools)?;
        Ok(text::digest(recipe + &self.digest_of_copies()?))
    }

    /// A home that a person has deleted is made again, without what set-up had put there.
    fn recipe(&self, line: &str, home: Home, tools: Tools) -> Result<String> {
        let hook = self.hooks.prepare()?.map(std::fs::read).transpose()?;
        let home_id = tools.commands.executor.sandbox.id_of(home)?;
        Ok(text::digest(format!("{line} {home_id} {}", text::digest(hook.unwrap_or_default()))))
    }

    fn is_current(
        &self,
        install: &Install,
        wanted: &Install,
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
        set_up: SetUp,
        line: &str,
        wanted: Install,
        tracked: &TrackedPaths,
        log: &mut JobLog,
    ) -> Result<Ran> {
        let SetUp { tree, mut commands, home, is_unused, .. } = set_up;
        let layout = &tree.layout;
        let kept = self.kept(&layout.key);
        let mut installed = kept.installed()?.unwrap_or_default();
        kept.forget_what_is_installed()?;
        self.registry.update(&layout.key, |record| record.install = None)?;

        let loose_before = tree.inside.loose()?;
        let settings_before = tree.git_settings()?;
        commands.access.read.extend(self.hooks.readable());
        let run = || commands.run_line(home, line, TIME_MAX, log);
        // A build that asks git for its version must not seem to install from every file.
        let watch = || self.inputs.watch(layout, tracked, run);
        let (ran, was_watched) = tree.while_git_trusts_the_index(watch)??;
        let ran = ran?;
        installed.unignored.extend(hide_what_was_made(tree, tracked, &loose_before)?);
        self.ignore_in(layout, &installed.unignored)?;
        let untracked = UntrackedFiles { tree: &layout.tree, tracked };
        if home == Home::Verdicts {
            untracked.break_hard_links()?;
        }

        let install = ran.succeeded().then_some(Install { was_watched, ..wanted });
        // Submodules are checked out afresh for each card.
        if is_unused && ran.succeeded() && !tree.inside.has_extra_files_in_submodules()? {
            installed.files = untracked.snapshot()?;
            installed.python_files = kept.snapshot_of_python_files()?;
            installed.git_settings.add(tree.git_settings()?.since(&settings_before));
            installed.install = install.clone();
        } else {
            // The next card must not start from this, and no digest of the copies is empty.
            installed = Installed { copies: String::new(), install: None, ..installed };
        }
        kept.set_installed(&installed)?;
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
        format!("The {what} failed. {}\n\n{}", self.advice(), self.ran.account(&self.line))
    }

    pub fn advice(&self) -> &str {
        let usual = if self.is_a_hook {
            "Mend it in the runner's checkout, or the board's setup_command if it runs that."
        } else {
            "Mend it, or change it with `relay settings setup_command \"COMMAND\"`."
        };
        self.ran.refusal.as_deref().unwrap_or(usual)
    }

    /// Says that set-up failed, to an agent that is to mend it.
    pub fn blame_the_card(&self) -> String {
        format!("Set-up fails with the card's changes. {}", self.ran.account(&self.line))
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
