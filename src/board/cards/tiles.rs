//! What the board's page shows of each card, beyond its summary.

use crate::board::scheduler::Reach;
use crate::board::{ReadTx, Result};
use crate::model::api::views::CardSummary;
use crate::model::card::diagnosis::{Diagnosis, Verdict};
use crate::model::card::{Card, Status};
use crate::model::run::job::JobState;
use crate::model::text;
use crate::model::time::Time;

/// How many of the last stage's cards the board's page shows.
pub const DONE_SHOWN: usize = 20;
const LAST_LINE_BYTES: usize = 1024;

/// A card as the board's page shows it.
pub struct CardTile {
    pub summary: CardSummary,
    pub why: Option<Diagnosis>,
    pub running_since: Option<Time>,
    pub last_line: Option<String>,
    pub cost: Option<f64>,
}

impl ReadTx<'_> {
    pub fn tiles(&self) -> Result<Vec<CardTile>> {
        let (snapshot, mut tiles) = (self.snapshot(Reach::EveryCardInLine)?, Vec::new());
        for stage in self.stages() {
            let is_the_last = stage.id == self.columns.last().id;
            let cards = if is_the_last {
                self.db.lowest_cards_in(stage.id, DONE_SHOWN as u32)?
            } else {
                self.db.cards_in(stage.id, false)?
            };
            // Cards rest in the last stage, and in the first unless a flow pulls from it.
            let is_a_resting_place = is_the_last
                || (stage.id == self.columns.first().id && !self.columns.has_a_flow_on_the_first());
            for card in &cards {
                let job = snapshot
                    .node_jobs()
                    .map(|live| &live.job)
                    .find(|job| job.card_id == card.id && job.state == JobState::Claimed);
                let why = (!is_a_resting_place && job.is_none())
                    .then(|| self.explain(card, &snapshot))
                    .transpose()?;
                tiles.push(CardTile {
                    summary: self.summary(card)?,
                    why: why.filter(|why| self.is_news(card, why)),
                    running_since: job.and_then(|job| job.claimed_at),
                    last_line: job
                        .map(|job| self.last_line(&job.log_name()))
                        .transpose()?
                        .flatten(),
                    cost: self.db.cost_of_card(card.id)?,
                });
            }
        }
        Ok(tiles)
    }

    /// Whether the last stage has more cards than [`Self::glances`] gives.
    pub fn has_more_done_cards(&self) -> Result<bool> {
        let cards = self.db.lowest_cards_in(self.columns.last().id, DONE_SHOWN as u32 + 1)?;
        Ok(cards.len() > DONE_SHOWN)
    }

    pub fn count_waiting(&self) -> Result<usize> {
        let mut count = self.cards_waiting_only_for_an_alarm()?.len();
        for status in Status::ALL.iter().filter(|status| status.needs_you()) {
            count += self.db.ids_with_status(*status)?.len();
        }
        Ok(count)
    }

    /// The card's place or its status says the others already.
    fn is_news(&self, card: &Card, why: &Diagnosis) -> bool {
        match why.verdict {
            Verdict::Done | Verdict::AwaitingReview | Verdict::RunActive => false,
            Verdict::OwnedByHuman => self.columns.get(card.stage_id).ai_enabled,
            _ => true,
        }
    }

    fn last_line(&self, log: &impl std::fmt::Display) -> Result<Option<String>> {
        let start = self.files.log_size(log)?.saturating_sub(LAST_LINE_BYTES as u64);
        let end = self.files.read_log(log, start, LAST_LINE_BYTES)?;
        Ok(String::from_utf8_lossy(&end)
            .lines()
            .rfind(|line| !line.trim().is_empty())
            .map(|line| text::first_line(line, 200)))
    }
}
