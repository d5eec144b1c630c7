//! Small pieces that several pages show.

use maud::{Markup, html};

use super::markdown::markdown;
use crate::board::Tx;
use crate::model::card::{Holder, Status};
use crate::model::diagnosis::{Diagnosis, Verdict};
use crate::model::run::Outcome;
use crate::model::text;
use crate::model::time::{Time, span};
use crate::model::timeline::{EntryType, Question};
use crate::model::views::{CardFace, CardView};

pub fn card_url(card_ref: &str, tab: &str) -> String {
    format!("/cards/{card_ref}{tab}")
}

/// For `data-api`.
pub fn post(card_ref: &str, verb: &str) -> String {
    format!("POST /api/cards/{card_ref}/{verb}")
}

pub fn age(tx: &Tx, since: Time) -> Markup {
    html! { time datetime=(since) title=(since) { (span(std::time::Duration::from_secs(tx.now().since(since).as_secs())).replace(".0s", "s")) } }
}

/// One of Relay's own messages, in which backticks mark a command or a name.
pub fn sentence(text: &str) -> Markup {
    html! { @for (index, piece) in text.split('`').enumerate() { @if index % 2 == 1 { code { (piece) } } @else { (piece) } } }
}

/// Whose turn it is.
pub fn turn(card: &CardFace) -> Markup {
    let people =
        || card.owners.iter().map(|owner| owner.name.as_str()).collect::<Vec<_>>().join(", ");
    let (tone, words) = match card.status {
        _ if card.archived => ("", "Archived".to_owned()),
        _ if card.done => ("", "Done".to_owned()),
        Status::NeedsInput => ("wait", "Needs input".to_owned()),
        Status::InReview => ("wait", "To review".to_owned()),
        Status::Failed => ("bad", "Failed".to_owned()),
        _ if card.active_owner == Some(Holder::Human) => ("", people()),
        Status::Working if card.gone_quiet => ("wait", "Gone quiet".to_owned()),
        Status::Working => ("live", card.current_node.clone().unwrap_or("Working".to_owned())),
        Status::Queued => ("", "Queued".to_owned()),
        Status::Ready => return html! {},
    };
    html! { span.pill.(tone) { (words) } }
}

pub fn outcome(outcome: Outcome) -> Markup {
    let tone = match outcome {
        Outcome::Succeeded => "good",
        Outcome::Failed => "bad",
        Outcome::NeedsInput | Outcome::Blocked => "wait",
        _ => "",
    };
    html! { span.pill.(tone) { (outcome.as_str().replace('_', " ")) } }
}

/// A button that makes one request with no body.
pub fn action(request: &str, label: &str) -> Markup {
    html! { form data-api=(request) { button { (label) } } }
}

pub fn empty(heading: &str, next_step: Markup) -> Markup {
    html! { .empty { h2 { (heading) } p { (next_step) } } }
}

/// A card's title, and the tabs of its three pages.
pub fn card_head(card: &CardFace, current: &str) -> Markup {
    html! {
        header.card-head {
            p.row.quiet { span { (card.card_ref) } span { (card.stage) } (turn(card)) }
            h1 { (card.title) }
            nav.tabs aria-label="This card" {
                @for (name, tab) in [("Card", ""), ("Run", "/run"), ("Review", "/review")] {
                    a href=(card_url(&card.card_ref, tab)) aria-current=[(name == current).then_some("page")] { (name) }
                }
            }
        }
    }
}

/// Why a card waits, and what a person can do about it there and then.
pub fn next_step(card: &CardView, why: &Diagnosis) -> Markup {
    let (face, name) = (&card.face, &card.face.card_ref);
    let since_it_last_moved = card
        .timeline
        .rsplit(|entry| {
            matches!(entry.kind, EntryType::Answer | EntryType::RunStarted | EntryType::RunResumed)
        })
        .next();
    let asked: Vec<Question> = since_it_last_moved
        .into_iter()
        .flatten()
        .filter(|entry| entry.kind == EntryType::Question)
        .flat_map(|entry| {
            entry.questions.clone().unwrap_or_else(|| {
                vec![Question {
                    prompt: entry.text().to_owned(),
                    options: Vec::new(),
                    allow_text: true,
                }]
            })
        })
        .collect();
    let output = why.evidence["last_words"]
        .as_array()
        .and_then(|words| Some(words.last()?.as_str()?.split_once('\n')?.1.trim()));
    let may_retry = why.fix.as_ref().is_some_and(|fix| fix.contains("relay retry"));
    html! {
        @if face.status == Status::NeedsInput && !asked.is_empty() {
            (questions(name, &asked))
        } @else if face.status == Status::InReview {
            .row {
                p { "It waits for a review, in " (face.stage) "." }
                a.button.end href=(card_url(name, "/review")) { @if face.git_sha.is_some() { "Review the change" } @else { "Read it" } }
                form data-api=(post(name, "approve")) {
                    @if let Some(commit) = &face.git_sha { input type="hidden" name="git_sha" value=(commit); }
                    button.primary { "Approve" }
                }
            }
        } @else {
            p { (sentence(&why.detail)) }
            @if let Some(output) = output { pre.output tabindex="0" { (output) } }
            @if may_retry {
                .row {
                    form data-api=(post(name, "retry")) { button.primary { "Retry" } }
                    @if why.verdict == Verdict::BlockedOnInput {
                        form.row.grow id={ "advice-" (name) } data-api=(post(name, "answer")) {
                            input.grow name="answer" required placeholder="Or give advice" aria-label="Advice";
                            button { "Retry with advice" }
                        }
                    }
                }
            } @else if let Some(stage) = why.evidence["next_stage"].as_str() {
                form data-api=(post(name, "move")) { input type="hidden" name="stage" value=(stage); button.primary { "Move to " (stage) } }
            } @else if why.verdict == Verdict::OwnedByHuman {
                form data-api={ "PATCH /api/cards/" (name) } { input type="hidden" name="owners.0" value="agent"; button { "Hand to the agent" } }
            } @else if let Some(fix) = &why.fix {
                p.quiet { "Next: " (sentence(fix)) }
            }
        }
    }
}

/// One at a time, in `scripts/card.js`. They go back as one answer.
fn questions(name: &str, asked: &[Question]) -> Markup {
    html! {
        form.stack id={ "answer-" (name) "-" (text::digest(format!("{asked:?}"))) } data-api=(post(name, "answer")) data-stepper data-keep {
            input type="hidden" name="answer";
            @for (index, question) in asked.iter().enumerate() {
                fieldset.stack hidden[index > 0] data-prompt=(question.prompt) {
                    legend.quiet { @if asked.len() > 1 { "Question " (index + 1) " of " (asked.len()) } @else { "The agent asks" } }
                    (markdown(&question.prompt))
                    @for option in &question.options {
                        label.choice { input type="radio" name={ "_" (index) } value=(option); (option) }
                    }
                    @if question.allow_text || question.options.is_empty() { textarea rows="2" aria-label="Your answer" placeholder="Your answer" {} }
                    .row {
                        @if index > 0 { button type="button" data-step-back { "Back" } }
                        button.primary { @if index + 1 < asked.len() { "Next" } @else { "Answer" } }
                    }
                }
            }
        }
    }
}
