//! Lists of cards, newest first and a page at a time.

use crate::board::{ReadTx, Result};
use crate::model::api::queries::CardQuery;
use crate::model::api::views::CardSummary;
use crate::model::card::Card;
use crate::model::card::filter::CardFilter;
use crate::model::input::limits;

/// One page of the cards that match some words.
pub struct SearchResults {
    pub cards: Vec<CardSummary>,
    pub has_more: bool,
}

impl ReadTx<'_> {
    /// One page of the open or the archived cards. The card that the words name by its ref is first.
    pub fn list_cards(&self, query: &CardQuery) -> Result<Vec<CardSummary>> {
        let limit =
            query.limit.unwrap_or(limits::CARDS_PER_PAGE_UNASKED).min(limits::CARDS_PER_PAGE);
        let mut cards = self.named_first(query)?;
        cards.extend(self.matching(query, limit)?);
        cards.iter().take(limit).map(|card| self.summary(card)).collect()
    }

    /// One page of all cards that match, with the archived ones last. `after` is the ref of the last
    /// card on the page before.
    pub fn search(
        &self,
        words: &str,
        filter: &CardFilter,
        after: Option<&str>,
    ) -> Result<SearchResults> {
        const PAGE: usize = limits::CARDS_PER_PAGE_UNASKED;
        let archived = match after {
            Some(last) => self.card(last)?.archived,
            None => false,
        };
        let query = CardQuery {
            words: Some(words.to_owned()),
            after: after.map(str::to_owned),
            archived,
            include_done: true,
            limit: None,
            filter: filter.clone(),
        };
        let mut cards = self.named_first(&query)?;
        cards.extend(self.matching(&query, PAGE + 1)?);
        if cards.len() <= PAGE && !query.archived {
            let archived = CardQuery { archived: true, after: None, ..query };
            cards.extend(self.matching(&archived, PAGE + 1)?);
        }
        Ok(SearchResults {
            has_more: cards.len() > PAGE,
            cards: cards.iter().take(PAGE).map(|card| self.summary(card)).collect::<Result<_>>()?,
        })
    }

    /// The start of a page: on the first, the card that the words name by its ref.
    fn named_first(&self, query: &CardQuery) -> Result<Vec<Card>> {
        if query.after.is_some() {
            return Ok(Vec::new());
        }
        Ok(Vec::from_iter(self.named_by(query)?))
    }

    fn named_by(&self, query: &CardQuery) -> Result<Option<Card>> {
        let Some(words) = words_of(query) else { return Ok(None) };
        let Some(card) = self.find_card(words)? else { return Ok(None) };
        let passes = self.db.passes(card.id, &self.resolve_filter(&query.filter)?)?;
        Ok(passes.then_some(card))
    }

    /// At least `count` of the cards that match, if there are as many, without the named one.
    fn matching(&self, query: &CardQuery, count: usize) -> Result<Vec<Card>> {
        let named = self.named_by(query)?.map(|card| card.id);
        let before = match &query.after {
            Some(card_ref) => Some(self.card(card_ref)?.id),
            None => None,
        };
        let leave_out = (!query.include_done && !query.archived).then(|| self.columns.last().id);
        let mut cards = self.db.card_page(
            words_of(query),
            &self.resolve_filter(&query.filter)?,
            before,
            query.archived,
            leave_out,
            count as u32 + 1,
        )?;
        cards.retain(|card| Some(card.id) != named);
        Ok(cards)
    }
}

fn words_of(query: &CardQuery) -> Option<&str> {
    query.words.as_deref().map(str::trim).filter(|words| !words.is_empty())
}
