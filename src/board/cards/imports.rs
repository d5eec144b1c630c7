//! Adds many cards at once, each only the first time that it is seen.

use super::sources::import_key;
use crate::board::error::refuse;
use crate::board::{Board, Error, Result, WriteTx};
use crate::model::api::requests::{ImportRequest, ImportedCard, NewCard};
use crate::model::api::views::ImportResult;
use crate::model::board::access::Caller;
use crate::model::board::stage::StageName;
use crate::model::card::Card;
use crate::model::card::source::{CardSource, SourceItem, SourceOutcome};
use crate::model::ids::CardId;
use crate::model::input::limits;
use crate::model::refusal::{Refusal, RefusalCode};
use crate::model::repository::Repository;
use crate::model::text;

impl Board {
    pub fn import(
        &self,
        caller: &Caller,
        ImportRequest { cards, repo }: ImportRequest,
        dry_run: bool,
    ) -> Result<Vec<ImportResult>> {
        if cards.len() > limits::IMPORTED_CARDS {
            return refuse(
                RefusalCode::TooLarge,
                format!(
                    "The limit is {} cards in an import. Split the file.",
                    limits::IMPORTED_CARDS
                ),
            );
        }
        let mut imported = self.write_or_rehearse(caller, dry_run, move |tx| {
            let repo = tx.find_repository(repo.as_deref())?;
            cards.into_iter().map(|card| tx.import(card, &repo)).collect::<Result<Vec<_>>>()
        })?;
        for card in &mut imported {
            if dry_run && card.is_new {
                card.card_ref = None;
            }
        }
        Ok(imported)
    }
}

impl WriteTx<'_> {
    fn import(&self, card: ImportedCard, repo: &Repository) -> Result<ImportResult> {
        let title = card.title.clone();
        let imported = match source_of(&card) {
            Some(source) => self.import_an_item(card, source, repo),
            None => self.import_once(card, repo),
        };
        let (card, outcome) = imported.map_err(|error| match error {
            Error::Refused(Refusal { code, message, .. }) => {
                let title = text::first_line(&title, 60);
                code.because(message.after(format!("Nothing was imported, because of {title:?}.")))
                    .into()
            }
            fault => fault,
        })?;
        Ok(ImportResult {
            title: text::one_line(&title),
            card_ref: Some(self.ref_of(card)),
            is_new: outcome == SourceOutcome::Created,
            outcome,
        })
    }

    fn import_an_item(
        &self,
        card: ImportedCard,
        source: CardSource,
        repo: &Repository,
    ) -> Result<(CardId, SourceOutcome)> {
        let source = self.told_apart_by_its_site(source)?;
        // An import cannot tell who wrote an issue's text, and the poll can.
        if let Some(known) = self.db.source_with_identity(&source.identity)?
            && self.is_followed_by_a_poll(known.card_id)?
        {
            return Ok((known.card_id, SourceOutcome::Followed));
        }
        if let Some(earlier) = self.card_imported_as(&words_of(&card), repo)? {
            self.adopt_card(earlier, &source)?;
        }
        let item = SourceItem {
            source,
            title: card.title,
            description: card.description,
            acceptance_criteria: card.acceptance_criteria,
            tag: card.tag,
            is_untrusted: card.source.is_some(),
        };
        let stage = card.stage.map(StageName::Name);
        let (card, outcome) = self.sync_source(item, repo, stage, self.author())?;
        Ok((card.id, outcome))
    }

    /// The source, with its site added to its identity if another site's item had that first.
    fn told_apart_by_its_site(&self, source: CardSource) -> Result<CardSource> {
        let Some(site) = source.site() else {
            if self.db.is_also_at_another_site(&source.identity)? {
                let message = format!(
                    "{} is the key of cards from several sites. Name this file's with --site.",
                    source.key
                );
                return refuse(RefusalCode::Invalid, message);
            }
            return Ok(source);
        };
        let first = self.db.source_with_identity(&source.identity)?;
        if first.and_then(|first| first.source.site()).is_none_or(|first| first == site) {
            return Ok(source);
        }
        Ok(CardSource { identity: format!("{} at {site}", source.identity), ..source })
    }

    fn is_followed_by_a_poll(&self, card: CardId) -> Result<bool> {
        let Some(followed) = self.db.followed_issue_of(card)? else { return Ok(false) };
        let triggers = self.db.triggers()?;
        Ok(triggers.iter().any(|one| one.name == followed.trigger_name && one.rule.poll.is_some()))
    }

    /// Makes a card that has no key, unless one with the same words was imported before.
    fn import_once(
        &self,
        card: ImportedCard,
        repo: &Repository,
    ) -> Result<(CardId, SourceOutcome)> {
        let words = words_of(&card);
        if let Some(earlier) = self.card_imported_as(&words, repo)? {
            return Ok((earlier, SourceOutcome::Unchanged));
        }
        let is_untrusted = card.source.is_some();
        let new = NewCard {
            title: card.title,
            description: card.description,
            acceptance_criteria: card.acceptance_criteria,
            tag: card.tag,
            stage: card.stage.map(StageName::Name),
            repo: Some(repo.name.clone()),
            ..NewCard::default()
        };
        let card = Card { is_untrusted, ..self.insert_card(new, self.author())? };
        self.db.save_card(&card)?;
        self.db.remember_created(&import_key(&words, repo), card.id.0)?;
        Ok((card.id, SourceOutcome::Created))
    }
}

fn source_of(card: &ImportedCard) -> Option<CardSource> {
    card.item.clone().or_else(|| CardSource::github_issue(card.source.as_deref()?))
}

/// What a card with no key is known again by. Release 0.1.0 knew every card in this way.
fn words_of(card: &ImportedCard) -> String {
    match (&card.source, &card.raw_text) {
        (Some(address), _) => address.clone(),
        (None, Some(raw_text)) => text::one_line(raw_text),
        (None, None) => {
            let description = card.description.as_deref().unwrap_or_default();
            text::one_line(&format!("{} {description}", card.title))
        }
    }
}
