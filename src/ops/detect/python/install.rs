//! Makes a project's `.venv`, with uv, Poetry, PDM or pip.

use std::collections::BTreeSet;

use anyhow::Result;
use itertools::Itertools;

use super::dependencies::TestDependencies;
use super::project::PythonProject;
use crate::ops::detect::folder::strings;
use crate::ops::detect::shell::quote;

const PIP_INSTALL: &str = ".venv/bin/python -m pip install --quiet";
/// Poetry would otherwise install into an environment that is active in the person's shell.
const POETRY: &str = "env -u VIRTUAL_ENV -u CONDA_PREFIX POETRY_VIRTUALENVS_IN_PROJECT=true poetry";
const PDM: &str = "PDM_IGNORE_ACTIVE_VENV=true PDM_VENV_WITH_PIP=true pdm";

/// The commands that install a Python project.
pub struct InstallPlan {
    pub steps: Vec<String>,
    /// Compiles the project's extension modules again, since a card may have changed their sources.
    pub rebuild: Option<String>,
    /// Whether there is anything to install but pytest.
    pub has_dependencies: bool,
}

/// Chooses the tool that the project uses, and works out its commands.
pub fn plan(project: &PythonProject, members: &[(&str, PythonProject)]) -> Result<InstallPlan> {
    let folder = &project.folder;
    let is_poetrys =
        project.tool("poetry").is_object() && project.manifest.get("project").is_none();
    let has_poetrys_groups = project.tool("poetry").get("group").is_some();
    if folder.has("uv.lock") || !members.is_empty() {
        uv(project, members)
    } else if folder.has("poetry.lock") || is_poetrys || has_poetrys_groups {
        poetry(project)
    } else if folder.has("pdm.lock") {
        pdm(project)
    } else {
        pip(project)
    }
}

fn uv(project: &PythonProject, members: &[(&str, PythonProject)]) -> Result<InstallPlan> {
    let mut dependencies = TestDependencies::declared(project)?;
    for (_, member) in members {
        let more = TestDependencies::declared(member)?;
        dependencies.extras.extend(more.extras);
        dependencies.groups.extend(more.groups);
    }
    let defaults = &project.tool("uv")["default-groups"];
    if defaults.is_null() {
        dependencies.groups.remove("dev");
    }
    dependencies.groups.retain(|group| !strings(defaults).contains(group));

    let mut sync = "uv sync".to_owned();
    if project.folder.has("uv.lock") {
        sync += " --frozen";
    }
    if !members.is_empty() {
        sync += " --all-packages";
    }
    sync += &options("--extra", &dependencies.extras);
    sync += &options("--group", &dependencies.groups);
    let mut rebuild = None;
    if let Some(name) = project.manifest["project"]["name"].as_str()
        && is_compiled(project)?
    {
        rebuild = Some(format!("{sync} --inexact --reinstall-package {}", quote(name)));
    }
    let mut steps = vec![sync];
    if !locks_pytest(project, "uv.lock")? {
        steps.push("uv pip install --quiet --python .venv pytest".to_owned());
    }
    Ok(InstallPlan { steps, rebuild, has_dependencies: true })
}

fn poetry(project: &PythonProject) -> Result<InstallPlan> {
    // Its versions share no way of removing what is no longer asked for.
    let mut steps = vec!["rm -rf .venv".to_owned()];
    if !project.folder.has("poetry.lock") {
        // It installs from the lock file that it wrote last time, and refuses one that is outdated.
        steps.push(format!("{POETRY} lock"));
    }
    // It installs every group that is not optional.
    let is_optional = |name: &&str| project.tool("poetry")["group"][*name]["optional"] == true;
    let groups = ["test", "tests", "testing", "dev"].into_iter().filter(is_optional);
    let groups = options("--with", &groups.map(str::to_owned).collect());
    let extras = options("--extras", &TestDependencies::declared(project)?.extras);
    // Poetry 2 fails on an application that has no package of its name.
    let root = if has_code_of_its_name(project) { "" } else { " --no-root" };
    steps.push(format!("{POETRY} install{root}{groups}{extras}"));
    if !locks_pytest(project, "poetry.lock")? {
        steps.push(format!("{PIP_INSTALL} pytest"));
    }
    Ok(InstallPlan { steps, rebuild: pip_rebuild(project)?, has_dependencies: true })
}

fn pdm(project: &PythonProject) -> Result<InstallPlan> {
    // It installs every development group, and refuses an extra that was not locked.
    let locked = strings(&project.folder.toml("pdm.lock")?["metadata"]["groups"]);
    let mut extras = TestDependencies::declared(project)?.extras;
    extras.retain(|extra| locked.contains(extra));
    let mut steps = vec![format!("{PDM} sync --clean{}", options("--group", &extras))];
    if !locks_pytest(project, "pdm.lock")? {
        steps.push(format!("{PIP_INSTALL} pytest"));
    }
    Ok(InstallPlan { steps, rebuild: pip_rebuild(project)?, has_dependencies: true })
}

fn pip(project: &PythonProject) -> Result<InstallPlan> {
    let mut dependencies = TestDependencies::all(project)?;
    let is_a_package = is_a_package(project)?;
    let is_an_application = !is_a_package && project.manifest.get("project").is_some();
    let has_dependencies = is_a_package || is_an_application || !dependencies.is_empty();

    // pip never removes what is no longer asked for, so it starts from nothing.
    let mut steps = vec!["python3 -m venv --clear .venv".to_owned()];
    steps.extend(project.folder.keep_out_of_git(".venv")?);
    if is_an_application || !dependencies.groups.is_empty() {
        // The pip that comes with Python may know neither `--only-deps` nor `--group`.
        steps.push(format!("{PIP_INSTALL} --upgrade pip"));
    }
    let mut has_hashes = false;
    for list in &dependencies.lists {
        has_hashes |= project.folder.text(list)?.contains("--hash");
    }
    if has_hashes {
        // With one hash, pip wants one for everything in the same command.
        for list in std::mem::take(&mut dependencies.lists) {
            steps.push(format!("{PIP_INSTALL} -r {}", quote(&list)));
        }
    }
    let mut itself = ".".to_owned();
    if !dependencies.extras.is_empty() {
        itself = quote(&format!(".[{}]", dependencies.extras.iter().join(",")));
    }
    let mut install = PIP_INSTALL.to_owned();
    if is_a_package {
        install += &format!(" -e {itself}");
    } else if is_an_application {
        steps.push(format!("{PIP_INSTALL} --only-deps {itself}"));
    }
    install += &options("-r", &dependencies.lists);
    install += &options("--group", &dependencies.groups);
    dependencies.packages.insert("pytest".to_owned());
    for package in &dependencies.packages {
        install += &format!(" {}", quote(package));
    }
    steps.push(install);
    Ok(InstallPlan { steps, rebuild: pip_rebuild(project)?, has_dependencies })
}

/// Whether it can be built and installed. A `pyproject.toml` may hold only settings for tools, or
/// only the dependencies of an application.
fn is_a_package(project: &PythonProject) -> Result<bool> {
    let PythonProject { folder, manifest } = project;
    if project.tool("uv")["package"] == false || project.tool("pdm")["distribution"] == false {
        return Ok(false);
    }
    if folder.text("setup.py")?.contains("setup(") {
        return Ok(true);
    }
    let has_a_name = manifest.get("project").is_some()
        || project.tool("flit").get("metadata").is_some()
        || folder.text("setup.cfg")?.contains("[options]");
    let says_how = manifest.get("build-system").is_some() || project.tool("setuptools").is_object();
    let has_a_source_folder = manifest.get("project").is_some() && folder.has_folder("src");
    Ok((has_a_name && says_how) || has_a_source_folder)
}

/// Whether Poetry would find something to install as the project itself.
fn has_code_of_its_name(project: &PythonProject) -> bool {
    let poetry = project.tool("poetry");
    let name = project.manifest["project"]["name"].as_str().or(poetry["name"].as_str());
    let module = name.unwrap_or_default().to_lowercase().replace(['-', '.'], "_");
    let is_there = |path: &String| {
        project.folder.has_folder(path) || project.folder.has(&format!("{path}.py"))
    };
    poetry.get("packages").is_some() || [format!("src/{module}"), module].iter().any(is_there)
}

fn is_compiled(project: &PythonProject) -> Result<bool> {
    let backend = project.manifest["build-system"]["build-backend"].as_str().unwrap_or_default();
    Ok(backend.contains("maturin")
        || backend.contains("scikit_build")
        || project.tool("setuptools").get("ext-modules").is_some()
        || project.folder.text("setup.py")?.contains("ext_modules"))
}

fn pip_rebuild(project: &PythonProject) -> Result<Option<String>> {
    Ok(is_compiled(project)?.then(|| format!("{PIP_INSTALL} --no-deps -e .")))
}

fn locks_pytest(project: &PythonProject, lock_file: &str) -> Result<bool> {
    Ok(project.folder.text(lock_file)?.contains("\nname = \"pytest\"\n"))
}

/// Repeats an option for each value.
fn options(option: &str, values: &BTreeSet<String>) -> String {
    values.iter().map(|value| format!(" {option} {}", quote(value))).collect()
}
