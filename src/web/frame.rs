//! What surrounds every page.

use maud::{DOCTYPE, Markup, html};

use crate::board::{ReadTx, Result};

const SECTIONS: [(&str, &str); 7] = [
    ("Board", "/"),
    ("Inbox", "/inbox"),
    ("Story map", "/map"),
    ("Flows", "/flows"),
    ("Insights", "/insights"),
    ("Runners", "/runners"),
    ("Settings", "/settings"),
];
const KEYS: [(&str, &str); 7] = [
    ("c", "Write a card"),
    ("/", "Search"),
    ("?", "Show these keys"),
    ("← ↑ ↓ →", "Go from card to card"),
    ("Shift ← ↑ ↓ →", "Move the card"),
    ("Ctrl Enter", "Send the form"),
    ("Esc", "Close"),
];

/// `title` marks its section in the bar, if it begins with the name of one.
pub fn frame(tx: &ReadTx, title: &str, content: Markup) -> Result<String> {
    frame_with_a_search(tx, title, "", content)
}

/// As [`frame`], with `words` in the search box.
pub fn frame_with_a_search(
    tx: &ReadTx,
    title: &str,
    words: &str,
    content: Markup,
) -> Result<String> {
    let (waiting, board) = (tx.count_waiting()?, tx.info());
    let count = if waiting > 0 { format!("({waiting}) ") } else { String::new() };
    let body = html! {
        a.skip href="#main" { "Skip to the page" }
        header.bar {
            a.brand href="/" { img src="/assets/icon.svg" alt="" width="20" height="20"; span { (board.name) } }
            nav aria-label="Sections" {
                @for (name, path) in SECTIONS {
                    a href=(path) aria-current=[(title.split(':').next() == Some(name)).then_some("page")] {
                        (name)
                        @if name == "Inbox" && waiting > 0 { " " span.count { (waiting) } }
                    }
                }
            }
            form role="search" action="/search" { input #search type="search" name="q" value=(words) placeholder="Search" aria-label="Search cards"; }
            button.primary type="button" data-opens="capture" { "New card" }
        }
        p #offline .banner.bad role="status" data-keep hidden { "The board does not answer. This page will catch up when it does." }
        p #gone .banner.bad role="status" data-keep hidden { "What this page shows has been removed." }
        p #signed-out .banner.bad role="status" data-keep hidden {
            "This browser is no longer signed in. What you typed is still here. To send it, sign in again in another tab."
        }
        main #main data-live data-board=(board.id) data-person=[tx.identity().user_id] { (content) }
        dialog #capture aria-labelledby="capture-title" {
            form #new-card .stack data-api="POST /api/cards" {
                h2 #capture-title { "New card" }
                input name="title" required placeholder="What needs doing?" aria-label="Title";
                textarea name="description" rows="5" placeholder="Anything the agent should know, in Markdown" aria-label="Description" {}
                input name="depends_on" data-as="list" placeholder="Refs of cards that must be done first" aria-label="Blockers";
                .row {
                    select name="stage" aria-label="Stage" {
                        @for stage in tx.main_stages() { option { (stage.name) } }
                    }
                    button.end type="button" data-closes { "Cancel" }
                    button.primary { "Create" }
                }
            }
        }
        dialog #keys aria-labelledby="keys-title" {
            .stack {
                h2 #keys-title { "Keys" }
                dl.facts { @for (key, deed) in KEYS { dt { kbd { (key) } } dd { (deed) } } }
                .row { button.end type="button" data-closes { "Close" } }
            }
        }
    };
    Ok(document(&format!("{count}{title} · {}", board.name), body))
}

/// For someone who may not be signed in.
pub fn notice(title: &str, content: Markup) -> String {
    let body = html! { main.notice.stack { img src="/assets/icon.svg" alt="" width="36" height="36"; h1 { (title) } (content) } };
    document(&format!("{title} · Relay"), body)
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
            body { (body) }
        }
    };
    page.into_string()
}
