//! The dialog in which a card is written. `scripts/new-card.js` chooses its repository at first.

use maud::{Markup, html};

use super::agent_menu::agent_menu;
use super::components::options;
use super::repo_fields::{base_and_parent_fields, repo_menu};
use crate::board::{ReadTx, Result};
use crate::model::api::endpoints;

pub fn dialog(tx: &ReadTx) -> Result<Markup> {
    let stages = tx.main_stages().map(|stage| &stage.name);
    Ok(html! {
        dialog #capture aria-labelledby="capture-title" {
            form #new-card .stack data-api=(endpoints::CREATE_CARD) data-says="Created the card." {
                h2 #capture-title { "New card" }
                input name="title" required placeholder="What needs doing?" aria-label="Title";
                textarea name="description" rows="5" aria-label="Description"
                    placeholder="Anything the agent should know, in Markdown" {}
                input name="depends_on" data-as="list" aria-label="Blockers"
                    placeholder="Refs of cards that must be done first";
                .row { (agent_menu(tx, None)?) }
                details {
                    summary.quiet { "Base and parent" }
                    .stack { .fields { (base_and_parent_fields(None, None)) } }
                }
                .row {
                    @if tx.has_several_repositories()? { (repo_menu(tx, None)?) }
                    select name="stage" aria-label="Stage" { (options(stages, None)) }
                    .no-wrap.end {
                        button type="button" data-closes { "Cancel" }
                        button.primary { "Create" }
                    }
                }
            }
        }
    })
}
