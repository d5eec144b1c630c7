//! The lines in which two texts differ.

use std::time::Duration;

use maud::{Markup, html};
use similar::{ChangeTag, TextDiff};

/// After this, the comparison settles for a longer diff than the shortest.
const COMPARING_TIME: Duration = Duration::from_millis(200);
const LINES_OF_CONTEXT: usize = 2;

/// Draws the changed lines, with a few around each.
pub fn text_diff(old: &str, new: &str) -> Markup {
    let old: Vec<_> = old.lines().collect();
    let new: Vec<_> = new.lines().collect();
    let diff = TextDiff::configure().timeout(COMPARING_TIME).diff_slices(&old, &new);
    html! {
        .file {
            @for (index, group) in diff.grouped_ops(LINES_OF_CONTEXT).iter().enumerate() {
                @if index > 0 { .hunk { "…" } }
                @for change in group.iter().flat_map(|operation| diff.iter_changes(operation)) {
                    @let is_added = change.tag() == ChangeTag::Insert;
                    @let is_removed = change.tag() == ChangeTag::Delete;
                    .line.add[is_added].del[is_removed] { code { (change.value()) } }
                }
            }
        }
    }
}
