//! The checks of `gh`, for a board that ships by pull request.

use anyhow::Result;

use super::failure::failure;
use crate::client::github::{self, GitHub};
use crate::model::board::health::HealthCheck;
use crate::model::text;
use crate::repo::Repo;
use crate::runner::RunnerConfig;

/// Checks that `gh` may open pull requests for this clone, and read their checks.
pub fn examine(repo: &Repo) -> Vec<HealthCheck> {
    let mut checks = Vec::new();
    let signed_in = connect(repo).and_then(|(github, base)| Ok((access(&github)?, github, base)));
    match signed_in {
        Ok((access, github, base)) => {
            checks.push(access);
            checks.push(ci(&github, &base).unwrap_or_else(|error| trouble("gh:checks", &error)));
        }
        Err(error) => checks.push(trouble("gh", &error)),
    }
    checks
}

/// Returns the clone's repository on GitHub, and the name of its base.
fn connect(repo: &Repo) -> Result<(GitHub, String)> {
    let base = RunnerConfig::read(&repo.root)?.base(repo)?;
    let url = base.remote.as_ref().map(|remote| repo.remote_url(remote)).transpose()?;
    Ok((GitHub::new(github::find_repository(url.as_deref())?), base.branch.to_string()))
}

fn access(github: &GitHub) -> Result<HealthCheck> {
    let repository = &github.repository;
    let login = match github.signed_in_as() {
        // An app's token belongs to no account.
        Err(github::Error::Forbidden { .. }) => None,
        login => Some(login?),
    };
    github.try_to_read_pull_requests()?;
    let Some(login) = login else {
        return Ok(HealthCheck::ok("gh", format!("gh has an app's token for {repository}.")));
    };
    let may_write = match github.permission_of(&login) {
        // Only those who may write may ask.
        Err(github::Error::Forbidden { .. }) => false,
        permission => permission?.can_write(),
    };
    if !may_write {
        let detail = format!("gh is signed in as {login}, who may not write to {repository}.");
        let fix = "Give that account write access, or use another with `gh auth login`.";
        return Ok(HealthCheck::fail("gh", detail, fix));
    }
    Ok(HealthCheck::ok("gh", format!("gh is signed in as {login}, who may write to {repository}.")))
}

fn ci(github: &GitHub, base: &str) -> Result<HealthCheck> {
    let is_incomplete = github.checks_of(&text::segment(base))?.is_incomplete;
    let required = github.rules_of(base)?.required_checks;
    let mut detail = format!("{base} requires no check, so any that fails sends a card back.");
    if !required.is_empty() {
        let names: Vec<_> = required.into_iter().map(|check| check.name).collect();
        let names = text::printable(&text::some_of(&names));
        detail = format!("Only the checks that {base} requires send a card back: {names}.");
    }
    if is_incomplete {
        detail += " The token may not read all checks, so Relay may see only those of Actions.";
        let fix = "If other services check pull requests, sign in with `gh auth login`.";
        return Ok(HealthCheck::warn("gh:checks", detail, fix));
    }
    Ok(HealthCheck::ok("gh:checks", detail))
}

/// Trouble that passes is only a warning.
fn trouble(name: &str, error: &anyhow::Error) -> HealthCheck {
    if error.downcast_ref().is_some_and(github::Error::is_transient) {
        return HealthCheck::warn(name, error, "Run this again later.");
    }
    failure(name, error)
}
