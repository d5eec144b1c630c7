//! Cards, their order, owners and blockers.

use crate::model::card::{Card, CardStatus, CardText, RunCandidate};
use crate::model::ids::{CardId, RepoId, StageId, UserId};
use crate::model::time::Time;
use crate::store::columns::JsonColumn;
use crate::store::db::sql;
use crate::store::rows::record;
use crate::store::{ReadDb, Result, WriteDb};

record!(Card {
    id, title, tag, agent, stage_id, position, status, status_since, active_owner, archived, is_finished,
    next_work_stage_id, is_untrusted, budget_since, is_over_budget, created_at;
    json: rejection;
    nested: workspace
});
record!(CardText { description, spec, acceptance_criteria, plan; json: ai_result });
record!(RunCandidate { id, stage_id, is_owned_by_a_person, is_blocked, has_an_alarm; nested: location });

impl ReadDb<'_> {
    pub fn find_card(self, id: CardId) -> Result<Option<Card>> {
        self.optional(sql!(cards / get), [id])
    }

    pub fn card(self, id: CardId) -> Result<Card> {
        self.one(sql!(cards / get), [id])
    }

    pub fn card_text(self, id: CardId) -> Result<CardText> {
        Ok(self.optional(sql!(cards / text), [id])?.unwrap_or_default())
    }

    pub fn cards_in(self, stage: StageId, archived: bool) -> Result<Vec<Card>> {
        self.all(sql!(cards / in_stage), (stage, archived))
    }

    pub fn count_cards_in(self, stage: StageId) -> Result<u32> {
        self.value(sql!(cards / count_in_stage), [stage])
    }

    /// The cards in a stage, without tries and those that are archived.
    pub fn ids_in_stage(self, stage: StageId) -> Result<Vec<CardId>> {
        self.values(sql!(cards / ids_in_stage), [stage])
    }

    /// The cards that have a status other than `ready`, which every finished card has.
    pub fn ids_with_status(self, status: CardStatus) -> Result<Vec<CardId>> {
        self.values(sql!(cards / ids_with_status), [status])
    }

    /// The same cards in full, longest wait first.
    pub fn cards_with_status(self, status: CardStatus) -> Result<Vec<Card>> {
        self.all(sql!(cards / with_status), [status])
    }

    pub fn bottom_position(self, stage: StageId) -> Result<i64> {
        self.value(sql!(cards / bottom_position), [stage])
    }

    /// The cards in `stage` that the flow in `work_stage` may take.
    pub fn candidates(self, stage: StageId, work_stage: StageId) -> Result<Vec<RunCandidate>> {
        self.all(sql!(cards / candidates), [stage, work_stage])
    }

    pub fn owners(self, card: CardId) -> Result<Vec<(UserId, String)>> {
        self.all(sql!(cards / owners), [card])
    }

    pub fn blockers(self, card: CardId) -> Result<Vec<Card>> {
        self.all(sql!(cards / blockers), [card])
    }

    pub fn blocked_by(self, card: CardId) -> Result<Vec<Card>> {
        self.all(sql!(cards / blocked_by), [card])
    }

    /// Each `(blocker, dependant)` pair whose blocker is neither finished nor landed.
    pub fn unlanded_blockers(self) -> Result<Vec<(CardId, CardId)>> {
        self.all(sql!(cards / unlanded_blockers), [])
    }

    /// Every `(card, blocker)` pair that can be reached from this card.
    pub fn blocker_chains(self, card: CardId) -> Result<Vec<(CardId, CardId)>> {
        self.all(sql!(cards / blocker_chains), [card])
    }
}

impl WriteDb<'_> {
    /// Makes a card at the bottom of a stage, with an empty workspace.
    pub fn insert_card(self, title: &str, stage: StageId, repo: RepoId, now: Time) -> Result<Card> {
        self.execute(sql!(cards / insert), (title, stage, self.bottom_position(stage)?, now))?;
        let id = CardId(self.inserted_id());
        self.start_workspace(id, repo)?;
        self.card(id)
    }

    /// Saves all but its workspace.
    pub fn save_card(self, card: &Card) -> Result<()> {
        self.save(sql!(cards / save), card)
    }

    /// Saves a card's long texts, and indexes them for search with its saved title and tag.
    pub fn save_card_text(self, id: CardId, text: &CardText) -> Result<()> {
        let CardText { description, spec, acceptance_criteria, plan, ai_result } = text;
        let values = (id, description, spec, acceptance_criteria, plan, JsonColumn(ai_result));
        self.execute(sql!(cards / save_text), values)?;
        self.execute(sql!(cards / index_words), [id])
    }

    /// Frees the position that puts `card` at `index` among the stage's other cards.
    pub fn open_position(self, stage: StageId, card: CardId, index: u32) -> Result<i64> {
        let Some(position) =
            self.optional_value(sql!(cards / position_at), (stage, card, index))?
        else {
            return self.bottom_position(stage);
        };
        self.execute(sql!(cards / make_room), (stage, position))?;
        Ok(position)
    }

    pub fn replace_owners(self, card: CardId, users: &[UserId]) -> Result<()> {
        self.execute(sql!(cards / clear_owners), [card])?;
        for user in users {
            self.execute(sql!(cards / add_owner), (card, user))?;
        }
        Ok(())
    }

    pub fn replace_blockers(self, card: CardId, blockers: &[CardId]) -> Result<()> {
        self.execute(sql!(cards / clear_blockers), [card])?;
        for blocker in blockers {
            self.execute(sql!(cards / add_blocker), (card, blocker))?;
        }
        Ok(())
    }
}
