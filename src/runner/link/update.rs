//! Takes the board's binary in place of this one, but only one that is whole and starts.

use std::fs::{File, Permissions};
use std::io::{ErrorKind, Seek};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use backon::{BlockingRetryable, ConstantBuilder};

use crate::client::Client;
use crate::model::api::endpoints;
use crate::model::runner::scaffold;
use crate::model::text;
use crate::repo::quick_command;

const FAILURES_MAX: u32 = 3;
const WHILE_THE_FILE_IS_BUSY: ConstantBuilder =
    ConstantBuilder::new().with_delay(Duration::from_millis(15)).with_max_times(50).with_jitter();

/// Whether a binary is the board's, and if not, whether Relay may replace it.
pub enum UpdateStatus {
    Current,
    /// The board's has this hash.
    Behind(String),
    /// It differs, and is not Relay's to replace. This says why, and what to run.
    LeftAlone(String),
}

/// A new binary that waits beside the old one. Dropping it removes it.
pub struct StagedBinary {
    file: tempfile::TempPath,
    target: PathBuf,
    pub version: String,
}

/// Looks for a new binary from time to time.
pub struct Updater {
    path: PathBuf,
    /// The file that is running, whatever has since been put at its path.
    running: File,
    failures: u32,
    is_done: bool,
}

/// Compares the binary at `path`, whose content is `running`, with the board's.
pub fn update_status(
    client: &Client,
    running: impl std::io::Read,
    path: &Path,
) -> Result<UpdateStatus> {
    let manifest = client.call(endpoints::GET_MANIFEST)?;
    let Some(wanted) = manifest.binary() else {
        return Ok(UpdateStatus::LeftAlone(
            "The board cannot hand out its binary. Install its version by hand.".to_owned(),
        ));
    };
    if text::digest_of(running)?.0 == wanted.sha256 {
        return Ok(UpdateStatus::Current);
    }
    let build =
        || client.call(endpoints::GET_VERSION).map(|board| scaffold::build_command(&board.sha));
    let place = path.display().to_string();
    let reason = if manifest.target != scaffold::TARGET {
        let targets = format!("is for {}, and this one for {}", manifest.target, scaffold::TARGET);
        format!("The board's binary {targets}. Run `{}`.", build()?)
    } else if path.starts_with("/usr/bin") {
        format!(
            "{place} belongs to the system's packages or image. Install the board's version that way, \
             as with `sudo apt install ./relay_*.deb`."
        )
    } else if ["/nix/store/", "/Cellar/", "/snap/"].iter().any(|sign| place.contains(sign)) {
        format!("{place} belongs to a package manager. Upgrade it with that.")
    } else if belongs_to_cargo(path) {
        format!("{place} belongs to cargo. Run `{}`.", build()?)
    } else {
        return Ok(UpdateStatus::Behind(wanted.sha256.clone()));
    };
    Ok(UpdateStatus::LeftAlone(reason))
}

/// Whether a binary is in a folder that `cargo install` or `cargo build` keeps.
fn belongs_to_cargo(binary: &Path) -> bool {
    let holds = |file: PathBuf, word: &str| {
        std::fs::read_to_string(file).is_ok_and(|text| text.contains(word))
    };
    binary.ancestors().skip(1).take(4).any(|folder| {
        holds(folder.join(".crates.toml"), "\"relay ")
            || holds(folder.join("CACHEDIR.TAG"), "cargo")
    })
}

/// Downloads the board's binary beside `target`, and checks that it is whole and starts.
pub fn fetch(client: &Client, sha256: &str, target: &Path) -> Result<StagedBinary> {
    let folder = target.parent().context("a binary is in a folder")?;
    let mut file =
        tempfile::Builder::new().prefix(".relay-").tempfile_in(folder).with_context(|| {
            format!("Could not write in {}. Run `relay update` as its owner", folder.display())
        })?;
    client
        .download_into(endpoints::GET_SCAFFOLD_FILE.at(scaffold::BINARY), &mut file)
        .context("The download broke off")?;
    ensure!(
        text::digest_of(file.reopen()?)?.0 == sha256,
        "The download is not the board's binary: its SHA-256 differs."
    );
    file.as_file().set_permissions(Permissions::from_mode(0o755))?;
    file.as_file().sync_all()?;
    let file = file.into_temp_path();
    let version = see_it_start(&file).context("The board's binary does not start here")?;
    Ok(StagedBinary { file, target: target.to_owned(), version })
}

/// Runs a binary with `--version`, and returns what it prints.
fn see_it_start(binary: &Path) -> Result<String> {
    let run = || quick_command::run(Command::new(binary).arg("--version"));
    // A child that another thread had just forked still has it open for writing.
    let is_busy = |error: &std::io::Error| error.kind() == ErrorKind::ExecutableFileBusy;
    let (status, printed) = match run.retry(WHILE_THE_FILE_IS_BUSY).when(is_busy).call() {
        Err(error) if is_busy(&error) => bail!("another process keeps it open"),
        ran => ran?,
    };
    if !status.success() || !printed.starts_with("relay ") {
        bail!("{status}. {}", text::first_line(&printed, 200));
    }
    Ok(printed)
}

impl StagedBinary {
    /// Puts it in place of the old one, and returns its path.
    pub fn install(self) -> Result<PathBuf> {
        self.file
            .persist(&self.target)
            .with_context(|| format!("Could not replace {}", self.target.display()))?;
        Ok(self.target)
    }
}

impl Updater {
    pub fn new(executable: &Path) -> Result<Updater> {
        let running = File::open(executable)?;
        Ok(Updater { path: executable.to_owned(), running, failures: 0, is_done: false })
    }

    /// Fetches the board's binary, if that is another one and this one is Relay's to replace.
    pub fn look(&mut self, client: &Client) -> Option<StagedBinary> {
        if self.is_done || self.failures == FAILURES_MAX {
            return None;
        }
        let error = match self.try_to_look(client) {
            Ok(staged) => return staged,
            Err(error) => format!("{error:#}"),
        };
        self.failures += 1;
        let next = if self.failures < FAILURES_MAX {
            "It will try again."
        } else {
            "It will not try again; `relay update` does."
        };
        log::warn!("The runner keeps its own binary. {}. {next}", error.trim_end_matches('.'));
        None
    }

    fn try_to_look(&mut self, client: &Client) -> Result<Option<StagedBinary>> {
        self.running.rewind()?;
        match update_status(client, &self.running, &self.path) {
            Ok(UpdateStatus::Current) => Ok(None),
            Ok(UpdateStatus::Behind(sha256)) => {
                let staged = fetch(client, &sha256, &self.path)?;
                self.is_done = true;
                Ok(Some(staged))
            }
            Ok(UpdateStatus::LeftAlone(reason)) => {
                log::info!("This is not the board's binary. {reason}");
                self.is_done = true;
                Ok(None)
            }
            // The board is down, which is no failure of the update.
            Err(error) => {
                log::debug!("Could not ask for the board's binary: {error:#}");
                Ok(None)
            }
        }
    }
}
