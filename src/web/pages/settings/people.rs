//! Who can reach the board: people with their keys and unused links, and runners' keys.

use maud::{Markup, html};

use super::fields::revealed_secret;
use crate::board::{ReadTx, Result};
use crate::model::api::endpoints;
use crate::model::board::access::{Key, Role, UnusedLink};
use crate::model::board::stage::same_name;
use crate::model::text::segment;
use crate::web::components::{age, options};

pub fn section(tx: &ReadTx) -> Result<Markup> {
    let mut keys = tx.keys()?;
    keys.retain(|key| key.revoked_at.is_none());
    let (runners_keys, peoples_keys): (Vec<_>, Vec<_>) =
        keys.into_iter().partition(|key| key.role == Role::Runner);
    let links = tx.unused_links()?;
    Ok(html! {
        section #people .stack {
            h2 { "People and keys" }
            .panel.list {
                @for name in names(&peoples_keys, &links) { (person(tx, name, &peoples_keys, &links)) }
                @for key in &runners_keys { (key_row(tx, key, &key.name)) }
                (invite_form())
                (runner_key_form())
            }
            (revealed_secret())
        }
    })
}

/// Each person who has a key or a link, once.
fn names<'a>(keys: &'a [Key], links: &'a [UnusedLink]) -> Vec<&'a str> {
    let with_keys = keys.iter().map(|key| &key.name);
    let with_links = links.iter().map(|link| &link.name);
    let mut names: Vec<&str> = Vec::new();
    for name in with_keys.chain(with_links) {
        if !names.iter().any(|known| same_name(known, name)) {
            names.push(name);
        }
    }
    names
}

fn person(tx: &ReadTx, name: &str, keys: &[Key], links: &[UnusedLink]) -> Markup {
    let question =
        format!("Revoke all keys and links of {name}? Their browsers are signed out too.");
    let their_keys = keys.iter().filter(|key| same_name(&key.name, name));
    let their_links = links.iter().filter(|link| same_name(&link.name, name));
    html! {
        div id={ "person-" (segment(name)) } {
            form.row aria-label=(name) data-api=(endpoints::REMOVE_USER.at(name))
                data-confirm=(question) data-says="Revoked." {
                strong.grow { (name) }
                button.plain { "Revoke all" }
            }
            .indented {
                @for key in their_keys { (key_row(tx, key, "Key")) }
                @for link in their_links { (link_row(tx, link)) }
            }
        }
    }
}

fn key_row(tx: &ReadTx, key: &Key, label: &str) -> Markup {
    let effect = if key.role == Role::Runner {
        "Runners that use it are shut out."
    } else {
        "Browsers that rest on it are signed out, and this person's unused links end."
    };
    html! {
        form.row id={ "key-" (key.id) } aria-label={ "Key " (key.id) " of " (key.name) }
            data-api=(endpoints::REVOKE_KEY.at(&key.id))
            data-confirm={ "Revoke this key? " (effect) } data-says="Revoked." {
            span.grow { (label) " " span.quiet { (age(tx, key.created_at)) " old" } }
            span.pill { (key.role) }
            button.plain { "Revoke" }
        }
    }
}

fn link_row(tx: &ReadTx, link: &UnusedLink) -> Markup {
    let expiry = tx.info().settings.local(link.expires_at);
    html! {
        form.row id={ "link-" (link.id) } aria-label={ "Link for " (link.name) }
            data-api=(endpoints::REVOKE_LINK.at(&link.id))
            data-confirm="Revoke this link?" data-says="Revoked." {
            span.grow { "Unused link " span.quiet { "until " (expiry) } }
            span.pill { (link.role) }
            button.plain { "Revoke" }
        }
    }
}

fn invite_form() -> Markup {
    html! {
        form #invite .row data-api=(endpoints::ADD_USER) data-reveals="link"
            data-says="Made a link." {
            input.grow name="name" required placeholder="A person's name" aria-label="A person's name";
            select name="role" aria-label="Role" { (options(["member", "admin"], None)) }
            button { "Make a link" }
        }
    }
}

fn runner_key_form() -> Markup {
    html! {
        form #add-runner .row data-api=(endpoints::CREATE_KEY) data-reveals="key"
            data-says="Made a key." {
            input.grow name="name" required placeholder="A runner's name" aria-label="A runner's name";
            input type="hidden" name="role" value="runner";
            button { "Make a key" }
        }
    }
}
