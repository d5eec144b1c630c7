//! Pages. They only render: whatever changes the board goes through the API.
//!
//! A form names its request in `data-api`, and `scripts/forms.js` sends it. After each change,
//! `scripts/live.js` fetches the page again and merges it in, so there is no second renderer.

mod frame;
mod markdown;
mod output;
pub mod pages;
mod parts;

macro_rules! assets {
    ($($path:literal),+) => { &[$(($path, include_str!($path))),+] };
}

const ASSETS: &[(&str, &str)] = assets!(
    "relay.css",
    "icon.svg",
    "scripts/app.js",
    "scripts/api.js",
    "scripts/approvals.js",
    "scripts/board.js",
    "scripts/card.js",
    "scripts/changes.js",
    "scripts/draft-comments.js",
    "scripts/drafts.js",
    "scripts/drag.js",
    "scripts/fields.js",
    "scripts/flow.js",
    "scripts/forms.js",
    "scripts/map.js",
    "scripts/live.js",
    "scripts/log.js",
    "scripts/merge.js",
    "scripts/repeats.js",
    "scripts/review.js",
    "scripts/stale.js",
    "scripts/uploads.js"
);

pub fn asset(name: &str) -> Option<&'static str> {
    ASSETS.iter().find(|(path, _)| path.rsplit('/').next() == Some(name)).map(|(_, text)| *text)
}
