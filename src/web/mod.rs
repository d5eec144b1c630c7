//! Pages. They only render: whatever changes the board goes through the API.

use maud::{DOCTYPE, Markup, html};

pub const STYLESHEET: &str = include_str!("relay.css");
pub const STYLESHEET_PATH: &str = "/assets/relay.css";

/// Showing this does not use the link up, so a chat's link preview cannot either.
pub fn sign_in(board: &str, person: &str, link: &str) -> String {
    page(
        &format!("Join {board}"),
        html! {
            p { "This link signs " strong { (person) } " in, once. Run this on your machine:" }
            pre { code { "relay login " (link) } }
            p { "Then " code { "relay board" } " shows the board." }
        },
    )
}

pub fn front(address: &str) -> String {
    page(
        "This is a Relay board",
        html! {
            p { "It is used from the command line. With a key from its admin, run:" }
            pre { code { "relay login " (address) } }
        },
    )
}

pub fn refusal(message: &str) -> String {
    page("That did not work", html! { p { (message) } })
}

fn page(title: &str, content: Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · Relay" }
                link rel="stylesheet" href=(STYLESHEET_PATH);
            }
            body { main { h1 { (title) } (content) } }
        }
    };
    page.into_string()
}
