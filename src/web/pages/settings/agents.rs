//! The agents that flows can name, and the harnesses that start them.

use maud::{Markup, html};
use serde_json::json;

use super::fields::{new_name, remove_button};
use crate::board::{ReadTx, Result};
use crate::model::api::endpoints;
use crate::model::harness::{Agent, Harness};
use crate::model::text::segment;
use crate::web::components::options;

pub fn agents_section(tx: &ReadTx) -> Result<Markup> {
    let harnesses = tx.harnesses()?;
    Ok(html! {
        section #agents .stack {
            h2 { "Agents" }
            .panel.list {
                @for agent in tx.agents()? { (agent_row(&agent, &harnesses)) }
                form #add-agent .row data-api=(endpoints::PUT_AGENT.at_form_field("_name"))
                    data-adds {
                    (new_name("New agent"))
                    (harness_menu(&harnesses, None))
                    button { "Add" }
                }
            }
        }
    })
}

pub fn harnesses_section(tx: &ReadTx) -> Result<Markup> {
    Ok(html! {
        section #harnesses .stack {
            h2 { "Harnesses" }
            .panel.list {
                @for harness in tx.harnesses()? { (harness_row(&harness)) }
                form #add-harness .row data-api=(endpoints::PUT_HARNESS.at_form_field("_name"))
                    data-adds {
                    (new_name("New harness"))
                    input.grow name="command" required
                        placeholder="Its command line" aria-label="Its command line";
                    button { "Add" }
                }
            }
        }
    })
}

fn agent_row(agent: &Agent, harnesses: &[Harness]) -> Markup {
    let name = &agent.name;
    let save = endpoints::PUT_AGENT.at(name);
    let remove = endpoints::REMOVE_AGENT.at(name);
    html! {
        form.row id={ "agent-" (segment(name)) } data-api=(save) aria-label=(name) {
            span.grow { (name) }
            (harness_menu(harnesses, Some(&agent.harness)))
            input name="model" data-as="optional" value=[&agent.model]
                placeholder="Its default model" aria-label="Model";
            button { "Save" }
            (remove_button(remove, &format!("the agent {name}")))
        }
    }
}

fn harness_menu(harnesses: &[Harness], chosen: Option<&str>) -> Markup {
    let keys = harnesses.iter().map(|harness| &harness.key);
    html! { select name="harness" aria-label="Harness" { (options(keys, chosen)) } }
}

fn harness_row(harness: &Harness) -> Markup {
    let key = &harness.key;
    let save = endpoints::PUT_HARNESS.at(key);
    let remove = endpoints::REMOVE_HARNESS.at(key);
    html! {
        details id={ "harness-" (key) } {
            summary { (key) }
            form.stack id={ "edit-" (key) } data-api=(save) aria-label=(key) {
                textarea.code name="document" data-as="body" rows="14" spellcheck="false"
                    aria-label={ (key) " as JSON" } {
                    (format!("{:#}", json!(harness)))
                }
                .row {
                    button { "Save" }
                    (remove_button(remove, &format!("the harness {key}")))
                }
            }
        }
    }
}
