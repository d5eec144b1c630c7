//! `relay logs`: prints each attempt's output, page by page, and can follow it.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::Result;

use super::{Card, RESTART_PATIENCE};
use crate::cli::output::write_styled;
use crate::cli::show::style::{STRONG, paint};
use crate::client::Client;
use crate::model::api::views::{AttemptView, CardSummary, LogPage, RunView};
use crate::model::ids::AttemptId;
use crate::model::text;

const PAUSE: Duration = Duration::from_millis(300);

#[derive(Default)]
struct Printed {
    /// `None` once a finished attempt's log has been read to its end.
    offsets: HashMap<AttemptId, Option<u64>>,
    last: Option<AttemptId>,
}

pub fn print(mut client: Client, card: &Card, follow: bool, all_runs: bool) -> Result<()> {
    let (mut printed, mut oldest) = (Printed::default(), None);
    loop {
        // Asked first, so that whatever was written before the card came to rest is printed below.
        let summary: CardSummary = client.get(&card.path(""))?;
        let runs: Vec<RunView> = client.get(&card.path("/runs"))?;
        oldest =
            oldest.or(if all_runs { runs.last() } else { runs.first() }.map(|view| view.run.id));
        for view in runs.iter().rev().filter(|view| Some(view.run.id) >= oldest) {
            for attempt in view.attempts.iter().filter(|attempt| attempt.started_at.is_some()) {
                printed.catch_up(&client, card, &view.run.flow_key, attempt)?;
            }
        }
        if !follow || summary.is_at_rest() {
            return if printed.last.is_none() {
                write_styled(if runs.iter().any(|view| view.run.finished_at.is_some()) {
                    "The card printed nothing, or its logs have expired.\n"
                } else {
                    "The card has no output yet.\n"
                })
            } else {
                Ok(())
            };
        }
        client = client.with_patience(RESTART_PATIENCE);
        std::thread::sleep(PAUSE);
    }
}

impl Printed {
    fn catch_up(
        &mut self,
        client: &Client,
        card: &Card,
        flow: &str,
        attempt: &AttemptView,
    ) -> Result<()> {
        let offset = self.offsets.entry(attempt.id).or_insert(Some(0));
        while let Some(from) = *offset {
            let [page]: [LogPage; 1] =
                client.get(&card.path(&format!("/logs?execution={}&offset={from}", attempt.id)))?;
            if page.text.is_empty() {
                *offset = attempt.finished_at.is_none().then_some(from);
                break;
            }
            if self.last.replace(attempt.id) != Some(attempt.id) {
                write_styled(&paint(
                    STRONG,
                    text::printable(&format!("── {flow}: {} ──\n", attempt.name())),
                ))?;
            }
            write_styled(&text::printable(&page.text))?;
            *offset = Some(page.next_offset);
        }
        Ok(())
    }
}
