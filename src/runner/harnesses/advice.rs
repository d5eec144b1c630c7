//! Says what a harness lacks for the sandbox, and what to do about it.

use std::path::{Path, PathBuf};

use super::credentials::CliCredentials;
use super::person::PersonEnvironment;
use crate::model::harness::Harness;

/// Programs that run other programs. A folder with such a name is not an agent CLI's.
const LAUNCHERS: &str = "sh bash dash zsh fish ksh env nice nohup timeout stdbuf setsid time sudo \
    node nodejs npm npx pnpm pnpx yarn bun bunx deno tsx python pypy pip pipx uv uvx poetry conda \
    ruby bundle gem perl php java go cargo dotnet mise asdf nix direnv make just git gh ssh docker \
    podman relay";

/// Says what to add for a harness that names no folder, although its CLI has one in the real home.
pub fn missing_folder(harness: &Harness, allowed: &[PathBuf]) -> Option<String> {
    missing_folder_of(&PersonEnvironment::of_this_process(), harness, allowed)
}

/// Says why a CLI that is signed in outside the sandbox may be signed out inside it.
pub fn missing_sign_in(harness: &Harness) -> Option<String> {
    let person = PersonEnvironment::of_this_process();
    let credentials = CliCredentials::gather(&person, harness);
    if credentials.account.is_some() || credentials.first_of(harness).is_some() {
        return None;
    }
    let Some(needs) = harness.sandbox_needs() else {
        let note = "Jobs cannot read the real home folder, so if its sign-in is there, name that in \
                    its harness's \"sandbox\".";
        return Some(note.to_owned());
    };
    let mut files = Vec::new();
    for folder in &needs.folders {
        files.extend(folder.sign_in.iter().map(|name| person.folder(folder).join(name)));
    }
    if files.iter().any(|file| file.exists()) {
        return None;
    }
    Some(format!(
        "There is no {}. Jobs cannot reach the system's keyring, so if {} keeps its sign-in there, \
         have it use that file.",
        files.first()?.display(),
        harness.key
    ))
}

fn missing_folder_of(
    person: &PersonEnvironment,
    harness: &Harness,
    allowed: &[PathBuf],
) -> Option<String> {
    if harness.sandbox_needs().is_some() {
        return None;
    }
    let name = harness.command.cli_name();
    let without_version = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    if name.is_empty() || LAUNCHERS.split_whitespace().any(|launcher| launcher == without_version) {
        return None;
    }
    let is_missing = |place: &String| {
        let path = person.home.join(place);
        path.exists() && !allowed.iter().any(|allowed| is_within(&path, allowed))
    };
    let place = usual_places(name).into_iter().find(is_missing)?;
    let line = if person.home.join(&place).is_dir() {
        format!(
            r#""sandbox": {{"folders": [{{"path": "~/{place}", "sign_in": [], "settings": []}}]}}"#
        )
    } else {
        format!(r#""sandbox": {{"read": ["~/{place}"]}}"#)
    };
    Some(format!(
        "{key} seems to need ~/{place}, which is outside the sandbox. Add {line} to its harness, \
         and list there the files that it needs. Or let every job write there, with \
         `relay up --allow ~/{place}` or \"allow\": {{\"write\": [\"~/{place}\"]}} in runner.json. \
         If it needs nothing there, add \"sandbox\": {{}} to its harness.",
        key = harness.key
    ))
}

/// Where, below the home folder, a CLI with this name would keep its files.
fn usual_places(name: &str) -> Vec<String> {
    let mut places = vec![
        format!(".{name}"),
        format!(".config/{name}"),
        format!(".local/share/{name}"),
        format!(".local/state/{name}"),
        format!(".{name}rc"),
    ];
    for extension in ["json", "toml", "yaml", "yml", "conf", "conf.yml"] {
        places.push(format!(".{name}.{extension}"));
    }
    places
}

fn is_within(path: &Path, folder: &Path) -> bool {
    match (path.canonicalize(), folder.canonicalize()) {
        (Ok(path), Ok(folder)) => path.starts_with(folder),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn only_a_custom_cli_with_a_folder_out_of_reach_is_told_what_to_add() {
        let home = tempfile::tempdir().unwrap();
        for folder in [".config/acme", ".npm", ".python3.12", ".env", ".claude"] {
            std::fs::create_dir_all(home.path().join(folder)).unwrap();
        }
        let person =
            PersonEnvironment { home: home.path().to_owned(), variables: Default::default() };
        let check = |command: &str, sandbox: Value, allowed: &[PathBuf]| {
            let harness = json!({"key": "mine", "command": command, "sandbox": sandbox});
            missing_folder_of(&person, &serde_json::from_value(harness).unwrap(), allowed)
        };

        for command in ["acme run", "/opt/acme", "env A=b acme"] {
            let advice = check(command, Value::Null, &[]).unwrap();
            assert!(advice.contains("`relay up --allow ~/.config/acme`"), "{advice}");
        }
        assert_eq!(check("acme", json!({}), &[]), None);
        assert_eq!(check("acme", Value::Null, &[home.path().join(".config")]), None);
        for command in ["npm exec acme", "python3.12 a.py", "env", "claude -p", "other"] {
            assert_eq!(check(command, Value::Null, &[]), None, "{command}");
        }
    }
}
