//! The part of a harness that says what its CLI needs inside Relay's sandbox.

use std::collections::BTreeMap;
use std::path::{Component, Path};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// What a CLI needs inside Relay's sandbox, where the real home folder is out of reach.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct HarnessSandbox {
    /// The CLI's own folders. Its jobs get a private, writable one in place of each.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub folders: Vec<CliFolder>,
    /// Other paths in the home folder that its jobs may read.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub read: Vec<HomePath>,
    /// Variables that are set inside the sandbox.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub variables: BTreeMap<String, String>,
    /// Changes to the harness's commands inside the sandbox, in order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub flags: Vec<FlagChange>,
}

/// A folder in which a CLI keeps its state, and what jobs need from the person's own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CliFolder {
    pub path: HomePath,
    /// Where the folder is when a variable moves it: `$NAME` or `$NAME/folder`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub moved_to: Option<VariablePath>,
    /// Files that hold its sign-in. Jobs get a copy, and a token refresh goes both ways.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sign_in: Vec<InnerPath>,
    /// The person's settings, skills and the like, which jobs may only read. `skills/*` is each
    /// entry of that folder but the hidden ones, and leaves the folder itself writable.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub settings: Vec<InnerPath>,
    /// For a JSON file among those settings, values that jobs get in place of the person's.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub overrides: BTreeMap<String, Value>,
    /// What those settings load from the person's folder, while jobs keep one of their own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub dependencies: Vec<InnerPath>,
    /// Files that the CLI must be able to write. Each job starts with a copy, which never goes back.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub copy: Vec<InnerPath>,
    /// Like `copy`, for files that lie in the home folder itself unless `moved_to` applies.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub copy_from_home: Vec<InnerPath>,
}

/// Whole words of a command, and what takes their place inside the sandbox.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FlagChange {
    pub outside: String,
    pub inside: String,
}

impl FlagChange {
    /// Replaces each occurrence that is not part of a longer word.
    pub fn apply(&self, command: &str) -> String {
        if self.outside.is_empty() {
            return command.to_owned();
        }
        let mut changed = String::new();
        let mut copied = 0;
        for (start, _) in command.match_indices(&self.outside) {
            let end = start + self.outside.len();
            let starts_a_word =
                command[..start].chars().next_back().is_none_or(char::is_whitespace);
            let ends_a_word = command[end..].chars().next().is_none_or(char::is_whitespace);
            if starts_a_word && ends_a_word {
                changed += &command[copied..start];
                changed += &self.inside;
                copied = end;
            }
        }
        changed + &command[copied..]
    }
}

/// A path below the home folder, written with `~/`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub struct HomePath(String);

impl HomePath {
    /// The path without its `~/`.
    pub fn below_home(&self) -> &Path {
        Path::new(&self.0)
    }
}

impl TryFrom<String> for HomePath {
    type Error = String;

    fn try_from(path: String) -> Result<Self, String> {
        match path.strip_prefix("~/") {
            Some(rest) if stays_inside(rest) => Ok(HomePath(rest.to_owned())),
            _ => Err(format!("{path:?} must be a path below the home folder, such as \"~/.acme\"")),
        }
    }
}

impl From<HomePath> for String {
    fn from(path: HomePath) -> String {
        format!("~/{}", path.0)
    }
}

/// A path from the top of a CLI's folder.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub struct InnerPath(String);

impl AsRef<Path> for InnerPath {
    fn as_ref(&self) -> &Path {
        Path::new(&self.0)
    }
}

impl TryFrom<String> for InnerPath {
    type Error = String;

    fn try_from(path: String) -> Result<Self, String> {
        if path.starts_with('~') || !stays_inside(&path) {
            return Err(format!("{path:?} must be a name in the folder, such as \"auth.json\""));
        }
        Ok(InnerPath(path))
    }
}

impl From<InnerPath> for String {
    fn from(path: InnerPath) -> String {
        path.0
    }
}

/// A path that begins with a variable: `$NAME` or `$NAME/folder`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub struct VariablePath {
    pub variable: String,
    /// What follows the variable, if anything.
    pub rest: Option<String>,
}

impl TryFrom<String> for VariablePath {
    type Error = String;

    fn try_from(path: String) -> Result<Self, String> {
        let (first, rest) = match path.split_once('/') {
            Some((first, rest)) => (first, Some(rest)),
            None => (path.as_str(), None),
        };
        let variable = first.strip_prefix('$').unwrap_or_default();
        let is_a_name =
            !variable.is_empty() && variable.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if !is_a_name || !rest.is_none_or(stays_inside) {
            return Err(format!("{path:?} must be like \"$ACME_HOME\" or \"$XDG_DATA_HOME/acme\""));
        }
        Ok(VariablePath { variable: variable.to_owned(), rest: rest.map(str::to_owned) })
    }
}

impl From<VariablePath> for String {
    fn from(path: VariablePath) -> String {
        match path.rest {
            Some(rest) => format!("${}/{rest}", path.variable),
            None => format!("${}", path.variable),
        }
    }
}

fn stays_inside(path: &str) -> bool {
    !path.is_empty()
        && Path::new(path).components().all(|part| matches!(part, Component::Normal(_)))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use crate::model::board::builtin;
    use crate::model::harness::Harness;

    fn command_inside(harness: Value) -> Result<String, String> {
        let harness: Harness =
            serde_json::from_value(harness).map_err(|error| error.to_string())?;
        Ok(harness.inside_the_sandbox()?.command.into())
    }

    #[test]
    fn a_harness_for_a_built_in_cli_inherits_its_sandbox() {
        for (outside, inside) in [
            ("codex exec -s workspace-write -", "codex exec -s danger-full-access -"),
            ("/opt/codex exec -s workspace-write", "/opt/codex exec -s danger-full-access"),
            ("env A=b codex -s workspace-write", "env A=b codex -s danger-full-access"),
            ("codex -s workspace-writer", "codex -s workspace-writer"),
            ("acme -s workspace-write", "acme -s workspace-write"),
        ] {
            assert_eq!(command_inside(json!({"key": "mine", "command": outside})).unwrap(), inside);
        }
        let own = json!({"key": "mine", "command": "codex -s workspace-write", "sandbox": {}});
        assert_eq!(command_inside(own).unwrap(), "codex -s workspace-write");
    }

    #[test]
    fn a_stored_copy_of_a_built_in_harness_runs_as_the_built_in_one_does() {
        for harness in builtin::harnesses() {
            let stored = Harness { sandbox: None, ..harness.clone() };
            assert_eq!(stored.inside_the_sandbox().unwrap(), harness.inside_the_sandbox().unwrap());
        }
    }

    #[test]
    fn a_sandbox_that_cannot_work_says_why() {
        for (sandbox, reason) in [
            (json!({"folders": [{"path": "~"}]}), "below the home folder"),
            (json!({"read": ["~/../other"]}), "below the home folder"),
            (json!({"folders": [{"path": "~/.a", "sign_in": ["../b"]}]}), "a name in the folder"),
            (json!({"folders": [{"path": "~/.a", "moved_to": "A_HOME"}]}), "$ACME_HOME"),
            (json!({"flags": [{"outside": "run", "inside": "'run"}]}), "never closed"),
        ] {
            let harness = json!({"key": "acme", "command": "acme run", "sandbox": sandbox});
            let error = command_inside(harness).unwrap_err();
            assert!(error.contains(reason), "{error}");
        }
    }
}
