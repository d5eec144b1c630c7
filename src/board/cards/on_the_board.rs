//! The cards that the board shows under a filter, and how many each stage has in all.

use itertools::Itertools;

use crate::board::{ReadTx, Result};
use crate::engine::plan::Occupancy;
use crate::model::api::views::StageCount;
use crate::model::board::stage::Stage;
use crate::model::card::Card;
use crate::model::card::filter::ResolvedFilter;

/// A card in its stage.
pub(super) struct PlacedCard {
    pub card: Card,
    /// Its index among all of its stage's cards, the hidden ones too.
    pub index: usize,
    pub is_hidden: bool,
}

impl ReadTx<'_> {
    /// The cards of every stage in their order. Of the last stage's, it has only the latest
    /// `done_max` that pass the filter, newest first.
    pub(super) fn cards_on_the_board(
        &self,
        filter: &ResolvedFilter,
        done_max: u32,
    ) -> Result<Vec<PlacedCard>> {
        let last = self.columns.last().id;
        let mut placed = Vec::new();
        for stage in self.stages().iter().filter(|stage| stage.id != last) {
            for (index, card) in self.db.cards_in(stage.id, false)?.into_iter().enumerate() {
                let is_hidden = !self.db.passes(card.id, filter)?;
                placed.push(PlacedCard { card, index, is_hidden });
            }
        }
        let done = self.db.lowest_cards_in(last, filter, done_max)?;
        for (index, card) in done.into_iter().enumerate() {
            placed.push(PlacedCard { card, index, is_hidden: false });
        }
        Ok(placed)
    }

    pub(super) fn stage_counts(&self, cards: &[PlacedCard]) -> Result<Vec<StageCount>> {
        self.main_stages().map(|stage| self.stage_count(stage, cards)).collect()
    }

    fn stage_count(&self, stage: &Stage, cards: &[PlacedCard]) -> Result<StageCount> {
        let is_its_own = |placed: &&PlacedCard| {
            let lane = self.columns.get(placed.card.stage_id);
            lane.parent_id.unwrap_or(lane.id) == stage.id
        };
        let own: Vec<_> = cards.iter().filter(is_its_own).collect();
        Ok(StageCount {
            stage_id: stage.id,
            cards: own.len(),
            hidden: own.iter().filter(|placed| placed.is_hidden).count(),
            is_limited_for_each_base: self.is_limited_for_each_base(stage)?,
        })
    }

    /// Whether a stage's WIP limit counts each repository and base apart, where that makes a
    /// difference.
    fn is_limited_for_each_base(&self, stage: &Stage) -> Result<bool> {
        let Some(flow) = self.flow_in(stage.id)? else { return Ok(false) };
        let Occupancy::ForEachBase(locations) = self.occupancy_of(&flow)? else { return Ok(false) };
        let mut bases = locations.iter().filter_map(|location| location.base.as_ref());
        Ok(self.has_several_repositories()? || !bases.all_equal())
    }
}
