//! `relay pull-request`: ships a card through one pull request, in place of `relay land`.

mod body;

use anyhow::{Context, Result, bail};

use super::ship_node::{ShipNode, ShipResult};
use crate::client::github::{self, GitHub, PullRequest};
use crate::client::{Client, home};
use crate::model::api::endpoints;
use crate::model::api::requests::CardPatch;
use crate::model::api::views::RunView;
use crate::model::run::Outcome;
use crate::model::text;
use crate::runner::job::outcome::NodeResult;
use crate::runner::publisher::Publisher;

/// GitHub takes at most this many characters in a title, and 65,536 in a body, which also has
/// the evidence.
const TITLE_CHARS: usize = 256;
const DESCRIPTION_BYTES: usize = 40_000;

/// Pushes the card's branch, and opens a pull request unless it has one.
pub fn open(connect: impl FnOnce() -> Result<Client>) -> Result<ShipResult> {
    run_in_a_ship_node(connect, |node| Ok(ShipResult::Final(push_and_open(node)?)))
}

/// Looks at the pull request once.
pub fn watch(connect: impl FnOnce() -> Result<Client>, max_rounds: usize) -> Result<ShipResult> {
    run_in_a_ship_node(connect, |node| check_on(node, max_rounds))
}

/// Runs an action, and has the node run again later if GitHub is out of reach.
fn run_in_a_ship_node(
    connect: impl FnOnce() -> Result<Client>,
    action: impl FnOnce(&ShipNode) -> Result<ShipResult>,
) -> Result<ShipResult> {
    ShipNode::run("pull-request", connect, |node| match action(node) {
        Err(error) if error.downcast_ref().is_some_and(github::Error::is_transient) => {
            Ok(ShipResult::NotYet(error.to_string()))
        }
        result => result,
    })
}

fn connect_to_github(node: &ShipNode) -> Result<GitHub> {
    let Publisher { repo, base, .. } = &node.publisher;
    let url = base.remote.as_ref().map(|remote| repo.remote_url(remote)).transpose()?;
    Ok(GitHub::new(github::find_repository(url.as_deref())?).with_cache(&home::cache()?))
}

fn push_and_open(node: &ShipNode) -> Result<NodeResult> {
    let existing = PullRequest::of(&connect_to_github(node)?, &node.branch)?
        .filter(|pull| pull.merged_as().is_none());
    if let Some(pull) = &existing {
        refuse_if_closed(pull)?;
        refuse_another_base(node, pull)?;
    }
    let card = &node.card.summary;
    let pushed = node.with_approval(false, |landing, tested| {
        landing.push_for_review(tested, card.remote_sha.as_ref())
    })?;
    if pushed.remote_sha.is_none() {
        return Ok(pushed);
    }
    let is_new = existing.is_none();
    let url = match existing {
        Some(pull) => pull.html_url,
        None => open_a_pull_request(node)?.html_url,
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

fn open_a_pull_request(node: &ShipNode) -> Result<PullRequest> {
    let card = &node.card.summary;
    let title = text::first_line(&format!("{} {}", card.card_ref, card.title), TITLE_CHARS);
    let description = node.card.text.description.as_deref().unwrap_or_default();
    let mut body = text::head(description, DESCRIPTION_BYTES).to_owned();
    if let Some(evidence) = &node.card.evidence {
        body = body::with_evidence(&body, evidence);
    }
    Ok(PullRequest::open(
        &connect_to_github(node)?,
        &node.branch,
        &node.publisher.base.branch,
        &title,
        &body,
    )?)
}

/// Brings the evidence in a pull request's body up to date, as after another round or an experiment.
fn update_the_evidence(node: &ShipNode, github: &GitHub, pull: &PullRequest) {
    let Some(evidence) = &node.card.evidence else { return };
    let old_body = pull.body.as_deref().unwrap_or_default().replace("\r\n", "\n");
    let new_body = body::with_evidence(&old_body, evidence);
    if new_body != old_body
        && let Err(error) = pull.set_body(github, &new_body)
    {
        log::warn!("The evidence in {} is out of date. {error:#}", pull.html_url);
    }
}

/// Finds out whether the pull request has been merged, or needs more work.
fn check_on(node: &ShipNode, max_rounds: usize) -> Result<ShipResult> {
    let card = &node.card.summary;
    let ended = |outcome, detail: String| Ok(ShipResult::Final(NodeResult::new(outcome, detail)));
    if card.remote_sha.is_none() && changes_nothing(node)? {
        return ended(
            Outcome::Succeeded,
            format!("The card changes nothing on {}.", node.publisher.base),
        );
    }
    let pull = PullRequest::of(&connect_to_github(node)?, &node.branch)?
        .context("The card's branch has no pull request. Retry at the node that opens one.")?;
    let url = &pull.html_url;
    if let Some(commit) = pull.merged_as() {
        let merged = NodeResult::new(Outcome::Succeeded, format!("{url} was merged."));
        return Ok(ShipResult::Final(NodeResult { landed_sha: Some(commit.clone()), ..merged }));
    }
    refuse_if_closed(&pull)?;
    refuse_another_base(node, &pull)?;
    if card.approved_sha.is_none() {
        let detail = format!(
            "Someone added commits to {url}. They need no change for this: they only have to go \
             through review."
        );
        return ended(Outcome::Failed, detail);
    }

    let github = connect_to_github(node)?;
    update_the_evidence(node, &github, &pull);

    let mut findings = Vec::new();
    // For a moment after a push, GitHub still shows the commit before it, with its red checks.
    if card.remote_sha.as_ref() == Some(&pull.head.sha) {
        findings.extend(pull.failed_checks(&github)?);
        findings.extend(pull.requested_changes(&github)?);
    }
    if findings.is_empty() {
        return Ok(ShipResult::NotYet(format!("Waiting for {url} to be merged.")));
    }
    let findings = findings.join("\n\n");
    if rounds_so_far(node) >= max_rounds {
        bail!(
            "{url} has come back {}, and needs more. Retry to send it back again.\n\n{findings}",
            text::count(max_rounds, "time")
        );
    }
    ended(Outcome::Failed, format!("{url} needs more work.\n\n{findings}"))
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

fn refuse_if_closed(pull: &PullRequest) -> Result<()> {
    if !pull.is_open() {
        bail!(
            "{} was closed without a merge. Reopen it and retry, or cancel the card.",
            pull.html_url
        );
    }
    Ok(())
}

/// Refuses a pull request that would take the card to another branch than it was reviewed against.
fn refuse_another_base(node: &ShipNode, pull: &PullRequest) -> Result<()> {
    let base = &node.publisher.base.branch;
    if pull.base.branch != base.as_str() {
        bail!(
            "{} is for {}, and the card's base is {base}. Change the pull request's base to {base}, \
             and retry.",
            pull.html_url,
            pull.base.branch
        );
    }
    Ok(())
}
