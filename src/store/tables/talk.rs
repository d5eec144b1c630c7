//! Turns of a person's talk with a card's agent.

use crate::model::card::talk::TalkTurn;
use crate::model::ids::{CardId, JobId, RunnerId};
use crate::store::db::sql;
use crate::store::rows::record;
use crate::store::{ReadDb, Result, WriteDb};

record!(TalkTurn {
    id, card_id, status, author, prompt, reply, harness, session_id, cost, tokens, runner_id,
    claim_seq, claimed_at, lease_hash, lease_until, token_hash, created_at;
    json: session_spend
});

impl ReadDb<'_> {
    pub fn turn(self, id: &JobId) -> Result<Option<TalkTurn>> {
        self.optional(sql!(talk_turns / get), [id])
    }

    /// Oldest first.
    pub fn turns(self, card: CardId) -> Result<Vec<TalkTurn>> {
        self.all(sql!(talk_turns / of_card), [card])
    }

    pub fn live_turns(self) -> Result<Vec<TalkTurn>> {
        self.all(sql!(talk_turns / live), [])
    }

    /// Those that went to this runner with this claim or a later one.
    pub fn stopped_turns(
        self,
        runner: Option<RunnerId>,
        claim_seq: Option<i64>,
    ) -> Result<Vec<JobId>> {
        Ok(self
            .all(sql!(talk_turns / stopped), (runner, claim_seq))?
            .into_iter()
            .map(|(id,)| id)
            .collect())
    }
}

impl WriteDb<'_> {
    /// A new turn is stored only with what a person gave it.
    pub fn save_turn(self, turn: &TalkTurn) -> Result<()> {
        self.save(sql!(talk_turns / save), turn)
    }
}
