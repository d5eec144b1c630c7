//! Looks at a branch that a card adopts, since every commit on it would land with that card.

use std::sync::LazyLock;

use anyhow::{Result, bail};
use regex::Regex;

use super::JobContext;
use crate::model::ids::{BranchName, CommitId};
use crate::model::text;
use crate::runner::publisher::Publisher;

/// The usual names of branches that work lands on, as against those that hold one piece of it.
static NAME_OF_A_BASE: LazyLock<Regex> = LazyLock::new(|| {
    let words = "release|releases|stable|maint|maintenance|support|lts|develop|dev|next|staging|\
                 prod|production|main|master|trunk";
    let version = r"v?[0-9]+(\.([0-9]+|x))*";
    let pattern =
        format!(r"(?i)^(({words})([/_-]?{version}.*)?|releases?/.+|{version}(-({words}))?)$");
    Regex::new(&pattern).expect("a valid pattern")
});

pub(super) fn looks_like_a_base(branch: &BranchName) -> bool {
    NAME_OF_A_BASE.is_match(branch.as_str())
}

/// Tells the card how many commits the branch has that its base lacks.
///
/// If they are those of what looks like another base, it stops the card until a person names a base.
pub(super) fn check_an_adoption(
    branch: &BranchName,
    tip: &CommitId,
    context: &JobContext,
) -> Result<()> {
    let card_ref = &context.job.assignment.card_ref;
    let publisher = context.tools.publisher;
    let base = &publisher.base;
    publisher.fetch_base()?;
    let start = publisher.start_of(tip)?;
    let count = publisher.repo.count_between(&start, tip)?;
    if count == 0 {
        return Ok(());
    }
    let commits = text::count(count, "commit");
    if let Some((other, shared)) = other_base_in(branch, tip, &start, publisher)? {
        let mut share = format!(", of which {other} has {shared}");
        let mut remedy = format!("`relay base {card_ref} {other}`");
        if other == *branch {
            share.clear();
            remedy = format!("`relay branch {card_ref} \"\"` and {remedy}");
        }
        bail!(
            "The branch {branch} has {commits} that {base} lacks{share}. They are not this card's, \
                 and would land on {base} with it. To land on {other} instead, as `relay create --base \
                 {other}` does, run {remedy}. To take them all to {base}, run `relay base {card_ref} \
                 {}`. Then retry.",
            base.branch
        );
    }
    let news = format!(
        "The card adopts {branch}, with {commits} that {base} lacks. They land on {base} with it. \
             A card for another branch needs `--base`."
    );
    context.link.announce(card_ref.as_str(), &news);
    Ok(())
}

/// The branch that looks like a base and has the most of the commits after `start`, with how many.
fn other_base_in(
    branch: &BranchName,
    tip: &CommitId,
    start: &CommitId,
    publisher: &Publisher,
) -> Result<Option<(BranchName, usize)>> {
    let repo = &publisher.repo;
    let mut names = publisher.all_branches()?;
    names.retain(|name| looks_like_a_base(name) && *name != publisher.base.branch);
    let mut found: Option<(BranchName, usize)> = None;
    for name in names {
        let commit = match publisher.fetch_branch(&name)? {
            Some(commit) => Some(commit),
            None => repo.tip(&name)?,
        };
        let Some(commit) = commit else { continue };
        let Some(shared) = repo.merge_base(&commit, tip)? else { continue };
        let count = repo.count_between(start, &shared)?;
        let is_better = found.as_ref().is_none_or(|(_, most)| count > *most || name == *branch);
        if count > 0 && is_better {
            found = Some((name, count));
        }
    }
    Ok(found)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_base_is_told_from_a_piece_of_work_by_its_name() {
        for name in
            ["release/2.2", "release-1.x", "releases/spring", "stable", "v2.x", "3.1-stable"]
        {
            assert!(super::NAME_OF_A_BASE.is_match(name), "{name}");
        }
        for name in ["fix/login", "release-notes", "dev/ada/login", "rly-12-main", "123-typo"] {
            assert!(!super::NAME_OF_A_BASE.is_match(name), "{name}");
        }
    }
}
