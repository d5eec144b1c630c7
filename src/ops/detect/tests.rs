//! Each case is a repository's files, and the commands that are guessed for it.

use super::{DetectedCommands, guess, programs};
use crate::repo::Repo;

type Files<'a> = &'a [(&'a str, &'a str)];

const TESTED: &str = r#"{"scripts": {"test": "node --test"}}"#;
const PLACEHOLDER: &str = r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#;
const PACKAGE: &str = "[build-system]\n[project]\nname = 'kit'\n";
const IGNORES: (&str, &str) = (".gitignore", ".venv/\n*.py[cod]\n/build\n.bundle\n");
const A_TEST: (&str, &str) = ("tests/test_kit.py", "");
const LOCKED_PYTEST: &str = "[[package]]\nname = \"pytest\"\n";
const PYTEST: &str = ". .venv/bin/activate && python -m pytest";
const VENV: &str = "python3 -m venv --clear .venv";
const PIP: &str = ".venv/bin/python -m pip install --quiet";

fn guess_for(files: Files, given: Option<&str>) -> DetectedCommands {
    guess_in(files, "", given)
}

fn guess_in(files: Files, folder: &str, given: Option<&str>) -> DetectedCommands {
    let root = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = root.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    let settings = [
        ("user.name", "Tester"),
        ("user.email", "tester@example.com"),
        ("commit.gpgSign", "false"),
        ("core.excludesFile", "/dev/null"),
    ];
    let repo = Repo::create(root.path(), &settings, "First").unwrap();
    guess(&repo.files_of(&repo.commit_of("HEAD").unwrap().unwrap()).unwrap(), folder, given)
}

/// An empty command stands for none. Returns the gaps.
#[track_caller]
fn check(files: Files, setup: &str, verify: &str) -> Vec<String> {
    let guess = guess_for(files, None);
    assert_eq!(guess.setup.unwrap_or_default(), setup, "the set-up");
    assert_eq!(guess.verify.unwrap_or_default(), verify, "the tests");
    guess.gaps
}

/// As [`check`], for one folder of the files.
#[track_caller]
fn check_folder(files: Files, folder: &str, setup: &str, verify: &str) -> DetectedCommands {
    let guess = guess_in(files, folder, None);
    assert_eq!(guess.setup.as_deref().unwrap_or_default(), setup, "the set-up of {folder}");
    assert_eq!(guess.verify.as_deref().unwrap_or_default(), verify, "the tests of {folder}");
    guess
}

#[test]
fn a_folder_of_a_node_workspace_is_installed_from_the_top_and_tested_alone() {
    let web = r#"{"scripts": {"test": "vitest run", "dev": "vite"},
        "dependencies": {"ui": "workspace:*", "plain": "workspace:*"}}"#;
    let ui = r#"{"name": "ui", "exports": {".": {"import": "./dist/index.js"}},
        "scripts": {"build": "tsc"}, "dependencies": {"core": "workspace:*"}}"#;
    let core = r#"{"name": "core", "main": "lib/index.js", "scripts": {"build": "tsc"}}"#;
    let plain = r#"{"name": "plain", "main": "src/index.js", "scripts": {"build": "tsc"}}"#;
    let files = [
        ("package.json", TESTED),
        ("pnpm-lock.yaml", ""),
        ("pnpm-workspace.yaml", "packages: [apps/*, packages/*]"),
        ("apps/admin/package.json", TESTED),
        ("apps/web/package.json", web),
        ("packages/ui/package.json", ui),
        ("packages/core/package.json", core),
        ("packages/plain/package.json", plain),
        ("packages/plain/src/index.js", ""),
        ("tools/apart/package.json", TESTED),
        ("tools/apart/package-lock.json", ""),
        ("tools/untested/package.json", "{}"),
    ];
    let install = "(cd ../.. && pnpm install --frozen-lockfile)";
    let builds = "(cd ../../packages/core && pnpm run build) && \
                  (cd ../../packages/ui && pnpm run build)";
    let web = check_folder(&files, "apps/web", &format!("{install} && {builds}"), "pnpm test");
    assert_eq!(web.preview.unwrap(), r#"pnpm run dev --port "$PORT" --strictPort"#);
    check_folder(
        &files,
        "apps",
        &format!("(cd .. && pnpm install --frozen-lockfile) && (cd web && {builds})"),
        "(cd admin && pnpm test) && (cd web && pnpm test)",
    );
    check_folder(&files, "tools/apart", "npm ci", "npm test");
    assert_eq!(guess_in(&files, "tools/untested", None).verify, None);

    let whole = "(cd ../.. && pnpm test && pnpm --recursive test)";
    let gaps = check_folder(&files, "packages/core", install, whole).gaps;
    assert_eq!(
        gaps,
        ["The folder has no test command of its own, so that of the project in ../.. is used."]
    );
}

#[test]
fn a_folder_of_any_other_workspace_is_tested_alone() {
    let cargo = [
        ("Cargo.toml", "[workspace]\nmembers = ['crates/*']"),
        ("crates/a/Cargo.toml", "[package]"),
    ];
    check_folder(&cargo, "crates/a", "", "cargo test");
    check_folder(&[("go.mod", ""), ("cmd/api/a_test.go", "")], "cmd/api", "", "go test -v ./...");

    let uv = [
        ("pyproject.toml", "[tool.uv.workspace]\nmembers = ['libs/*']"),
        ("uv.lock", "\nname = \"pytest\"\n"),
        ("libs/kit/pyproject.toml", PACKAGE),
        ("libs/kit/tests/test_kit.py", ""),
        IGNORES,
    ];
    let setup = "(cd ../.. && uv sync --frozen --all-packages) && ln -sfn ../../.venv .venv";
    check_folder(&uv, "libs/kit", setup, PYTEST);

    let maven = [("pom.xml", "<module>a</module>"), ("a/pom.xml", "")];
    check_folder(&maven, "a", "", "(cd .. && mvn --batch-mode package --projects a --also-make)");
    let gradle = [("settings.gradle", ""), ("gradlew", ""), ("a/build.gradle", "")];
    check_folder(&gradle, "a", "", "(cd .. && sh gradlew test --project-dir a)");
}

#[test]
fn a_cargo_workspace_is_tested_whole() {
    check(&[("Cargo.toml", "[package]"), ("Makefile", "test:\n")], "", "cargo test");
    let files = [
        ("Cargo.toml", "[package]\n[workspace]\nmembers = ['crates/*']\nexclude = ['firmware']"),
        ("crates/a/Cargo.toml", "[package]"),
        ("macros/Cargo.toml", "[package]"),
        ("firmware/Cargo.toml", "[package]"),
        ("plugin/Cargo.toml", "[package]\n[workspace]"),
    ];
    let gaps = check(&files, "", "cargo test --workspace && (cd plugin && cargo test --workspace)");
    assert_eq!(gaps, ["The projects in firmware are left out."]);
}

#[test]
fn every_go_module_is_tested() {
    let modules = [("go.mod", ""), ("api/go.mod", ""), ("api/a_test.go", ""), ("tools/go.mod", "")];
    check(&modules, "", "go test -v ./... && (cd api && go test -v ./...)");
    let work =
        ("go.work", "go 1.22\r\nuse .\r\nuse (\r\n\t./api // The server\r\n\t../beside\r\n)\r\n");
    let gaps = check(&[&modules[..], &[work]].concat(), "", "go test -v ./... ./api/...");
    assert_eq!(gaps, ["The projects in tools are left out."]);
}

#[test]
fn a_build_of_the_jvm_covers_its_modules() {
    let nested = [("api/pom.xml", ""), ("api/src/test/A.java", ""), ("support/build.gradle", "")];
    check(&nested, "", "(cd api && mvn --batch-mode test)");
    check(&[("pom.xml", "<project/>")], "", "mvn --batch-mode test");
    let maven = [("pom.xml", "<module>a</module>"), ("a/pom.xml", ""), ("mvnw", "")];
    check(&maven, "", "sh mvnw --batch-mode package");
    let gradle = [("settings.gradle.kts", ""), ("a/build.gradle.kts", "")];
    check(&gradle, "", "gradle test");
    let multiplatform = [("gradlew", ""), ("a/src/commonMain/A.kt", "")];
    check(&[gradle, multiplatform].concat(), "", "sh gradlew check");
}

#[test]
fn a_node_project_is_installed_by_its_own_manager() {
    let manifest = ("package.json", &*format!("\u{feff}{TESTED}"));
    for (lock_file, setup, verify) in [
        (("package-lock.json", ""), "npm ci", "npm test"),
        (("pnpm-lock.yaml", ""), "pnpm install --frozen-lockfile", "pnpm test"),
        (("yarn.lock", "# yarn lockfile v1"), "yarn install --frozen-lockfile", "yarn test"),
        (("yarn.lock", "#\r\n__metadata:\r\n"), "yarn install --immutable", "yarn test"),
        (("bun.lock", ""), "rm -rf node_modules && bun install --frozen-lockfile", "bun run test"),
    ] {
        check(&[manifest, lock_file], setup, verify);
    }
    let ignored = [manifest, ("package-lock.json", ""), (".gitignore", "package-lock.json")];
    check(&ignored, "rm -rf node_modules && npm install --no-package-lock", "npm test");

    let declares =
        |manager: &str| TESTED.replacen('{', &format!(r#"{{"packageManager": "{manager}", "#), 1);
    let stray = ("bun.lockb", "");
    check(
        &[("package.json", &declares("npm@11.0.0")), stray, ("package-lock.json", "")],
        "npm ci",
        "npm test",
    );
    check(
        &[("package.json", &declares("pnpm@10.0.0")), stray],
        "pnpm install --no-lockfile",
        "pnpm test",
    );
}

#[test]
fn set_up_is_found_without_a_test_script() {
    let lock_file = ("package-lock.json", "");
    check(&[("package.json", PLACEHOLDER), lock_file], "npm ci", "");
    let vite = [("package.json", r#"{"scripts": {"build": "vite build"}}"#), lock_file];
    check(&vite, "npm ci", "");
    assert_eq!(guess_for(&vite, None).build.unwrap(), "npm run build");
}

#[test]
fn a_script_that_watches_gives_way_to_one_that_ends() {
    let manifest = r#"{"scripts": {"test": "jest --watchAll", "test:ci": "jest"}}"#;
    check(&[("package.json", manifest), ("package-lock.json", "")], "npm ci", "npm run test:ci");
}

#[test]
fn a_node_workspace_is_tested_whole() {
    let verify = |script: &str, more: Files| {
        let root = format!(r#"{{"workspaces": ["apps/*"], "scripts": {{"test": "{script}"}}}}"#);
        let members = [
            ("package.json", &*root),
            ("apps/api/package.json", TESTED),
            ("apps/web/package.json", TESTED),
        ];
        guess_for(&[&members, more].concat(), None).verify.unwrap()
    };
    let all = "npm test --workspaces --if-present";
    assert_eq!(verify("", &[]), all);
    assert_eq!(verify("node --test", &[]), format!("npm test && {all}"));
    assert_eq!(verify("turbo run test --filter web", &[]), format!("npm test && {all}"));
    assert_eq!(verify("turbo run test", &[]), "npm test");
    assert_eq!(verify("turbo run test --filter=./apps/*", &[]), "npm test");
    assert_eq!(
        verify("", &[("apps/new/package.json", PLACEHOLDER)]),
        "(cd apps/api && npm test) && (cd apps/web && npm test)"
    );
    assert_eq!(
        verify("", &[("yarn.lock", "")]),
        "(cd apps/api && yarn test) && (cd apps/web && yarn test)"
    );
    assert_eq!(
        verify("", &[("pnpm-workspace.yaml", "packages:\n- apps/**")]),
        "pnpm --recursive test"
    );
}

#[test]
fn a_monorepo_gets_commands_for_all_its_parts_and_names_the_rest() {
    let files = [
        ("Makefile", "test:\n"),
        ("server/go.mod", ""),
        ("server/a_test.go", ""),
        ("apps/my $web/package.json", TESTED),
        ("apps/my $web/bun.lock", ""),
        ("apps/admin/package.json", "{}"),
        ("apps/broken/package.json", "{"),
        ("examples/one/package.json", TESTED),
        ("tests/sample/package.json", TESTED),
    ];
    let web = "(cd 'apps/my $web' && rm -rf node_modules && bun install --frozen-lockfile)";
    let verify = "(cd server && go test -v ./...) && (cd 'apps/my $web' && bun run test)";
    assert_eq!(
        check(&files, web, verify),
        [
            "apps/broken/package.json cannot be read: EOF while parsing an object at line 1 column 1.",
            "No tests were found in apps/admin.",
            "The projects in examples are left out.",
        ]
    );
    let setup = guess_for(&files, Some("cd apps/admin && npm run build")).setup.unwrap();
    assert_eq!(
        setup,
        format!("(cd apps/admin && rm -rf node_modules && npm install --no-package-lock) && {web}")
    );
}

#[test]
fn too_many_parts_get_no_guess() {
    let names: Vec<_> = (0..13).map(|number| format!("day{number}/Cargo.toml")).collect();
    let files: Vec<_> = names.iter().map(|name| (name.as_str(), "")).collect();
    assert_eq!(
        check(&files, "", ""),
        ["It has 13 separate projects, too many to guess one command for."]
    );
}

#[test]
fn only_a_python_package_is_installed_as_one() {
    let pip = |files: Files, arguments: &str| {
        let setup = format!("{VENV} && {}", arguments.replace("PIP", PIP));
        check(&[&[IGNORES, A_TEST], files].concat(), &setup, PYTEST);
    };
    let settings = ("pyproject.toml", "[build-system]\n[tool.ruff]\n");
    pip(&[settings], "PIP pytest");
    pip(&[settings, ("requirements.txt", "")], "PIP -r requirements.txt pytest");
    pip(&[("pyproject.toml", PACKAGE)], "PIP -e . pytest");
    pip(&[("setup.py", "setup(extras_require={'tests': []})")], "PIP -e '.[tests]' pytest");
    pip(&[("pyproject.toml", "[project]")], "PIP --upgrade pip && PIP --only-deps . && PIP pytest");
    check(&[("Cargo.toml", ""), settings], "", "cargo test");
}

#[test]
fn pip_installs_what_the_tests_need_wherever_that_is_written() {
    let pip = |more: &str, files: Files, arguments: &str| {
        let manifest = ("pyproject.toml", &*format!("{PACKAGE}{more}"));
        let setup = format!("{VENV} && {}", arguments.replace("PIP", PIP));
        check(&[&[IGNORES, A_TEST, manifest], files].concat(), &setup, PYTEST);
    };
    pip("optional-dependencies = {dev = [], docs = []}", &[], "PIP -e '.[dev]' pytest");
    pip("optional-dependencies = {dev = [], test = []}", &[], "PIP -e '.[test]' pytest");
    pip(
        "[dependency-groups]\ntests = []",
        &[],
        "PIP --upgrade pip && PIP -e . --group tests pytest",
    );
    pip("[tool.hatch.envs.default]\ndependencies = ['mock>=5']", &[], "PIP -e . 'mock>=5' pytest");
    pip("", &[("requirements/dev.txt", "")], "PIP -e . -r requirements/dev.txt pytest");
    pip(
        "",
        &[("test-requirements.txt", "a --hash=x")],
        "PIP -r test-requirements.txt && PIP -e . pytest",
    );
    let tox = "[testenv]\nextras = cli\ndeps =\n  mock # Why\n  py38: old\n  -r{toxinidir}/ci.txt\ncommands = x\n";
    pip("", &[("tox.ini", tox), ("ci.txt", "")], "PIP -e '.[cli]' -r ci.txt mock pytest");
}

#[test]
fn a_python_lock_file_is_installed_by_its_own_tool() {
    let manifest = format!("{PACKAGE}[dependency-groups]\ndev = []\ntest = []\n");
    let locked = |lock_file: (&str, &str), setup: &str| {
        let files = [IGNORES, A_TEST, ("pyproject.toml", &manifest), ("kit/a.py", ""), lock_file];
        check(&files, setup, PYTEST);
    };
    locked(("uv.lock", LOCKED_PYTEST), "uv sync --frozen --group test");
    locked(
        ("uv.lock", ""),
        "uv sync --frozen --group test && uv pip install --quiet --python .venv pytest",
    );
    locked(
        ("poetry.lock", LOCKED_PYTEST),
        "rm -rf .venv && env -u VIRTUAL_ENV -u CONDA_PREFIX POETRY_VIRTUALENVS_IN_PROJECT=true poetry install",
    );
    locked(
        ("pdm.lock", LOCKED_PYTEST),
        "PDM_IGNORE_ACTIVE_VENV=true PDM_VENV_WITH_PIP=true pdm sync --clean",
    );
}

#[test]
fn a_uv_workspace_is_tested_whole() {
    let files = [
        IGNORES,
        A_TEST,
        ("uv.lock", LOCKED_PYTEST),
        ("pyproject.toml", "[tool.uv.workspace]\nmembers = ['libs/*']"),
        ("libs/a/pyproject.toml", PACKAGE),
        ("libs/a/tests/test_kit.py", ""),
    ];
    let verify = format!("{PYTEST} --ignore libs/a && (cd libs/a && python -m pytest)");
    check(&files, "uv sync --frozen --all-packages", &verify);
}

#[test]
fn python_tests_are_run_in_the_way_that_finds_them() {
    let verify = |files: Files| guess_for(&[&[IGNORES], files].concat(), None).verify.unwrap();
    let list = ("requirements.txt", "");
    assert_eq!(verify(&[list, ("tests.py", "")]), format!("{PYTEST} tests.py"));
    let maturin = ("pyproject.toml", "[build-system]\nbuild-backend = 'maturin'\n[project]");
    assert_eq!(
        verify(&[A_TEST, maturin, ("Cargo.toml", "[lib]\ncrate-type = ['cdylib']")]),
        format!(". .venv/bin/activate && {PIP} --no-deps -e . && python -m pytest")
    );
    let django = [("manage.py", ""), ("shop/tests.py", "")];
    assert_eq!(verify(&django), ". .venv/bin/activate && python manage.py test");
    assert_eq!(verify(&[django[0], A_TEST, ("requirements.txt", "pytest-django")]), PYTEST);
    assert_eq!(
        verify(&[A_TEST, ("setup.py", "setup(ext_modules=[])")]),
        format!(". .venv/bin/activate && {PIP} --no-deps -e . && python -m pytest")
    );
}

#[test]
fn what_a_project_does_not_ignore_is_kept_out_of_git() {
    check(
        &[A_TEST],
        &format!("{VENV} && echo '*' > .venv/.gitignore && {PIP} pytest"),
        ". .venv/bin/activate && python -B -m pytest",
    );
    check(
        &[("Gemfile", ""), ("spec/a_spec.rb", "")],
        "bundle config set --local path .bundle/gems && echo '*' > .bundle/.gitignore && bundle install",
        "bundle exec rspec",
    );
}

#[test]
fn bundler_and_mix_install_before_they_test() {
    let lock_file = ("Gemfile.lock", "PLATFORMS\n  ruby\n");
    check(
        &[IGNORES, ("Gemfile", ""), lock_file, ("Rakefile", ""), ("test/a_test.rb", "")],
        "bundle config set --local path .bundle/gems && BUNDLE_FROZEN=true bundle install",
        "bundle exec rake test",
    );
    check(
        &[("mix.exs", "apps_path: \"apps\""), ("apps/a/mix.exs", "")],
        "mix local.hex --force --if-missing && mix local.rebar --force --if-missing && mix deps.get",
        "mix test",
    );
}

#[test]
fn make_and_cmake_test_what_nothing_else_does() {
    check(&[("Makefile", ".PHONY: test\r\nall check: build\r\n")], "", "make check");
    check(&[("Makefile", "test := x\nbuild:\n\techo test: no\n")], "", "");
    check(&[("justfile", "test *args:\n")], "", "just test");
    let binding = [("Makefile", "test:\n"), ("core.c", ""), ("rust/Cargo.toml", "")];
    check(&binding, "", "(cd rust && cargo test) && make test");
    let script = "option(KIT_BUILD_TESTS \"Tests\" OFF)\noption(KIT_CUDA_TEST \"CUDA\" OFF)\nenable_testing ()";
    check(
        &[IGNORES, ("CMakeLists.txt", script)],
        "",
        "cmake -S . -B build -DKIT_BUILD_TESTS=ON && cmake --build build --parallel 4 && \
         ctest --test-dir build --output-on-failure --no-tests=error",
    );
}

#[test]
fn a_missing_program_is_named_with_its_fix() {
    let commands =
        ["(cd go && bun install) && env -u A_B C=d poetry install", "bun run make && npm test"];
    assert_eq!(
        programs::missing(&commands, |program| program == "npm"),
        [
            "Set-up or the tests need bun, which is not on PATH. Install it with `npm install -g bun`.",
            "Set-up or the tests need poetry, which is not on PATH. Install it with `pipx install poetry`.",
        ]
    );
}

#[test]
fn the_usual_dev_servers_are_made_to_use_the_port() {
    let check = |files: Files, expected: &str| {
        assert_eq!(guess_for(files, None).preview.unwrap_or_default(), expected, "{files:?}");
    };
    let scripts = |scripts: &str| format!(r#"{{"scripts": {{{scripts}}}}}"#);
    for (script, lock_file, expected) in [
        (r#""dev": "vite""#, "package-lock.json", r#"npm run dev -- --port "$PORT" --strictPort"#),
        (r#""dev": "tsc && A=1 next dev""#, "pnpm-lock.yaml", r#"pnpm run dev --port "$PORT""#),
        (r#""dev": "nuxt dev -p 3000""#, "yarn.lock", r#"yarn run nuxt dev --port "$PORT""#),
        (r#""start": "ng serve""#, "bun.lock", r#"bun run start --port "$PORT""#),
        (r#""start": "react-scripts start""#, "yarn.lock", "yarn run start"),
        (r#""dev": "vite build --watch", "start": "next start""#, "yarn.lock", ""),
    ] {
        check(&[("package.json", &scripts(script)), (lock_file, "")], expected);
    }

    let astro = scripts(r#""dev": "astro dev""#);
    let workspace = [
        ("package.json", TESTED),
        ("pnpm-workspace.yaml", "packages: ['apps/*']"),
        ("apps/web/package.json", &astro),
    ];
    check(&workspace, r#"(cd apps/web && pnpm run dev --port "$PORT")"#);
    let untested =
        [("Cargo.toml", "[package]"), ("ui/package.json", &astro), ("ui/package-lock.json", "")];
    check(&untested, r#"(cd ui && npm ci) && (cd ui && npm run dev -- --port "$PORT")"#);
    check(&[("go.mod", ""), ("examples/package.json", &astro)], "");

    let in_venv = |line: &str| format!(". .venv/bin/activate && {line}");
    let manage = ("manage.py", "import django");
    check(&[manage], &in_venv(r#"python manage.py shell -v 0 -c "$RELAY_DJANGO_SERVER""#));
    let needs = ("requirements.txt", "");
    let flask = ("shop/__init__.py", "def create_app():\n    app = Flask(__name__)");
    let serve = r#"FLASK_APP=shop/__init__.py flask run --port "$PORT""#;
    let init_and_serve = format!("FLASK_APP=shop/__init__.py flask init-db && {serve}");
    check(&[needs, flask], &in_venv(serve));
    for (connect, expected) in [
        ("sqlite3.connect(app.instance_path + '/db')", init_and_serve.as_str()),
        ("sqlite3.connect('/srv/db')", serve),
        ("psycopg.connect(URL) if URL else sqlite3.connect(app.instance_path + '/db')", serve),
    ] {
        let code = format!("db = {connect}\n@click.command('init-db')");
        check(&[needs, flask, ("shop/db.py", &code)], &in_venv(expected));
    }
    let fastapi = ("src/shop/main.py", "api = FastAPI()");
    check(&[needs, fastapi], &in_venv(r#"uvicorn shop.main:api --app-dir src --port "$PORT""#));
    check(&[needs, ("tests/app.py", "app = Flask(__name__)")], "");

    let rails = [("bin/rails", ""), ("config.ru", ""), ("package.json", &astro)];
    check(&rails, r#"bundle exec rails server --port "$PORT""#);
    check(&[("mix.exs", ""), ("config/dev.exs", "ShopWeb.Endpoint")], "mix phx.server");
    check(&[("hugo.toml", "")], r#"hugo server --port "$PORT""#);
    let mkdocs = r#"pip install --quiet mkdocs && mkdocs serve --dev-addr "127.0.0.1:$PORT""#;
    check(&[("mkdocs.yml", "")], &format!("python3 -m venv .venv && {}", in_venv(mkdocs)));
}
