//! Works out how a project is tested and set up, from the files at the top of its checkout.

use std::path::Path;

use serde_json::Value;

#[derive(Debug, Default, PartialEq)]
pub struct Commands {
    pub verify: Option<String>,
    pub setup: Option<String>,
}

struct Project<'a>(&'a Path);

pub fn commands(root: &Path) -> Commands {
    let project = Project(root);
    let plain = |marker: &str, verify: &str, setup: Option<&str>| {
        project.has(marker).then(|| found(verify, setup))
    };
    plain("Cargo.toml", "cargo test", None)
        .or_else(|| plain("go.mod", "go test ./...", None))
        .or_else(|| plain("mix.exs", "mix test", Some("mix deps.get")))
        .or_else(|| project.node())
        .or_else(|| project.python())
        .or_else(|| project.ruby())
        .or_else(|| plain("gradlew", "./gradlew test", None))
        .or_else(|| plain("mvnw", "./mvnw --batch-mode test", None))
        .or_else(|| plain("pom.xml", "mvn --batch-mode test", None))
        .or_else(|| project.target_in(&["Makefile", "makefile", "GNUmakefile"], "make"))
        .or_else(|| project.target_in(&["justfile", "Justfile"], "just"))
        .unwrap_or_default()
}

fn found(verify: &str, setup: Option<&str>) -> Commands {
    Commands { verify: Some(verify.to_owned()), setup: setup.map(str::to_owned) }
}

impl Project<'_> {
    fn has(&self, name: &str) -> bool {
        self.0.join(name).exists()
    }

    fn text(&self, name: &str) -> String {
        let bytes = std::fs::read(self.0.join(name)).unwrap_or_default();
        encoding_rs::UTF_8.decode(&bytes).0.into_owned()
    }

    fn node(&self) -> Option<Commands> {
        let manifest: Value = serde_json::from_str(&self.text("package.json")).ok()?;
        // `npm init` writes a test script that only complains.
        manifest["scripts"]["test"]
            .as_str()
            .filter(|script| !script.contains("no test specified"))?;
        let by_lock_file = [
            ("pnpm-lock.yaml", "pnpm test", "pnpm install --frozen-lockfile"),
            (".yarnrc.yml", "yarn test", "yarn install --immutable"),
            ("yarn.lock", "yarn test", "yarn install --frozen-lockfile"),
            ("bun.lock", "bun run test", "bun install --frozen-lockfile"),
            ("bun.lockb", "bun run test", "bun install --frozen-lockfile"),
            ("package-lock.json", "npm test", "npm ci"),
            ("npm-shrinkwrap.json", "npm test", "npm ci"),
        ];
        let needs_packages = ["dependencies", "devDependencies", "workspaces"]
            .iter()
            .any(|key| manifest.get(key).is_some());
        Some(match by_lock_file.iter().find(|(lock_file, ..)| self.has(lock_file)) {
            Some((_, verify, setup)) => found(verify, Some(setup)),
            None => found("npm test", needs_packages.then_some("npm install --no-package-lock")),
        })
    }

    fn python(&self) -> Option<Commands> {
        let is_a_package = self.has("pyproject.toml") || self.has("setup.py");
        let has_test_files = self.0.read_dir().ok()?.flatten().any(|entry| {
            let name = entry.file_name().to_string_lossy().into_owned();
            name.starts_with("test_") && name.ends_with(".py")
        });
        let has_tests = has_test_files
            || ["tests", "test", "pytest.ini", "conftest.py"].iter().any(|name| self.has(name));
        if !has_tests || !(is_a_package || has_test_files || self.has("requirements.txt")) {
            return None;
        }
        if self.has("uv.lock") {
            return Some(found("uv run --with pytest pytest", Some("uv sync")));
        }
        if self.has("poetry.lock") {
            return Some(found("poetry run pytest", Some("poetry install")));
        }
        let lists = [
            "requirements.txt",
            "requirements-dev.txt",
            "requirements-test.txt",
            "requirements/tests.txt",
        ];
        let lists: String =
            lists.iter().filter(|list| self.has(list)).map(|list| format!(" -r {list}")).collect();
        // pip only warns of an extra that the package does not have.
        let package = if is_a_package { " -e '.[test,tests,testing]'" } else { "" };
        let setup = format!(
            "python3 -m venv .venv && .venv/bin/pip install --quiet{package}{lists} pytest"
        );
        Some(found(".venv/bin/python -m pytest", Some(&setup)))
    }

    fn ruby(&self) -> Option<Commands> {
        let verify = if self.has("spec") { "bundle exec rspec" } else { "bundle exec rake test" };
        (self.has("Gemfile") && (self.has("spec") || self.has("test")))
            .then(|| found(verify, Some("bundle install")))
    }

    fn target_in(&self, files: &[&str], program: &str) -> Option<Commands> {
        let rules: String = files.iter().map(|file| self.text(file) + "\n").collect();
        let has = |target: &&str| {
            rules.lines().any(|line| {
                line.split_once(':').is_some_and(|(name, rest)| {
                    name.trim_end() == *target && !rest.trim_start_matches(':').starts_with('=')
                })
            })
        };
        ["test", "check"]
            .into_iter()
            .find(has)
            .map(|target| found(&format!("{program} {target}"), None))
    }
}

#[cfg(test)]
mod tests {
    #[track_caller]
    fn check(files: &[(&str, &str)], verify: Option<&str>, setup: Option<&str>) {
        let root = tempfile::tempdir().unwrap();
        files.iter().for_each(|(name, text)| std::fs::write(root.path().join(name), text).unwrap());
        let found = super::commands(root.path());
        assert_eq!((found.verify.as_deref(), found.setup.as_deref()), (verify, setup));
    }

    #[test]
    fn a_node_project_is_installed_by_its_lock_file() {
        let manifest = (
            "package.json",
            "\u{feff}{\"scripts\": {\"test\": \"tape\"}, \"devDependencies\": {}}",
        );
        check(&[manifest], Some("npm test"), Some("npm install --no-package-lock"));
        check(&[manifest, ("package-lock.json", "")], Some("npm test"), Some("npm ci"));
        check(
            &[manifest, ("pnpm-lock.yaml", "")],
            Some("pnpm test"),
            Some("pnpm install --frozen-lockfile"),
        );
    }

    #[test]
    fn other_projects_are_known_by_their_manifests() {
        check(&[("Cargo.toml", ""), ("Makefile", "test:\n")], Some("cargo test"), None);
        check(
            &[("pyproject.toml", ""), ("uv.lock", ""), ("test_a.py", "")],
            Some("uv run --with pytest pytest"),
            Some("uv sync"),
        );
        check(&[("Makefile", ".PHONY: test\r\ntest: build\r\n")], Some("make test"), None);
    }

    #[test]
    fn a_project_without_tests_has_no_command() {
        check(
            &[(
                "package.json",
                r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#,
            )],
            None,
            None,
        );
        check(&[("pyproject.toml", ""), ("Makefile", "test := x\nbuild:\n")], None, None);
    }
}
