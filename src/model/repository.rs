//! The repositories that a board holds work for, and how a clone is known to be of one.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::board::setting::Setting;
use crate::model::board::settings::Settings;
use crate::model::ids::{CommitId, RepoId};
use crate::model::input::limits;
use crate::model::refusal::{Refusal, RefusalCode};
use crate::model::remedy::{Message, Remedy};

/// A git repository, or a folder of one, that the board holds work for.
#[derive(Clone, Debug)]
pub struct Repository {
    pub id: RepoId,
    pub name: String,
    /// The path from the top of the git repository to where its commands run, unless that is the top.
    pub folder: Option<String>,
    /// The branch that work usually lands on. It is `None` until a person or a runner has named one.
    pub base: Option<String>,
    /// A person named the base. If not, each runner has its own, and `base` is the latest of those.
    pub base_is_chosen: bool,
    pub commands: RepoCommands,
    pub identity: RepoIdentity,
    pub is_removed: bool,
    /// It is the oldest that has not been removed, so its commands are the board's settings.
    pub is_first: bool,
}

/// How a repository is set up, tested and previewed. Each is as the setting of the same name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct RepoCommands {
    pub verify_command: Option<String>,
    pub setup_command: Option<String>,
    pub preview_command: Option<String>,
    pub test_paths: Option<String>,
}

/// Where a repository's commands are changed, for advice to a person.
#[derive(Clone, Debug, Default)]
pub enum CommandsPlace {
    /// They are the board's settings.
    #[default]
    Settings,
    /// They are those of the repository with this name.
    Repository(String),
}

/// What the board has learnt of a repository from its clones.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RepoIdentity {
    pub root_commits: BTreeSet<CommitId>,
    /// Each as [`remote_key`] gives it.
    pub remotes: BTreeSet<String>,
    /// The ids of the clones from which it was added.
    pub clones: BTreeSet<String>,
}

/// What a clone says of itself, so that the board can tell which repositories it is of.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct CloneIdentity {
    /// Random, and kept in the clone.
    pub id: Option<String>,
    /// What to call the repository, if the board has no name for it.
    pub name: String,
    /// The commits of its base that have no parent. A shallow clone cannot tell, and gives none.
    pub root_commits: Vec<CommitId>,
    /// The address of its base's remote, without credentials.
    pub remote: Option<String>,
}

impl Repository {
    /// The one that a board is made with. A runner that names no clones is taken to have it.
    pub const ORIGINAL: RepoId = RepoId(1);
    /// The name of that one until a clone or a person gives it another.
    pub const UNNAMED: &str = "default";

    /// The base that a person has named for it, if any.
    pub fn chosen_base(&self) -> Option<&str> {
        if self.base_is_chosen { self.base.as_deref() } else { None }
    }

    /// Its name, unless it is the first, whose commands people know as the board's.
    pub fn name_unless_first(&self) -> Option<&str> {
        if self.is_first { None } else { Some(&self.name) }
    }

    /// Says that it has no test command, and how to give it one.
    pub fn lack_of_a_test_command(&self) -> Message {
        let setting = Setting::VerifyCommand;
        if self.is_first {
            return Message::from("The board has no test command.")
                .with(Remedy::ChangeSetting(setting));
        }
        Message::from(format!("The repository {} has no test command.", self.name))
            .with(Remedy::SetRepoCommand { repo: self.name.clone(), setting })
    }

    /// Refuses a name that could not stand in an address or a command as it is.
    pub fn check_name(name: &str) -> Result<(), Refusal> {
        if Repository::name_from(name) == name {
            return Ok(());
        }
        Err(RefusalCode::Invalid.because(format!(
            "{name:?} cannot name a repository. Use up to {} letters, digits, `.`, `_` and `-`, and \
             begin with a letter or a digit.",
            limits::NAME_CHARS
        )))
    }

    /// The valid name that is nearest to a folder's.
    pub fn name_from(text: &str) -> String {
        let is_plain = |character: char| character.is_alphanumeric() || "._-".contains(character);
        let name: String = text
            .trim_start_matches(|character: char| !character.is_alphanumeric())
            .chars()
            .map(|character| if is_plain(character) { character } else { '-' })
            .take(limits::NAME_CHARS)
            .collect();
        if name.is_empty() { Repository::UNNAMED.to_owned() } else { name }
    }
}

impl RepoCommands {
    /// The first repository's, which the board's settings hold.
    pub fn in_settings(settings: &Settings) -> RepoCommands {
        RepoCommands {
            verify_command: settings.verify_command.clone(),
            setup_command: settings.setup_command.clone(),
            preview_command: settings.preview_command.clone(),
            test_paths: settings.test_paths.clone(),
        }
    }

    /// The set-up and test commands as one text. A result on the base holds only for that.
    pub fn test_commands(&self) -> String {
        let commands = self.setup_command.iter().chain(&self.verify_command);
        commands.map(String::as_str).collect::<Vec<_>>().join("\n")
    }
}

impl CommandsPlace {
    pub fn of(id: RepoId, name: &str) -> CommandsPlace {
        if id == Repository::ORIGINAL || name.is_empty() {
            return CommandsPlace::Settings;
        }
        CommandsPlace::Repository(name.to_owned())
    }

    /// Names the command that is this setting for the first repository.
    pub fn name_of(&self, setting: Setting) -> String {
        match self {
            CommandsPlace::Settings => format!("the setting `{setting}`"),
            CommandsPlace::Repository(name) => format!("the `{setting}` of the repository {name}"),
        }
    }
}

impl RepoIdentity {
    /// Whether no clone has been seen yet.
    pub fn is_unknown(&self) -> bool {
        *self == RepoIdentity::default()
    }

    /// Adds the history and the remote of a clone that is of this repository.
    pub fn learn_from(&mut self, clone: &CloneIdentity) {
        self.root_commits.extend(clone.root_commits.iter().cloned());
        self.remotes.extend(clone.remote.as_deref().map(remote_key));
    }

    pub fn shares_history_with(&self, clone: &CloneIdentity) -> bool {
        clone.root_commits.iter().any(|commit| self.root_commits.contains(commit))
    }

    /// Whether both histories are known, and have nothing in common.
    pub fn is_unrelated_to(&self, clone: &CloneIdentity) -> bool {
        let both_are_known = !self.root_commits.is_empty() && !clone.root_commits.is_empty();
        both_are_known && !self.shares_history_with(clone)
    }

    /// Whether it was added from this clone, or has this clone's remote.
    fn is_surely_of(&self, clone: &CloneIdentity) -> bool {
        let was_added_there = clone.id.as_ref().is_some_and(|id| self.clones.contains(id));
        let has_its_remote =
            clone.remote.as_ref().is_some_and(|url| self.remotes.contains(&remote_key(url)));
        was_added_there || (has_its_remote && !self.is_unrelated_to(clone))
    }

    /// Whether it has this clone's history, and nothing says that one is a fork of the other. The
    /// same remote may go by two host names, as with an alias for SSH.
    fn is_likely_of(&self, clone: &CloneIdentity) -> bool {
        let Some(url) = &clone.remote else { return self.shares_history_with(clone) };
        let key = remote_key(url);
        let has_its_path = self.remotes.iter().any(|known| path_in(known) == path_in(&key));
        self.shares_history_with(clone) && (self.remotes.is_empty() || has_its_path)
    }
}

/// The repositories that a clone is of. There are several where they are folders of one.
pub fn repositories_of<'a>(clone: &CloneIdentity, all: &'a [Repository]) -> Vec<&'a Repository> {
    let sure: Vec<_> = all.iter().filter(|repo| repo.identity.is_surely_of(clone)).collect();
    if !sure.is_empty() {
        return sure;
    }
    let likely: Vec<_> = all.iter().filter(|repo| repo.identity.is_likely_of(clone)).collect();
    // With a repository and its fork on the board, history alone cannot tell which is meant.
    let is_one_git_repository = likely.windows(2).all(|pair| pair[0].identity == pair[1].identity);
    if is_one_git_repository { likely } else { Vec::new() }
}

/// A remote's address in one form for all the ways to reach it, such as `github.com/acme/api`. A
/// folder's has no host, and so begins with a slash.
pub fn remote_key(url: &str) -> String {
    let url = url.trim();
    let (authority, path) = match url.split_once("://") {
        Some((_, rest)) => rest.split_once('/').unwrap_or((rest, "")),
        // git takes a colon for the end of a host's name only if no slash comes before it.
        None => match url.split_once(':') {
            Some((host, path)) if !host.contains('/') => (host, path),
            _ => ("", url),
        },
    };
    let host = authority.rsplit('@').next().unwrap_or_default();
    let host = match host.rsplit_once(':') {
        Some((name, port)) if port.parse::<u16>().is_ok() => name,
        _ => host,
    };
    let path = path.trim_matches('/');
    let path = path.strip_suffix(".git").unwrap_or(path).trim_end_matches('/');
    let key = format!("{host}/{path}");
    // Forges take names in any case, and file systems do not.
    if host.is_empty() { key } else { key.to_lowercase() }
}

/// The part of a [`remote_key`] that follows the host.
fn path_in(key: &str) -> String {
    key.split_once('/').map_or(key, |(_, path)| path).to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn clone_of(root: Option<char>, remote: Option<&str>) -> CloneIdentity {
        let commit = |digit: char| digit.to_string().repeat(40).parse().unwrap();
        CloneIdentity {
            root_commits: root.map(commit).into_iter().collect(),
            remote: remote.map(str::to_owned),
            ..CloneIdentity::default()
        }
    }

    fn repository(name: &str, clone: &CloneIdentity) -> Repository {
        let mut identity = RepoIdentity::default();
        identity.learn_from(clone);
        Repository {
            id: RepoId::default(),
            name: name.to_owned(),
            folder: None,
            base: None,
            base_is_chosen: false,
            commands: RepoCommands::default(),
            identity,
            is_removed: false,
            is_first: false,
        }
    }

    #[test]
    fn each_way_to_write_a_remote_gives_the_same_key() {
        for url in [
            "https://github.com/Acme/api",
            "https://token@GitHub.com:443/acme/api.git/",
            "git@github.com:acme/api.git",
            "ssh://git@github.com:22/acme/api",
            "github.com:/acme/api",
        ] {
            assert_eq!(remote_key(url), "github.com/acme/api", "{url}");
        }
        for url in ["/srv/Git/a:b.git", "file:///srv/Git/a:b.git", "/srv/Git/a:b/.git"] {
            assert_eq!(remote_key(url), "/srv/Git/a:b", "{url}");
        }
    }

    #[test]
    fn a_clone_is_known_by_its_history_and_its_remote() {
        let api = clone_of(Some('a'), Some("git@host:acme/api"));
        let all = [
            repository("api", &api),
            repository("docs-of-api", &api),
            repository("web", &clone_of(Some('b'), Some("git@host:acme/web"))),
            repository("fork-of-web", &clone_of(Some('b'), Some("git@host:ada/web"))),
            repository("local", &clone_of(Some('c'), None)),
        ];
        for (root, remote, expected) in [
            (Some('a'), Some("https://host/acme/api.git"), "api docs-of-api"),
            (None, Some("https://host/acme/api"), "api docs-of-api"),
            (Some('a'), Some("git@alias:acme/api"), "api docs-of-api"),
            (Some('a'), None, "api docs-of-api"),
            (Some('a'), Some("git@host:acme/made-from-the-same-template"), ""),
            (Some('d'), Some("git@host:acme/api"), ""),
            (Some('b'), Some("git@host:ada/web"), "fork-of-web"),
            (Some('b'), None, ""),
            (Some('c'), Some("git@host:acme/pushed-since"), "local"),
            (None, None, ""),
        ] {
            let found = repositories_of(&clone_of(root, remote), &all);
            let names: Vec<_> = found.iter().map(|repo| repo.name.as_str()).collect();
            assert_eq!(names.join(" "), expected, "{root:?} {remote:?}");
        }
    }
}
