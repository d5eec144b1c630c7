//! Keeps Python to a tree's own code. An editable install holds the path that it was made from,
//! which may be the checkout's or another tree's.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use serde_json::json;

use crate::model::input::limits::MIB;
use crate::repo::job_tree::TreeLayout;
use crate::repo::{JobFolder, TrackedPaths, remove_folder};
use crate::runner::sandbox::python_user_sites;

const SITE_CUSTOMIZE: &str = include_str!("../../../scaffold/sitecustomize.py");
const MANIFESTS: [&str; 5] =
    ["pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "requirements-dev.txt"];
const SCRIPT_BYTES_MAX: u64 = MIB as u64;

/// The folder for a tree's `PYTHONPATH`. It exists only if the tree has a Python project.
pub fn path_for(layout: &TreeLayout) -> PathBuf {
    layout.settings().join("python")
}

/// Fills that folder with a script that Python runs at its start.
pub fn redirect_editable_installs(layout: &TreeLayout, tracked: &TrackedPaths) -> Result<()> {
    if manifests(tracked).next().is_none() {
        return Ok(());
    }
    let trees = layout.tree.parent().context("a tree is in a folder")?;
    let other_copies =
        format!("^({}|{}/[^./][^/]*)(?=/|$)", escape(&layout.repo.root), escape(trees));
    let places = json!({"tree": layout.tree.to_string_lossy(), "other_copies": other_copies});
    let folder = JobFolder::open(&path_for(layout))?;
    folder.write("places.json", places.to_string())?;
    folder.write("sitecustomize.py", SITE_CUSTOMIZE)
}

/// Makes a new folder for a Python project's `pip install --user`, through which Python also finds
/// what the person has installed so.
pub fn make_a_user_base(folder: &Path, tracked: &TrackedPaths) -> Result<()> {
    remove_folder(folder)?;
    if manifests(tracked).next().is_none() {
        return Ok(());
    }
    let user_base = JobFolder::open(folder)?;
    for site in python_user_sites(&std::env::home_dir().unwrap_or_default()) {
        user_base.write(site.list_file, site.list)?;
    }
    Ok(())
}

/// Gives each package's manifest a new time, as a fresh clone would, and says whether there are any.
/// uv takes a wheel from its cache for as long as that time is the same, whatever the sources are.
pub fn renew_manifests(tree: &JobFolder, tracked: &TrackedPaths) -> Result<bool> {
    let mut has_any = false;
    for manifest in manifests(tracked) {
        if tree.metadata(&manifest)?.is_some_and(|metadata| metadata.is_file())
            && let Some(file) = tree.open_file(&manifest)?
        {
            file.set_modified(SystemTime::now())?;
            has_any = true;
        }
    }
    Ok(has_any)
}

/// Puts the tree's path in place of the checkout's, if `name` is a copy of a virtual environment.
pub fn move_a_virtual_environment(tree: &JobFolder, name: &Path, checkout: &Path) -> Result<()> {
    if tree.metadata(name.join("pyvenv.cfg"))?.is_none() {
        return Ok(());
    }
    let mut files = tree.entries(name.join("bin"))?;
    for version in tree.entries(name.join("lib"))? {
        files.extend(tree.entries(version.join("site-packages"))?);
    }
    let old = regex::Regex::new(&format!(r#"(?m){}(/|['"]|$)"#, escape(checkout)))?;
    let new = tree.path().to_string_lossy();
    for file in files {
        let Some(metadata) = tree.metadata(&file)? else { continue };
        if !metadata.is_file() || metadata.len() > SCRIPT_BYTES_MAX {
            continue;
        }
        let bytes = tree.read(&file, SCRIPT_BYTES_MAX as usize)?.unwrap_or_default();
        // What is not text is a program.
        let Ok(script) = String::from_utf8(bytes) else { continue };
        let moved =
            old.replace_all(&script, |found: &regex::Captures| format!("{new}{}", &found[1]));
        if moved != script {
            tree.write_from(&file, moved.as_bytes(), cap_std::fs::MetadataExt::mode(&metadata))?;
        }
    }
    Ok(())
}

fn manifests(tracked: &TrackedPaths) -> impl Iterator<Item = PathBuf> {
    let names = tracked.folders().flat_map(|folder| MANIFESTS.map(|name| folder.join(name)));
    names.filter(|name| tracked.has_file(name))
}

/// A pattern that matches just this path, in Python's dialect too.
fn escape(path: &Path) -> String {
    regex::escape(&path.to_string_lossy())
}
