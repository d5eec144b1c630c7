//! `relay land` and `relay git-fetch`, which a flow's nodes run in their worktree.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};

use crate::client::{Client, segment};
use crate::model::flow::{Isolation, NodeType};
use crate::model::run::Outcome;
use crate::model::text;
use crate::model::views::{CardView, RunView};
use crate::repo::landing::{Finding, Landing, Tested};
use crate::repo::{Base, Repo, Tree};
use crate::runner::outcome::Verdict;

#[derive(Clone, Copy)]
pub struct Options {
    pub rebase_only: bool,
    pub unreviewed: bool,
    pub keep_commits: bool,
}

/// Declares the node's outcome itself, since an exit code cannot say `partial` or `blocked`.
pub fn land(connect: impl FnOnce() -> Result<Client>, options: Options) -> Result<Verdict> {
    let outcome_file = Verdict::file_of_this_job("land")?;
    let (client, card_ref) = (connect()?, variable("RELAY_REF")?);
    let runs: Vec<RunView> = client.get(&format!("/cards/{}/runs", segment(&card_ref)))?;
    let run = runs.first().context("This card has no run.")?;
    // Otherwise an agent, or a test that it wrote, could land its own work with --unreviewed.
    let mut at_work = run.node_executions.iter().filter(|attempt| attempt.finished_at.is_none());
    if at_work.any(|attempt| attempt.node_type != NodeType::Shell)
        || run.run.isolation != Isolation::Exclusive
    {
        bail!(
            "Only a shell node of an exclusive flow may run `relay land`. Commit your work, and Relay lands it once it is approved."
        );
    }
    let verdict = judge(&client, &card_ref, run, options)
        .unwrap_or_else(|trouble| Verdict::new(Outcome::Blocked, format!("{trouble:#}")));
    verdict.declare(&outcome_file).map(|()| verdict)
}

/// Returns the base, which is now up to date.
pub fn git_fetch() -> Result<Base> {
    let repo = Repo::discover(&std::env::current_dir()?)?;
    let base = variable("RELAY_BASE")
        .map_or_else(|_| Base::detect(&repo), |name| Base::named(&repo, &name))?;
    base.fetch(&repo).map(|_| base)
}

fn judge(client: &Client, card_ref: &str, run: &RunView, options: Options) -> Result<Verdict> {
    let card = client.get::<CardView>(&format!("/cards/{}", segment(card_ref)))?.face;
    let tree = Tree::open(&PathBuf::from(variable("RELAY_WORKTREE")?))?;
    let repo = Repo::discover(&tree.path)?;
    let (base, branch) = (Base::named(&repo, &variable("RELAY_BASE")?)?, variable("RELAY_BRANCH")?);
    let approved = match card.approved_sha {
        _ if options.unreviewed => tree.head()?,
        Some(approved) => approved,
        None => {
            let detail = "Nobody has approved a commit of this card, so it cannot land. Its work needs no change for this: it only has to go through review.";
            return Ok(Verdict::new(Outcome::Failed, detail));
        }
    };
    let landing = Landing {
        repo: &repo,
        tree: &tree,
        base: &base,
        branch: &branch,
        card_ref,
        title: &card.title,
        approved: &approved,
    };
    let last_gate = run.node_executions.iter().rfind(|attempt| attempt.node_type == NodeType::Gate);
    let tested = match last_gate.map(|gate| (gate.outcome, gate.git_sha.clone())) {
        None => Tested::NoGate,
        Some((Some(Outcome::Succeeded), Some(commit))) => Tested::Passed(commit),
        Some(_) => Tested::Failed,
    };
    let landed = |commit: String, words: &str| Verdict {
        landed_sha: Some(commit.clone()),
        ..Verdict::new(
            Outcome::Succeeded,
            format!("{words} {base} as {}.", text::short_sha(&commit)),
        )
    };
    Ok(
        match if options.rebase_only {
            landing.rebase()?
        } else {
            landing.land(&tested, options.keep_commits)?
        } {
            Finding::AlreadyLanded(_) if options.rebase_only => {
                Verdict::new(Outcome::Partial, format!("It is already on {base}."))
            }
            Finding::AlreadyLanded(commit) => landed(commit, "It is already on"),
            Finding::Landed(commit) => landed(commit, "Landed on"),
            Finding::NothingToLand => {
                Verdict::new(Outcome::Succeeded, format!("The card changes nothing on {base}."))
            }
            Finding::Rebased => {
                Verdict::new(Outcome::Succeeded, format!("The branch is on top of {base}."))
            }
            Finding::BaseMoved => {
                Verdict::new(Outcome::Partial, format!("{base} has moved since the rebase."))
            }
            Finding::Unfit(reason) => Verdict::new(Outcome::Failed, reason),
        },
    )
}

fn variable(name: &str) -> Result<String> {
    std::env::var(name).with_context(|| format!("{name} is not set, as it is in a flow's node"))
}
