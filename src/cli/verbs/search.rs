//! `relay search`, which reads as many pages as its limit needs.

use anyhow::Result;
use serde_json::Value;

use crate::cli::output::Output;
use crate::cli::show;
use crate::client::{Client, segment};
use crate::model::input::limits;
use crate::model::text;

pub fn print(
    client: &Client,
    words: &str,
    archived: bool,
    limit: usize,
    output: &Output,
) -> Result<()> {
    let query =
        format!("/cards?q={}&include_done=1&archived={}", segment(words), u8::from(archived));
    let mut cards: Vec<Value> = Vec::new();
    // One card past the limit shows that there are more.
    while cards.len() <= limit {
        let wanted = limits::CARDS_PER_PAGE.min(limit - cards.len() + 1);
        let last = cards.last().and_then(|card| card["ref"].as_str());
        let after = last.map(|card_ref| format!("&after={card_ref}")).unwrap_or_default();
        let page: Vec<Value> = client.get(&format!("{query}&limit={wanted}{after}"))?;
        let is_the_last = page.len() < wanted;
        cards.extend(page);
        if is_the_last {
            break;
        }
    }
    let has_more = cards.len() > limit;
    cards.truncate(limit);
    output.show(cards, show::cards::matches)?;
    if has_more {
        // Not on standard output, which may be JSON.
        eprintln!("{} Add a word, or raise --limit.", text::cut_short(limit, None, "card"));
    }
    Ok(())
}
