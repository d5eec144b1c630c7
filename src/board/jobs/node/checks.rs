//! Checked attempts: what the next is told of earlier ones, and what each leaves.

use std::time::Duration;

use crate::board::{ReadTx, Result, WriteTx};
use crate::model::card::timeline::{Author, EntryType};
use crate::model::flow::Node;
use crate::model::ids::CardId;
use crate::model::input::limits;
use crate::model::protocol::{PriorAttempt, SuccessCheck};
use crate::model::run::{Attempt, Outcome, Run};
use crate::model::text;

const PRIOR_ATTEMPTS_MAX: usize = 20;
const RECEIPT_LOG_BYTES: usize = 4 * limits::KIB;
/// Stands for a timeout of `none`, which a runner's clock could not add.
const TEN_YEARS: Duration = Duration::from_secs(10 * 365 * 24 * 60 * 60);

impl ReadTx<'_> {
    /// The check of an attempt, with what it may know of earlier ones at the same node and task.
    pub(super) fn success_check(
        &self,
        argv: Vec<String>,
        node: &Node,
        run: &Run,
        attempt: &Attempt,
    ) -> Result<SuccessCheck> {
        let mut earlier = self.db.attempts(run.id)?;
        earlier.retain(|other| {
            other.id < attempt.id && other.node_key == node.key && other.task_id == attempt.task_id
        });
        let failures = earlier
            .iter()
            .filter(|other| other.visit == attempt.visit && other.outcome == Some(Outcome::Failed))
            .count() as u32;
        // An attempt that was lost or blocked has a number, but has used none of the retries.
        let retries_left = node.max_retries.saturating_add(run.retries).saturating_sub(failures);
        let that_ran = earlier.into_iter().rev().filter(|other| other.runner.is_some());
        let mut prior_attempts = Vec::new();
        for other in that_ran.take(PRIOR_ATTEMPTS_MAX) {
            prior_attempts.push(self.prior_attempt(other)?);
        }
        Ok(SuccessCheck {
            argv,
            is_the_verify_command: node.is_checked_by_the_verify_command(),
            before: node.success_check_before,
            interval_s: node.check_interval().min(TEN_YEARS).as_secs_f64(),
            timeout_s: node.check_timeout().min(TEN_YEARS).as_secs_f64(),
            attempt: attempt.number,
            max_attempts: attempt.number.saturating_add(retries_left),
            prior_attempts,
        })
    }

    fn prior_attempt(&self, attempt: Attempt) -> Result<PriorAttempt> {
        let detail = self.db.attempt_text(attempt.id)?.detail;
        Ok(PriorAttempt {
            number: attempt.number,
            outcome: attempt.outcome,
            died: attempt.outcome == Some(Outcome::Lost),
            runner: attempt.runner,
            summary: detail.map(|detail| text::head(&detail, limits::SUMMARY_BYTES).to_owned()),
            artifact: attempt.artifact,
        })
    }
}

impl WriteTx<'_> {
    /// Puts a failed attempt's summary and the end of its log in the timeline, which outlasts the log.
    pub(super) fn leave_a_receipt(
        &self,
        card: CardId,
        attempt: &Attempt,
        summary: &str,
    ) -> Result<()> {
        let start = self.files.log_size(&attempt.id)?.saturating_sub(RECEIPT_LOG_BYTES as u64);
        let end = self.files.read_log(&attempt.id, start, RECEIPT_LOG_BYTES)?;
        let text = format!(
            "{}: {}\n\nThe end of its log:\n{}",
            attempt.node_key,
            text::head(summary, limits::SUMMARY_BYTES),
            String::from_utf8_lossy(&end).trim_end()
        );
        self.record_as(Author::relay(), card, EntryType::Receipt, text)?;
        Ok(())
    }
}
