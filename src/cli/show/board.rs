//! The board, the inbox, and other lists of cards.

use super::card::state;
use super::layout::{age, indent, or_if_empty, table, table_lines, terminal_width};
use super::style::{BAD, QUIET, STRONG, WAITING, next_step, paint};
use super::why::why;
use crate::model::api::requests::{ImportRequest, ImportedCard};
use crate::model::api::views::{BoardView, CardSummary, ImportResult, WaitingCard};
use crate::model::card::source::SourceOutcome;
use crate::model::evidence::Evidence;
use crate::model::text;

/// What the ref, stage and state take of a line.
const COLUMNS_BESIDE_A_TITLE: usize = 44;

pub fn board(view: &BoardView, includes_done: bool) -> String {
    let mut page = heading(view) + "\n";
    // One table for all the stages, so that their columns line up.
    let rows = table_lines(
        view.cards.iter().map(|card| [card.card_ref.to_string(), title(card), state(card)]),
    );
    for (index, stage) in view.stages.iter().enumerate() {
        let is_the_last = index + 1 == view.stages.len();
        let count = view.stage_counts.iter().find(|count| count.stage_id == stage.id);
        let mut note = match (stage.wip_limit, count) {
            (Some(limit), Some(count)) => format!("  {}", count.beside(Some(limit))),
            _ if is_the_last && !includes_done => "  shown with --done".to_owned(),
            _ => String::new(),
        };
        if let Some(count) = count
            && count.hidden > 0
        {
            note += &format!("  {} hidden", count.hidden);
        }
        page += &format!("\n{}{}", paint(STRONG, &stage.name), paint(QUIET, note));
        for (card, row) in view.cards.iter().zip(&rows) {
            if card.stage_id == stage.id {
                page += &format!("\n  {row}");
            }
        }
    }
    page
}

fn heading(view: &BoardView) -> String {
    let mut parts = vec![paint(STRONG, &view.board.name)];
    if view.needs_you > 0 {
        let cards = text::count(view.needs_you, "card");
        parts.push(paint(WAITING, format!("{cards} waiting for you: relay inbox")));
    }
    if view.board.paused {
        parts.push(paint(BAD, "paused: relay resume"));
    }
    parts.join(" · ")
}

pub fn matches(cards: Vec<CardSummary>) -> String {
    let row = |card: &CardSummary| {
        [card.card_ref.to_string(), title(card), card.stage.clone(), state(card)]
    };
    or_if_empty(table(cards.iter().map(row)), "No card matches.")
}

/// `hidden` is how many more there are, which a filter has left out.
pub fn inbox(cards: &[WaitingCard], hidden: usize) -> String {
    let mut items: Vec<_> = cards.iter().map(inbox_item).collect();
    if hidden > 0 {
        let cards = text::count(hidden, "card");
        items
            .push(paint(WAITING, format!("The filter hides {cards} waiting for you: relay inbox")));
    }
    or_if_empty(items.join("\n"), "No card waits for an answer, a review or a retry.")
}

fn inbox_item(WaitingCard { card, why: diagnosis, evidence }: &WaitingCard) -> String {
    let card_ref = paint(STRONG, &card.card_ref);
    let waited = paint(QUIET, format!("{}, for {}", card.stage, age(card.status_since)));
    let mut lines = Vec::from_iter(evidence.as_ref().map(super::evidence::line));
    let needs_a_look = evidence.as_ref().is_some_and(Evidence::needs_a_look);
    if needs_a_look && !card.has_an_alarm {
        lines.push(diagnosis.detail.to_string());
        lines.push(next_step(&format!("relay evidence {0}, then relay diff {0}", card.card_ref)));
    } else {
        lines.push(why(diagnosis));
    }
    format!("{card_ref}  {}  {waited}\n{}", title(card), indent(&lines.join("\n"), 2))
}

pub fn stoppage(stopped: &WaitingCard) -> String {
    let WaitingCard { card, why: diagnosis, .. } = stopped;
    let alert = paint(BAD, stopped.heading_of_a_stoppage());
    format!("{alert} {} cannot go on. {}\n\n", card.card_ref, why(diagnosis))
}

/// Shows the cards that an import read, each beside what became of it.
pub fn imported(
    ImportRequest { cards, repo }: &ImportRequest,
    results: &[ImportResult],
    notes: &[String],
    dry_run: bool,
) -> String {
    let mut lines = table_lines(cards.iter().zip(results).map(|(card, it)| import_row(card, it)));
    lines.extend_from_slice(notes);
    let read = text::count(cards.len(), "card");
    let new = text::count(results.iter().filter(|result| result.is_new).count(), "card");
    let deed = if dry_run { "would add" } else { "added" };
    let place = repo.as_ref().map(|name| format!(" to the repository {name}")).unwrap_or_default();
    let mut summary = format!("Read {read}, and {deed} {new}{place}.");
    let updated = results.iter().filter(|it| it.outcome == SourceOutcome::Updated).count();
    if updated > 0 {
        let deed = if dry_run { "Would update" } else { "Updated" };
        summary += &format!(" {deed} {}.", text::count(updated, "card"));
    }
    lines.push(summary);
    lines.join("\n")
}

fn import_row(card: &ImportedCard, result: &ImportResult) -> [String; 3] {
    let card_ref = match &result.card_ref {
        Some(card_ref) => card_ref.to_string(),
        None => "new".to_owned(),
    };
    let title = text::first_line(&result.title, 60);
    let mut notes = Vec::from_iter(card.item.as_ref().map(|item| item.key.clone()));
    let outcome = match result.outcome {
        SourceOutcome::Created => None,
        SourceOutcome::Updated => Some("updated"),
        SourceOutcome::Unchanged => Some("imported before"),
        SourceOutcome::WorkHasBegun => Some("changed, but work on the card has begun"),
        SourceOutcome::EditedHere => Some("changed, but the card has been edited here"),
        SourceOutcome::Followed => Some("left to the poll that follows it"),
    };
    if let Some(outcome) = outcome {
        notes.push(outcome.to_owned());
        return [card_ref, title, notes.join(" · ")];
    }
    if let Some(tag) = &card.tag {
        notes.push(format!("#{tag}"));
    }
    if let Some(stage) = &card.stage {
        notes.push(stage.clone());
    }
    if let Some(description) = card.description.as_ref().filter(|text| !text.is_empty()) {
        notes.push(text::first_line(description, 30));
    }
    [card_ref, title, notes.join(" · ")]
}

/// Gives a card's title, cut to fit the terminal, with its repository and its tag.
fn title(card: &CardSummary) -> String {
    let width = terminal_width().saturating_sub(COLUMNS_BESIDE_A_TITLE).clamp(20, 70);
    let mut title = text::first_line(&card.title, width);
    if let Some(label) = &card.repo_label {
        title += &paint(QUIET, format!(" [{label}]"));
    }
    if let Some(parent) = card.on.as_ref().filter(|_| !card.done) {
        title += &paint(QUIET, format!(" [on {parent}]"));
    }
    if let Some(tag) = &card.tag {
        title += &paint(QUIET, format!(" #{tag}"));
    }
    title
}
