//! Keys and sign-in links.

use super::layout::{local, or_if_empty, table};
use super::style::{QUIET, paint};
use crate::model::board::access::{Key, UnusedLink};

pub fn keys(keys: Vec<Key>) -> String {
    let row = |key: Key| {
        let state = match key.revoked_at {
            Some(time) => format!("revoked {}", local(time)),
            None => format!("made {}", local(key.created_at)),
        };
        [key.id.to_string(), key.name, key.role.to_string(), paint(QUIET, state)]
    };
    table(keys.into_iter().map(row))
}

pub fn links(links: Vec<UnusedLink>) -> String {
    let row = |link: UnusedLink| {
        let expiry = format!("expires {}", local(link.expires_at));
        [link.id, link.name, link.role.to_string(), paint(QUIET, expiry)]
    };
    or_if_empty(table(links.into_iter().map(row)), "There are no unused links.")
}
