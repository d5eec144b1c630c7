//! Works out, from the person's variables and settings, what a CLI's jobs are given to sign in with.
//!
//! It reads no settings of a repository's, since those could then ask for any secret.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::person::PersonEnvironment;
use crate::model::harness::Harness;
use crate::model::harness::account::{Account, NamedCredentials, Selector};
use crate::model::harness::sandbox::HomePath;
use crate::model::input::document;
use crate::model::input::json_path::Condition;

/// The variables and files that one CLI's jobs are given to sign in with.
#[derive(Default)]
pub struct CliCredentials {
    /// The names of the variables, each of which is set.
    pub variables: Vec<String>,
    /// Files outside the CLI's own folders.
    pub files: Vec<HomePath>,
    /// The first account that the CLI is set to use and has credentials for.
    pub account: Option<Account>,
    /// The first account that it is set to use, and for which none were found.
    pub account_without_credentials: Option<Account>,
    /// The keys that are held back in favour of a subscription.
    pub withheld: Vec<String>,
}

impl CliCredentials {
    pub fn gather(person: &PersonEnvironment, harness: &Harness) -> CliCredentials {
        let settings = CliSettings { person, harness };
        let names = harness.credentials.iter().chain(&harness.pass_env);
        let variables = names.filter(|name| person.has(name)).cloned().collect();
        let mut credentials = CliCredentials { variables, ..CliCredentials::default() };
        for account in harness.accounts.iter().flatten() {
            if account.when.iter().any(|selector| settings.fit(selector)) {
                credentials.add(account, &settings);
            }
        }
        credentials
    }

    /// The first of the harness's own `credentials` that its jobs are given.
    pub fn first_of<'a>(&self, harness: &'a Harness) -> Option<&'a String> {
        harness.credentials.iter().find(|name| self.variables.contains(name))
    }

    /// Adds the credentials of an account that the CLI is set to use.
    fn add(&mut self, account: &Account, settings: &CliSettings) {
        let mut names = account.credentials.clone();
        if let Some(places) = &account.credentials_in {
            names.extend(settings.names_in(places));
        }
        let needs_nothing = names.is_empty() && account.files.is_empty();
        names.retain(|name| settings.person.has(name));
        // Its files are given only if none of its variables is set.
        let has_credentials = !names.is_empty() || self.add_files(account, settings);
        self.variables.extend(names);
        if needs_nothing || has_credentials {
            self.account.get_or_insert_with(|| account.clone());
        } else {
            self.account_without_credentials.get_or_insert_with(|| account.clone());
        }
    }

    /// Adds an account's sign-in files. Returns whether any exists.
    fn add_files(&mut self, account: &Account, settings: &CliSettings) -> bool {
        let mut has_any = false;
        for file in &account.files {
            if let Some(path) = settings.in_own_folder(file.below_home()) {
                // Jobs get what is in the CLI's own folders by another way.
                has_any |= path.exists();
            } else if settings.person.home.join(file.below_home()).exists() {
                has_any = true;
                self.files.push(file.clone());
            }
        }
        has_any
    }
}

/// How the person has set one CLI up.
struct CliSettings<'a> {
    person: &'a PersonEnvironment,
    harness: &'a Harness,
}

impl CliSettings<'_> {
    /// Whether they pass every test of one entry in an account's `when`.
    fn fit(&self, selector: &Selector) -> bool {
        let command = String::from(self.harness.command.clone());
        let variable_fits = selector.variable.as_ref().is_none_or(|name| self.is_on(name));
        let command_fits = selector.in_command.as_ref().is_none_or(|text| command.contains(text));
        if !variable_fits || !command_fits {
            return false;
        }
        selector.files.is_empty()
            || selector.files.iter().any(|file| self.file_fits(file, selector))
    }

    fn is_on(&self, variable: &str) -> bool {
        let value = self.person.variables.get(std::ffi::OsStr::new(variable));
        value.is_some_and(|value| {
            !["", "0", "false"].iter().any(|off| value.eq_ignore_ascii_case(off))
        })
    }

    fn file_fits(&self, file: &str, selector: &Selector) -> bool {
        let Some(text) = self.read(file) else { return false };
        let holds = |condition: &Condition| {
            parse(file, &text).is_some_and(|settings| condition.holds(&settings))
        };
        selector.contains.as_ref().is_none_or(|part| text.contains(part))
            && selector.holds.as_ref().is_none_or(holds)
    }

    /// The variables that the CLI's settings files name as its credentials.
    fn names_in(&self, places: &NamedCredentials) -> Vec<String> {
        let mut names = Vec::new();
        for file in &places.files {
            let Some(settings) = self.read(file).and_then(|text| parse(file, &text)) else {
                continue;
            };
            for value in places.paths.iter().flat_map(|path| path.texts(&settings)) {
                match &places.after {
                    Some(start) => names.extend(value.split(start).skip(1).map(leading_name)),
                    None => names.push(value.to_owned()),
                }
            }
        }
        names
    }

    /// Reads a settings file. One that cannot be read selects nothing, and the CLI itself says best
    /// what is wrong with it.
    fn read(&self, file: &str) -> Option<String> {
        let path = match file.strip_prefix("~/").map(Path::new) {
            Some(name) => self.in_own_folder(name).unwrap_or_else(|| self.person.home.join(name)),
            None => Path::new("/").join(file),
        };
        std::fs::read_to_string(path).ok()
    }

    /// Where a path below the home folder really is, if it lies in one of the CLI's own folders.
    fn in_own_folder(&self, name: &Path) -> Option<PathBuf> {
        for folder in &self.harness.sandbox_needs()?.folders {
            if let Ok(rest) = name.strip_prefix(folder.path.below_home()) {
                return Some(self.person.folder(folder).join(rest));
            }
        }
        None
    }
}

fn parse(file: &str, text: &str) -> Option<Value> {
    if file.ends_with(".toml") {
        return toml::from_str(text).ok();
    }
    document::parse_json(text.as_bytes()).ok()
}

fn leading_name(text: &str) -> String {
    text.chars().take_while(|c| c.is_ascii_alphanumeric() || *c == '_').collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::board::builtin;

    /// `set_up` has a variable that is set, or a file and its content, on each line.
    #[track_caller]
    fn check(cli: &str, set_up: &str, expected: &str) {
        let home = tempfile::tempdir().unwrap();
        let mut person =
            PersonEnvironment { home: home.path().to_owned(), variables: Default::default() };
        for line in set_up.lines().map(str::trim) {
            if let Some((file, content)) = line.split_once(' ') {
                let path = home.path().join(file);
                std::fs::create_dir_all(path.parent().unwrap()).unwrap();
                std::fs::write(path, content.replace("; ", "\n")).unwrap();
            } else {
                let (name, value) = line.split_once('=').unwrap_or((line, "1"));
                let value = value.replace('~', home.path().to_str().unwrap());
                person.variables.insert(name.into(), value.into());
            }
        }
        let harness = builtin::harnesses().iter().find(|harness| harness.key.starts_with(cli));
        let found = CliCredentials::gather(&person, harness.unwrap());
        let mut words: Vec<String> = Vec::new();
        words.extend(found.account.map(|account| account.bills));
        words.extend(
            found.account_without_credentials.map(|account| format!("lacks {}", account.bills)),
        );
        words.extend(found.variables);
        words.extend(found.files.into_iter().map(String::from));
        assert_eq!(words.join(", "), expected, "{set_up}");
    }

    #[test]
    fn a_clouds_credentials_are_given_only_to_a_cli_that_is_set_to_use_it() {
        let keys = "AWS_ACCESS_KEY_ID\nAWS_SECRET_ACCESS_KEY\n.aws/credentials x";
        let given = "Amazon Bedrock, AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY";
        for cli in ["claude", "codex", "gemini", "opencode"] {
            check(cli, keys, "");
        }
        check("claude", &format!("CLAUDE_CODE_USE_BEDROCK=0\n{keys}"), "");
        for (cli, selected) in [
            ("claude", "CLAUDE_CODE_USE_BEDROCK"),
            ("claude", r#".claude/settings.json {"env": {"CLAUDE_CODE_USE_BEDROCK": "1"}}"#),
            ("codex", ".codex/config.toml model_provider = 'amazon-bedrock'"),
            ("opencode", r#".config/opencode/opencode.jsonc {"model": "amazon-bedrock/x",}"#),
        ] {
            check(cli, &format!("{selected}\n{keys}"), given);
        }
        check("claude", "CLAUDE_CODE_USE_BEDROCK", "lacks Amazon Bedrock");
        check("claude", "CLAUDE_CODE_USE_BEDROCK\n.aws/config x", "Amazon Bedrock, ~/.aws/config");
        check(
            "claude",
            "CLAUDE_CODE_USE_VERTEX\nGOOGLE_APPLICATION_CREDENTIALS",
            "Google Vertex AI, GOOGLE_APPLICATION_CREDENTIALS",
        );
        check(
            "claude",
            "CLAUDE_CODE_USE_FOUNDRY\nANTHROPIC_FOUNDRY_API_KEY\nCLAUDE_CODE_CLIENT_KEY",
            "Microsoft Foundry, CLAUDE_CODE_CLIENT_KEY, ANTHROPIC_FOUNDRY_API_KEY",
        );
    }

    #[test]
    fn a_provider_in_the_settings_gets_the_variables_that_they_name() {
        let own = "the provider in its settings";
        let table = "[model_providers.ours]; env_key = 'OUR_KEY'";
        let selected = format!("elsewhere/config.toml model_provider = 'ours'; {table}");
        check("codex", "OPENAI_API_KEY\nCODEX_ACCESS_TOKEN", "CODEX_ACCESS_TOKEN");
        check("codex", &format!(".codex/config.toml {table}\nOUR_KEY"), "");
        check("codex", &format!("CODEX_HOME=~/elsewhere\n{selected}"), &format!("lacks {own}"));
        check(
            "codex",
            &format!("CODEX_HOME=~/elsewhere\n{selected}\nOUR_KEY"),
            &format!("{own}, OUR_KEY"),
        );
        check("codex", ".codex/config.toml model_provider = 'ollama'", own);
        check("codex", ".codex/config.toml model_provider = 'openai'", "");

        let settings = serde_json::json!({
            "provider": {"a": {"options": {"apiKey": "{env:OUR_KEY}"}}},
            "mcp": {"b": "{env:GH_TOKEN}"},
        });
        let set_up = format!(".config/opencode/opencode.json {settings}\nOUR_KEY\nGH_TOKEN");
        check("opencode", &set_up, &format!("{own}, OUR_KEY"));
    }

    #[test]
    fn a_sign_in_is_found_in_the_files_of_a_cli_that_has_no_check() {
        let google =
            r#".gemini/settings.json {"security": {"auth": {"selectedType": "oauth-personal"}}}"#;
        check("gemini", google, "lacks a Google account");
        check("gemini", &format!("{google}\n.gemini/oauth_creds.json x"), "a Google account");
        check("gemini", ".gemini/oauth_creds.json x", "");
        check("gemini", ".gemini/.env GEMINI_API_KEY=x", "an API key");

        let file = ".local/share/opencode/auth.json";
        check("opencode", &format!("{file} {{}}"), "");
        check(
            "opencode",
            &format!(r#"{file} {{"openai": {{"type": "oauth"}}}}"#),
            "a subscription",
        );
        check(
            "opencode",
            &format!(r#"{file} {{"a": {{"type": "api"}}}}"#),
            "the account that it is signed in to",
        );
    }
}
