//! `.relay/runner.json`, read from the person's checkout and never from a card's branch.

use std::io::ErrorKind;
use std::num::NonZeroU32;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;
use serde_json::Value;

use crate::client::home;
use crate::model::input::document;
use crate::model::preview;
use crate::model::protocol::Capacity;
use crate::repo::{BaseBranch, Repo};
use crate::runner::sandbox::{AllowConfig, find_program};

pub const PATH: &str = ".relay/runner.json";

/// The settings of a clone's runner.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RunnerConfig {
    pub name: Option<String>,
    /// Names the default `cache_dir`.
    namespace: Option<String>,
    capacity: CapacityConfig,
    base: Option<String>,
    /// Seconds that a claim waits at the board.
    pub poll_timeout: NonZeroU32,
    pub heartbeat_interval: NonZeroU32,
    pub worktree_dir: Option<PathBuf>,
    pub cache_dir: Option<PathBuf>,
    pub worktrees: HookPaths,
    /// Ignored files that each new tree is given from the checkout.
    pub copy: Vec<String>,
    pub max_retained_failed: usize,
    max_idle_trees: Option<usize>,
    /// Variables that agents and gates keep although their names look like secrets.
    pub pass_env: Vec<String>,
    /// Whether the sandbox is on.
    pub confine: bool,
    /// What commands in the sandbox may reach besides the defaults.
    pub allow: AllowConfig,
    wrap: Option<WrapCommand>,
    /// The host name in the links to its previews. Without one, they are served only on loopback.
    pub preview_host: Option<String>,
    pub auto_update: bool,
    /// Seconds between looks at the board's binary.
    pub auto_update_min_interval: NonZeroU32,
    /// Where `relay init` puts Relay's skills, and the line that points to `relay.md`.
    pub skill_dir: Option<String>,
    pub pointer_file: Option<String>,
}

/// Where the tree hooks are, if not in their usual places.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HookPaths {
    pub prepare: Option<PathBuf>,
    pub cleanup: Option<PathBuf>,
}

/// `wrap`, in either of its two forms.
#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = "wrap must be a command line, or a list of its words")]
enum WrapCommand {
    Line(String),
    List(Vec<String>),
}

/// `capacity`, of which either number may be left out.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct CapacityConfig {
    shared_clean: Option<u32>,
    exclusive: Option<u32>,
}

impl Default for RunnerConfig {
    fn default() -> Self {
        RunnerConfig {
            name: None,
            capacity: CapacityConfig::default(),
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
            worktrees: HookPaths::default(),
            confine: true,
            allow: AllowConfig::default(),
            wrap: None,
            preview_host: None,
            auto_update: true,
            auto_update_min_interval: const { NonZeroU32::new(300).unwrap() },
            skill_dir: None,
            pointer_file: None,
        }
    }
}

impl RunnerConfig {
    pub fn read(checkout: &Path) -> Result<RunnerConfig> {
        let bytes = match std::fs::read(checkout.join(PATH)) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(RunnerConfig::default()),
            read => read.with_context(|| format!("Could not read {PATH}"))?,
        };
        let parsed =
            document::parse_json(&bytes).and_then(|value| RunnerConfig::from_value(&value));
        let config = parsed.map_err(|reason| {
            anyhow!("{PATH} cannot be read: {reason}. Correct it, and try again.")
        })?;
        for path in &config.copy {
            RunnerConfig::check_copy(path)?;
        }
        if let Some(program) = config.wrap()?.first() {
            find_program(program).with_context(|| {
                format!("wrap in {PATH} names {program}, which is not on PATH. Install it.")
            })?;
        }
        Ok(config)
    }

    fn from_value(value: &Value) -> Result<RunnerConfig, String> {
        // serde would take a list for the object's fields in their order.
        if value["allow"].is_array() {
            return Err(
                r#"allow must look like {"read": ["PATH"], "write": [], "sockets": []}"#.into()
            );
        }
        let config: Option<RunnerConfig> = document::from_value(value)?;
        let config = config.unwrap_or_default();
        if let Some(host) = &config.preview_host {
            preview::check_host(host)?;
        }
        Ok(config)
    }

    pub fn base(&self, repo: &Repo) -> Result<BaseBranch> {
        match &self.base {
            Some(name) => BaseBranch::named(repo, name),
            None => BaseBranch::detect(repo),
        }
    }

    pub fn wrap(&self) -> Result<Vec<String>> {
        match &self.wrap {
            None => Ok(Vec::new()),
            Some(WrapCommand::List(words)) => Ok(words.clone()),
            Some(WrapCommand::Line(line)) => shlex::split(line)
                .with_context(|| format!("wrap in {PATH} has a quote that is never closed.")),
        }
    }

    pub fn cache_dir(&self, repo: &Repo) -> Result<PathBuf> {
        if let Some(path) = &self.cache_dir {
            return Ok(resolve_path(path, &repo.root));
        }
        let namespace = self.namespace.clone().unwrap_or_else(|| repo.name());
        Ok(home::cache()?.join(namespace))
    }

    /// Names the default `cache_dir` after the clone's id too, unless the settings name it.
    pub fn use_a_cache_of_its_own(&mut self, repo: &Repo) -> Result<()> {
        if self.namespace.is_none() {
            self.namespace = Some(format!("{}-{}", repo.name(), repo.id()?));
        }
        Ok(())
    }

    /// The folder that holds a folder of trees for each clone and board.
    pub fn trees_parent(&self, repo: &Repo, data_home: &Path) -> PathBuf {
        match &self.worktree_dir {
            Some(path) => resolve_path(path, &repo.root),
            None => data_home.join("worktrees"),
        }
    }

    /// Whether a path leads from the top of the checkout to something in it, other than `.git`.
    pub fn is_inside_the_checkout(path: &str) -> bool {
        let mut has_a_name = false;
        for part in Path::new(path).components() {
            match part {
                Component::CurDir => {}
                Component::Normal(name) if name != ".git" => has_a_name = true,
                _ => return false,
            }
        }
        has_a_name
    }

    pub fn check_copy(path: &str) -> Result<()> {
        ensure!(
            RunnerConfig::is_inside_the_checkout(path),
            "{path:?} cannot be copied into worktrees. Give a path from the top of the checkout, \
             such as .env."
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

/// The absolute form of a path that starts at `~`, or else at the top of the checkout.
fn resolve_path(path: &Path, checkout: &Path) -> PathBuf {
    match path.strip_prefix("~") {
        Ok(under_home) => std::env::home_dir().unwrap_or_default().join(under_home),
        Err(_) => checkout.join(path),
    }
}
