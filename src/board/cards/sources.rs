//! Keeps one card for each outside item, and its text in step with the item's.

use serde_json::json;

use crate::board::{ReadTx, Result, WriteTx};
use crate::model::api::requests::{CardPatch, NewCard};
use crate::model::board::access::Caller;
use crate::model::board::stage::StageName;
use crate::model::card::Card;
use crate::model::card::source::{CardSource, SourceItem, SourceOutcome, SourceRecord};
use crate::model::card::timeline::{Author, EntryType};
use crate::model::ids::CardId;
use crate::model::input::limits;
use crate::model::repository::Repository;
use crate::model::text;

impl ReadTx<'_> {
    /// Whether an agent or a person has started on a card, or it is finished. From then on its
    /// source no longer changes it.
    pub(in crate::board) fn is_started(&self, card: &Card) -> Result<bool> {
        let is_taken =
            card.is_owned_by_a_person() && self.columns.get(card.stage_id).kind.is_worked();
        Ok(is_taken
            || self.is_finished(card)
            || self.is_done(card)
            || self.db.latest_run(card.id)?.is_some()
            || self.has_open_tries(card.id)?
            || self.work_has_begun(card.id)?)
    }

    /// The card that an import without a source made for this text, or for this address.
    pub(super) fn card_imported_as(
        &self,
        words: &str,
        repo: &Repository,
    ) -> Result<Option<CardId>> {
        Ok(self.db.created_under(&import_key(words, repo))?.map(CardId))
    }

    /// The card that an import or a webhook made for an item before cards had sources.
    fn card_without_a_source(
        &self,
        source: &CardSource,
        repo: &Repository,
    ) -> Result<Option<CardId>> {
        let Some(url) = &source.url else { return Ok(None) };
        match self.card_imported_as(url, repo)? {
            Some(card) => Ok(Some(card)),
            None => Ok(self.db.card_triggered_for(&text::digest(url))?),
        }
    }

    fn digest_of_the_text(&self, card: CardId) -> Result<String> {
        let texts: Vec<_> = self.texts(card)?.into_iter().map(|field| field.text).collect();
        Ok(text::digest(json!(texts).to_string()))
    }

    /// Whether an item says anything that its card does not.
    fn differs(&self, card: &Card, item: &SourceItem) -> Result<bool> {
        let long = self.db.card_text(card.id)?;
        let differs = |new: &Option<String>, old: &Option<String>| {
            let old = old.as_deref().unwrap_or_default();
            new.as_ref().is_some_and(|new| new.trim() != old.trim())
        };
        Ok(text::one_line(&item.title) != card.title
            || differs(&item.description, &long.description)
            || differs(&item.acceptance_criteria, &long.acceptance_criteria)
            || differs(&item.tag.as_deref().map(text::one_line), &card.tag))
    }
}

impl WriteTx<'_> {
    /// Makes an item's card, or updates it, or leaves it, and says which.
    ///
    /// The repository, stage and author are for a new card. A card never moves, and one that is
    /// archived stays so.
    pub(in crate::board) fn sync_source(
        &self,
        mut item: SourceItem,
        repo: &Repository,
        stage: Option<StageName>,
        by: Author,
    ) -> Result<(Card, SourceOutcome)> {
        item.source = checked(item.source)?;
        if let Some(earlier) = self.card_without_a_source(&item.source, repo)? {
            self.adopt_card(earlier, &item.source)?;
        }
        let Some(mut record) = self.db.source_with_identity(&item.source.identity)? else {
            return Ok((self.create_from(item, repo, stage, by)?, SourceOutcome::Created));
        };
        let mut card = self.db.card(record.card_id)?;
        let item_digest = Some(item.digest());
        let source = CardSource {
            url: item.source.url.clone().or(record.source.url.clone()),
            ..item.source.clone()
        };
        if record.item_digest == item_digest && record.source == source {
            return Ok((card, SourceOutcome::Unchanged));
        }
        let outcome = if record.item_digest == item_digest || !self.differs(&card, &item)? {
            SourceOutcome::Unchanged
        } else if self.is_started(&card)? {
            SourceOutcome::WorkHasBegun
        } else if record.card_digest != Some(self.digest_of_the_text(card.id)?) {
            SourceOutcome::EditedHere
        } else {
            self.on_behalf_of(&Caller::Relay).update_from(item, &mut card)?;
            record.card_digest = Some(self.digest_of_the_text(card.id)?);
            SourceOutcome::Updated
        };
        self.db.save_source(&SourceRecord { source, item_digest, ..record })?;
        Ok((card, outcome))
    }

    /// Ties an item to a card that was made for it without a source, unless either is tied already.
    pub(super) fn adopt_card(&self, card: CardId, source: &CardSource) -> Result<()> {
        let source = checked(source.clone())?;
        if self.db.source_of(card)?.is_some()
            || self.db.source_with_identity(&source.identity)?.is_some()
        {
            return Ok(());
        }
        let is_edited = self.db.timeline(card)?.iter().any(|entry| entry.kind == EntryType::Edited);
        let card_digest = if is_edited { None } else { Some(self.digest_of_the_text(card)?) };
        let record = SourceRecord { card_id: card, source, item_digest: None, card_digest };
        Ok(self.db.save_source(&record)?)
    }

    /// Has a card known by its item's new address from now on, unless that is another card's.
    pub(in crate::board) fn readdress_card(&self, card: CardId, source: CardSource) -> Result<()> {
        Ok(self.db.readdress_source(card, &checked(source)?)?)
    }

    fn create_from(
        &self,
        item: SourceItem,
        repo: &Repository,
        stage: Option<StageName>,
        by: Author,
    ) -> Result<Card> {
        let item_digest = Some(item.digest());
        let new = NewCard {
            title: item.title,
            description: item.description,
            acceptance_criteria: item.acceptance_criteria,
            tag: item.tag,
            stage,
            repo: Some(repo.name.clone()),
            ..NewCard::default()
        };
        let card = Card { is_untrusted: item.is_untrusted, ..self.insert_card(new, by)? };
        self.db.save_card(&card)?;
        self.db.save_source(&SourceRecord {
            card_id: card.id,
            source: item.source,
            item_digest,
            card_digest: Some(self.digest_of_the_text(card.id)?),
        })?;
        Ok(card)
    }

    fn update_from(&self, item: SourceItem, card: &mut Card) -> Result<()> {
        card.is_untrusted |= item.is_untrusted;
        let patch = CardPatch {
            title: Some(item.title),
            description: item.description.map(Some),
            acceptance_criteria: item.acceptance_criteria.map(Some),
            tag: item.tag.map(Some),
            ..CardPatch::default()
        };
        self.change_text(card.id, || {
            let edited = text::list(&self.apply(card, patch)?);
            Ok(Some(format!("Changed the {edited} to match {}.", item.source.key)))
        })
    }
}

/// The idempotency key under which an import remembers a card that has no source.
pub(super) fn import_key(words: &str, repo: &Repository) -> String {
    // A stored board's keys name no repository, and stand for the one that it was made with.
    if repo.id == Repository::ORIGINAL {
        text::digest(format!("import\n{words}"))
    } else {
        text::digest(format!("import into {}\n{words}", repo.id))
    }
}

/// A source as it is stored: each part on one line, and no link that a page could not show safely.
fn checked(source: CardSource) -> Result<CardSource> {
    Ok(CardSource {
        identity: limits::line("source's identity", &source.identity, limits::TITLE_CHARS)?,
        key: limits::line("source's key", &source.key, limits::TITLE_CHARS)?,
        url: source.url.filter(|url| text::is_a_link(url)),
    })
}
