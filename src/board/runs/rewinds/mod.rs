//! Rewinding a card. This file carries a rewind out. The others find where it goes, put back the
//! card's tasks and guidance, word what is left behind, and say which of the past still counts.

mod consequences;
mod destination;
mod history;
mod peoples_work;
mod refusals;
mod restore;

use self::destination::Destination;
use super::RunDriver;
use super::steps::NodeInput;
use crate::board::cards::CheckpointDiffs;
use crate::board::error::refuse_with;
use crate::board::{ReadTx, Result, WriteTx};
use crate::model::api::requests::RewindRequest;
use crate::model::api::views::RewindView;
use crate::model::card::timeline::EntryType;
use crate::model::card::{Card, OwnerKind};
use crate::model::ids::{BranchName, CommitId, RunId};
use crate::model::input::limits;
use crate::model::protocol::CommitDiff;
use crate::model::refusal::{Refusal, RefusalCode};
use crate::model::remedy::Remedy;
use crate::model::rewind::Rewind;
use crate::model::text;
use crate::model::workspace::{BranchOrigin, Checkpoint, Workspace};

/// How much of the old branch's name the new one keeps, so that it stays within the limit.
const BRANCH_STEM_BYTES_MAX: usize = 180;

impl WriteTx<'_> {
    /// Has a card go on from where an earlier attempt began, in another workspace and a new run.
    pub fn rewind(&self, card_ref: &str, request: RewindRequest) -> Result<RewindView> {
        let mut card = self.card_on_the_board(card_ref)?;
        let note = limits::text("note", request.note)?;
        self.call_off_a_hand_back(&card)?;
        self.refuse_to_rewind_now(&card)?;
        let destination = self.destination(&card, request.to)?;
        if note.is_some() {
            self.refuse_a_note_for_no_agent(&card, &destination)?;
        }

        let left = card.workspace.clone();
        let branch = self.branch_after_a_rewind(&card, &destination)?;
        let mut consequences = self.describe_what_is_left(&card, &destination, branch.as_ref())?;
        if let Some(mut driver) = RunDriver::of_active_run(self, &mut card)? {
            driver.cancel(Some("the card was rewound"))?;
        }
        if card.is_owned_by_a_person() {
            self.write_owners(&mut card, Some(OwnerKind::Ai), &[])?;
            consequences.push("It is handed back to its agent.".to_owned());
        }
        self.restore_the_request_for_changes(&mut card, &destination)?;
        consequences.extend(self.restore_the_tasks(&card, &destination)?);
        self.open_a_workspace_at(&mut card, &destination, branch)?;

        let entry = format!("Rewound the card to {destination}.\n{}", consequences.join("\n"));
        let entry_id = self.record(card.id, EntryType::Rewound, entry)?;
        if let Some(note) = note {
            self.record(card.id, EntryType::Steer, note)?;
        }
        self.renew_a_spent_budget(&mut card)?;
        let run_id = self.run_from(&mut card, &destination)?;
        let rewind = Rewind {
            card_id: card.id,
            workspace_id: card.workspace.id,
            run_id,
            left_id: left.id,
            attempt_id: destination.attempt.id,
            source_id: destination.source.id,
            entry_id,
            kept_until: destination.began_at(),
            guidance_since: self.start_of_its_guidance(&destination.run)?,
            git_sha: destination.commit,
            carrier_sha: destination.carrier.map(|carrier| carrier.git_sha),
            is_portable: destination.is_portable,
            consequences,
            created_at: self.now,
        };
        self.db.insert_rewind(&rewind)?;
        self.rewind_view(rewind)
    }

    /// Gives the card a workspace with the destination's commit. The old one loses its approval.
    fn open_a_workspace_at(
        &self,
        card: &mut Card,
        destination: &Destination,
        branch: Option<BranchName>,
    ) -> Result<()> {
        let mut left = card.workspace.clone();
        self.start_another_workspace(card)?;
        let workspace = &mut card.workspace;
        workspace.base.clone_from(&left.base);
        workspace.parent_id = left.parent_id;
        workspace.runner_id = destination.runner_id;
        if branch.is_some() {
            workspace.branch = branch;
        } else {
            workspace.branch = left.branch.take();
            workspace.branch_origin = left.branch_origin;
        }
        if destination.commit.is_some() {
            workspace.start_sha.clone_from(&destination.source.start_sha);
            workspace.head_sha.clone_from(&destination.commit);
            workspace.parent_sha.clone_from(&destination.parent_sha);
            self.copy_the_checkpoints(workspace, destination)?;
        }
        self.db.save_workspace(workspace)?;
        left.approved_sha = None;
        Ok(self.db.save_workspace(&left)?)
    }

    /// Gives a new workspace the checkpoints of its commit and of the steps that led there.
    fn copy_the_checkpoints(&self, workspace: &Workspace, destination: &Destination) -> Result<()> {
        let mut kept = self.db.checkpoints_before(destination.source.id, destination.attempt.id)?;
        if let Some(own) = &destination.checkpoint
            && kept.iter().all(|checkpoint| checkpoint.git_sha != own.git_sha)
        {
            // A restack made it, or an attempt that is now left behind was the first to send it.
            kept.push(Checkpoint { attempt_id: None, step_start_sha: None, ..own.clone() });
        }
        if destination.is_on_the_base
            && destination.checkpoint.is_none()
            && let Some(commit) = &destination.commit
        {
            kept.push(self.checkpoint_of_no_change(workspace, commit, destination)?);
        }
        for checkpoint in kept {
            self.db.save_checkpoint(&Checkpoint { workspace_id: workspace.id, ..checkpoint })?;
        }
        Ok(())
    }

    /// The checkpoint of a commit of the base. No runner sends it if the flow no longer works on the
    /// card's branch, and without it the card could not be approved.
    fn checkpoint_of_no_change(
        &self,
        workspace: &Workspace,
        commit: &CommitId,
        destination: &Destination,
    ) -> Result<Checkpoint> {
        let diffs = CheckpointDiffs::only(CommitDiff::empty(commit));
        Ok(Checkpoint {
            workspace_id: workspace.id,
            git_sha: commit.clone(),
            base_sha: diffs.whole.base_sha.clone(),
            change_blob: self.files.put_json(&diffs)?,
            bundle_blob: destination.carrier.as_ref().and_then(|later| later.bundle_blob.clone()),
            patch_blobs: Vec::new(),
            contents_blob: None,
            attempt_id: None,
            step_start_sha: None,
            same_change_as: None,
            is_portable: true,
            paths: Vec::new(),
            created_at: self.now,
        })
    }

    /// Starts a run at the destination's node, with the task and the findings that its attempt had.
    fn run_from(&self, card: &mut Card, destination: &Destination) -> Result<RunId> {
        let name = self.ref_of(card.id);
        let Destination { attempt, head, node, .. } = destination;
        let Some(mut driver) = RunDriver::open(self, card, head, Some(node))? else {
            let message = format!("The flow works task by task, and {name} has none.");
            return refuse_with(RefusalCode::Invalid, message, Remedy::AddTasks { card: name });
        };
        let text = self.db.attempt_text(attempt.id)?;
        let mut input = NodeInput {
            findings: text.findings,
            prior_detail: text.prior_detail,
            ..NodeInput::default()
        };
        if driver.flow.is_in_the_loop(node) {
            input.task = driver.task_or_the_next(attempt.task_id)?;
        }
        driver.enter(node, input)?;
        Ok(driver.run.id)
    }
}

impl ReadTx<'_> {
    pub(in crate::board) fn rewind_view(&self, rewind: Rewind) -> Result<RewindView> {
        let left = self.db.workspace(rewind.left_id)?;
        Ok(RewindView {
            run_id: rewind.run_id,
            attempt_id: rewind.attempt_id,
            node: self.db.attempt(rewind.attempt_id)?.node_key,
            git_sha: rewind.git_sha,
            left_sha: left.head_sha,
            left_branch: left.branch,
            left_branch_is_relays: left.branch_origin == BranchOrigin::Created,
            left_pr_url: left.pr_url,
            consequences: rewind.consequences,
        })
    }

    /// A name that none of the card's branches has had, such as `rly-12-login-v2`. It is `None` if
    /// no branch has been worked on, since the card then keeps the name that it has.
    fn branch_after_a_rewind(
        &self,
        card: &Card,
        destination: &Destination,
    ) -> Result<Option<BranchName>> {
        if destination.commit.is_none() && !self.work_has_begun(card.id)? {
            return Ok(None);
        }
        let old = match &card.workspace.branch {
            Some(branch) => branch.clone(),
            None => BranchName::default_for(&self.ref_of(card.id), &card.title),
        };
        let version = self.db.rewinds(card.id)?.len() + 2;
        let without_its_version =
            (2..version).find_map(|earlier| old.as_str().strip_suffix(&format!("-v{earlier}")));
        let stem = text::head(without_its_version.unwrap_or(old.as_str()), BRANCH_STEM_BYTES_MAX);
        let name: BranchName = format!("{stem}-v{version}").parse().map_err(Refusal::from)?;
        Ok(Some(name))
    }
}
