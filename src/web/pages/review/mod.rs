//! A card's change, beside what was asked for and what the checks said.

mod diff;
mod shown_version;
mod syntax;

use maud::{Markup, html};

pub use self::shown_version::ShownVersion;
use self::shown_version::outdated_notice;
use super::next_step::{decides_on, next_step};
use crate::board::{DiffStart, ReadTx, Result};
use crate::model::api::endpoints;
use crate::model::api::views::{AttemptView, CardView, RunView};
use crate::model::card::CardStatus;
use crate::model::flow::NodeType;
use crate::model::ids::{CardRef, CommitId};
use crate::model::protocol::CommitDiff;
use crate::model::text;
use crate::web::components::{card_head, card_url, empty, nav_link, pill};
use crate::web::evidence;
use crate::web::frame::frame;
use crate::web::markdown::markdown;
use crate::web::output;

/// Draws the page. With `already_shown`, it leaves out the parts that the browser keeps.
pub fn page(
    tx: &ReadTx,
    card_ref: &str,
    since: &DiffStart,
    already_shown: Option<ShownVersion>,
) -> Result<String> {
    let card = tx.card_view(card_ref)?;
    let subject = match already_shown {
        Some(_) => html! {},
        None => subject(tx, &card, since)?,
    };
    let shown = already_shown.or_else(|| ShownVersion::of(&card));
    let evidence = match shown.as_ref().and_then(|shown| shown.git_sha.as_ref()) {
        Some(commit) => tx.evidence(card.summary.id, commit)?,
        None => None,
    };
    let content = html! {
        .page {
            (card_head(&card.summary, "Review"))
            .split {
                .stack {
                    @if let Some(evidence) = &evidence {
                        (evidence::panel(&card.summary.card_ref, evidence))
                    }
                    (warnings(&card))
                    @if let Some(shown) = &shown {
                        #diff .stack data-keep data-shown=(shown) data-commit=[&shown.git_sha] {
                            (subject)
                        }
                    } @else {
                        (empty("There is no change to show", html! {
                            "Its commits come here as soon as an agent has made one."
                        }))
                    }
                }
                (side_panel(tx, &card, shown.as_ref())?)
            }
        }
    };
    frame(tx, &format!("{} review", card.summary.card_ref), content)
}

/// Alarms that were acknowledged, and cards that change the same files.
fn warnings(card: &CardView) -> Markup {
    html! {
        // The side panel has the open alarms.
        @for alarm in card.alarms.iter().filter(|alarm| alarm.is_acknowledged) {
            p.banner.wait { (alarm.describe()) }
        }
        @for other in &card.overlaps {
            p.banner.wait {
                span {
                    a href=(card_url(&other.card_ref, "/review")) { (other.card_ref) }
                    " also changes " (text::some_of(&other.paths)) "."
                }
            }
        }
    }
}

fn side_panel(tx: &ReadTx, card: &CardView, shown: Option<&ShownVersion>) -> Result<Markup> {
    let card_ref = &card.summary.card_ref;
    let is_in_review = card.summary.status == CardStatus::InReview;
    let outdated = match shown {
        Some(shown) => outdated_notice(tx, card, shown)?,
        None => None,
    };
    let shows_a_diff = shown.is_some_and(|shown| shown.git_sha.is_some());
    Ok(html! {
        aside.stack.roomy.sticky aria-label="The review" {
            @if let Some(notice) = &outdated { (notice) }
            @if !is_in_review || card.summary.has_an_alarm {
                section #state .panel.stack aria-label="Where it stands" {
                    (next_step(card, &tx.diagnose(card_ref.as_str())?))
                }
            }
            @if let Some(shown) = shown {
                @if is_in_review { (decision(card, shown, outdated.is_some())) }
            }
            (other_comments(tx, card_ref)?)
            @if let Some(run) = tx.runs(card_ref.as_str())?.first() { (checks(card_ref, run)) }
            @if shows_a_diff { #asked .stack.roomy data-keep { (what_was_asked(card)) } }
        }
    })
}

/// What is under review: the card's change, or its text and tasks if it has no commit.
fn subject(tx: &ReadTx, card: &CardView, since: &DiffStart) -> Result<Markup> {
    let card_ref = &card.summary.card_ref;
    let Some(commit) = &card.summary.git_sha else {
        return Ok(html! { .panel.stack.roomy { (what_was_asked(card)) (tasks(card)) } });
    };
    if !card.has_a_diff {
        return Ok(why_there_is_no_diff(card, commit));
    }
    let (whole, newer) = tx.whole_and_new(card_ref.as_str(), since)?;
    let last_reviewed = tx.last_reviewed(card.summary.id)?;
    Ok(html! {
        .row {
            (range_links(card_ref, newer.as_ref(), last_reviewed.as_ref()))
            span.quiet { "at " code { (commit.short()) } }
        }
        @if let Some(newer) = &newer {
            (diff::files(tx, card_ref, newer, &[])?)
            (diff::other_files(&whole, newer))
        } @else {
            @if *since != DiffStart::Base {
                p.banner {
                    "The board has no diff from what you last saw, so this is the whole change."
                }
            }
            (diff::files(tx, card_ref, &whole, &[])?)
        }
    })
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
        nav.segments aria-label="What to show" {
            (nav_link(&page, start.is_none(), "Whole change"))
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

fn what_was_asked(CardView { text, .. }: &CardView) -> Markup {
    let fields = [
        ("Acceptance criteria", &text.acceptance_criteria),
        ("Spec", &text.spec),
        ("Description", &text.description),
        ("Plan", &text.plan),
    ];
    html! {
        @for (heading, body) in fields {
            @if let Some(body) = body { section.stack { h2 { (heading) } (markdown(body)) } }
        }
    }
}

fn tasks(card: &CardView) -> Markup {
    html! {
        @if !card.sub_tasks.is_empty() {
            section.stack {
                h2 { "Tasks" }
                @for (index, task) in card.sub_tasks.iter().enumerate() {
                    p { strong { (index + 1) ". " (task.title) } }
                    @if let Some(body) = &task.body { (markdown(body)) }
                }
            }
        }
    }
}

/// Approve and Request changes, for the version that is shown.
fn decision(card: &CardView, shown: &ShownVersion, is_outdated: bool) -> Markup {
    let card_ref = &card.summary.card_ref;
    let version_fields = decides_on(shown.git_sha.as_ref(), &shown.fingerprint);
    let can_approve = !card.lacks_its_diff();
    let hint = if card.has_a_diff {
        "What should change? Press a line's number to comment on it."
    } else {
        "What should change?"
    };
    html! {
        section #verdict .panel.stack aria-label="Your verdict" {
            form #reject .stack data-api=(endpoints::REJECT_CARD.at(card_ref))
                data-says="Sent the card back." {
                textarea name="note" rows="3" aria-label="What should change" placeholder=(hint) {}
                input type="hidden" name="comments" data-as="json" value="[]";
                (version_fields)
            }
            @if can_approve {
                form #approve data-api=(endpoints::APPROVE_CARD.at(card_ref))
                    data-says="Approved." {
                    (version_fields)
                }
            }
            .row {
                button form="reject" { "Request changes" }
                @if can_approve { button.end.primary[!is_outdated] form="approve" { "Approve" } }
            }
        }
    }
}

/// The place where `scripts/review.js` puts this person's drafts that are on no line of the diff.
fn other_comments(tx: &ReadTx, card_ref: &CardRef) -> Result<Markup> {
    let owner = format!("{} {}", tx.info().id, tx.reviewer()?);
    Ok(html! {
        section #other-comments .stack data-keep data-ref=(card_ref) data-owner=(owner) hidden {
            h2 { "Your other comments" }
            p.quiet {
                "You wrote them on another diff of this card. They go with Request changes too."
            }
        }
    })
}

/// The last attempt at each node that a runner has run.
fn checks(card_ref: &CardRef, RunView { attempts, .. }: &RunView) -> Markup {
    html! {
        @if !attempts.is_empty() {
            section #checks .stack {
                h2 { "Checks" }
                @for (index, attempt) in attempts.iter().enumerate() {
                    @let later = &attempts[index + 1..];
                    @let is_the_last = later.iter().all(|other| other.node_key != attempt.node_key);
                    @if is_the_last && attempt.runner.is_some() { (check(card_ref, attempt)) }
                }
            }
        }
    }
}

fn check(card_ref: &CardRef, attempt: &AttemptView) -> Markup {
    let url = card_url(card_ref, &format!("/run#attempt-{}", attempt.id));
    html! {
        .row {
            a.grow href=(url) { (attempt.node_key) }
            @if let Some(outcome) = attempt.outcome { (pill(&outcome.label())) }
        }
        @if attempt.node_type == NodeType::Agent && attempt.detail.is_some() {
            .quiet.stack { (output::of_attempt(attempt)) }
        }
    }
}
