//! Finds which of a board's repositories a clone, a folder or a card is in.

use std::path::Path;

use anyhow::{Context, Result, bail};
use itertools::Itertools;

use crate::client::{Client, logins};
use crate::model::api::endpoints;
use crate::model::api::views::{CardSummary, RepoView};
use crate::model::ids::BranchName;
use crate::model::refusal::RefusalCode;
use crate::repo::{BaseBranch, Repo};
use crate::runner::RunnerConfig;

/// The board's repositories. A board of an earlier version has no list of them.
pub fn all(client: &Client) -> Result<Vec<RepoView>> {
    match client.call(endpoints::LIST_REPOS) {
        Err(error) if error.is(RefusalCode::NotFound) => Ok(Vec::new()),
        listed => Ok(listed?),
    }
}

/// The board's repositories that a clone is of. There are several where they are its folders.
pub fn of_the_clone(client: &Client, repo: &Repo) -> Result<Vec<RepoView>> {
    let found = client.call(endpoints::IDENTIFY_CLONE.body(&repo.identity_without_history()?))?;
    if !found.is_empty() {
        return Ok(found);
    }
    let base = RunnerConfig::read(&repo.root)?.base(repo)?;
    Ok(client.call(endpoints::IDENTIFY_CLONE.body(&repo.identity(&base)?))?)
}

/// Of one clone's repositories, the one that a folder means: the deepest that it is in, or else the
/// only one. `folder` is a path from the clone's top.
pub fn meant_by<'a>(own: &'a [RepoView], folder: &str) -> Option<&'a RepoView> {
    if let [only] = own {
        return Some(only);
    }
    let folder_of = |repo: &RepoView| repo.folder.clone().unwrap_or_default();
    let around = own.iter().filter(|repo| Path::new(folder).starts_with(folder_of(repo)));
    around.max_by_key(|repo| folder_of(repo).len())
}

/// The name of the repository for new cards, where the person has named none.
///
/// It is `None` where the board decides: on a board of one repository, and in a job. On any other
/// board, a folder that is in none of the repositories is an error.
pub fn of_this_folder(client: &Client) -> Result<Option<String>> {
    if logins::is_in_a_job() {
        return Ok(None);
    }
    let all = all(client)?;
    let here = Path::new(".");
    if all.len() <= 1 {
        if let Some(only) = all.first().filter(|only| !only.remotes.is_empty())
            && let Ok(repo) = Repo::discover(here)
            && of_the_clone(client, &repo).is_ok_and(|own| own.is_empty())
        {
            log::warn!(
                "New cards go to {}, the board's only repository, which this clone is not of. \
                 `relay repo add` adds this one.",
                only.name
            );
        }
        return Ok(None);
    }
    let advice = format!("Name one with --repo: {}.", names(&all));
    let Ok(repo) = Repo::discover(here) else {
        bail!("The board has several repositories, and this folder is in no clone. {advice}");
    };
    let own = of_the_clone(client, &repo)?;
    if own.is_empty() {
        bail!(
            "This clone is not of one of the board's repositories. {advice} Or add this one, with \
             `relay repo add`."
        );
    }
    match meant_by(&own, &repo.path_to(here)?) {
        Some(meant) => Ok(Some(meant.name.clone())),
        None => bail!(
            "This clone holds several of the board's repositories. Go to the folder of one, or name \
             it with --repo: {}.",
            names(&own)
        ),
    }
}

/// A card's repository. It is an error if this clone is of another.
pub fn of_a_card_in(client: &Client, card: &CardSummary, repo: &Repo) -> Result<RepoView> {
    let CardSummary { card_ref, repo: name, .. } = card;
    let all = client.call(endpoints::LIST_REPOS)?;
    let cards_own = all.iter().find(|other| other.name == *name).with_context(|| {
        format!("{card_ref} is in {name}, which is no longer on the board. `relay repo add` puts it back.")
    })?;
    if all.len() > 1 {
        let own = of_the_clone(client, repo)?;
        if own.iter().all(|other| other.id != cards_own.id) {
            let others = if own.is_empty() { "none on the board".to_owned() } else { names(&own) };
            bail!(
                "{card_ref} is in the repository {name}, and this clone is of {others}. Run this in \
                 a clone of {name}."
            );
        }
    }
    Ok(cards_own.clone())
}

/// The branch of this name beside a clone's own base, or with no name, that base itself.
pub fn base_named(name: Option<&str>, own: &BaseBranch) -> Result<BaseBranch> {
    match BranchName::of_a_base(name)? {
        Some(branch) if branch != own.branch => Ok(own.sibling(&branch)),
        _ => Ok(own.clone()),
    }
}

/// The base that a repository's cards start from in a clone whose own base is `own`.
pub fn usual_base(repo: &RepoView, own: &BaseBranch) -> Result<BaseBranch> {
    if repo.base_is_chosen { base_named(repo.base.as_deref(), own) } else { Ok(own.clone()) }
}

pub fn names(repos: &[RepoView]) -> String {
    repos.iter().map(|repo| &repo.name).join(", ")
}
