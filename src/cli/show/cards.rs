//! The board, a card, and lists of cards and tasks.

use super::style::{BAD, QUIET, STRONG, WAITING, paint};
use super::{abridged, age, indent, list, local, table, terminal_width};
use crate::model::api::requests::ImportedCard;
use crate::model::api::views::{
    BoardView, CardSummary, CardView, Dependency, EntryView, Imported, Overlap, TalkTurnView,
    WaitingCard,
};
use crate::model::card::diagnosis::Diagnosis;
use crate::model::card::timeline::{AuthorType, EntryType};
use crate::model::card::{Attachment, OwnerKind, Status, Task};
use crate::model::ids::{BranchName, CardRef, CommitId};
use crate::model::text;

/// What the ref, stage and state take of a line.
const BESIDE_A_TITLE: usize = 44;

pub fn board(view: BoardView, includes_done: bool) -> String {
    let mut page = paint(STRONG, &view.board.name);
    if view.needs_you > 0 {
        let cards = text::count(view.needs_you, "card");
        page += &format!(" · {}", paint(WAITING, format!("{cards} waiting for you: relay inbox")));
    }
    if view.board.paused {
        page += &format!(" · {}", paint(BAD, "paused: relay resume"));
    }
    page.push('\n');
    let rows =
        table(view.cards.iter().map(|card| [card.card_ref.to_string(), title(card), state(card)]));
    for (index, stage) in view.stages.iter().enumerate() {
        let is_counted = |card: &&CardSummary| {
            view.stages.iter().any(|lane| {
                lane.id == card.stage_id
                    && (lane.id == stage.id || lane.parent_id == Some(stage.id))
            })
        };
        let note = match stage.wip_limit {
            Some(limit) => format!("  {} of {limit}", view.cards.iter().filter(is_counted).count()),
            None if index + 1 == view.stages.len() && !includes_done => {
                "  shown with --done".to_owned()
            }
            None => String::new(),
        };
        page += &format!("\n{}{}", paint(STRONG, &stage.name), paint(QUIET, note));
        for (_, row) in view.cards.iter().zip(&rows).filter(|(card, _)| card.stage_id == stage.id) {
            page += &format!("\n  {row}");
        }
    }
    page
}

pub fn matches(cards: Vec<CardSummary>) -> String {
    let rows = cards
        .iter()
        .map(|card| [card.card_ref.to_string(), title(card), card.stage.clone(), state(card)]);
    list(table(rows), "No card matches.")
}

pub fn imported(
    read: &[ImportedCard],
    imported: Vec<Imported>,
    left_out: &[String],
    dry_run: bool,
) -> String {
    let row = |(card, result): (&ImportedCard, &Imported)| {
        let description =
            card.description.as_ref().map(|description| text::first_line(description, 30));
        let notes =
            [card.tag.as_ref().map(|tag| format!("#{tag}")), card.stage.clone(), description];
        let note = if result.is_new {
            notes.into_iter().flatten().collect::<Vec<_>>().join(" · ")
        } else {
            "imported before".to_owned()
        };
        [
            result.card_ref.as_ref().map_or("new", CardRef::as_str).to_owned(),
            text::first_line(&result.title, 60),
            note,
        ]
    };
    let added = text::count(imported.iter().filter(|card| card.is_new).count(), "card");
    let total = format!(
        "Read {}, and {} {added}.",
        text::count(read.len(), "card"),
        if dry_run { "would add" } else { "added" }
    );
    [table(read.iter().zip(&imported).map(row)), left_out.to_vec(), vec![total]].concat().join("\n")
}

pub fn inbox(items: Vec<WaitingCard>) -> String {
    let item = |WaitingCard { card, why: diagnosis }: &WaitingCard| {
        let waited = paint(QUIET, format!("{}, for {}", card.stage, age(card.status_since)));
        format!(
            "{}  {}  {waited}\n{}",
            paint(STRONG, &card.card_ref),
            title(card),
            indent(&why(diagnosis), 2)
        )
    };
    list(items.iter().map(item).collect(), "No card waits for an answer, a review or a retry.")
}

pub fn stoppage(WaitingCard { card, why: diagnosis }: WaitingCard) -> String {
    format!(
        "{} {} cannot go on. {}\n\n",
        paint(BAD, "Work has stopped."),
        card.card_ref,
        why(&diagnosis)
    )
}

pub fn why(diagnosis: &Diagnosis) -> String {
    let fix = diagnosis.fix.as_ref().map(|fix| format!("\n{} {fix}", paint(QUIET, "next:")));
    let last_words = diagnosis.evidence["last_words"].as_array().into_iter().flatten();
    let rest = last_words.filter_map(|words| Some(words.as_str()?.split_once('\n')?.1.trim()));
    let rest: String = rest
        .map(|rest| format!("\n{}", indent(&abridged(rest, "relay card"), 2).trim_end()))
        .collect();
    format!("{}{rest}{}", diagnosis.detail, fix.unwrap_or_default())
}

pub fn card(view: CardView, diagnosis: Option<&Diagnosis>) -> String {
    let (summary, text) = (&view.summary, &view.text);
    let links = |links: &[Dependency]| {
        let link = |link: &Dependency| {
            format!("{}{}", link.card_ref, if link.satisfied { " (done)" } else { "" })
        };
        (!links.is_empty()).then(|| links.iter().map(link).collect::<Vec<_>>().join(", "))
    };
    let short = |sha: &Option<CommitId>| sha.as_ref().map(|sha| sha.short().to_owned());
    let owners: Vec<_> = summary.owners.iter().map(|owner| owner.name.as_str()).collect();
    let facts = [
        ("Stage", Some(format!("{}  {}", summary.stage, state(summary)))),
        ("Owner", (!owners.is_empty()).then(|| owners.join(", "))),
        ("Tag", summary.tag.clone()),
        ("Branch", summary.branch.as_ref().map(BranchName::to_string)),
        ("Commit", short(&summary.git_sha).filter(|_| summary.landed_sha.is_none())),
        ("Approved", short(&summary.approved_sha)),
        ("Landed", short(&summary.landed_sha)),
        ("PR", summary.pr_url.clone()),
        ("Waits for", links(&view.depends_on)),
        ("Blocks", links(&view.blocks)),
    ];
    let facts =
        table(facts.into_iter().filter_map(|(name, value)| Some([paint(QUIET, name), value?])));
    let mut page = format!(
        "{}\n\n{}\n",
        paint(STRONG, format!("{}  {}", summary.card_ref, summary.title)),
        facts.join("\n")
    );
    if let Some(diagnosis) = diagnosis.filter(|diagnosis| diagnosis.fix.is_some()) {
        page += &format!("\n{}\n", why(diagnosis));
    }
    // The diagnosis has told of the open ones.
    for alarm in view.alarms.iter().filter(|alarm| alarm.is_acknowledged) {
        page += &format!("\n{}\n", paint(WAITING, alarm.describe()));
    }
    for line in overlaps(&view.overlaps) {
        page += &format!("\n{}\n", paint(WAITING, line));
    }
    for (heading, body) in [
        ("Description", text.description.clone()),
        ("Spec", text.spec.clone()),
        ("Acceptance criteria", text.acceptance_criteria.clone()),
        ("Plan", text.plan.clone()),
        ("Tasks", (!view.sub_tasks.is_empty()).then(|| tasks(view.sub_tasks.clone()))),
        (
            "Attachments",
            (!view.attachments.is_empty()).then(|| attachments(view.attachments.clone())),
        ),
        ("Result", text.ai_result.as_ref().map(|result| format!("{result:#}"))),
        ("Timeline", Some(view.timeline.iter().map(entry).collect())),
    ] {
        page += &body
            .map(|body| format!("\n{}\n{}", paint(STRONG, heading), indent(&body, 2)))
            .unwrap_or_default();
    }
    page
}

pub fn overlaps(overlaps: &[Overlap]) -> Vec<String> {
    overlaps
        .iter()
        .map(|other| format!("{} also changes {}.", other.card_ref, text::some_of(&other.paths)))
        .collect()
}

pub fn talk(turns: Vec<TalkTurnView>) -> String {
    let turn = |turn: &TalkTurnView| {
        let reply = turn.reply.clone().unwrap_or_else(|| format!("({})", turn.status));
        format!(
            "{}  {}:\n{}{}\n{}",
            paint(QUIET, local(turn.created_at)),
            turn.author,
            indent(&turn.prompt, 4),
            paint(STRONG, "Agent:"),
            indent(&reply, 4)
        )
    };
    list(turns.iter().map(turn).collect(), "Nobody has asked its agent anything.")
}

pub fn tasks(tasks: Vec<Task>) -> String {
    let row = |task: Task| {
        [if task.done { "[x]" } else { "[ ]" }.to_owned(), task.id.to_string(), task.title]
    };
    list(table(tasks.into_iter().map(row)), "The card has no tasks.")
}

pub fn task(task: Task) -> String {
    let body = task.body.as_ref().map(|body| format!("\n\n{body}")).unwrap_or_default();
    tasks(vec![task]) + &body
}

pub fn attachments(files: Vec<Attachment>) -> String {
    let row = |file: Attachment| {
        let kind = format!("{} bytes{}", file.size, if file.mockup { ", mock-up" } else { "" });
        [file.id.to_string(), file.filename, paint(QUIET, kind)]
    };
    list(table(files.into_iter().map(row)), "The card has no mock-ups.")
}

fn entry(entry: &EntryView) -> String {
    let (when, who) = (paint(QUIET, local(entry.inserted_at)), &entry.author.name);
    if entry.kind.is_comment() {
        let receipt = entry.receipt.as_ref().map(|receipt| {
            let session = if receipt.session_kept { "its own session" } else { "a new session" };
            let reply = receipt
                .reply
                .as_ref()
                .map(|reply| format!(" It said: {reply}"))
                .unwrap_or_default();
            indent(&paint(QUIET, format!("Given to {}, in {session}.{reply}", receipt.node)), 4)
        });
        let receipt = receipt.or_else(|| {
            (entry.kind == EntryType::Steer)
                .then(|| indent(&paint(WAITING, "Not given to an agent yet."), 4))
        });
        let kind = entry.kind.as_str().replace('_', " ");
        let is_output =
            entry.kind == EntryType::ChangesRequested && entry.author.kind == AuthorType::Relay;
        let body = if is_output {
            abridged(entry.text(), "relay logs --all")
        } else {
            entry.text().to_owned()
        };
        return format!(
            "{when}  {who}, {kind}:\n{}{}",
            indent(&body, 4),
            receipt.unwrap_or_default()
        );
    }
    let ends_in_output =
        matches!(entry.kind, EntryType::RunFailed | EntryType::RunParked | EntryType::Receipt);
    let text =
        if ends_in_output { abridged(entry.text(), "relay logs") } else { entry.text().to_owned() };
    let (first, rest) = text.split_once('\n').unwrap_or((&text, ""));
    format!("{when}  {who}: {first}\n{}", indent(rest, 4))
}

fn title(card: &CardSummary) -> String {
    let tag = card.tag.as_ref().map(|tag| paint(QUIET, format!(" #{tag}")));
    text::first_line(&card.title, terminal_width().saturating_sub(BESIDE_A_TITLE).clamp(20, 70))
        + &tag.unwrap_or_default()
}

fn state(card: &CardSummary) -> String {
    let status = match card.status {
        _ if card.archived => Some("archived".to_owned()),
        _ if card.done => Some("done".to_owned()),
        Status::Ready => None,
        Status::Queued => Some("queued".to_owned()),
        // A run that a person has taken over still has its node, but nothing is at work there.
        Status::Working if card.active_owner == Some(OwnerKind::Human) => {
            Some("working".to_owned())
        }
        Status::Working if card.gone_quiet => Some(paint(WAITING, "gone quiet")),
        Status::Working => Some(
            card.current_node
                .as_ref()
                .map_or("working".to_owned(), |node| format!("working: {node}")),
        ),
        Status::NeedsInput => Some(paint(WAITING, "needs input")),
        Status::InReview => Some(paint(WAITING, "in review")),
        Status::Failed if let Some(name) = &card.cancelled_by => {
            Some(paint(WAITING, format!("cancelled by {name}")))
        }
        Status::Failed => Some(paint(BAD, "failed")),
    };
    let progress = &card.sub_task_progress;
    let tasks = (progress.total > 0).then(|| format!("{}/{} tasks", progress.done, progress.total));
    let people = card
        .owners
        .iter()
        .filter(|_| card.active_owner == Some(OwnerKind::Human))
        .map(|owner| owner.name.clone());
    let alarm = card.has_an_alarm.then(|| paint(BAD, "alarm"));
    alarm.into_iter().chain(status).chain(tasks).chain(people).collect::<Vec<_>>().join(" · ")
}
