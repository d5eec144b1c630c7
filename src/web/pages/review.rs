//! A card's change, beside what was asked for and what the checks said.

use maud::{Markup, html};

use super::diff;
use super::next_step::next_step;
use crate::board::{Error, Result, Tx};
use crate::model::card::Status;
use crate::model::flow::NodeType;
use crate::model::refusal::Code;
use crate::model::text;
use crate::model::views::{CardView, RunView};
use crate::web::frame::frame;
use crate::web::markdown::markdown;
use crate::web::output;
use crate::web::parts::{card_head, card_url, empty, outcome, post};

/// `shown` is the commit whose diff the page already has. The diff never changes under a reviewer,
/// and Approve stays tied to it.
pub fn page(tx: &Tx, card_ref: &str, since_review: bool, shown: Option<&str>) -> Result<String> {
    let card = tx.card_view(card_ref)?;
    let (face, name) = (&card.face, &card.face.card_ref);
    let here = card_url(name, "/review");
    let change = match shown.is_none().then(|| tx.diff(name, since_review)).transpose() {
        Err(Error::Refused(refusal)) if refusal.code == Code::NotFound => None,
        diff => diff?.map(|view| view.change),
    };
    let commit = shown.or(change.as_ref().map(|change| change.git_sha.as_str()));
    let content = html! {
        .page {
            (card_head(face, "Review"))
            .split {
                .stack {
                    @if commit.is_some() && commit != face.git_sha.as_deref() && face.landed_sha.is_none() {
                        p #outdated .banner.wait {
                            span {
                                "The card has a newer commit than this diff. "
                                a href={ (here) "?since_review=1" } { "Show what is new" }
                            }
                        }
                    }
                    // The side panel has the open ones.
                    @for alarm in card.alarms.iter().filter(|alarm| alarm.is_acknowledged) {
                        p.banner.wait { (alarm.describe()) }
                    }
                    @for other in &card.overlaps {
                        p.banner.wait {
                            span {
                                a href=(card_url(&other.card_ref, "/review")) { (other.card_ref) }
                                " also changes " (other.paths.join(", ")) "."
                            }
                        }
                    }
                    @if let Some(commit) = commit {
                        #scope .row {
                            @if face.reviewed_sha.is_some() {
                                nav.segments aria-label="What to show" {
                                    a href=(here) aria-current=[(!since_review).then_some("page")] { "Whole change" }
                                    a href={ (here) "?since_review=1" } aria-current=[since_review.then_some("page")] { "Since the last review" }
                                }
                            } @else { h2 { "The whole change" } }
                            span.quiet { "at " code { (text::short_sha(commit)) } }
                        }
                        #diff .stack data-keep data-shown=(commit) data-ref=(name) { @if let Some(change) = &change { (diff::files(change)) } }
                    } @else if face.status == Status::InReview {
                        .panel.stack.roomy { (what_was_asked(&card)) }
                    } @else {
                        (empty("There is no change to show", html! { "Its commits come here as soon as an agent has made one." }))
                    }
                }
                aside.stack.roomy.sticky aria-label="The review" {
                    @if face.status != Status::InReview || face.has_an_alarm {
                        section #state .panel.stack aria-label="Where it stands" {
                            (next_step(&card, &tx.diagnose(name)?))
                        }
                    }
                    @if face.status == Status::InReview { (verdict(name, commit)) }
                    (checks(&card, tx.runs(name)?.first()))
                    @if commit.is_some() { (what_was_asked(&card)) }
                }
            }
        }
    };
    frame(tx, &format!("{name} review"), content)
}

fn what_was_asked(CardView { text, .. }: &CardView) -> Markup {
    html! {
        @for (heading, body) in [("Acceptance criteria", &text.acceptance_criteria), ("Spec", &text.spec), ("Description", &text.description), ("Plan", &text.plan)] {
            @if let Some(body) = body { section.stack { h2 { (heading) } (markdown(body)) } }
        }
    }
}

fn verdict(name: &str, commit: Option<&str>) -> Markup {
    html! {
        section #verdict .panel.stack aria-label="Your verdict" {
            form #reject .stack data-api=(post(name, "reject")) {
                textarea name="note" rows="3" required aria-label="What should change"
                    placeholder={ "What should change?" @if commit.is_some() { " Press a line's number to comment on it." } } {}
                input type="hidden" name="comments" data-as="json" value="[]";
            }
            form #approve data-api=(post(name, "approve")) { @if let Some(commit) = commit { input type="hidden" name="git_sha" value=(commit); } }
            .row { button form="reject" { "Request changes" } button.primary.end form="approve" { "Approve" } }
        }
    }
}

/// The last word of each node in the latest run.
fn checks(card: &CardView, run: Option<&RunView>) -> Markup {
    let attempts = run.map_or(&[][..], |run| &run.node_executions);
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
                        a.grow href={ (card_url(&card.face.card_ref, "/run")) "#attempt-" (attempt.id) } {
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
