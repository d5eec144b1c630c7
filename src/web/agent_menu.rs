//! The menu in which a card's agent is chosen.

use maud::{Markup, html};

use crate::board::{ReadTx, Result};

pub fn agent_menu(tx: &ReadTx, chosen: Option<&str>) -> Result<Markup> {
    let default = match &tx.info().settings.default_agent {
        Some(name) => format!("The board's default ({name})"),
        None => "The board's default".to_owned(),
    };
    Ok(html! {
        label.grow {
            "Agent"
            select name="agent" data-as="optional" {
                option value="" { (default) }
                @for agent in tx.agents()? {
                    option selected[chosen == Some(&agent.name)] { (agent.name) }
                }
            }
        }
    })
}
