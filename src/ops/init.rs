//! The files that Relay puts in a repository. It works out every change before it makes the first.

use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use jsonc_parser::cst::CstRootNode;
use serde::{Deserialize, Serialize};

use super::repositories;
use crate::client::Client;
use crate::model::api::endpoints;
use crate::model::board::checklist::{StepId, StepReport, StepStatus};
use crate::model::input::document;
use crate::model::runner::scaffold::{
    MARK, OWNED, POINTER, SKILL_DIR, STARTER_CONFIG, STARTER_HOOK,
};
use crate::repo::Repo;
use crate::runner::{CONFIG_PATH, RunnerConfig};

const HOOK: &str = ".relay/prepare-worktree.sh";
const POINTER_FILES: [&str; 2] = ["CLAUDE.md", "AGENTS.md"];

/// Where an agent CLI other than the usual ones looks for guidance. What is given is kept in
/// `runner.json`.
#[derive(Default)]
pub struct GuidanceLocations {
    pub skill_dir: Option<String>,
    pub pointer_file: Option<String>,
}

/// A change to one of Relay's files in a checkout.
#[derive(Serialize, Deserialize)]
pub struct FileChange {
    pub path: String,
    pub action: FileAction,
    /// Empty for a file that is removed.
    #[serde(skip)]
    content: Vec<u8>,
}

/// What is done to a file.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileAction {
    Create,
    Update,
    Remove,
}

/// The changes that would bring Relay's files in a checkout up to date.
pub struct FilePlan<'a> {
    checkout: &'a Path,
    pub changes: Vec<FileChange>,
}

/// Checks the repository and writes Relay's files. If this machine is signed in to a board, it
/// tells that one so.
pub fn init(
    repo: &Repo,
    locations: &GuidanceLocations,
    dry_run: bool,
    client: Option<Client>,
) -> Result<Vec<FileChange>> {
    repo.check_usable()?;
    ensure!(
        !repo.is_bare(),
        "This repository is bare, and has no place for files. Run this in a clone."
    );
    let base = RunnerConfig::read(&repo.root)?.base(repo)?;
    let plan = FilePlan::of(&repo.root, locations, true)?;
    if !dry_run {
        plan.apply()?;
        let report = StepReport {
            status: StepStatus::Done,
            evidence: Some(format!("{} lands on {base}", repo.name())),
        };
        if let Some(client) = client {
            if let Err(error) = repositories::show_a_new_board(&client, repo, &base) {
                log::debug!("The board was not shown this clone. {error:#}");
            }
            if let Err(error) = tick_the_checklist(&client, repo, &report) {
                log::debug!("The board's checklist was not told. {error:#}");
            }
        }
    }
    Ok(plan.changes)
}

/// Reports the step, unless the board has several repositories and this clone is of none of them.
fn tick_the_checklist(client: &Client, repo: &Repo, report: &StepReport) -> Result<()> {
    if repositories::all(client)?.len() > 1 && repositories::of_the_clone(client, repo)?.is_empty()
    {
        log::warn!("This clone is not on the board yet. `relay repo add` puts it there.");
        return Ok(());
    }
    client.send(endpoints::REPORT_SETUP_STEP.at(&StepId::Repository).body(report))?;
    Ok(())
}

/// Whether `relay init` has been run here.
pub fn has_relays_files(checkout: &Path) -> bool {
    let (first_file, _) = OWNED[0];
    std::fs::read(checkout.join(first_file)).is_ok_and(|bytes| is_relays(&bytes))
}

impl<'a> FilePlan<'a> {
    /// Works out the changes, and makes none.
    ///
    /// The starters are the team's own once they are written, so an update leaves out one that was removed.
    pub fn of(
        checkout: &'a Path,
        locations: &GuidanceLocations,
        with_starters: bool,
    ) -> Result<FilePlan<'a>> {
        let config = RunnerConfig::read(checkout)?;
        let old_skill_dir = config.skill_dir.as_deref().unwrap_or(SKILL_DIR).trim_end_matches('/');
        let skill_dir =
            locations.skill_dir.as_deref().unwrap_or(old_skill_dir).trim_end_matches('/');
        let named_pointer_file =
            locations.pointer_file.as_deref().or(config.pointer_file.as_deref());
        let pointer_file = named_pointer_file.unwrap_or_else(|| usual_pointer_file(checkout));
        for path in [old_skill_dir, skill_dir, pointer_file] {
            ensure!(
                RunnerConfig::is_inside_the_checkout(path),
                "{path:?} is not a place in the checkout. Give a path from its top."
            );
        }

        let mut plan = FilePlan { checkout, changes: Vec::new() };
        for (path, text) in OWNED {
            let new_path = path.replacen(SKILL_DIR, skill_dir, 1);
            plan.keep_current(&new_path, text)?;
            plan.remove_the_old_copy(path.replacen(SKILL_DIR, old_skill_dir, 1), &new_path)?;
        }
        plan.configure(locations, with_starters)?;
        if with_starters && config.worktrees.prepare.is_none() && plan.read(HOOK)?.is_none() {
            plan.write(HOOK, STARTER_HOOK.into());
        }
        if with_starters || locations.pointer_file.is_some() {
            plan.add_the_pointer(pointer_file)?;
        }
        Ok(plan)
    }

    pub fn apply(&self) -> Result<()> {
        for change in &self.changes {
            change
                .apply_in(self.checkout)
                .with_context(|| format!("Could not change {}", change.path))?;
        }
        Ok(())
    }

    /// Writes one of Relay's own files, unless it has this text already.
    fn keep_current(&mut self, path: &str, text: &str) -> Result<()> {
        if let Some(found) = self.read(path)? {
            ensure!(
                is_relays(&found),
                "{path} is not Relay's, and Relay would overwrite it. Rename it, and run this again."
            );
            if document::decode_text(&found).is_ok_and(|found| found == text) {
                return Ok(());
            }
        }
        self.write(path, text.into());
        Ok(())
    }

    /// Removes one of Relay's own files that has moved. A link may make the two paths one file.
    fn remove_the_old_copy(&mut self, old_path: String, new_path: &str) -> Result<()> {
        let existing_file = |path: &str| self.checkout.join(path).canonicalize().ok();
        if existing_file(&old_path) == existing_file(new_path) {
            return Ok(());
        }
        if self.read(&old_path)?.is_some_and(|bytes| is_relays(&bytes)) {
            self.changes.push(FileChange {
                path: old_path,
                action: FileAction::Remove,
                content: Vec::new(),
            });
        }
        Ok(())
    }

    /// Puts the locations in `runner.json`. It changes just those keys, and keeps the file's comments.
    fn configure(&mut self, locations: &GuidanceLocations, with_starters: bool) -> Result<()> {
        let found = self.read(CONFIG_PATH)?;
        let before = match &found {
            Some(bytes) => document::decode_text(bytes).map_err(anyhow::Error::msg)?,
            None => STARTER_CONFIG.to_owned(),
        };
        let root = CstRootNode::parse(&before, &Default::default())?;
        for (key, value) in
            [("skill_dir", &locations.skill_dir), ("pointer_file", &locations.pointer_file)]
        {
            let Some(value) = value.as_deref() else { continue };
            let object = root.object_value_or_set();
            if let Some(property) = object.get(key) {
                property.set_value(value.into());
            } else {
                object.append(key, value.into());
            }
        }
        let after = root.to_string();
        if after != before || (found.is_none() && with_starters) {
            self.write(CONFIG_PATH, after.into());
        }
        Ok(())
    }

    /// Adds the line that points agents to Relay's guidance. It takes the file's own line ends, and
    /// nothing that is there is touched.
    fn add_the_pointer(&mut self, path: &str) -> Result<()> {
        let mut bytes = self.read(path)?.unwrap_or_default();
        ensure!(
            !bytes.contains(&0),
            "{path} is not UTF-8 text. Save it as that, and run this again."
        );
        let text = String::from_utf8_lossy(&bytes);
        if text.contains("relay.md") {
            return Ok(());
        }
        let gap = match text.chars().last() {
            None => "",
            Some('\n') => "\n",
            Some(_) => "\n\n",
        };
        let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
        let addition = format!("{gap}{POINTER}\n").replace('\n', line_end);
        bytes.extend(addition.bytes());
        self.write(path, bytes);
        Ok(())
    }

    fn write(&mut self, path: &str, content: Vec<u8>) {
        let exists = self.checkout.join(path).exists();
        let action = if exists { FileAction::Update } else { FileAction::Create };
        self.changes.push(FileChange { path: path.to_owned(), action, content });
    }

    fn read(&self, name: &str) -> Result<Option<Vec<u8>>> {
        let path = self.checkout.join(name);
        // A link that came with the repository could lead a write to any file of the person's.
        let nearest = path.ancestors().find(|ancestor| ancestor.symlink_metadata().is_ok());
        let is_inside =
            |path: &Path| path.canonicalize().is_ok_and(|real| real.starts_with(self.checkout));
        ensure!(
            nearest.is_some_and(is_inside),
            "{name} is behind a link that leads out of the checkout. Remove the link, or choose \
         another place."
        );
        match std::fs::read(path) {
            Ok(bytes) => Ok(Some(bytes)),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error).with_context(|| format!("Could not read {name}")),
        }
    }
}

impl FileAction {
    pub fn as_str(self) -> &'static str {
        match self {
            FileAction::Create => "create",
            FileAction::Update => "update",
            FileAction::Remove => "remove",
        }
    }
}

impl FileChange {
    fn apply_in(&self, checkout: &Path) -> std::io::Result<()> {
        let path = checkout.join(&self.path);
        let folder = path.parent().unwrap_or(checkout);
        if self.action == FileAction::Remove {
            std::fs::remove_file(&path)?;
            if let Err(error) = std::fs::remove_dir(folder) {
                log::debug!("{} stays: {error}", folder.display());
            }
            return Ok(());
        }
        std::fs::create_dir_all(folder)?;
        std::fs::write(&path, &self.content)?;
        if self.path == HOOK {
            std::fs::set_permissions(&path, PermissionsExt::from_mode(0o755))?;
        }
        Ok(())
    }
}

/// The first of the usual files of guidance that the checkout has, or else the first of all.
fn usual_pointer_file(checkout: &Path) -> &'static str {
    let existing = POINTER_FILES.into_iter().find(|name| checkout.join(name).exists());
    existing.unwrap_or(POINTER_FILES[0])
}

fn is_relays(bytes: &[u8]) -> bool {
    String::from_utf8_lossy(bytes).contains(MARK)
}
