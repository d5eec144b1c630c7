//! Tells a program's output from the prose around it.

/// Comes before what an agent's CLI printed last, in the detail of its failed attempt.
pub const LAST_WORDS_HEADING: &str = "\n\nIts last words:\n";
/// Comes before what the check printed last, in the detail of a checked attempt.
pub const CHECK_OUTPUT_HEADING: &str = "\n\nThe check's output ends:\n";

/// Splits the detail of an agent's attempt after the heading of any output that it ends with.
pub fn split_after_its_heading(detail: &str) -> (&str, &str) {
    let end_of = |heading: &&str| detail.find(heading).map(|start| start + heading.len());
    let first = [LAST_WORDS_HEADING, CHECK_OUTPUT_HEADING].iter().filter_map(end_of).min();
    detail.split_at(first.unwrap_or(detail.len()))
}

/// Markdown that shows the text exactly as it is.
pub fn fenced(text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}\n{text}\n{fence}")
}
