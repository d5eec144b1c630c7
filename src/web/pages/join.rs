//! Signing in, and the page for a request that was refused.

use maud::html;

use super::remedy::advice;
use crate::model::api::endpoints;
use crate::model::refusal::{Refusal, RefusalCode};
use crate::web::components::copyable;
use crate::web::frame::notice;

/// The page that a sign-in link opens.
///
/// Showing it does not use the link up, so a chat's link preview cannot either.
pub fn page(board: &str, person: &str, token: &str, address: &str) -> String {
    let content = html! {
        form #join .stack data-api=(endpoints::OPEN_SESSION) {
            p { "This link signs " strong { (person) } " in, once." }
            input type="hidden" name="token" value=(token);
            button.primary autofocus { "Sign in" }
        }
        #joined .stack hidden {
            p {
                "This browser is signed in. To use the command line too, run this on your machine. "
                "It is shown only now."
            }
            (copyable(html! { "relay login " (address) " --key " span #key {} }))
            a.button.primary href="/" { "Open the board" }
        }
    };
    notice(&format!("Join {board}"), content)
}

/// The page that stands in for one which was refused.
pub fn refusal(refusal: &Refusal) -> String {
    if refusal.code == RefusalCode::Unauthorized {
        let content = html! {
            p { "This browser is not signed in, or its link has been used or has expired." }
            p {
                "Ask an admin for a link, which they make in Settings. "
                "If your command line is signed in, " code { "relay open" } " does that for you."
            }
        };
        return notice("Sign in with a link", content);
    }
    let content = html! {
        (advice(&refusal.message))
        a.button href="/" { "Back to the board" }
    };
    notice("That did not work", content)
}
