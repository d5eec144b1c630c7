//! What a claimed job is told, apart from its lease.

use itertools::Itertools;

use crate::board::{ReadTx, Result};
use crate::engine::guidance;
use crate::model::board::rule;
use crate::model::card::{Attachment, Card, Task};
use crate::model::ids::{BranchName, CommitId};
use crate::model::protocol::{AssignedWork, CardVariables, KnownCommits};
use crate::model::runner::Runner;
use crate::model::time::Time;

/// The part of an assignment that each kind of job makes in its own way.
pub(super) struct JobInstructions {
    pub work: AssignedWork,
    pub run: String,
    pub vars: CardVariables,
    pub git_sha: Option<CommitId>,
    pub timeout_s: f64,
    pub log_offset: u64,
}

impl ReadTx<'_> {
    /// The commits of a card's past, apart from what this runner has had to do with them.
    pub(super) fn known_commits(&self, card: &Card, runner: &Runner) -> Result<KnownCommits> {
        let workspace = &card.workspace;
        let restacks = self.db.restacks(workspace.id)?.into_iter();
        let that_moved_it = restacks.filter(|restack| restack.new_sha.is_some());
        let mut commits = KnownCommits {
            approved_sha: workspace.approved_sha.clone(),
            reviewed_sha: workspace.reviewed_sha.clone(),
            earlier_reviews: self.earlier_reviews(workspace)?,
            lacks_checkpoint: self.lacks_its_diff(card)?,
            remote_sha: workspace.remote_sha.clone(),
            blockers: self.landings_that_the_base_must_hold(card, runner)?,
            restacked: that_moved_it.map(|restack| restack.old_sha).collect(),
            reverted: self.reverted_landing(workspace)?,
            branches_off: self.branch_that_a_try_starts_from(card)?,
            rewound_at: self.db.rewind_into(workspace.id)?.map(|rewind| rewind.created_at),
            ..KnownCommits::default()
        };
        if workspace.parent_sha.is_some() || !commits.restacked.is_empty() {
            for reviewed in commits.reviewed_sha.iter().chain(&commits.earlier_reviews) {
                let checkpoint = self.db.checkpoint(card.id, reviewed)?;
                if let Some(start) = checkpoint.and_then(|kept| kept.base_sha.checked()) {
                    commits.review_starts.insert(reviewed.clone(), start);
                }
            }
        }
        Ok(commits)
    }

    /// What a card's blockers and its parent landed as. One that landed on another branch, or in
    /// another repository, will never be on its base.
    fn landings_that_the_base_must_hold(
        &self,
        card: &Card,
        runner: &Runner,
    ) -> Result<Vec<CommitId>> {
        let workspace = &card.workspace;
        let base = self.base_on(runner, workspace)?;
        let mut others = self.db.blockers(card.id)?;
        if let Some(parent) = workspace.parent_id {
            others.push(self.db.card(parent)?);
        }
        others.retain(|other| {
            other.workspace.repo_id == workspace.repo_id && other.workspace.base == base
        });
        Ok(others.into_iter().filter_map(|other| other.workspace.landed_sha).collect())
    }

    /// The card's side of placeholders and prompts. What people said from `since` on is guidance.
    pub(super) fn card_vars(&self, card: &Card, since: Time) -> Result<CardVariables> {
        let card_ref = self.ref_of(card.id);
        let text = self.db.card_text(card.id)?;
        let comments = self.db.review_comments(card.id)?;
        let rewinds = self.rewinds_behind(card.workspace.id)?;
        let notes = guidance::notes(&self.db.timeline(card.id)?, &comments, &rewinds, since);
        let rules = self.db.rules_in_force(Some(card.workspace.repo_id))?;
        let branch = match &card.workspace.branch {
            Some(branch) => branch.clone(),
            None => BranchName::default_for(&card_ref, &card.title),
        };
        Ok(CardVariables {
            card_ref,
            branch,
            title: card.title.clone(),
            description: text.description,
            spec: text.spec,
            acceptance_criteria: text.acceptance_criteria,
            plan: text.plan,
            tasks: list(&self.db.task_summaries(card.id)?, task_line),
            attachments: list(&self.db.attachments(card.id)?, attachment_line),
            discussion: notes.discussion,
            guidance: notes.guidance,
            rules: rule::list_for_a_prompt(&rules),
            untrusted: card.is_untrusted,
            conversation: None,
            task: None,
            task_id: None,
            task_body: None,
            findings: None,
            prior_detail: None,
            handover: None,
            persons_work: None,
            test_command: None,
            earlier_work: None,
            review: None,
        })
    }
}

/// A line for each item, or `None` if there are no items.
fn list<T>(items: &[T], line: fn(&T) -> String) -> Option<String> {
    if items.is_empty() { None } else { Some(items.iter().map(line).join("\n")) }
}

fn task_line(task: &Task) -> String {
    let mark = if task.done { "x" } else { " " };
    format!("- [{mark}] {} (id {})", task.title, task.id)
}

fn attachment_line(file: &Attachment) -> String {
    let note = if file.mockup { ", a mock-up" } else { "" };
    format!("- {} (attachment {}{note})", file.filename, file.id)
}
