//! Shows the person's settings, skills and sub-agents in a CLI's private folder.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::Value;

use super::grants::ReadGrants;
use crate::model::harness::sandbox::CliFolder;
use crate::model::input::document;
use crate::repo::JobFolder;

/// Links each of the person's settings into the private folder, and grants it. One that only a job
/// made is removed, or it would steer every later card.
pub fn put_in_place(
    folder: &CliFolder,
    real: &Path,
    private: &JobFolder,
    grants: &mut ReadGrants,
) -> Result<()> {
    for name in names(folder, real, private)? {
        let setting = real.join(&name);
        if !grants.add_with_link_targets(&setting) {
            private.remove(&name)?;
        } else if let Some(overrides) = folder.overrides.get(&*name.to_string_lossy())
            && let Some(changed) = with_overrides(&setting, overrides)?
        {
            private.write(&name, format!("{changed:#}\n"))?;
        } else {
            private.link(&name, &setting)?;
        }
    }
    for name in &folder.dependencies {
        grants.add(&real.join(name));
    }
    Ok(())
}

/// The names of the settings, where `folder/*` gives what either side has in that folder.
fn names(folder: &CliFolder, real: &Path, private: &JobFolder) -> Result<BTreeSet<PathBuf>> {
    let mut names = BTreeSet::new();
    for name in folder.settings.iter().map(AsRef::<Path>::as_ref) {
        if !name.ends_with("*") {
            names.insert(name.to_owned());
            continue;
        }
        let parent = name.parent().context("a pattern has a folder")?;
        private.create_folder(parent)?;
        let mut entries = private.entries(parent)?;
        let persons = real.join(parent);
        if persons.is_dir() {
            let unreadable = || format!("Could not read {}", persons.display());
            for entry in persons.read_dir().with_context(unreadable)? {
                entries.push(parent.join(entry.with_context(unreadable)?.file_name()));
            }
        }
        names.extend(entries.into_iter().filter(|entry| !is_hidden(entry)));
    }
    Ok(names)
}

fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

/// The file's settings with these values in place of its own, if that changes any.
fn with_overrides(file: &Path, overrides: &Value) -> Result<Option<Value>> {
    let bytes =
        std::fs::read(file).with_context(|| format!("Could not read {}", file.display()))?;
    // The CLI itself says best what is wrong with a file that does not parse.
    let Ok(original) = document::parse_json(&bytes) else { return Ok(None) };
    let mut changed = original.clone();
    replace_values(&mut changed, overrides);
    Ok((changed != original).then_some(changed))
}

/// Replaces the values that both have, and adds none.
fn replace_values(settings: &mut Value, overrides: &Value) {
    let Value::Object(overrides) = overrides else {
        *settings = overrides.clone();
        return;
    };
    for (name, value) in overrides {
        if let Some(setting) = settings.get_mut(name) {
            replace_values(setting, value);
        }
    }
}
