//! What an admin sets up. Sections with no file of their own are here.

mod budgets;
mod checklist;
mod field;
mod in_and_out;
mod people;
mod stages;

use maud::{Markup, html};

use self::field::fields;
use crate::board::{ReadTx, Result};
use crate::model::board::access::Role;
use crate::model::board::setting::Setting;
use crate::model::text::segment;
use crate::web::frame::frame;
use crate::web::parts::action;

const SECTIONS: [(&str, &str); 7] = [
    ("work", "Work"),
    ("stages", "Stages"),
    ("agents", "Agents"),
    ("harnesses", "Harnesses"),
    ("budgets", "Budgets"),
    ("triggers", "Triggers"),
    ("channels", "Notifications"),
];

pub fn page(tx: &ReadTx, public_url: &str) -> Result<String> {
    let me = tx.identity();
    let is_an_admin = me.role == Some(Role::Admin);
    let content = html! {
        .page.narrow.stack.roomy {
            .row {
                h1.grow { "Settings" }
                span.quiet { "Signed in as " (me.name) }
                @if tx.info().paused { (action("POST /api/board/resume", "Resume the board")) } @else { (action("POST /api/board/pause", "Pause the board")) }
                (action("DELETE /api/sessions", "Sign out"))
            }
            nav.segments aria-label="Sections" {
                @for (id, name) in SECTIONS { a href={ "#" (id) } { (name) } }
                @if is_an_admin { a href="#people" { "People" } }
            }
            @if !is_an_admin { p.banner { "Only an admin can change these." } }
            (checklist::section(&tx.checklist(public_url)?))
            fieldset.stack.roomy disabled[!is_an_admin] aria-label="The board" {
                (commands(tx)?)
                (stages::section(tx))
                (agents(tx)?)
                (harnesses(tx)?)
                (budgets::section(tx)?)
                (in_and_out::triggers(tx, public_url)?)
                (in_and_out::channels(tx)?)
            }
            @if is_an_admin { (people::section(tx)?) }
        }
    };
    frame(tx, "Settings", content)
}

fn commands(tx: &ReadTx) -> Result<Markup> {
    Ok(html! {
        section.stack {
            h2 { "Work" }
            form #work .panel.stack data-api="PATCH /api/settings" {
                (fields(tx, &[Setting::VerifyCommand, Setting::SetupCommand])?)
                .fields { (fields(tx, &[Setting::DefaultAgent, Setting::LogRetention])?) }
                .row { button { "Save" } }
            }
        }
    })
}

fn agents(tx: &ReadTx) -> Result<Markup> {
    let harnesses = tx.harnesses()?;
    let choice = |chosen: &str| {
        html! {
            select name="harness" aria-label="Harness" { @for harness in &harnesses { option selected[harness.key == chosen] { (harness.key) } } }
        }
    };
    Ok(html! {
        section #agents .stack {
            h2 { "Agents" }
            .panel.list {
                @for agent in tx.agents()? {
                    @let path = format!("/api/agents/{}", segment(&agent.name));
                    form.row id={ "agent-" (segment(&agent.name)) } data-api={ "PUT " (path) } aria-label=(agent.name) {
                        span.grow { (agent.name) }
                        (choice(&agent.harness))
                        input name="model" data-as="optional" value=[&agent.model] placeholder="Its default model" aria-label="Model";
                        button { "Save" }
                        button.plain data-api={ "DELETE " (path) } data-question={ "Remove the agent " (agent.name) "?" } { "Remove" }
                    }
                }
                form #add-agent .row data-api="PUT /api/agents/{_name}" data-adds {
                    input.grow name="_name" required placeholder="New agent" aria-label="New agent";
                    (choice(""))
                    button { "Add" }
                }
            }
        }
    })
}

fn harnesses(tx: &ReadTx) -> Result<Markup> {
    Ok(html! {
        section #harnesses .stack {
            h2 { "Harnesses" }
            .panel.list {
                @for harness in tx.harnesses()? {
                    details id={ "harness-" (harness.key) } {
                        summary { (harness.key) }
                        @let path = format!("/api/harnesses/{}", segment(&harness.key));
                        form.stack id={ "edit-" (harness.key) } data-api={ "PUT " (path) } aria-label=(harness.key) {
                            textarea.code name="document" data-as="body" rows="14" spellcheck="false" aria-label={ (harness.key) " as JSON" } {
                                (format!("{:#}", serde_json::json!(harness)))
                            }
                            .row {
                                button { "Save" }
                                button.plain data-api={ "DELETE " (path) } data-question={ "Remove the harness " (harness.key) "?" } { "Remove" }
                            }
                        }
                    }
                }
                form #add-harness .row data-api="PUT /api/harnesses/{_name}" data-adds {
                    input name="_name" required placeholder="New harness" aria-label="New harness";
                    input.grow name="command" required placeholder="Its command line" aria-label="Its command line";
                    button { "Add" }
                }
            }
        }
    })
}

/// Where a form with `data-reveals` in the same section puts its secret.
fn revealed() -> Markup {
    html! { .revealed.stack data-keep hidden { p { "Pass this on. It is shown only now." } pre.output tabindex="0" {} } }
}
