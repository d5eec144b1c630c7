//! A spreadsheet's CSV. The header is the row that names the most columns, under any separator.

use csv::StringRecord;

use super::{Reading, filled};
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

struct Table {
    header: StringRecord,
    columns: [Option<usize>; NAMES.len()],
    rows: Vec<StringRecord>,
    ends_inside_quotes: bool,
}

/// `None` if there is no header.
pub fn read(text: &str) -> Option<Result<Reading, String>> {
    let tables = SEPARATORS.into_iter().filter_map(|separator| Table::find(text, separator));
    let best = tables.rev().max_by_key(|table| {
        (table.columns.iter().flatten().count(), table.overlong_row().is_none(), table.header.len())
    })?;
    Some(best.cards())
}

impl Table {
    fn find(text: &str, separator: u8) -> Option<Table> {
        // The reader takes the end of the file for a closing quote. One more row shows when it has.
        let text = format!("{text}\n{LAST_ROW}\n");
        let mut reader = csv::ReaderBuilder::new()
            .delimiter(separator)
            .has_headers(false)
            .flexible(true)
            .trim(csv::Trim::All)
            .from_reader(text.as_bytes());
        let mut rows: Vec<_> = reader.records().flatten().collect();
        let ends_inside_quotes = rows.pop_if(|row| row.iter().eq([LAST_ROW])).is_none();
        let headers = rows
            .iter()
            .take(ROWS_BEFORE_THE_HEADER_MAX)
            .map(columns_of)
            .enumerate()
            .filter(|(_, columns)| columns[0].is_some());
        let (index, columns) =
            headers.rev().max_by_key(|(_, columns)| columns.iter().flatten().count())?;
        let header = rows.drain(..=index).next_back()?;
        // A fence is left over from copying the table out of a chat.
        rows.retain(|row| {
            row.iter().any(|cell| !cell.is_empty() && cell != "```") && !row.iter().eq(&header)
        });
        Some(Table { header, columns, rows, ends_inside_quotes })
    }

    fn overlong_row(&self) -> Option<&StringRecord> {
        self.rows.iter().find(|row| row.iter().skip(self.header.len()).any(|cell| !cell.is_empty()))
    }

    fn cards(&self) -> Result<Reading, String> {
        let line = |row: &StringRecord| row.position().map_or(0, csv::Position::line);
        if let Some(row) = self.rows.last().filter(|_| self.ends_inside_quotes) {
            return Err(format!("a quote on line {} is never closed", line(row)));
        }
        if let Some(row) = self.overlong_row() {
            return Err(format!(
                "line {} has more cells than the header. Put quotes round text that holds the separator",
                line(row)
            ));
        }
        let mut reading = Reading::default();
        for row in &self.rows {
            let [title, description, acceptance_criteria, tag, stage] =
                self.columns.map(|column| filled(row.get(column?)?));
            match title {
                Some(title) => reading.cards.push(ImportedCard {
                    title: one_line(&title),
                    description,
                    acceptance_criteria,
                    tag,
                    stage,
                    source: None,
                }),
                None => reading
                    .left_out
                    .push(format!("Left out line {}, which has no title.", line(row))),
            }
        }
        let unread: Vec<_> = self
            .header
            .iter()
            .enumerate()
            .filter(|(index, name)| !name.is_empty() && !self.columns.contains(&Some(*index)))
            .map(|(_, name)| name)
            .collect();
        reading.left_out.extend(
            (!unread.is_empty()).then(|| format!("Left out these columns: {}.", unread.join(", "))),
        );
        Ok(reading)
    }
}

fn columns_of(row: &StringRecord) -> [Option<usize>; NAMES.len()] {
    let cells: Vec<_> = row
        .iter()
        .map(|cell| {
            one_line(&cell.to_lowercase().replace(['_', '-', ':', '*', '"', '\u{feff}'], " "))
        })
        .collect();
    NAMES.map(|names| names.iter().find_map(|name| cells.iter().position(|cell| cell == name)))
}
