//! A spreadsheet's CSV. The header is the row that names the most columns, under any separator.

use std::cmp::Reverse;

use csv::StringRecord;

use super::parsed::{ParsedCards, non_blank};
use crate::model::api::requests::ImportedCard;
use crate::model::text::one_line;

pub const NO_HEADER: &str = "no row names a Title column. Add a header row";

const LAST_ROW: &str = "\0";
const SEPARATORS: [u8; 4] = *b",;\t|";
const ROWS_BEFORE_THE_HEADER_MAX: usize = 50;
/// What people call each field, best first.
const NAMES: [&[&str]; 5] = [
    &["title", "summary", "name", "task name", "card name", "subject", "task", "card"],
    &["description", "body", "card description", "details", "notes"],
    &["acceptance criteria", "criteria"],
    &["tag", "tags", "label", "labels"],
    &["stage", "column"],
];

/// The index of the column for each of [`NAMES`], if there is one.
type ColumnIndexes = [Option<usize>; NAMES.len()];

/// A file's rows, as one separator splits them.
struct CsvTable {
    header: StringRecord,
    columns: ColumnIndexes,
    rows: Vec<StringRecord>,
    ends_inside_quotes: bool,
}

/// Reads the cards, if the text has a header.
pub fn read(text: &str) -> Result<Option<ParsedCards>, String> {
    let tables = SEPARATORS.into_iter().filter_map(|separator| CsvTable::find(text, separator));
    // Of several that are as good, this takes the one with the first separator.
    let Some(best) = tables.min_by_key(|table| Reverse(table.fit())) else { return Ok(None) };
    best.check()?;
    Ok(Some(best.cards()))
}

impl CsvTable {
    fn find(text: &str, separator: u8) -> Option<CsvTable> {
        // The reader takes the end of the file for a closing quote. One more row shows when it has.
        let text = format!("{text}\n{LAST_ROW}\n");
        let mut reader = csv::ReaderBuilder::new()
            .delimiter(separator)
            .has_headers(false)
            .flexible(true)
            .trim(csv::Trim::All)
            .from_reader(text.as_bytes());
        // Text in memory, with rows of any length, gives the reader nothing to fail on.
        let mut rows: Vec<_> = reader.records().flatten().collect();
        let ends_inside_quotes = rows.pop_if(|row| row.iter().eq([LAST_ROW])).is_none();
        let (index, columns) = find_the_header(&rows)?;
        let header = rows[index].clone();
        rows.drain(..=index);
        // A fence is left over from copying the table out of a chat.
        let has_text =
            |row: &StringRecord| row.iter().any(|cell| !cell.is_empty() && cell != "```");
        rows.retain(|row| has_text(row) && !row.iter().eq(&header));
        Some(CsvTable { header, columns, rows, ends_inside_quotes })
    }

    /// How well the separator fits the file. More is better.
    fn fit(&self) -> (usize, bool, usize) {
        (count_found(&self.columns), self.overlong_row().is_none(), self.header.len())
    }

    fn overlong_row(&self) -> Option<&StringRecord> {
        self.rows.iter().find(|row| row.iter().skip(self.header.len()).any(|cell| !cell.is_empty()))
    }

    /// Refuses a table whose cells cannot be told apart.
    fn check(&self) -> Result<(), String> {
        if self.ends_inside_quotes
            && let Some(row) = self.rows.last()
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

    fn cards(&self) -> ParsedCards {
        let mut parsed = ParsedCards::default();
        for row in &self.rows {
            let cell = |column: Option<usize>| non_blank(row.get(column?)?);
            let [title, description, acceptance_criteria, tag, stage] = self.columns.map(cell);
            let Some(title) = title else {
                parsed
                    .left_out
                    .push(format!("Left out line {}, which has no title.", line_of(row)));
                continue;
            };
            let title = one_line(&title);
            parsed.cards.push(ImportedCard {
                title,
                description,
                acceptance_criteria,
                tag,
                stage,
                ..ImportedCard::default()
            });
        }
        let unread = self.unread_columns();
        if !unread.is_empty() {
            parsed.left_out.push(format!("Left out these columns: {}.", unread.join(", ")));
        }
        parsed
    }

    fn unread_columns(&self) -> Vec<&str> {
        let mut names = Vec::new();
        for (index, name) in self.header.iter().enumerate() {
            if !name.is_empty() && !self.columns.contains(&Some(index)) {
                names.push(name);
            }
        }
        names
    }
}

/// The first of the rows that name a title and the most other columns, with its index.
fn find_the_header(rows: &[StringRecord]) -> Option<(usize, ColumnIndexes)> {
    let candidates = rows.iter().take(ROWS_BEFORE_THE_HEADER_MAX).map(columns_of).enumerate();
    let with_a_title = candidates.filter(|(_, [title, ..])| title.is_some());
    with_a_title.min_by_key(|(_, columns)| Reverse(count_found(columns)))
}

/// The columns that a row would name, if it were the header.
fn columns_of(row: &StringRecord) -> ColumnIndexes {
    let plain = |cell: &str| {
        one_line(&cell.to_lowercase().replace(['_', '-', ':', '*', '"', '\u{feff}'], " "))
    };
    let cells: Vec<_> = row.iter().map(plain).collect();
    let column_named = |name: &&str| cells.iter().position(|cell| cell == name);
    NAMES.map(|names| names.iter().find_map(column_named))
}

fn count_found(columns: &ColumnIndexes) -> usize {
    columns.iter().flatten().count()
}

fn line_of(row: &StringRecord) -> u64 {
    row.position().map_or(0, csv::Position::line)
}
