//! npm, pnpm, Yarn and Bun, with their workspaces.

use anyhow::Result;
use serde_json::Value;

use super::commands::ProjectCommands;
use super::folder::{CommitFolder, file_name, is_member, strings};
use super::names::{is_of_the_product, is_one_of};
use super::outer_project::OuterProject;
use super::shell;

/// The scripts that may run the tests, the likeliest first.
const TEST_SCRIPTS: [&str; 4] = ["test", "test:ci", "test:run", "test:unit"];
/// A script with one of these words runs a script in each member of a workspace.
const FOR_EACH_MEMBER: &str =
    "--workspaces -ws workspaces --recursive turbo lerna nx moon lage wsrun";
const DEPENDENCY_LISTS: [&str; 3] = ["dependencies", "devDependencies", "peerDependencies"];
/// Where a project has several, npm's is the likeliest to have been committed by mistake.
const LOCK_FILES: [(&str, &str); 6] = [
    ("pnpm-lock.yaml", "pnpm"),
    ("bun.lock", "bun"),
    ("bun.lockb", "bun"),
    ("yarn.lock", "yarn"),
    ("package-lock.json", "npm"),
    ("npm-shrinkwrap.json", "npm"),
];

/// The program that installs a Node project and runs its scripts.
#[derive(Clone, Copy, PartialEq)]
pub enum PackageManager {
    Npm,
    Pnpm,
    YarnClassic,
    /// Yarn 2 and later.
    YarnBerry,
    Bun,
}

/// A package of a workspace.
struct WorkspaceMember<'a> {
    path: &'a str,
    manifest: Value,
}

pub fn detect(folder: &CommitFolder) -> Result<ProjectCommands> {
    let manifest = folder.json("package.json")?;
    let manager = PackageManager::of(folder, &manifest)?;
    let members = members(folder, &manifest, manager)?;
    let mut tests = Vec::new();
    let mut script_text = String::new();
    if let Some(script) = test_script(&manifest) {
        tests.push(manager.run(script));
        script_text = with_the_scripts_it_runs(&manifest, script);
    }
    if !reaches_every_member(&script_text, &members) {
        tests.extend(test_the_members(manager, &members));
    }
    let is_a_test = |path: &str| path.contains(".test.") || path.contains(".spec.");
    if tests.is_empty() && manager == PackageManager::Bun && folder.files().any(is_a_test) {
        tests.push("bun test".to_owned());
    }
    let has_a_build = manifest["scripts"].get("build").is_some();
    Ok(ProjectCommands {
        setup: Some(manager.install(folder).to_owned()),
        verify: shell::all_of(tests),
        build: has_a_build.then(|| manager.run("build")),
        members: members.iter().map(|member| member.path.to_owned()).collect(),
        excluded: Vec::new(),
    })
}

/// The commands of one member. Its set-up builds the other members that it cannot load otherwise.
pub fn detect_member(workspace: &OuterProject) -> Result<ProjectCommands> {
    let root = &workspace.folder;
    let root_manifest = root.json("package.json")?;
    let manager = PackageManager::of(root, &root_manifest)?;
    let members = members(root, &root_manifest, manager)?;
    let manifest = workspace.inner.json("package.json")?;

    let mut needed = Vec::new();
    let own_path = workspace.inner_path();
    add_needed_members(&manifest, &members, &mut vec![own_path.as_str()], &mut needed);
    let mut builds = Vec::new();
    for member in needed {
        let folder = root.child(member.path);
        if must_be_built(&folder, &member.manifest) {
            builds.push(shell::in_folder(&workspace.inner.path_to(&folder), &manager.run("build")));
        }
    }
    let has_a_build = manifest["scripts"].get("build").is_some();
    Ok(ProjectCommands {
        setup: shell::all_of(builds),
        verify: test_script(&manifest).map(|script| manager.run(script)),
        build: has_a_build.then(|| manager.run("build")),
        ..ProjectCommands::default()
    })
}

/// Adds the members that a package depends on, each after those that it needs itself. `seen` has the
/// paths of those that are not to be added again.
fn add_needed_members<'a>(
    manifest: &Value,
    members: &'a [WorkspaceMember<'a>],
    seen: &mut Vec<&'a str>,
    needed: &mut Vec<&'a WorkspaceMember<'a>>,
) {
    for member in members {
        let Some(name) = member.manifest["name"].as_str() else { continue };
        let is_needed = DEPENDENCY_LISTS.iter().any(|list| manifest[list].get(name).is_some());
        if is_needed && !seen.contains(&member.path) {
            seen.push(member.path);
            add_needed_members(&member.manifest, members, seen, needed);
            needed.push(member);
        }
    }
}

/// Whether a package has a build, and is loaded from files that are not committed.
fn must_be_built(folder: &CommitFolder, manifest: &Value) -> bool {
    let mut entry_points = Vec::new();
    for key in ["main", "module", "exports"] {
        add_strings(&manifest[key], &mut entry_points);
    }
    let is_committed = |path: &&str| {
        let first_name = path.trim_start_matches("./").split(['/', '*']).next().unwrap_or_default();
        folder.files().any(|file| file.starts_with(first_name))
    };
    manifest["scripts"].get("build").is_some() && !entry_points.iter().all(is_committed)
}

/// Adds the strings at any depth of a value's objects.
fn add_strings<'a>(value: &'a Value, found: &mut Vec<&'a str>) {
    found.extend(value.as_str());
    for (_, inner) in value.as_object().into_iter().flatten() {
        add_strings(inner, found);
    }
}

impl PackageManager {
    /// Finds the manager. What the manifest declares decides, and then the lock file.
    fn of(folder: &CommitFolder, manifest: &Value) -> Result<PackageManager> {
        let declared = manifest["packageManager"].as_str().unwrap_or_default();
        let (name, version) = declared.split_once('@').unwrap_or((declared, ""));
        let engine = &manifest["devEngines"]["packageManager"];
        let engine = engine.get(0).unwrap_or(engine)["name"].as_str().unwrap_or_default();
        let settings =
            [("pnpm-workspace.yaml", "pnpm"), (".yarnrc.yml", "yarn"), ("bunfig.toml", "bun")];
        let by_files = LOCK_FILES.into_iter().chain(settings).filter(|(file, _)| folder.has(file));
        for name in [name, engine].into_iter().chain(by_files.map(|(_, name)| name)) {
            match name {
                "npm" => return Ok(PackageManager::Npm),
                "pnpm" => return Ok(PackageManager::Pnpm),
                "bun" => return Ok(PackageManager::Bun),
                "yarn" => return PackageManager::yarn(folder, version),
                _ => {}
            }
        }
        Ok(PackageManager::Npm)
    }

    /// Finds the manager of a package, which for a workspace's member is the workspace's.
    pub fn in_or_above(folder: &CommitFolder) -> Result<PackageManager> {
        let mut nearest = Some(folder.clone());
        while let Some(folder) = nearest {
            if folder.has("package.json") {
                let manager = PackageManager::of(&folder, &folder.json("package.json")?)?;
                if manager != PackageManager::Npm || folder.has("package-lock.json") {
                    return Ok(manager);
                }
            }
            nearest = folder.parent();
        }
        Ok(PackageManager::Npm)
    }

    fn yarn(folder: &CommitFolder, version: &str) -> Result<PackageManager> {
        let is_berry = if !version.is_empty() {
            !version.starts_with("1.")
        } else if folder.has("yarn.lock") {
            folder.text("yarn.lock")?.contains("\n__metadata:")
        } else {
            folder.has(".yarnrc.yml")
        };
        Ok(if is_berry { PackageManager::YarnBerry } else { PackageManager::YarnClassic })
    }

    fn program(self) -> &'static str {
        match self {
            PackageManager::Npm => "npm",
            PackageManager::Pnpm => "pnpm",
            PackageManager::YarnClassic | PackageManager::YarnBerry => "yarn",
            PackageManager::Bun => "bun",
        }
    }

    /// The command that installs exactly what the lock file says, or where there is none, writes none.
    /// Bun, and npm without a lock file, would keep a package that is no longer asked for.
    fn install(self, folder: &CommitFolder) -> &'static str {
        let is_locked =
            LOCK_FILES.iter().any(|(file, name)| *name == self.program() && folder.has(file));
        match (self, is_locked) {
            (PackageManager::Npm, true) => "npm ci",
            (PackageManager::Npm, false) => "rm -rf node_modules && npm install --no-package-lock",
            (PackageManager::Pnpm, true) => "pnpm install --frozen-lockfile",
            (PackageManager::Pnpm, false) => "pnpm install --no-lockfile",
            (PackageManager::YarnClassic, true) => "yarn install --frozen-lockfile",
            (PackageManager::YarnClassic, false) => "yarn install --no-lockfile",
            (PackageManager::YarnBerry, true) => "yarn install --immutable",
            // It cannot run a script without a lock file.
            (PackageManager::YarnBerry, false) => "yarn install --no-immutable",
            (PackageManager::Bun, true) => "rm -rf node_modules && bun install --frozen-lockfile",
            (PackageManager::Bun, false) => "rm -rf node_modules && bun install --no-save",
        }
    }

    pub fn run(self, script: &str) -> String {
        // `bun test` is Bun's own runner, whatever the script says.
        if script == "test" && self != PackageManager::Bun {
            format!("{} test", self.program())
        } else {
            format!("{} run {script}", self.program())
        }
    }

    /// The command that runs a script with more arguments. Only npm needs `--`, and pnpm would
    /// pass that on.
    pub fn run_with(self, script: &str, arguments: &str) -> String {
        let separator = if self == PackageManager::Npm { " --" } else { "" };
        format!("{}{separator} {arguments}", self.run(script))
    }

    /// The command that runs a line which starts with one of the installed programs.
    pub fn execute(self, line: &str) -> String {
        match self {
            PackageManager::Npm => format!("npm exec --no -- {line}"),
            PackageManager::Pnpm => format!("pnpm exec {line}"),
            _ => format!("{} run {line}", self.program()),
        }
    }

    /// The command that runs `test` in each member that has it. Yarn's differs with its version,
    /// and in some fails on a member that has none.
    fn test_each_member(self) -> Option<&'static str> {
        match self {
            PackageManager::Npm => Some("npm test --workspaces --if-present"),
            PackageManager::Pnpm => Some("pnpm --recursive test"),
            PackageManager::Bun => Some("bun run --filter '*' test"),
            PackageManager::YarnClassic | PackageManager::YarnBerry => None,
        }
    }
}

/// The packages of the workspace that a manifest declares.
fn members<'a>(
    folder: &CommitFolder<'a>,
    manifest: &Value,
    manager: PackageManager,
) -> Result<Vec<WorkspaceMember<'a>>> {
    let workspaces = &manifest["workspaces"];
    let patterns = if manager == PackageManager::Pnpm {
        folder.yaml_list("pnpm-workspace.yaml", "packages")?
    } else {
        strings(workspaces.get("packages").unwrap_or(workspaces))
    };
    let mut members = Vec::new();
    for path in folder.folders_with("package.json") {
        if is_member(&patterns, path) && !path.contains("node_modules") {
            members
                .push(WorkspaceMember { path, manifest: folder.child(path).json("package.json")? });
        }
    }
    Ok(members)
}

/// The script that runs a package's tests, and if there is a choice, one that ends by itself.
fn test_script(manifest: &Value) -> Option<&'static str> {
    let text = |name: &str| manifest["scripts"][name].as_str().unwrap_or_default().trim();
    // `npm init` writes a script that only fails.
    let is_a_test =
        |name: &&str| !text(name).is_empty() && !text(name).contains("no test specified");
    let watches = |name: &&str| {
        let has_the_flag = |word| is_one_of(word, "--watch --watchAll watch");
        text(name).split_whitespace().any(has_the_flag)
    };
    let scripts: Vec<_> = TEST_SCRIPTS.into_iter().filter(is_a_test).collect();
    let that_ends = scripts.iter().find(|name| !watches(name));
    that_ends.or(scripts.first()).copied()
}

/// A script's text, followed by that of each script that it names.
fn with_the_scripts_it_runs(manifest: &Value, name: &str) -> String {
    let script = manifest["scripts"][name].as_str().unwrap_or_default();
    let mut texts = vec![script];
    texts.extend(shell::words(script).filter_map(|word| manifest["scripts"][word].as_str()));
    texts.join("\n")
}

/// Whether the root's test script runs the tests of all members, or names each that has any.
fn reaches_every_member(script: &str, members: &[WorkspaceMember]) -> bool {
    let words: Vec<_> = shell::words(script).map(|word| word.trim_start_matches("./")).collect();
    let patterns: Vec<_> = words.iter().map(ToString::to_string).collect();
    let is_named = |member: &WorkspaceMember| {
        let name = member.manifest["name"].as_str().unwrap_or(file_name(member.path));

        is_member(&patterns, name) || is_member(&patterns, member.path)
    };
    let mut tested = members.iter().filter(|member| has_tests_of_the_product(member));
    let picks_members = words.iter().any(|word| is_one_of(word, "--filter -F --scope --projects"));
    let is_for_each = words.iter().any(|word| is_one_of(word, FOR_EACH_MEMBER))
        || (words.contains(&"pnpm") && words.contains(&"-r"));
    (is_for_each && !picks_members) || tested.all(is_named)
}

fn has_tests_of_the_product(member: &WorkspaceMember) -> bool {
    test_script(&member.manifest).is_some() && is_of_the_product(member.path)
}

/// The commands that test a workspace's members.
///
/// One command for all of them covers members that are added later, so it is used where it runs the
/// same scripts as naming each would.
fn test_the_members(manager: PackageManager, members: &[WorkspaceMember]) -> Vec<String> {
    let is_plain = |member: &WorkspaceMember| {
        if has_tests_of_the_product(member) {
            test_script(&member.manifest) == Some("test")
        } else {
            member.manifest["scripts"].get("test").is_none()
        }
    };
    if let Some(command) = manager.test_each_member()
        && members.iter().all(is_plain)
    {
        return vec![command.to_owned()];
    }
    let mut commands = Vec::new();
    for member in members {
        if is_of_the_product(member.path)
            && let Some(script) = test_script(&member.manifest)
        {
            commands.push(shell::in_folder(member.path, &manager.run(script)));
        }
    }
    commands
}
