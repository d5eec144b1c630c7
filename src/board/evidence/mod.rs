//! A card's evidence: reading it, and having runners measure what it lacks.

mod history;
mod measure;
mod summaries;
mod summary_cache;

pub(super) use self::summary_cache::SummaryCache;
use super::error::{refuse, refuse_with};
use super::{ReadTx, Result};
use crate::engine::evidence::{self, EvidenceFacts};
use crate::model::board::setting::Switch;
use crate::model::card::Card;
use crate::model::evidence::measurement::Measurement;
use crate::model::evidence::{Evidence, Experiment, ExperimentLog};
use crate::model::ids::{CardId, CommitId};
use crate::model::input::limits;
use crate::model::refusal::RefusalCode;
use crate::model::remedy::{Remedy, ShowTarget};
use crate::model::run::job::JobState;

impl ReadTx<'_> {
    /// The evidence for one of a card's commits, unless the board lacks that commit's diff.
    pub fn evidence(&self, card: CardId, commit: &CommitId) -> Result<Option<Evidence>> {
        self.evidence_at(&self.db.card(card)?, commit)
    }

    /// The evidence for a card's own commit, or a refusal that says why there is none.
    pub fn required_evidence(&self, card_ref: &str) -> Result<Evidence> {
        let card = self.card(card_ref)?;
        let commit = self.checkpoint(card_ref, None)?.git_sha;
        match self.evidence_at(&card, &commit)? {
            Some(evidence) => Ok(evidence),
            None => Err(self.no_diff(RefusalCode::NotFound, &card).into()),
        }
    }

    /// The end of what an experiment printed, for a card's own commit unless another is named.
    pub fn experiment_log(
        &self,
        card_ref: &str,
        name: Experiment,
        git_sha: Option<&str>,
    ) -> Result<ExperimentLog> {
        let card = self.card(card_ref)?;
        let commit = self.checkpoint(card_ref, git_sha)?.git_sha;
        let measurement = self.measurement_of(&card, &commit)?;
        let place = measurement.and_then(|measurement| {
            let range = measurement.report_of(name)?.log.clone()?;
            Some((measurement.job_id?, range))
        });
        let Some((job, range)) = place else {
            let cause = format!("{name} has not been run on {}.", commit.short());
            let remedy = Remedy::See(ShowTarget::Card(self.ref_of(card.id)));
            return refuse_with(RefusalCode::NotFound, cause, remedy);
        };
        let start = range.start.max(range.end.saturating_sub(limits::LOG_PAGE_BYTES as u64));
        let bytes = self.files.read_log(&job, start, range.end.saturating_sub(start) as usize)?;
        if bytes.is_empty() {
            return refuse(RefusalCode::NotFound, "The board no longer keeps that log.");
        }
        let text = String::from_utf8_lossy(&bytes).into_owned();
        Ok(ExperimentLog { git_sha: commit, text, bytes_left_out: start - range.start })
    }

    /// The evidence for a card's own commit, if it has one.
    pub(super) fn evidence_of(&self, card: &Card) -> Result<Option<Evidence>> {
        match &card.workspace.head_sha {
            Some(commit) => self.evidence_at(card, commit),
            None => Ok(None),
        }
    }

    /// The same, for a card that waits for a review.
    pub(super) fn evidence_under_review(&self, card: &Card) -> Result<Option<Evidence>> {
        if !card.id.is_a_try() && self.is_up_for_review(card)? {
            return self.evidence_of(card);
        }
        Ok(None)
    }

    fn evidence_at(&self, card: &Card, commit: &CommitId) -> Result<Option<Evidence>> {
        let Some(summary) = self.summary_of_a_commit(card.id, commit)? else { return Ok(None) };
        let measurement = self.measurement_of(card, commit)?;
        let measured_commit = measurement.as_ref().map_or(commit, |known| &known.git_sha);
        let mut history = self.history_for_evidence(card, measured_commit)?;
        history.conflicts.clone_from(&summary.conflicts);
        Ok(Some(evidence::evidence(&EvidenceFacts {
            git_sha: commit,
            change: &summary.change,
            measurement: measurement.as_ref(),
            is_pending: self.is_pending(measurement.as_ref())?,
            experiments_are_on: self.board.settings.evidence == Switch::On,
            history,
        })))
    }

    /// What was measured of a commit. A clean rebase of an approved one keeps that one's.
    fn measurement_of(&self, card: &Card, commit: &CommitId) -> Result<Option<Measurement>> {
        let own = self.db.measurement(card.id, commit)?;
        if own.is_none()
            && let Some(approved) = &card.workspace.approved_sha
            && self.is_the_same_change(card.id, commit, approved)?
        {
            for original in self.with_its_originals(card.id, approved)? {
                if let Some(measurement) = self.db.measurement(card.id, &original)? {
                    return Ok(Some(measurement));
                }
            }
        }
        Ok(own)
    }

    fn is_pending(&self, measurement: Option<&Measurement>) -> Result<bool> {
        let Some(id) = measurement.and_then(|known| known.job_id.as_ref()) else {
            return Ok(false);
        };
        let job = self.db.job(id)?;
        Ok(job.is_some_and(|job| matches!(job.state, JobState::Queued | JobState::Claimed)))
    }
}
