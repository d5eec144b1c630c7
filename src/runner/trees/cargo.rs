//! Clears the one part of Cargo's cache that outlives its sources. Cargo runs a build script again
//! when those change, but leaves what the script wrote before in its `OUT_DIR`.

use std::path::{Component, Path, PathBuf};

use anyhow::Result;

use crate::model::input::limits::MIB;
use crate::repo::{ChangedPath, JobFolder, TrackedPaths};

const MANIFEST: &str = "Cargo.toml";
const FILE_BYTES_MAX: usize = 16 * MIB;

/// Deletes what the build scripts of the tree's own packages wrote, if these changes reach them.
pub fn forget_build_script_outputs(
    tree: &JobFolder,
    tracked: &TrackedPaths,
    changes: &[ChangedPath],
) -> Result<()> {
    let packages: Vec<_> =
        tracked.folders().filter(|folder| tracked.has_file(&folder.join(MANIFEST))).collect();
    let mut runs = Vec::new();
    for package in &packages {
        runs.extend(script_runs_in(tree, &package.join("target"))?);
    }
    if runs.is_empty() {
        return Ok(());
    }
    for package in packages {
        let Some(name) = name_of(tree, package)? else { continue };
        for run in runs.iter().filter(|run| is_of_the_package(run, &name)) {
            let sources = sources_of(tree, package, run)?;
            let reaches_it = |change: &ChangedPath| {
                !change.is_a_folder && sources.iter().any(|source| change.path.starts_with(source))
            };
            if changes.iter().any(reaches_it) {
                tree.remove(run)?;
            }
        }
    }
    Ok(())
}

/// The folder of each run of a build script, for every profile and target.
fn script_runs_in(tree: &JobFolder, target: &Path) -> Result<Vec<PathBuf>> {
    let mut profiles = tree.entries(target)?;
    for triple in profiles.clone() {
        profiles.extend(tree.entries(triple)?);
    }
    let mut runs = Vec::new();
    for profile in profiles {
        for run in tree.entries(profile.join("build"))? {
            if tree.metadata(run.join("output"))?.is_some_and(|metadata| metadata.is_file()) {
                runs.push(run);
            }
        }
    }
    Ok(runs)
}

/// A package's name. There is none if its manifest cannot be read, and Cargo will say so.
fn name_of(tree: &JobFolder, package: &Path) -> Result<Option<String>> {
    let manifest = package.join(MANIFEST);
    if !tree.metadata(&manifest)?.is_some_and(|metadata| metadata.is_file()) {
        return Ok(None);
    }
    let bytes = tree.read(manifest, FILE_BYTES_MAX)?.unwrap_or_default();
    let Ok(table) = String::from_utf8_lossy(&bytes).parse::<toml::Table>() else { return Ok(None) };
    let name = table.get("package").and_then(|package| package.get("name"));
    Ok(name.and_then(toml::Value::as_str).map(str::to_owned))
}

fn is_of_the_package(run: &Path, name: &str) -> bool {
    let folder = run.file_name().unwrap_or_default().to_string_lossy();
    folder.rsplit_once('-').is_some_and(|(package, _hash)| package == name)
}

/// The package's folder, and whatever else its script has asked Cargo to watch.
fn sources_of(tree: &JobFolder, package: &Path, run: &Path) -> Result<Vec<PathBuf>> {
    let printed = tree.read(run.join("output"), FILE_BYTES_MAX)?.unwrap_or_default();
    let mut sources = vec![package.to_owned()];
    for line in String::from_utf8_lossy(&printed).lines() {
        let Some((_, watched)) = line.split_once(":rerun-if-changed=") else { continue };
        let mut path = PathBuf::new();
        for part in tree.path().join(package).join(watched).components() {
            if part == Component::ParentDir {
                path.pop();
            } else {
                path.push(part);
            }
        }
        if let Ok(in_the_tree) = path.strip_prefix(tree.path()) {
            sources.push(in_the_tree.to_owned());
        }
    }
    Ok(sources)
}
