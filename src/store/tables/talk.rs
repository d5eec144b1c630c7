//! Turns of a person's talk with a card's agent.

use crate::model::card::talk::TalkTurn;
use crate::model::ids::{CardId, JobId, RunnerId};
use crate::store::db::sql;
use crate::store::rows::record;
use crate::store::{ReadDb, Result, WriteDb};

record!(TalkTurn {
    job_id, card_id, author, prompt, ending, reply, harness, session_id, cost, tokens, created_at,
    started_at;
    json: session_spend
});

impl ReadDb<'_> {
    pub fn find_turn(self, job: &JobId) -> Result<Option<TalkTurn>> {
        self.optional(sql!(talk_turns / get), [job])
    }

    pub fn turn(self, job: &JobId) -> Result<TalkTurn> {
        self.one(sql!(talk_turns / get), [job])
    }

    /// A card's turns, oldest first.
    pub fn turns(self, card: CardId) -> Result<Vec<TalkTurn>> {
        self.all(sql!(talk_turns / of_card), [card])
    }

    /// The job of the card's turn that has not ended, if it has one.
    pub fn open_turn(self, card: CardId) -> Result<Option<JobId>> {
        self.optional_value(sql!(talk_turns / open_on_card), [card])
    }

    /// The runner that last claimed one of a card's turns.
    pub fn last_talk_runner(self, card: CardId) -> Result<Option<RunnerId>> {
        self.optional_value(sql!(talk_turns / last_runner), [card])
    }

    /// The card's latest turn whose session this runner and harness could resume.
    pub fn last_turn_with_a_session(
        self,
        card: CardId,
        runner: RunnerId,
        harness: &str,
    ) -> Result<Option<TalkTurn>> {
        self.optional(sql!(talk_turns / last_with_a_session), (card, runner, harness))
    }
}

impl WriteDb<'_> {
    pub fn insert_turn(self, turn: &TalkTurn) -> Result<()> {
        self.save(sql!(talk_turns / insert), turn)
    }

    pub fn save_turn(self, turn: &TalkTurn) -> Result<()> {
        self.save(sql!(talk_turns / save), turn)
    }
}
