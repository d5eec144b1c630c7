//! A card's change, beside what was asked for and what the checks said.

use std::fmt;
use std::str::FromStr;

use maud::{Markup, html};

use super::diff;
use super::next_step::{decides_on, next_step};
use crate::board::{ReadTx, Result, Since};
use crate::model::api::views::{CardSummary, CardView, RunView};
use crate::model::card::Status;
use crate::model::card::review::Subject;
use crate::model::flow::NodeType;
use crate::model::ids::{CardRef, CommitId};
use crate::model::text;
use crate::web::frame::frame;
use crate::web::markdown::markdown;
use crate::web::output;
use crate::web::parts::{card_head, card_url, empty, outcome, post};

/// What a Review page shows. The page sends it with each refresh, so that neither its diff and text
/// nor what its buttons decide on can change under a reviewer.
pub struct Shown {
    git_sha: Option<CommitId>,
    fingerprint: String,
}

/// Draws the page. With `already_shown`, it leaves out the parts that the browser keeps.
pub fn page(
    tx: &ReadTx,
    card_ref: &str,
    since: &Since,
    already_shown: Option<Shown>,
) -> Result<String> {
    let card = tx.card_view(card_ref)?;
    let summary = &card.summary;
    let name = &summary.card_ref;
    let is_in_review = summary.status == Status::InReview;
    let subject = if already_shown.is_none() {
        subject(tx, &card, since)?
    } else {
        html! {}
    };
    let shown = already_shown.or_else(|| Shown::of(&card));
    let outdated = match &shown {
        Some(shown) => outdated(tx, &card, shown)?,
        None => None,
    };
    let content = html! {
        .page {
            (card_head(summary, "Review"))
            .split {
                .stack {
                    // The side panel has the open ones.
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
                    @if let Some(shown) = &shown {
                        #diff .stack data-keep data-shown=(shown) data-commit=[&shown.git_sha] { (subject) }
                    } @else {
                        (empty("There is no change to show", html! { "Its commits come here as soon as an agent has made one." }))
                    }
                }
                aside.stack.roomy.sticky aria-label="The review" {
                    @if let Some(banner) = &outdated { (banner) }
                    @if !is_in_review || summary.has_an_alarm {
                        section #state .panel.stack aria-label="Where it stands" {
                            (next_step(&card, &tx.diagnose(card_ref)?))
                        }
                    }
                    @if let (true, Some(shown)) = (is_in_review, &shown) { (verdict(&card, shown, outdated.is_some())) }
                    (other_comments(tx, name)?)
                    (checks(&card, tx.runs(card_ref)?.first()))
                    @if shown.as_ref().is_some_and(|shown| shown.git_sha.is_some()) {
                        #asked .stack.roomy data-keep { (what_was_asked(&card)) }
                    }
                }
            }
        }
    };
    frame(tx, &format!("{name} review"), content)
}

/// What is under review: the card's change, or its text and tasks if it has no commit.
fn subject(tx: &ReadTx, card: &CardView, since: &Since) -> Result<Markup> {
    let name = &card.summary.card_ref;
    let Some(commit) = &card.summary.git_sha else {
        return Ok(html! { .panel.stack.roomy { (what_was_asked(card)) (tasks(card)) } });
    };
    let commit = commit.short();
    if let (false, Some(landed)) = (card.has_a_diff, &card.summary.landed_sha) {
        let remark = html! { "It landed as " code { (landed.short()) } "." };
        return Ok(empty("The board no longer keeps this change", remark));
    }
    if !card.has_a_diff {
        let remark = html! {
            "The board has no diff of the card's commit " code { (commit) } ", so it cannot be approved. "
            "A runner sends it after the card's next step. If the card is in review, request changes to have that happen."
        };
        return Ok(empty("This change cannot be shown", remark));
    }
    let (whole, newer) = tx.whole_and_new(name.as_str(), since)?;
    let here = card_url(name, "/review");
    let last_reviewed = tx.last_reviewed(card.summary.id)?;
    let start = newer.as_ref().map(|newer| &newer.base_sha);
    let is_since_the_review =
        start.zip(last_reviewed.as_ref()).is_some_and(|(start, reviewed)| start == reviewed);
    Ok(html! {
        .row {
            @if last_reviewed.is_some() || start.is_some() {
                nav.segments aria-label="What to show" {
                    a href=(here) aria-current=[start.is_none().then_some("page")] { "Whole change" }
                    @if last_reviewed.is_some() {
                        a href={ (here) "?since_review=1" } aria-current=[is_since_the_review.then_some("page")] { "Since your last review" }
                    }
                    @if let (Some(start), false) = (start, is_since_the_review) {
                        a href={ (here) "?since=" (start) } aria-current="page" { "Since " (text::short_sha(start.as_str())) }
                    }
                }
            } @else { h2 { "The whole change" } }
            span.quiet { "at " code { (commit) } }
        }
        @if *since != Since::Base && newer.is_none() {
            p.banner { "The board has no diff from what you last saw, so this is the whole change." }
        }
        @match &newer {
            Some(newer) => { (diff::files(name, newer)) (diff::other_files(&whole, newer)) }
            None => (diff::files(name, &whole)),
        }
    })
}

/// The banner that says how the card differs from what the page shows, if it does.
fn outdated(tx: &ReadTx, card: &CardView, shown: &Shown) -> Result<Option<Markup>> {
    let summary = &card.summary;
    if shown.fingerprint == card.fingerprint {
        return Ok(None);
    }
    let here = card_url(&summary.card_ref, "/review");
    let has_landed = summary.landed_sha.is_some();
    let git_sha = shown.git_sha.as_ref();
    if let Some(commit) = git_sha
        && has_a_newer_commit(tx, summary, commit)?
    {
        let news = if has_landed {
            "A newer commit than this diff has landed."
        } else {
            "The card has a newer commit than this diff."
        };
        let link = format!("{here}?since={commit}");
        return Ok(Some(notice(news, &link, "Show what is new")));
    }
    let has_a_diff = tx.has_a_diff(summary.id, git_sha)?;
    let at_the_shown_commit = Subject { git_sha, has_a_diff, ..card.subject() };
    let has_changed = git_sha.is_some() != summary.git_sha.is_some()
        || shown.fingerprint != at_the_shown_commit.fingerprint();
    if has_landed || !has_changed {
        return Ok(None);
    }
    Ok(Some(notice(
        "The card has changed since you opened this page.",
        &here,
        "Show it as it is now",
    )))
}

/// Whether the card has gone past a commit. Ship makes commits too, but nothing in those is new.
fn has_a_newer_commit(tx: &ReadTx, summary: &CardSummary, shown: &CommitId) -> Result<bool> {
    let Some(current) = &summary.git_sha else { return Ok(false) };
    if current == shown {
        return Ok(false);
    }
    if summary.status == Status::InReview {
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

fn verdict(card: &CardView, shown: &Shown, is_outdated: bool) -> Markup {
    let name = &card.summary.card_ref;
    let seen = decides_on(shown.git_sha.as_ref(), &shown.fingerprint);
    html! {
        section #verdict .panel.stack aria-label="Your verdict" {
            form #reject .stack data-api=(post(name, "reject")) {
                textarea name="note" rows="3" aria-label="What should change"
                    placeholder={ "What should change?" @if card.has_a_diff { " Press a line's number to comment on it." } } {}
                input type="hidden" name="comments" data-as="json" value="[]";
                (seen)
            }
            @if !card.lacks_its_diff() { form #approve data-api=(post(name, "approve")) { (seen) } }
            .row {
                button form="reject" { "Request changes" }
                @if !card.lacks_its_diff() { button.end.primary[!is_outdated] form="approve" { "Approve" } }
            }
        }
    }
}

/// The place where `scripts/review.js` puts this person's drafts that are on no line of the diff.
fn other_comments(tx: &ReadTx, name: &CardRef) -> Result<Markup> {
    let owner = format!("{} {}", tx.info().id, tx.reviewer()?);
    Ok(html! {
        section #other-comments .stack data-keep data-ref=(name) data-owner=(owner) hidden {
            h2 { "Your other comments" }
            p.quiet { "You wrote them on another diff of this card. They go with Request changes too." }
        }
    })
}

/// The last word of each node in the latest run.
fn checks(card: &CardView, run: Option<&RunView>) -> Markup {
    let attempts = run.map_or(&[][..], |run| &run.attempts);
    let last_words = attempts.iter().filter(|one| {
        attempts
            .iter()
            .rfind(|other| other.node_key == one.node_key)
            .is_some_and(|last| last.id == one.id)
    });
    html! {
        @if !attempts.is_empty() {
            section #checks .stack {
                h2 { "Checks" }
                @for attempt in last_words.filter(|attempt| attempt.runner.is_some()) {
                    .row {
                        a.grow href={ (card_url(&card.summary.card_ref, "/run")) "#attempt-" (attempt.id) } {
                            (attempt.node_key)
                        }
                        @if let Some(ended) = attempt.outcome { (outcome(ended)) }
                    }
                    @if attempt.node_type == NodeType::Agent && attempt.detail.is_some() { .quiet.stack { (output::of_attempt(attempt)) } }
                }
            }
        }
    }
}

impl Shown {
    /// What a fresh page shows of a card, unless there is nothing to review yet.
    fn of(card: &CardView) -> Option<Shown> {
        if card.summary.git_sha.is_none() && card.summary.status != Status::InReview {
            return None;
        }
        Some(Shown { git_sha: card.summary.git_sha.clone(), fingerprint: card.fingerprint.clone() })
    }
}

impl fmt::Display for Shown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.git_sha.as_ref().map_or("", CommitId::as_str), self.fingerprint)
    }
}

impl FromStr for Shown {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Shown, Self::Err> {
        let (commit, fingerprint) =
            text.split_once('.').ok_or("it needs a commit, a dot and a fingerprint")?;
        let git_sha = match commit {
            "" => None,
            commit => Some(commit.parse().map_err(|_| "it needs a commit's id in full")?),
        };
        Ok(Shown { git_sha, fingerprint: fingerprint.to_owned() })
    }
}
