//! Hands the hooks and filters of a shell node's git to the sandbox. That git starts `relay
//! in-sandbox` for each, which finds all that it needs in a file.

use std::ffi::OsString;
use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::launcher::JobLauncher;
use crate::client::home;
use crate::model::input::limits::KIB;
use crate::model::text;
use crate::repo::BaseBranch;
use crate::repo::job_tree::{HookCall, JobTree, SandboxShellPrefixes, TreeLayout};
use crate::runner::commands::{Confinement, SupervisedLauncher};
use crate::runner::publisher::Publisher;
use crate::runner::sandbox::{HomeKind, Variables};
use crate::runner::supervisor::{CommandEnding, LeaseControl};

/// The first argument of the process that git starts.
pub const VERB: &str = "in-sandbox";
/// The variable that gives a shell node the runner's checkout.
pub const CHECKOUT: &str = "RELAY_CHECKOUT";
/// The hooks that git gives input to.
const HOOKS_WITH_INPUT: [&str; 3] = ["pre-push", "post-rewrite", "reference-transaction"];
const OUTPUT_KEPT_BYTES: usize = 16 * KIB;

/// What a shell node's git needs, for as long as that node runs.
pub struct ShellGit {
    settings: Vec<(String, String)>,
    checkout: PathBuf,
    _folder: TempDir,
}

/// What `relay in-sandbox` is told.
#[derive(Serialize, Deserialize)]
struct InSandboxSetup {
    layout: TreeLayout,
    base: BaseBranch,
    confinement: Confinement,
}

impl InSandboxSetup {
    /// Writes its file, and returns the shell line that starts `relay in-sandbox` with that.
    fn save_in(&self, folder: &Path, executable: &Path) -> Result<String> {
        let file = folder.join("orders.json");
        std::fs::write(&file, serde_json::to_vec(self)?)?;
        Ok(shlex::try_join([&executable.to_string_lossy(), VERB, &file.to_string_lossy()])?)
    }
}

/// Leaves a tree for the git of a person's editor, which goes on after the job has ended.
pub(super) fn leave_for_an_editor(launcher: &JobLauncher, tree: &JobTree) -> Result<()> {
    let executor = &launcher.parts.executor;
    let folder = launcher.layout.editor_folder();
    let temporary = folder.join("tmp");
    home::create_private_folder(&temporary)?;
    let mut confinement = launcher.confine(HomeKind::Agents)?;
    let variables = executor.environment.inside.clone();
    confinement.job_sandbox = executor.sandbox.for_job(HomeKind::Agents, &temporary, variables)?;
    let base = launcher.tools.publisher.base.clone();
    let setup = InSandboxSetup { layout: launcher.layout.clone(), base, confinement };
    let start = setup.save_in(&folder, &executor.executable)?;
    let commands = SandboxShellPrefixes {
        hook: &format!("{start} hook"),
        command: &format!("{start} command"),
    };
    tree.leave_for_an_editor(&setup.base, &commands)
}

impl ShellGit {
    /// Writes the file for `relay in-sandbox`, and works out the settings that make git start that.
    pub fn prepare(launcher: &JobLauncher, tree: &JobTree) -> Result<ShellGit> {
        let parts = launcher.parts;
        home::create_private_folder(&parts.shells)?;
        let folder = tempfile::tempdir_in(&parts.shells)?;
        let setup = InSandboxSetup {
            layout: launcher.layout.clone(),
            base: launcher.tools.publisher.base.clone(),
            // A hook is whatever the card has made of it, so it does not get the verdicts' home.
            confinement: launcher.confine(HomeKind::Agents)?,
        };
        let start = setup.save_in(folder.path(), &parts.executor.executable)?;
        let commands = SandboxShellPrefixes {
            hook: &format!("{start} hook"),
            command: &format!("{start} command"),
        };
        let settings = tree.prepare_a_shells_git(&setup.base, folder.path(), &commands)?;
        Ok(ShellGit { settings, checkout: launcher.layout.repo.root.clone(), _folder: folder })
    }

    /// Gives git its settings, after any that the variables already give it.
    pub fn add_to(&self, variables: &mut Variables) {
        let count = variables.get(&OsString::from("GIT_CONFIG_COUNT"));
        let mut count: usize = count.and_then(|count| count.to_str()?.parse().ok()).unwrap_or(0);
        for (name, value) in &self.settings {
            variables.insert(format!("GIT_CONFIG_KEY_{count}").into(), name.into());
            variables.insert(format!("GIT_CONFIG_VALUE_{count}").into(), value.into());
            count += 1;
        }
        variables.insert("GIT_CONFIG_COUNT".into(), count.to_string().into());
        variables.insert(CHECKOUT.into(), self.checkout.clone().into());
    }
}

/// Does the work of `relay in-sandbox ORDERS hook|command WORD…`. Returns the exit code.
pub fn run_in_the_sandbox(mut arguments: impl Iterator<Item = OsString>) -> Result<u8> {
    let file = PathBuf::from(arguments.next().unwrap_or_default());
    let setup: InSandboxSetup = home::read_json(&file)?.context("The shell node has ended.")?;
    // The node's own supervisor stops this process, and all that it has started.
    let control = Arc::new(LeaseControl::lasting(Duration::MAX));
    let code = match arguments.next().unwrap_or_default().to_str() {
        Some("hook") => run_a_hook(setup, &control, arguments)?,
        Some("command") => run_a_filter(setup, &control, arguments.collect())?,
        _ => bail!("Only git starts `relay {VERB}`."),
    };
    Ok(u8::try_from(code).unwrap_or(u8::MAX))
}

fn run_a_hook(
    setup: InSandboxSetup,
    control: &Arc<LeaseControl>,
    words: impl Iterator<Item = OsString>,
) -> Result<i32> {
    let mut words = words.map(|word| word.to_string_lossy().into_owned());
    let mut call = HookCall {
        name: words.next().unwrap_or_default(),
        arguments: words.collect(),
        input: Vec::new(),
        index: std::env::var_os("GIT_INDEX_FILE").map(std::path::absolute).transpose()?,
    };
    if HOOKS_WITH_INPUT.contains(&call.name.as_str()) {
        std::io::stdin().read_to_end(&mut call.input)?;
    }
    let InSandboxSetup { layout, base, confinement } = setup;
    let tree = JobTree::new(layout.clone(), SupervisedLauncher::inside(&confinement, control));
    let mut output = TeeToStderr::default();
    let code = tree.run_hook(&call, &mut output)?;
    if code != 0 {
        if let Some(refusal) = confinement.explain(&layout.tree, &output.end) {
            eprintln!("{refusal}");
        }
    } else if let ("pre-push", [remote, url]) = (call.name.as_str(), call.arguments.as_slice()) {
        Publisher::new(layout.repo, base).push_lfs_files(remote, url, &call.input)?;
    }
    Ok(code)
}

/// Runs a filter or a merge driver. It may write only the files that git gives it to merge.
fn run_a_filter(setup: InSandboxSetup, control: &LeaseControl, argv: Vec<OsString>) -> Result<i32> {
    let InSandboxSetup { layout, mut confinement, .. } = setup;
    let access = &mut confinement.access;
    access.read.append(&mut access.write);
    for path in argv.iter().map(Path::new) {
        let is_gits =
            path.to_string_lossy().starts_with(".merge_file_") && path.iter().count() == 1;
        if is_gits && path.symlink_metadata().is_ok_and(|metadata| metadata.is_file()) {
            access.write.push(layout.tree.join(path));
        }
    }
    let mut launch = confinement.launch(argv, &layout.tree, Duration::MAX);
    launch.variables.insert("GIT_DIR".into(), layout.git_dir().into());
    launch.input = Some(File::from(std::io::stdin().as_fd().try_clone_to_owned()?));
    match confinement.supervisor.run_attached(launch, control)? {
        CommandEnding::Exited(code) => Ok(code),
        CommandEnding::TimedOut | CommandEnding::FellSilent => bail!("The filter ran out of time."),
    }
}

/// Passes a hook's output on to git, and keeps its end.
#[derive(Default)]
struct TeeToStderr {
    end: String,
}

impl Write for TeeToStderr {
    fn write(&mut self, piece: &[u8]) -> std::io::Result<usize> {
        self.end += &String::from_utf8_lossy(piece);
        self.end = text::tail(&self.end, OUTPUT_KEPT_BYTES).to_owned();
        std::io::stderr().write_all(piece)?;
        Ok(piece.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}
