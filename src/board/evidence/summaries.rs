//! What each checkpoint's diff says by itself. It is worked out when it is wanted, so that it follows
//! the settings.

use std::sync::Arc;

use super::summary_cache::{CheckpointSummary, SummaryKey};
use crate::board::cards::CheckpointDiffs;
use crate::board::{ReadTx, Result};
use crate::model::evidence::project_files::ProjectFiles;
use crate::model::evidence::summary::ChangeSummary;
use crate::model::ids::{CardId, CommitId};
use crate::model::repository::Repository;

impl ReadTx<'_> {
    /// The summary of a card's commit, unless the board lacks its diff.
    pub(in crate::board) fn summary_of_a_commit(
        &self,
        card: CardId,
        commit: &CommitId,
    ) -> Result<Option<Arc<CheckpointSummary>>> {
        let Some(blob) = self.db.change_blob(card, commit)? else { return Ok(None) };
        if let Some(known) = self.summaries.get(&self.key_of(card, &blob)?) {
            return Ok(Some(known));
        }
        let Some(file) = self.files.find_blob(&blob)? else { return Ok(None) };
        match serde_json::from_reader(std::io::BufReader::new(file)) {
            Ok(diffs) => Ok(Some(self.summarise(card, &blob, &diffs)?)),
            // One damaged file must not take the inbox with it. Its Review page fails with the cause.
            Err(error) => {
                log::warn!("The diff of {} cannot be read: {error}", self.ref_of(card));
                Ok(None)
            }
        }
    }

    /// Works out the summary of the diffs in a blob, and remembers it.
    pub(in crate::board) fn summarise(
        &self,
        card: CardId,
        blob: &str,
        diffs: &CheckpointDiffs,
    ) -> Result<Arc<CheckpointSummary>> {
        let key = self.key_of(card, blob)?;
        let project = ProjectFiles::new(key.test_paths.as_deref(), key.verify_command.as_deref())
            .in_folder(key.folder.as_deref().unwrap_or_default());
        let summary = Arc::new(CheckpointSummary {
            change: ChangeSummary::of(&diffs.whole, &project),
            conflicts: diffs
                .since_review
                .iter()
                .flat_map(|newer| newer.conflicts.clone())
                .collect(),
        });
        self.summaries.insert(key, Arc::clone(&summary));
        Ok(summary)
    }

    fn key_of(&self, card: CardId, blob: &str) -> Result<SummaryKey> {
        let Repository { commands, folder, .. } = self.repository_of(card)?;
        Ok(SummaryKey {
            change_blob: blob.to_owned(),
            folder,
            test_paths: commands.test_paths,
            verify_command: commands.verify_command,
        })
    }
}
