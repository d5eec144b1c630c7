//! The version of a card that a Review page shows, and how the card has moved on from it.

use std::fmt;
use std::str::FromStr;

use maud::{Markup, html};

use crate::board::{ReadTx, Result};
use crate::model::api::views::{CardSummary, CardView};
use crate::model::card::CardStatus;
use crate::model::card::review::ReviewSubject;
use crate::model::evidence::Evidence;
use crate::model::ids::CommitId;
use crate::web::components::card_url;

/// The commit and the text of a card that a Review page shows.
///
/// The page sends it with each refresh, so that neither its diff and text nor what its buttons
/// decide on can change under a reviewer.
pub struct ShownVersion {
    pub(super) git_sha: Option<CommitId>,
    pub(super) fingerprint: String,
}

impl ShownVersion {
    /// What a fresh page shows of a card, unless there is nothing to review yet.
    pub(super) fn of(card: &CardView) -> Option<ShownVersion> {
        if card.summary.git_sha.is_none() && card.summary.status != CardStatus::InReview {
            return None;
        }
        Some(ShownVersion {
            git_sha: card.summary.git_sha.clone(),
            fingerprint: card.fingerprint.clone(),
        })
    }
}

impl fmt::Display for ShownVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.git_sha.as_ref().map_or("", CommitId::as_str), self.fingerprint)
    }
}

impl FromStr for ShownVersion {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<ShownVersion, Self::Err> {
        let (commit, fingerprint) =
            text.split_once('.').ok_or("it needs a commit, a dot and a fingerprint")?;
        let git_sha = match commit {
            "" => None,
            commit => Some(commit.parse().map_err(|_| "it needs a commit's id in full")?),
        };
        Ok(ShownVersion { git_sha, fingerprint: fingerprint.to_owned() })
    }
}

/// The notice that says how the card differs from what the page shows, if it does.
pub fn outdated_notice(
    tx: &ReadTx,
    card: &CardView,
    shown: &ShownVersion,
) -> Result<Option<Markup>> {
    if shown.fingerprint == card.fingerprint {
        return Ok(None);
    }
    let summary = &card.summary;
    let this_page = card_url(&summary.card_ref, "/review");
    let has_landed = summary.landed_sha.is_some();
    if let Some(commit) = &shown.git_sha
        && !card.restacked_from.contains(commit)
        && has_a_newer_commit(tx, summary, commit)?
    {
        let news = if has_landed {
            "A newer commit than this diff has landed."
        } else {
            "The card has a newer commit than this diff."
        };
        let link = format!("{this_page}?since={commit}");
        return Ok(Some(notice(news, &link, "Show what is new")));
    }
    if has_landed || !has_changed_but_for_its_commit(tx, card, shown)? {
        return Ok(None);
    }
    let news = "The card has changed since you opened this page.";
    Ok(Some(notice(news, &this_page, "Show it as it is now")))
}

/// The note that the card has been restacked since the page was drawn, or is being now. Neither
/// stands in the way of a decision.
pub fn restack_notice(card: &CardView, shown: &ShownVersion) -> Markup {
    let was_restacked = shown.git_sha.as_ref().is_some_and(|sha| card.restacked_from.contains(sha));
    let news = if card.is_being_restacked() {
        "It is being rebased. You can go on: your decision counts if that goes cleanly."
    } else if was_restacked {
        "It has been rebased since you opened this page. The change is the same, so your comments \
         and your decision still count."
    } else {
        return html! {};
    };
    // The page goes on showing the evidence of the commit that it opened with.
    let has_a_warning = was_restacked && card.evidence.as_ref().is_some_and(Evidence::needs_a_look);
    html! {
        p #restacked .banner.wait[has_a_warning] role="status" {
            span {
                (news) " "
                @if has_a_warning {
                    a href=(card_url(&card.summary.card_ref, "/review")) {
                        "The new commit's evidence needs a look."
                    }
                }
            }
        }
    }
}

/// Whether the card's text has changed, or it has gained its first commit or lost its last.
fn has_changed_but_for_its_commit(
    tx: &ReadTx,
    card: &CardView,
    shown: &ShownVersion,
) -> Result<bool> {
    if shown.git_sha.is_some() != card.summary.git_sha.is_some() {
        return Ok(true);
    }
    let git_sha = shown.git_sha.as_ref();
    let has_a_diff = tx.has_a_diff(card.summary.id, git_sha)?;
    let at_the_shown_commit = ReviewSubject { git_sha, has_a_diff, ..card.subject() };
    Ok(shown.fingerprint != at_the_shown_commit.fingerprint())
}

/// Whether the card has gone past a commit. Ship makes commits too, but nothing in those is new.
fn has_a_newer_commit(tx: &ReadTx, summary: &CardSummary, shown: &CommitId) -> Result<bool> {
    let Some(current) = &summary.git_sha else { return Ok(false) };
    if current == shown {
        return Ok(false);
    }
    if summary.status == CardStatus::InReview {
        return Ok(true);
    }
    let latest = match (&summary.landed_sha, &summary.approved_sha) {
        (None, _) => current,
        (Some(_), Some(approved)) => approved,
        // With no review, nothing tells Ship's commits from an agent's.
        (Some(_), None) => return Ok(false),
    };
    Ok(!tx.is_the_same_change(summary.id, shown, latest)?)
}

fn notice(news: &str, link: &str, label: &str) -> Markup {
    html! {
        section #outdated .panel.attention.stack role="status" {
            p { (news) }
            a.button.primary href=(link) { (label) }
        }
    }
}
