//! A runner reports how a job ended, or what a stopped one had used. A repeat changes nothing.

use crate::board::{Result, WriteTx};
use crate::model::ids::JobId;
use crate::model::protocol::{JobReport, ReportReply, SpendNotice};
use crate::model::run::job::Work;

impl WriteTx<'_> {
    /// Records a job's result, unless it already has one.
    pub fn report(&self, id: &JobId, report: JobReport) -> Result<ReportReply> {
        let job = self.job_that_counts(id, &report.lease_token)?;
        match &job.work {
            Work::Node(work) => self.report_an_attempt(&job, work, report),
            Work::Talk => self.report_a_turn(&job, report),
            Work::Evidence => self.report_experiments(&job, report),
            Work::Preview => self.report_a_preview(&job, report),
            Work::Restack => self.report_a_restack(&job, report),
            Work::Revert => self.report_a_revert(&job, report),
            Work::Terminal => self.report_a_terminal(&job, report),
        }
    }

    /// Counts what an agent had used when it was stopped, although its work does not count.
    pub fn note_spend(&self, id: &JobId, notice: SpendNotice) -> Result<()> {
        let job = self.job_under_lease(id, &notice.lease_token)?;
        match &job.work {
            Work::Node(work) => self.note_an_attempts_spend(&job, work, notice),
            Work::Talk => self.note_a_turns_spend(&job, notice),
            // What a person uses in a session is counted with that session's next attempt.
            Work::Terminal => Ok(()),
            // These run no agent.
            Work::Evidence | Work::Preview | Work::Restack | Work::Revert => Ok(()),
        }
    }
}
