//! What a job sends besides its result: its branch, its log, its checkpoint, and news of salvage.

use crate::board::cards::Diffs;
use crate::board::error::refuse;
use crate::board::{Board, Result, WriteTx};
use crate::model::board::access::Caller;
use crate::model::card::timeline::{Author, EntryType};
use crate::model::card::{BranchOrigin, Checkpoint};
use crate::model::ids::JobId;
use crate::model::input::limits;
use crate::model::protocol::{
    BranchStart, ChangedFile, CheckpointUpload, JobKind, LogBatch, SalvageNotice,
};
use crate::model::refusal::{Code, Refusal};
use crate::model::text;

impl Board {
    /// Touches only a file, so that a noisy job cannot delay a write. A revoked job may still
    /// send its last lines. Returns the log's size.
    pub fn append_log(
        &self,
        caller: &Caller,
        kind: JobKind,
        id: &JobId,
        batch: &LogBatch,
    ) -> Result<u64> {
        let log = self.read(caller, |tx| match kind {
            JobKind::Node => Ok(tx.job_under_lease(id, &batch.lease_token)?.attempt_id.to_string()),
            JobKind::Talk => Ok(tx.turn_under_lease(id, &batch.lease_token)?.id.0),
        })?;
        let size = self.files().log_size(&log)?;
        if batch.offset > size {
            return refuse(
                Code::Invalid,
                format!("The log has {size} bytes. Send from that offset."),
            );
        }
        let end = batch.offset + batch.text.len() as u64;
        if end > limits::LOG_BYTES as u64 {
            return refuse(
                Code::TooLarge,
                format!("The limit for one log is {} MiB.", limits::LOG_BYTES / limits::MIB),
            );
        }
        if end > size {
            self.files().write_log(&log, batch.offset, &batch.text)?;
        }
        Ok(end.max(size))
    }

    /// The commit becomes the card's only with an accepted outcome that names it.
    pub fn store_checkpoint(
        &self,
        caller: &Caller,
        id: JobId,
        mut upload: CheckpointUpload,
    ) -> Result<()> {
        let patch_blobs: Vec<_> =
            upload.changes_mut().filter_map(|change| change.patch.clone()).collect();
        let CheckpointUpload {
            lease_token,
            change,
            since_review,
            since_earlier_reviews,
            bundle,
            is_portable,
        } = upload;

        let card_id = self.read(caller, |tx| tx.job_that_counts(&id, &lease_token))?.card_id;
        let is_missing =
            |name: &String| !text::is_a_digest(name) || self.files().blob(name).is_err();
        if bundle.iter().chain(&patch_blobs).any(is_missing) {
            return refuse(Code::Invalid, "The board has no such bundle or patch. Send it first.");
        }
        let same_change_as = match &since_review {
            Some(newer) if newer.files.is_empty() => newer.base_sha.checked(),
            _ => None,
        };
        let checkpoint = Checkpoint {
            card_id,
            git_sha: change.git_sha.clone(),
            base_sha: change.base_sha.clone(),
            paths: change.files.iter().flat_map(ChangedFile::paths).cloned().collect(),
            patch_blobs,
            same_change_as,
            is_portable,
            bundle_blob: bundle,
            change_blob: self.files().put_json(&Diffs {
                whole: change,
                since_review,
                since_earlier_reviews,
            })?,
            created_at: self.now(),
        };
        self.write(caller, move |tx| {
            tx.job_that_counts(&id, &lease_token)?;
            Ok(tx.db.save_checkpoint(&checkpoint)?)
        })
    }

    /// Stores a bundle or a patch, and returns the name for the checkpoint to give.
    pub fn store_file(
        &self,
        caller: &Caller,
        id: &JobId,
        lease_token: &str,
        file: impl std::io::Read,
    ) -> Result<String> {
        self.read(caller, |tx| tx.job_that_counts(id, lease_token))?;
        Ok(self.files().put_blob(file)?)
    }
}

impl WriteTx<'_> {
    pub fn start_branch(&self, id: &JobId, start: BranchStart) -> Result<()> {
        let job = self.job_that_counts(id, &start.lease_token)?;
        start.branch.check_for_a_card().map_err(Refusal::from)?;
        let mut card = self.db.card(job.card_id)?;
        if card.branch_origin == BranchOrigin::Proposed {
            (card.branch, card.branch_origin) = (Some(start.branch), BranchOrigin::Created);
        }
        card.remote_sha = start.remote_sha.or(card.remote_sha);
        let mut attempt = self.db.attempt(job.attempt_id)?;
        if start.took_in_commits {
            let voided = card.approved_sha.take().map_or("", |_| " They void the approval.");
            let text = format!(
                "Took in commits that were added to its branch, up to {}.{voided}",
                start.git_sha.short()
            );
            self.record_as(Author::relay(), card.id, EntryType::TookIn, text)?;
            // They are not this visit's work.
            attempt.start_sha = None;
        }
        self.db.save_card(&card)?;
        attempt.start_sha.get_or_insert(start.git_sha);
        Ok(self.db.save_attempt(&attempt)?)
    }

    pub fn note_salvage(&self, notice: SalvageNotice) -> Result<()> {
        let card = self.card(&notice.card_ref)?;
        let text = format!("On {}: {}", notice.runner.name, notice.text);
        self.record_as(
            Author::relay(),
            card.id,
            EntryType::Salvaged,
            limits::required_text("notice", text)?,
        )
        .map(drop)
    }
}
