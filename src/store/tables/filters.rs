//! The lists that a filter of cards narrows, and what it can choose from.

use rusqlite::{ToSql, named_params};

use crate::model::card::Card;
use crate::model::card::filter::ResolvedFilter;
use crate::model::flow::metrics::AgentWins;
use crate::model::ids::{CardId, StageId, UserId};
use crate::model::time::Time;
use crate::store::db::{filtered_sql, sql};
use crate::store::rows::record;
use crate::store::{ReadDb, Result, search};

record!(AgentWins { agent, tries, wins });

pub(super) type NamedParameter<'a> = (&'a str, &'a dyn ToSql);

impl ReadDb<'_> {
    pub fn passes(self, card: CardId, filter: &ResolvedFilter) -> Result<bool> {
        if !filter.is_set() {
            return Ok(true);
        }
        let parameters = with_those_of(filter, &[(":id", &card)]);
        self.value(filtered_sql!(filters / passes), &*parameters)
    }

    /// A stage's cards from the bottom up, which is newest first.
    pub fn lowest_cards_in(
        self,
        stage: StageId,
        filter: &ResolvedFilter,
        limit: u32,
    ) -> Result<Vec<Card>> {
        let own = named_params! {":stage_id": stage, ":limit": limit};
        self.all(filtered_sql!(filters / lowest_in_stage), &*with_those_of(filter, own))
    }

    /// The cards that have all of `words`, newest first.
    pub fn card_page(
        self,
        words: Option<&str>,
        filter: &ResolvedFilter,
        before: Option<CardId>,
        archived: bool,
        leave_out: Option<StageId>,
        limit: u32,
    ) -> Result<Vec<Card>> {
        let before = before.unwrap_or(CardId(i64::MAX));
        let own = named_params! {
            ":before": before, ":archived": archived, ":leave_out": leave_out, ":limit": limit,
        };
        let mut parameters = with_those_of(filter, own);
        let Some(words) = words else {
            return self.all(filtered_sql!(filters / page), &*parameters);
        };
        let words = search::query(words);
        parameters.push((":words", &words));
        self.all(filtered_sql!(filters / search), &*parameters)
    }

    /// How often each agent's try of a flow was picked, among the tries begun from `start` on.
    pub fn wins(
        self,
        key: &str,
        start: Time,
        card: Option<CardId>,
        filter: &ResolvedFilter,
    ) -> Result<Vec<AgentWins>> {
        let own = named_params! {":flow_key": key, ":start": start, ":of_card": card};
        self.all(filtered_sql!(filters / wins), &*with_those_of(filter, own))
    }

    /// The tags of the cards that are not archived, in the order of the alphabet.
    pub fn tags_in_use(self, limit: u32) -> Result<Vec<String>> {
        self.values(sql!(filters / tags), [limit])
    }

    pub fn agents_with_an_attempt(self) -> Result<Vec<String>> {
        self.values(sql!(filters / agents), [])
    }

    pub fn people(self) -> Result<Vec<(UserId, String)>> {
        self.all(sql!(filters / people), [])
    }

    pub fn people_with_a_card(self) -> Result<Vec<(UserId, String)>> {
        self.all(sql!(filters / people_with_a_card), [])
    }
}

/// A query's own parameters, with those of `sql/card_filter.sql`.
pub(super) fn with_those_of<'a>(
    filter: &'a ResolvedFilter,
    own: &[NamedParameter<'a>],
) -> Vec<NamedParameter<'a>> {
    let mut parameters: Vec<NamedParameter> = vec![
        (":repo_id", &filter.repo_id),
        (":tag", &filter.tag),
        (":is_unowned", &filter.is_unowned),
        (":owner_kind", &filter.owner_kind),
        (":user_id", &filter.user_id),
        (":agent", &filter.agent),
    ];
    parameters.extend(own);
    parameters
}
