//! Keeps a program's output apart from the prose around it.

/// Splits a text into its prose and what follows that, such as a program's output.
///
/// `prose_bytes` is what was recorded with the text. Without it, all of the text is prose.
pub fn split_prose(text: &str, prose_bytes: Option<u32>) -> (&str, &str) {
    match prose_bytes {
        Some(bytes) => text.split_at(text.floor_char_boundary(bytes as usize)),
        None => (text, ""),
    }
}

/// Markdown that shows the text exactly as it is.
pub fn fenced(text: &str) -> String {
    let most_backticks = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(most_backticks.max(2) + 1);
    format!("{fence}\n{text}\n{fence}")
}
