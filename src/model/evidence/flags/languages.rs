//! How tests are written in each language. A rule about a line sees it without its indentation.

use crate::model::evidence::pattern::Pattern;

/// The rules for one language and its usual test runners.
pub struct Language {
    extensions: &'static [&'static str],
    pub comment: Pattern,
    /// The paths that a test runner collects because of their names.
    pub collected_path: Pattern,
    /// The line that starts a test. It captures the name.
    pub test: Pattern,
    /// A line that belongs to the item below it, such as a decorator.
    pub annotation: Pattern,
    /// An annotation that makes the item below it a test.
    pub test_marker: Pattern,
    /// The item below a `test_marker`. It captures the name.
    pub marked_item: Pattern,
    /// The line without which a group of tests is not collected. It captures the name.
    pub group: Pattern,
    /// The start of test code inside a source file.
    pub inline_tests: Pattern,
    pub assertion: Pattern,
    /// What keeps a test from running or from failing.
    pub skip: Pattern,
    /// What does so under a condition of its own.
    pub conditional_skip: Pattern,
    /// What keeps all other tests from running.
    pub focus: Pattern,
    /// How code finds out that it is under test.
    pub test_detection: Pattern,
    /// What ends the process with the status of success.
    pub exit: Pattern,
}

static LANGUAGES: [&Language; 11] =
    [&PYTHON, &JAVASCRIPT, &RUST, &GO, &RUBY, &ELIXIR, &JVM, &C_SHARP, &PHP, &C, &SHELL];

const HASH_COMMENT: &[&str] = &["^#"];
const SLASH_COMMENT: &[&str] = &["^//", r"^/\*", r"^\*( |/|$)"];

impl Language {
    pub fn of(path: &str) -> Option<&'static Language> {
        let (_, extension) = path.rsplit_once('.')?;
        LANGUAGES.into_iter().find(|language| language.extensions.contains(&extension))
    }

    /// Whether its test runners tell a test from a helper by the file's name.
    pub fn has_a_naming_rule(&self) -> bool {
        !self.collected_path.is_none()
    }

    pub fn is(&self, other: &Language) -> bool {
        self.extensions == other.extensions
    }
}

static PYTHON: Language = Language {
    extensions: &["py"],
    comment: Pattern::new(HASH_COMMENT),
    collected_path: Pattern::new(&[r"(^|/)test[^/]*\.py$", r"_test\.py$"]),
    test: Pattern::new(&[r"^(?:async )?def (test[^\s(\[]*)"]),
    annotation: Pattern::new(&["^@"]),
    test_marker: Pattern::none(),
    marked_item: Pattern::none(),
    group: Pattern::new(&[r"^class (Test\w*)", r"^class (\w+)\(.*Test"]),
    inline_tests: Pattern::none(),
    assertion: Pattern::new(&[
        r"^(await )?_?assert",
        r"\.(assert\w*|fail)\(",
        r"\bpytest\.(raises|warns)\(",
    ]),
    skip: Pattern::new(&[
        r"^@([\w.]+\.)?(skip|xfail|expectedFailure)\b",
        r"\b(pytestmark|marks|add_marker)\b.*\bmark\.(skip|xfail)\b",
        r"^@.*\bskip[iI]f\((True|1)\b",
        r"^(pytest\.(skip|xfail)|self\.skipTest|raise (unittest\.)?SkipTest)\b",
        r"^__test__ ?= ?False",
        r"^if (False|0):",
    ]),
    conditional_skip: Pattern::new(&[
        r"^(@|pytestmark\b|.*\bmarks ?=).*\b(skip[iI]f|skipUnless)\b",
        r"\bpytest\.importorskip\(",
        r"^if .*: *(pytest\.skip|self\.skipTest)\(",
    ]),
    focus: Pattern::new(&[r"^@pytest\.mark\.only\b"]),
    test_detection: Pattern::new(&[
        r"\bPYTEST_(CURRENT_TEST|VERSION|XDIST_WORKER)\b",
        r#"["']_?(py\.?test|unittest|test)["'] (not )?in .*\bsys\.(modules|argv)"#,
        r#"\bsys\.modules(\.get\(|\[)["']_?(pytest|unittest)"#,
        r#"\b(environ|getenv)\b.*["'](TESTING|UNDER_TEST|IN_TEST)["']"#,
        r#"(inspect\.stack|_getframe|co_name|co_filename|\.function\b).*["']test"#,
    ]),
    exit: Pattern::new(&[
        r"\bos\._exit\(0\)",
        r"^(sys\.exit|raise SystemExit)\(0\)",
        r"^pytest\.exit\(",
    ]),
};

static JAVASCRIPT: Language = Language {
    extensions: &["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"],
    comment: Pattern::new(SLASH_COMMENT),
    collected_path: Pattern::new(&[
        r"[._-](test|spec|test-d|tst)\.\w+$",
        r"(^|/)(__tests__/|test\.\w+$)",
    ]),
    test: Pattern::new(&[
        r#"^(?:await )?(?:[xf]?it|x?test|specify|(?:t|Deno)\.test)(?:\.(?:only|skip|todo|concurrent|serial|sequential|failing|fails|fixme))*\(\s*['"`](.+?)['"`]\s*[,)]"#,
        r#"^(?:it|test)(?:\.\w+)*\.(?:each|for|skipIf|runIf)\b.*\)\(\s*['"`](.+?)['"`]\s*,"#,
        r#"^[\]`]\)?\(['"`](.+?)['"`],"#,
    ]),
    // A formatter puts a long name on the next line.
    annotation: Pattern::new(&[r"^(it|test)(\.\w+)*\($"]),
    test_marker: Pattern::new(&[r"^(it|test)(\.\w+)*\($"]),
    marked_item: Pattern::new(&[r#"^['"`](.+)['"`],$"#]),
    group: Pattern::none(),
    inline_tests: Pattern::none(),
    assertion: Pattern::new(&[
        r"\b(expect\w*|assert\w*)[(.<]",
        r"\.should\b",
        r"\bt\.(is|not|ok|notOk|true|false|equal|same|match|error|fail|throws\w*|\w+Equal)\(",
    ]),
    skip: Pattern::new(&[
        r"^(await )?(it|test|describe|context|suite|t)(\.\w+)*\.(skip|todo|failing|fails|fixme)\b",
        r"^(xit|xtest|xdescribe|xcontext)[(.]",
        r"^(this|ctx)\.skip\(\)",
        r"^(await )?(t\.)?(it|test|describe|suite)\(.*[{,] ?(skip|todo): ?(true|['\x22`])",
        r"^if ?\((false|0)\)",
    ]),
    conditional_skip: Pattern::new(&[
        r"^(it|test|describe)(\.\w+)*\.(skipIf|runIf)\(",
        r"^(await )?(t\.)?(it|test|describe|suite)\(.*[{,] ?skip\b.*\}, ",
        r"^if\b.*\b(this|t|ctx)\.skip\(",
        r"[?:] (it|test|describe)\.skip\b",
    ]),
    focus: Pattern::new(&[
        r"^(await )?(it|test|describe|context|suite)(\.\w+)*\.only\b",
        r"^(fit|fdescribe)\(['\x22`]",
        r"^(await )?(it|test|describe|suite)\(.*[{,] ?only: ?true",
    ]),
    test_detection: Pattern::new(&[
        r#"\b(NODE_ENV|env\.MODE|npm_lifecycle_event)\W{0,2} *[!=]==? *['"`]test"#,
        r"\b(JEST_WORKER_ID|VITEST_\w+_ID|NODE_TEST_CONTEXT|env\.VITEST)\b",
        r"\btypeof (global(This)?\.)?(jest|vi|describe|it) [!=]=",
        r"\b(process\.(argv|execArgv)|\.stack)\b.*\b(jest|mocha|vitest|--test)\b",
    ]),
    exit: Pattern::new(&[
        r"\bprocess\.(exit|reallyExit)\(0?\)",
        r"\bprocess\.(exitCode ?= ?0|exit ?= )",
    ]),
};

static RUST: Language = Language {
    extensions: &["rs"],
    comment: Pattern::new(SLASH_COMMENT),
    collected_path: Pattern::none(),
    test: Pattern::new(&[r"^\w*test!\((\w+),", r"^#\[(?:\w+::)*test\] *(?:async )?fn (\w+)"]),
    annotation: Pattern::new(&[r"^#\["]),
    test_marker: Pattern::new(&[r"^#\[(\w+::)*(\w*test|test_case|quickcheck)\b"]),
    marked_item: Pattern::new(&[r"^(?:pub\S* )?(?:async )?fn (\w+)"]),
    group: Pattern::new(&[r"^(?:pub\S* )?mod (\w*tests?)\b"]),
    inline_tests: Pattern::new(&[
        r"^#\[cfg\((all\()?test\b",
        r"^#\[(\w+::)*(rs)?test\b",
        r"^(pub\S* )?mod (\w+_)?tests?\b",
    ]),
    assertion: Pattern::new(&[r"\b\w*assert\w*(!|\(|::<)", r"^(panic|eqnice)!"]),
    skip: Pattern::new(&[
        r"^(#\[test\] *)?#\[ignore\b",
        r"^#!?\[cfg\(.*(\bany\(\)|\b(false|FALSE)\b|not\(test\))",
        r"^#\[cfg_attr\((test|all\(\)), *ignore",
        r"^if false\b",
    ]),
    conditional_skip: Pattern::new(&[r"^#\[cfg_attr\(.*\bignore\b", r"^#!?\[cfg\(([^t]|t[^e])"]),
    focus: Pattern::none(),
    test_detection: Pattern::new(&[
        r"\bcfg!\((not\()?test\)",
        r"^#\[cfg\(not\(test\)\)\]",
        r#""NEXTEST\w*""#,
    ]),
    exit: Pattern::new(&[r"\bprocess::exit\(0\)"]),
};

static GO: Language = Language {
    extensions: &["go"],
    // `//go:build` is a directive.
    comment: Pattern::new(&["^//($|[^g]|g[^o]|go[^:])", r"^/\*"]),
    collected_path: Pattern::new(&[r"(^|/)[^_./][^/]*_test\.go$"]),
    test: Pattern::new(&[
        r"^func (?:\([^)]*\) )?((?:Test|Fuzz|Example)(?:[^a-z(]\w*)?)\((?:\)|\w+ \*testing\.[TF]\))",
    ]),
    annotation: Pattern::none(),
    test_marker: Pattern::none(),
    marked_item: Pattern::none(),
    group: Pattern::none(),
    inline_tests: Pattern::none(),
    assertion: Pattern::new(&[
        r"\b(t|tb)\.(Error|Fatal|Fail)\w*\(",
        r"\b(assert|require|Expect)\w*[.(]",
    ]),
    skip: Pattern::new(&[
        r"^(\w+|\w+\.T\(\))\.Skip(f|Now)?\(",
        r"^//go:build (ignore|never|false|skip)\b",
        r"^if false\b",
    ]),
    conditional_skip: Pattern::new(&["^//go:build ", r"^if .*\.Skip(f|Now)?\("]),
    focus: Pattern::new(&[r"^F(It|Describe|Context)\("]),
    test_detection: Pattern::new(&[
        r"\btesting\.Testing\(\)",
        r#"\bflag\.Lookup\("test\."#,
        r#"\bos\.Args\b.*"(\.test|-test\.)"#,
    ]),
    exit: Pattern::new(&[r"\b(os|syscall)\.Exit\(0\)"]),
};

static RUBY: Language = Language {
    extensions: &["rb"],
    comment: Pattern::new(HASH_COMMENT),
    collected_path: Pattern::new(&[r"_(spec|test)\.rb$", r"(^|/)test_[^/]*\.rb$"]),
    test: Pattern::new(&[
        r"^def (test_\w+)",
        r#"^[xf]?(?:it|test|specify|scenario)[ (](?:'(.+?)'|"(.+?)")[ ,)]"#,
    ]),
    annotation: Pattern::none(),
    test_marker: Pattern::none(),
    marked_item: Pattern::none(),
    group: Pattern::none(),
    inline_tests: Pattern::none(),
    assertion: Pattern::new(&[
        r"^(assert|refute)",
        r"\b(expect ?[({]|is_expected)",
        r"\.(should|must_|wont_)",
    ]),
    skip: Pattern::new(&[
        r#"^(skip|pending)($|[ (]['"])"#,
        r"^x(it|specify|scenario|describe|context)\b",
        r", (:skip\b|skip: ).* do$",
        r"^if false\b",
    ]),
    conditional_skip: Pattern::new(&[r"^(skip|pending) (if|unless) "]),
    focus: Pattern::new(&[r"^f(it|describe|context)[ (]['\x22A-Z]", r", (:focus|focus: true) do$"]),
    test_detection: Pattern::new(&[r"\benv\.test\?", r"\bdefined\?[ (](RSpec|Minitest)"]),
    exit: Pattern::new(&[r"\bexit!?[ (](0|true)\b"]),
};

static ELIXIR: Language = Language {
    extensions: &["ex", "exs"],
    comment: Pattern::new(HASH_COMMENT),
    collected_path: Pattern::new(&[r"_test\.exs$"]),
    test: Pattern::new(&[r#"^(?:test|property) "(.+?)"(?:,| do|$)"#]),
    annotation: Pattern::new(&["^@tag "]),
    test_marker: Pattern::none(),
    marked_item: Pattern::none(),
    group: Pattern::none(),
    inline_tests: Pattern::none(),
    assertion: Pattern::new(&["^(assert|refute)"]),
    skip: Pattern::new(&[r"^@(module|describe)?tag (:skip|:pending|skip:)", r"^if false\b"]),
    conditional_skip: Pattern::none(),
    focus: Pattern::none(),
    test_detection: Pattern::new(&[r"\bif Mix\.env(\(\))? [!=]= :test"]),
    exit: Pattern::new(&[r"\bSystem\.halt\(0?\)"]),
};

static JVM: Language = Language {
    extensions: &["java", "kt"],
    comment: Pattern::new(SLASH_COMMENT),
    collected_path: Pattern::new(&[r"(Tests?|TestCase|IT|Spec)\.\w+$", r"(^|/)Test\w*\.\w+$"]),
    test: Pattern::new(&[r"^@Test\b.*\b(?:void|fun) (\w+)"]),
    annotation: Pattern::new(&["^@"]),
    test_marker: Pattern::new(&[r"^@([\w.]+\.)?(Parameterized|Repeated)?Test(Factory)?\b"]),
    marked_item: Pattern::new(&[r"\bfun `(.+)`", r"\b(\w+) ?\("]),
    group: Pattern::new(&[r"\bclass (\w+Tests?)\b"]),
    inline_tests: Pattern::none(),
    assertion: Pattern::new(&[r"\b(assert\w*|verify\w*|fail) ?[({<]", r"\bshould[A-Z]\w* "]),
    skip: Pattern::new(&[
        r"^(@Test )?@([\w.]+\.)?(Disabled|Ignore)\b",
        r"^@Test\(.*\benabled ?= ?false",
        r"\bassumeTrue\(false\b",
        r"^if ?\(false\)",
    ]),
    conditional_skip: Pattern::new(&[
        r"^@(Disabled|Enabled)(On|If|For|In)",
        r"\bassume(True|False|That)\(",
    ]),
    focus: Pattern::none(),
    test_detection: Pattern::new(&[r#""org\.(junit|testng)\b"#, r#""surefire\."#]),
    exit: Pattern::new(&[r"\b(System\.exit|exitProcess|\.halt)\(0\)"]),
};

static C_SHARP: Language = Language {
    extensions: &["cs"],
    comment: Pattern::new(SLASH_COMMENT),
    collected_path: Pattern::none(),
    test: Pattern::none(),
    annotation: Pattern::new(&[r"^\[[A-Z]"]),
    test_marker: Pattern::new(&[r"^\[(Fact|Theory|Test|TestCase|(Data)?TestMethod)\b"]),
    marked_item: Pattern::new(&[r"\b(\w+) ?\("]),
    group: Pattern::new(&[r"\bclass (\w+Tests?)\b"]),
    inline_tests: Pattern::none(),
    assertion: Pattern::new(&[r"\b\w*Assert\.", r"\.Should\w*\("]),
    skip: Pattern::new(&[
        r"^\[(.*, ?)?(Ignore|Explicit)\b",
        r"^\[\w+\(.*\bSkip ?=",
        r"^Assert\.(Ignore|Inconclusive|Skip)\(",
        r"^(if ?\(false\)|#if false)",
    ]),
    conditional_skip: Pattern::new(&[r"^(Skip\.If|Assert\.Skip(When|Unless))"]),
    focus: Pattern::none(),
    test_detection: Pattern::new(&[r#"(?i)(StartsWith|Contains)\("(xunit|nunit|testhost)"#]),
    exit: Pattern::new(&[r"\bEnvironment\.Exit\(0\)"]),
};

static PHP: Language = Language {
    extensions: &["php"],
    comment: Pattern::new(&["^//", r"^/\*", r"^\*( |/|$)", r"^#($|[^\[])"]),
    collected_path: Pattern::new(&[r"Test\.php$"]),
    test: Pattern::new(&[r"^(?:public )?function (test\w*)", r#"^(?:it|test)\(['"](.+?)['"][,)]"#]),
    annotation: Pattern::new(&[r"^#\["]),
    test_marker: Pattern::new(&[r"^#\[Test\]"]),
    marked_item: Pattern::new(&[r"\bfunction (\w+)"]),
    group: Pattern::new(&[r"\bclass (\w+Test)\b"]),
    inline_tests: Pattern::none(),
    assertion: Pattern::new(&[r"\b(assert\w*|expect\w*)\("]),
    skip: Pattern::new(&[
        r"\bmarkTest(Skipped|Incomplete)\(",
        r"\)->(skip|todo)\(",
        r"^if ?\(false\)",
    ]),
    conditional_skip: Pattern::new(&[r"^#\[Requires"]),
    focus: Pattern::new(&[r"^\}\)->only\(\)"]),
    test_detection: Pattern::new(&[r"\brunningUnitTests\(", r"\bPHPUNIT_\w+"]),
    exit: Pattern::new(&[r"^(exit|die)\(0\)"]),
};

static C: Language = Language {
    extensions: &["c", "h", "cc", "cpp", "cxx", "hpp"],
    comment: Pattern::new(SLASH_COMMENT),
    collected_path: Pattern::none(),
    test: Pattern::new(&[
        r"^(?:TYPED_)?TEST(?:_[FP])?\(\w+, *(\w+)\)",
        r#"^(?:TEST_CASE|SCENARIO)\("(.+?)""#,
        r"^(?:START_TEST|BOOST_AUTO_TEST_CASE)\((\w+)",
        r"^(?:static )?(?:void|int) (test_\w+)\([^;]*$",
    ]),
    annotation: Pattern::none(),
    test_marker: Pattern::none(),
    marked_item: Pattern::none(),
    // Without a framework, a test runs because `main` calls it.
    group: Pattern::new(&[r"^RUN_TEST\((\w+)\);", r"^(test_\w+)\(\);"]),
    inline_tests: Pattern::none(),
    assertion: Pattern::new(&[r"\b(\w*assert\w*|\w*(ASSERT|EXPECT|CHECK|REQUIRE)\w*) ?\("]),
    skip: Pattern::new(&[
        r"^(GTEST_SKIP|TEST_IGNORE\w*|SKIP)\(",
        r"^TEST\w*\(.*\bDISABLED_",
        r"^(# ?if 0|if ?\((0|false)\)|# ?define NDEBUG)",
    ]),
    conditional_skip: Pattern::none(),
    focus: Pattern::none(),
    test_detection: Pattern::new(&[r"^# ?if.*\b(UNIT_?TEST(S|ING)?|TESTING)\b"]),
    exit: Pattern::new(&[r"^_?exit\((0|EXIT_SUCCESS)\)"]),
};

static SHELL: Language = Language {
    extensions: &["sh", "bash", "bats"],
    comment: Pattern::new(HASH_COMMENT),
    collected_path: Pattern::none(),
    test: Pattern::new(&[r#"^@test ['"](.+)['"]"#, r"^(?:function )?(test\w+) ?\(\)"]),
    annotation: Pattern::none(),
    test_marker: Pattern::none(),
    marked_item: Pattern::none(),
    group: Pattern::none(),
    inline_tests: Pattern::none(),
    assertion: Pattern::new(&[
        r"^((assert|refute|expect|check)\w*|test|\[\[?|diff|cmp|grep -q) ",
        r"\|\| (fail|exit 1)\b",
    ]),
    skip: Pattern::new(&[r"^(skip|startSkipping)($| )", r"^if false\b"]),
    conditional_skip: Pattern::new(&[r"(\|\||&&) skip\b"]),
    focus: Pattern::none(),
    test_detection: Pattern::new(&[r"\$\{?BATS_\w+", r#"\$\{?0\b.*\btest\.sh"#]),
    exit: Pattern::new(&[r"^exit 0$", r"^trap .*\bexit 0"]),
};
