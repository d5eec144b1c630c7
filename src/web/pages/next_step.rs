//! Why a card waits, and what a person can do about it there and then.

use maud::{Markup, html};
use serde_json::json;

use super::remedy::{advice, answers, go_on_with_tasks, remedies};
use crate::model::api::endpoints;
use crate::model::api::views::{CardView, EntryView};
use crate::model::card::diagnosis::{Diagnosis, Verdict};
use crate::model::card::review::ReviewSubject;
use crate::model::card::timeline::{AuthorType, EntryType, Question};
use crate::model::evidence::Evidence;
use crate::model::ids::CommitId;
use crate::model::remedy::Remedy;
use crate::model::text;
use crate::web::components::card_url;
use crate::web::evidence;
use crate::web::markdown::markdown;
use crate::web::output::printed;

/// The reason and its remedies. A review and a question get forms of their own.
pub fn next_step(card: &CardView, why: &Diagnosis) -> Markup {
    let asked = open_questions(card);
    match why.remedies() {
        [Remedy::Review { .. }] => review(card),
        [Remedy::AddTasks { .. }, Remedy::Answer { card: name, question }] => html! {
            p { "This stage works task by task, so the card needs tasks before it can go on." }
            .row {
                a.button href=(card_url(name, "#add-task")) { "Add tasks" }
                @if has_tasks(card) { (go_on_with_tasks(name, *question)) }
            }
        },
        all @ [Remedy::Retry { .. }] if why.verdict == Verdict::OverBudget => html! {
            p { (why.detail) }
            .row.remedies {
                (remedies(all))
                .for-admins { a.button href="/settings#budgets" { "Raise the budget" } }
            }
        },
        [first @ .., Remedy::Answer { .. } | Remedy::RetryOrAdvise { .. }] if !asked.is_empty() => {
            html! { (remedies(first)) (answer_form(card, &asked)) }
        }
        all @ [Remedy::Acknowledge { .. }] => {
            html! { p.banner.bad { (why.detail) } (remedies(all)) }
        }
        _ => html! {
            p { (why.detail) }
            @if let Some(output) = why.outputs().last() { (printed(output)) }
            @if let Some(fix) = &why.fix { (advice(fix)) }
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

/// `scripts/approvals.js` swaps Approve for the notice, if the card changes while the page is open.
fn review(card: &CardView) -> Markup {
    let name = &card.summary.card_ref;
    let commit = card.summary.git_sha.as_ref();
    let link_label = if commit.is_some() { "Review the change" } else { "Read it" };
    let drafts = card.your_draft_comments;
    let needs_a_look = drafts > 0 || card.evidence.as_ref().is_some_and(Evidence::needs_a_look);
    // A restack leaves the change as it was, so it does not take Approve away.
    let before_restacks =
        ReviewSubject { git_sha: card.restacked_from.last().or(commit), ..card.subject() };
    html! {
        @if let Some(notice) = &card.issue_notice { p.banner.bad { (notice) } }
        @if let Some(evidence) = &card.evidence { (evidence::line(evidence)) }
        .row data-approves=(name) data-parts=(json!(before_restacks.parts())) {
            p {
                "It waits for a review, in " (card.summary.stage)
                @if let Some(commit) = commit { ", at " code { (commit.short()) } }
                ". "
                @if let Some(parent) = card.unlanded_parent() {
                    "It builds on " a href=(card_url(&parent.card_ref, "")) { (parent.card_ref) } ". "
                }
                @if drafts > 0 { "You have not sent " (text::count(drafts, "comment")) ". " }
                strong data-changed role="status" hidden { "It has changed since you opened this page." }
            }
            a.button.end.primary[needs_a_look] href=(card_url(name, "/review")) { (link_label) }
            @if !needs_a_look {
                form data-api=(endpoints::APPROVE_CARD.at(name)) {
                    (decides_on(commit, &card.fingerprint))
                    button.primary { "Approve" }
                }
            }
        }
    }
}

/// Whether a card has tasks, or a plan that they may be taken from.
fn has_tasks(card: &CardView) -> bool {
    !card.sub_tasks.is_empty() || card.text.plan.is_some()
}

fn open_questions(card: &CardView) -> Vec<&EntryView> {
    let open = card.timeline.iter().filter(|entry| card.unanswered.contains(&entry.id));
    open.filter(|entry| entry.kind == EntryType::Question).collect()
}

/// Shows one question at a time, with `scripts/questions.js`. They go back as one answer.
fn answer_form(card: &CardView, entries: &[&EntryView]) -> Markup {
    let name = &card.summary.card_ref;
    let id = format!("answer-{name}-{}", card.question_id.unwrap_or_default());
    let questions: Vec<_> = entries.iter().flat_map(|entry| questions_in(entry)).collect();
    let is_from_relay = entries.iter().all(|entry| entry.author.kind == AuthorType::Relay);
    let heading = if is_from_relay { "Relay asks" } else { "The agent asks" };
    html! {
        form.stack id=(id) data-api=(endpoints::ANSWER_CARD.at(name)) data-stepper data-keep {
            input type="hidden" name="answer";
            (answers(card.question_id))
            @for entry in entries { (remark_in(entry)) }
            @for (index, question) in questions.iter().enumerate() {
                (question_step(question, index, questions.len(), heading))
            }
        }
    }
}

fn questions_in(entry: &EntryView) -> Vec<Question> {
    match &entry.questions {
        Some(questions) => questions.clone(),
        None => {
            let prompt = entry.text().to_owned();
            vec![Question { prompt, options: Vec::new(), allow_text: true }]
        }
    }
}

/// What an entry says before its list of questions, such as a warning.
fn remark_in(entry: &EntryView) -> Markup {
    let (remark, _) = entry.split_prose();
    html! { @if entry.questions.is_some() && !remark.trim().is_empty() { (markdown(remark.trim())) } }
}

fn question_step(question: &Question, index: usize, total: usize, heading: &str) -> Markup {
    let number = index + 1;
    html! {
        fieldset.stack hidden[index > 0] data-prompt=(question.prompt) {
            legend.quiet {
                @if total > 1 { "Question " (number) " of " (total) } @else { (heading) }
            }
            (markdown(&question.prompt))
            @for option in &question.options {
                label.choice { input type="radio" name={ "_" (index) } value=(option); (option) }
            }
            @if question.allow_text || question.options.is_empty() {
                textarea rows="2" aria-label="Your answer" placeholder="Your answer" {}
            }
            .row {
                @if index > 0 { button type="button" data-step-back { "Back" } }
                button.primary { @if number < total { "Next" } @else { "Answer" } }
            }
        }
    }
}
