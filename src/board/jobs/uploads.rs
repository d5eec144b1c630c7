//! What a job sends besides its result: its branch, its log, its checkpoint, and news of salvage.

use crate::board::cards::CheckpointDiffs;
use crate::board::error::refuse;
use crate::board::{Board, Result, WriteTx};
use crate::model::board::access::Caller;
use crate::model::card::timeline::{Author, EntryType};
use crate::model::ids::JobId;
use crate::model::input::limits;
use crate::model::protocol::{BranchStart, ChangedFile, CheckpointUpload, LogBatch, SalvageNotice};
use crate::model::refusal::{Refusal, RefusalCode};
use crate::model::run::job::{Job, JobState, NodeWork, Work};
use crate::model::text;
use crate::model::workspace::{BranchOrigin, Checkpoint, CommitsSoFar};

impl Board {
    /// Adds to a job's log, and returns the log's size.
    ///
    /// It touches only a file, so that a noisy job cannot delay a write. A revoked job may still
    /// send its last lines.
    pub fn append_log(&self, caller: &Caller, id: &JobId, batch: &LogBatch) -> Result<u64> {
        let log = self.read(caller, |tx| tx.job_under_lease(id, &batch.lease_token))?.log_name();
        let size = self.files().log_size(&log)?;
        if batch.offset > size {
            let message = format!("The log has {size} bytes. Send from that offset.");
            return refuse(RefusalCode::Invalid, message);
        }
        let end = batch.offset + batch.text.len() as u64;
        if end > limits::LOG_BYTES as u64 {
            let limit_mib = limits::LOG_BYTES / limits::MIB;
            return refuse(
                RefusalCode::TooLarge,
                format!("The limit for one log is {limit_mib} MiB."),
            );
        }
        if end > size {
            self.files().write_log(&log, batch.offset, &batch.text)?;
        }
        Ok(end.max(size))
    }

    /// Stores a checkpoint. Its commit becomes the workspace's only with a result that names it.
    pub fn store_checkpoint(
        &self,
        caller: &Caller,
        id: JobId,
        mut upload: CheckpointUpload,
    ) -> Result<()> {
        let job = self.read(caller, |tx| tx.job_that_counts(&id, &upload.lease_token))?;
        refuse_unless_it_commits(&job)?;
        let attempt_id = job.node().map(|work| work.attempt_id);
        let patch_blobs = self.check_files_named_by(&upload)?;
        let step_start_sha = upload.step_start_sha.take().filter(|start| {
            upload.changes().any(|change| change.base_sha.as_str() == start.as_str())
        });
        let same_change_as = match &upload.since_review {
            Some(newer) if newer.files.is_empty() => newer.base_sha.checked(),
            _ => None,
        };
        let diffs = CheckpointDiffs {
            whole: upload.change,
            since_review: upload.since_review,
            since_earlier_reviews: upload.since_earlier_reviews,
            since_step_start: upload.since_step_start,
        };
        let checkpoint = Checkpoint {
            workspace_id: job.workspace_id,
            git_sha: diffs.whole.git_sha.clone(),
            base_sha: diffs.whole.base_sha.clone(),
            paths: diffs.whole.files.iter().flat_map(ChangedFile::paths).cloned().collect(),
            patch_blobs,
            contents_blob: upload.contents,
            attempt_id,
            step_start_sha,
            same_change_as,
            is_portable: upload.is_portable,
            bundle_blob: upload.bundle,
            change_blob: self.files().put_json(&diffs)?,
            created_at: self.now(),
        };
        // The writer will want this summary, and should not have to work it out.
        self.read(caller, |tx| tx.summarise(job.card_id, &checkpoint.change_blob, &diffs))?;
        // They may be large, and the write may have to wait.
        drop(diffs);
        self.write(caller, move |tx| {
            tx.job_that_counts(&id, &upload.lease_token)?;
            Ok(tx.db.save_checkpoint(&checkpoint)?)
        })
    }

    /// Stores what an agent has committed so far, in place of what it had before.
    pub fn store_commits_so_far(
        &self,
        caller: &Caller,
        id: JobId,
        upload: CheckpointUpload,
    ) -> Result<()> {
        let job = self.read(caller, |tx| tx.job_that_counts(&id, &upload.lease_token))?;
        work_on_a_branch(&job)?;
        let patch_blobs = self.check_files_named_by(&upload)?;
        let commits = CommitsSoFar {
            workspace_id: job.workspace_id,
            job_id: id,
            lease_hash: text::digest(&upload.lease_token),
            git_sha: upload.change.git_sha.clone(),
            patch_blobs,
            contents_blob: upload.contents,
            change_blob: self.files().put_json(&CheckpointDiffs::only(upload.change))?,
        };
        self.write(caller, move |tx| {
            let job = tx.job_that_counts(&commits.job_id, &upload.lease_token)?;
            // One that comes late must not replace the next job's.
            if job.state == JobState::Claimed {
                tx.db.save_commits_so_far(&commits)?;
            }
            Ok(())
        })
    }

    /// Refuses a checkpoint that names a file which the board lacks. Returns its patches' names.
    fn check_files_named_by(&self, upload: &CheckpointUpload) -> Result<Vec<String>> {
        let patches: Vec<_> = upload.changes().filter_map(|change| change.patch.clone()).collect();
        for name in upload.bundle.iter().chain(&upload.contents).chain(&patches) {
            if !text::is_a_digest(name) || self.files().blob_size(name)?.is_none() {
                let message = "The board has no such bundle or patch, or archive. Send it first.";
                return refuse(RefusalCode::Invalid, message);
            }
        }
        Ok(patches)
    }

    /// Stores a bundle, a patch or an archive, and returns the name for the checkpoint to give.
    pub fn store_file(
        &self,
        caller: &Caller,
        id: &JobId,
        lease_token: &str,
        file: impl std::io::Read,
    ) -> Result<String> {
        let job = self.read(caller, |tx| tx.job_that_counts(id, lease_token))?;
        refuse_unless_it_commits(&job)?;
        Ok(self.files().put_blob(file)?)
    }
}

impl WriteTx<'_> {
    /// Records where a workspace's branch is, before a node runs on it.
    pub fn start_branch(&self, id: &JobId, start: BranchStart) -> Result<()> {
        let job = self.job_that_counts(id, &start.lease_token)?;
        let attempt_id = match job.work {
            Work::Terminal => None,
            _ => Some(work_on_a_branch(&job)?.attempt_id),
        };
        start.branch.check_for_a_card().map_err(Refusal::from)?;
        let mut workspace = self.db.workspace(job.workspace_id)?;
        if workspace.branch_origin == BranchOrigin::Proposed {
            workspace.branch = Some(start.branch);
            workspace.branch_origin = BranchOrigin::Created;
        }
        if workspace.start_sha.is_none() {
            workspace.start_sha = Some(start.git_sha.clone());
        }
        if start.remote_sha.is_some() {
            workspace.remote_sha = start.remote_sha;
        }
        if start.took_in_commits {
            let mut news = format!(
                "Took in commits that were added to its branch, up to {}.",
                start.git_sha.short()
            );
            if start.only_caught_up_with_the_base && workspace.approved_sha.is_some() {
                news += " They only bring it up to date with its base, so the approval stands.";
            } else if workspace.approved_sha.take().is_some() {
                news += " They void the approval.";
            }
            self.record_as(Author::relay(), job.card_id, EntryType::TookIn, news)?;
        }
        self.db.save_workspace(&workspace)?;
        let Some(attempt_id) = attempt_id else {
            return self.note_a_terminals_start(&job, start.git_sha);
        };
        let mut attempt = self.db.attempt(attempt_id)?;
        // Commits that were taken in are not this visit's work.
        if start.took_in_commits || attempt.start_sha.is_none() {
            attempt.start_sha = Some(start.git_sha);
        }
        Ok(self.db.save_attempt(&attempt)?)
    }

    pub fn note_salvage(&self, notice: SalvageNotice) -> Result<()> {
        let card = self.card(&notice.card_ref)?;
        let news = format!("On {}: {}", notice.runner.name, notice.text);
        let news = limits::required_text("notice", news)?;
        self.record_as(Author::relay(), card.id, EntryType::Salvaged, news)?;
        Ok(())
    }
}

/// The job's work, if it is of a kind that may move a branch.
fn work_on_a_branch(job: &Job) -> Result<&NodeWork> {
    match job.node() {
        Some(work) => Ok(work),
        None => refuse(RefusalCode::Invalid, "Only an attempt at a node has a branch."),
    }
}

fn refuse_unless_it_commits(job: &Job) -> Result<()> {
    match job.work {
        Work::Node(_) | Work::Restack | Work::Revert | Work::Terminal => Ok(()),
        Work::Talk | Work::Evidence | Work::Preview => {
            refuse(RefusalCode::Invalid, "This kind of job makes no commits.")
        }
    }
}
