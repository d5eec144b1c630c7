//! Python's web frameworks, and MkDocs. Each runs in the `.venv` that set-up makes.

use std::sync::LazyLock;

use anyhow::Result;
use itertools::Itertools;
use regex::Regex;

use super::database::has_only_sqlite;
use crate::model::preview::DJANGO_SERVER_VARIABLE;
use crate::ops::detect::folder::{CommitFolder, file_name, parent_of};
use crate::ops::detect::names::{is_of_the_product, is_one_of};
use crate::ops::detect::python::{ACTIVATE, is_manifest};
use crate::ops::detect::shell::quote;

/// The names of the files in which an app is looked for.
const APP_FILES: &str =
    "app.py main.py wsgi.py asgi.py server.py application.py api.py __init__.py";

static FLASK_APP: LazyLock<Regex> = LazyLock::new(|| {
    let pattern =
        r"(?m)^\w+(: *\w+)? *= *(flask\.)?Flask\(|^def (create|make)_app\((?s:.*)\bFlask\(";
    Regex::new(pattern).expect("a valid pattern")
});
static INIT_DB: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"\.command\(["'](init[-_]?db)["']"#).expect("a valid pattern"));
static FASTAPI_APP: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^(\w+)(: *\w+)? *= *(fastapi\.)?FastAPI\(").expect("a valid pattern")
});

pub fn django(folder: &CommitFolder) -> Result<Option<String>> {
    if !folder.text("manage.py")?.contains("django") {
        return Ok(None);
    }
    // Only the loaded settings say which database and host names the app has, so a script asks them.
    let serve = format!(r#"python manage.py shell -v 0 -c "${DJANGO_SERVER_VARIABLE}""#);
    Ok(Some(format!("{ACTIVATE} && {serve}")))
}

pub fn flask(folder: &CommitFolder) -> Result<Option<String>> {
    for path in app_files(folder) {
        if !FLASK_APP.is_match(&folder.text(path)?) {
            continue;
        }
        let flask = format!("FLASK_APP={} flask", quote(path));
        let mut steps = vec![ACTIVATE.to_owned()];
        if let Some(verb) = verb_that_makes_the_tables(folder, path)? {
            steps.push(format!("{flask} {verb}"));
        }
        steps.push(format!(r#"{flask} run --port "$PORT""#));
        return Ok(Some(steps.join(" && ")));
    }
    Ok(None)
}

/// A Flask app's own `init-db`. It empties the database, so it is run only where that is a SQLite
/// file in the app's instance folder, which is in the preview's tree.
fn verb_that_makes_the_tables(folder: &CommitFolder, app_file: &str) -> Result<Option<String>> {
    let is_beside_the_app =
        |path: &&str| path.ends_with(".py") && parent_of(path) == parent_of(app_file);
    let mut code = String::new();
    for path in folder.files().filter(is_beside_the_app) {
        code += &folder.text(path)?;
    }
    if !code.contains("instance_path") || !has_only_sqlite(&code) {
        return Ok(None);
    }
    Ok(INIT_DB.captures(&code).map(|found| found[1].to_owned()))
}

pub fn fastapi(folder: &CommitFolder) -> Result<Option<String>> {
    for path in app_files(folder) {
        let text = folder.text(path)?;
        let Some(found) = FASTAPI_APP.captures(&text) else { continue };
        let (flag, path) = match path.strip_prefix("src/") {
            Some(below) => (" --app-dir src", below),
            None => ("", path),
        };
        let module = path.trim_end_matches(".py").trim_end_matches("/__init__").replace('/', ".");
        let app = quote(&format!("{module}:{}", &found[1]));
        return Ok(Some(format!(r#"{ACTIVATE} && uvicorn {app}{flag} --port "$PORT""#)));
    }
    Ok(None)
}

/// Set-up installs what the tests need, so this command installs what the documents need.
pub fn mkdocs(folder: &CommitFolder) -> Result<Option<String>> {
    const SERVE: &str = r#"mkdocs serve --dev-addr "127.0.0.1:$PORT""#;
    if !folder.has("mkdocs.yml") {
        return Ok(None);
    }
    if folder.text("uv.lock")?.contains("\nname = \"mkdocs\"\n") {
        return Ok(Some(format!("uv run --frozen --all-groups --all-extras {SERVE}")));
    }
    let packages = mkdocs_packages(folder)?;
    let install = format!("python3 -m venv .venv && {ACTIVATE} && pip install --quiet {packages}");
    Ok(Some(format!("{install} && {SERVE}")))
}

/// pip's arguments for MkDocs, with the project's theme and plugins if it lists them.
fn mkdocs_packages(folder: &CommitFolder) -> Result<String> {
    for path in
        folder.files().filter(|path| path.contains("requirements") && path.ends_with(".txt"))
    {
        if folder.text(path)?.contains("mkdocs") {
            return Ok(format!("-r {}", quote(path)));
        }
    }
    let manifest = folder.toml("pyproject.toml")?;
    for (name, packages) in
        manifest["project"]["optional-dependencies"].as_object().into_iter().flatten()
    {
        if packages.to_string().contains("mkdocs") {
            return Ok(format!("-e {}", quote(&format!(".[{name}]"))));
        }
    }
    let has_the_material_theme = folder.text("mkdocs.yml")?.contains("material");
    Ok(if has_the_material_theme { "mkdocs-material" } else { "mkdocs" }.to_owned())
}

/// The files that may hold a project's app, the nearest to its top first.
fn app_files<'a>(folder: &CommitFolder<'a>) -> Vec<&'a str> {
    if !folder.files().any(is_manifest) {
        return Vec::new();
    }
    let has_a_manifest = |below: &str| folder.child(below).files().any(is_manifest);
    let is_its_own = |path: &&str| {
        let mut folders = std::iter::successors(parent_of(path), |below| parent_of(below));
        folders.all(|below| is_of_the_product(below) && !has_a_manifest(below))
    };
    let depth = |path: &&str| path.matches('/').count();
    let named = folder.files().filter(|path| is_one_of(file_name(path), APP_FILES));
    named.filter(|path| depth(path) <= 2).filter(is_its_own).sorted_by_key(depth).collect()
}
