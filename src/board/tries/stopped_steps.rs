//! Keeps what an agent had committed when its step was stopped for the sake of tries.
//!
//! A step that is stopped reports nothing. Elsewhere the card's next step finds those commits on its
//! branch, but a try may never have another.

use crate::board::{Result, WriteTx};
use crate::model::card::Card;
use crate::model::protocol::ChangedFile;
use crate::model::workspace::Checkpoint;

impl WriteTx<'_> {
    /// Makes the commits so far of a step that is about to be stopped its workspace's own. The board
    /// has only their diff, so the workspace stays with the runner that has them.
    pub(in crate::board) fn keep_commits_so_far(&self, card: &mut Card) -> Result<()> {
        let Some(so_far) = self.db.commits_so_far(card.workspace.id)? else { return Ok(()) };
        let Some(job) = self.db.job(&so_far.job_id)? else { return Ok(()) };
        let Some(work) = job.node() else { return Ok(()) };
        if self.db.checkpoint(card.id, &so_far.git_sha)?.is_none() {
            let change = self.read_diffs(&so_far.change_blob)?.whole;
            self.db.save_checkpoint(&Checkpoint {
                workspace_id: card.workspace.id,
                git_sha: so_far.git_sha.clone(),
                paths: change.files.iter().flat_map(ChangedFile::paths).cloned().collect(),
                base_sha: change.base_sha,
                change_blob: so_far.change_blob,
                bundle_blob: None,
                patch_blobs: so_far.patch_blobs,
                contents_blob: so_far.contents_blob,
                attempt_id: Some(work.attempt_id),
                step_start_sha: None,
                same_change_as: None,
                is_portable: false,
                created_at: self.now,
            })?;
        }
        let mut attempt = self.db.attempt(work.attempt_id)?;
        attempt.git_sha = Some(so_far.git_sha.clone());
        self.db.save_attempt(&attempt)?;
        card.workspace.head_sha = Some(so_far.git_sha);
        self.follow_the_start_of_its_diff(&mut card.workspace)?;
        Ok(self.db.save_workspace(&card.workspace)?)
    }
}
