//! `relay pull-request open`.

use anyhow::Result;

use super::body;
use super::node::{watched_card, watcher_for};
use super::watcher::{Look, refuse_unless_usable};
use crate::client::Client;
use crate::client::github::GitHub;
use crate::model::api::endpoints;
use crate::model::api::requests::CardPatch;
use crate::model::forge::{PullRequest, PullRequestState, defuse};
use crate::model::text;
use crate::ops::ship_node::{ShipNode, ShipResult};
use crate::runner::job::outcome::NodeResult;

/// GitHub takes at most 256 characters in a title, of which one may be an ellipsis, and 65,536 in a
/// body, which also has the evidence.
const TITLE_CHARS: usize = 255;
const DESCRIPTION_BYTES: usize = 40_000;

/// Pushes the card's branch, and opens a pull request unless it has one.
pub fn open(connect: impl FnOnce() -> Result<Client>) -> Result<ShipResult> {
    ShipNode::run("pull-request", connect, |node| {
        let now = jiff::Timestamp::now().into();
        let watcher = watcher_for(node)?;
        let card = watched_card(node, &|_| Ok(None), now)?;
        let opened = watcher
            .in_turn(&card, now, |_| push_and_open(node, &watcher.github).map(Look::Found))?;
        Ok(opened.map_or_else(ShipResult::NotYet, ShipResult::Final))
    })
}

fn push_and_open(node: &ShipNode, github: &GitHub) -> Result<NodeResult> {
    let mut existing = github.pull_request_from(&node.branch)?;
    existing.take_if(|pull| matches!(pull.state, PullRequestState::Merged(_)));
    if let Some(pull) = &existing {
        refuse_unless_usable(pull, &node.publisher.base.branch)?;
    }
    close_those_left_behind(node, github)?;
    let card = &node.card.summary;
    let pushed = node.with_approval(false, |landing, tested| {
        landing.push_for_review(tested, card.remote_sha.as_ref())
    })?;
    if pushed.remote_sha.is_none() {
        return Ok(pushed);
    }
    let is_new = existing.is_none();
    let url = match existing {
        Some(pull) => pull.url,
        None => open_a_pull_request(node, github)?.url,
    };
    if card.pr_url.is_none() {
        let patch = CardPatch { pr_url: Some(Some(url.clone())), ..CardPatch::default() };
        node.client.send(endpoints::EDIT_CARD.at(&card.card_ref).body(&patch))?;
    } else if is_new {
        // A job may not replace the card's link.
        node.comment(&format!(
            "The first pull request was merged without these changes. They are in {url}"
        ))?;
    }
    Ok(NodeResult { detail: Some(format!("Pushed to {url}")), ..pushed })
}

/// Closes the pull requests that Relay opened for branches which rewinds have since left behind.
fn close_those_left_behind(node: &ShipNode, github: &GitHub) -> Result<()> {
    for rewind in node.runs.iter().filter_map(|run| run.rewind.as_ref()) {
        if let Some(branch) = &rewind.left_branch
            && rewind.left_branch_is_relays
            && let Some(pull) = github.pull_request_from(branch)?
            && matches!(pull.state, PullRequestState::Open)
        {
            github.close_a_pull_request(&pull)?;
            node.comment(&format!("Closed {}, whose commits a rewind left behind.", pull.url))?;
        }
    }
    Ok(())
}

fn open_a_pull_request(node: &ShipNode, github: &GitHub) -> Result<PullRequest> {
    let card = &node.card.summary;
    let mut title = format!("{} {}", card.card_ref, card.title);
    let mut description = node.card.text.description.clone().unwrap_or_default();
    if node.card.is_untrusted {
        title = defuse(&title);
        description = body::quote_untrusted(&description);
    }
    let title = text::first_line(&title, TITLE_CHARS);
    let mut body = text::head(&description, DESCRIPTION_BYTES).to_owned();
    // It comes first, where no fence that the description leaves open can hide it.
    if let Some(issue) = node.issue_to_close() {
        body = format!("Closes {issue}\n\n{body}");
    }
    if let Some(evidence) = &node.card.evidence {
        body = body::with_evidence(&body, evidence);
    }
    Ok(github.open_a_pull_request(&node.branch, &node.publisher.base.branch, &title, &body)?)
}
