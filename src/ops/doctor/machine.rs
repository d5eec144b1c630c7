//! The checks of this machine and this clone, as a runner would find them.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::{failure, sandbox};
use crate::client::Client;
use crate::model::board::builtin;
use crate::model::board::health::Check;
use crate::model::harness::{Harness, how_to_install_one};
use crate::model::text;
use crate::ops::init::{self, Layout, Plan};
use crate::repo::{BaseBranch, Repo, brief};
use crate::runner::harnesses::{SignIn, missing_sign_in};
use crate::runner::publisher::Publisher;

use crate::runner::sandbox::find_program;
use crate::runner::trees::Hooks;
use crate::runner::{CONFIG_PATH, Config, Survey, check_sign_ins, survey};

pub fn examine(repo: &Repo, client: Option<&Client>) -> Vec<Check> {
    let mut checks = vec![or_failure("git", || Ok(Check::ok("git", repo.git_version()?)))];
    if checks[0].fix.is_some() {
        return checks;
    }
    let config = Config::read(&repo.root);
    checks.push(config.as_ref().map_or_else(
        |error| failure("config", error),
        |_| Check::ok("config", format!("{CONFIG_PATH} is valid, or not there.")),
    ));
    let (is_readable, config) = (config.is_ok(), config.unwrap_or_default());
    match repo.check_usable().and_then(|()| config.base(repo)) {
        Ok(base) => {
            checks.push(or_failure("repository", || repository(repo, &base)));
            let publisher = Publisher::new(repo.clone(), base);
            let fetching = fetching(&publisher);
            let answers = fetching.fix.is_none();
            checks.push(fetching);
            if answers {
                checks.extend(sandbox::open_remote(&publisher));
            }
        }
        Err(error) => checks.push(failure("repository", &error)),
    }
    checks.extend([
        or_failure("identity", || identity(repo)),
        signing(repo),
        or_failure("hooks", || hooks(repo, &config)),
    ]);
    match sandbox::examine(repo, &config) {
        Ok(found) => checks.extend(found),
        Err(error) => checks.push(failure("confinement", &error)),
    }
    match agent_clis(repo, &config, client) {
        Ok(found) => checks.extend(found),
        Err(error) => checks.push(failure("cli", &error)),
    }
    checks.extend(is_readable.then(|| or_failure("files", || files(repo))));
    match survey(repo, &config) {
        Ok(survey) => checks.extend([worktrees(&survey), results(&survey)]),
        Err(error) => checks.push(failure("worktrees", &error)),
    }
    checks
}

fn or_failure(name: &str, check: impl FnOnce() -> Result<Check>) -> Check {
    check().unwrap_or_else(|error| failure(name, &error))
}

fn repository(repo: &Repo, base: &BaseBranch) -> Result<Check> {
    let kinds = repo.kinds()?;
    let words = if kinds.is_empty() { "plain".to_owned() } else { kinds.join(", ") };
    let detail = format!("The clone is {words}, and cards start from {base}.");
    if kinds.contains(&"with LFS") && find_program("git-lfs").is_none() {
        let fix = "Install git-lfs, and run `git lfs install`.";
        return Ok(Check::fail("repository", detail + " git-lfs is not installed.", fix));
    }
    Ok(match (&base.remote, base.unpushed(repo)?) {
        (Some(remote), ahead @ 1..) => Check::warn(
            "repository",
            format!(
                "{detail} Your {} is {} ahead of that.",
                base.branch,
                text::count(ahead, "commit")
            ),
            format!("git push {remote} {}", base.branch),
        ),
        _ => Check::ok("repository", detail),
    })
}

fn fetching(publisher: &Publisher) -> Check {
    let Some((remote, name)) = publisher.remote().zip(publisher.base.remote.as_ref()) else {
        return Check::ok("fetch", "There is no remote, so work lands locally.");
    };
    match remote.try_to_fetch(&publisher.base.branch) {
        Ok(()) => Check::ok("fetch", format!("{name} answers without a prompt.")),
        Err(error) => Check::fail(
            "fetch",
            format!("{name} cannot be reached: {}", text::first_line(&error.to_string(), 200)),
            format!(
                "Check `git remote get-url {name}`, and put your key in an SSH agent or a credential helper."
            ),
        ),
    }
}

fn identity(repo: &Repo) -> Result<Check> {
    if repo.has_an_identity()? {
        return Ok(Check::ok("identity", "git has a name and an email for commits."));
    }
    Ok(Check::fail(
        "identity",
        "git has no name or email here, so commits will fail.",
        "git config --global user.name NAME && git config --global user.email EMAIL",
    ))
}

fn signing(repo: &Repo) -> Check {
    match repo.try_to_sign() {
        Ok(true) => Check::ok("signing", "Commits are signed without a prompt."),
        Ok(false) => Check::ok("signing", "Commits are not signed."),
        Err(error) => Check::fail(
            "signing",
            format!("A commit cannot be signed: {}", text::first_line(&error.to_string(), 200)),
            "Unlock the key in its agent, or for this clone: `git config commit.gpgSign false`",
        ),
    }
}

fn hooks(repo: &Repo, config: &Config) -> Result<Check> {
    let hooks = Hooks::of(config, &repo.root);
    let found = [hooks.prepare()?, hooks.cleanup()?].iter().flatten().count();
    Ok(Check::ok("hooks", format!("{} for worktrees, ready to run.", text::count(found, "hook"))))
}

/// They only warn, since this machine need not run agents at all.
fn agent_clis(repo: &Repo, config: &Config, client: Option<&Client>) -> Result<Vec<Check>> {
    let harnesses = client
        .and_then(|client| client.harnesses().ok())
        .map_or_else(|| builtin::harnesses().to_vec(), |list| list.harnesses);
    let check = |(harness, sign_in, line): (&Harness, &SignIn, String)| {
        let name = format!("cli:{}", harness.key);
        let asked =
            brief::run(Command::new(harness.command.program()).arg("--version").current_dir("/"));
        let version = asked
            .ok()
            .filter(|(status, _)| status.success())
            .map(|(_, said)| text::first_line(&said, 40));
        let version = version.unwrap_or("no version given".to_owned());
        let fix = harness.sign_in.as_deref().unwrap_or("Sign it in.");
        match sign_in {
            SignIn::SignedOut => {
                let mut detail = format!("{} is not signed in ({version}).", harness.key);
                if config.confine
                    && let Some(note) = missing_sign_in(harness)
                {
                    detail += &format!(" {note}");
                }
                Check::warn(&name, detail, fix)
            }
            SignIn::NotFound { account: Some(account) } => {
                let fix = format!(
                    "Set the credentials for {account} where the runner starts, or sign in again."
                );
                Check::warn(&name, format!("{line} ({version})."), fix)
            }
            SignIn::NotFound { account: None } => {
                Check::warn(&name, format!("{line} ({version})."), fix)
            }
            SignIn::Unknown | SignIn::SignedIn { .. } => {
                Check::ok(&name, format!("{line} ({version})."))
            }
        }
    };
    let inventory = check_sign_ins(repo, config, &harnesses)?;
    let mut checks: Vec<_> = inventory.installed().map(check).collect();
    if checks.is_empty() {
        let detail = "No agent CLI is on PATH, so a runner here could run no agent.";
        checks.push(Check::warn("cli", detail, how_to_install_one(&harnesses)));
    }
    Ok(checks)
}

fn files(repo: &Repo) -> Result<Check> {
    if !init::has_relays_files(&repo.root) {
        return Ok(Check::ok(
            "files",
            "Relay has no files here. `relay init` adds guidance for agents.",
        ));
    }
    let stale: Vec<_> = Plan::of(&repo.root, &Layout::default(), false)?
        .changes
        .into_iter()
        .map(|change| change.path)
        .collect();
    Ok(if stale.is_empty() {
        Check::ok("files", "Relay's own files are current.")
    } else {
        Check::warn("files", format!("Out of date: {}.", stale.join(", ")), "relay update")
    })
}

fn worktrees(Survey { trees, leftovers, .. }: &Survey) -> Check {
    let used = |paths: &[PathBuf]| text::size(paths.iter().map(|path| bytes_under(path)).sum());
    let detail = format!("{} in {}.", used(trees), text::count(trees.len(), "worktree"));
    let quoted: Vec<_> = leftovers
        .iter()
        .filter_map(|path| Some(shlex::try_quote(path.to_str()?).ok()?.into_owned()))
        .collect();
    match leftovers.len() {
        0 => Check::ok("worktrees", detail),
        count => Check::warn(
            "worktrees",
            format!(
                "{detail} {} is in {} that no runner knows of.",
                used(leftovers),
                text::count(count, "folder")
            ),
            format!(
                "Take out anything that you want, and run `rm -rf {} && git worktree prune`",
                quoted.join(" ")
            ),
        ),
    }
}

fn results(survey: &Survey) -> Check {
    match survey.undelivered_results {
        0 => Check::ok("results", "The board has every result from here."),
        count => Check::warn(
            "results",
            format!(
                "{} not reached the board yet.",
                text::count(count, "result") + if count == 1 { " has" } else { " have" }
            ),
            "Run `relay start`, which sends them first.",
        ),
    }
}

fn bytes_under(path: &Path) -> u64 {
    let Ok(about) = path.symlink_metadata() else { return 0 };
    let inside = about.is_dir().then(|| {
        path.read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| bytes_under(&entry.path()))
            .sum()
    });
    about.blocks() * 512 + inside.unwrap_or(0)
}
