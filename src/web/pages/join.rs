//! Signing in, and the page for a request that was refused.

use maud::html;

use crate::model::refusal::{Code, Refusal};
use crate::web::frame::notice;
use crate::web::pages::remedy::advice;

/// Showing this does not use the link up, so a chat's link preview cannot either.
pub fn page(board: &str, person: &str, token: &str, address: &str) -> String {
    let content = html! {
        form #join .stack data-api="POST /api/sessions" {
            p { "This link signs " strong { (person) } " in, once." }
            input type="hidden" name="token" value=(token);
            button.primary autofocus { "Sign in" }
        }
        #joined .stack hidden {
            p { "This browser is signed in. To use the command line too, run this on your machine. It is shown only now." }
            pre.output tabindex="0" { "relay login " (address) " --key " span #key {} }
            a.button.primary href="/" { "Open the board" }
        }
    };
    notice(&format!("Join {board}"), content)
}

pub fn refusal(refusal: &Refusal) -> String {
    if refusal.code != Code::Unauthorized {
        return notice(
            "That did not work",
            html! { (advice(&refusal.message)) a.button href="/" { "Back to the board" } },
        );
    }
    let content = html! {
        p { "This browser is not signed in, or its link has been used or has expired." }
        p { "If your command line is signed in, run " code { "relay open" } ". Otherwise ask an admin for a link, from " code { "relay user add NAME" } "." }
    };
    notice("Sign in with a link", content)
}
