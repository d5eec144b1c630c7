//! Makes cards of a table's rows, by the rules of the tracker that exported it.

use std::sync::LazyLock;

use csv::StringRecord;
use itertools::Itertools;
use regex::Regex;

use super::columns::{Columns, Field, Tracker};
use super::options::ReadOptions;
use super::parsed::{ParsedCards, non_blank};
use super::{jira_markup, trello, words};
use crate::model::api::requests::ImportedCard;
use crate::model::card::source::CardSource;
use crate::model::text::{self, one_line};

/// A key such as `PROJ-12`. A bare number is not one, since every sheet has a row 1.
static KEY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^\w*[^\W\d]\w*-\d+$").expect("a valid pattern"));
/// One of Jira's attachments, which ends with its address. It captures the site's.
static JIRA_ATTACHMENT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^[^\n]*;(https?://[^\s;]+?)/(?:secure|rest/api/\d+)/attachment/\S*$")
        .expect("a valid pattern")
});

const NO_KEYS: &str = "This seems to be Jira's export without its Issue key column, so an issue that \
    has a card already gets a second one. Export it again with that column.";

/// A header with the rows under it.
pub struct Table {
    pub header: StringRecord,
    pub columns: Columns,
    pub rows: Vec<StringRecord>,
}

impl Table {
    pub fn cards(&self, options: &ReadOptions) -> ParsedCards {
        let site = options.site.as_deref().or_else(|| self.site_of_the_attachments());
        let has_keys = self.rows.iter().any(|row| self.item(row, None).is_some());
        // In an export, a row with no key is a spreadsheet's, such as a total.
        let needs_a_key = has_keys && self.columns.tracker.is_some();
        let mut parsed = ParsedCards::default();
        let mut untitled = Vec::new();
        let mut keyless = Vec::new();
        let mut finished = Vec::new();
        let mut statuses = Vec::new();
        for row in &self.rows {
            if self.columns.cell(row, Field::Title).is_empty() {
                untitled.push(line_of(row).to_string());
            } else if needs_a_key && self.item(row, None).is_none() {
                keyless.push(line_of(row).to_string());
            } else if let Some(reason) = self.why_finished(row, options) {
                finished.push(one_line(reason));
            } else {
                statuses.extend(non_blank(&one_line(self.columns.cell(row, Field::Status))));
                parsed.cards.push(self.card(row, site));
            }
        }
        parsed.note_incomplete("line", &untitled, "title");
        parsed.note_incomplete("line", &keyless, "key");
        parsed.note_finished("finished row", &finished);
        match self.columns.tracker {
            Some(Tracker::Trello) => parsed.note_open("lists", &statuses),
            _ => parsed.note_open("statuses", &statuses),
        }
        let unread = self.unread_columns(has_keys);
        if !unread.is_empty() {
            parsed.notes.push(format!("Left out these columns: {}.", text::some_of(&unread)));
        }
        parsed.notes.extend(self.advice_on_links(&parsed.cards));
        if !has_keys && self.has_a_column_of_jiras() {
            parsed.notes.push(NO_KEYS.to_owned());
        }
        parsed
    }

    /// What says that a row is done, cancelled or archived, if anything does.
    fn why_finished<'a>(&self, row: &'a StringRecord, options: &ReadOptions) -> Option<&'a str> {
        let cell = |field| self.columns.cell(row, field);
        let status = cell(Field::Status);
        let category = cell(Field::StatusCategory);
        if options.leaves_out(status) {
            return Some(status);
        }
        // A reopened issue can keep its resolution, and a status can have any name.
        if words::is_an_open_category(category) {
            return None;
        }
        if words::is_resolved(cell(Field::Resolution)) {
            return Some(cell(Field::Resolution));
        }
        if words::is_finished(status) {
            return Some(status);
        }
        if words::is_finished(category) {
            return Some(if status.is_empty() { category } else { status });
        }
        let marks = [
            (Field::Completed, "Completed"),
            (Field::Cancelled, "Cancelled"),
            (Field::Archived, "Archived"),
        ];
        let mark = marks.into_iter().find(|(field, _)| words::is_yes_or_a_date(cell(*field)));
        mark.map(|(_, reason)| reason)
    }

    fn card(&self, row: &StringRecord, site: Option<&str>) -> ImportedCard {
        let cell = |field| self.columns.cell(row, field);
        let item = self.item(row, site);
        // For a row with a key, a blank cell clears what an earlier import wrote.
        let long_text = |field| {
            let text = self.markdown(cell(field));
            if item.is_some() && self.columns.has(field) { Some(text) } else { non_blank(&text) }
        };
        let title = one_line(self.unguarded(cell(Field::Title)));
        let description = long_text(Field::Description);
        let acceptance_criteria = long_text(Field::AcceptanceCriteria);
        let raw_text = one_line(&format!("{} {}", cell(Field::Title), cell(Field::Description)));
        let read = one_line(&format!("{title} {}", description.as_deref().unwrap_or_default()));
        ImportedCard {
            title,
            description,
            acceptance_criteria,
            tag: self.first_label(cell(Field::Labels)),
            stage: non_blank(cell(Field::Stage)),
            source: None,
            item,
            raw_text: (raw_text != read).then_some(raw_text),
        }
    }

    fn item(&self, row: &StringRecord, site: Option<&str>) -> Option<CardSource> {
        let key = self.columns.cell(row, Field::Key);
        let link = non_blank(self.columns.cell(row, Field::Link));
        let (tracker, path) = match self.columns.tracker {
            Some(Tracker::Trello) => return Some(trello::source(&non_blank(key)?, link)),
            Some(Tracker::Jira) => ("jira", "browse"),
            Some(Tracker::Linear) => ("linear", "issue"),
            None => ("sheet", "browse"),
        };
        if !KEY.is_match(key) {
            return None;
        }
        let key = key.to_uppercase();
        let on_the_site = site.map(|site| format!("{}/{path}/{key}", site.trim_end_matches('/')));
        Some(CardSource { identity: format!("{tracker}:{key}"), key, url: link.or(on_the_site) })
    }

    fn markdown(&self, cell: &str) -> String {
        let text = self.unguarded(cell);
        match self.columns.tracker {
            Some(Tracker::Jira) => jira_markup::to_markdown(text),
            _ => text.to_owned(),
        }
    }

    /// A cell without the apostrophe with which an export stops it from being taken for a formula.
    fn unguarded<'a>(&self, cell: &'a str) -> &'a str {
        match cell.strip_prefix('\'') {
            Some(rest)
                if self.columns.tracker.is_some()
                    && rest.starts_with(['=', '+', '-', '@', '<', '>']) =>
            {
                rest
            }
            _ => cell,
        }
    }

    fn first_label(&self, cell: &str) -> Option<String> {
        match self.columns.tracker {
            Some(Tracker::Trello) => trello::first_label_in_a_cell(cell),
            _ => self.unguarded(cell).split([',', ';', '\n']).find_map(non_blank),
        }
    }

    /// The Jira site that the export came from, if any issue has an attachment.
    fn site_of_the_attachments(&self) -> Option<&str> {
        if self.columns.tracker != Some(Tracker::Jira) {
            return None;
        }
        let mut cells = self.rows.iter().flatten();
        cells.find_map(|cell| Some(JIRA_ATTACHMENT.captures(cell)?.get(1)?.as_str()))
    }

    /// The names of the columns that hold something which no card gets.
    fn unread_columns(&self, has_keys: bool) -> Vec<String> {
        let mut names = Vec::new();
        for (index, name) in self.header.iter().enumerate() {
            let is_read = match self.columns.field_at(index) {
                Some(Field::Key | Field::Link) => has_keys,
                field => field.is_some(),
            };
            let has_text = |row: &StringRecord| row.get(index).is_some_and(|cell| !cell.is_empty());
            if !name.is_empty() && !is_read && self.rows.iter().any(has_text) {
                names.push(name.to_owned());
            }
        }
        names.into_iter().unique().collect()
    }

    fn has_a_column_of_jiras(&self) -> bool {
        let mut names = self.header.iter().map(str::to_lowercase);
        names.any(|name| ["issue id", "issue type"].contains(&name.as_str()))
    }

    fn advice_on_links(&self, cards: &[ImportedCard]) -> Option<String> {
        let example = match self.columns.tracker? {
            Tracker::Jira => "https://NAME.atlassian.net",
            Tracker::Linear => "https://linear.app/NAME",
            Tracker::Trello => return None,
        };
        let mut items = cards.iter().filter_map(|card| card.item.as_ref());
        let lacks_links = items.any(|item| item.url.is_none());
        lacks_links.then(|| format!("The file has no links. To add them, give --site {example}."))
    }
}

pub fn line_of(row: &StringRecord) -> u64 {
    row.position().map_or(0, csv::Position::line)
}
