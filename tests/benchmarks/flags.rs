//! Prints the flags of a project's commits, to see how often honest work gets a warning.
//!
//! `cargo bench --bench flags -- CLONE REVISION COUNT` reads the last `COUNT` commits up to
//! `REVISION`. It leaves out merges and the commits of bots.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::Parser;
use itertools::Itertools;
use relay::model::evidence::project_files::ProjectFiles;
use relay::model::evidence::{FlagLevel, flags};
use relay::model::ids::CommitId;
use relay::model::{diff, text};
use relay::repo::Repo;

#[derive(Parser)]
struct Arguments {
    clone: PathBuf,
    revision: String,
    count: usize,
    /// The project's test command.
    #[arg(long)]
    verify: Option<String>,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

struct Commit {
    id: CommitId,
    parent: CommitId,
    subject: String,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let repo = Repo::discover(&arguments.clone)?;
    let project = ProjectFiles::new(None, arguments.verify.as_deref());
    let folder = tempfile::tempdir()?;
    let commits = commits(&arguments)?;
    let mut commits_by_kind: BTreeMap<&str, usize> = BTreeMap::new();
    let mut warned = 0;
    let mut slowest = Duration::ZERO;
    for commit in &commits {
        let change = repo.change(&commit.parent, &commit.id, &folder.path().join("patch"))?;
        let began = Instant::now();
        let found = flags::of_a_change(&change, &diff::files_of(&change), &project);
        slowest = slowest.max(began.elapsed());
        println!("{} {}", text::short_sha(commit.id.as_str()), text::printable(&commit.subject));
        for flag in &found {
            let path = text::printable_name(flag.path.as_deref().unwrap_or("-"));
            println!("    {} {} {path}: {}", flag.level, flag.kind, flag.detail);
        }
        for kind in found.iter().map(|flag| flag.kind).unique() {
            *commits_by_kind.entry(kind.as_str()).or_default() += 1;
        }
        if found.iter().any(|flag| flag.level == FlagLevel::Warning) {
            warned += 1;
        }
    }
    println!(
        "\n{warned} of {} commits have a warning. The slowest took {slowest:.0?}.",
        commits.len()
    );
    for (kind, count) in commits_by_kind {
        println!("{count:5} {kind}");
    }
    Ok(())
}

/// The newest commits that people made and that have one parent.
fn commits(arguments: &Arguments) -> Result<Vec<Commit>> {
    let log = Command::new("git")
        .current_dir(&arguments.clone)
        .args(["log", "--min-parents=1", "--max-parents=1", "--format=%H%x00%P%x00%an%x00%s"])
        .args([&arguments.revision, "--"])
        .output()?;
    ensure!(log.status.success(), "git log failed: {}", String::from_utf8_lossy(&log.stderr));
    let mut commits = Vec::new();
    for line in String::from_utf8_lossy(&log.stdout).lines() {
        if let Some((id, parent, author, subject)) = line.split('\0').collect_tuple()
            && !author.ends_with("[bot]")
            && commits.len() < arguments.count
        {
            commits.push(Commit {
                id: id.parse()?,
                parent: parent.parse()?,
                subject: subject.to_owned(),
            });
        }
    }
    Ok(commits)
}
