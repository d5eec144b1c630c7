//! Records a green run of the test command, and queues the job that measures the rest.

use crate::board::{ReadTx, Result, WriteTx};
use crate::model::board::setting::Switch;
use crate::model::board::settings::Settings;
use crate::model::card::{Card, CardStatus};
use crate::model::evidence::Experiment;
use crate::model::evidence::measurement::{Measurement, ReportedCounts};
use crate::model::ids::{CommitId, RepoId, RunnerId};
use crate::model::protocol::JobKind;
use crate::model::run::job::{Job, Work};

impl WriteTx<'_> {
    /// Notes that a runner has seen the test command pass on a card's commit.
    pub(in crate::board) fn note_green_tests(
        &self,
        runner: Option<RunnerId>,
        card: &Card,
        counts: Option<&ReportedCounts>,
    ) -> Result<()> {
        let workspace = &card.workspace;
        let Some(commit) = workspace.unlanded_commit() else { return Ok(()) };
        let Some(checkpoint) = self.db.checkpoint(card.id, commit)? else { return Ok(()) };
        // What a person has approved is not measured again on its way to the base.
        if workspace.approved_sha.is_some() {
            return Ok(());
        }
        let known = self.db.measurement(card.id, commit)?;
        let mut measurement = known.unwrap_or_else(|| Measurement::new(workspace.id, commit));
        if let Some(counts) = counts.filter(|counts| counts.git_sha == *commit) {
            measurement.tests.card = counts.tests.card;
            if counts.base_sha.as_str() == checkpoint.base_sha.as_str() {
                measurement.tests.base = counts.tests.base.or(measurement.tests.base);
            }
        }

        self.queue_what_is_lacking(card, measurement, runner)
    }

    /// Measures the cards in review under settings that have just changed.
    pub(in crate::board) fn measure_under_new_settings(&self, before: &Settings) -> Result<()> {
        let settings = &self.board.settings;
        if settings.test_paths != before.test_paths {
            self.measure_cards_in_review(Some(self.find_repository(None)?.id))?;
        } else if settings.evidence != before.evidence {
            self.measure_cards_in_review(None)?;
        }
        Ok(())
    }

    /// Queues what the cards in review lack. Those in `with_other_tests` have their experiments run
    /// again, since other files now count as tests there.
    pub(in crate::board) fn measure_cards_in_review(
        &self,
        with_other_tests: Option<RepoId>,
    ) -> Result<()> {
        for card in self.db.cards_with_status(CardStatus::InReview)? {
            let Some(commit) = card.workspace.unlanded_commit() else { continue };
            let Some(mut measurement) = self.db.measurement(card.id, commit)? else { continue };
            if with_other_tests == Some(card.workspace.repo_id) {
                // A job that has lost its measurement is called off.
                measurement.job_id = None;
                measurement.experiments.clear();
            }
            self.queue_what_is_lacking(&card, measurement, card.workspace.runner_id)?;
        }
        Ok(())
    }

    /// Saves a measurement, with a job for the rest of it if the card's runner can do one.
    fn queue_what_is_lacking(
        &self,
        card: &Card,
        mut measurement: Measurement,
        runner: Option<RunnerId>,
    ) -> Result<()> {
        let can_be_measured = match runner {
            Some(runner) => self.db.runner(runner)?.can_do(JobKind::Evidence),
            None => false,
        };
        // Where other cards have counts, one that has none may have stopped its tests from running.
        let lacks_the_bases_counts = measurement.tests.base.is_none()
            && (measurement.tests.card.is_some() || self.db.has_recent_test_counts()?);
        let lacks_something =
            lacks_the_bases_counts || !self.experiments_to_run(card, &measurement)?.is_empty();
        if lacks_something
            && can_be_measured
            && self.board.settings.evidence == Switch::On
            && !self.is_pending(Some(&measurement))?
        {
            let job = Job::queued(&card.workspace, Work::Evidence);
            self.db.insert_job(&job)?;
            measurement.job_id = Some(job.id);
            // Their places are in an earlier job's log.
            measurement.experiments.clear();
        }
        Ok(self.db.save_measurement(&measurement)?)
    }
}

impl ReadTx<'_> {
    /// The experiments that a commit calls for, and that have no result.
    pub(in crate::board) fn experiments_to_run(
        &self,
        card: &Card,
        measurement: &Measurement,
    ) -> Result<Vec<Experiment>> {
        let mut experiments = Vec::new();
        if let Some(summary) = self.summary_of_a_commit(card.id, &measurement.git_sha)? {
            experiments.extend(Experiment::ALL);
            experiments.retain(|name| {
                summary.change.calls_for(*name) && measurement.report_of(*name).is_none()
            });
        }
        Ok(experiments)
    }

    /// Whether anybody could still want to know what experiments on this commit show.
    pub(in crate::board) fn wants_experiments(&self, card: &Card, commit: &CommitId) -> bool {
        let workspace = &card.workspace;
        // An approved commit's results go into its pull request.
        let is_current = [&workspace.head_sha, &workspace.approved_sha]
            .iter()
            .any(|current| current.as_ref() == Some(commit));
        let is_open = !card.archived && !workspace.has_landed() && !self.is_done(card);
        is_current && is_open && self.board.settings.evidence == Switch::On
    }
}
