//! A card's commits as people and other clones see them: diffs, overlaps and checkpoints.

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;

use serde::{Deserialize, Serialize};

use super::review::is_short_for;
use crate::board::error::{refuse, refuse_with};
use crate::board::{ReadTx, Result};
use crate::model::api::views::{CheckpointView, DiffView, OverlappingCard};
use crate::model::card::{Card, review};
use crate::model::ids::{CardId, CommitId};
use crate::model::protocol::CommitDiff;
use crate::model::refusal::{Refusal, RefusalCode};
use crate::model::workspace::Checkpoint;

use crate::model::api::lenient;
use crate::model::remedy::{Remedy, ShowTarget};
use crate::store;

/// A checkpoint's diffs, as they are kept in its blob.
#[derive(Serialize, Deserialize)]
pub struct CheckpointDiffs {
    pub whole: CommitDiff,
    #[serde(default, deserialize_with = "lenient::if_readable")]
    pub since_review: Option<CommitDiff>,
    #[serde(default)]
    pub since_earlier_reviews: Vec<CommitDiff>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub since_step_start: Option<CommitDiff>,
}

/// Where a diff is to begin.
#[derive(Clone, PartialEq)]
pub enum DiffStart {
    /// Where the card leaves the base.
    Base,
    /// The commit that the caller last reviewed.
    LastReview,
    Commit(String),
}

impl CheckpointDiffs {
    /// The whole change, with no diff from a review or from a step's start.
    pub fn only(whole: CommitDiff) -> CheckpointDiffs {
        CheckpointDiffs {
            whole,
            since_review: None,
            since_earlier_reviews: Vec::new(),
            since_step_start: None,
        }
    }

    /// What is new since a commit, if the runner has measured that.
    fn since(&self, commit: &str) -> Option<CommitDiff> {
        let git_sha = &self.whole.git_sha;
        if is_short_for(commit, git_sha.as_str()) {
            return Some(CommitDiff::empty(git_sha));
        }
        let since_reviews = self.since_review.iter().chain(&self.since_earlier_reviews);
        let mut measured = since_reviews.chain(&self.since_step_start);
        measured.find(|change| is_short_for(commit, change.base_sha.as_str())).cloned()
    }

    /// The diff that begins at a commit, which may be the whole change.
    pub(super) fn into_the_one_from(self, base: &str) -> Option<CommitDiff> {
        if self.whole.base_sha.as_str() == base { Some(self.whole) } else { self.since(base) }
    }
}

impl ReadTx<'_> {
    /// What a card changes. With nothing to measure from, that is the whole change.
    pub fn diff(&self, card_ref: &str, since: &DiffStart) -> Result<DiffView> {
        let (whole, newer) = self.whole_and_new(card_ref, since)?;
        self.diff_view(card_ref, newer.unwrap_or(whole))
    }

    /// One of a card's diffs, as the API gives it.
    pub(super) fn diff_view(&self, card_ref: &str, change: CommitDiff) -> Result<DiffView> {
        let overlaps = self.overlaps(&self.card(card_ref)?)?;
        Ok(DiffView { change, overlaps, in_progress: false })
    }

    pub(in crate::board) fn read_diffs(&self, change_blob: &str) -> Result<CheckpointDiffs> {
        let mut json = Vec::new();
        // Parsing from a reader would take several times as long.
        self.files.blob(change_blob)?.read_to_end(&mut json).map_err(store::Error::from)?;
        Ok(serde_json::from_slice(&json).map_err(store::Error::from)?)
    }

    /// A card's whole change, and the part that is new, if there is a commit to measure that from.
    pub fn whole_and_new(
        &self,
        card_ref: &str,
        since: &DiffStart,
    ) -> Result<(CommitDiff, Option<CommitDiff>)> {
        let card = self.card(card_ref)?;
        let diffs = self.read_diffs(&self.checkpoint_of(&card, None)?.change_blob)?;
        let start = match since {
            DiffStart::Base => None,
            DiffStart::LastReview => self.last_reviewed(card.id)?.as_ref().map(CommitId::to_string),
            DiffStart::Commit(commit) => Some(commit.clone()),
        };
        let newer = start.and_then(|commit| diffs.since(&commit));
        Ok((diffs.whole, newer))
    }

    /// Whether two of a card's commits hold the same change, as before and after a clean rebase.
    pub fn is_the_same_change(
        &self,
        card: CardId,
        one: &CommitId,
        other: &CommitId,
    ) -> Result<bool> {
        let copies = self.with_its_originals(card, one)?;
        Ok(self.with_its_originals(card, other)?.iter().any(|commit| copies.contains(commit)))
    }

    /// A commit, the reviewed one that it adds nothing to, the one that that adds nothing to, and so on.
    pub(in crate::board) fn with_its_originals(
        &self,
        card: CardId,
        commit: &CommitId,
    ) -> Result<Vec<CommitId>> {
        let mut commits = Vec::new();
        let mut next = Some(commit.to_owned());
        while let Some(commit) = next
            && !commits.contains(&commit)
        {
            next = self.db.same_change_as(card, &commit)?;
            commits.push(commit);
        }
        Ok(commits)
    }

    /// Opens the patch that one of a card's diffs names.
    pub fn open_patch(&self, card_ref: &str, name: &str) -> Result<File> {
        let card = self.card(card_ref)?;
        if !self.db.has_patch(card.id, name)? {
            let card_ref = self.ref_of(card.id);
            let message =
                format!("{card_ref} has no such patch. Its diff names the one that it has.");
            return refuse(RefusalCode::NotFound, message);
        }
        Ok(self.files.blob(name)?)
    }

    /// Whether the board can show what this commit changes.
    pub fn has_a_diff(&self, card: CardId, git_sha: Option<&CommitId>) -> Result<bool> {
        let Some(commit) = git_sha else { return Ok(false) };
        let Some(name) = self.db.change_blob(card, commit)? else { return Ok(false) };
        Ok(self.files.blob_size(&name)?.is_some())
    }

    /// Whether the card has a commit to land that the board cannot show.
    pub(in crate::board) fn lacks_its_diff(&self, card: &Card) -> Result<bool> {
        let head = card.workspace.head_sha.as_ref();
        let has_a_diff = self.has_a_diff(card.id, head)?;
        Ok(review::lacks_its_diff(head, card.workspace.has_landed(), has_a_diff))
    }

    /// The refusal to show or approve such a card.
    pub(in crate::board) fn no_diff(&self, code: RefusalCode, card: &Card) -> Refusal {
        let name = self.ref_of(card.id);
        let commit = card.workspace.head_sha.as_ref().map_or("", CommitId::short);
        code.because(format!(
            "The board has no diff of {name}'s commit {commit}, so it cannot be shown or approved. \
             A runner sends it after the card's next step."
        ))
        .with(Remedy::See(ShowTarget::WhyItWaits(name)))
    }

    /// The checkpoint of the card's own commit, unless another is named.
    pub fn checkpoint(&self, card_ref: &str, git_sha: Option<&str>) -> Result<CheckpointView> {
        let card = self.card(card_ref)?;
        let Checkpoint { git_sha, base_sha, bundle_blob, .. } =
            self.checkpoint_of(&card, git_sha)?;
        Ok(CheckpointView {
            git_sha,
            base_sha,
            branch: card.workspace.branch,
            has_bundle: bundle_blob.is_some(),
        })
    }

    pub fn open_bundle(&self, card_ref: &str, git_sha: Option<&str>) -> Result<File> {
        let blob = self.checkpoint_of(&self.card(card_ref)?, git_sha)?.bundle_blob;
        if let Some(name) = blob
            && let Some(file) = self.files.find_blob(&name)?
        {
            return Ok(file);
        }
        let message = "The board does not have those commits. They are only in the clone of the \
                       runner that made them.";
        refuse(RefusalCode::NotFound, message)
    }

    /// The other open cards that change some of the same files.
    pub(super) fn overlaps(&self, card: &Card) -> Result<Vec<OverlappingCard>> {
        if card.workspace.unlanded_commit().is_none() {
            return Ok(Vec::new());
        }
        let mut others = self.db.paths_of_open_cards(self.columns.last().id, &card.workspace)?;
        let Some(index) = others.iter().position(|(id, _)| *id == card.id) else {
            return Ok(Vec::new());
        };
        let (_, own) = others.remove(index);
        // The cards of a stack are meant to change the same files.
        let stack = self.stack_of(card)?;
        others.retain(|(id, _)| stack.iter().all(|other| other.card_ref != self.ref_of(*id)));
        let own: HashSet<_> = own.into_iter().collect();
        let mut overlaps = Vec::new();
        for (id, mut paths) in others {
            paths.retain(|path| own.contains(path));
            if !paths.is_empty() {
                overlaps.push(OverlappingCard { card_ref: self.ref_of(id), paths });
            }
        }
        Ok(overlaps)
    }

    /// A commit's checkpoint. One that a rewind went to may have none, and then a later one's bundle
    /// stands in.
    fn checkpoint_that_holds(&self, card: CardId, commit: &CommitId) -> Result<Option<Checkpoint>> {
        if let Some(own) = self.db.checkpoint(card, commit)? {
            return Ok(Some(own));
        }
        let Some(carrier) = self.carrier_of(card, commit)? else { return Ok(None) };
        let checkpoint = self.db.checkpoint(card, &carrier)?;
        Ok(checkpoint.map(|later| Checkpoint { git_sha: commit.clone(), ..later }))
    }

    /// The commit with this id, or the one of the card's whose id begins with it.
    fn commit_named(&self, card: &Card, given: &str) -> Result<Option<CommitId>> {
        if let Ok(commit) = given.parse() {
            return Ok(Some(commit));
        }
        let mut commits = self.db.commits_with_a_checkpoint(card.id)?;
        commits.extend(self.db.rewinds(card.id)?.into_iter().filter_map(|rewind| rewind.git_sha));
        commits.retain(|commit| is_short_for(given, commit.as_str()));
        if commits.iter().any(|commit| *commit != commits[0]) {
            let name = self.ref_of(card.id);
            let message =
                format!("Several commits of {name} begin with {given}. Give more of the id.");
            return refuse(RefusalCode::Invalid, message);
        }
        Ok(commits.pop())
    }

    fn checkpoint_of(&self, card: &Card, git_sha: Option<&str>) -> Result<Checkpoint> {
        let name = self.ref_of(card.id);
        let commit = match git_sha {
            Some(given) => self.commit_named(card, given)?,
            None => card.workspace.head_sha.clone(),
        };
        let checkpoint = match &commit {
            Some(commit) if git_sha.is_some() => self.checkpoint_that_holds(card.id, commit)?,
            Some(commit) => self.db.checkpoint(card.id, commit)?,
            None => None,
        };
        match (checkpoint, &card.workspace.landed_sha) {
            (Some(checkpoint), _) => Ok(checkpoint),
            (None, None) if git_sha.is_none() && card.workspace.head_sha.is_some() => {
                Err(self.no_diff(RefusalCode::NotFound, card).into())
            }
            (None, Some(landed)) => refuse(
                RefusalCode::NotFound,
                format!(
                    "The board no longer keeps the commits of {name}. See `git show {landed}`."
                ),
            ),
            (None, None) if git_sha.is_some() => refuse_with(
                RefusalCode::NotFound,
                format!("The board does not have that commit of {name}."),
                Remedy::See(ShowTarget::Card(name)),
            ),
            (None, None) if self.has_open_tries(card.id)? => refuse_with(
                RefusalCode::NotFound,
                format!("{name} has no commits of its own, but its tries may, such as {name}.1."),
                Remedy::PickATry { card: name },
            ),
            (None, None) if self.db.commits_so_far(card.workspace.id)?.is_some() => refuse_with(
                RefusalCode::NotFound,
                format!("{name} has no commit of its own until its agent's step has ended."),
                Remedy::See(ShowTarget::Diff(name)),
            ),
            (None, None) => refuse_with(
                RefusalCode::NotFound,
                format!("{name} has no commits yet."),
                Remedy::See(ShowTarget::Card(name)),
            ),
        }
    }
}
