//! Finds where functions are defined and called, in any language.

use super::source::Side;
use crate::model::evidence::pattern::Pattern;

/// The line that starts a function. It captures the name.
pub static DEFINITION: Pattern = Pattern::new(&[
    r"^(?:(?:pub\S*|export|default|const|async|unsafe) )*(?:def|fn|function|fun) (\w+)",
    r"^func (?:\([^)]*\) )?(\w+)",
    r"^(?:export )?const (\w+) = (?:async )?(?:function\b|\(.*\).* =>)",
]);

/// The name of the function that a line is in, if the diff shows it.
pub fn around<'a>(side: &Side<'a>, index: usize) -> Option<&'a str> {
    let indent = side.lines[index].indent;
    for line in side.lines[..index].iter().rev() {
        if line.indent < indent
            && let Some(name) = DEFINITION.capture(line.text)
        {
            return Some(name);
        }
        if line.is_heading() {
            break;
        }
    }
    None
}

/// Whether a line calls a function of this name.
pub fn is_called_in(text: &str, name: &str) -> bool {
    text.match_indices(name).any(|(start, _)| {
        !text[..start].ends_with(|before: char| before.is_alphanumeric() || before == '_')
            && text[start + name.len()..].trim_start().starts_with('(')
    })
}
