//! What an admin sets up. Other pages link to the sections by their ids, so those must stay.

mod agents;
mod budgets;
mod channels;
mod checklist;
mod fields;
mod people;
mod repositories;
mod rules;
mod setting_fields;
mod stages;
mod triggers;
mod work;

use maud::{Markup, html};

use crate::board::{ReadTx, Result};
use crate::model::api::endpoints;
use crate::web::components::{action_that_says, is_an_admin};
use crate::web::frame::frame;

const SECTIONS: [(&str, &str); 9] = [
    ("work", "Work"),
    ("repositories", "Repositories"),
    ("stages", "Stages"),
    ("agents", "Agents"),
    ("harnesses", "Harnesses"),
    ("budgets", "Budgets"),
    ("triggers", "Triggers"),
    ("channels", "Notifications"),
    ("rules", "Rules"),
];

pub fn page(tx: &ReadTx, public_url: &str) -> Result<String> {
    let is_an_admin = is_an_admin(tx);
    let content = html! {
        .page.narrow.stack.roomy {
            (heading(tx))
            nav.segments aria-label="Sections" {
                @for (id, name) in SECTIONS { a href={ "#" (id) } { (name) } }
                @if is_an_admin { a href="#people" { "People" } }
            }
            @if !is_an_admin { p.banner { "Only an admin can change these. Any person can change the rules." } }
            (checklist::section(&tx.checklist(public_url)?))
            fieldset.stack.roomy disabled[!is_an_admin] aria-label="The board" {
                (work::section(tx)?)
                (repositories::section(tx)?)
                (stages::section(tx))
                (agents::agents_section(tx)?)
                (agents::harnesses_section(tx)?)
                (budgets::section(tx)?)
                (triggers::section(tx, public_url)?)
                (channels::section(tx)?)
            }
            (rules::section(tx)?)
            @if is_an_admin { (people::section(tx)?) }
        }
    };
    frame(tx, "Settings", content)
}

fn heading(tx: &ReadTx) -> Markup {
    html! {
        .row {
            h1.grow { "Settings" }
            span.quiet { "Signed in as " (tx.identity().name) }
            @if tx.info().paused {
                (action_that_says(endpoints::RESUME_BOARD, "Resume the board", "Resumed."))
            } @else {
                (action_that_says(endpoints::PAUSE_BOARD, "Pause the board", "Paused."))
            }
            (action_that_says(endpoints::CLOSE_SESSION, "Sign out", "Signed out."))
        }
    }
}
