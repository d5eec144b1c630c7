//! `relay pull-request`: ships a card through one pull request, in place of `relay land`.

mod github;

use anyhow::{Context, Result, bail};

use self::github::{Outage, PullRequest};
use super::land::{Answer, ShipNode};
use crate::client::Client;
use crate::model::api::endpoints;
use crate::model::api::requests::CardPatch;
use crate::model::api::views::RunView;
use crate::model::run::Outcome;
use crate::model::text;
use crate::runner::job::outcome::NodeResult;
use crate::runner::publisher::Publisher;

/// GitHub takes at most this many characters in a title, and 65,536 in a body.
const TITLE_CHARS: usize = 256;
const BODY_BYTES: usize = 60_000;

/// Pushes the card's branch, and opens a pull request unless it has one.
pub fn open(connect: impl FnOnce() -> Result<Client>) -> Result<Answer> {
    patiently(connect, |node| {
        let existing = PullRequest::of(&node.branch)?.filter(|pull| pull.merged_as().is_none());
        if let Some(pull) = &existing {
            refuse_if_closed(pull)?;
        }
        let card = &node.card.summary;
        let pushed = node.with_approval(false, |landing, tested| {
            landing.push_for_review(tested, card.remote_sha.as_ref())
        })?;
        if pushed.remote_sha.is_none() {
            return Ok(Answer::Final(pushed));
        }
        let title = text::first_line(&format!("{} {}", card.card_ref, card.title), TITLE_CHARS);
        let body =
            text::head(node.card.text.description.as_deref().unwrap_or_default(), BODY_BYTES);
        let is_a_second = existing.is_none() && card.pr_url.is_some();
        let pull = existing.map_or_else(
            || PullRequest::open(&node.branch, &node.publisher.base.branch, &title, body),
            Ok,
        )?;
        if card.pr_url.is_none() {
            let pr_url = Some(Some(pull.html_url.clone()));
            let patch = CardPatch { pr_url, ..CardPatch::default() };
            node.client.send(endpoints::EDIT_CARD.at(&card.card_ref).body(&patch))?;
        } else if is_a_second {
            // A job may not replace the card's link.
            let body = format!(
                "The first pull request was merged without these changes. They are in {}",
                pull.html_url
            );
            node.comment(&body)?;
        }
        Ok(Answer::Final(NodeResult {
            detail: Some(format!("Pushed to {}", pull.html_url)),
            ..pushed
        }))
    })
}

/// Looks at the pull request once.
pub fn watch(connect: impl FnOnce() -> Result<Client>, max_rounds: usize) -> Result<Answer> {
    patiently(connect, |node| look(node, max_rounds))
}

fn patiently(
    connect: impl FnOnce() -> Result<Client>,
    action: impl FnOnce(&ShipNode) -> Result<Answer>,
) -> Result<Answer> {
    ShipNode::act("pull-request", connect, |node| match action(node) {
        Err(error) if error.is::<Outage>() => Ok(Answer::NotYet(error.to_string())),
        answer => answer,
    })
}

fn look(node: &ShipNode, max_rounds: usize) -> Result<Answer> {
    let card = &node.card.summary;
    let Publisher { repo, base, .. } = &node.publisher;
    let head = node.tree.head()?;
    if card.remote_sha.is_none()
        && repo.tree_of(&repo.fork_point(&base.commit(repo)?, &head)?)? == repo.tree_of(&head)?
    {
        return Ok(Answer::Final(NodeResult::new(
            Outcome::Succeeded,
            format!("The card changes nothing on {base}."),
        )));
    }
    let pull = PullRequest::of(&node.branch)?
        .context("The card's branch has no pull request. Retry at the node that opens one.")?;
    let url = &pull.html_url;
    if let Some(commit) = pull.merged_as() {
        let merged = NodeResult::new(Outcome::Succeeded, format!("{url} was merged."));
        return Ok(Answer::Final(NodeResult { landed_sha: Some(commit.to_owned()), ..merged }));
    }
    refuse_if_closed(&pull)?;
    if card.approved_sha.is_none() {
        let detail = format!(
            "Someone added commits to {url}. They need no change for this: they only have to go through review."
        );
        return Ok(Answer::Final(NodeResult::new(Outcome::Failed, detail)));
    }
    // For a moment after a push, GitHub still shows the commit before it, with its red checks.
    let is_current = card.remote_sha.as_ref() == Some(&pull.head.sha);
    let findings = if is_current {
        [pull.failed_checks()?, pull.requested_changes()?].concat()
    } else {
        Vec::new()
    };
    if findings.is_empty() {
        return Ok(Answer::NotYet(format!("Waiting for {url} to be merged.")));
    }
    let findings = findings.join("\n\n");
    if rounds_so_far(node) >= max_rounds {
        bail!(
            "{url} has come back {}, and needs more. Retry to send it back again.\n\n{findings}",
            text::count(max_rounds, "time")
        );
    }
    Ok(Answer::Final(NodeResult::new(
        Outcome::Failed,
        format!("{url} needs more work.\n\n{findings}"),
    )))
}

/// How many runs this node has sent back since it last stopped for a person.
fn rounds_so_far(node: &ShipNode) -> usize {
    let own = node.runs[0].attempts.last().map(|attempt| &attempt.node_key);
    let ended_as = |run: &RunView, outcome| {
        run.attempts
            .iter()
            .any(|attempt| Some(&attempt.node_key) == own && attempt.outcome == Some(outcome))
    };
    let recent = node
        .runs
        .iter()
        .take_while(|run| !ended_as(run, Outcome::Blocked) && !ended_as(run, Outcome::Succeeded));
    recent.skip(1).filter(|run| ended_as(run, Outcome::Failed)).count()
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
