//! The checks of this machine and this clone, as a runner would find them.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use itertools::Itertools;

use super::failure::{failure, or_failure};
use super::sandbox;
use crate::client::Client;
use crate::model::board::builtin;
use crate::model::board::health::HealthCheck;
use crate::model::harness::{Harness, how_to_install_one};
use crate::model::text;
use crate::ops::init::{self, FilePlan, GuidanceLocations};
use crate::repo::{BaseBranch, CloneKind, Repo, bytes_in, quick_command};
use crate::runner::harnesses::{SignInStatus, missing_sign_in};
use crate::runner::publisher::Publisher;
use crate::runner::sandbox::find_program;
use crate::runner::trees::TreeHooks;
use crate::runner::{CONFIG_PATH, LeftOnDisk, RunnerConfig, check_sign_ins, left_on_disk};

/// Makes every check. With a `client`, it looks for the CLIs of that board's harnesses.
pub fn examine(repo: &Repo, client: Option<&Client>) -> Vec<HealthCheck> {
    let mut checks = match repo.git_version() {
        Ok(version) => vec![HealthCheck::ok("git", version)],
        Err(error) => return vec![failure("git", &error)],
    };
    let config = RunnerConfig::read(&repo.root);
    let is_readable = config.is_ok();
    let config = match config {
        Ok(config) => {
            checks
                .push(HealthCheck::ok("config", format!("{CONFIG_PATH} is valid, or not there.")));
            config
        }
        Err(error) => {
            checks.push(failure("config", &error));
            RunnerConfig::default()
        }
    };
    checks.extend(or_one_failure("repository", base_and_remote(repo, &config)));
    checks.push(or_failure("identity", identity(repo)));
    checks.push(signing(repo));
    checks.push(or_failure("hooks", hooks(repo, &config)));
    checks.extend(or_one_failure("confinement", sandbox::examine(repo, &config)));
    checks.extend(or_one_failure("cli", agent_clis(repo, &config, client)));
    if is_readable {
        checks.push(or_failure("files", files(repo)));
    }
    checks.extend(or_one_failure("worktrees", what_runners_left(repo, &config)));
    checks
}

fn or_one_failure(name: &str, checks: Result<Vec<HealthCheck>>) -> Vec<HealthCheck> {
    checks.unwrap_or_else(|error| vec![failure(name, &error)])
}

fn base_and_remote(repo: &Repo, config: &RunnerConfig) -> Result<Vec<HealthCheck>> {
    repo.check_usable()?;
    let base = config.base(repo)?;
    let mut checks = vec![or_failure("repository", repository(repo, &base))];
    let publisher = Publisher::new(repo.clone(), base);
    let fetching = fetching(&publisher);
    let remote_answers = fetching.fix.is_none();
    checks.push(fetching);
    if remote_answers {
        checks.extend(sandbox::open_remote(&publisher));
    }
    Ok(checks)
}

fn repository(repo: &Repo, base: &BaseBranch) -> Result<HealthCheck> {
    let kinds = repo.kinds()?;
    let words = if kinds.is_empty() {
        "plain".to_owned()
    } else {
        kinds.iter().map(|kind| kind.label()).join(", ")
    };
    let detail = format!("The clone is {words}, and cards start from {base}.");
    if kinds.contains(&CloneKind::Lfs) && find_program("git-lfs").is_none() {
        let fix = "Install git-lfs, and run `git lfs install`.";
        return Ok(HealthCheck::fail("repository", detail + " git-lfs is not installed.", fix));
    }
    let unpushed = base.unpushed(repo)?;
    if let Some(remote) = &base.remote
        && unpushed > 0
    {
        let branch = &base.branch;
        let commits = text::count(unpushed, "commit");
        let detail = format!("{detail} Your {branch} is {commits} ahead of that.");
        return Ok(HealthCheck::warn("repository", detail, format!("git push {remote} {branch}")));
    }
    Ok(HealthCheck::ok("repository", detail))
}

fn fetching(publisher: &Publisher) -> HealthCheck {
    let Some(remote) = publisher.remote() else {
        return HealthCheck::ok("fetch", "There is no remote, so work lands locally.");
    };
    let name = remote.name();
    let Err(error) = remote.try_to_fetch(&publisher.base.branch) else {
        return HealthCheck::ok("fetch", format!("{name} answers without a prompt."));
    };
    let cause = text::first_line(&error.to_string(), 200);
    let fix = format!(
        "Check `git remote get-url {name}`, and put your key in an SSH agent or a credential \
         helper."
    );
    HealthCheck::fail("fetch", format!("{name} cannot be reached: {cause}"), fix)
}

fn identity(repo: &Repo) -> Result<HealthCheck> {
    if repo.has_an_identity()? {
        return Ok(HealthCheck::ok("identity", "git has a name and an email for commits."));
    }
    Ok(HealthCheck::fail(
        "identity",
        "git has no name or email here, so commits will fail.",
        "git config --global user.name NAME && git config --global user.email EMAIL",
    ))
}

fn signing(repo: &Repo) -> HealthCheck {
    match repo.try_to_sign() {
        Ok(true) => HealthCheck::ok("signing", "Commits are signed without a prompt."),
        Ok(false) => HealthCheck::ok("signing", "Commits are not signed."),
        Err(error) => HealthCheck::fail(
            "signing",
            format!("A commit cannot be signed: {}", text::first_line(&error.to_string(), 200)),
            "Unlock the key in its agent, or for this clone: `git config commit.gpgSign false`",
        ),
    }
}

fn hooks(repo: &Repo, config: &RunnerConfig) -> Result<HealthCheck> {
    let hooks = TreeHooks::of(config, &repo.root);
    let found = [hooks.prepare()?, hooks.cleanup()?].iter().flatten().count();
    Ok(HealthCheck::ok(
        "hooks",
        format!("{} for worktrees, ready to run.", text::count(found, "hook")),
    ))
}

/// Checks each agent CLI that is installed. These only warn, since this machine need not run agents.
fn agent_clis(
    repo: &Repo,
    config: &RunnerConfig,
    client: Option<&Client>,
) -> Result<Vec<HealthCheck>> {
    let harnesses = harnesses_of(client);
    let inventory = check_sign_ins(repo, config, &harnesses)?;
    let mut checks = Vec::new();
    for (harness, sign_in, description) in inventory.installed() {
        checks.push(agent_cli(harness, sign_in, &description, config));
    }
    if checks.is_empty() {
        let detail = "No agent CLI is on PATH, so a runner here could run no agent.";
        checks.push(HealthCheck::warn("cli", detail, how_to_install_one(&harnesses)));
    }
    Ok(checks)
}

/// The board's harnesses, or with no board to ask, the built-in ones.
fn harnesses_of(client: Option<&Client>) -> Vec<Harness> {
    if let Some(client) = client {
        match client.harnesses() {
            Ok(list) => return list.harnesses,
            Err(error) => log::debug!("The board did not give its harnesses. {error}"),
        }
    }
    builtin::harnesses().to_vec()
}

fn agent_cli(
    harness: &Harness,
    sign_in: &SignInStatus,
    description: &str,
    config: &RunnerConfig,
) -> HealthCheck {
    let name = format!("cli:{}", harness.key);
    let version = version_of(harness);
    let detail = format!("{description} ({version}).");
    let how_to_sign_in = harness.sign_in.as_deref().unwrap_or("Sign it in.");
    match sign_in {
        SignInStatus::SignedOut => {
            let mut detail = format!("{} is not signed in ({version}).", harness.key);
            if config.confine
                && let Some(note) = missing_sign_in(harness)
            {
                detail += &format!(" {note}");
            }
            HealthCheck::warn(&name, detail, how_to_sign_in)
        }
        SignInStatus::NotFound { account: Some(account) } => {
            let fix = format!(
                "Set the credentials for {account} where the runner starts, or sign in again."
            );
            HealthCheck::warn(&name, detail, fix)
        }
        SignInStatus::NotFound { account: None } => {
            HealthCheck::warn(&name, detail, how_to_sign_in)
        }
        SignInStatus::Unknown | SignInStatus::SignedIn { .. } => HealthCheck::ok(&name, detail),
    }
}

fn version_of(harness: &Harness) -> String {
    let mut command = Command::new(harness.command.program());
    match quick_command::run(command.arg("--version").current_dir("/")) {
        Ok((status, output)) if status.success() => text::first_line(&output, 40),
        _ => "no version given".to_owned(),
    }
}

fn files(repo: &Repo) -> Result<HealthCheck> {
    if !init::has_relays_files(&repo.root) {
        let detail = "Relay has no files here. `relay init` adds guidance for agents.";
        return Ok(HealthCheck::ok("files", detail));
    }
    let changes = FilePlan::of(&repo.root, &GuidanceLocations::default(), false)?.changes;
    if changes.is_empty() {
        return Ok(HealthCheck::ok("files", "Relay's own files are current."));
    }
    let paths = changes.iter().map(|change| &change.path).join(", ");
    Ok(HealthCheck::warn("files", format!("Out of date: {paths}."), "relay update"))
}

fn what_runners_left(repo: &Repo, config: &RunnerConfig) -> Result<Vec<HealthCheck>> {
    let left_on_disk = left_on_disk(repo, config)?;
    Ok(vec![or_failure("worktrees", worktrees(&left_on_disk)), results(&left_on_disk)])
}

fn worktrees(left_on_disk: &LeftOnDisk) -> Result<HealthCheck> {
    let LeftOnDisk { trees, leftovers, .. } = left_on_disk;
    let detail = format!("{} in {}.", size_of_all(trees)?, text::count(trees.len(), "worktree"));
    if leftovers.is_empty() {
        return Ok(HealthCheck::ok("worktrees", detail));
    }
    let size = size_of_all(leftovers)?;
    let folders = text::count(leftovers.len(), "folder");
    // A name that is not UTF-8 cannot be printed as it is.
    let paths = shlex::try_join(leftovers.iter().filter_map(|path| path.to_str()))?;
    Ok(HealthCheck::warn(
        "worktrees",
        format!("{detail} {size} is in {folders} that no runner knows of."),
        format!("Take out anything that you want, and run `rm -rf {paths} && git worktree prune`"),
    ))
}

fn size_of_all(paths: &[PathBuf]) -> Result<String> {
    let mut bytes = 0;
    for path in paths {
        bytes += bytes_in(path)?;
    }
    Ok(text::size(bytes))
}

fn results(left_on_disk: &LeftOnDisk) -> HealthCheck {
    let detail = match left_on_disk.undelivered_results {
        0 => return HealthCheck::ok("results", "The board has every result from here."),
        1 => "1 result has not reached the board yet.".to_owned(),
        count => format!("{count} results have not reached the board yet."),
    };
    HealthCheck::warn("results", detail, "Run `relay start`, which sends them first.")
}
