//! Holding back an edit whose writer has not seen the text that it would replace.

use std::collections::BTreeMap;

use crate::board::error::refuse;
use crate::board::{ReadTx, Result};
use crate::model::board::access::Caller;
use crate::model::card::text_version::{FieldText, TextField};
use crate::model::card::timeline::AuthorType;
use crate::model::ids::CardId;
use crate::model::refusal::RefusalCode;
use crate::model::text;

impl ReadTx<'_> {
    /// Runs an edit, and refuses it if it was made from text that has changed since.
    ///
    /// `expected` has the digest of what each field must hold. A job that gives none for a field
    /// is taken to have read it when the job began.
    pub(super) fn unless_stale(
        &self,
        card: CardId,
        expected: &BTreeMap<String, String>,
        edit: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let before = self.texts(card)?;
        for (name, digest) in expected {
            check_digest(&before, name, digest)?;
        }
        let mut unseen = Vec::new();
        for old in &before {
            if old.field != TextField::Task
                && !expected.contains_key(old.field.as_str())
                && let Some(person) = self.changed_during_the_job(card, old.field)?
            {
                unseen.push((old, person));
            }
        }
        edit()?;
        for (old, person) in unseen {
            if !self.texts(card)?.contains(old) {
                let message = format!(
                    "{person} changed the {} after this job began, so yours was not saved. Read \
                     it with `relay card {} --field {}`, combine the two, and save again with \
                     `--expect {}`.",
                    old.field.label(),
                    self.ref_of(card),
                    old.field,
                    digest_of(old),
                );
                return refuse(RefusalCode::Conflict, message);
            }
        }
        Ok(())
    }

    /// The person who made the last change to a field, if the caller is a job that began earlier.
    fn changed_during_the_job(&self, card: CardId, field: TextField) -> Result<Option<String>> {
        let Caller::Job { id, .. } = self.caller else { return Ok(None) };
        let Some(change) = self.db.last_change_to(card, field)? else { return Ok(None) };
        let change = self.db.entry(change)?;
        let began = self.db.job(id)?.and_then(|job| job.claimed_at);
        let is_newer = began.is_some_and(|began| change.inserted_at > began);
        Ok((is_newer && change.author.kind == AuthorType::User).then_some(change.author.name))
    }
}

fn check_digest(texts: &[FieldText], name: &str, digest: &str) -> Result<()> {
    let Some(now) = texts.iter().find(|now| now.task_id.is_none() && now.field.as_str() == name)
    else {
        return refuse(
            RefusalCode::Invalid,
            format!("expect takes text fields, and {name:?} is not one."),
        );
    };
    if digest_of(now) != digest {
        let label = now.field.label();
        let message = format!("Someone else has changed the {label}. Read it again first.");
        return refuse(RefusalCode::Conflict, message);
    }
    Ok(())
}

fn digest_of(field: &FieldText) -> String {
    text::digest(field.text.as_deref().unwrap_or_default())
}
