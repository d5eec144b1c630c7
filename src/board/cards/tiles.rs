//! What the board's page shows of each card, beyond its summary.

use crate::board::scheduler::SnapshotScope;
use crate::board::{ReadTx, Result};
use crate::engine::plan::BoardSnapshot;
use crate::model::api::views::CardSummary;
use crate::model::card::diagnosis::{Diagnosis, Verdict};
use crate::model::card::{Card, CardStatus};
use crate::model::remedy::Remedy;
use crate::model::run::job::JobState;
use crate::model::text;
use crate::model::time::Time;

/// How many of the last stage's cards the board's page shows.
pub const DONE_SHOWN: usize = 20;
const LAST_LINE_BYTES: usize = 1024;
const LAST_LINE_CHARS: usize = 200;

/// A card as the board's page shows it.
pub struct CardTile {
    pub summary: CardSummary,
    pub why: Option<Diagnosis>,
    pub running_since: Option<Time>,
    pub last_line: Option<String>,
    pub cost: Option<f64>,
}

impl ReadTx<'_> {
    /// The cards that the board's page shows, in the order of their stages.
    pub fn tiles(&self) -> Result<Vec<CardTile>> {
        let snapshot = self.snapshot(SnapshotScope::EveryCardInLine)?;
        let mut tiles = Vec::new();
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
                tiles.push(self.tile(card, &snapshot, is_a_resting_place)?);
            }
        }
        Ok(tiles)
    }

    fn tile(&self, card: &Card, snapshot: &BoardSnapshot, is_at_rest: bool) -> Result<CardTile> {
        let mut tile = CardTile {
            summary: self.summary(card)?,
            why: None,
            running_since: None,
            last_line: None,
            cost: self.db.cost_of_card(card.id)?,
        };
        let mut jobs = snapshot.node_jobs().map(|live| &live.job);
        let at_work = jobs.find(|job| job.card_id == card.id && job.state == JobState::Claimed);
        if let Some(job) = at_work {
            tile.running_since = job.claimed_at;
            tile.last_line = self.last_line(&job.log_name())?;
        } else if !is_at_rest {
            let why = self.explain(card, snapshot)?;
            if self.is_news(card, &why) {
                tile.why = Some(why);
            }
        }
        Ok(tile)
    }

    /// Whether the last stage has more cards than [`Self::glances`] gives.
    pub fn has_more_done_cards(&self) -> Result<bool> {
        let cards = self.db.lowest_cards_in(self.columns.last().id, DONE_SHOWN as u32 + 1)?;
        Ok(cards.len() > DONE_SHOWN)
    }

    pub fn count_waiting(&self) -> Result<usize> {
        let mut count = self.cards_waiting_only_for_an_alarm()?.len();
        for status in CardStatus::ALL.iter().filter(|status| status.needs_you()) {
            count += self.db.ids_with_status(*status)?.len();
        }
        Ok(count)
    }

    /// Whether a diagnosis says more than the card's place and status do.
    fn is_news(&self, card: &Card, why: &Diagnosis) -> bool {
        match why.verdict {
            Verdict::Done | Verdict::RunActive => false,
            Verdict::AwaitingReview => {
                matches!(why.remedies(), [Remedy::Review { needs_a_look: true, .. }])
            }
            Verdict::OwnedByHuman => self.columns.get(card.stage_id).ai_enabled,
            _ => true,
        }
    }

    fn last_line(&self, log: &impl std::fmt::Display) -> Result<Option<String>> {
        let start = self.files.log_size(log)?.saturating_sub(LAST_LINE_BYTES as u64);
        let end = self.files.read_log(log, start, LAST_LINE_BYTES)?;
        let end = String::from_utf8_lossy(&end);
        let line = end.lines().rfind(|line| !line.trim().is_empty());
        Ok(line.map(|line| text::first_line(line, LAST_LINE_CHARS)))
    }
}
