//! Removing a runner that is gone, and freeing the cards that would wait for it for ever.

use super::error::{refuse, refuse_with};
use super::runs::RunDriver;
use super::{Result, WriteTx};
use crate::model::card::timeline::EntryType;
use crate::model::card::{Card, CardStatus};
use crate::model::refusal::RefusalCode;
use crate::model::remedy::{Remedy, ShowTarget};
use crate::model::run::job::JobState;
use crate::model::runner::Runner;
use crate::model::workspace::{Workspace, WorkspaceUse};

impl WriteTx<'_> {
    /// Removes each runner of this name that is not connected. One that calls in again is back.
    ///
    /// Its row stays, since the jobs that it ran refer to it.
    pub fn remove_runner(&self, name: &str) -> Result<()> {
        let runners = self.all_runners()?;
        let (connected, gone): (Vec<_>, Vec<_>) = runners
            .iter()
            .filter(|runner| runner.name == name)
            .partition(|runner| runner.is_connected(&self.board.settings, self.now));
        if gone.is_empty() && connected.is_empty() {
            let cause = format!("There is no runner {name:?}.");
            return refuse_with(RefusalCode::NotFound, cause, Remedy::See(ShowTarget::Runners));
        }
        if gone.is_empty() {
            let message = format!("The runner {name} is connected. Stop it, and then remove it.");
            return refuse(RefusalCode::Conflict, message);
        }
        for runner in gone {
            self.refuse_while_it_may_be_working(runner)?;
            let mut workspaces = self.db.unlanded_workspaces_on(runner.id)?;
            workspaces.extend(self.db.landed_workspaces_still_running_on(runner.id)?);
            for workspace in workspaces {
                self.take_from_a_removed_runner(workspace, runner)?;
            }
            self.db.mark_runner_removed(runner.id)?;
        }
        Ok(())
    }

    /// A runner that is only cut off goes on with a job until its lease ends.
    fn refuse_while_it_may_be_working(&self, runner: &Runner) -> Result<()> {
        let leased = self.db.jobs_leased_to(Some(runner.id))?;
        let Some(job) = leased.iter().find(|job| job.state == JobState::Claimed) else {
            return Ok(());
        };
        let message = format!(
            "The runner {} may still be working on {}. Its lease ends within minutes, so try again then.",
            runner.name,
            self.ref_of(job.card_id)
        );
        refuse(RefusalCode::Conflict, message)
    }

    fn take_from_a_removed_runner(&self, workspace: Workspace, runner: &Runner) -> Result<()> {
        let location = self.db.workspace_location(workspace.id)?;
        let is_current = self.db.card(workspace.card_id)?.workspace.id == workspace.id;
        let mut card = self.card_in_workspace(workspace.card_id, workspace.id)?;
        card.workspace.runner_id = None;
        card.workspace.wants_its_tree_released = false;
        if card.workspace.head_sha.is_none() {
            // Nothing was built on that runner's base, so the next runner's will do.
            card.workspace.base = card.workspace.chosen_base().map(str::to_owned);
            card.workspace.start_sha = None;
        }
        self.db.save_workspace(&card.workspace)?;
        if !is_current {
            return Ok(());
        }
        self.go_on_without_peoples_work(&mut card, runner)?;
        if let Some(mut driver) = RunDriver::of_active_run(self, &mut card)?
            && !location.can_move(WorkspaceUse::Run { is_pinned: driver.run.pinned })
        {
            driver.cancel(Some(&format!("the runner {} was removed", runner.name)))?;
            self.set_status(&mut card, CardStatus::Failed)?;
        }
        if !location.commits_are_portable && !location.has_landed {
            self.start_again_without_its_commits(&mut card, runner)?;
        }
        Ok(())
    }

    /// A card with no commits must not stay in review or go on to land, so it goes back to the start.
    fn start_again_without_its_commits(&self, card: &mut Card, runner: &Runner) -> Result<()> {
        let mut entry =
            format!("Removed the runner {}, which had the only copy of the commits", runner.name);
        if let Some(branch) = &card.workspace.branch {
            entry += &format!(" on `{branch}`");
        }
        let pr_url = card.workspace.pr_url.clone();
        self.abandon_tries(card, "the commit that it began at is lost")?;
        self.start_another_workspace(card)?;
        if card.id.is_a_try() {
            self.set_status(card, CardStatus::Failed)?;
        } else if card.archived || self.is_finished(card) {
            card.workspace.pr_url = pr_url;
            self.db.save_workspace(&card.workspace)?;
        } else {
            let first = self.columns.first();
            entry += &format!(", and moved the card to {}", first.name);
            self.place(card, first.id, CardStatus::Ready)?;
        }
        self.record(card.id, EntryType::Moved, entry + ".")?;
        Ok(())
    }
}
