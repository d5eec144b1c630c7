//! `relay checkout`: brings a card's commit to a person's own clone.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use super::repositories;
use crate::client::Client;
use crate::model::api::endpoints;
use crate::model::api::queries::CommitQuery;
use crate::model::api::views::CheckpointView;
use crate::model::ids::{BranchName, CommitId};
use crate::repo::Repo;
use crate::runner::RunnerConfig;
use crate::runner::link::obtain_commit;
use crate::runner::publisher::Publisher;

/// Switches to the card's commit, or to another of its commits that is named. git itself refuses if
/// the person's own changes are in the way.
pub fn checkout(
    client: &Client,
    card_ref: &str,
    named: Option<&str>,
    on_its_branch: bool,
) -> Result<CheckpointView> {
    let repo = Repo::discover(&std::env::current_dir()?)?;
    let card = client.call(endpoints::GET_CARD.at(card_ref))?.summary;
    repositories::of_a_card_in(client, &card, &repo)?;
    let query = CommitQuery { git_sha: named.map(str::to_owned) };
    let view = client.call(endpoints::GET_CHECKPOINT.at(card_ref).query(&query))?;
    let commit = &view.git_sha;
    let base = RunnerConfig::read(&repo.root)?.base(&repo)?;
    let base = repositories::base_named(card.base.as_deref(), &base)?;
    obtain_commit(client, &Publisher::new(repo.clone(), base), card_ref, commit)
        .context("Could not get the card's commits")?;
    ensure!(
        !repo.has_detached_commits()?,
        "You have commits that no branch holds. Keep them first, with `git switch -c NAME`."
    );
    match &view.branch {
        Some(branch) if on_its_branch => switch_to_the_branch(&repo, branch, commit)?,
        _ => repo.switch(None, commit)?,
    }
    Ok(view)
}

/// Switches to the card's branch, with any commits that the person has already added to it.
fn switch_to_the_branch(repo: &Repo, branch: &BranchName, commit: &CommitId) -> Result<()> {
    let target = match repo.tip(branch)? {
        Some(tip) if repo.is_ancestor(commit, &tip)? => tip,
        Some(tip) if !repo.is_ancestor(&tip, commit)? => bail!(
            "Your branch {branch} and the card have gone different ways. Leave out --branch, or \
             rename yours."
        ),
        _ => commit.to_owned(),
    };
    wait_until_free(repo, branch)?;
    repo.switch(Some(branch), &target)
}

/// Waits a moment if another worktree has the branch. A card enters review just before its tree goes.
fn wait_until_free(repo: &Repo, branch: &BranchName) -> Result<()> {
    let deadline = Instant::now() + Duration::from_secs(3);
    while let Some(place) = repo.checkout_of(branch)?
        && place != repo.root
    {
        ensure!(
            Instant::now() < deadline,
            "{branch} is checked out in {}. Work there, or leave out --branch.",
            place.display()
        );
        std::thread::sleep(Duration::from_millis(100));
    }
    Ok(())
}
