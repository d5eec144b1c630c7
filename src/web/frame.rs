//! What surrounds every page.

use maud::{DOCTYPE, Markup, html};

use super::components::{is_an_admin, nav_link};
use super::filter::{filtered_url, hidden_fields};
use super::new_card;
use crate::board::{ReadTx, Result};
use crate::model::card::filter::CardFilter;

const SECTIONS: [(&str, &str); 7] = [
    ("Board", "/"),
    ("Inbox", "/inbox"),
    ("Story map", "/map"),
    ("Flows", "/flows"),
    ("Insights", "/insights"),
    ("Runners", "/runners"),
    ("Settings", "/settings"),
];
const SECTIONS_WITH_A_FILTER: [&str; 3] = ["/", "/inbox", "/insights"];
const SHORTCUTS: [(&str, &str); 7] = [
    ("c", "Write a card"),
    ("/", "Search"),
    ("?", "Show these keys"),
    ("← ↑ ↓ →", "Go from card to card"),
    ("Shift ← ↑ ↓ →", "Move the card"),
    ("Ctrl Enter", "Send the form"),
    ("Esc", "Close"),
];

/// A whole page for a person who is signed in.
///
/// A title such as `Flows` or `Flows: code` marks that section in the bar.
pub fn frame(tx: &ReadTx, title: &str, content: Markup) -> Result<String> {
    filtered_frame(tx, title, &CardFilter::default(), "", content)
}

/// As [`frame`], with a filter that the bar's links keep, and with `words` in the search box.
pub fn filtered_frame(
    tx: &ReadTx,
    title: &str,
    filter: &CardFilter,
    words: &str,
    content: Markup,
) -> Result<String> {
    let board = tx.info();
    let waiting = tx.count_waiting()?;
    let section = title.split(':').next().unwrap_or(title);
    let body = html! {
        a.skip href="#main" { "Skip to the page" }
        (bar(&board.name, section, waiting, filter, words))
        (connection_banners())
        main #main data-live data-board=(board.id) data-person=[tx.identity().user_id]
            data-admin[is_an_admin(tx)] { (content) }
        (new_card::dialog(tx)?)
        (shortcuts_dialog())
    };
    let mut full_title = format!("{title} · {}", board.name);
    if waiting > 0 {
        full_title = format!("({waiting}) {full_title}");
    }
    Ok(document(&full_title, body))
}

/// A whole page with one message, for someone who may not be signed in.
pub fn notice(title: &str, content: Markup) -> String {
    let body = html! {
        main.notice.stack {
            img src="/assets/icon.svg" alt="" width="36" height="36";
            h1 { (title) }
            (content)
        }
    };
    document(&format!("{title} · Relay"), body)
}

fn bar(
    board_name: &str,
    current_section: &str,
    waiting: usize,
    filter: &CardFilter,
    words: &str,
) -> Markup {
    html! {
        header.bar {
            a.brand href="/" {
                img src="/assets/icon.svg" alt="" width="20" height="20";
                span { (board_name) }
            }
            nav aria-label="Sections" {
                @for (name, url) in SECTIONS {
                    @let label = html! {
                        (name)
                        @if name == "Inbox" && waiting > 0 { " " span.count { (waiting) } }
                    };
                    @let url = section_url(url, filter);
                    (nav_link(&url, name == current_section, label))
                }
            }
            form role="search" action="/search" {
                input #search type="search" name="q" value=(words)
                    placeholder="Search" aria-label="Search cards";
                (hidden_fields(filter))
            }
            button.primary type="button" data-opens="capture" { "New card" }
        }
    }
}

fn section_url(url: &str, filter: &CardFilter) -> String {
    if SECTIONS_WITH_A_FILTER.contains(&url) { filtered_url(url, filter) } else { url.to_owned() }
}

/// The banners that `scripts/live.js` shows when it cannot bring the page up to date.
fn connection_banners() -> Markup {
    html! {
        p #offline .banner.bad role="status" data-keep hidden {
            "The board does not answer. This page will catch up when it does."
        }
        p #gone .banner.bad role="status" data-keep hidden {
            "What this page shows has been removed."
        }
        p #signed-out .banner.bad role="status" data-keep hidden {
            "This browser is no longer signed in. What you typed is still here. "
            "To send it, sign in again in another tab."
        }
    }
}

fn shortcuts_dialog() -> Markup {
    html! {
        dialog #keys aria-labelledby="keys-title" {
            .stack {
                h2 #keys-title { "Keys" }
                dl.facts {
                    @for (key, effect) in SHORTCUTS { dt { kbd { (key) } } dd { (effect) } }
                }
                .row { button.end type="button" data-closes { "Close" } }
            }
        }
    }
}

fn document(title: &str, body: Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) }
                link rel="icon" href="/assets/icon.svg";
                link rel="stylesheet" href="/assets/relay.css";
                script type="module" blocking="render" src="/assets/app.js" {}
            }
            body {
                (body)
                // `scripts/messages.js` confirms here that a form was sent.
                #confirmation role="status" data-keep {}
            }
        }
    };
    page.into_string()
}
