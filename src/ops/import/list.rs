//! A Markdown list: each item's first line is a title, and what is under it the description.

use std::sync::LazyLock;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use regex::Regex;

use super::parsed::{ParsedCards, non_blank};
use crate::model::api::requests::ImportedCard;
use crate::model::text::{self, one_line};

/// A word processor's bullet, or a space after a marker that is not the plain one.
static PASTED_MARKER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^([ \t]*)(?:[•◦▪–][\s&&[^\n]]+|[-*+]\x{a0})").expect("a valid pattern")
});
/// The start of a list's item. It captures what is in its tick box, if it has one.
static MARKER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^\s*(?:[-*+]|\d+[.)])\s*(?:\[([ xX])\]\s)?").expect("a valid pattern")
});

/// Reads the cards, if the text has a list.
pub fn read(text: &str) -> Option<ParsedCards> {
    let text = dedent(&PASTED_MARKER.replace_all(text, "$1- "));
    let items = top_level_items(&text);
    if items.is_empty() {
        return None;
    }
    let mut parsed = ParsedCards::default();
    let mut ticked = 0;
    for item in items {
        let marker = MARKER.captures(item)?;
        let rest = &item[marker[0].len()..];
        let (title, description) = rest.split_once('\n').unwrap_or((rest, ""));
        if marker.get(1).is_some_and(|tick| tick.as_str() != " ") {
            ticked += 1;
        } else if !title.trim().is_empty() {
            parsed.cards.push(ImportedCard {
                title: one_line(title),
                description: non_blank(&dedent(description)),
                ..ImportedCard::default()
            });
        }
    }
    if ticked > 0 {
        let ticked = text::count(ticked, "ticked item");
        parsed.notes.push(format!("Left out {ticked}, with all that is under them."));
    }
    Some(parsed)
}

/// The source of each item that is in no other item, and in no quotation.
fn top_level_items(text: &str) -> Vec<&str> {
    let mut items = Vec::new();
    let mut open_lists = 0;
    let mut open_quotes = 0;
    let parser = Parser::new_ext(text, Options::ENABLE_YAML_STYLE_METADATA_BLOCKS);
    for (event, range) in parser.into_offset_iter() {
        match event {
            Event::Start(Tag::Item) if open_lists == 1 && open_quotes == 0 => {
                items.push(&text[range])
            }
            Event::Start(Tag::List(_)) => open_lists += 1,
            Event::End(TagEnd::List(_)) => open_lists -= 1,
            Event::Start(Tag::BlockQuote(_)) => open_quotes += 1,
            Event::End(TagEnd::BlockQuote(_)) => open_quotes -= 1,
            _ => {}
        }
    }
    items
}

/// Removes the indent that all lines share.
fn dedent(text: &str) -> String {
    let indent_of = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let lines_with_text = text.lines().filter(|line| !line.trim().is_empty());
    let indent = lines_with_text.map(indent_of).min().unwrap_or(0);
    let mut dedented = String::new();
    for line in text.lines() {
        dedented += line.get(indent..).unwrap_or_default().trim_end();
        dedented.push('\n');
    }
    dedented
}
