//! The styles of text on a terminal. Colour is kept for what needs a person.

use std::fmt::Display;

use anstyle::{AnsiColor, Style};

use crate::model::run::label::{StatusLabel, Tone};

pub const STRONG: Style = Style::new().bold();
pub const QUIET: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const WAITING: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();
pub const HUNK_HEADER: Style = AnsiColor::Cyan.on_default();

pub fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{text}{style:#}")
}

pub fn label(StatusLabel { tone, words }: StatusLabel) -> String {
    let style = match tone {
        Tone::Plain | Tone::Live => Style::new(),
        Tone::Good => GOOD,
        Tone::Waiting => WAITING,
        Tone::Bad => BAD,
    };
    paint(style, words)
}

/// Paints one of Relay's own messages, with what it has between backticks in bold.
pub fn sentence(text: &str) -> String {
    let mut painted = String::new();
    for (index, piece) in text.split('`').enumerate() {
        let is_between_backticks = index % 2 == 1;
        if is_between_backticks {
            painted += &paint(STRONG, format!("`{piece}`"));
        } else {
            painted += piece;
        }
    }
    painted
}

/// Makes the line that says what to do next.
pub fn next_step(step: &str) -> String {
    format!("{} {step}", paint(QUIET, "next:"))
}
