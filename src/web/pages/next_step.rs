//! Why a card waits, and what a person can do about it there and then.

use maud::{Markup, html};
use serde_json::json;

use crate::model::api::views::{CardView, EntryView};
use crate::model::card::Status;
use crate::model::card::diagnosis::{Diagnosis, Verdict};
use crate::model::card::timeline::{EntryType, Question};
use crate::model::ids::{CommitId, EntryId};

use crate::web::markdown::markdown;
use crate::web::output::printed;
use crate::web::parts::{card_url, hand_to_the_agent, post, sentence};

pub fn next_step(card: &CardView, why: &Diagnosis) -> Markup {
    let summary = &card.summary;
    let asked = open_questions(&card.timeline);
    match summary.status {
        _ if summary.has_an_alarm && !summary.archived => alarm(card, why),
        Status::NeedsInput if !asked.is_empty() => questions(card, &asked),
        Status::InReview => review(card, why),
        _ => html! {
            p { (sentence(&why.detail)) }
            @if let Some(output) = last_output(why) { (printed(output)) }
            (remedy(card, why))
        },
    }
}

/// The fields by which a form says what its review was of.
pub fn decides_on(git_sha: Option<&CommitId>, fingerprint: &str) -> Markup {
    html! {
        @if let Some(commit) = git_sha { input type="hidden" name="git_sha" value=(commit); }
        input type="hidden" name="fingerprint" value=(fingerprint);
    }
}

/// The entries that have asked something since the card was last answered, started or resumed.
fn open_questions(timeline: &[EntryView]) -> Vec<&EntryView> {
    let last_move = timeline.iter().rposition(|entry| {
        matches!(entry.kind, EntryType::Answer | EntryType::RunStarted | EntryType::RunResumed)
    });
    let since = &timeline[last_move.unwrap_or(0)..];
    since.iter().filter(|entry| entry.kind == EntryType::Question).collect()
}

fn questions_in(entry: &EntryView) -> Vec<Question> {
    entry.questions.clone().unwrap_or_else(|| {
        vec![Question { prompt: entry.text().to_owned(), options: Vec::new(), allow_text: true }]
    })
}

/// What an entry says besides its list of questions, such as a warning.
fn remark_in(entry: &EntryView) -> Option<&str> {
    let list = Question::written_out(entry.questions.as_ref()?);
    let remark = entry.text().strip_suffix(&list).unwrap_or(entry.text()).trim();
    (!remark.is_empty()).then_some(remark)
}

/// What an answer from this page is to. No entry has the default id, so that answers nothing later.
fn question_id(card: &CardView) -> EntryId {
    card.question_id.unwrap_or_default()
}

fn answers_the_question(card: &CardView) -> Markup {
    html! { input type="hidden" name="question_id" data-as="json" value=(question_id(card)); }
}

/// All but the first line of the run's last words.
fn last_output(why: &Diagnosis) -> Option<&str> {
    let words = why.evidence["last_words"].as_array()?.last()?.as_str()?;
    words.split_once('\n').map(|(_, rest)| rest.trim())
}

fn alarm(card: &CardView, why: &Diagnosis) -> Markup {
    html! {
        p.banner.bad { (why.detail) }
        @if let Some(fix) = &why.fix { p { (sentence(fix)) } }
        form data-api=(post(&card.summary.card_ref, "acknowledge")) {
            @if let Some(newest) = card.alarms.last() { input type="hidden" name="git_sha" value=(newest.git_sha); }
            button.primary { "Acknowledge" }
        }
    }
}

/// `scripts/approvals.js` swaps Approve for the notice, if the card changes while the page is open.
fn review(card: &CardView, why: &Diagnosis) -> Markup {
    let summary = &card.summary;
    let name = &summary.card_ref;
    let commit = summary.git_sha.as_ref();
    if card.lacks_its_diff() {
        return html! {
            .row { p { (why.detail) } a.button.end href=(card_url(name, "/review")) { "Open Review" } }
        };
    }
    html! {
        .row data-approves=(name) data-parts=(json!(card.subject().parts())) {
            p {
                "It waits for a review, in " (summary.stage)
                @if let Some(commit) = commit { ", at " code { (commit.short()) } }
                ". "
                strong data-changed role="status" hidden { "It has changed since you opened this page." }
            }
            a.button.end href=(card_url(name, "/review")) { @if commit.is_some() { "Review the change" } @else { "Read it" } }
            form data-api=(post(name, "approve")) {
                (decides_on(commit, &card.fingerprint))
                button.primary { "Approve" }
            }
        }
    }
}

/// The diagnosis's fix: as a button where there is one for it, and otherwise in words.
fn remedy(card: &CardView, why: &Diagnosis) -> Markup {
    let name = &card.summary.card_ref;
    // A refusal may name the command too, as in "Run `relay retry RLY-1 --at NODE`".
    let may_retry = why.fix.as_ref().is_some_and(|fix| fix.starts_with("relay retry"));
    html! {
        @if may_retry {
            .row {
                form data-api=(post(name, "retry")) { button.primary { "Retry" } }
                @if why.verdict == Verdict::BlockedOnInput {
                    form.row.grow id={ "advice-" (name) "-" (question_id(card)) } data-api=(post(name, "answer")) {
                        (answers_the_question(card))
                        input.grow name="answer" required placeholder="Or give advice" aria-label="Advice";
                        button { "Retry with advice" }
                    }
                }
            }
        } @else if let Some(stage) = why.evidence["next_stage"].as_str() {
            form data-api=(post(name, "move")) { input type="hidden" name="stage" value=(stage); button.primary { "Move to " (stage) } }
        } @else if why.verdict == Verdict::OwnedByHuman {
            (hand_to_the_agent(name))
        } @else if let Some(fix) = &why.fix {
            p.quiet { "Next: " (sentence(fix)) }
        }
    }
}

/// One at a time, in `scripts/card.js`. They go back as one answer.
fn questions(card: &CardView, entries: &[&EntryView]) -> Markup {
    let name = &card.summary.card_ref;
    let asked: Vec<_> = entries.iter().flat_map(|entry| questions_in(entry)).collect();
    html! {
        form.stack id={ "answer-" (name) "-" (question_id(card)) } data-api=(post(name, "answer")) data-stepper data-keep {
            input type="hidden" name="answer";
            (answers_the_question(card))
            @for remark in entries.iter().filter_map(|entry| remark_in(entry)) { (markdown(remark)) }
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
