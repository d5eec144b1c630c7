//! Says what each file of a project is for.

/// The rules that give each of a project's files its role.
pub struct ProjectFiles {}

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

impl ProjectFiles {
    /// The rules for a board with these settings.
    pub fn new(_test_paths: Option<&str>, _verify_command: Option<&str>) -> ProjectFiles {
        ProjectFiles {}
    }

    pub fn role_of(&self, path: &str) -> FileRole {
        if path.starts_with("tests/") { FileRole::Test } else { FileRole::Code }
    }
}
