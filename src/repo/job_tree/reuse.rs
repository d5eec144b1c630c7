//! Gives new git folders to a tree whose files are left from an earlier use.

use std::collections::BTreeMap;
use std::fs::File;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::layout::PRIVATE_GIT_DIR;
use super::{JobTree, TreeLayout};
use crate::model::ids::{BranchName, CommitId};
use crate::model::input::limits::MIB;
use crate::repo::files::replace_file;
use crate::repo::tree::ignore_rule_for;
use crate::repo::{JobFolder, read_if_there};

const SETTINGS_FILE_BYTES_MAX: u64 = MIB as u64;

/// The settings and hooks of a private repository, by their paths in it.
#[derive(Default, Serialize, Deserialize)]
pub struct GitSettings(BTreeMap<String, SettingsFile>);

/// A hook or the `config` file, with its permissions.
#[derive(PartialEq, Serialize, Deserialize)]
struct SettingsFile {
    text: String,
    mode: u32,
}

impl GitSettings {
    /// Leaves only the files that are new or changed since `earlier`.
    pub fn since(mut self, earlier: &GitSettings) -> GitSettings {
        self.0.retain(|name, file| earlier.0.get(name) != Some(file));
        self
    }

    pub fn add(&mut self, later: GitSettings) {
        self.0.extend(later.0);
    }
}

impl TreeLayout {
    /// Has the tree's git ignore these files, and no others that it was told of in this way.
    pub fn ignore_files(&self, paths: &[String]) -> Result<()> {
        let rules: String = paths.iter().map(|path| ignore_rule_for(path) + "\n").collect();
        if rules.as_bytes() == self.own_ignore_rules()? {
            return Ok(());
        }
        replace_file(&self.own_ignore_file(), rules.as_bytes())?;
        self.write_ignore_rules(&self.repo.settings()?)
    }

    pub(super) fn own_ignore_rules(&self) -> Result<Vec<u8>> {
        Ok(read_if_there(&self.own_ignore_file())?.unwrap_or_default())
    }

    fn own_ignore_file(&self) -> PathBuf {
        self.private.join("ignore")
    }
}

impl JobTree {
    /// Makes the tracked files those of `commit`, whatever they were. No job may have used the
    /// private repository yet.
    ///
    /// `saved_index` is where the index is kept from one such call to the next, out of jobs' reach.
    /// With it, a file that has not changed is not written again, so build tools leave it alone.
    pub fn force_files_to(
        &self,
        branch: Option<&BranchName>,
        commit: &CommitId,
        saved_index: &Path,
    ) -> Result<()> {
        let index = self.layout.git_dir().join("index");
        if saved_index.exists() {
            copy_with_its_time(saved_index, &index)?;
        }
        self.inside.force_check_out(branch, commit)?;
        copy_with_its_time(&index, saved_index)?;
        self.inside.update_submodules()
    }

    /// Saves the index again after files' times have changed. No job may have used the tree yet.
    pub fn refresh_and_save_the_index(&self, saved_index: &Path) -> Result<()> {
        self.inside.git.run(&["update-index", "-q", "--refresh"])?;
        copy_with_its_time(&self.layout.git_dir().join("index"), saved_index)
    }

    /// Does `work` while git trusts its index, which must just have been refreshed. Otherwise
    /// `git status` reads each file that was written in the same second as the index.
    pub fn while_git_trusts_the_index<T>(&self, work: impl FnOnce() -> T) -> Result<T> {
        let private = JobFolder::open(&self.layout.git_common_dir())?;
        let name = Path::new(PRIVATE_GIT_DIR).join("index");
        let Some(index) = private.open_file(&name)? else { return Ok(work()) };
        let written_at = index.metadata()?.modified()?;
        index.set_modified(written_at + Duration::from_secs(1))?;
        let done = work();
        if let Some(index) = private.open_file(&name)? {
            index.set_modified(written_at)?;
        }
        Ok(done)
    }

    /// Reads the private repository's settings and hooks.
    pub fn git_settings(&self) -> Result<GitSettings> {
        let private = JobFolder::open(&self.layout.git_common_dir())?;
        let mut settings = GitSettings::default();
        let mut names = private.entries("hooks")?;
        names.push("config".into());
        for name in names {
            let Some(metadata) = private.metadata(&name)? else { continue };
            if !metadata.is_file() || metadata.len() > SETTINGS_FILE_BYTES_MAX {
                continue;
            }
            let Some(file) = private.open_file(&name)? else { continue };
            let mode = file.metadata()?.permissions().mode() & 0o777;
            match std::io::read_to_string(file) {
                Ok(text) => {
                    settings.0.insert(name.display().to_string(), SettingsFile { text, mode });
                }
                Err(error) => log::debug!("{} is not a script: {error}", name.display()),
            }
        }
        Ok(settings)
    }

    pub fn restore_git_settings(&self, settings: &GitSettings) -> Result<()> {
        let private = JobFolder::open(&self.layout.git_common_dir())?;
        for (name, file) in &settings.0 {
            private.write_from(name, file.text.as_bytes(), file.mode)?;
        }
        Ok(())
    }
}

/// Copies an index with its time. git trusts an index only for files that are older than it is.
fn copy_with_its_time(from: &Path, to: &Path) -> Result<()> {
    let folder = to.parent().context("a file is in a folder")?;
    std::fs::create_dir_all(folder)?;
    let mut source = File::open(from)?;
    let mut copy = tempfile::NamedTempFile::new_in(folder)?;
    std::io::copy(&mut source, &mut copy)?;
    copy.as_file().set_modified(source.metadata()?.modified()?)?;
    copy.persist(to)?;
    Ok(())
}
