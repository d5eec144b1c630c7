//! `relay pull-request watch`.

use anyhow::{Result, ensure};

use super::node::{watched_card, watcher_for};
use super::watcher::Finding;
use crate::client::Client;
use crate::model::api::views::RunView;
use crate::model::run::Outcome;
use crate::model::text;
use crate::ops::ship_node::{ShipNode, ShipResult};
use crate::repo::MergeOutcome;
use crate::runner::job::outcome::NodeResult;
use crate::runner::publisher::Publisher;
use crate::runner::publisher::landing::explain_conflict;

/// Looks at the pull request once, to see whether it has been merged or needs more work.
pub fn watch(connect: impl FnOnce() -> Result<Client>, max_rounds: usize) -> Result<ShipResult> {
    ShipNode::run("pull-request", connect, |node| check_on(node, max_rounds))
}

fn check_on(node: &ShipNode, max_rounds: usize) -> Result<ShipResult> {
    if node.card.summary.remote_sha.is_none() && changes_nothing(node)? {
        let detail = format!("The card changes nothing on {}.", node.publisher.base);
        return Ok(ShipResult::Final(NodeResult::new(Outcome::Succeeded, detail)));
    }
    let now = jiff::Timestamp::now().into();
    let find_a_conflict = |is_reported| conflict_with_the_base(node, is_reported);
    let card = watched_card(node, &find_a_conflict, now)?;
    let result = match watcher_for(node)?.poll(&card, now)? {
        Finding::NotYet(reason) => return Ok(ShipResult::NotYet(reason)),
        Finding::Merged { url, commit } => {
            let merged = NodeResult::new(Outcome::Succeeded, format!("{url} was merged."));
            NodeResult { landed_sha: Some(commit), ..merged }
        }
        Finding::NeedsReview { url } => {
            let detail = format!(
                "Someone added commits to {url}. They need no change for this: they only have to go \
                 through review."
            );
            NodeResult::new(Outcome::Failed, detail)
        }
        Finding::NeedsWork { url, findings } => {
            ensure!(
                rounds_so_far(node) < max_rounds,
                "{url} has come back {}, and needs more. Retry to send it back again.\n\n{findings}",
                text::count(max_rounds, "time")
            );
            NodeResult::new(Outcome::Failed, format!("{url} needs more work.\n\n{findings}"))
        }
    };
    Ok(ShipResult::Final(result))
}

/// Tells the agent of a conflict with the base, if there is one.
fn conflict_with_the_base(node: &ShipNode, is_reported: bool) -> Result<Option<String>> {
    let Publisher { repo, base, .. } = &node.publisher;
    let base_commit = node.publisher.fetch_base()?;
    let head = node.tree.head()?;
    // What the forge has reported is then about an earlier commit.
    if repo.is_ancestor(&base_commit, &head)? {
        return Ok(None);
    }
    node.publisher.fetch_files(&base_commit)?;
    let files = match node.tree.merge(&base_commit, None, &head)? {
        MergeOutcome::Conflicts(files) => files.join(", "),
        MergeOutcome::Clean(_) if is_reported => "files that GitHub cannot merge".to_owned(),
        MergeOutcome::Clean(_) => return Ok(None),
    };
    Ok(Some(explain_conflict(base, &files, None)))
}

fn changes_nothing(node: &ShipNode) -> Result<bool> {
    let Publisher { repo, base, .. } = &node.publisher;
    let head = node.tree.head()?;
    let fork = repo.fork_point(&base.commit(repo)?, &head)?;
    Ok(repo.tree_of(&fork)? == repo.tree_of(&head)?)
}

/// How many runs this node has sent back since it last stopped for a person.
fn rounds_so_far(node: &ShipNode) -> usize {
    let Some(this_attempt) = node.runs[0].attempts.last() else { return 0 };
    let ended_as = |run: &RunView, outcome| {
        let mut at_this_node =
            run.attempts.iter().filter(|attempt| attempt.node_key == this_attempt.node_key);
        at_this_node.any(|attempt| attempt.outcome == Some(outcome))
    };
    let mut rounds = 0;
    for (index, run) in node.runs.iter().enumerate() {
        if ended_as(run, Outcome::Blocked) || ended_as(run, Outcome::Succeeded) {
            break;
        }
        if index > 0 && ended_as(run, Outcome::Failed) {
            rounds += 1;
        }
    }
    rounds
}
