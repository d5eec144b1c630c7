//! Why a card waits, and what a person can do about it there and then.

use maud::{Markup, html};

use crate::model::card::Status;
use crate::model::diagnosis::{Diagnosis, Verdict};
use crate::model::text;
use crate::model::timeline::{EntryType, Question};
use crate::model::views::{CardFace, CardView, EntryView};
use crate::web::markdown::markdown;
use crate::web::output::printed;
use crate::web::parts::{card_url, hand_to_the_agent, post, sentence};

pub fn next_step(card: &CardView, why: &Diagnosis) -> Markup {
    let face = &card.face;
    let asked = open_questions(&card.timeline);
    match face.status {
        _ if face.has_an_alarm && !face.archived => alarm(&face.card_ref, why),
        Status::NeedsInput if !asked.is_empty() => questions(&face.card_ref, &asked),
        Status::InReview => review(face),
        _ => html! {
            p { (sentence(&why.detail)) }
            @if let Some(output) = last_output(why) { (printed(output)) }
            (remedy(&face.card_ref, why))
        },
    }
}

/// Those asked since the card was last answered, started or resumed.
fn open_questions(timeline: &[EntryView]) -> Vec<Question> {
    let last_move = timeline.iter().rposition(|entry| {
        matches!(entry.kind, EntryType::Answer | EntryType::RunStarted | EntryType::RunResumed)
    });
    let in_free_text = |entry: &EntryView| Question {
        prompt: entry.text().to_owned(),
        options: Vec::new(),
        allow_text: true,
    };
    timeline[last_move.unwrap_or(0)..]
        .iter()
        .filter(|entry| entry.kind == EntryType::Question)
        .flat_map(|entry| entry.questions.clone().unwrap_or_else(|| vec![in_free_text(entry)]))
        .collect()
}

/// All but the first line of the run's last words.
fn last_output(why: &Diagnosis) -> Option<&str> {
    let words = why.evidence["last_words"].as_array()?.last()?.as_str()?;
    words.split_once('\n').map(|(_, rest)| rest.trim())
}

fn alarm(name: &str, why: &Diagnosis) -> Markup {
    html! {
        p.banner.bad { (why.detail) }
        @if let Some(fix) = &why.fix { p { (sentence(fix)) } }
        form data-api=(post(name, "acknowledge")) { button.primary { "Acknowledge" } }
    }
}

fn review(face: &CardFace) -> Markup {
    let name = &face.card_ref;
    html! {
        .row {
            p { "It waits for a review, in " (face.stage) "." }
            a.button.end href=(card_url(name, "/review")) { @if face.git_sha.is_some() { "Review the change" } @else { "Read it" } }
            form data-api=(post(name, "approve")) {
                @if let Some(commit) = &face.git_sha { input type="hidden" name="git_sha" value=(commit); }
                button.primary { "Approve" }
            }
        }
    }
}

/// The diagnosis's fix: as a button where there is one for it, and otherwise in words.
fn remedy(name: &str, why: &Diagnosis) -> Markup {
    // A refusal may name the command too, as in "Run `relay retry RLY-1 --at NODE`".
    let may_retry = why.fix.as_ref().is_some_and(|fix| fix.starts_with("relay retry"));
    html! {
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
            (hand_to_the_agent(name))
        } @else if let Some(fix) = &why.fix {
            p.quiet { "Next: " (sentence(fix)) }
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
