//! The facts of a card's history that its evidence draws on.

use crate::board::{ReadTx, Result};
use crate::engine::evidence::{CardHistory, RewrittenText};
use crate::model::card::text_version::TextField;
use crate::model::card::timeline::{AuthorType, EntryType};
use crate::model::card::{Card, CardStatus};
use crate::model::flow::NodeType;
use crate::model::ids::CommitId;
use crate::model::run::{Attempt, Outcome};

/// The parts of a card that say what was asked for.
const BRIEF: [TextField; 5] = [
    TextField::Title,
    TextField::Description,
    TextField::Spec,
    TextField::AcceptanceCriteria,
    TextField::Task,
];

impl ReadTx<'_> {
    /// A card's history as it bears on one of its commits, apart from conflicts.
    pub(super) fn history_for_evidence(
        &self,
        card: &Card,
        commit: &CommitId,
    ) -> Result<CardHistory> {
        let mut rewritten = Vec::new();
        for field in BRIEF {
            for id in self.db.versions_that_an_agent_replaced(card.id, field, commit)? {
                let Some(version) = self.db.text_version(card.id, id)? else { continue };
                let after = self.current_text(card.id, &version)?.unwrap_or_default();
                rewritten.push(RewrittenText { field, before: version.text, after });
            }
        }
        Ok(CardHistory {
            rewritten,
            is_as_it_was_rejected: self.is_as_it_was_rejected(card, commit)?,
            red_checks: self.db.count_red_checks(&card.workspace)? + self.red_checks_kept(card)?,
            conflicts: Vec::new(),
        })
    }

    /// How many checks failed in the work that a rewind has kept.
    fn red_checks_kept(&self, card: &Card) -> Result<usize> {
        let is_a_red_check = |attempt: &&Attempt| {
            let has_a_red_check = attempt.check_exit.is_some_and(|exit| exit != 0);
            attempt.outcome == Some(Outcome::Failed)
                && (attempt.node_type == NodeType::Gate || has_a_red_check)
        };
        Ok(self.attempts_kept_for(&card.workspace)?.iter().filter(is_a_red_check).count())
    }

    /// Whether a card is back in review with the very change that a person has rejected.
    fn is_as_it_was_rejected(&self, card: &Card, commit: &CommitId) -> Result<bool> {
        let Some(reviewed) = &card.workspace.reviewed_sha else { return Ok(false) };
        if card.status != CardStatus::InReview
            || !self.is_the_same_change(card.id, commit, reviewed)?
        {
            return Ok(false);
        }
        let timeline = self.db.timeline(card.id)?;
        let last_decision = timeline
            .iter()
            .rfind(|entry| matches!(entry.kind, EntryType::Approved | EntryType::ChangesRequested));
        Ok(last_decision.is_some_and(|entry| {
            entry.kind == EntryType::ChangesRequested && entry.author.kind == AuthorType::User
        }))
    }
}
