//! One card, and its tasks, attachments and earlier texts.

use itertools::Itertools;

use super::layout::{indent, local, or_if_empty, table};
use super::style::{BAD, QUIET, STRONG, WAITING, paint};
use super::timeline::timeline;
use super::why::why;
use crate::model::api::views::{CardSummary, CardView, Dependency, OverlappingCard, StackedCard};
use crate::model::card::diagnosis::Diagnosis;
use crate::model::card::review_comment::ReviewComment;
use crate::model::card::text_version::TextVersion;
use crate::model::card::{Attachment, CardStatus, OwnerKind, Task};
use crate::model::text;

const PREVIEW_CHARS: usize = 50;

pub fn card(view: &CardView, diagnosis: Option<&Diagnosis>) -> String {
    let heading = paint(STRONG, format!("{}  {}", view.summary.card_ref, view.summary.title));
    let mut page = format!("{heading}\n\n{}\n", facts(view));
    for notice in notices(view, diagnosis) {
        page += &format!("\n{notice}\n");
    }
    page + &sections(view)
}

/// Says in a few words where a card stands.
pub fn state(card: &CardSummary) -> String {
    let mut parts = Vec::new();
    if card.has_an_alarm {
        parts.push(paint(BAD, "alarm"));
    }
    if let Some(status) = status(card) {
        parts.push(status);
    }
    let progress = &card.sub_task_progress;
    if progress.total > 0 {
        parts.push(format!("{}/{} tasks", progress.done, progress.total));
    }
    if card.active_owner == Some(OwnerKind::Human) {
        parts.extend(card.owners.iter().map(|owner| owner.name.clone()));
    }
    parts.join(" · ")
}

pub fn overlap(other: &OverlappingCard) -> String {
    format!("{} also changes {}.", other.card_ref, text::some_of(&other.paths))
}

/// A chain of cards, from the bottom up.
pub fn stack(cards: &[StackedCard]) -> String {
    let row = |card: &StackedCard| {
        let parent = card.on.as_ref().map_or(String::new(), |parent| format!("on {parent}"));
        [card.card_ref.to_string(), paint(QUIET, parent), card.state(), card.title.clone()]
    };
    or_if_empty(table(cards.iter().map(row)), "The card is in no stack.")
}

pub fn tasks(tasks: &[Task]) -> String {
    let row = |task: &Task| {
        let checkbox = if task.done { "[x]" } else { "[ ]" };
        [checkbox.to_owned(), task.id.to_string(), task.title.clone()]
    };
    or_if_empty(table(tasks.iter().map(row)), "The card has no tasks.")
}

pub fn task(task: Task) -> String {
    let row = tasks(std::slice::from_ref(&task));
    match task.body {
        Some(body) => format!("{row}\n\n{body}"),
        None => row,
    }
}

pub fn attachments(files: &[Attachment]) -> String {
    let row = |file: &Attachment| {
        let kind = if file.mockup { ", mock-up" } else { "" };
        let about = paint(QUIET, format!("{} bytes{kind}", file.size));
        [file.id.to_string(), file.filename.clone(), about]
    };
    or_if_empty(table(files.iter().map(row)), "The card has no mock-ups.")
}

pub fn text_versions(versions: Vec<TextVersion>) -> String {
    let row = |version: &TextVersion| {
        let replaced =
            format!("replaced {} by {}", local(version.replaced_at), version.replaced_by.name);
        [
            version.id.to_string(),
            version.field.label().to_owned(),
            paint(QUIET, replaced),
            text::first_line(&version.text, PREVIEW_CHARS),
        ]
    };
    or_if_empty(table(versions.iter().map(row)), "None of its text has been replaced.")
}

/// A card's chain, with an arrow from each card to one that builds on it.
fn stack_on_one_line(view: &CardView) -> String {
    let mut line = String::new();
    let mut previous = None;
    for card in &view.stack {
        if let Some(parent) = card.on.as_ref().filter(|_| previous.is_some()) {
            line +=
                &if previous == Some(parent) { " → ".into() } else { format!("; {parent} → ") };
        }
        if card.card_ref == view.summary.card_ref {
            line += &paint(STRONG, &card.card_ref);
        } else {
            line += &format!("{} ({})", card.card_ref, card.state());
        }
        previous = Some(&card.card_ref);
    }
    line
}

/// Makes the table at the top of a card, with those rows that have something to say.
fn facts(view: &CardView) -> String {
    let card = &view.summary;
    let mut rows = Vec::new();
    let mut add = |name: &str, value: &str| rows.push([paint(QUIET, name), value.to_owned()]);
    add("Stage", &format!("{}  {}", card.stage, state(card)));
    if !card.owners.is_empty() {
        add("Owner", &card.owners.iter().map(|owner| &owner.name).join(", "));
    }
    if let Some(tried) = &card.try_of {
        add("Try of", tried.as_str());
    }
    if let Some(agent) = &card.agent {
        add("Agent", agent);
    }
    if let Some(agents) = view.who_did_what() {
        add("Work by", &agents);
    }
    if let Some(tag) = &card.tag {
        add("Tag", tag);
    }
    if let Some(source) = &view.source {
        add("Source", &[&source.key].into_iter().chain(&source.url).join("  "));
    }
    if let Some(label) = &card.repo_label {
        add("Lands in", label);
    }
    if let Some(branch) = &card.branch {
        add("Branch", branch.as_str());
    }
    if let Some(commit) = &card.git_sha
        && card.landed_sha.is_none()
    {
        add("Commit", commit.short());
    }
    if let Some(evidence) = &view.evidence {
        add("Evidence", &super::evidence::line(evidence));
    }
    if let Some(commit) = &card.approved_sha {
        add("Approved", commit.short());
    }
    if let Some(commit) = &card.landed_sha {
        add("Landed", commit.short());
    }
    if let Some(url) = &card.pr_url {
        add("PR", url);
    }
    if let Some(original) = &view.reverts {
        add("Reverts", original.as_str());
    }
    if let Some(revert) = &view.reverted_by {
        add("Revert", revert.as_str());
    }
    if !view.stack.is_empty() {
        add("Stack", &stack_on_one_line(view));
    }
    if !view.depends_on.is_empty() {
        add("Waits for", &dependencies(&view.depends_on));
    }
    if !view.blocks.is_empty() {
        add("Blocks", &view.blocks.iter().map(|blocked| &blocked.card_ref).join(", "));
    }
    table(rows)
}

fn dependencies(cards: &[Dependency]) -> String {
    let name = |card: &Dependency| {
        if card.satisfied { format!("{} (done)", card.card_ref) } else { card.card_ref.to_string() }
    };
    cards.iter().map(name).join(", ")
}

/// Gives what a reader must not miss: the next step, alarms, and other cards in the same files.
fn notices(view: &CardView, diagnosis: Option<&Diagnosis>) -> Vec<String> {
    let mut notices = Vec::new();
    if let Some(diagnosis) = diagnosis
        && diagnosis.fix.is_some()
    {
        notices.push(why(diagnosis));
    }
    // The diagnosis has told of the open ones.
    for alarm in view.alarms.iter().filter(|alarm| alarm.is_acknowledged) {
        notices.push(paint(WAITING, alarm.describe()));
    }
    for other in &view.overlaps {
        notices.push(paint(WAITING, overlap(other)));
    }
    notices
}

fn sections(view: &CardView) -> String {
    let mut page = String::new();
    let mut add = |heading: &str, body: &str| {
        page += &format!("\n{}\n{}", paint(STRONG, heading), indent(body, 2));
    };
    for (heading, text) in [
        ("Description", &view.text.description),
        ("Spec", &view.text.spec),
        ("Acceptance criteria", &view.text.acceptance_criteria),
        ("Plan", &view.text.plan),
    ] {
        if let Some(text) = text {
            add(heading, text);
        }
    }
    if !view.sub_tasks.is_empty() {
        add("Tasks", &tasks(&view.sub_tasks));
    }
    if !view.attachments.is_empty() {
        add("Attachments", &attachments(&view.attachments));
    }
    if let Some(result) = &view.text.ai_result {
        add("Result", &format!("{result:#}"));
    }
    if !view.review_comments.is_empty() {
        add("Review comments", &view.review_comments.iter().map(review_comment).join(""));
    }
    add("Timeline", &timeline(&view.timeline));
    page
}

fn review_comment(comment: &ReviewComment) -> String {
    let reply = match &comment.reply {
        Some(reply) => format!("Agent: {reply}"),
        None => paint(QUIET, "No reply."),
    };
    let ReviewComment { id, place, body, .. } = comment;
    let place = text::printable_name(place);
    format!("{id}  {place}\n{}{}", indent(body, 4), indent(&reply, 4))
}

/// Words a card's status. One that is only ready has none.
fn status(card: &CardSummary) -> Option<String> {
    let words = match card.status {
        _ if let Some(mut of_tries) = card.label_of_tries() => {
            of_tries.words = text::uncapitalised(&of_tries.words);
            super::style::label(of_tries)
        }
        _ if card.archived => "archived".to_owned(),
        _ if card.done => "done".to_owned(),
        CardStatus::Ready => return None,
        CardStatus::Queued => "queued".to_owned(),
        // A run that a person has taken over still has its node, but nothing is at work there.
        CardStatus::Working if card.active_owner == Some(OwnerKind::Human) => "working".to_owned(),
        CardStatus::Working if card.gone_quiet => paint(WAITING, "gone quiet"),
        CardStatus::Working => match &card.current_node {
            Some(node) => format!("working: {node}"),
            None => "working".to_owned(),
        },
        CardStatus::NeedsInput => paint(WAITING, "needs input"),
        CardStatus::InReview => paint(WAITING, "in review"),
        CardStatus::Failed => match &card.cancelled_by {
            Some(name) => paint(WAITING, format!("cancelled by {name}")),
            None => paint(BAD, "failed"),
        },
    };
    Some(words)
}
