//! The styles, scripts and icon, which are embedded in the binary.

macro_rules! joined_styles {
    ($($name:literal),+) => { concat!($(include_str!(concat!("styles/", $name)), "\n"),+) };
}

macro_rules! named_scripts {
    ($($name:literal),+) => { &[$(($name, include_str!(concat!("scripts/", $name)))),+] };
}

/// The files in `styles`, served as one. The general ones come first, so that a page's own win.
const STYLES: &str = joined_styles!(
    "tokens.css",
    "elements.css",
    "layout.css",
    "components.css",
    "bar.css",
    "filter.css",
    "board.css",
    "card.css",
    "run.css",
    "evidence.css",
    "diff.css",
    "review-page.css",
    "preview.css",
    "tries.css",
    "flows.css",
    "insights.css",
    "story-map.css",
    "settings.css",
    "runners.css"
);

const SCRIPTS: &[(&str, &str)] = named_scripts!(
    "api.js",
    "app.js",
    "approvals.js",
    "board.js",
    "changes.js",
    "comment-boxes.js",
    "copy.js",
    "decision.js",
    "diff-keys.js",
    "diff-loading.js",
    "diff-view.js",
    "dom.js",
    "draft-comments.js",
    "drafts.js",
    "drag.js",
    "fields.js",
    "filter.js",
    "flow-draft.js",
    "flow-editor.js",
    "form-body.js",
    "forms.js",
    "live.js",
    "log.js",
    "merge.js",
    "messages.js",
    "new-card.js",
    "questions.js",
    "repeats.js",
    "review-keys.js",
    "review.js",
    "stale.js",
    "story-map.js",
    "uploads.js"
);

/// The text that is served as `/assets/{name}`.
pub fn asset(name: &str) -> Option<&'static str> {
    match name {
        "relay.css" => Some(STYLES),
        "icon.svg" => Some(include_str!("icon.svg")),
        _ => SCRIPTS.iter().find(|(script, _)| *script == name).map(|(_, text)| *text),
    }
}
