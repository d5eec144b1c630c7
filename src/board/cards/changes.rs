//! A card's commits as people and other clones see them: diffs, overlaps and checkpoints.

use std::fs::File;

use serde::{Deserialize, Serialize};

use crate::board::error::refuse;
use crate::board::{Result, Tx};
use crate::model::card::{Card, Checkpoint};
use crate::model::protocol::Change;
use crate::model::refusal::Code;
use crate::model::views::{CheckpointView, DiffView, Overlap};
use crate::store;

/// A checkpoint's diffs, as they are kept in its blob.
#[derive(Serialize, Deserialize)]
pub struct Diffs {
    pub whole: Change,
    pub since_review: Option<Change>,
}

impl Tx<'_> {
    pub fn diff(&self, card_ref: &str, since_review: bool) -> Result<DiffView> {
        let card = self.card(card_ref)?;
        let file = std::io::BufReader::new(
            self.files.blob(&self.checkpoint_of(&card, None)?.change_blob)?,
        );
        let Diffs { whole, since_review: newer } =
            serde_json::from_reader(file).map_err(store::Error::from)?;
        let change = match card.reviewed_sha.clone().filter(|_| since_review) {
            Some(reviewed) if reviewed == whole.git_sha => Change {
                base_sha: reviewed,
                files: Vec::new(),
                diff: String::new(),
                truncated: false,
                ..whole
            },
            // With nothing to measure from, all of it is new.
            reviewed => {
                newer.filter(|newer| Some(&newer.base_sha) == reviewed.as_ref()).unwrap_or(whole)
            }
        };
        Ok(DiffView { change, overlaps: self.overlaps(&card)? })
    }

    /// Of the card's own commit, unless another is named.
    pub fn checkpoint(&self, card_ref: &str, git_sha: Option<&str>) -> Result<CheckpointView> {
        let card = self.card(card_ref)?;
        let Checkpoint { git_sha, base_sha, bundle_blob, .. } =
            self.checkpoint_of(&card, git_sha)?;
        Ok(CheckpointView {
            git_sha,
            base_sha,
            branch: card.branch,
            has_bundle: bundle_blob.is_some(),
        })
    }

    pub fn open_bundle(&self, card_ref: &str, git_sha: Option<&str>) -> Result<File> {
        let blob = self.checkpoint_of(&self.card(card_ref)?, git_sha)?.bundle_blob;
        match blob.and_then(|blob| self.files.blob(&blob).ok()) {
            Some(file) => Ok(file),
            None => refuse(
                Code::NotFound,
                "The board does not have those commits. They are only in the clone of the runner that made them.",
            ),
        }
    }

    pub(in crate::board) fn is_portable(&self, card: &Card) -> Result<bool> {
        let Some(sha) = card.git_sha.as_ref().filter(|_| card.landed_sha.is_none()) else {
            return Ok(true);
        };
        Ok(self.db.checkpoint(card.id, sha)?.is_some_and(|checkpoint| checkpoint.is_portable))
    }

    pub(super) fn overlaps(&self, card: &Card) -> Result<Vec<Overlap>> {
        if card.git_sha.is_none() || card.landed_sha.is_some() {
            return Ok(Vec::new());
        }
        let (own, others): (Vec<_>, Vec<_>) = self
            .db
            .open_checkpoints(self.columns.last().id)?
            .into_iter()
            .partition(|checkpoint| checkpoint.card_id == card.id);
        let own: std::collections::HashSet<_> =
            own.into_iter().flat_map(|checkpoint| checkpoint.paths).collect();
        let overlap = |Checkpoint { card_id, mut paths, .. }| {
            paths.retain(|path| own.contains(path));
            (!paths.is_empty()).then(|| Overlap { card_ref: self.ref_of(card_id), paths })
        };
        Ok(others.into_iter().filter_map(overlap).collect())
    }

    fn checkpoint_of(&self, card: &Card, git_sha: Option<&str>) -> Result<Checkpoint> {
        let name = self.ref_of(card.id);
        match (
            self.db.checkpoint(card.id, git_sha.or(card.git_sha.as_deref()).unwrap_or_default())?,
            &card.landed_sha,
        ) {
            (Some(checkpoint), _) => Ok(checkpoint),
            (None, Some(landed)) => refuse(
                Code::NotFound,
                format!(
                    "The board no longer keeps the commits of {name}. See `git show {landed}`."
                ),
            ),
            (None, None) => refuse(
                Code::NotFound,
                format!("{name} has no commits yet. See `relay card {name}`."),
            ),
        }
    }
}
