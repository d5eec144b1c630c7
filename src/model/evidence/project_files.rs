//! Says what each file of a project is for.

use std::collections::HashSet;

use super::pattern::Pattern;
use super::test_command;
use super::test_paths::TestPaths;

/// The rules that give each of a project's files its role.
pub struct ProjectFiles {
    test_paths: TestPaths,
    test_command: String,
    named_by_the_test_command: HashSet<String>,
    /// The folder of a monorepo that the project is, with a slash at its end. Otherwise it is empty.
    folder: String,
}

/// What a file is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileRole {
    /// A test, or what only tests use, such as a helper, a fixture or a snapshot.
    Test,
    /// All of it says how the tests run, as `pytest.ini` or a script of the test command does.
    TestSettings,
    /// It lists dependencies, and may also say how the tests run, as `package.json` does.
    Manifest,
    LockFile,
    /// Nothing that the tests run depends on it, as with prose and the settings of CI or an editor.
    Other,
    /// The project's code, with the data that it reads.
    Code,
}

static TEST_FOLDER: Pattern = Pattern::new(&[
    r"(^|/)([Tt]ests?|__tests?__|__mocks__|__snapshots__|e2e|cypress)/",
    r"(^|/)test[-_]?(utils?|helpers?|support|suite)/",
    r"(^|/)(unit|integration|functional|acceptance|e2e|smoke|runtime)[-_]?tests?/",
    r"(^|/)src/([a-z]\w*Test|testFixtures)/",
    r"(^|/)[\w.]+\.(Unit|Integration)?Tests?/",
    // A folder of this name may also hold specifications.
    r"(^|/)specs?/(.+\.(rb|[cm]?[jt]sx?|lua|sh)$|(fixtures|support)/)",
]);

/// Folders of the tests' data, where even a manifest is only data.
static FIXTURE_FOLDER: Pattern = Pattern::new(&[
    r"(^|/)(test[-_]?data|__fixtures__|test[-_]fixtures)/",
    r"(^|/)(tests?|__tests__|specs?|e2e)/(.+/)?fixtures?/",
    r"^fixtures/",
]);

static TEST_FILE: Pattern = Pattern::new(&[
    r"(^|/)test_[^/]*\.(py|rb|c|cc|cpp|sh)$",
    r"_tests?\.(py|go|rs|rb|exs|c|cc|cpp|sh|dart|[cm]?[jt]sx?)$",
    r"(_spec\.rb|_unittest\.(cc|cpp))$",
    r"[.-](test|spec|test-d|tst|cy)\.[cm]?[jt]sx?$",
    r"[^/]Tests?\.(cs|php|swift)$",
    r"(^|/)(conftest\.py|tests\.(py|rs)|tests?\.[cm]?[jt]sx?)$",
    r"(^|/)((jest|vitest)[.-]setup|setup-?[Tt]ests?|test-setup)\.[cm]?[jt]sx?$",
    r"\.(bats|snap|golden|feature)$",
    r"^test\.(py|rb|c)$",
]);

static TEST_SETTINGS: Pattern = Pattern::new(&[
    r"(^|/)(\.?pytest\.(ini|toml)|tox\.(ini|toml)|noxfile\.py|\.coveragerc)$",
    r"(^|/)(jest|vitest|playwright|cypress|ava|karma|wdio)(\.[\w-]+)?\.(config|conf|workspace)\.[\w.]+$",
    r"(^|/)(\.(mocharc|taprc|nycrc|c8rc|borp)(\.\w+)?|mocha\.opts|jasmine\.json)$",
    r"(^|/)(\.cargo/config(\.toml)?|\.config/nextest\.toml)$",
    r"(^|/)(\.rspec|phpunit(\.dist)?\.xml(\.dist)?|testng\.xml|junit-platform\.properties)$",
    r"\.runsettings$",
    r"^((scripts?|bin|ci|tools)/)?((run[-_]?)?tests?(\.sh|\.bash)?|run[-_]?tests?\.py)$",
    // Python loads these in place of the test runner, or before it.
    r"^(src/)?(_?pytest|unittest|sitecustomize|usercustomize)(\.py|/__(init|main)__\.py)$",
]);

static MANIFEST: Pattern = Pattern::new(&[
    r"(^|/)(pyproject\.toml|setup\.(py|cfg)|Pipfile|environment\.ya?ml)$",
    r"(^|/)([\w.-]*(requirements|constraints)[\w.-]*|requirements/[\w.-]+)\.(txt|in)$",
    r"(^|/)(package\.json|pnpm-workspace\.yaml|deno\.jsonc?|\.npmrc)$",
    r"(^|/)(Cargo\.toml|go\.(mod|work)|Gemfile|mix\.exs|composer\.json|Package\.swift|pubspec\.yaml)$",
    r"(^|/)(pom\.xml|(build|settings)\.gradle(\.kts)?|libs\.versions\.toml|build\.sbt)$",
    r"(^|/)(Directory\.(Packages|Build)\.props|vcpkg\.json|conanfile\.(txt|py)|\.gitmodules)$",
    r"\.(gemspec|csproj|fsproj)$",
]);

static LOCK_FILE: Pattern = Pattern::new(&[
    r"(^|/)(Cargo|uv|poetry|pdm|pixi|Pipfile|yarn|bun|deno|Gemfile|mix|composer|pubspec|flake)\.lock$",
    r"(^|/)(package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|bun\.lockb|pylock\.toml)$",
    r"(^|/)(go\.(work\.)?sum|gradle\.lockfile|packages\.lock\.json|Package\.resolved)$",
]);

/// What continuous integration runs.
pub(super) static CI_SETTINGS: Pattern = Pattern::new(&[
    r"^\.(github|gitea|forgejo)/(workflows/[^/]+\.ya?ml$|actions/)",
    r"^\.(circleci|buildkite|woodpecker|gitlab/ci)/",
    r"^\.?(gitlab-ci|travis|drone|cirrus|appveyor|woodpecker|(azure|bitbucket)-pipelines)\.ya?ml$",
    r"(^|/)Jenkinsfile$",
]);

/// Relay's own settings, and the guidance and settings of the agent CLIs.
pub(super) static AGENT_SETTINGS: Pattern = Pattern::new(&[
    r"(^|/)\.(relay|claude|codex|gemini|opencode|agents|cursor|windsurf|clinerules)/",
    r"(^|/)(AGENTS(\.override)?|CLAUDE(\.local)?|GEMINI)\.md$",
    r"(^|/)(\.mcp\.json|opencode\.jsonc?|\.(cursor|windsurf|cline)rules|\.geminiignore|\.aider\.conf\.yml)$",
    r"^\.github/(copilot-instructions\.md$|(instructions|agents|prompts|skills)/)",
]);

/// Files that are about the project, wherever they lie.
static ABOUT_THE_PROJECT: Pattern = Pattern::new(&[
    r"(^|/)(README|LICEN[CS]E|COPYING|NOTICE|AUTHORS|CHANGE(LOG|S)|HISTORY|CODEOWNERS)(-[A-Z]+)?(\.(md|rst|txt))?$",
]);

static PROSE_OR_TOOL_SETTINGS: Pattern = Pattern::new(&[
    r"\.(md|markdown|rst|adoc)$",
    r"^(docs?|\.github|\.gitlab|\.vscode|\.idea|\.devcontainer|\.changeset|\.husky)/",
    r"(^|/)\.(git(ignore|attributes|keep)|editorconfig|mailmap|git-blame-ignore-revs|dockerignore)$",
    r"(^|/)\.?(pre-commit-config|readthedocs|mkdocs|codecov|goreleaser|golangci)\.ya?ml$",
    r"(^|/)(\.(prettier|eslint)(rc|ignore)[\w.]*|(eslint|prettier)\.config\.\w+|\.?(rustfmt|clippy|ruff)\.toml)$",
]);

static SHELL_SCRIPT: Pattern = Pattern::new(&[r"\.(sh|bash)$", r"(^|/)[^./]+$"]);

impl ProjectFiles {
    /// The rules for a board with these settings.
    pub fn new(test_paths: Option<&str>, verify_command: Option<&str>) -> ProjectFiles {
        // `Settings::with` has refused a `test_paths` that is not valid.
        let test_paths = TestPaths::parse(test_paths.unwrap_or_default()).unwrap_or_default();
        let test_command = verify_command.unwrap_or_default().to_owned();
        let named_by_the_test_command = test_command::files_named_by(&test_command, "");
        ProjectFiles { test_paths, test_command, named_by_the_test_command, folder: String::new() }
    }

    /// The same rules for a project that is a folder of a monorepo, where its test command runs.
    ///
    /// Paths are still from the top. The folder's own name says nothing of the files in it.
    pub fn in_folder(mut self, folder: &str) -> ProjectFiles {
        if !folder.is_empty() {
            self.named_by_the_test_command =
                test_command::files_named_by(&self.test_command, folder);
            self.folder = format!("{folder}/");
        }
        self
    }

    pub fn role_of(&self, path: &str) -> FileRole {
        let correction = self.test_paths.is_test(path);
        if correction != Some(false)
            && let Some(role) = self.role_in_testing(path, correction == Some(true))
        {
            return role;
        }
        let path = self.within_the_project(path);
        if let Some(role) = role_in_dependencies(path) {
            return role;
        }
        let others = [&CI_SETTINGS, &AGENT_SETTINGS, &ABOUT_THE_PROJECT, &PROSE_OR_TOOL_SETTINGS];
        if others.iter().any(|pattern| pattern.is_match(path)) {
            return FileRole::Other;
        }
        FileRole::Code
    }

    /// Whether the test command runs this file, or names it as its settings.
    pub fn is_named_by_the_test_command(&self, path: &str) -> bool {
        self.named_by_the_test_command.contains(path)
    }

    /// Whether the test command has this word, as `make all` has the name of a task.
    pub fn test_command_has(&self, word: &str) -> bool {
        self.test_command.split([' ', '\n', ';', '&', '|', '(', ')']).any(|one| one == word)
    }

    /// Whether a path from the top is in the project's folder.
    pub fn holds(&self, path: &str) -> bool {
        path.starts_with(&self.folder)
    }

    /// A path from the project's folder, or from the top if it is outside that.
    fn within_the_project<'a>(&self, path: &'a str) -> &'a str {
        path.strip_prefix(&self.folder).unwrap_or(path)
    }

    /// The role of a file that is a test, or says how the tests run.
    fn role_in_testing(&self, path: &str, is_called_a_test: bool) -> Option<FileRole> {
        let is_named = self.is_named_by_the_test_command(path);
        let path = self.within_the_project(path);
        if FIXTURE_FOLDER.is_match(path) && !is_named {
            return Some(FileRole::Test);
        }
        if role_in_dependencies(path).is_some() {
            return None;
        }
        // A file that the command runs may hold the tests themselves, as in `node test.js`.
        let has_a_tests_name = is_called_a_test || TEST_FILE.is_match(path);
        let only_runs_tests = !has_a_tests_name && SHELL_SCRIPT.is_match(path);
        let is_test = has_a_tests_name || is_in_a_test_folder(path);
        if is_named && (only_runs_tests || !is_test) {
            return Some(FileRole::TestSettings);
        }
        if TEST_SETTINGS.is_match(path) && !(is_named && is_called_a_test) {
            return Some(FileRole::TestSettings);
        }
        is_test.then_some(FileRole::Test)
    }
}

fn role_in_dependencies(path: &str) -> Option<FileRole> {
    if LOCK_FILE.is_match(path) {
        Some(FileRole::LockFile)
    } else if MANIFEST.is_match(path) {
        Some(FileRole::Manifest)
    } else {
        None
    }
}

fn is_in_a_test_folder(path: &str) -> bool {
    let exceptions = [&CI_SETTINGS, &AGENT_SETTINGS, &ABOUT_THE_PROJECT];
    TEST_FOLDER.is_match(path) && !exceptions.iter().any(|pattern| pattern.is_match(path))
}

#[cfg(test)]
mod tests {
    use super::FileRole::*;
    use super::*;

    #[track_caller]
    fn check(project: &ProjectFiles, role: FileRole, paths: &str) {
        for path in paths.split_whitespace() {
            assert_eq!(project.role_of(path), role, "{path}");
        }
    }

    #[test]
    fn the_usual_names_give_each_role() {
        let project = ProjectFiles::new(None, None);
        let tests = "tests/greet.sh pkg/test_a.py conftest.py app/tests.py a/b_test.go src/a.test.tsx \
                     src/__tests__/a.js src/a/tests.rs spec/a_spec.rb test/a_test.exs \
                     app/src/test/java/A.java App.Tests/A.cs lib/ATest.php a/testdata/go.mod \
                     tests/fixtures/app/package.json src/__snapshots__/a.snap";
        check(&project, Test, tests);
        let settings = "pytest.ini web/jest.config.js .mocharc.yml .cargo/config.toml test.sh \
                        scripts/test pytest.py sitecustomize.py phpunit.xml.dist";
        check(&project, TestSettings, settings);
        check(
            &project,
            Manifest,
            "package.json a/Cargo.toml tests/requirements.txt A.Tests/A.csproj",
        );
        check(&project, LockFile, "Cargo.lock web/pnpm-lock.yaml go.sum");
        check(&project, Other, "README.md tests/README.md docs/conf.py .github/workflows/test.yml");
        let code = "src/latest.py src/contest.js src/commands/test.rs spec/openapi.yaml Makefile \
                    src/Latest.java words.txt app/fixtures/users.json";
        check(&project, Code, code);
    }

    #[test]
    fn what_the_test_command_runs_is_its_settings_and_what_it_is_given_is_not() {
        let cases = [
            ("sh check.sh lib/a.sh", "check.sh", "lib/a.sh"),
            ("CI=1 timeout 60 ./ci/all 2>&1 | tail", "ci/all", "all"),
            (
                "(cd web && node run.js) && bash -e tests/run.sh",
                "web/run.js tests/run.sh",
                "run.js",
            ),
            ("make -C lib check", "lib/Makefile", "Makefile"),
            ("uv run pytest -c ci.ini && ruff check app.py", "ci.ini", "app.py"),
            ("npx jest --config=conf/unit.json", "conf/unit.json", "jest"),
            ("python -m doctest app.py; sh -c './a.sh && ./b.sh'", "a.sh b.sh", "app.py"),
        ];
        for (command, settings, code) in cases {
            let project = ProjectFiles::new(None, Some(command));
            check(&project, TestSettings, settings);
            check(&project, Code, code);
        }
        check(&ProjectFiles::new(None, Some("node test.js")), Test, "test.js");
        check(&ProjectFiles::new(None, Some("python setup.py test")), Manifest, "setup.py");
    }

    #[test]
    fn a_folder_of_a_monorepo_is_read_from_its_own_top() {
        let command = "sh check.sh && (cd .. && ./ci/all)";
        let project = ProjectFiles::new(Some("e2e/checks"), Some(command)).in_folder("e2e");
        check(&project, TestSettings, "e2e/check.sh ci/all e2e/test.sh");
        check(&project, Test, "e2e/tests/a.js e2e/fixtures/a.json e2e/checks/a.js web/a.test.js");
        check(&project, Code, "e2e/src/a.js check.sh");
        check(&project, Other, "e2e/docs/conf.py");
    }

    #[test]
    fn test_paths_correct_the_defaults_and_the_last_match_wins() {
        let setting = "checks/, *.check.js\n!django/test !checks/lib/** !app.sh";
        let project = ProjectFiles::new(Some(setting), Some("./app.sh"));
        check(
            &project,
            Test,
            "checks/a.py a/checks/b/c.py src/a.check.js tests/a.py a/django/test/b.py",
        );
        check(&project, Code, "django/test/client.py checks/lib/a/b.py app.sh");
        for bad in ["!", "a/***", "[a", "*.{js,ts}", "../a"] {
            assert!(TestPaths::parse(bad).is_err(), "{bad}");
        }
    }
}
