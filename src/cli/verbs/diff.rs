//! `relay diff`: text that is safe to read on a terminal, and anywhere else the exact patch.

use std::io::IsTerminal;

use anyhow::{Result, bail};
use clap::Args;
use serde_json::Value;

use super::Card;
use crate::cli::output::{self, Output};
use crate::cli::show;
use crate::client::{Client, segment};
use crate::model::api::views::DiffView;
use crate::model::protocol::Change;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    card: Card,
    /// Show only the files and their line counts
    #[arg(long)]
    stat: bool,
    /// Show only what is new since you last approved or rejected it
    #[arg(long)]
    since_review: bool,
    /// Show only what is new since this commit, which someone has reviewed
    #[arg(long, value_name = "SHA", conflicts_with = "since_review")]
    since: Option<String>,
}

pub fn print(client: &Client, arguments: &Arguments, output: &Output) -> Result<()> {
    let Arguments { card, stat, since_review, since } = arguments;
    let query = match since {
        Some(commit) => format!("since={}", segment(commit)),
        None => format!("since_review={}", u8::from(*since_review)),
    };
    let data = card.get(client, &format!("/diff?{query}"))?;
    if !output.is_for_a_person() {
        return output.confirm(data, "");
    }

    // Remarks stay off standard output, which may be on its way to `git apply`.
    let DiffView { change, overlaps } = output::for_a_terminal(data.clone())?;
    for line in show::cards::overlaps(&overlaps) {
        eprintln!("{line}");
    }
    if since.as_ref().is_some_and(|commit| !change.base_sha.as_str().starts_with(commit)) {
        eprintln!("The board has no diff from that commit, so this is the whole change.");
    }
    let is_a_patch = !stat && !std::io::stdout().is_terminal();
    if change.files.is_empty() {
        let remark = if *since_review || since.is_some() {
            "Nothing is new since the last review."
        } else {
            "The card's branch changes nothing."
        };
        if is_a_patch {
            eprintln!("{remark}");
            return Ok(());
        }
        return output.confirm(data, remark);
    }
    if is_a_patch {
        return write_the_patch(client, card, data);
    }
    output.show(data, if *stat { show::runs::diff_summary } else { show::runs::diff })
}

fn write_the_patch(client: &Client, card: &Card, data: Value) -> Result<()> {
    let change: Change = serde_json::from_value(data)?;
    if let Some(name) = &change.patch {
        let patch = client.download(&card.path(&format!("/patches/{}", segment(name))))?;
        return output::write_exactly(&patch);
    }
    output::write_exactly(change.diff.as_bytes())?;
    if !change.diff_is_exact() {
        bail!(
            "This is not the exact patch: the board lacks the bytes of a file that is very large, \
             binary or not UTF-8. `relay checkout {}` gets them.",
            card.card_ref
        );
    }
    Ok(())
}
