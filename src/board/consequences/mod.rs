//! What a change does besides what was asked: the flows and triggers that it stops, the runs that
//! it cancels, and the cards that it releases.
//!
//! No event describes its own consequences. The change is made, the board is compared with how it
//! was, and the transaction is undone if the caller has not agreed to the difference.

mod cards;
mod flows;

use super::{Result, WriteTx};
use crate::model::refusal::{Refusal, RefusalCode};
use crate::model::text;

/// The confirmation that asks to be refused even if the change has no consequences.
const ALWAYS_ASK: &str = "always";

impl WriteTx<'_> {
    /// Carries out an event, and also returns its consequences, one sentence or two for each.
    pub fn with_consequences<T>(
        &mut self,
        event: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<(T, Vec<String>)> {
        let flows_before = self.flow_outlook()?;
        let cards_before = self.card_outlook()?;
        let rewind_before = self.db.latest_rewind()?.map(|rewind| rewind.workspace_id);
        let result = event(self)?;
        let mut consequences = self.consequences_for_flows(&flows_before)?;
        if let Some(rewind) = self.db.latest_rewind()?
            && Some(rewind.workspace_id) != rewind_before
        {
            consequences.extend(rewind.consequences);
        }
        consequences.extend(self.consequences_for_cards(&cards_before)?);
        Ok((result, consequences))
    }

    /// Carries out an event, unless it has consequences that `confirmation` does not stand for.
    /// A caller that sends no confirmation at all has not asked to be told first.
    pub fn if_confirmed<T>(
        &mut self,
        confirmation: Option<&str>,
        event: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        if confirmation.is_none() {
            return event(self);
        }
        let (result, consequences) = self.with_consequences(event)?;
        check_confirmation(confirmation, &consequences)?;
        Ok(result)
    }
}

/// A confirmation is a digest of the consequences, so it does not hold once they have changed.
pub(super) fn check_confirmation(given: Option<&str>, consequences: &[String]) -> Result<()> {
    let message = consequences.join("\n");
    let needed = text::digest(&message);
    let has_nothing_to_ask = consequences.is_empty() && given != Some(ALWAYS_ASK);
    if has_nothing_to_ask || given.is_none_or(|given| given == needed) {
        return Ok(());
    }
    Err(Refusal { confirmation: Some(needed), ..RefusalCode::Unconfirmed.because(message) }.into())
}
