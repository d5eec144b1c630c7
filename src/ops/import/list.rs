//! A Markdown list: each item's first line is a title, and what is under it the description.

use std::sync::LazyLock;

use pulldown_cmark::{Event, Parser, Tag, TagEnd};
use regex::Regex;

use super::{Reading, filled};
use crate::model::api::requests::ImportedCard;
use crate::model::text::{self, one_line};

pub const NO_LIST: &str = "it has no list. Begin each card's line with \"- \"";

/// A word processor's bullet, or a space after a marker that is not the plain one.
static PASTED_MARKER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^([ \t]*)(?:[•◦▪–][\s&&[^\n]]+|[-*+]\x{a0})").expect("a valid pattern")
});
static MARKER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^\s*(?:[-*+]|\d+[.)])\s*(?:\[([ xX])\]\s)?").expect("a valid pattern")
});

pub fn read(text: &str) -> Option<Reading> {
    let text = dedent(&PASTED_MARKER.replace_all(text, "$1- "));
    let (mut depth, mut items) = (0, Vec::new());
    for (event, range) in
        Parser::new_ext(&text, pulldown_cmark::Options::ENABLE_YAML_STYLE_METADATA_BLOCKS)
            .into_offset_iter()
    {
        match event {
            Event::Start(Tag::Item) if depth == 1 => items.push(&text[range]),
            Event::Start(Tag::List(_)) => depth += 1,
            Event::Start(Tag::BlockQuote(_)) => depth += 2,
            Event::End(TagEnd::List(_)) => depth -= 1,
            Event::End(TagEnd::BlockQuote(_)) => depth -= 2,
            _ => {}
        }
    }
    let (mut reading, mut ticked) = (Reading::default(), 0);
    for item in &items {
        let marker = MARKER.captures(item)?;
        let rest = &item[marker[0].len()..];
        let (title, description) = rest.split_once('\n').unwrap_or((rest, ""));
        if marker.get(1).is_some_and(|tick| tick.as_str() != " ") {
            ticked += 1;
        } else if !title.trim().is_empty() {
            reading.cards.push(ImportedCard {
                title: one_line(title),
                description: filled(&dedent(description)),
                ..ImportedCard::default()
            });
        }
    }
    reading.left_out.extend((ticked > 0).then(|| {
        format!("Left out {}, with all that is under them.", text::count(ticked, "ticked item"))
    }));
    (!items.is_empty()).then_some(reading)
}

fn dedent(text: &str) -> String {
    let indents = text
        .lines()
        .filter(|line| !line.trim().is_empty())
        .map(|line| line.len() - line.trim_start_matches([' ', '\t']).len());
    let indent = indents.min().unwrap_or(0);
    text.lines()
        .map(|line| format!("{}\n", line.get(indent..).unwrap_or_default().trim_end()))
        .collect()
}
