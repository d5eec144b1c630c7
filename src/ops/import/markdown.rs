//! A Markdown file, whose cards are in a list or in tables.

use csv::{Position, StringRecord};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::columns::{Columns, Field};
use super::list;
use super::options::ReadOptions;
use super::parsed::ParsedCards;
use super::table::{Table, line_of};
use crate::model::text;

pub const NO_CARDS: &str =
    "it has no list, and no table with a Title column. Begin each card's line with \"- \"";

/// Reads the cards, if the text has a list or a table.
pub fn read(text: &str, options: &ReadOptions) -> Result<Option<ParsedCards>, String> {
    let (mut of_the_list, mut of_the_tables) = match (list::read(text), read_tables(text, options)?)
    {
        (Some(of_the_list), Some(of_the_tables)) => (of_the_list, of_the_tables),
        (of_the_list, of_the_tables) => return Ok(of_the_list.or(of_the_tables)),
    };
    // The shorter of the two is most likely a legend, or a list of people.
    if of_the_list.cards.len() >= of_the_tables.cards.len() {
        let rows = text::count(of_the_tables.cards.len(), "table row");
        of_the_list.notes.push(format!("Read the list, and left out {rows}."));
        return Ok(Some(of_the_list));
    }
    let items = text::count(of_the_list.cards.len(), "list item");
    of_the_tables.notes.push(format!("Read the table, and left out {items}."));
    Ok(Some(of_the_tables))
}

/// Reads the cards of all the tables, if the text has one.
fn read_tables(text: &str, options: &ReadOptions) -> Result<Option<ParsedCards>, String> {
    let of_each = tables(text)?.into_iter().map(|table| table.cards(options));
    Ok(of_each.reduce(|mut all, next| {
        all.cards.extend(next.cards);
        all.notes.extend(next.notes);
        all
    }))
}

/// The tables that have a title column, and are not part of a list's item.
fn tables(text: &str) -> Result<Vec<Table>, String> {
    let line_ends: Vec<_> = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
    let mut tables = Vec::new();
    let mut rows = Vec::new();
    let mut row = StringRecord::new();
    let mut overlong_line = None;
    let mut end_of_the_cell = 0;
    let mut open_lists = 0;
    for (event, range) in Parser::new_ext(text, Options::ENABLE_TABLES).into_offset_iter() {
        match event {
            Event::Start(Tag::List(_)) => open_lists += 1,
            Event::End(TagEnd::List(_)) => open_lists -= 1,
            Event::Start(Tag::TableCell) => {
                end_of_the_cell = range.end;
                row.push_field(&cell_text(&text[range]));
            }
            Event::End(TagEnd::TableHead | TagEnd::TableRow) => {
                let mut position = Position::new();
                position.set_line(line_ends.partition_point(|end| *end < range.start) as u64 + 1);
                row.set_position(Some(position));
                // The parser drops the cells that the header has no room for.
                let rest = text.get(end_of_the_cell..range.end).unwrap_or_default();
                if rest.contains(|c: char| c != '|' && !c.is_whitespace()) {
                    overlong_line.get_or_insert(line_of(&row));
                }
                rows.push(std::mem::take(&mut row));
            }
            Event::End(TagEnd::Table) => {
                let mut rows = std::mem::take(&mut rows);
                let overlong_line = overlong_line.take();
                let header = rows.remove(0);
                let columns = Columns::named_by(&header);
                if open_lists > 0 || !columns.has(Field::Title) {
                    continue;
                }
                if let Some(line) = overlong_line {
                    return Err(format!(
                        "line {line} has more cells than the header. Write a bar in a cell as \\|"
                    ));
                }
                rows.retain(|row| !row.as_slice().is_empty());
                tables.push(Table { header, columns, rows });
            }
            _ => {}
        }
    }
    Ok(tables)
}

fn cell_text(source: &str) -> String {
    let mut text = source.trim().replace("\\|", "|");
    for line_break in ["<br>", "<br/>", "<br />"] {
        text = text.replace(line_break, "\n");
    }
    text
}
