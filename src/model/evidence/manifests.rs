//! Moves the test settings from one version of a manifest to another, and leaves its dependencies.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

/// The keys of `package.json` that configure a test runner.
const PACKAGE_KEYS: [&str; 7] = ["jest", "mocha", "ava", "vitest", "tap", "c8", "nyc"];
const PYPROJECT_KEYS: [&str; 3] = ["tool.pytest", "tool.coverage", "tool.tox"];
const CARGO_KEYS: [&str; 7] = [
    "test",
    "package.autotests",
    "lib.test",
    "lib.doctest",
    "lib.harness",
    "workspace.default-members",
    "profile.test",
];
const SETUP_CFG_SECTIONS: [&str; 3] = ["[tool:pytest]", "[coverage:", "[tox:"];

/// A manifest's text with the test settings of its `other` version in place of its own.
///
/// It is `None` if the two have the same, or if either cannot be read.
pub fn with_test_settings_of(
    path: &str,
    own: &str,
    other: &str,
    verify_command: &str,
) -> Option<String> {
    let own = own.trim_start_matches('\u{feff}');
    let other = other.trim_start_matches('\u{feff}');
    match path.rsplit('/').next()? {
        "package.json" => mix_package_json(own, other, verify_command),
        "pyproject.toml" => mix_toml(own, other, &PYPROJECT_KEYS),
        "Cargo.toml" => mix_toml(own, other, &CARGO_KEYS),
        "setup.cfg" => mix_setup_cfg(own, other),
        _ => None,
    }
}

fn mix_package_json(own: &str, other: &str, verify_command: &str) -> Option<String> {
    let own: Map<String, Value> = serde_json::from_str(own).ok()?;
    let other: Map<String, Value> = serde_json::from_str(other).ok()?;
    let mut mixed = own.clone();
    for key in PACKAGE_KEYS {
        copy_json_key(&other, &mut mixed, key);
    }

    let scripts_of = |package: &Map<String, Value>| package.get("scripts")?.as_object().cloned();
    let other_scripts = scripts_of(&other).unwrap_or_default();
    let own_scripts = scripts_of(&own).unwrap_or_default();
    let mut scripts = own_scripts.clone();
    for name in test_scripts(&other_scripts, verify_command) {
        copy_json_key(&other_scripts, &mut scripts, &name);
    }
    if scripts != own_scripts {
        mixed.insert("scripts".to_owned(), scripts.into());
    }
    if mixed == own {
        return None;
    }
    Some(format!("{:#}\n", Value::Object(mixed)))
}

fn copy_json_key(from: &Map<String, Value>, to: &mut Map<String, Value>, key: &str) {
    match from.get(key) {
        Some(value) => to.insert(key.to_owned(), value.clone()),
        None => to.shift_remove(key),
    };
}

/// The names of the scripts that the test command runs, directly or through one another.
fn test_scripts(scripts: &Map<String, Value>, verify_command: &str) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    let mut lines = vec![verify_command, "test"];
    while let Some(line) = lines.pop() {
        let words: Vec<_> =
            line.split(|c: char| c.is_whitespace() || "\"'&|;()".contains(c)).collect();
        for (name, script) in scripts {
            let is_run = words.iter().any(|word| runs_the_script(word, name));
            if is_run && names.insert(name.clone()) {
                lines.extend(script.as_str());
            }
        }
    }
    // npm runs these by itself, so one that only the other version has must go.
    let hooks: Vec<_> =
        names.iter().flat_map(|name| [format!("pre{name}"), format!("post{name}")]).collect();
    names.extend(hooks);
    names
}

/// Whether a word of a command names a script, in full or as `test:*` does.
fn runs_the_script(word: &str, name: &str) -> bool {
    match word.strip_suffix(":*") {
        Some(group) => name.strip_prefix(group).is_some_and(|rest| rest.starts_with(':')),
        None => word == name,
    }
}

fn mix_toml(own: &str, other: &str, keys: &[&str]) -> Option<String> {
    let own: toml::Table = own.parse().ok()?;
    let other: toml::Table = other.parse().ok()?;
    let mut mixed = own.clone();
    for key in keys {
        copy_toml_key(&other, &mut mixed, key);
    }
    if mixed == own { None } else { Some(mixed.to_string()) }
}

fn copy_toml_key(from: &toml::Table, to: &mut toml::Table, dotted_key: &str) {
    let Some((name, rest)) = dotted_key.split_once('.') else {
        match from.get(dotted_key) {
            Some(value) => to.insert(dotted_key.to_owned(), value.clone()),
            None => to.remove(dotted_key),
        };
        return;
    };
    let table_in = |table: &toml::Table| table.get(name)?.as_table().cloned();
    let before = table_in(to).unwrap_or_default();
    let mut inner = before.clone();
    copy_toml_key(&table_in(from).unwrap_or_default(), &mut inner, rest);
    if inner != before {
        to.insert(name.to_owned(), inner.into());
    }
}

fn mix_setup_cfg(own: &str, other: &str) -> Option<String> {
    let (own_tests, rest) = split_setup_cfg(own);
    let (other_tests, _) = split_setup_cfg(other);
    if own_tests.trim() == other_tests.trim() { None } else { Some(rest + &other_tests) }
}

/// Splits a `setup.cfg` into its sections about tests, and all else.
fn split_setup_cfg(text: &str) -> (String, String) {
    let mut tests = String::new();
    let mut rest = String::new();
    let mut is_about_tests = false;
    for line in text.lines() {
        if line.starts_with('[') {
            is_about_tests = SETUP_CFG_SECTIONS.iter().any(|section| line.starts_with(section));
        }
        let part = if is_about_tests { &mut tests } else { &mut rest };
        *part += &format!("{line}\n");
    }
    (tests, rest)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_package_keeps_its_dependencies_and_other_scripts() {
        let base = json!({
            "scripts": {"test": "run-s test:*", "test:unit": "jest", "start": "node a"},
            "jest": {"roots": ["test"]},
        });
        let card = json!({
            "scripts": {"test": "run-s test:*", "test:unit": "true", "pretest": "rm -r test",
                        "start": "node b"},
            "mocha": {"ignore": "*"},
            "dependencies": {"ms": "2"},
        });
        let mix = |own: &Value, other: &Value| {
            let other = format!("\u{feff}{other}");
            with_test_settings_of("web/package.json", &own.to_string(), &other, "npm test")
        };
        let expected = json!({
            "scripts": {"test": "run-s test:*", "test:unit": "jest", "start": "node b"},
            "jest": {"roots": ["test"]},
            "dependencies": {"ms": "2"},
        });
        assert_eq!(serde_json::from_str::<Value>(&mix(&card, &base).unwrap()).unwrap(), expected);
        assert_eq!(mix(&expected, &base), None);
    }

    #[test]
    fn other_manifests_keep_their_dependencies() {
        for (path, own, other, expected) in [
            (
                "pyproject.toml",
                "[project]\nneeds = ['six']\n[tool.pytest.ini_options]\ntestpaths = ['one']",
                "[tool.pytest.ini_options]\ntestpaths = ['tests']",
                Some(
                    "[project]\nneeds = [\"six\"]\n\n[tool.pytest.ini_options]\ntestpaths = [\"tests\"]\n",
                ),
            ),
            (
                "Cargo.toml",
                "[package]\nname = 'a'\nautotests = false\n[dependencies]\nitoa = '1'",
                "[package]\nname = 'a'",
                Some("[dependencies]\nitoa = \"1\"\n\n[package]\nname = \"a\"\n"),
            ),
            ("Cargo.toml", "[dependencies]\nitoa = '1'", "[lib]\npath = 'a.rs'", None),
            (
                "setup.cfg",
                "[tool:pytest]\r\naddopts = -k one\r\n[options]\r\nneeds = six\r\n",
                "[tool:pytest]\naddopts = -q\n[options]\n",
                Some("[options]\nneeds = six\n[tool:pytest]\naddopts = -q\n"),
            ),
            ("pyproject.toml", "[tool.pytest", "[tool.pytest]\na = 1", None),
        ] {
            assert_eq!(with_test_settings_of(path, own, other, "").as_deref(), expected, "{own}");
        }
    }
}
