//! Tables, indentation, long output and times.

use serde_json::Value;
use unicode_width::UnicodeWidthStr;

use super::style::{QUIET, paint};
use crate::model::time::{Time, span};

const COLUMN_GAP: usize = 2;
const USUAL_WIDTH: usize = 120;

/// Lays rows out in columns, as one text with no line end after the last.
pub fn table<Row: AsRef<[String]>>(rows: impl IntoIterator<Item = Row>) -> String {
    table_lines(rows).join("\n")
}

/// Lays rows out in columns, a line for each. A column that is empty all the way down is left out.
pub fn table_lines<Row: AsRef<[String]>>(rows: impl IntoIterator<Item = Row>) -> Vec<String> {
    let rows: Vec<Row> = rows.into_iter().collect();
    let cells: Vec<&[String]> = rows.iter().map(Row::as_ref).collect();
    align(&cells)
}

/// Gives the text, or the sentence if the text is empty.
pub fn or_if_empty(text: String, sentence: &str) -> String {
    if text.is_empty() { sentence.to_owned() } else { text }
}

/// Indents each line that is not empty, and ends each with a line end.
pub fn indent(text: &str, spaces: usize) -> String {
    let mut indented = String::new();
    for line in text.trim_end().lines() {
        if !line.is_empty() {
            indented += &" ".repeat(spaces);
        }
        indented += line;
        indented.push('\n');
    }
    indented
}

/// Keeps a command's first line and its last few, which is where it says why it failed.
pub fn abridged(output: &str, rest_is_in: &str) -> String {
    const LAST_LINES: usize = 12;
    let lines: Vec<_> = output.lines().collect();
    let left_out = lines.len().saturating_sub(LAST_LINES + 1);
    if left_out <= 1 {
        return output.to_owned();
    }
    let note = paint(QUIET, format!("… {left_out} more lines: {rest_is_in}"));
    format!("{}\n{note}\n{}", lines[0], lines[1 + left_out..].join("\n"))
}

/// Shows the value of a setting or a field: text as it is, and anything else as JSON.
pub fn json_value(value: &Value) -> String {
    match value {
        Value::Null => paint(QUIET, "not set"),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

pub fn terminal_width() -> usize {
    match rustix::termios::tcgetwinsize(std::io::stdout()) {
        Ok(size) => size.ws_col.into(),
        Err(_) => USUAL_WIDTH,
    }
}

pub fn now() -> Time {
    jiff::Timestamp::now().into()
}

pub fn age(since: Time) -> String {
    span(now().since(since))
}

/// Shows a time as this machine's clock would.
pub fn local(time: Time) -> String {
    time.describe(&jiff::tz::TimeZone::system())
}

fn align(rows: &[&[String]]) -> Vec<String> {
    let mut widths = vec![0; rows.first().map_or(0, |row| row.len())];
    for row in rows {
        for (width, cell) in widths.iter_mut().zip(*row) {
            *width = visible_width(cell).max(*width);
        }
    }
    let mut lines = Vec::new();
    for row in rows {
        let mut line = String::new();
        for (&width, cell) in widths.iter().zip(*row) {
            if width > 0 {
                line += cell;
                line += &" ".repeat(width - visible_width(cell) + COLUMN_GAP);
            }
        }
        lines.push(line.trim_end().to_owned());
    }
    lines
}

fn visible_width(cell: &str) -> usize {
    anstream::adapter::strip_str(cell).to_string().width()
}
