//! `.relay/runner.json`, read from the person's checkout and never from a card's branch.

use std::io::ErrorKind;
use std::num::NonZeroU32;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;
use serde_json::Value;

use super::harnesses::find_program;
use super::sandbox::Allow;
use crate::client::home;
use crate::model::input::document;
use crate::model::protocol::Capacity;
use crate::repo::{BaseBranch, Repo};

pub const PATH: &str = ".relay/runner.json";

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub name: Option<String>,
    /// Names the default `cache_dir`.
    namespace: Option<String>,
    capacity: Slots,
    base: Option<String>,
    /// Seconds that a claim waits at the board.
    pub poll_timeout: NonZeroU32,
    pub heartbeat_interval: NonZeroU32,
    pub worktree_dir: Option<PathBuf>,
    pub cache_dir: Option<PathBuf>,
    pub worktrees: Hooks,
    /// Ignored files that each new tree is given from the checkout.
    pub copy: Vec<String>,
    pub max_retained_failed: usize,
    max_idle_trees: Option<usize>,
    /// Variables that agents and gates keep although their names look like secrets.
    pub pass_env: Vec<String>,
    /// Whether the sandbox is on.
    pub confine: bool,
    /// What commands in the sandbox may reach besides the defaults.
    pub allow: Allow,
    wrap: Option<Words>,
    pub auto_update: bool,
    /// Seconds between looks at the board's binary.
    pub auto_update_min_interval: NonZeroU32,
    /// Where `relay init` puts Relay's skills, and the line that points to `relay.md`.
    pub skill_dir: Option<String>,
    pub pointer_file: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hooks {
    pub prepare: Option<PathBuf>,
    pub cleanup: Option<PathBuf>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = "wrap must be a command line, or a list of its words")]
enum Words {
    Line(String),
    List(Vec<String>),
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Slots {
    shared_clean: Option<u32>,
    exclusive: Option<u32>,
}

impl Default for Config {
    fn default() -> Self {
        Config {
            name: None,
            capacity: Slots::default(),
            base: None,
            poll_timeout: const { NonZeroU32::new(25).unwrap() },
            heartbeat_interval: const { NonZeroU32::new(15).unwrap() },
            worktree_dir: None,
            copy: Vec::new(),
            max_retained_failed: 3,
            max_idle_trees: None,
            pass_env: Vec::new(),
            namespace: None,
            cache_dir: None,
            worktrees: Hooks::default(),
            confine: true,
            allow: Allow::default(),
            wrap: None,
            auto_update: true,
            auto_update_min_interval: const { NonZeroU32::new(300).unwrap() },
            skill_dir: None,
            pointer_file: None,
        }
    }
}

impl Config {
    pub fn read(checkout: &Path) -> Result<Config> {
        let bytes = match std::fs::read(checkout.join(PATH)) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Config::default()),
            read => read.with_context(|| format!("Could not read {PATH}"))?,
        };
        let parsed = document::parse_json(&bytes).and_then(|value| Config::from_value(&value));
        let config = parsed.map_err(|reason| {
            anyhow!("{PATH} cannot be read: {reason}. Correct it, and try again.")
        })?;
        config.copy.iter().try_for_each(|path| Config::check_copy(path))?;
        if let Some(program) = config.wrap()?.first() {
            find_program(program).with_context(|| {
                format!("wrap in {PATH} names {program}, which is not on PATH. Install it.")
            })?;
        }
        Ok(config)
    }

    fn from_value(value: &Value) -> Result<Config, String> {
        // serde would take a list for the object's fields in their order.
        if value["allow"].is_array() {
            return Err(
                r#"allow must look like {"read": ["PATH"], "write": [], "sockets": []}"#.into()
            );
        }
        document::from_value::<Option<Config>>(value).map(Option::unwrap_or_default)
    }

    pub fn base(&self, repo: &Repo) -> Result<BaseBranch> {
        self.base
            .as_ref()
            .map_or_else(|| BaseBranch::detect(repo), |name| BaseBranch::named(repo, name))
    }

    pub fn wrap(&self) -> Result<Vec<String>> {
        match &self.wrap {
            None => Ok(Vec::new()),
            Some(Words::List(words)) => Ok(words.clone()),
            Some(Words::Line(line)) => shlex::split(line)
                .with_context(|| format!("wrap in {PATH} has a quote that is never closed.")),
        }
    }

    pub fn cache_dir(&self, repo: &Repo) -> Result<PathBuf> {
        match &self.cache_dir {
            Some(path) => Ok(place(path, &repo.root)),
            None => Ok(home::cache()?.join(self.namespace.clone().unwrap_or_else(|| repo.name()))),
        }
    }

    pub fn is_inside_the_checkout(path: &str) -> bool {
        let mut parts =
            Path::new(path).components().filter(|part| *part != Component::CurDir).peekable();
        parts.peek().is_some()
            && parts.all(|part| matches!(part, Component::Normal(name) if name != ".git"))
    }

    pub fn check_copy(path: &str) -> Result<()> {
        ensure!(
            Config::is_inside_the_checkout(path),
            "{path:?} cannot be copied into worktrees. Give a path from the top of the checkout, such as .env."
        );
        Ok(())
    }

    /// How many idle work trees are kept, and how many idle judging trees.
    pub fn max_idle_trees(&self) -> usize {
        self.max_idle_trees.unwrap_or(self.capacity().exclusive.max(1) as usize)
    }

    pub fn capacity(&self) -> Capacity {
        Capacity {
            shared_clean: self.capacity.shared_clean.unwrap_or(3),
            exclusive: self.capacity.exclusive.unwrap_or(2),
        }
    }
}

/// A path as people write it: under `~`, or else from the top of the checkout.
pub fn place(path: &Path, checkout: &Path) -> PathBuf {
    match path.strip_prefix("~") {
        Ok(under_home) => std::env::home_dir().unwrap_or_default().join(under_home),
        Err(_) => checkout.join(path),
    }
}
