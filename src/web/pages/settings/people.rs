//! Who can reach the board: people with their keys and unused links, and runners' keys.

use maud::{Markup, html};

use super::revealed;
use crate::board::{ReadTx, Result};
use crate::model::board::access::{Key, Role, UnusedLink};
use crate::model::board::stage::same_name;
use crate::model::text::segment;
use crate::web::parts::age;

pub fn section(tx: &ReadTx) -> Result<Markup> {
    let mut keys = tx.keys()?;
    keys.retain(|key| key.revoked_at.is_none());
    let (runner_keys, keys): (Vec<_>, Vec<_>) =
        keys.into_iter().partition(|key| key.role == Role::Runner);
    let links = tx.unused_links()?;
    let mut names: Vec<&str> = Vec::new();
    for name in keys.iter().map(|key| &key.name).chain(links.iter().map(|link| &link.name)) {
        if !names.iter().any(|known| same_name(known, name)) {
            names.push(name);
        }
    }
    Ok(html! {
        section #people .stack {
            h2 { "People and keys" }
            .panel.list {
                @for name in names { (person(tx, name, &keys, &links)) }
                @for key in &runner_keys { (key_row(tx, key, &key.name)) }
                form #invite .row data-api="POST /api/users" data-reveals="link" {
                    input.grow name="name" required placeholder="A person's name" aria-label="A person's name";
                    select name="role" aria-label="Role" { option { "member" } option { "admin" } }
                    button { "Make a link" }
                }
                form #add-runner .row data-api="POST /api/keys" data-reveals="key" {
                    input.grow name="name" required placeholder="A runner's name" aria-label="A runner's name";
                    input type="hidden" name="role" value="runner";
                    button { "Make a key" }
                }
            }
            (revealed())
        }
    })
}

fn person(tx: &ReadTx, name: &str, keys: &[Key], links: &[UnusedLink]) -> Markup {
    let question =
        format!("Revoke all keys and links of {name}? Their browsers are signed out too.");
    html! {
        div id={ "person-" (segment(name)) } {
            form.row data-api={ "DELETE /api/users/" (segment(name)) } aria-label=(name) data-confirm=(question) {
                strong.grow { (name) }
                button.plain { "Revoke all" }
            }
            .indented {
                @for key in keys.iter().filter(|key| same_name(&key.name, name)) { (key_row(tx, key, "Key")) }
                @for link in links.iter().filter(|link| same_name(&link.name, name)) { (link_row(tx, link)) }
            }
        }
    }
}

fn key_row(tx: &ReadTx, key: &Key, label: &str) -> Markup {
    let question = match key.role {
        Role::Runner => "Revoke this key? Runners that use it are shut out.",
        _ => {
            "Revoke this key? Browsers that rest on it are signed out, and this person's unused links end."
        }
    };
    html! {
        form.row id={ "key-" (key.id) } data-api={ "DELETE /api/keys/" (key.id) }
            aria-label={ "Key " (key.id) " of " (key.name) } data-confirm=(question) {
            span.grow { (label) " " span.quiet { (age(tx, key.created_at)) " old" } }
            span.pill { (key.role) }
            button.plain { "Revoke" }
        }
    }
}

fn link_row(tx: &ReadTx, link: &UnusedLink) -> Markup {
    html! {
        form.row id={ "link-" (link.id) } data-api={ "DELETE /api/links/" (link.id) }
            aria-label={ "Link for " (link.name) } data-confirm="Revoke this link?" {
            span.grow { "Unused link " span.quiet { "until " (tx.info().settings.local(link.expires_at)) } }
            span.pill { (link.role) }
            button.plain { "Revoke" }
        }
    }
}
