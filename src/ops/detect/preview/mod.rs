//! Guesses the command that serves a repository's app on `$PORT`.

mod database;
mod node;
mod python;

use anyhow::Result;
use itertools::Itertools;

use self::database::has_only_sqlite;
use super::folder::{CommitFolder, file_name, parent_of};
use super::names::is_of_the_product;

/// Says how a folder's app is served, if it is of one kind.
type Detector = fn(&CommitFolder) -> Result<Option<String>>;

/// The first three come before Node, which in their folders only builds the assets.
const APPS: [Detector; 6] =
    [python::django, rails, phoenix, node::detect, python::flask, python::fastapi];
const SITES: [Detector; 3] = [hugo, jekyll, python::mkdocs];

/// A command that serves an app.
pub struct AppCommand {
    /// Where it runs, from the top.
    pub folder: String,
    pub command: String,
}

/// Finds the app at the top, or else a front end below, or another app, or a static site.
pub fn detect(top: &CommitFolder, depth_max: usize) -> Option<AppCommand> {
    let is_a_manifest = |path: &&str| {
        let name = file_name(path);
        ["package.json", "Gemfile", "mix.exs"].contains(&name) || super::python::is_manifest(name)
    };
    let depth = |folder: &str| folder.split('/').count();
    let below: Vec<_> = top
        .files()
        .filter(is_a_manifest)
        .filter_map(parent_of)
        .filter(|folder| is_of_the_product(folder) && depth(folder) <= depth_max)
        .sorted_by_key(|folder| (depth(folder), *folder))
        .dedup()
        .map(|folder| top.child(folder))
        .collect();
    let only_the_top = std::slice::from_ref(top);
    first_of(top, &APPS, only_the_top)
        .or_else(|| first_of(top, &[node::detect], &below))
        .or_else(|| first_of(top, &APPS, &below))
        .or_else(|| first_of(top, &SITES, only_the_top))
}

fn first_of(
    top: &CommitFolder,
    detectors: &[Detector],
    folders: &[CommitFolder],
) -> Option<AppCommand> {
    for (folder, detect) in folders.iter().cartesian_product(detectors) {
        match detect(folder) {
            Ok(Some(command)) => {
                return Some(AppCommand { folder: top.path_to(folder), command });
            }
            Ok(None) => {}
            // The search for tests has told the person of a manifest that cannot be read.
            Err(error) => log::debug!("No preview command was guessed: {error:#}"),
        }
    }
    None
}

fn rails(folder: &CommitFolder) -> Result<Option<String>> {
    if !folder.has("bin/rails") || !folder.has("config.ru") {
        return Ok(None);
    }
    let mut command = r#"bundle exec rails server --port "$PORT""#.to_owned();
    if has_only_sqlite(&folder.text("config/database.yml")?) {
        command.insert_str(0, "bundle exec rails db:prepare && ");
    }
    Ok(Some(command))
}

fn phoenix(folder: &CommitFolder) -> Result<Option<String>> {
    let settings = folder.text("config/dev.exs")?;
    if !folder.has("mix.exs") || !settings.contains("Endpoint") {
        return Ok(None);
    }
    let mut command = "mix phx.server".to_owned();
    // Older projects have the port in their settings, and no flag overrides that.
    if settings.contains("port: 4000") {
        command.insert_str(0, r#"sed -i.orig "s/port: 4000/port: $PORT/" config/dev.exs && "#);
    }
    Ok(Some(command))
}

fn hugo(folder: &CommitFolder) -> Result<Option<String>> {
    let names = ["hugo.toml", "hugo.yaml", "hugo.json", "config/_default/hugo.toml"];
    let is_a_site = names.iter().any(|name| folder.has(name))
        || (folder.has_folder("content") && folder.text("config.toml")?.contains("baseURL"));
    Ok(is_a_site.then(|| r#"hugo server --port "$PORT""#.to_owned()))
}

fn jekyll(folder: &CommitFolder) -> Result<Option<String>> {
    let gems = folder.text("Gemfile")?;
    let is_a_site =
        folder.has("_config.yml") && (gems.contains("jekyll") || gems.contains("github-pages"));
    Ok(is_a_site.then(|| r#"bundle exec jekyll serve --port "$PORT""#.to_owned()))
}
