//! The flags of `relay up`, and those of them that are remembered for later starts.

use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use crate::client::home;
use crate::runner::RunnerConfig;
use crate::runner::sandbox::AllowConfig;

const FILE: &str = "up.json";

/// The flags of `relay up`.
#[derive(clap::Args)]
pub struct UpOptions {
    /// The repository
    #[arg(long, value_name = "DIR", default_value = ".")]
    pub repo: PathBuf,
    /// For a new board: a built-in template's name, or a file
    #[arg(long, value_name = "T")]
    pub template: Option<String>,
    /// The command that runs the project's tests, if not the one detected
    #[arg(long, value_name = "CMD")]
    pub verify: Option<String>,
    /// The command that makes a new worktree ready; "" for none
    #[arg(long, value_name = "CMD")]
    pub setup: Option<String>,
    /// The command that serves the app on $PORT, if not the one detected; "" for none
    #[arg(long, value_name = "CMD")]
    pub preview: Option<String>,
    /// An ignored file to copy into each new worktree; may be repeated
    #[arg(long, value_name = "PATH")]
    pub copy: Vec<String>,
    /// A path that agents and tests may write, or a socket that they may use; "" forgets them all
    #[arg(long, value_name = "PATH")]
    pub allow: Vec<String>,
    /// A path that agents and tests may read; "" forgets them all
    #[arg(long, value_name = "PATH")]
    pub allow_read: Vec<String>,
    /// Run with no sandbox, for this start only
    #[arg(long)]
    pub unconfined: bool,
    /// The address to listen on [default: the last one, or 127.0.0.1:7878]
    #[arg(long, value_name = "ADDR", env = "RELAY_LISTEN")]
    pub listen: Option<String>,
    /// Where the board is kept [default: under your data directory]
    #[arg(long, value_name = "DIR")]
    pub data: Option<PathBuf>,
}

/// The flags of `relay up` that concern this machine, as they are remembered for one clone.
/// `relay doctor`, `relay sandbox` and `relay preview` go by them too.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SavedUpOptions {
    copy: Vec<String>,
    pub listen: Option<String>,
    pub data: Option<PathBuf>,
    allow: AllowConfig,
    /// `--preview ""` was given, so no preview command is to be guessed.
    pub wants_no_preview: bool,
}

impl SavedUpOptions {
    /// Reads those of the clone whose folder of state this is.
    pub fn read(folder: &Path) -> Result<SavedUpOptions> {
        Ok(home::read_json(&folder.join(FILE))?.unwrap_or_default())
    }

    pub fn save(&self, folder: &Path) -> Result<()> {
        home::write_private(&folder.join(FILE), &serde_json::to_vec(self)?)
    }

    /// Takes up the flags of this start. Paths to allow add to the earlier ones, and `""` clears those.
    pub fn update(&mut self, options: &UpOptions) -> Result<()> {
        if !options.copy.is_empty() {
            self.copy = options.copy.iter().filter(|path| !path.is_empty()).cloned().collect();
        }
        for path in &self.copy {
            RunnerConfig::check_copy(path)?;
        }
        if let Some(data) = &options.data {
            self.data = Some(std::path::absolute(data)?);
        }
        if let Some(command) = &options.preview {
            self.wants_no_preview = command.trim().is_empty();
        }
        if options.listen.is_some() {
            self.listen = options.listen.clone();
        }
        let AllowConfig { read, write, sockets } = &mut self.allow;
        for path in &options.allow {
            if path.is_empty() {
                write.clear();
                sockets.clear();
            } else if is_a_socket(path) {
                add(sockets, path)?;
            } else {
                add(write, path)?;
            }
        }
        for path in &options.allow_read {
            if path.is_empty() {
                read.clear();
            } else {
                add(read, path)?;
            }
        }
        Ok(())
    }

    /// Where the clone's board is kept.
    pub fn data_folder(&self, clone_id: &str) -> Result<PathBuf> {
        match &self.data {
            Some(data) => Ok(data.clone()),
            None => Ok(home::data()?.join("boards").join(clone_id)),
        }
    }

    /// Adds them to the settings of `runner.json`.
    pub fn apply_to(&self, config: &mut RunnerConfig) {
        config.copy.extend_from_slice(&self.copy);
        config.allow.read.extend_from_slice(&self.allow.read);
        config.allow.write.extend_from_slice(&self.allow.write);
        config.allow.sockets.extend_from_slice(&self.allow.sockets);
    }
}

/// Adds a path. One with `~` or a variable stays as it is, and is filled in at each start.
fn add(paths: &mut Vec<String>, path: &str) -> Result<()> {
    let mut path = path.to_owned();
    if !path.starts_with('~') && !path.contains('$') {
        let absolute = std::path::absolute(&path)?;
        ensure!(
            absolute.exists(),
            "{path} does not exist, so it cannot be allowed. Correct the path, or make it first."
        );
        path = absolute.to_string_lossy().into_owned();
    }
    if !paths.contains(&path) {
        paths.push(path);
    }
    Ok(())
}

fn is_a_socket(path: &str) -> bool {
    Path::new(path).metadata().is_ok_and(|metadata| metadata.file_type().is_socket())
}
