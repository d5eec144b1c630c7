//! What `open` and `watch` take from the shell node that they are run in.

use anyhow::{Context, Result};

use super::watcher::{WatchedCard, Watcher};
use crate::client::github::{self, GitHub};
use crate::client::home;
use crate::model::run::Outcome;
use crate::model::time::Time;
use crate::ops::ship_node::ShipNode;
use crate::runner::publisher::Publisher;

/// A watcher for the repository that the card's base is in.
pub fn watcher_for(node: &ShipNode) -> Result<Watcher> {
    let Publisher { repo, base, .. } = &node.publisher;
    let url = base.remote.as_ref().map(|remote| repo.remote_url(remote)).transpose()?;
    let cache = home::cache()?;
    let github = GitHub::new(github::find_repository(url.as_deref())?).with_cache(&cache);
    Ok(Watcher::new(github, &cache))
}

pub fn watched_card<'a>(
    node: &'a ShipNode,
    find_a_conflict: &'a dyn Fn(bool) -> Result<Option<String>>,
    now: Time,
) -> Result<WatchedCard<'a>> {
    let this_attempt = node.runs[0].attempts.last().context("This run has no attempt.")?;
    let mut earlier_findings = Vec::new();
    for attempt in node.runs.iter().flat_map(|run| &run.attempts) {
        if attempt.node_key == this_attempt.node_key && attempt.outcome == Some(Outcome::Failed) {
            earlier_findings.extend(attempt.detail.as_deref());
        }
    }
    Ok(WatchedCard {
        branch: &node.branch,
        base: &node.publisher.base.branch,
        pushed: node.card.summary.remote_sha.as_ref(),
        is_approved: node.card.summary.approved_sha.is_some(),
        evidence: node.card.evidence.as_ref(),
        attempt: this_attempt.id,
        began: this_attempt.started_at.unwrap_or(now),
        earlier_findings,
        find_a_conflict,
    })
}
