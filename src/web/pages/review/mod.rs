//! A card's change, below what was measured and asked for, and beside the decision on it.

mod brief;
mod decision;
pub mod diff;
mod keys;
mod preview;
mod rounds;
mod shown_version;
mod steps;
pub mod tries;

use maud::{Markup, html};

pub use self::shown_version::ShownVersion;
use self::shown_version::{outdated_notice, restack_notice};
use super::next_step::next_step;
use super::stack;
use crate::board::{DiffStart, ReadTx, Result};
use crate::model::api::views::{CardView, OverlappingCard};
use crate::model::card::CardStatus;
use crate::model::evidence::{Evidence, Flag};
use crate::model::ids::{CardRef, CommitId};
use crate::model::protocol::CommitDiff;
use crate::model::text;
use crate::web::components::{card_head, card_url, empty, folded_after, nav_link};
use crate::web::evidence;
use crate::web::frame::frame;

const OVERLAPS_SHOWN: usize = 3;

/// Draws the page. With `already_shown`, it leaves out the parts that the browser keeps.
///
/// Without `since`, a card that is back in review opens on what is new to this person.
pub fn page(
    tx: &ReadTx,
    card_ref: &str,
    since: Option<&DiffStart>,
    already_shown: Option<ShownVersion>,
) -> Result<String> {
    let card = tx.card_view(card_ref)?;
    if card.summary.tries.is_some() {
        return tries::page(tx, card_ref);
    }
    let is_a_refresh = already_shown.is_some();
    let so_far =
        if is_a_refresh || since.is_some() { None } else { diff::commits_so_far(tx, &card)? };
    // Nothing can be decided on while an agent's commits so far are shown.
    let shown =
        if so_far.is_some() { None } else { already_shown.or_else(|| ShownVersion::of(&card)) };
    let shown_commit = shown.as_ref().and_then(|shown| shown.git_sha.as_ref());
    let evidence = match shown_commit {
        Some(commit) => tx.evidence(card.summary.id, commit)?,
        None => None,
    };
    let flags = evidence.as_ref().map_or(&[][..], |evidence| &evidence.flags);
    let subject = if is_a_refresh || so_far.is_some() {
        html! {}
    } else {
        subject(tx, &card, since, flags)?
    };
    let content = html! {
        #review .page {
            (card_head(&card.summary, "Review"))
            .split {
                .stack {
                    @if let Some(evidence) = &evidence {
                        (evidence::panel(&card.summary.card_ref, evidence))
                    }
                    (acknowledged_alarms(&card))
                    @if let Some(so_far) = so_far {
                        (so_far)
                    } @else if let Some(shown) = &shown {
                        (diff::link_to_commits_so_far(tx, &card)?)
                        (brief::brief(tx, &card, shown_commit.is_some())?)
                        (rounds::rounds(tx, &card))
                        #diff .stack data-keep data-shown=(shown) data-commit=[&shown.git_sha] {
                            (subject)
                        }
                    } @else {
                        (empty("There is no change to show", html! {
                            "Its commits come here as soon as an agent has made one."
                        }))
                    }
                }
                (side_panel(tx, &card, shown.as_ref(), evidence.as_ref())?)
            }
            (keys::dialog())
        }
    };
    frame(tx, &format!("{} review", card.summary.card_ref), content)
}

/// The side panel has the open ones.
fn acknowledged_alarms(card: &CardView) -> Markup {
    html! {
        @for alarm in card.alarms.iter().filter(|alarm| alarm.is_acknowledged) {
            p.banner.wait { (alarm.describe()) }
        }
    }
}

/// The other open cards that change some of the same files, and so may conflict with this one.
fn overlaps(card: &CardView) -> Markup {
    let row = |other: &OverlappingCard| {
        html! {
            p {
                a href=(card_url(&other.card_ref, "/review")) { (other.card_ref) }
                " also changes " (text::some_of(&other.paths)) "."
            }
        }
    };
    let rows: Vec<_> = card.overlaps.iter().map(row).collect();
    html! {
        @if !rows.is_empty() {
            section #overlaps .panel.attention.stack aria-label="Cards in the same files" {
                (folded_after(OVERLAPS_SHOWN, "card", &rows))
            }
        }
    }
}

fn side_panel(
    tx: &ReadTx,
    card: &CardView,
    shown: Option<&ShownVersion>,
    evidence: Option<&Evidence>,
) -> Result<Markup> {
    let card_ref = &card.summary.card_ref;
    let is_in_review = card.summary.status == CardStatus::InReview;
    let outdated = match shown {
        Some(shown) => outdated_notice(tx, card, shown)?,
        None => None,
    };
    Ok(html! {
        aside.stack.sticky aria-label="The review" {
            @if let Some(notice) = &outdated { (notice) }
            @if is_in_review {
                @if let Some(notice) = &card.issue_notice { p.banner.bad { (notice) } }
            }
            @if !is_in_review || card.summary.has_an_alarm {
                section #state .panel.stack aria-label="Where it stands" {
                    (next_step(card, &tx.diagnose(card_ref.as_str())?))
                }
            }
            @if let Some(shown) = shown {
                @if is_in_review {
                    (decision::decision(card, shown, evidence, outdated.is_some()))
                    // It is below the buttons, so that its coming does not move them.
                    @if outdated.is_none() { (restack_notice(card, shown)) }
                }
            }
            (decision::queue(tx, card)?)
            (preview::panel(tx, card)?)
            (other_comments(tx, card_ref)?)
            (stack::section(card, "/review"))
            @if tx.has_had_tries(card.summary.id)? {
                a #its-tries href=(card_url(card_ref, "/tries")) { "Compare its tries" }
            }
            (overlaps(card))
            (steps::steps(tx, card)?)
        }
    })
}

/// What is under review: the card's change, or its text and tasks if it has no commit.
fn subject(
    tx: &ReadTx,
    card: &CardView,
    since: Option<&DiffStart>,
    flags: &[Flag],
) -> Result<Markup> {
    let card_ref = &card.summary.card_ref;
    let Some(commit) = &card.summary.git_sha else {
        return Ok(brief::whole_text(card));
    };
    if !card.has_a_diff {
        return Ok(why_there_is_no_diff(card, commit));
    }
    let last_reviewed = tx.last_reviewed(card.summary.id)?;
    let is_back = card.summary.status == CardStatus::InReview && last_reviewed.is_some();
    let default_start = if is_back { DiffStart::LastReview } else { DiffStart::Base };
    let start = since.unwrap_or(&default_start);
    let (whole, mut newer) = tx.whole_and_new(card_ref.as_str(), start)?;
    // An empty diff is shown only to someone who has asked for it.
    let has_nothing_new =
        newer.take_if(|newer| since.is_none() && newer.files.is_empty()).is_some();
    Ok(html! {
        .row {
            (range_links(card_ref, newer.as_ref(), last_reviewed.as_ref()))
            span.quiet { "at " code { (commit.short()) } }
        }
        (against_the_parent(card))
        @if let Some(newer) = &newer {
            (diff::files(tx, card_ref, newer, &whole, flags)?)
            (diff::other_files(&whole, newer))
        } @else {
            @if has_nothing_new {
                p.banner { "Nothing is new since your last review, so this is the whole change." }
            } @else if *start != DiffStart::Base {
                p.banner {
                    "The board has no diff from what you last saw, so this is the whole change."
                }
            }
            (diff::files(tx, card_ref, &whole, &whole, flags)?)
        }
    })
}

/// The note that the diff begins at the parent's commit, and not on the base.
fn against_the_parent(card: &CardView) -> Markup {
    let Some(commit) = &card.parent_sha else { return html! {} };
    html! {
        p #against-parent .quiet {
            "This diff is against "
            @match &card.summary.on {
                Some(parent) => { "its parent, " a href=(card_url(parent, "/review")) { (parent) } "," },
                None => "its former parent",
            }
            " at " code { (commit.short()) } ", so it leaves out that card's changes."
        }
    }
}

fn why_there_is_no_diff(card: &CardView, commit: &CommitId) -> Markup {
    if let Some(landed) = &card.summary.landed_sha {
        let remark = html! { "It landed as " code { (landed.short()) } "." };
        return empty("The board no longer keeps this change", remark);
    }
    let remark = html! {
        "The board has no diff of the card's commit " code { (commit.short()) }
        ", so it cannot be approved. A runner sends it after the card's next step. "
        "If the card is in review, request changes to have that happen."
    };
    empty("This change cannot be shown", remark)
}

/// The choice between the whole change and a part of it. `newer` is the part that is shown.
fn range_links(
    card_ref: &CardRef,
    newer: Option<&CommitDiff>,
    last_reviewed: Option<&CommitId>,
) -> Markup {
    if newer.is_none() && last_reviewed.is_none() {
        return html! { h2 { "The whole change" } };
    }
    let page = card_url(card_ref, "/review");
    let start = newer.map(|newer| newer.base_sha.as_str());
    let is_since_the_review = start == last_reviewed.map(CommitId::as_str);
    html! {
        nav #range .segments aria-label="What to show" {
            (nav_link(&format!("{page}?whole=1"), start.is_none(), "Whole change"))
            @if last_reviewed.is_some() {
                @let url = format!("{page}?since_review=1");
                (nav_link(&url, is_since_the_review, "Since your last review"))
            }
            @if let Some(start) = start {
                @if !is_since_the_review {
                    @let label = format!("Since {}", text::short_sha(start));
                    (nav_link(&format!("{page}?since={start}"), true, label))
                }
            }
        }
    }
}

/// The place where `scripts/comment-boxes.js` puts the drafts whose line is not on the page.
fn other_comments(tx: &ReadTx, card_ref: &CardRef) -> Result<Markup> {
    let owner = format!("{} {}", tx.info().id, tx.reviewer()?);
    Ok(html! {
        section #other-comments .stack data-keep data-ref=(card_ref) data-owner=(owner) hidden {
            h2 { "Your other comments" }
            p.quiet { "Their lines are not on this page." }
        }
    })
}
