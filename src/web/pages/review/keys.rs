//! The list of Review's keys. `scripts/review-keys.js` and `scripts/diff-view.js` act on them.

use maud::{Markup, html};

/// A key, and what it does.
type Shortcut = (&'static str, &'static str);

const READING: &[Shortcut] = &[
    ("j k", "Next or previous file"),
    ("n p", "Next or previous change"),
    ("↓ ↑", "Next or previous line"),
    ("v", "Mark the file as viewed"),
    ("o", "Fold or open the file"),
    ("s", "Side by side, or unified"),
    ("w", "Hide or show white space"),
    ("d", "What is new, or the whole change"),
];
const DECIDING: &[Shortcut] = &[
    ("c", "Comment on the line, or else on the file"),
    ("Enter", "Comment on the line"),
    ("Esc", "Leave a box, and keep its text"),
    ("r", "Request changes: write the note"),
    ("Ctrl+Enter", "Send the note and the comments"),
    ("a", "Approve, after Enter to confirm"),
    ("g", "Go to the next card, and decide later"),
    ("/", "Search"),
];

pub fn dialog() -> Markup {
    html! {
        dialog #review-keys aria-labelledby="review-keys-title" {
            .stack {
                h2 #review-keys-title { "Keys in Review" }
                .key-groups { (group("Read", READING)) (group("Comment and decide", DECIDING)) }
                .row { button.end type="button" data-closes { "Close" } }
            }
        }
    }
}

fn group(heading: &str, shortcuts: &[Shortcut]) -> Markup {
    html! {
        section.stack {
            h3 { (heading) }
            dl.facts {
                @for (keys, effect) in shortcuts {
                    dt { @for key in keys.split(' ') { kbd { (key) } " " } }
                    dd { (effect) }
                }
            }
        }
    }
}
