//! Words what a rewind leaves behind, for its confirmation and for the timeline.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::destination::Destination;
use crate::board::{ReadTx, Result};
use crate::model::card::Card;
use crate::model::card::timeline::EntryType;
use crate::model::ids::BranchName;
use crate::model::text;
use crate::model::workspace::BranchOrigin;

impl ReadTx<'_> {
    /// `branch` is the card's new branch, if it gets one.
    pub(super) fn describe_what_is_left(
        &self,
        card: &Card,
        destination: &Destination,
        branch: Option<&BranchName>,
    ) -> Result<Vec<String>> {
        let left = &card.workspace;
        let mut sentences = vec![self.describe_the_destination(card, destination, branch)];
        sentences.extend(self.describe_the_steps(card, destination)?);
        if branch.is_some() {
            sentences.extend(self.describe_the_way_back(card, destination)?);
        }
        let commits = self.describe_peoples_commits(card, destination)?;
        // What the attempt itself took in as it began is part of the commit that it began at.
        let kept_until = destination.attempt.finished_at.unwrap_or(self.now);
        let timeline = self.db.timeline(card.id)?;
        let mut later = timeline.iter().filter(|entry| entry.inserted_at > kept_until);
        if commits.is_empty() && later.any(|entry| entry.kind == EntryType::TookIn) {
            sentences.push("Commits that people have added since are left behind too.".to_owned());
        }
        sentences.extend(commits);
        sentences.extend(self.describe_peoples_edits(card, destination)?);
        if left.approved_sha.is_some() {
            sentences.push("Its approval is void.".to_owned());
        }
        if let Some(latest) = self.db.tries(card.id)?.pop() {
            let tried_at = self.db.card(latest.card_id)?.workspace.id;
            if self.db.rewinds(card.id)?.iter().all(|rewind| rewind.workspace_id < tried_at) {
                sentences.push("Its other tries can no longer be picked.".to_owned());
            }
        }
        if let Some(url) = &left.pr_url {
            sentences.push(format!("Do not merge {url}, which still has the old commits."));
        }
        for child in self.db.children(card.id)? {
            if child.workspace.parent_sha.is_some() && !child.archived {
                sentences.push(format!(
                    "{} builds on it, and is restacked when it is back in review.",
                    self.ref_of(child.id)
                ));
            }
        }
        Ok(sentences)
    }

    fn describe_the_destination(
        &self,
        card: &Card,
        destination: &Destination,
        branch: Option<&BranchName>,
    ) -> String {
        let start = match (&destination.commit, card.workspace.parent_id) {
            (Some(commit), _) => commit.short().to_owned(),
            (None, Some(parent)) => self.ref_of(parent).to_string(),
            (None, None) => "the base".to_owned(),
        };
        let mut sentence = format!(
            "{} goes on at {} in {}, from {start}",
            self.ref_of(card.id),
            destination.node,
            self.columns.get(destination.head.stage_id).name
        );
        if let Some(branch) = branch {
            sentence += &format!(", on the new branch {branch}");
        }
        sentence + "."
    }

    fn describe_the_steps(&self, card: &Card, destination: &Destination) -> Result<Option<String>> {
        let kept: BTreeSet<_> = destination.kept.iter().map(|attempt| attempt.id).collect();
        let mut left = self.attempts_behind(&card.workspace)?;
        left.retain(|attempt| !kept.contains(&attempt.id) && attempt.runner.is_some());
        if left.is_empty() {
            return Ok(None);
        }
        Ok(Some(format!(
            "It leaves behind {}, at {}.",
            text::count(left.len(), "attempt"),
            left.iter().map(|attempt| &attempt.node_key).unique().join(", ")
        )))
    }

    /// Says where the commits that the card had are kept.
    fn describe_the_way_back(&self, card: &Card, destination: &Destination) -> Result<Vec<String>> {
        let left = &card.workspace;
        let mut sentences = Vec::new();
        if let Some(head) = &left.head_sha
            && destination.commit.as_ref() != Some(head)
            && self.db.checkpoint(card.id, head)?.is_some_and(|kept| kept.bundle_blob.is_some())
        {
            sentences.push(format!(
                "The old commits are kept. To get them back: `relay checkout {} --commit {head}`",
                self.ref_of(card.id)
            ));
        }
        if let (Some(branch), Some(runner)) = (&left.branch, left.runner_id)
            && left.branch_origin != BranchOrigin::Proposed
        {
            sentences.push(format!(
                "The branch {branch} stays on {}, and loose files are salvaged there. Nothing more \
                 is taken in from any copy of that branch.",
                self.db.runner(runner)?.name
            ));
            if self.has_an_agent_at_work(card.id)? {
                sentences.push(format!(
                    "What its agent has committed in this step is kept on that branch. To get it back, \
                     in that runner's clone: `git switch {branch}`"
                ));
            }
        }
        Ok(sentences)
    }
}
