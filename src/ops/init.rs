//! The files that Relay puts in a repository. It works out every change before it makes the first.

use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use jsonc_parser::cst::CstRootNode;
use serde::{Deserialize, Serialize};

use crate::client::Client;
use crate::model::api::endpoints;
use crate::model::board::checklist::{StepId, StepReport, StepStatus};
use crate::model::input::document;
use crate::model::runner::scaffold::{
    MARK, OWNED, POINTER, SKILL_DIR, STARTER_CONFIG, STARTER_HOOK,
};
use crate::repo::Repo;
use crate::runner::{CONFIG_PATH, Config};

const HOOK: &str = ".relay/prepare-worktree.sh";
const POINTER_FILES: [&str; 2] = ["CLAUDE.md", "AGENTS.md"];

/// Where another agent CLI looks. What is given is kept in `runner.json`.
#[derive(Default)]
pub struct Layout {
    pub skill_dir: Option<String>,
    pub pointer_file: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct FileChange {
    pub path: String,
    /// `create`, `update` or `remove`.
    pub action: String,
    #[serde(skip)]
    content: Option<Vec<u8>>,
}

pub struct Plan<'a> {
    checkout: &'a Path,
    pub changes: Vec<FileChange>,
}

/// Checks the repository, and tells the board so if this machine is signed in to one.
pub fn init(
    repo: &Repo,
    layout: &Layout,
    dry_run: bool,
    client: Option<Client>,
) -> Result<Vec<FileChange>> {
    repo.check_usable()?;
    ensure!(
        !repo.is_bare(),
        "This repository is bare, and has no place for files. Run this in a clone."
    );
    let base = Config::read(&repo.root)?.base(repo)?;
    let plan = Plan::of(&repo.root, layout, true)?;
    if !dry_run {
        plan.apply()?;
        let report = StepReport {
            status: StepStatus::Done,
            evidence: Some(format!("{} lands on {base}", repo.name())),
        };
        if let Some(client) = client {
            client.send(endpoints::REPORT_SETUP_STEP.at(&StepId::Repository).body(&report)).ok();
        }
    }
    Ok(plan.changes)
}

/// Whether `relay init` has been run here.
pub fn has_relays_files(checkout: &Path) -> bool {
    std::fs::read(checkout.join(OWNED[0].0)).is_ok_and(|bytes| is_relays(&bytes))
}

impl<'a> Plan<'a> {
    /// The starters are the team's own from then on, so an update leaves out one that was removed.
    pub fn of(checkout: &'a Path, layout: &Layout, with_starters: bool) -> Result<Plan<'a>> {
        let (config, mut plan) = (Config::read(checkout)?, Plan { checkout, changes: Vec::new() });
        let old_dir = config.skill_dir.as_deref().unwrap_or(SKILL_DIR).trim_end_matches('/');
        let skill_dir = layout.skill_dir.as_deref().unwrap_or(old_dir).trim_end_matches('/');
        let usual = POINTER_FILES
            .into_iter()
            .find(|name| checkout.join(name).exists())
            .unwrap_or(POINTER_FILES[0]);
        let pointer_file =
            layout.pointer_file.as_deref().or(config.pointer_file.as_deref()).unwrap_or(usual);
        for path in [old_dir, skill_dir, pointer_file] {
            ensure!(
                Config::is_inside_the_checkout(path),
                "{path:?} is not a place in the checkout. Give a path from its top."
            );
        }
        for (path, text) in OWNED {
            let [old, new] = [old_dir, skill_dir].map(|folder| path.replacen(SKILL_DIR, folder, 1));
            plan.own(&new, text)?;
            let is_the_same_file =
                checkout.join(&old).canonicalize().ok() == checkout.join(&new).canonicalize().ok();
            if !is_the_same_file && plan.read(&old)?.is_some_and(|bytes| is_relays(&bytes)) {
                plan.changes.push(FileChange {
                    path: old,
                    action: "remove".to_owned(),
                    content: None,
                });
            }
        }
        plan.configure(layout, with_starters)?;
        if with_starters && config.worktrees.prepare.is_none() && plan.read(HOOK)?.is_none() {
            plan.write(HOOK, STARTER_HOOK.into());
        }
        if with_starters || layout.pointer_file.is_some() {
            plan.point(pointer_file)?;
        }
        Ok(plan)
    }

    pub fn apply(&self) -> Result<()> {
        for FileChange { path: name, content, .. } in &self.changes {
            let path = self.checkout.join(name);
            let folder = path.parent().unwrap_or(self.checkout);
            let done = match content {
                Some(content) => {
                    std::fs::create_dir_all(folder).and_then(|()| std::fs::write(&path, content))
                }
                None => std::fs::remove_file(&path).map(|()| drop(std::fs::remove_dir(folder))),
            };
            done.with_context(|| format!("Could not change {name}"))?;
            if name == HOOK {
                std::fs::set_permissions(&path, PermissionsExt::from_mode(0o755))?;
            }
        }
        Ok(())
    }

    fn own(&mut self, path: &str, text: &str) -> Result<()> {
        let found = self.read(path)?;
        ensure!(
            found.as_deref().is_none_or(is_relays),
            "{path} is not Relay's, and Relay would overwrite it. Rename it, and run this again."
        );
        if found.is_none_or(|bytes| document::decode_text(&bytes).ok().as_deref() != Some(text)) {
            self.write(path, text.into());
        }
        Ok(())
    }

    /// Changes just those keys, and keeps the file's comments.
    fn configure(&mut self, layout: &Layout, with_starters: bool) -> Result<()> {
        let found = self.read(CONFIG_PATH)?;
        let keys: Vec<_> =
            [("skill_dir", &layout.skill_dir), ("pointer_file", &layout.pointer_file)]
                .into_iter()
                .filter_map(|(key, value)| Some((key, value.as_deref()?)))
                .collect();
        let before = found
            .as_deref()
            .map_or(Ok(STARTER_CONFIG.to_owned()), document::decode_text)
            .map_err(anyhow::Error::msg)?;
        let root = CstRootNode::parse(&before, &Default::default())?;
        for &(key, value) in &keys {
            let object = root.object_value_or_set();
            match object.get(key) {
                Some(property) => property.set_value(value.into()),
                None => drop(object.append(key, value.into())),
            }
        }
        if root.to_string() != before || (found.is_none() && with_starters) {
            self.write(CONFIG_PATH, root.to_string().into());
        }
        Ok(())
    }

    /// The line takes the file's own line ends, and nothing that is there is touched.
    fn point(&mut self, path: &str) -> Result<()> {
        let mut bytes = self.read(path)?.unwrap_or_default();
        ensure!(
            !bytes.contains(&0),
            "{path} is not UTF-8 text. Save it as that, and run this again."
        );
        let text = String::from_utf8_lossy(&bytes).into_owned();
        if !text.contains("relay.md") {
            let gap = if text.is_empty() {
                ""
            } else if text.ends_with('\n') {
                "\n"
            } else {
                "\n\n"
            };
            bytes.extend(
                format!("{gap}{POINTER}\n")
                    .replace('\n', if text.contains("\r\n") { "\r\n" } else { "\n" })
                    .bytes(),
            );
            self.write(path, bytes);
        }
        Ok(())
    }

    fn write(&mut self, path: &str, content: Vec<u8>) {
        let action = if self.checkout.join(path).exists() { "update" } else { "create" };
        self.changes.push(FileChange {
            path: path.to_owned(),
            action: action.to_owned(),
            content: Some(content),
        });
    }

    fn read(&self, name: &str) -> Result<Option<Vec<u8>>> {
        let path = self.checkout.join(name);
        // A link that came with the repository could lead a write to any file of the person's.
        let nearest = path
            .ancestors()
            .find(|place| place.symlink_metadata().is_ok())
            .and_then(|place| place.canonicalize().ok());
        ensure!(
            nearest.is_some_and(|place| place.starts_with(self.checkout)),
            "{name} is behind a link that leads out of the checkout. Remove the link, or choose another place."
        );
        match std::fs::read(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            read => read.map(Some).with_context(|| format!("Could not read {name}")),
        }
    }
}

fn is_relays(bytes: &[u8]) -> bool {
    String::from_utf8_lossy(bytes).contains(MARK)
}
