//! Trello's JSON of a board or of one card, and what its CSV shares with that.

use std::collections::HashMap;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use serde::Deserialize;
use serde_json::{Value, json};

use super::options::ReadOptions;
use super::parsed::{ParsedCards, non_blank};
use super::words;
use crate::model::api::requests::ImportedCard;
use crate::model::card::source::CardSource;
use crate::model::input::{document, limits};
use crate::model::text::{self, one_line};

/// The colour that the CSV puts after each label's name, as in `Bug (red_dark), UI (sky)`.
static LABEL_COLOUR: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\([a-z_]*\)\s*(?:,|$)").expect("a valid pattern"));

#[derive(Deserialize)]
struct Board {
    cards: Vec<Card>,
    #[serde(default)]
    lists: Vec<List>,
    #[serde(default)]
    checklists: Vec<Checklist>,
}

#[derive(Deserialize)]
struct List {
    id: String,
    name: String,
    #[serde(default)]
    closed: bool,
    #[serde(default)]
    pos: f64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Card {
    id: String,
    name: String,
    desc: Option<String>,
    id_list: Option<String>,
    short_url: Option<String>,
    url: Option<String>,
    labels: Option<Vec<Label>>,
    /// It is archived.
    closed: Option<bool>,
    due_complete: Option<bool>,
    is_template: Option<bool>,
    card_role: Option<String>,
    #[serde(default)]
    pos: f64,
}

#[derive(Deserialize)]
struct Label {
    name: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Checklist {
    id_card: String,
    name: String,
    #[serde(default)]
    check_items: Vec<CheckItem>,
    #[serde(default)]
    pos: f64,
}

#[derive(Deserialize)]
struct CheckItem {
    name: String,
    state: String,
    #[serde(default)]
    pos: f64,
}

pub fn is_an_export(json: &Value) -> bool {
    let is_a_board = json.get("cards").is_some() && json.get("lists").is_some();
    is_a_board || json.get("idList").is_some()
}

pub fn read(mut json: Value, options: &ReadOptions) -> Result<ParsedCards, String> {
    if json.get("idList").is_some() {
        let checklists = json.get("checklists").cloned().unwrap_or(json!([]));
        json = json!({"cards": [json], "checklists": checklists});
    }
    let Board { mut cards, lists, mut checklists } = document::from_value(json)?;
    let lists: HashMap<_, _> = lists.iter().map(|list| (&list.id, list)).collect();
    let list_of = |card: &Card| lists.get(card.id_list.as_ref()?).copied();
    let place_of_list = |card: &Card| list_of(card).map_or(0.0, |list| list.pos);
    cards.sort_by(|a, b| {
        place_of_list(a).total_cmp(&place_of_list(b)).then(a.pos.total_cmp(&b.pos))
    });
    checklists.sort_by(|a, b| a.pos.total_cmp(&b.pos));
    let checklists = checklists.iter().into_group_map_by(|checklist| &checklist.id_card);

    let mut parsed = ParsedCards::default();
    let mut left_out = Vec::new();
    let mut open_lists = Vec::new();
    for card in &cards {
        let list = list_of(card);
        if let Some(reason) = why_left_out(card, list, options) {
            left_out.push(reason.to_owned());
            continue;
        }
        open_lists.extend(list.map(|list| list.name.clone()));
        parsed.cards.push(imported(card, checklists.get(&card.id).map_or(&[], Vec::as_slice)));
    }
    parsed.note_finished("card", &left_out);
    parsed.note_open("lists", &open_lists);
    Ok(parsed)
}

/// The source for a card's id and address. Its key is the short name in that address.
pub fn source(id: &str, url: Option<String>) -> CardSource {
    let path = url.as_deref().and_then(|url| url.split_once("/c/"));
    let key = path.and_then(|(_, path)| non_blank(path.split('/').next()?));
    CardSource { identity: format!("trello:{id}"), key: key.unwrap_or_else(|| id.to_owned()), url }
}

/// The first label that has a name. One may be only a colour.
pub fn first_label_in_a_cell(cell: &str) -> Option<String> {
    LABEL_COLOUR.split(cell).find_map(non_blank)
}

fn why_left_out<'a>(card: &Card, list: Option<&'a List>, options: &ReadOptions) -> Option<&'a str> {
    let is_finished = |name: &str| words::is_finished(name) || options.leaves_out(name);
    if card.closed == Some(true) {
        Some("Archived")
    } else if list.is_some_and(|list| list.closed) {
        Some("In an archived list")
    } else if let Some(list) = list.filter(|list| is_finished(&list.name)) {
        Some(&list.name)
    } else if card.due_complete == Some(true) {
        Some("Completed")
    } else if card.is_template == Some(true) {
        Some("Template")
    } else if card.card_role.as_deref() == Some("separator") {
        Some("Separator")
    } else if card.name.trim().is_empty() {
        Some("No title")
    } else {
        None
    }
}

fn imported(card: &Card, checklists: &[&Checklist]) -> ImportedCard {
    let name = one_line(&card.name);
    let title = text::first_line(&name, limits::TITLE_CHARS - 1);
    let mut paragraphs = Vec::new();
    // Trello allows a longer name than a card's title can be.
    if title != name {
        paragraphs.push(name);
    }
    paragraphs.extend(card.desc.as_deref().and_then(non_blank));
    let mut criteria = Vec::new();
    for checklist in checklists.iter().filter(|checklist| !checklist.check_items.is_empty()) {
        if words::plain(&checklist.name) == "acceptance criteria" {
            criteria.push(task_list(checklist));
        } else {
            paragraphs.push(format!("### {}\n\n{}", checklist.name, task_list(checklist)));
        }
    }
    let mut labels = card.labels.iter().flatten();
    ImportedCard {
        title,
        description: Some(paragraphs.join("\n\n")),
        acceptance_criteria: Some(criteria.join("\n")),
        tag: labels.find_map(|label| non_blank(label.name.as_deref()?)),
        item: Some(source(&card.id, card.short_url.clone().or(card.url.clone()))),
        ..ImportedCard::default()
    }
}

fn task_list(checklist: &Checklist) -> String {
    let line = |item: &CheckItem| {
        let tick = if item.state == "complete" { 'x' } else { ' ' };
        format!("- [{tick}] {}", one_line(&item.name))
    };
    checklist.check_items.iter().sorted_by(|a, b| a.pos.total_cmp(&b.pos)).map(line).join("\n")
}
