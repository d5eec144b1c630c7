//! A spreadsheet's CSV. The header is the row that names the most columns, under any separator.

use std::cmp::Reverse;

use csv::StringRecord;

use super::columns::{Columns, Field};
use super::table::{Table, line_of};

pub const NO_HEADER: &str =
    "no row names a Title column. Add a header row, or export it with English headers";

const LAST_ROW: &str = "\0";
const SEPARATORS: [u8; 4] = *b",;\t|";
const ROWS_BEFORE_THE_HEADER_MAX: usize = 50;

/// A file's rows, as one separator splits them.
struct Reading {
    table: Table,
    ends_inside_quotes: bool,
}

/// Reads the table, if the text has a header.
pub fn read(text: &str) -> Result<Option<Table>, String> {
    let readings = SEPARATORS.into_iter().filter_map(|separator| Reading::with(separator, text));
    // Of several that are as good, this takes the one with the first separator.
    let Some(best) = readings.min_by_key(|reading| Reverse(reading.fit())) else { return Ok(None) };
    best.check()?;
    Ok(Some(best.table))
}

impl Reading {
    fn with(separator: u8, text: &str) -> Option<Reading> {
        // The reader takes the end of the file for a closing quote. One more row shows when it has.
        let text = format!("{text}\n{LAST_ROW}\n");
        let mut reader = csv::ReaderBuilder::new()
            .delimiter(separator)
            .has_headers(false)
            .flexible(true)
            .trim(csv::Trim::All)
            .from_reader(text.as_bytes());
        // Text in memory, with rows of any length, gives the reader nothing to fail on.
        let mut records = reader.records().flatten();
        let mut rows: Vec<_> = records.by_ref().take(ROWS_BEFORE_THE_HEADER_MAX).collect();
        let (index, columns) = find_the_header(&rows)?;
        rows.extend(records);
        let ends_inside_quotes = rows.pop_if(|row| row.iter().eq([LAST_ROW])).is_none();
        let header = rows.get(index)?.clone();
        rows.drain(..=index);
        if separator == b'|' && rows.first().is_some_and(is_a_markdown_rule) {
            return None;
        }
        // A fence is left over from copying the table out of a chat.
        let has_text =
            |row: &StringRecord| row.iter().any(|cell| !cell.is_empty() && cell != "```");
        rows.retain(|row| has_text(row) && !row.iter().eq(&header));
        Some(Reading { table: Table { header, columns, rows }, ends_inside_quotes })
    }

    /// How well the separator fits the file. More is better.
    fn fit(&self) -> (usize, bool, usize) {
        (self.table.columns.count(), self.overlong_row().is_none(), self.table.header.len())
    }

    fn overlong_row(&self) -> Option<&StringRecord> {
        let Table { header, rows, .. } = &self.table;
        rows.iter().find(|row| row.iter().skip(header.len()).any(|cell| !cell.is_empty()))
    }

    /// Refuses a table whose cells cannot be told apart.
    fn check(&self) -> Result<(), String> {
        if self.ends_inside_quotes
            && let Some(row) = self.table.rows.last()
        {
            return Err(format!("a quote on line {} is never closed", line_of(row)));
        }
        if let Some(row) = self.overlong_row() {
            return Err(format!(
                "line {} has more cells than the header. Put quotes round text that holds the \
                 separator",
                line_of(row)
            ));
        }
        Ok(())
    }
}

/// The first of the rows that name a title and the most other columns, with its index.
fn find_the_header(rows: &[StringRecord]) -> Option<(usize, Columns)> {
    let candidates = rows.iter().map(Columns::named_by).enumerate();
    // Under an export's header that lacks a title, a cell such as Task must not pass for one.
    let headers = candidates.filter(|(_, it)| it.has(Field::Title) || it.tracker.is_some());
    let best = headers.min_by_key(|(_, columns)| Reverse(columns.count()));
    best.filter(|(_, columns)| columns.has(Field::Title))
}

/// Whether a row is the line of dashes under the header of a Markdown table.
fn is_a_markdown_rule(row: &StringRecord) -> bool {
    let text = row.as_slice();
    text.contains('-') && text.chars().all(|c| c == '-' || c == ':')
}
