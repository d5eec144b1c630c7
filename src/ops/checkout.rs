//! `relay checkout`: brings a card's commit to a person's own clone.

use anyhow::{Context, Result, ensure};

use crate::client::{Client, segment};
use crate::model::views::CheckpointView;
use crate::repo::Repo;
use crate::runner::{Config, checkpoint};

/// git itself refuses if the person's own changes are in the way.
pub fn checkout(client: &Client, card_ref: &str, on_its_branch: bool) -> Result<CheckpointView> {
    let repo = Repo::discover(&std::env::current_dir()?)?;
    let view: CheckpointView = client.get(&format!("/cards/{}/checkpoint", segment(card_ref)))?;
    let (git, commit) = (repo.git().with_hooks(), &view.git_sha);
    checkpoint::obtain(client, &repo, &Config::read(&repo.root)?.base(&repo)?, card_ref, commit)
        .context("Could not get the card's commits")?;
    let has_committed = git
        .run(&["log", "--walk-reflogs", "-1", "--format=%gs", "HEAD"])
        .is_ok_and(|deed| deed.starts_with("commit"));
    ensure!(
        !has_committed
            || !git.run(&["for-each-ref", "--count=1", "--contains", "HEAD"])?.is_empty(),
        "You have commits that no branch holds. Keep them first, with `git switch -c NAME`."
    );
    let switch = ["switch", "--quiet", "--no-overwrite-ignore"];
    match view.branch.as_deref().filter(|_| on_its_branch) {
        None => git.run(&[&switch[..], &["--detach", commit]].concat())?,
        Some(branch) => {
            let tip = repo.tip(branch)?.filter(|tip| !git.is_ancestor(tip, commit));
            ensure!(
                tip.as_ref().is_none_or(|tip| git.is_ancestor(commit, tip)),
                "Your branch {branch} and the card have gone different ways. Leave out --branch, or rename yours."
            );
            if let Some(place) = repo.checkout_of(branch)?.filter(|place| *place != repo.root) {
                anyhow::bail!(
                    "{branch} is checked out in {}. Work there, or leave out --branch.",
                    place.display()
                );
            }
            git.run(
                &[&switch[..], &["--no-track", "-C", branch, tip.as_ref().unwrap_or(commit)]]
                    .concat(),
            )?
        }
    };
    Ok(view)
}
