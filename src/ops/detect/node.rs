//! npm, pnpm, Yarn and Bun, with their workspaces.

use anyhow::Result;
use serde_json::Value;

use super::folder::{Folder, file_name, is_member, strings};
use super::{Part, is_of_the_product, is_one_of, shell};

/// The scripts that may run the tests, the likeliest first.
const TEST_SCRIPTS: [&str; 4] = ["test", "test:ci", "test:run", "test:unit"];
/// A script with one of these words runs a script in each member of a workspace.
const FOR_EACH_MEMBER: &str =
    "--workspaces -ws workspaces --recursive turbo lerna nx moon lage wsrun";
/// Where a project has several, npm's is the likeliest to have been committed by mistake.
const LOCK_FILES: [(&str, &str); 6] = [
    ("pnpm-lock.yaml", "pnpm"),
    ("bun.lock", "bun"),
    ("bun.lockb", "bun"),
    ("yarn.lock", "yarn"),
    ("package-lock.json", "npm"),
    ("npm-shrinkwrap.json", "npm"),
];

#[derive(Clone, Copy, PartialEq)]
enum Manager {
    Npm,
    Pnpm,
    Yarn1,
    /// Yarn 2 and later.
    Berry,
    Bun,
}

/// A package of a workspace.
struct Member<'a> {
    path: &'a str,
    manifest: Value,
}

pub fn detect(folder: &Folder) -> Result<Part> {
    let manifest = folder.json("package.json")?;
    let manager = Manager::of(folder, &manifest)?;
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
    if tests.is_empty() && manager == Manager::Bun && folder.files().any(is_a_test) {
        tests.push("bun test".to_owned());
    }
    Ok(Part {
        setup: Some(manager.install(folder).to_owned()),
        verify: shell::all_of(tests),
        build: manifest["scripts"].get("build").map(|_| manager.run("build")),
        members: members.iter().map(|member| member.path.to_owned()).collect(),
        excluded: Vec::new(),
    })
}

impl Manager {
    /// What the manifest declares decides, and then the lock file.
    fn of(folder: &Folder, manifest: &Value) -> Result<Manager> {
        let declared = manifest["packageManager"].as_str().unwrap_or_default();
        let (name, version) = declared.split_once('@').unwrap_or((declared, ""));
        let engine = &manifest["devEngines"]["packageManager"];
        let engine = engine.get(0).unwrap_or(engine)["name"].as_str().unwrap_or_default();
        let settings =
            [("pnpm-workspace.yaml", "pnpm"), (".yarnrc.yml", "yarn"), ("bunfig.toml", "bun")];
        let by_files = LOCK_FILES.into_iter().chain(settings).filter(|(file, _)| folder.has(file));
        for name in [name, engine].into_iter().chain(by_files.map(|(_, name)| name)) {
            match name {
                "npm" => return Ok(Manager::Npm),
                "pnpm" => return Ok(Manager::Pnpm),
                "bun" => return Ok(Manager::Bun),
                "yarn" => return Manager::yarn(folder, version),
                _ => {}
            }
        }
        Ok(Manager::Npm)
    }

    fn yarn(folder: &Folder, version: &str) -> Result<Manager> {
        let is_berry = if !version.is_empty() {
            !version.starts_with("1.")
        } else if folder.has("yarn.lock") {
            folder.text("yarn.lock")?.contains("\n__metadata:")
        } else {
            folder.has(".yarnrc.yml")
        };
        Ok(if is_berry { Manager::Berry } else { Manager::Yarn1 })
    }

    fn program(self) -> &'static str {
        match self {
            Manager::Npm => "npm",
            Manager::Pnpm => "pnpm",
            Manager::Yarn1 | Manager::Berry => "yarn",
            Manager::Bun => "bun",
        }
    }

    /// Installs exactly what the lock file says, or where there is none, writes none. Bun, and npm
    /// without a lock file, would keep a package that is no longer asked for.
    fn install(self, folder: &Folder) -> &'static str {
        let is_locked =
            LOCK_FILES.iter().any(|(file, name)| *name == self.program() && folder.has(file));
        match (self, is_locked) {
            (Manager::Npm, true) => "npm ci",
            (Manager::Npm, false) => "rm -rf node_modules && npm install --no-package-lock",
            (Manager::Pnpm, true) => "pnpm install --frozen-lockfile",
            (Manager::Pnpm, false) => "pnpm install --no-lockfile",
            (Manager::Yarn1, true) => "yarn install --frozen-lockfile",
            (Manager::Yarn1, false) => "yarn install --no-lockfile",
            (Manager::Berry, true) => "yarn install --immutable",
            // It cannot run a script without a lock file.
            (Manager::Berry, false) => "yarn install --no-immutable",
            (Manager::Bun, true) => "rm -rf node_modules && bun install --frozen-lockfile",
            (Manager::Bun, false) => "rm -rf node_modules && bun install --no-save",
        }
    }

    fn run(self, script: &str) -> String {
        // `bun test` is Bun's own runner, whatever the script says.
        if script == "test" && self != Manager::Bun {
            format!("{} test", self.program())
        } else {
            format!("{} run {script}", self.program())
        }
    }

    /// The command that runs `test` in each member that has it. Yarn's differs with its version,
    /// and in some fails on a member that has none.
    fn test_each_member(self) -> Option<&'static str> {
        match self {
            Manager::Npm => Some("npm test --workspaces --if-present"),
            Manager::Pnpm => Some("pnpm --recursive test"),
            Manager::Bun => Some("bun run --filter '*' test"),
            Manager::Yarn1 | Manager::Berry => None,
        }
    }
}

fn members<'a>(folder: &Folder<'a>, manifest: &Value, manager: Manager) -> Result<Vec<Member<'a>>> {
    let workspaces = &manifest["workspaces"];
    let patterns = if manager == Manager::Pnpm {
        folder.yaml_list("pnpm-workspace.yaml", "packages")?
    } else {
        strings(workspaces.get("packages").unwrap_or(workspaces))
    };
    let mut members = Vec::new();
    for path in folder.folders_with("package.json") {
        if is_member(&patterns, path) && !path.contains("node_modules") {
            members.push(Member { path, manifest: folder.child(path).json("package.json")? });
        }
    }
    Ok(members)
}

/// The script that runs a package's tests, and if there is a choice, one that ends by itself.
fn test_script(manifest: &Value) -> Option<&'static str> {
    let text = |name: &str| manifest["scripts"][name].as_str().unwrap_or_default().trim();
    // `npm init` writes a script that only complains.
    let is_a_test =
        |name: &&str| !text(name).is_empty() && !text(name).contains("no test specified");
    let watches = |name: &&str| {
        let has_the_flag = |word| is_one_of(word, "--watch --watchAll watch");
        text(name).split_whitespace().any(has_the_flag)
    };
    TEST_SCRIPTS.into_iter().filter(is_a_test).min_by_key(watches)
}

/// A script's text, followed by that of each script that it names.
fn with_the_scripts_it_runs(manifest: &Value, name: &str) -> String {
    let script = manifest["scripts"][name].as_str().unwrap_or_default();
    let named = shell::words(script).filter_map(|word| manifest["scripts"][word].as_str());
    std::iter::once(script).chain(named).collect::<Vec<_>>().join("\n")
}

/// Whether the root's test script runs the tests of all members, or names each that has any.
fn reaches_every_member(script: &str, members: &[Member]) -> bool {
    let words: Vec<_> = shell::words(script).map(|word| word.trim_start_matches("./")).collect();
    let is_named = |member: &Member| {
        let name = member.manifest["name"].as_str().unwrap_or(file_name(member.path));
        let patterns: Vec<_> = words.iter().map(|word| (*word).to_owned()).collect();
        is_member(&patterns, name) || is_member(&patterns, member.path)
    };
    let mut tested = members.iter().filter(|member| has_tests_of_the_product(member));
    let picks_members = words.iter().any(|word| is_one_of(word, "--filter -F --scope --projects"));
    let is_for_each = words.iter().any(|word| is_one_of(word, FOR_EACH_MEMBER))
        || (words.contains(&"pnpm") && words.contains(&"-r"));
    (is_for_each && !picks_members) || tested.all(is_named)
}

fn has_tests_of_the_product(member: &Member) -> bool {
    test_script(&member.manifest).is_some() && is_of_the_product(member.path)
}

/// One command for all of them covers members that are added later, so it is used where it runs
/// the same scripts as naming each would.
fn test_the_members(manager: Manager, members: &[Member]) -> Vec<String> {
    let is_plain = |member: &Member| {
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
    let tested = members.iter().filter(|member| has_tests_of_the_product(member));
    let command = |member: &Member| {
        Some(shell::in_folder(member.path, &manager.run(test_script(&member.manifest)?)))
    };
    tested.filter_map(command).collect()
}
