//! The flags of `relay up`, and those of them that are remembered for later starts.

use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::added_clones::AddedClone;
use crate::client::home;
use crate::repo::Repo;
use crate::runner::sandbox::AllowConfig;
use crate::runner::{RunnerConfig, RunnerSetup};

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
#[derive(Clone, Default, Serialize, Deserialize)]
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

    /// Reads those of the clone with this id.
    pub fn of_clone(clone_id: &str) -> Result<SavedUpOptions> {
        SavedUpOptions::read(&RunnerSetup::folder_of_clone(clone_id)?)
    }

    pub fn save(&self, folder: &Path) -> Result<()> {
        home::write_private(&folder.join(FILE), &serde_json::to_vec(self)?)
    }

    /// Whether `relay up` has made a board for the clone whose folder of state this is.
    pub fn exist_in(folder: &Path) -> bool {
        folder.join(FILE).exists()
    }

    /// Takes up the flags that concern the clone in which they were typed.
    pub fn update_for_the_clone(&mut self, options: &UpOptions) -> Result<()> {
        if !options.copy.is_empty() {
            self.copy = options.copy.iter().filter(|path| !path.is_empty()).cloned().collect();
        }
        for path in &self.copy {
            RunnerConfig::check_copy(path)?;
        }
        if let Some(command) = &options.preview {
            self.wants_no_preview = command.trim().is_empty();
        }
        Ok(())
    }

    /// Takes up the flags that concern the whole board. Paths to allow add to the earlier ones, and
    /// `""` clears those.
    pub fn update_for_the_board(&mut self, options: &UpOptions) -> Result<()> {
        if let Some(data) = &options.data {
            self.data = Some(std::path::absolute(data)?);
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
        self.allow_in(config);
    }

    /// Adds only the allowed paths, which hold for every clone of the board.
    pub fn allow_in(&self, config: &mut RunnerConfig) {
        config.allow.read.extend_from_slice(&self.allow.read);
        config.allow.write.extend_from_slice(&self.allow.write);
        config.allow.sockets.extend_from_slice(&self.allow.sockets);
    }
}

/// Adds to a clone's settings what `relay up` would, whichever clone its board was made in.
pub fn apply_saved_options(repo: &Repo, config: &mut RunnerConfig) -> Result<()> {
    if let Some(folder) = RunnerSetup::existing_folder(repo)? {
        SavedUpOptions::read(&folder)?.apply_to(config);
    }
    if let Some(added) = AddedClone::of(repo)? {
        SavedUpOptions::of_clone(&added.board_clone)?.allow_in(config);
    }
    Ok(())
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
