//! When a runner is to give up a workspace's tree.

use crate::board::error::refuse_with;
use crate::board::{ReadTx, Result, WriteTx};
use crate::model::card::Card;
use crate::model::card::timeline::EntryType;
use crate::model::ids::RunnerId;
use crate::model::protocol::{HeldTree, TreeToRelease};
use crate::model::refusal::RefusalCode;
use crate::model::remedy::Remedy;
use crate::model::run::RunStatus;
use crate::model::runner::Runner;
use crate::model::runner::state::TreeRelease;
use crate::model::workspace::BranchOrigin;

/// The state of a tree that a runner keeps after a failed run, for a person to look at.
const RETAINED: &str = "retained";

impl ReadTx<'_> {
    /// What tells a runner to give up a card's tree, unless the card has an active run or a person's
    /// work there.
    pub(in crate::board) fn release_of(&self, card: &Card) -> Result<Option<TreeToRelease>> {
        if self.keeps_its_tree_for_a_person(card)? {
            return Ok(None);
        }
        let status = match self.db.latest_run(card.id)? {
            Some(run) if run.status.is_active() => return Ok(None),
            Some(run) => run.status,
            None => RunStatus::Cancelled,
        };
        let workspace = &card.workspace;
        let branch_can_go = status == RunStatus::Done
            && workspace.has_landed()
            && workspace.branch_origin == BranchOrigin::Created;
        Ok(Some(TreeToRelease {
            card_ref: self.ref_of(card.id),
            status,
            git_sha: workspace.head_sha.clone(),
            landed_branch: if branch_can_go { workspace.branch.clone() } else { None },
        }))
    }

    /// Those of a runner's trees that it is to give up.
    pub(in crate::board) fn trees_to_release(
        &self,
        runner: Option<RunnerId>,
        held: &[HeldTree],
    ) -> Result<Vec<TreeToRelease>> {
        let mut releases = Vec::new();
        for tree in held {
            let Some(card) = self.find_card(&tree.card_ref)? else { continue };
            if card.workspace.wants_its_tree_released || card.workspace.runner_id != runner {
                releases.push(TreeToRelease {
                    card_ref: self.ref_of(card.id),
                    status: RunStatus::Cancelled,
                    landed_branch: None,
                    git_sha: None,
                });
            } else if let Some(release) = self.release_of(&card)?
                && !(release.status == RunStatus::Failed && tree.state == RETAINED)
            {
                releases.push(release);
            }
        }
        Ok(releases)
    }

    /// The runner that says it has the card's tree. One that has just taken it has not said so yet.
    fn runner_with_the_tree_of(&self, card: &Card) -> Result<Option<Runner>> {
        let name = self.ref_of(card.id);
        let runners = self.all_runners()?;
        let has_it =
            |runner: &&Runner| runner.held.iter().any(|tree| tree.card_ref == name.as_str());
        let had_it_last = |runner: &&Runner| Some(runner.id) == card.workspace.runner_id;
        Ok(runners.iter().find(has_it).or(runners.iter().find(had_it_last)).cloned())
    }
}

impl WriteTx<'_> {
    /// Has the runner remove a waiting card's worktree. The run stays, and gets a new tree later.
    pub fn release_worktree(&self, card_ref: &str) -> Result<TreeRelease> {
        let mut card = self.card(card_ref)?;
        self.refuse_if_a_terminal_is_open(&card)?;
        let leased = self.db.leased_jobs()?;
        let mut of_this_card = leased.iter().filter(|job| job.card_id == card.id);
        if let Some(work) = of_this_card.find_map(|job| job.node()) {
            let name = self.ref_of(card.id);
            let cause =
                format!("A job is at work in the tree of {name}. Wait for it, or cancel it.");
            return refuse_with(
                RefusalCode::InUse,
                cause,
                Remedy::CancelRun { card: name, run: work.run_id },
            );
        }
        let Some(runner) = self.runner_with_the_tree_of(&card)? else {
            return Ok(TreeRelease { runner: None, connected: false });
        };
        card.workspace.wants_its_tree_released = true;
        self.db.save_workspace(&card.workspace)?;
        let connected = runner.is_connected(&self.board.settings, self.now);
        let release = TreeRelease { runner: Some(runner.name), connected };
        self.record(card.id, EntryType::Edited, release.describe())?;
        Ok(release)
    }
}
