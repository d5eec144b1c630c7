//! What a job sends besides its result: its branch, its log, its diff, and news of salvage.

use crate::board::error::refuse;
use crate::board::{Board, Result, Tx};
use crate::model::access::Caller;
use crate::model::card::{self, BranchOrigin};
use crate::model::ids::JobId;
use crate::model::limits;
use crate::model::protocol::{BranchStart, CheckpointUpload, LogBatch, SalvageNotice};
use crate::model::refusal::Code;
use crate::model::timeline::{Author, EntryType};
use crate::store;

impl Board {
    /// Touches only a file, so that a noisy job cannot delay a write. A revoked job may still
    /// send its last lines. Returns the log's size.
    pub fn append_log(&self, caller: &Caller, id: &JobId, batch: &LogBatch) -> Result<u64> {
        let attempt =
            self.read(caller, |tx| tx.job_under_lease(id, &batch.lease_token))?.execution_id;
        let size = self.files().log_size(attempt)?;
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
            self.files().write_log(attempt, batch.offset, &batch.text)?;
        }
        Ok(end.max(size))
    }

    /// The commit becomes the card's only with an accepted outcome that names it.
    pub fn store_checkpoint(
        &self,
        caller: &Caller,
        id: JobId,
        upload: CheckpointUpload,
    ) -> Result<()> {
        let CheckpointUpload { lease_token, change } = upload;
        check_commit(&change.git_sha)?;
        self.read(caller, |tx| tx.job_that_counts(&id, &lease_token))?;
        let blob =
            self.files().put_blob(&serde_json::to_vec(&change).map_err(store::Error::from)?)?;
        self.write(caller, move |tx| {
            let card = tx.job_that_counts(&id, &lease_token)?.card_id;
            Ok(tx.db.save_checkpoint(card, &change.git_sha, &blob, tx.now)?)
        })
    }
}

impl Tx<'_> {
    pub fn start_branch(&self, id: &JobId, start: BranchStart) -> Result<()> {
        let job = self.job_that_counts(id, &start.lease_token)?;
        card::check_branch_name(&start.branch)?;
        check_commit(&start.git_sha)?;
        let mut card = self.db.card(job.card_id)?;
        if card.branch_origin == BranchOrigin::Proposed {
            (card.branch, card.branch_origin) = (Some(start.branch), BranchOrigin::Created);
            self.db.save_card(&card)?;
        }
        let mut attempt = self.db.execution(job.execution_id)?;
        attempt.start_sha.get_or_insert(start.git_sha);
        Ok(self.db.save_execution(&attempt)?)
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

fn check_commit(sha: &str) -> Result<()> {
    if card::is_commit_id(sha) {
        Ok(())
    } else {
        refuse(Code::Invalid, "git_sha must be a full commit id.")
    }
}
