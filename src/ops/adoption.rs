//! Warns a person who names a branch or a base for a card of what this clone shows about it.

use anyhow::Result;

use crate::model::api::views::CardSummary;
use crate::model::text;
use crate::repo::Repo;
use crate::runner::RunnerConfig;

/// A sentence on the commits of the card's branch that its base lacks, if this clone has any.
pub fn commits_that_come_along(repo: &Repo, card: &CardSummary) -> Result<Option<String>> {
    let Some(branch) = card.branch.as_ref().filter(|_| card.git_sha.is_none()) else {
        return Ok(None);
    };
    let mut base = RunnerConfig::read(&repo.root)?.base(repo)?;
    if let Some(name) = &card.base {
        base = base.sibling(&name.parse()?);
    }
    let tip = match repo.tip(branch)? {
        Some(tip) => Some(tip),
        None => repo.commit_of(&base.sibling(branch).full_ref())?,
    };
    let (Some(tip), Some(base_commit)) = (tip, repo.commit_of(&base.full_ref())?) else {
        return Ok(None);
    };
    let count = repo.count_between(&base_commit, &tip)?;
    if count == 0 {
        return Ok(None);
    }
    Ok(Some(format!(
        "{branch} has {} that {base} lacks, which would land there with the card. If it is meant for \
         another branch, name that: `relay base {} BRANCH`, or `--base` when you create a card.",
        text::count(count, "commit"),
        card.card_ref
    )))
}

/// A sentence on the card's base, if this clone has no such branch.
pub fn missing_base(repo: &Repo, card: &CardSummary) -> Result<Option<String>> {
    let Some(name) = &card.base else { return Ok(None) };
    let base = RunnerConfig::read(&repo.root)?.base(repo)?.sibling(&name.parse()?);
    if repo.commit_of(&base.full_ref())?.is_some() {
        return Ok(None);
    }
    if repo.commit_of(&format!("refs/tags/{name}"))?.is_some() {
        return Ok(Some(format!("{name} is a tag, and a card can land only on a branch.")));
    }
    Ok(Some(format!(
        "This clone has no branch {base}. If there is none when work on the card begins, it stops."
    )))
}
