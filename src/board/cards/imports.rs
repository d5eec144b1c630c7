//! Adds many cards at once, each only the first time that it is seen for its repository.

use itertools::Itertools;

use crate::board::error::refuse;
use crate::board::{Board, Error, Result, WriteTx};
use crate::model::api::requests::{ImportRequest, ImportedCard, NewCard};
use crate::model::api::views::ImportResult;
use crate::model::board::access::Caller;
use crate::model::board::stage::StageName;
use crate::model::card::Card;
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
    fn import(
        &self,
        ImportedCard { title, description, acceptance_criteria, tag, stage, source }: ImportedCard,
        repo: &Repository,
    ) -> Result<ImportResult> {
        // A card is known again by its source, or else by its words.
        let identity = source.clone().unwrap_or_else(|| {
            let description = description.as_deref().unwrap_or_default();
            title.split_whitespace().chain(description.split_whitespace()).join(" ")
        });
        // A stored board's keys name no repository, and stand for the one that it was made with.
        let key = if repo.id == Repository::ORIGINAL {
            text::digest(format!("import\n{identity}"))
        } else {
            text::digest(format!("import into {}\n{identity}", repo.id))
        };
        if let Some(id) = self.db.created_under(&key)? {
            return Ok(ImportResult {
                title,
                card_ref: Some(self.ref_of(CardId(id))),
                is_new: false,
            });
        }
        let new = NewCard {
            title: title.clone(),
            description,
            acceptance_criteria,
            tag,
            stage: stage.map(StageName::Name),
            repo: Some(repo.name.clone()),
            ..NewCard::default()
        };
        let card = self.insert_card(new, self.author()).map_err(|error| match error {
            Error::Refused(Refusal { code, message, .. }) => {
                let title = text::first_line(&title, 60);
                code.because(message.after(format!("Nothing was imported, because of {title:?}.")))
                    .into()
            }
            fault => fault,
        })?;
        self.db.remember_created(&key, card.id.0)?;
        self.db.save_card(&Card { is_untrusted: source.is_some(), ..card.clone() })?;
        Ok(ImportResult { title: card.title, card_ref: Some(self.ref_of(card.id)), is_new: true })
    }
}
