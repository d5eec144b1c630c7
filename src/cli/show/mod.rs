//! Lays the API's data out for a person to read.

pub mod cards;
pub mod insights;
pub mod operations;
pub mod runners;
pub mod runs;
pub mod setup;

use unicode_width::UnicodeWidthStr;

use crate::model::time::{Time, span};

/// Colour is kept for what needs a person.
pub mod style {
    use anstyle::{AnsiColor, Style};

    use crate::model::run::label::{Label, Tone};

    pub const STRONG: Style = Style::new().bold();
    pub const QUIET: Style = Style::new().dimmed();
    pub const GOOD: Style = AnsiColor::Green.on_default();
    pub const WAITING: Style = AnsiColor::Yellow.on_default();
    pub const BAD: Style = AnsiColor::Red.on_default();
    pub const PLACE: Style = AnsiColor::Cyan.on_default();

    pub fn paint(style: Style, text: impl std::fmt::Display) -> String {
        format!("{style}{text}{style:#}")
    }

    pub fn label(Label { tone, words }: Label) -> String {
        let style = match tone {
            Tone::Plain | Tone::Live => Style::new(),
            Tone::Good => GOOD,
            Tone::Waiting => WAITING,
            Tone::Bad => BAD,
        };
        paint(style, words)
    }

    /// One of Relay's own messages, with what it has between backticks in bold.
    pub fn sentence(text: &str) -> String {
        let piece = |(index, piece): (usize, &str)| {
            if index % 2 == 1 { paint(STRONG, format!("`{piece}`")) } else { piece.to_owned() }
        };
        text.split('`').enumerate().map(piece).collect()
    }
}

/// Lines whose cells stand in columns. A column that is empty all the way down is left out.
pub fn table<Row: AsRef<[String]>>(rows: impl IntoIterator<Item = Row>) -> Vec<String> {
    let rows: Vec<_> = rows.into_iter().collect();
    let width = |cell: &str| anstream::adapter::strip_str(cell).to_string().width();
    let columns = 0..rows.first().map_or(0, |row| row.as_ref().len());
    let widths: Vec<_> = columns
        .map(|column| rows.iter().map(|row| width(&row.as_ref()[column])).max().unwrap_or(0))
        .collect();
    let line = |row: &Row| {
        let cells =
            row.as_ref().iter().zip(widths.iter().copied()).filter(|(_, wanted)| *wanted > 0);
        let padded: String = cells
            .map(|(cell, wanted)| format!("{cell}{}  ", " ".repeat(wanted - width(cell))))
            .collect();
        padded.trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}

pub fn list(lines: Vec<String>, if_empty: &str) -> String {
    if lines.is_empty() { if_empty.to_owned() } else { lines.join("\n") }
}

pub fn indent(text: &str, spaces: usize) -> String {
    let line = |line: &str| {
        if line.is_empty() { "\n".to_owned() } else { format!("{}{line}\n", " ".repeat(spaces)) }
    };
    text.trim_end().lines().map(line).collect()
}

/// The first line and the last few, which is where a command says why it failed.
pub fn abridged(output: &str, rest_is_in: &str) -> String {
    const LAST_LINES: usize = 12;
    let lines: Vec<_> = output.lines().collect();
    match lines.len().saturating_sub(LAST_LINES + 1) {
        0 | 1 => output.to_owned(),
        more => {
            let note = style::paint(style::QUIET, format!("… {more} more lines: {rest_is_in}"));
            format!("{}\n{note}\n{}", lines[0], lines[1 + more..].join("\n"))
        }
    }
}

pub fn terminal_width() -> usize {
    rustix::termios::tcgetwinsize(std::io::stdout()).map_or(120, |size| size.ws_col.into())
}

pub fn age(since: Time) -> String {
    span(Time::from(jiff::Timestamp::now()).since(since))
}

pub fn local(time: Time) -> String {
    time.describe(&jiff::tz::TimeZone::system())
}
