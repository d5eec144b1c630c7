//! What the board's page shows of each card, beyond its summary.

use super::on_the_board::PlacedCard;
use crate::board::scheduler::SnapshotScope;
use crate::board::{ReadTx, Result};
use crate::engine::plan::BoardSnapshot;
use crate::model::api::views::{CardSummary, StageCount};
use crate::model::card::Card;
use crate::model::card::diagnosis::{Diagnosis, Verdict};
use crate::model::card::filter::CardFilter;
use crate::model::ids::StageId;
use crate::model::remedy::Remedy;
use crate::model::run::job::JobState;
use crate::model::text;
use crate::model::time::Time;

/// How many of the last stage's cards the board's page shows.
pub const DONE_SHOWN: usize = 20;
const LAST_LINE_BYTES: usize = 1024;
const LAST_LINE_CHARS: usize = 200;

/// What the board's page shows under one filter.
pub struct BoardTiles {
    /// In the order of their stages.
    pub tiles: Vec<CardTile>,
    pub stage_counts: Vec<StageCount>,
    pub has_more_done_cards: bool,
}

/// A card as the board's page shows it.
pub struct CardTile {
    pub summary: CardSummary,
    /// Its index among all of its stage's cards, the hidden ones too.
    pub index: usize,
    pub why: Option<Diagnosis>,
    pub running_since: Option<Time>,
    pub last_line: Option<String>,
    pub cost: Option<f64>,
}

impl ReadTx<'_> {
    pub fn tiles(&self, filter: &CardFilter) -> Result<BoardTiles> {
        let filter = self.resolve_filter(filter)?;
        let snapshot = self.snapshot(SnapshotScope::EveryCardInLine)?;
        // One card past those that are shown tells that there are more.
        let mut cards = self.cards_on_the_board(&filter, DONE_SHOWN as u32 + 1)?;
        let is_one_too_many = |placed: &mut PlacedCard| {
            placed.card.stage_id == self.columns.last().id && placed.index == DONE_SHOWN
        };
        let has_more_done_cards = cards.pop_if(is_one_too_many).is_some();
        let shown = cards.iter().filter(|placed| !placed.is_hidden);
        Ok(BoardTiles {
            tiles: shown.map(|placed| self.tile(placed, &snapshot)).collect::<Result<_>>()?,
            stage_counts: self.stage_counts(&cards)?,
            has_more_done_cards,
        })
    }

    fn tile(&self, placed: &PlacedCard, snapshot: &BoardSnapshot) -> Result<CardTile> {
        let card = &placed.card;
        let mut tile = CardTile {
            summary: self.summary(card)?,
            index: placed.index,
            why: None,
            running_since: None,
            last_line: None,
            cost: self.db.cost_of_card(card.id)?,
        };
        let mut jobs = snapshot.jobs_that_hold_cards().map(|live| &live.job);
        let at_work = jobs.find(|job| job.card_id == card.id && job.state == JobState::Claimed);
        if let Some(job) = at_work {
            tile.running_since = job.claimed_at;
            tile.last_line = self.last_line(&job.log_name())?;
        } else if !self.is_a_resting_place(card.stage_id) {
            let why = self.explain(card, snapshot)?;
            if self.is_news(card, &why) {
                tile.why = Some(why);
            }
        }
        Ok(tile)
    }

    /// Cards rest in the last stage, and in the first unless a flow pulls from it.
    fn is_a_resting_place(&self, stage: StageId) -> bool {
        stage == self.columns.last().id
            || (stage == self.columns.first().id && !self.columns.has_a_flow_on_the_first())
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
